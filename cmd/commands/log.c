#include "cmd/archive.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "report/archive.h"

static int last = G_MAXINT;

static const GOptionEntry options[] = {
    {"last", 0, 0, G_OPTION_ARG_INT, &last, "Only the last N entries", "N"},
    {0},
};

static mc_exit run_log(mc_cli *cli, GError **error)
{
    if (last < 0) {
        mc_fail(error, MC_ERROR_USAGE, "--last %d: give a number of entries, such as 10", last);
        return MC_EXIT_FAILED;
    }
    g_autoptr(mc_archive) archive = mc_archive_open(cli->archive, MC_ARCHIVE_READ, error);
    if (!archive)
        return MC_EXIT_FAILED;
    bool trusted = mc_cli_warn_of_list(archive) == MC_EXIT_OK;
    const GPtrArray *entries = mc_ledger_entries(archive);
    g_autoptr(GString) out = g_string_new(cli->json ? "{\"entries\":[" : "");
    for (guint i = entries->len - MIN((guint)last, entries->len); i < entries->len; i++)
        if (!(cli->json ? mc_entry_json : mc_entry_lines)(out, archive, entries->pdata[i], error))
            return MC_EXIT_FAILED;
    if (cli->json) {
        mc_json_end_array(out);
        mc_json_put_digest(out, "head", &mc_ledger_head(archive)->hash);
        mc_json_put_bool(out, "list_trusted", trusted);
        mc_json_end_object(out);
    }
    mc_print(out);
    return MC_EXIT_OK;
}

const mc_command mc_command_log = {
    .name = "log",
    .summary = "List snapshots and actions: who, when and why",
    .example = "memcase log --last 10",
    .group = MC_GROUP_ARCHIVE,
    .options = options,
    .run = run_log,
};
