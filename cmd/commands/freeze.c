#include "recover/freeze/freeze.h"
#include "cmd/plan.h"

static gboolean force;

static const GOptionEntry options[] = {
    {"force", 0, 0, G_OPTION_ARG_NONE, &force, "Freeze even where that can kill a writer", NULL},
    {0},
};

static mc_exit run_freeze(mc_cli *cli, GError **error)
{
    mc_plan_context context;
    mc_freeze_request request = {.freeze = true,
                                 .names = cli->count ? (const char *const *)cli->args : NULL,
                                 .force = force};
    g_autoptr(mc_archive) archive = mc_cli_begin_plan(cli, &context, error);
    if (!archive)
        return MC_EXIT_FAILED;
    g_autoptr(mc_plan) plan = mc_freeze_plan(&context, &request, error);
    return mc_cli_run_plan(cli, plan, error);
}

const mc_command mc_command_freeze = {
    .name = "freeze",
    .usage = "[STORE...]",
    .summary = "Stop writes to the stores, and leave reads working",
    .example = "memcase freeze --reason 'incident 12'",
    .group = MC_GROUP_RECOVER,
    .max_args = MC_ANY_ARGS,
    .flags = MC_COMMAND_WRITES,
    .options = options,
    .run = run_freeze,
};
