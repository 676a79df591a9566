#include "case/snapshot.h"
#include "cmd/archive.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "report/archive.h"
#include "report/record.h"

static char *reason;
static gboolean deleted, full;

static const GOptionEntry options[] = {
    {"reason", 0, 0, G_OPTION_ARG_FILENAME, &reason, "Why, for the ledger", "TEXT"},
    {"full", 0, 0, G_OPTION_ARG_NONE, &full,
     "Read every store, also those whose files are unchanged", NULL},
    {"deleted", 0, 0, G_OPTION_ARG_NONE, &deleted, "Also keep records recovered from free space",
     NULL},
    {0},
};

static mc_exit run_snapshot(mc_cli *cli, GError **error)
{
    g_autoptr(mc_archive) archive = mc_cli_open_to_write(cli, error);
    if (!archive)
        return MC_EXIT_FAILED;
    mc_plan_context context = {.archive = archive, .importers = cli->importers, .reason = reason};
    g_autoptr(mc_estate) estate = NULL;
    mc_snapshot_depth depth = deleted ? MC_SNAPSHOT_DELETED
                              : full  ? MC_SNAPSHOT_FULL
                                      : MC_SNAPSHOT_CHANGED;
    const mc_snapshot *snapshot = mc_case_snapshot(&context, depth, &estate, error);
    if (!snapshot)
        return MC_EXIT_FAILED;

    g_autoptr(GString) out = g_string_new(NULL);
    if (cli->json) {
        mc_json_begin_object(out, NULL);
        mc_json_put_int(out, "snapshot", snapshot->number);
        mc_json_put_time(out, "as_of", snapshot->as_of);
        mc_json_put_digest(out, "head", &snapshot->entry->hash);
        mc_json_put_bool(out, "complete", mc_stores_complete(estate->stores));
        mc_stores_json(out, estate->stores);
        mc_json_end_object(out);
    } else {
        g_string_printf(out, "Snapshot %u: ", snapshot->number);
        if (!mc_snapshot_summary(out, archive, snapshot, error))
            return MC_EXIT_FAILED;
        g_string_append_printf(out, "\nLedger head: %s", MC_DIGEST_TEXT(&snapshot->entry->hash));
    }
    mc_print(out);
    return mc_print_trouble(estate->stores, NULL);
}

const mc_command mc_command_snapshot = {
    .name = "snapshot",
    .summary = "Record the registered stores as they are",
    .example = "memcase snapshot --reason 'before the upgrade'",
    .group = MC_GROUP_ARCHIVE,
    .options = options,
    .run = run_snapshot,
};
