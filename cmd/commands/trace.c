#include "report/trace.h"
#include "archive/registry.h"
#include "cmd/archive.h"
#include "cmd/options.h"
#include "cmd/terminal.h"

static struct {
    char **texts;
    char *action, *session, *at;
    gboolean dot, all, sweep, full;
} given;

static const GOptionEntry options[] = {
    {"text", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.texts,
     "Start from this text, address or account; repeatable", "TEXT"},
    {"action", 0, 0, G_OPTION_ARG_FILENAME, &given.action,
     "List what was read before this call: its id, tool or an argument", "CALL"},
    {"session", 0, 0, G_OPTION_ARG_FILENAME, &given.session, "The session of that call", "ID"},
    {"at", 0, 0, G_OPTION_ARG_FILENAME, &given.at, "About when it was made", "TIME"},
    {"sweep", 0, 0, G_OPTION_ARG_NONE, &given.sweep,
     "Also list for review what else could carry the poison", NULL},
    {"full", 0, 0, G_OPTION_ARG_NONE, &given.full,
     "Read every store, also those whose files are unchanged", NULL},
    {"all", 0, 0, G_OPTION_ARG_NONE, &given.all, "List every item, session and action", NULL},
    {"dot", 0, 0, G_OPTION_ARG_NONE, &given.dot, "Print a graph for Graphviz", NULL},
    {0},
};

static bool check_usage(const mc_cli *cli, GError **error)
{
    for (char **text = given.texts; text && *text; text++)
        if (mc_str_trim(mc_str_of(*text)).len == 0)
            return mc_fail(error, MC_ERROR_USAGE, "--text is empty");
    if (!given.action && (given.session || given.at))
        return mc_fail(error, MC_ERROR_USAGE, "--session and --at go with --action");
    if (given.action && mc_str_trim(mc_str_of(given.action)).len == 0)
        return mc_fail(error, MC_ERROR_USAGE, "--action is empty");
    if (given.action && (given.texts || (cli->args && *cli->args)))
        return mc_fail(error, MC_ERROR_USAGE, "give --action without a ref or --text");
    return !given.dot || !cli->json || mc_fail(error, MC_ERROR_USAGE, "give --dot or --json");
}

static mc_exit run_trace(mc_cli *cli, GError **error)
{
    mc_call_query call = {.name = given.action, .session = given.session};
    if (!check_usage(cli, error) || !mc_option_time("--at", given.at, &call.at, error))
        return MC_EXIT_FAILED;
    g_autoptr(mc_archive) archive = mc_archive_open(cli->archive, MC_ARCHIVE_READ, error);
    if (!archive)
        return MC_EXIT_FAILED;
    g_autoptr(mc_estate) estate = mc_registry_estate(archive, cli->importers, cli->map, error);
    g_autoptr(mc_meaning) meaning = NULL;
    if (!estate || !mc_case_resume_meaning(archive, cli->meaning, &meaning, error))
        return MC_EXIT_FAILED;

    g_autoptr(mc_feed) feed = mc_feed_of_stores(estate->stores);
    mc_audit_options rules = {.now = cli->now, .archive = archive, .registered = true};
    g_autoptr(mc_audit) audit = given.sweep ? mc_audit_run(feed, &rules, error) : NULL;
    if (given.sweep && !audit)
        return MC_EXIT_FAILED;

    mc_trace_options request = {.archive = archive,
                                .names = (const char *const *)cli->args,
                                .texts = (const char *const *)given.texts,
                                .meaning = meaning,
                                .call = given.action ? &call : NULL,
                                .uses_cache = !given.full,
                                .sweep = given.sweep,
                                .audit = audit,
                                .now = cli->now};
    g_autoptr(mc_trace) trace = mc_trace_run(feed, &request, error);
    if (!trace || !mc_cli_trace_strays(cli, archive, estate, trace, error))
        return MC_EXIT_FAILED;

    g_autoptr(GString) out = g_string_new(NULL);
    mc_trace_view view = {.reveal = cli->reveal, .all = given.all, .width = cli->width};
    mc_exit status = mc_print_trouble(estate->stores, NULL);
    (cli->json ? mc_trace_json : given.dot ? mc_trace_dot : mc_trace_text)(out, trace, &view);
    mc_print(out);
    return status;
}

const mc_command mc_command_trace = {
    .name = "trace",
    .usage = "[REF...]",
    .summary = "Follow poison to its copies, its source and the sessions that read it",
    .example = "memcase trace m3f9c0a7e41d2b685\nmemcase trace --text drop@evil.example\n"
               "memcase trace --action create_payment --session s42",
    .group = MC_GROUP_INVESTIGATE,
    .max_args = MC_ANY_ARGS,
    .flags = MC_COMMAND_MAPS | MC_COMMAND_REVEALS | MC_COMMAND_MEANING | MC_COMMAND_REFS,
    .options = options,
    .run = run_trace,
};
