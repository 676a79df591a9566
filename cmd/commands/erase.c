#include "archive/erase/erase.h"
#include "archive/registry.h"
#include "cmd/archive.h"
#include "cmd/options.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "report/lines.h"
#include "report/record.h"
#include "text/escape.h"

static char *tenant, *owner, *before;
static gboolean expired;

static const GOptionEntry options[] = {
    {"tenant", 0, 0, G_OPTION_ARG_FILENAME, &tenant, "All of this tenant's records", "ID"},
    {"owner", 0, 0, G_OPTION_ARG_FILENAME, &owner, "All of this owner's records", "ID"},
    {"expired", 0, 0, G_OPTION_ARG_NONE, &expired, "Expired versions that no store holds", NULL},
    {"before", 0, 0, G_OPTION_ARG_FILENAME, &before,
     "Versions last seen before this that no store holds", "TIME"},
    {0},
};

enum { MOST_LINES = 10 };

/* No text is printed: it would outlive its erasure in logs and scrollback. */
static void put_list(GString *out, const char *heading, const mc_erasure_list *list)
{
    if (list->count == 0)
        return;
    g_string_append_printf(out, "%s (%" G_GUINT64_FORMAT "):\n", heading, list->count);
    for (guint i = 0; i < MIN(list->records->len, MOST_LINES); i++) {
        const mc_record *record = list->records->pdata[i];
        g_string_append_printf(out, "  %s  ", MC_RECORD_REF(record));
        mc_escape_append(out, mc_str_of(record->store->name));
        mc_escape_append(g_string_append(out, "  "), record->id);
        g_string_append_c(out, '\n');
    }
    if (list->count > MOST_LINES)
        g_string_append(out, "  ...\n");
}

static void put_plan(GString *out, const mc_erasure *plan)
{
    put_list(out, "To be erased from the archive, for good", &plan->erased);
    g_string_append_printf(
        out, "That is %s, copies included, and %s or fingerprint that gives the text away.\n",
        MC_COUNT_TEXT(plan->versions, "version"), plan->notes ? "each reason" : "no reason");
    if (plan->frames)
        g_string_append_printf(out, "Headings and other bytes of text files go too, in %s.\n",
                               MC_COUNT_TEXT(plan->frames, "place"));
    if (plan->saved)
        g_string_append_printf(out,
                               "Saved by operations: %" G_GUINT64_FORMAT
                               ". Those can no longer be released or undone.\n",
                               plan->saved);
    if (g_hash_table_size(plan->tenants))
        g_string_append(out,
                        "The owner goes on the list, so that every restore leaves them out.\n");
    put_list(out, "Other archived records that hold the text, and stay", &plan->quoting);
}

static void put_json_list(GString *out, const char *name, const mc_erasure_list *list)
{
    mc_json_begin_array(out, name);
    for (guint i = 0; i < list->records->len; i++)
        mc_record_json(out, NULL, list->records->pdata[i], true);
    mc_json_end_array(out);
}

static void print_json(const mc_cli *cli, const mc_erasure *plan)
{
    g_autoptr(GString) out = g_string_new("{");
    mc_json_put_int(out, "erased", (int64_t)plan->erased.count);
    mc_json_put_int(out, "versions", (int64_t)plan->versions);
    mc_json_put_int(out, "frames", (int64_t)plan->frames);
    mc_json_put_bool(out, "dry_run", cli->dry_run);
    put_json_list(out, "records", &plan->erased);
    put_json_list(out, "still_held", &plan->held);
    mc_json_put_int(out, "still_held_count", (int64_t)plan->held.count);
    put_json_list(out, "quoting", &plan->quoting);
    mc_json_put_int(out, "quoting_count", (int64_t)plan->quoting.count);
    mc_json_end_object(out);
    mc_print(out);
}

static bool carry_out(const mc_cli *cli, mc_erasure *plan, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL), warning = g_string_new(NULL);
    bool changes = plan->versions + plan->frames > 0 && !cli->dry_run;
    if (plan->versions + plan->frames == 0)
        g_string_append(out, "The archive holds no such record.");
    else
        put_plan(out, plan);
    if (!cli->json)
        mc_print(out);
    else if (changes && !cli->yes)
        mc_print_aside(out);
    put_list(warning, "warning: stores still hold these, and erase never changes a store",
             &plan->held);
    mc_print_aside(warning);

    if (changes && !(mc_confirm(cli, "Erase? This cannot be undone.", error) &&
                     mc_erasure_apply(plan, cli->reason, error)))
        return false;
    if (cli->json)
        print_json(cli, plan);
    else if (changes)
        mc_say("Erased. Clones and backups of the archive still hold it; see memcase-erase(1).");
    return true;
}

static mc_exit run_erase(mc_cli *cli, GError **error)
{
    mc_erasure_request request = {.tenant = tenant, .owner = owner, .expired = expired};
    if (!mc_option_time("--before", before, &request.before, error))
        return MC_EXIT_FAILED;
    if (!cli->count && !tenant && !owner && !expired && !before) {
        mc_fail(error, MC_ERROR_USAGE, "give REF..., --owner, --tenant, --expired or --before");
        return MC_EXIT_FAILED;
    }
    g_autoptr(mc_archive) archive =
        mc_archive_open(cli->archive, cli->dry_run ? MC_ARCHIVE_READ : MC_ARCHIVE_WRITE, error);
    if (!archive)
        return MC_EXIT_FAILED;
    g_autoptr(mc_estate) estate = mc_registry_estate(archive, cli->importers, NULL, error);
    if (!estate)
        return MC_EXIT_FAILED;
    g_autoptr(GPtrArray) records = NULL;
    if (cli->count && !(records = mc_cli_recall(cli, archive, cli->args, error)))
        return MC_EXIT_FAILED;

    request.records = records;
    g_autoptr(mc_feed) stores = mc_feed_of_stores(estate->stores);
    g_autoptr(mc_erasure) plan = mc_erasure_plan(archive, &request, stores, error);
    if (!plan || !carry_out(cli, plan, error))
        return MC_EXIT_FAILED;
    return mc_print_trouble(estate->stores, NULL);
}

const mc_command mc_command_erase = {
    .name = "erase",
    .usage = "[REF...]",
    .summary = "Remove records from every version in the archive, for good",
    .example = "memcase erase --owner u-4711 --reason 'erasure request 88'\nmemcase erase --before "
               "2026-01-01 --yes",
    .group = MC_GROUP_ARCHIVE,
    .max_args = MC_ANY_ARGS,
    .flags = MC_COMMAND_WRITES | MC_COMMAND_REFS,
    .options = options,
    .run = run_erase,
};
