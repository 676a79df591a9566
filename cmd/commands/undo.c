#include "recover/undo.h"
#include "cmd/plan.h"

static gboolean finish, skip_changed;

static const GOptionEntry options[] = {
    {"finish", 0, 0, G_OPTION_ARG_NONE, &finish, "Complete the interrupted operation instead",
     NULL},
    MC_SKIP_CHANGED_OPTION(skip_changed),
    {0},
};

static mc_exit run_undo(mc_cli *cli, GError **error)
{
    guint64 number = 0;
    if (cli->count &&
        (finish || !g_ascii_string_to_unsigned(cli->args[0], 10, 1, G_MAXUINT, &number, NULL))) {
        mc_fail(error, MC_ERROR_USAGE,
                "give an operation's number from 'memcase log', or --finish");
        return MC_EXIT_FAILED;
    }
    mc_plan_context context;
    g_autoptr(mc_archive) archive = mc_cli_begin_plan(cli, &context, error);
    if (!archive)
        return MC_EXIT_FAILED;
    g_autoptr(mc_plan) plan = finish
                                  ? mc_finish_plan(&context, skip_changed, error)
                                  : mc_undo_plan(&context, (unsigned)number, skip_changed, error);
    return mc_cli_run_plan(cli, plan, error);
}

const mc_command mc_command_undo = {
    .name = "undo",
    .usage = "[OPERATION]",
    .summary = "Reverse an operation, the last by default",
    .example = "memcase undo --dry-run\nmemcase undo 3 --reason 'the wrong tenant'",
    .group = MC_GROUP_RECOVER,
    .max_args = 1,
    .flags = MC_COMMAND_WRITES | MC_COMMAND_REVEALS,
    .options = options,
    .run = run_undo,
};
