#include "report/audit.h"
#include "analyze/lull.h"
#include "analyze/novelty.h"
#include "analyze/settings.h"
#include "analyze/trend.h"
#include "archive/registry.h"
#include "archive/snapshot/snapshot.h"
#include "case/notify.h"
#include "cmd/archive.h"
#include "cmd/estate.h"
#include "cmd/filter.h"
#include "cmd/options.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "report/lines.h"

#include <stdio.h>

static struct {
    char *format, *fail_on, *at, *finding, *config, *reason, *accept_rule;
    char **rules, **accept;
    gboolean all, only_new;
    mc_filter filter;
    mc_recipients recipients;
} given = {.filter = {.since = MC_TIME_NONE, .until = MC_TIME_NONE}};

static const GOptionEntry options[] = {
    {"all", 0, 0, G_OPTION_ARG_NONE, &given.all,
     "List every finding, store and rule that could not apply", NULL},
    {"finding", 0, 0, G_OPTION_ARG_FILENAME, &given.finding, "Show one finding in full", "ID"},
    {"rule", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.rules, "Run only this rule; repeatable",
     "NAME"},
    MC_WHOSE_OPTIONS(given.filter),
    {"fail-on", 0, 0, G_OPTION_ARG_FILENAME, &given.fail_on,
     "Exit 4 from this severity up (default low), or never", "SEVERITY"},
    {"format", 0, 0, G_OPTION_ARG_FILENAME, &given.format, "text, json, sarif, csv or prometheus",
     "FORMAT"},
    {"at", 0, 0, G_OPTION_ARG_FILENAME, &given.at, "Audit a snapshot: a number, time or backup",
     "N"},
    {"new", 0, 0, G_OPTION_ARG_NONE, &given.only_new,
     "Take a snapshot, and report only what the last such run did not", NULL},
    {"accept", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.accept,
     "Keep later audits quiet about a finding; repeatable", "ID"},
    {"accept-rule", 0, 0, G_OPTION_ARG_FILENAME, &given.accept_rule,
     "Accept all of a rule's findings for good, or those that fit the filters", "NAME"},
    {"reason", 0, 0, G_OPTION_ARG_FILENAME, &given.reason, "Why it is accepted", "TEXT"},
    {"config", 0, 0, G_OPTION_ARG_FILENAME, &given.config,
     "Use this config instead of the archive's", "FILE"},
    {"notify-url", 0, 0, G_OPTION_ARG_FILENAME, &given.recipients.url,
     "Post the findings here, without record text", "URL"},
    {"notify-command", 0, 0, G_OPTION_ARG_FILENAME, &given.recipients.command,
     "Give them to this program on its standard input", "COMMAND"},
    {0},
};

typedef void (*renderer)(GString *out, const mc_audit *audit, const mc_audit_view *view);

static renderer choose_renderer(const mc_cli *cli, GError **error)
{
    static const char *const names[] = {"text", "json", "sarif", "csv", "prometheus", NULL};
    static const renderer renderers[] = {mc_audit_text, mc_audit_json, mc_audit_sarif, mc_audit_csv,
                                         mc_audit_metrics};
    int format = mc_option_format(cli, given.format, names, error);
    return format < 0 ? NULL : renderers[format];
}

static bool check_usage(const mc_cli *cli, renderer render, GError **error)
{
    const char *fault = NULL;

    if (cli->count > 0 && (given.at || given.only_new))
        fault = "--at and --new audit the registered stores; leave out the paths";
    else if (given.only_new && (given.at || given.rules || given.finding || given.accept))
        fault = "--new does not go with --at, --rule, --finding or --accept";
    else if (given.accept && (!given.reason || !*given.reason))
        fault = "--accept needs --reason TEXT";
    else if (given.accept_rule && (!given.reason || !*given.reason))
        fault = "--accept-rule needs --reason TEXT";
    else if (given.accept_rule && (given.accept || given.only_new || given.finding || given.at))
        fault = "--accept-rule does not go with --accept, --new, --finding or --at";
    else if (given.accept && mc_filter_is_set(&given.filter))
        fault = "--accept takes a whole finding; filters go with --accept-rule";
    else if ((given.recipients.url || given.recipients.command) &&
             (given.finding || given.accept || given.accept_rule))
        fault = "--notify-url and --notify-command do not go with --finding or --accept";
    else if (given.finding && render != mc_audit_json && render != mc_audit_text)
        fault = "--finding is shown as text or JSON only";
    return fault ? mc_fail(error, MC_ERROR_USAGE, "%s", fault)
                 : mc_recipients_check(&given.recipients, error);
}

static bool open_archive(const mc_cli *cli, mc_archive **archive, GError **error)
{
    if (given.only_new || given.at) {
        *archive = given.only_new ? mc_cli_open_to_write(cli, error)
                                  : mc_archive_open(cli->archive, MC_ARCHIVE_READ, error);
        return *archive != NULL;
    }
    if (!mc_cli_archive_if_any(cli, archive, error))
        return false;
    if (!*archive && (given.accept || given.accept_rule) && !given.config)
        return mc_fail(error, MC_ERROR_USAGE, "--accept needs an archive, or --config FILE");
    return true;
}

static mc_feed *open_feed(const mc_cli *cli, mc_audit_options *audit, mc_estate **estate,
                          GError **error)
{
    if (given.at) {
        const mc_snapshot *snapshot = mc_snapshot_find(audit->archive, given.at, error);
        if (!snapshot)
            return NULL;
        audit->snapshot = snapshot->number;
        if (!cli->now_named)
            audit->now = snapshot->as_of;
        return mc_snapshot_feed_named(audit->archive, given.at, error);
    }
    *estate = mc_cli_estate(cli, audit->archive, error);
    if (!*estate || (!cli->count && !given.only_new &&
                     !mc_cli_name_unregistered(cli, audit->archive, (*estate)->stores, error)))
        return NULL;
    if ((*estate)->stores->len == 0) {
        mc_print_trouble((*estate)->stores, (*estate)->skipped);
        mc_fail(error, MC_ERROR_NOT_FOUND, "found no store to audit%s",
                cli->count ? "" : "; register one with 'memcase add PATH'");
        return NULL;
    }
    if (given.only_new && !mc_snapshot_update(audit->archive, (*estate)->stores, NULL, error))
        return NULL;
    return mc_feed_of_stores((*estate)->stores);
}

static char *config_path(const mc_archive *archive)
{
    return given.config ? g_strdup(given.config)
                        : g_build_filename(mc_archive_path(archive), "config", NULL);
}

static mc_exit accept_rule(const mc_cli *cli, const mc_audit *audit, const mc_archive *archive,
                           GError **error)
{
    g_autofree char *path = config_path(archive);
    if (!mc_config_allow(path, given.accept_rule, &given.filter, given.reason, error))
        return MC_EXIT_FAILED;
    if (!cli->json) {
        mc_say("Accepted the rule %s for good%s, in %s. That silences %s today.", given.accept_rule,
               audit->narrowed ? " on these records" : "", path,
               MC_COUNT_TEXT(audit->findings->len, "finding"));
        return MC_EXIT_OK;
    }
    g_autoptr(GString) out = g_string_new(NULL);
    mc_json_begin_object(out, NULL);
    mc_json_put_text(out, "rule", given.accept_rule);
    mc_json_begin_array(out, "accepted");
    for (guint i = 0; i < audit->findings->len; i++)
        mc_json_put_text(out, NULL, ((const mc_finding *)audit->findings->pdata[i])->id);
    mc_json_end_array(out);
    mc_json_end_object(out);
    mc_print(out);
    return MC_EXIT_OK;
}

static mc_exit accept_findings(const mc_cli *cli, const mc_audit *audit, const mc_archive *archive,
                               GError **error)
{
    g_autofree char *path = config_path(archive);
    g_autoptr(GPtrArray) ids = g_ptr_array_new();

    for (char **id = given.accept; *id; id++)
        if (!mc_audit_find(audit, *id, error))
            return MC_EXIT_FAILED;
    for (char **id = given.accept; *id; id++) {
        const mc_finding *finding = mc_audit_find(audit, *id, NULL);
        if (!mc_config_accept(path, audit, finding, given.reason, error))
            return MC_EXIT_FAILED;
        g_ptr_array_add(ids, (gpointer)finding->id);
        if (!cli->json)
            mc_say("Accepted %s (%s) in %s. It comes back if it gains a record.", finding->id,
                   finding->rule, path);
    }
    if (cli->json) {
        g_autoptr(GString) out = g_string_new(NULL);
        mc_json_begin_object(out, NULL);
        mc_json_put_texts(out, "accepted", ids);
        mc_json_end_object(out);
        mc_print(out);
    }
    return MC_EXIT_OK;
}

/* The words with which to come back to this same audit. */
static char *own_command(const mc_cli *cli, const char *paths)
{
    GString *command = g_string_new("memcase audit");

    if (cli->count > 0)
        g_string_append_printf(command, " %s", paths);
    if (cli->archive_named)
        mc_append_option(command, "--archive", cli->archive);
    if (cli->now_named)
        mc_append_option(command, "--now", MC_TIME_TEXT(cli->now));
    for (guint i = 0; cli->map && i < cli->map->specs->len; i++)
        mc_append_option(command, "--map", cli->map->specs->pdata[i]);
    if (given.at)
        mc_append_option(command, "--at", given.at);
    if (given.config)
        mc_append_option(command, "--config", given.config);
    for (char **rule = given.rules; rule && *rule; rule++)
        mc_append_option(command, "--rule", *rule);
    if (cli->meaning.use != MC_MEANING_AS_CONFIGURED)
        mc_append_word(command, cli->meaning.use == MC_MEANING_ON ? "--meaning" : "--no-meaning");
    mc_append_filter(command, &given.filter);
    return g_string_free(command, FALSE);
}

static bool are_registered(const GPtrArray *stores, mc_archive *archive)
{
    const GPtrArray *known = mc_registry_stores(archive, NULL);
    for (guint i = 0; known && i < stores->len; i++) {
        const mc_store *store = stores->pdata[i];
        const mc_registration *one = mc_registry_find(archive, store->name);
        if (store->importer &&
            (!one || one->forgotten || g_strcmp0(one->location, store->location) != 0))
            return false;
    }
    return known;
}

static bool any_known(const GPtrArray *stores)
{
    for (guint i = 0; i < stores->len; i++)
        if (((const mc_store *)stores->pdata[i])->importer)
            return true;
    return false;
}

static char *enrolling_command(const mc_cli *cli, const mc_audit *audit, mc_archive *archive,
                               const char *paths)
{
    if (cli->count > 0 && !any_known(audit->stores))
        return g_strdup("memcase discover");
    if (cli->count == 0 || (archive && are_registered(audit->stores, archive)))
        return NULL;
    GString *command = g_string_new(NULL);
    g_string_printf(command, "memcase %s %s", archive ? "add" : "init", paths);
    if (cli->archive_named)
        mc_append_option(command, "--archive", cli->archive);
    for (guint i = 0; cli->map && i < cli->map->specs->len; i++)
        mc_append_option(command, "--map", cli->map->specs->pdata[i]);
    return g_string_free(command, FALSE);
}

static bool print_audit(const mc_cli *cli, const mc_audit *audit, mc_archive *archive,
                        renderer render, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GString) paths = g_string_new(NULL);

    for (int i = 0; i < cli->count; i++)
        mc_append_word(paths, cli->args[i]);
    g_autofree char *command = own_command(cli, paths->str);
    g_autofree char *enrol = enrolling_command(cli, audit, archive, paths->str);
    mc_audit_view view = {.reveal = cli->reveal,
                          .all = given.all,
                          .color = cli->color,
                          .width = cli->width,
                          .command = command,
                          .enrol = enrol};
    if (given.finding) {
        const mc_finding *finding = mc_audit_find(audit, given.finding, error);
        if (!finding)
            return false;
        (render == mc_audit_json ? mc_finding_json : mc_finding_text)(out, audit, finding, &view);
    } else if (given.only_new && render == mc_audit_text && audit->findings->len == 0) {
        return true;
    } else {
        render(out, audit, &view);
    }
    mc_print(out);
    return fflush(stdout) == 0 || mc_fail_errno(error, "cannot write the result");
}

/* A mistyped name must not pass for a clean result. */
static bool check_filter(const mc_audit *audit, GError **error)
{
    return mc_filter_check(&given.filter, audit->stores, error) &&
           (audit->records || audit->findings->len || !audit->complete ||
            !(given.filter.tenant || given.filter.owner || given.filter.source) ||
            mc_fail(error, MC_ERROR_USAGE,
                    "no record fits the filters; 'memcase records' shows whose there are"));
}

/* Findings count as reported only once all who were to hear of them have. */
static mc_exit deliver(const mc_cli *cli, const mc_audit_options *request, mc_audit *audit,
                       renderer render, mc_severity fail_on, GError **error)
{
    mc_archive *archive = request->archive;

    if (given.only_new && !mc_audit_set_known_aside(audit, archive, &given.filter, error))
        return MC_EXIT_FAILED;
    bool fails = mc_audit_count(audit, fail_on) > 0;
    bool tells_new = render == mc_audit_metrics && archive && !given.only_new;
    if ((tells_new && !mc_audit_set_known_aside(audit, archive, &given.filter, error)) ||
        !print_audit(cli, audit, archive, render, error) ||
        !mc_notice_send(&given.recipients, audit,
                        fail_on == MC_SEVERITY_COUNT ? MC_SEVERITY_LOW : fail_on, error))
        return MC_EXIT_FAILED;
    if (given.only_new &&
        !(mc_audit_remember(audit, archive, &given.filter, error) &&
          mc_trend_add(archive, audit, error) && mc_lull_note(request, audit, error)))
        return MC_EXIT_FAILED;
    return fails ? MC_EXIT_FINDINGS : audit->complete ? MC_EXIT_OK : MC_EXIT_UNREADABLE;
}

static mc_exit run_audit(mc_cli *cli, GError **error)
{
    g_autoptr(mc_archive) archive = NULL;
    g_autoptr(GKeyFile) config = NULL;
    g_autoptr(mc_estate) estate = NULL;
    renderer render = choose_renderer(cli, error);
    mc_severity fail_on = MC_SEVERITY_COUNT;

    if (!render || !check_usage(cli, render, error))
        return MC_EXIT_FAILED;
    if (g_strcmp0(given.fail_on, "never") != 0 &&
        !mc_severity_parse(given.fail_on ? given.fail_on : "low", &fail_on, error))
        return MC_EXIT_FAILED;
    if (!open_archive(cli, &archive, error) ||
        (given.config && !(config = mc_config_read(given.config, error))))
        return MC_EXIT_FAILED;

    g_autoptr(mc_meaning) meaning = NULL;
    cli->meaning.depth = MC_DEPTH_MIDDLE;
    if (!mc_case_open_meaning(archive, cli->meaning, &meaning, error))
        return MC_EXIT_FAILED;

    const char *const accepted[] = {given.accept_rule, NULL};
    mc_audit_options request = {.now = cli->now,
                                .archive = archive,
                                .config = config,
                                .meaning = meaning,
                                .rules = *accepted ? accepted : (const char *const *)given.rules,
                                .filter = mc_filter_is_set(&given.filter) ? &given.filter : NULL,
                                .registered = cli->count == 0};
    g_autoptr(mc_feed) feed = open_feed(cli, &request, &estate, error);
    if (!feed)
        return MC_EXIT_FAILED;
    if (given.only_new && render == mc_audit_text && mc_lull_holds(&request))
        return request.filter || mc_trend_repeat(archive, cli->now, error) ? MC_EXIT_OK
                                                                           : MC_EXIT_FAILED;
    g_autoptr(mc_audit) audit = mc_audit_run(feed, &request, error);
    if (!audit || !check_filter(audit, error))
        return MC_EXIT_FAILED;
    if (given.accept_rule)
        return accept_rule(cli, audit, archive, error);
    if (given.accept)
        return accept_findings(cli, audit, archive, error);
    mc_print_trouble(audit->stores, estate && !given.only_new ? estate->skipped : NULL);
    return deliver(cli, &request, audit, render, fail_on, error);
}

const mc_command mc_command_audit = {
    .name = "audit",
    .usage = "[PATH...]",
    .summary = "Check stores for signs of poisoning and for faults",
    .example = "memcase audit ~/agent/memory.db ~/agent/logs\nmemcase audit --new",
    .group = MC_GROUP_LOOK,
    .max_args = MC_ANY_ARGS,
    .flags = MC_COMMAND_MAPS | MC_COMMAND_REVEALS | MC_COMMAND_MEANING,
    .options = options,
    .run = run_audit,
};
