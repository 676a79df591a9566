#include "cmd/archive.h"
#include "cmd/estate.h"
#include "cmd/plan.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "report/plan.h"

/* `damaged` may be NULL. It says which stores are registered, and is not written to. */
static mc_exit thaw_unrecorded(const mc_cli *cli, mc_archive *damaged, GError **error)
{
    g_autoptr(mc_estate) estate = mc_cli_estate(cli, damaged, error);
    if (!estate)
        return MC_EXIT_FAILED;
    for (guint i = 0; damaged && cli->count && i < estate->stores->len; i++) {
        const mc_store *store = estate->stores->pdata[i];
        if (!store->files->len && !store->importer) {
            mc_fail(error, MC_ERROR_USAGE, "there is no store at %s; give a path, not a name",
                    store->path);
            return MC_EXIT_FAILED;
        }
    }
    if (!cli->dry_run && !mc_confirm(cli, "Thaw, with no archive to record it?", error))
        return MC_EXIT_FAILED;
    g_autoptr(GPtrArray) results = mc_thaw_stores(estate->stores, cli->dry_run);
    g_autoptr(GString) out = g_string_new(NULL);
    if (cli->json) {
        mc_json_begin_object(out, NULL);
        mc_json_put_text(out, "operation", NULL);
        mc_freeze_results_json(out, results);
        mc_json_put_bool(out, "dry_run", cli->dry_run);
        mc_json_end_object(out);
    } else {
        mc_freeze_results_lines(out, results, cli->dry_run);
    }
    mc_print(out);
    return mc_cli_freeze_status(results);
}

static mc_exit run_thaw(mc_cli *cli, GError **error)
{
    if (!mc_archive_exists(cli->archive) && cli->count)
        return thaw_unrecorded(cli, NULL, error);
    if (!mc_archive_exists(cli->archive)) {
        mc_fail(error, MC_ERROR_USAGE,
                "there is no archive at %s; 'memcase thaw PATH...' needs none", cli->archive);
        return MC_EXIT_FAILED;
    }
    /* A damaged archive must not keep an agent from writing. */
    g_autoptr(mc_archive) reader = mc_archive_open(cli->archive, MC_ARCHIVE_READ, error);
    if (!reader)
        return MC_EXIT_FAILED;
    if (mc_cli_warn_of_list(reader) != MC_EXIT_OK)
        return thaw_unrecorded(cli, reader, error);
    g_clear_pointer(&reader, mc_archive_free);

    mc_plan_context context;
    mc_freeze_request request = {.names = cli->count ? (const char *const *)cli->args : NULL};
    g_autoptr(mc_archive) archive = mc_cli_begin_plan(cli, &context, error);
    if (!archive)
        return MC_EXIT_FAILED;
    g_autoptr(mc_plan) plan = mc_freeze_plan(&context, &request, error);
    return mc_cli_run_plan(cli, plan, error);
}

const mc_command mc_command_thaw = {
    .name = "thaw",
    .usage = "[STORE...]",
    .summary = "Let writes to the stores resume",
    .example = "memcase thaw --reason 'incident 12 is closed'\nmemcase thaw /srv/agent/memory",
    .group = MC_GROUP_RECOVER,
    .max_args = MC_ANY_ARGS,
    .flags = MC_COMMAND_WRITES,
    .run = run_thaw,
};
