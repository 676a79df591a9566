/* What commands that change stores share. */
#pragma once
#include "cmd/command.h"
#include "recover/plan/plan.h"
#include "store/filter.h"

/* Opens the archive as --dry-run requires, and fills `context`. Without a terminal and without
 * --yes it fails at once, before any store is read. */
mc_archive *mc_cli_begin_plan(const mc_cli *cli, mc_plan_context *context, GError **error);

/* Shows the plan, asks, applies it, and prints the result. Takes NULL for a plan that failed. */
mc_exit mc_cli_run_plan(const mc_cli *cli, mc_plan *plan, GError **error);

/* The status for what a freeze or thaw did (mc_freeze_result). */
mc_exit mc_cli_freeze_status(const GPtrArray *results);

/* A filter as it is typed. */
typedef struct {
    mc_filter filter;
    const char *since, *until;
} mc_typed_filter;

bool mc_cli_filter(mc_typed_filter *typed, GError **error);

#define MC_PLAN_FILTER_OPTIONS(typed)                                                                \
    {"store", 0, 0, G_OPTION_ARG_FILENAME, &(typed).filter.store, "Only in this store", "NAME"},     \
        {"tenant", 0, 0, G_OPTION_ARG_FILENAME, &(typed).filter.tenant, "Only this tenant's", "ID"}, \
        {"owner", 0, 0, G_OPTION_ARG_FILENAME, &(typed).filter.owner, "Only this owner's", "ID"},    \
        {"session", 0, 0, G_OPTION_ARG_FILENAME, &(typed).filter.session, "Only this session's",     \
         "ID"},                                                                                      \
        {"source", 0, 0, G_OPTION_ARG_FILENAME, &(typed).filter.source, "Only from this source",     \
         "NAME"},                                                                                    \
        {"since", 0, 0, G_OPTION_ARG_FILENAME, &(typed).since, "Only written then or later",         \
         "TIME"},                                                                                    \
    {                                                                                                \
        "until", 0, 0, G_OPTION_ARG_FILENAME, &(typed).until, "Only written then or earlier",        \
            "TIME"                                                                                   \
    }

#define MC_SKIP_CHANGED_OPTION(flag)                                                               \
    {                                                                                              \
        "skip-changed", 0, 0, G_OPTION_ARG_NONE, &(flag),                                          \
            "Leave records that were written since, and do the rest", NULL                         \
    }
