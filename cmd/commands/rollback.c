#include "recover/rollback.h"
#include "archive/registry.h"
#include "archive/snapshot/backup.h"
#include "cmd/plan.h"

static mc_typed_filter typed;
static char *to;

static const GOptionEntry options[] = {
    {"to", 0, 0, G_OPTION_ARG_FILENAME, &to, "A snapshot's number, a time or a backup", "WHEN"},
    MC_PLAN_FILTER_OPTIONS(typed),
    {0},
};

/* A backup that the archive has not seen is recorded first, as `add` would. */
static bool record_backup(const mc_cli *cli, mc_archive *archive, GError **error)
{
    if (mc_snapshot_find(archive, to, NULL) || !g_file_test(to, G_FILE_TEST_EXISTS))
        return true;
    if (cli->dry_run)
        return mc_fail(error, MC_ERROR_NOT_FOUND,
                       "the archive has not recorded %s, and a dry run writes nothing; run "
                       "'memcase add --role backup' on it first",
                       to);
    g_autoptr(GPtrArray) backups = mc_stores_new();
    mc_registry_request request = {.paths = (const char *[]){to, NULL},
                                   .role = &(mc_role){MC_ROLE_BACKUP},
                                   .action = "add",
                                   .reason = cli->reason};
    g_autoptr(mc_estate) estate =
        mc_registry_add(archive, cli->importers, &request, backups, error);
    mc_backup_options how = {.as_of = MC_TIME_NONE, .reason = cli->reason};
    g_autoptr(GPtrArray) recorded =
        estate ? mc_backups_record(archive, cli->importers, backups, &how, error) : NULL;
    return recorded;
}

static mc_exit run_rollback(mc_cli *cli, GError **error)
{
    if (!to) {
        mc_fail(error, MC_ERROR_USAGE,
                "give --to with a snapshot, time or backup; see 'memcase log'");
        return MC_EXIT_FAILED;
    }
    mc_plan_context context;
    g_autoptr(mc_archive) archive =
        mc_cli_filter(&typed, error) ? mc_cli_begin_plan(cli, &context, error) : NULL;
    if (!archive || !record_backup(cli, archive, error))
        return MC_EXIT_FAILED;
    mc_rollback_request request = {to, cli->count ? (const char *const *)cli->args : NULL,
                                   typed.filter};
    g_autoptr(mc_plan) plan = mc_rollback_plan(&context, &request, error);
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
