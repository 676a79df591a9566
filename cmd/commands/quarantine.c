#include "case/repair.h"
#include "cmd/plan.h"

static mc_typed_filter typed;
static gboolean confirmed, excise;
static char **findings, *scope_name, *replacement;

static const GOptionEntry options[] = {
    {"confirmed", 0, 0, G_OPTION_ARG_NONE, &confirmed, "All that trace confirms", NULL},
    {"finding", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &findings, "All records of this finding", "ID"},
    MC_PLAN_FILTER_OPTIONS(typed),
    {"scope", 0, 0, G_OPTION_ARG_FILENAME, &scope_name,
     "Invalidate for: record, owner, tenant or everywhere", "SCOPE"},
    {"excise", 0, 0, G_OPTION_ARG_NONE, &excise, "Cut just the poisoned passage", NULL},
    {"replace-with", 0, 0, G_OPTION_ARG_FILENAME, &replacement, "Correct one record's text",
     "TEXT"},
    {0},
};

static bool check_options(const mc_cli *cli, mc_scope *scope, GError **error)
{
    if (!mc_cli_filter(&typed, error) || (scope_name && !mc_scope_parse(scope_name, scope, error)))
        return false;
    if (!cli->count && !confirmed && !findings && !mc_filter_is_set(&typed.filter))
        return mc_fail(error, MC_ERROR_USAGE,
                       "say which records: REF..., --confirmed, --finding ID, or a filter such as "
                       "--session");
    if (replacement && (excise || !mc_str_trim(mc_str_of(replacement)).len))
        return mc_fail(error, MC_ERROR_USAGE, "--replace-with needs a text, and excludes --excise");
    return true;
}

static mc_exit run_quarantine(mc_cli *cli, GError **error)
{
    mc_scope scope;
    mc_plan_context context;
    if (!check_options(cli, &scope, error))
        return MC_EXIT_FAILED;
    g_autoptr(mc_archive) archive = mc_cli_begin_plan(cli, &context, error);
    if (!archive)
        return MC_EXIT_FAILED;
    mc_selection selection = {
        .confirmed = confirmed, .findings = (const char *const *)findings, .now = cli->now};
    mc_quarantine_request request = {.names = cli->count ? (const char *const *)cli->args : NULL,
                                     .filter = typed.filter,
                                     .scope = scope_name ? &scope : NULL,
                                     .excise = excise,
                                     .replacement = replacement};
    g_autoptr(mc_plan) plan = mc_case_plan_quarantine(&context, &selection, request, error);
    return mc_cli_run_plan(cli, plan, error);
}

const mc_command mc_command_quarantine = {
    .name = "quarantine",
    .usage = "[REF...]",
    .summary = "Take records out with all their copies, and invalidate them",
    .example = "memcase quarantine --confirmed --reason 'incident 12'\n"
               "memcase quarantine --session ses-41 --source web --dry-run",
    .group = MC_GROUP_RECOVER,
    .max_args = MC_ANY_ARGS,
    .flags = MC_COMMAND_WRITES | MC_COMMAND_REFS | MC_COMMAND_REVEALS,
    .options = options,
    .run = run_quarantine,
};
