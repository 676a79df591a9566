#include "recover/tidy/tidy.h"
#include "cmd/plan.h"

static mc_typed_filter typed;
static gboolean expired, duplicates, orphans, ownerless;
static char **findings, *assign, *keep, *ceiling;

static const GOptionEntry options[] = {
    {"expired", 0, 0, G_OPTION_ARG_NONE, &expired, "Records past their expiry", NULL},
    {"duplicates", 0, 0, G_OPTION_ARG_NONE, &duplicates,
     "All but the oldest of an owner's identical memories", NULL},
    {"orphans", 0, 0, G_OPTION_ARG_NONE, &orphans, "Index entries whose record is gone", NULL},
    {"ownerless", 0, 0, G_OPTION_ARG_NONE, &ownerless, "Records that nobody answers for", NULL},
    {"assign", 0, 0, G_OPTION_ARG_FILENAME, &assign, "Give ownerless records this owner instead",
     "ID"},
    {"finding", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &findings,
     "Mend this finding, such as near duplicates or a leak", "ID"},
    {"keep", 0, 0, G_OPTION_ARG_FILENAME, &keep, "The copy of that finding which stays", "REF"},
    {"max", 0, 0, G_OPTION_ARG_FILENAME, &ceiling,
     "Change nothing if over N records, or N%, would go", "N"},
    MC_PLAN_FILTER_OPTIONS(typed),
    {0},
};

static bool parse_ceiling(mc_tidy_request *request, GError **error)
{
    request->has_ceiling = true;
    request->ceiling_is_percent = g_str_has_suffix(ceiling, "%");
    g_autofree char *digits = g_strndup(ceiling, strlen(ceiling) - request->ceiling_is_percent);
    guint64 number;
    if (!g_ascii_string_to_unsigned(digits, 10, 0, request->ceiling_is_percent ? 100 : G_MAXINT64,
                                    &number, NULL))
        return mc_fail(error, MC_ERROR_USAGE,
                       "--max takes a number of records or a share, such as 500 or 20%%");
    request->ceiling = number;
    return true;
}

static bool check_options(GError **error)
{
    if (!expired && !duplicates && !orphans && !ownerless && !findings)
        return mc_fail(error, MC_ERROR_USAGE,
                       "say what to tidy: --expired, --duplicates, --orphans, --ownerless or "
                       "--finding ID");
    if (assign &&
        (!ownerless || !mc_str_trim(mc_str_of(assign)).len || !g_utf8_validate(assign, -1, NULL)))
        return mc_fail(error, MC_ERROR_USAGE, "--assign needs an owner's id, and --ownerless");
    if (keep && !findings)
        return mc_fail(error, MC_ERROR_USAGE, "--keep names a record of a --finding");
    return mc_cli_filter(&typed, error);
}

static mc_exit run_tidy(mc_cli *cli, GError **error)
{
    if (!check_options(error))
        return MC_EXIT_FAILED;
    mc_tidy_request request = {.expired = expired,
                               .duplicates = duplicates,
                               .orphans = orphans,
                               .ownerless = ownerless,
                               .assign = assign,
                               .findings = (const char *const *)findings,
                               .keep = keep,
                               .filter = typed.filter,
                               .now = cli->now};
    if (ceiling && !parse_ceiling(&request, error))
        return MC_EXIT_FAILED;
    mc_plan_context context;
    g_autoptr(mc_archive) archive = mc_cli_begin_plan(cli, &context, error);
    if (!archive)
        return MC_EXIT_FAILED;
    g_autoptr(mc_plan) plan = mc_tidy_plan(&context, &request, error);
    return mc_cli_run_plan(cli, plan, error);
}

const mc_command mc_command_tidy = {
    .name = "tidy",
    .usage = "",
    .summary = "Take out expired, duplicate, orphaned and ownerless records",
    .example = "memcase tidy --expired --duplicates --dry-run\n"
               "memcase tidy --expired --orphans --max 20% --yes",
    .group = MC_GROUP_RECOVER,
    .flags = MC_COMMAND_WRITES | MC_COMMAND_REVEALS,
    .options = options,
    .run = run_tidy,
};
