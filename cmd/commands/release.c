#include "cmd/plan.h"
#include "recover/quarantine.h"

static gboolean skip_changed;

static const GOptionEntry options[] = {MC_SKIP_CHANGED_OPTION(skip_changed), {0}};

static mc_exit run_release(mc_cli *cli, GError **error)
{
    mc_plan_context context;
    g_autoptr(mc_archive) archive = mc_cli_begin_plan(cli, &context, error);
    if (!archive)
        return MC_EXIT_FAILED;
    g_autoptr(mc_plan) plan =
        mc_release_plan(&context, (const char *const *)cli->args, skip_changed, error);
    return mc_cli_run_plan(cli, plan, error);
}

const mc_command mc_command_release = {
    .name = "release",
    .usage = "REF...",
    .summary = "Put quarantined records back, and take them off the invalidation list",
    .example = "memcase release m3fa1c07be52d9a10 --reason 'a false alarm'",
    .group = MC_GROUP_RECOVER,
    .min_args = 1,
    .max_args = MC_ANY_ARGS,
    .flags = MC_COMMAND_WRITES | MC_COMMAND_REFS | MC_COMMAND_REVEALS,
    .options = options,
    .run = run_release,
};
