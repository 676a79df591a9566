#include "archive/registry.h"
#include "cmd/options.h"
#include "cmd/register.h"
#include "cmd/terminal.h"

static char *role_name, *as_of, *reason, **matches;
static gboolean forget, discover;

static const GOptionEntry options[] = {
    MC_DISCOVER_OPTION(discover),
    {"role", 0, 0, G_OPTION_ARG_FILENAME, &role_name,
     "primary, summary, cache, index, replica, log or backup", "ROLE"},
    {"as-of", 0, 0, G_OPTION_ARG_FILENAME, &as_of, "When this backup was made", "TIME"},
    {"match", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &matches,
     "Take this member of a backup for that store", "MEMBER=STORE"},
    {"forget", 0, 0, G_OPTION_ARG_NONE, &forget, "Stop following these paths or stores", NULL},
    {"reason", 0, 0, G_OPTION_ARG_FILENAME, &reason, "Why, for the ledger", "TEXT"},
    {0},
};

static mc_exit run_add(mc_cli *cli, GError **error)
{
    mc_time time;
    if (discover ? forget || role_name || as_of || matches : cli->count == 0) {
        mc_fail(error, MC_ERROR_USAGE,
                discover ? "--discover does not go with --forget, --role, --as-of or --match"
                         : "add needs PATH... or --discover; try 'memcase add --help'");
        return MC_EXIT_FAILED;
    }
    if (!mc_option_time("--as-of", as_of, &time, error))
        return MC_EXIT_FAILED;
    g_autoptr(mc_archive) archive = mc_archive_open(cli->archive, MC_ARCHIVE_WRITE, error);
    if (!archive)
        return MC_EXIT_FAILED;
    mc_add_request request = {.paths = (const char *const *)cli->args,
                              .role = role_name,
                              .map = cli->map,
                              .as_of = as_of ? &time : NULL,
                              .matches = (const char *const *)matches};
    if (!forget)
        return (discover ? mc_cli_register_found : mc_cli_register)(cli, archive, &request, reason,
                                                                    error);

    if (!mc_registry_forget(archive, (const char *const *)cli->args, reason, error))
        return MC_EXIT_FAILED;
    if (cli->json)
        mc_say("{\"forgotten\":%d}", cli->count);
    else
        mc_say("No longer followed. What was recorded stays; 'memcase erase' removes that.");
    return MC_EXIT_OK;
}

const mc_command mc_command_add = {
    .name = "add",
    .usage = "PATH...",
    .summary = "Register more stores, or record backups as their history",
    .example = "memcase add --role log logs/events.jsonl\nmemcase add /backups/agent",
    .group = MC_GROUP_ARCHIVE,
    .max_args = MC_ANY_ARGS,
    .flags = MC_COMMAND_MAPS,
    .options = options,
    .run = run_add,
};
