#include "case/repair.h"
#include "cmd/plan.h"

static mc_typed_filter typed;
static char *to;

static const GOptionEntry options[] = {
    {"to", 0, 0, G_OPTION_ARG_FILENAME, &to, "A snapshot's number, a time or a backup", "WHEN"},
    MC_PLAN_FILTER_OPTIONS(typed),
    {0},
};

static mc_exit run_rollback(mc_cli *cli, GError **error)
{
    if (!to) {
        mc_fail(error, MC_ERROR_USAGE,
                "give --to with a snapshot, time or backup; see 'memcase log'");
        return MC_EXIT_FAILED;
    }
    if (!mc_cli_filter(&typed, error))
        return MC_EXIT_FAILED;
    mc_plan_context context;
    g_autoptr(mc_archive) archive = mc_cli_begin_plan(cli, &context, error);
    if (!archive)
        return MC_EXIT_FAILED;
    mc_rollback_request request = {.to = to,
                                   .names = cli->count ? (const char *const *)cli->args : NULL,
                                   .filter = typed.filter};
    g_autoptr(mc_plan) plan = mc_case_plan_rollback(&context, &request, cli->dry_run, error);
    return mc_cli_run_plan(cli, plan, error);
}

const mc_command mc_command_rollback = {
    .name = "rollback",
    .usage = "--to N|TIME|BACKUP [REF...]",
    .summary = "Return stores, or a part of them, to an earlier state",
    .example = "memcase rollback --to 2026-11-05 --tenant acme --dry-run\n"
               "memcase rollback --to backups/nightly.tar.gz m3fa1c07be52d9a10",
    .group = MC_GROUP_RECOVER,
    .max_args = MC_ANY_ARGS,
    .flags = MC_COMMAND_WRITES | MC_COMMAND_REFS | MC_COMMAND_REVEALS,
    .options = options,
    .run = run_rollback,
};
