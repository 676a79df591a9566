#include "archive/snapshot/diff.h"
#include "archive/registry.h"
#include "case/discover.h"
#include "cmd/archive.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "importers/places.h"
#include "report/diff.h"
#include "report/lines.h"

static mc_query_filter filter;
static gboolean live;
static const GOptionEntry options[] = {
    {"live", 0, 0, G_OPTION_ARG_NONE, &live, "Compare with the stores as they are now", NULL},
    MC_FILTER_OPTIONS(filter),
    {0}};

enum { FILES = MC_DIFF_FILE, KINDS = MC_DIFF_KINDS };
static const char *const kind_names[] = {"added", "removed", "changed", "files"};

typedef struct {
    const mc_cli *cli;
    const GPtrArray *stores; /* as they are now */
    mc_diff_view view;
    GString *out[KINDS];
    uint64_t counts[KINDS];
} listing;

static void clear_listing(listing *list)
{
    for (int kind = 0; kind < KINDS; kind++)
        g_string_free(list->out[kind], TRUE);
    g_clear_pointer(&list->view.authors, mc_authors_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(listing, clear_listing)

static bool show_change(const mc_record *before, const mc_record *after, void *data, GError **error)
{
    listing *list = data;
    mc_diff_kind kind = mc_diff_kind_of(before, after);
    GString *out = list->out[kind];
    list->counts[kind]++;
    if (after && !list->view.authors &&
        !(list->view.authors = mc_authors_read(list->stores, error)))
        return false;
    if (list->cli->json) {
        mc_json_begin_object(out, NULL);
        mc_diff_entry_json(out, before, after, &list->view);
        mc_json_end_object(out);
    } else {
        mc_diff_entry_text(out, before, after, &list->view);
        mc_print(out);
    }
    return true;
}

static GPtrArray *notes_on(const mc_cli *cli, const mc_diff_gaps *gaps)
{
    GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < gaps->unframed->len; i++) {
        const mc_store *store = gaps->unframed->pdata[i];
        const mc_importer *importer = mc_importer_named(cli->importers, store->format);
        if (importer && importer->replaces_file)
            g_ptr_array_add(notes, g_strdup_printf("%s: one snapshot has only its records, so "
                                                   "headings and other text are not compared",
                                                   store->name));
    }
    return notes;
}

static void print_end(listing *list, const mc_diff_gaps *gaps, unsigned due)
{
    g_autoptr(GPtrArray) notes = notes_on(list->cli, gaps);
    if (due)
        g_ptr_array_add(notes,
                        g_strdup_printf("%s changed since the last snapshot, so another is due; "
                                        "'memcase diff --live' shows how",
                                        MC_COUNT_WORDS(due, "store has", "stores have")));
    g_autoptr(GString) out = g_string_new(list->cli->json ? "{" : "");
    if (!list->cli->json && list->counts[FILES])
        g_string_append_printf(out, "%s changed around the records; ",
                               MC_COUNT_TEXT(list->counts[FILES], "file"));
    bool any = false;
    for (int kind = 0; kind < KINDS; kind++) {
        any |= list->counts[kind] > 0;
        if (list->cli->json) {
            mc_json_begin_array(out, kind_names[kind]);
            mc_json_end_array(mc_str_append(out, mc_str_of_string(list->out[kind])));
        } else if (kind != FILES) {
            g_string_append_printf(out, "%s%" G_GUINT64_FORMAT " %s", kind ? ", " : "",
                                   list->counts[kind], kind_names[kind]);
        }
    }
    if (list->cli->json) {
        mc_json_put_int(out, "erased", (int64_t)gaps->erased);
        mc_json_put_bool(out, "snapshot_due", due > 0 || (live && any && !list->cli->count));
        mc_json_put_texts(out, "unknown", gaps->unknown);
        mc_json_put_texts(out, "notes", notes);
        mc_json_end_object(out);
    } else if (gaps->erased) {
        g_string_append_printf(out, ", %" G_GUINT64_FORMAT " erased", gaps->erased);
    }
    if (!list->cli->json && live && any && !list->cli->count)
        mc_advise(out, "\nA snapshot is due: ", "memcase snapshot");
    mc_print(out);
    mc_cli_say_each("unknown", gaps->unknown);
    mc_cli_say_each("note", notes);
}

/* Without arguments, the last two in time. */
static char *default_side(mc_archive *archive, guint from_end)
{
    const GPtrArray *all = mc_snapshots(archive);
    if (all->len < from_end)
        return NULL;
    return g_strdup_printf("%u", ((const mc_snapshot *)all->pdata[all->len - from_end])->number);
}

/* A store that has appeared in a usual place is compared too, and is all new. */
static bool add_unregistered(const mc_cli *cli, mc_archive *archive, GPtrArray *stores,
                             GError **error)
{
    g_autoptr(mc_discovery) found =
        mc_case_discover(archive, &mc_places, cli->importers, stores, NULL, error);
    for (guint i = 0; found && i < found->stores->len; i++)
        g_ptr_array_add(stores, mc_store_ref(found->stores->pdata[i]));
    if (found && found->stores->len)
        mc_say_aside("note: %s not registered yet; run 'memcase add --discover'",
                     MC_COUNT_WORDS(found->stores->len, "new store is", "new stores are"));
    return found != NULL;
}

static mc_exit compare_live(const mc_cli *cli, mc_archive *archive, GPtrArray *stores,
                            listing *list, GError **error)
{
    g_auto(mc_diff_gaps) gaps = {0};
    if (cli->count > 1) {
        mc_fail(error, MC_ERROR_USAGE,
                "--live is the later side; name one snapshot or time at most");
        return MC_EXIT_FAILED;
    }
    if ((mc_archive_discovers(archive) && !add_unregistered(cli, archive, stores, error)) ||
        !mc_diff_live(archive, stores, cli->args[0], &filter, show_change, list, &gaps, error))
        return MC_EXIT_FAILED;
    print_end(list, &gaps, 0);
    return gaps.unreadable ? MC_EXIT_UNREADABLE : MC_EXIT_OK;
}

static mc_exit compare_snapshots(const mc_cli *cli, mc_archive *archive, listing *list,
                                 GError **error)
{
    g_autofree char *from = cli->count > 0 ? g_strdup(cli->args[0]) : default_side(archive, 2);
    g_autofree char *to = cli->count > 1 ? g_strdup(cli->args[1]) : default_side(archive, 1);
    if (!from || !to) {
        mc_fail(error, MC_ERROR_USAGE,
                "there are not two snapshots to compare; try 'memcase diff --live' or 'memcase "
                "snapshot'");
        return MC_EXIT_FAILED;
    }
    g_auto(mc_diff_gaps) gaps = {0};
    unsigned due = 0;
    if (!mc_diff(archive, from, to, &filter, show_change, list, &gaps, error) ||
        (cli->count < 2 && !mc_diff_count_due(archive, list->stores, &due, error)))
        return MC_EXIT_FAILED;
    print_end(list, &gaps, due);
    /* A day means its midnight, which is easily before the backup that was meant. */
    const mc_snapshot *first = mc_snapshot_find(archive, from, NULL);
    if (first && first == mc_snapshot_find(archive, to, NULL))
        mc_say_aside("note: both sides are snapshot %u, as of %s; see 'memcase log'", first->number,
                     MC_TIME_TEXT(first->as_of));
    return gaps.unreadable ? MC_EXIT_UNREADABLE : MC_EXIT_OK;
}

static mc_exit run_diff(mc_cli *cli, GError **error)
{
    g_autoptr(mc_archive) archive = mc_archive_open(cli->archive, MC_ARCHIVE_READ, error);
    g_autoptr(mc_estate) estate =
        archive ? mc_registry_estate(archive, cli->importers, NULL, error) : NULL;
    g_auto(listing) list = {
        .cli = cli,
        .stores = estate ? estate->stores : NULL,
        .view = {.width = cli->width, .color = cli->color},
        .out = {g_string_new(NULL), g_string_new(NULL), g_string_new(NULL), g_string_new(NULL)}};
    if (!estate || !mc_cli_matcher(cli, archive, &list.view.matcher, error))
        return MC_EXIT_FAILED;
    return live ? compare_live(cli, archive, estate->stores, &list, error)
                : compare_snapshots(cli, archive, &list, error);
}

const mc_command mc_command_diff = {
    .name = "diff",
    .usage = "[A [B]]",
    .summary = "Show what changed between two snapshots, or since one",
    .example = "memcase diff --live\nmemcase diff --live yesterday\nmemcase diff 3 4\nmemcase diff "
               "2026-11-01 latest --tenant acme",
    .group = MC_GROUP_ARCHIVE,
    .max_args = 2,
    .flags = MC_COMMAND_REVEALS,
    .options = options,
    .run = run_diff,
};
