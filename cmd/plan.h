/* What commands that change stores share. */
#pragma once
#include "cmd/command.h"
#include "cmd/filter.h"
#include "recover/plan/plan.h"

/* Opens the archive as --dry-run requires, and fills `context`. Without a terminal and without
 * --yes it fails at once, before any store is read. */
mc_archive *mc_cli_begin_plan(const mc_cli *cli, mc_plan_context *context, GError **error);

/* Shows the plan, asks, applies it, and prints the result. Takes NULL for a plan that failed. */
mc_exit mc_cli_run_plan(const mc_cli *cli, mc_plan *plan, GError **error);

/* The status for what a freeze or thaw did (mc_freeze_result). */
mc_exit mc_cli_freeze_status(const GPtrArray *results);

#define MC_SKIP_CHANGED_OPTION(flag)                                                               \
    {                                                                                              \
        "skip-changed", 0, 0, G_OPTION_ARG_NONE, &(flag),                                          \
            "Leave records that were written since, and do the rest", NULL                         \
    }
