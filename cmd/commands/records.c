#include "cmd/archive.h"
#include "cmd/estate.h"
#include "cmd/filter.h"
#include "cmd/terminal.h"
#include "report/record.h"
#include "store/feed.h"
#include "text/escape.h"

static gboolean all;
static mc_typed_filter typed;

static const GOptionEntry options[] = {
    {"all", 0, 0, G_OPTION_ARG_NONE, &all, "Add copies and recovered deleted records", NULL},
    MC_PLAN_FILTER_OPTIONS(typed),
    {0},
};

typedef struct {
    const mc_cli *cli;
    const mc_list_matcher *matcher;
    GString *line;
    bool any_fits;
} listing;

static bool print_record(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    listing *l = data;
    if (!mc_filter_matches(&typed.filter, record))
        return true;
    l->any_fits = true;
    bool conceal = mc_list_matcher_conceals(l->matcher, record);
    if (l->cli->json)
        mc_record_json(l->line, NULL, record, conceal);
    else
        mc_record_line(l->line, record, conceal, l->cli->width);
    mc_print(l->line);
    return true;
}

static void print_fields(const GPtrArray *stores, GString *out)
{
    for (guint i = 0; i < stores->len; i++) {
        const mc_store *store = stores->pdata[i];
        if (!store->fields->len)
            continue;
        mc_escape_append(g_string_append(out, "fields: "), mc_str_of(store->name));
        mc_store_fields_line(g_string_append(out, ": "), store);
        mc_print_aside(out);
    }
}

static mc_exit run_records(mc_cli *cli, GError **error)
{
    g_autoptr(mc_archive) archive = NULL;
    g_autoptr(GString) line = g_string_new(NULL);
    listing l = {.cli = cli, .line = line};
    if (!mc_cli_filter(&typed, error) || !mc_cli_archive_if_any(cli, &archive, error) ||
        !mc_cli_matcher(cli, archive, &l.matcher, error))
        return MC_EXIT_FAILED;
    g_autoptr(mc_estate) estate = mc_cli_estate(cli, archive, error);
    if (!estate || !mc_filter_check(&typed.filter, estate->stores, error))
        return MC_EXIT_FAILED;
    for (guint i = estate->stores->len; typed.filter.store && i-- > 0;)
        if (strcmp(((const mc_store *)estate->stores->pdata[i])->name, typed.filter.store) != 0)
            g_ptr_array_remove_index(estate->stores, i);
    g_autoptr(mc_feed) feed = mc_feed_of_stores(estate->stores);
    if (!mc_feed_play(feed, all ? MC_WANT_COPIES | MC_WANT_DELETED : MC_WANT_LIVE, print_record, &l,
                      error))
        return MC_EXIT_FAILED;
    if (!l.any_fits && mc_filter_is_set(&typed.filter))
        mc_print_aside(g_string_assign(
            line, "note: no record fits the filters; leave them out to see whose there are"));
    if (!cli->json)
        print_fields(estate->stores, line);
    return mc_print_trouble(estate->stores, estate->skipped);
}

const mc_command mc_command_records = {
    .name = "records",
    .usage = "[PATH...]",
    .summary = "List the records at the paths, or in the registered stores",
    .example = "memcase records --all --json memory.db",
    .group = MC_GROUP_LOOK,
    .max_args = MC_ANY_ARGS,
    .flags = MC_COMMAND_MAPS | MC_COMMAND_REVEALS,
    .options = options,
    .run = run_records,
};
