#include "cmd/estate.h"
#include "cmd/plan.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "report/plan.h"

static mc_exit thaw_without_archive(const mc_cli *cli, GError **error)
{
    g_autoptr(mc_estate) estate = mc_cli_estate(cli, NULL, error);
    if (!estate ||
        (!cli->dry_run && !mc_confirm(cli, "Thaw, with no archive to record it?", error)))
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
        return thaw_without_archive(cli, error);
    if (!mc_archive_exists(cli->archive)) {
        mc_fail(error, MC_ERROR_USAGE,
                "there is no archive at %s; 'memcase thaw PATH...' needs none", cli->archive);
        return MC_EXIT_FAILED;
    }
    mc_plan_context context;
    mc_freeze_request request = {.names = cli->count ? (const char *const *)cli->args : NULL};
    g_autoptr(mc_archive) archive = mc_cli_begin_plan(cli, &context, error);
    g_autoptr(mc_plan) plan = archive ? mc_freeze_plan(&context, &request, error) : NULL;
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
