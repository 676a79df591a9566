#include "archive/snapshot/query.h"
#include "cmd/archive.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "report/change.h"
#include "report/lines.h"
#include "report/record.h"
#include "text/escape.h"

static mc_query_filter filter;
static const GOptionEntry options[] = {MC_FILTER_OPTIONS(filter), {0}};

enum { ADDED, REMOVED, CHANGED, FILES, KINDS };
static const char *const kind_names[] = {"added", "removed", "changed", "files"};

typedef struct {
    const mc_cli *cli;
    const mc_list_matcher *matcher;
    GString *out[KINDS];
    uint64_t counts[KINDS];
} listing;

static void clear_listing(listing *list)
{
    for (int kind = 0; kind < KINDS; kind++)
        g_string_free(list->out[kind], TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(listing, clear_listing)

static void show_file(listing *list, const mc_record *before, const mc_record *after)
{
    GString *out = list->out[FILES];
    bool conceal = mc_list_matcher_conceals(list->matcher, before) ||
                   mc_list_matcher_conceals(list->matcher, after);
    list->counts[FILES]++;
    if (list->cli->json) {
        mc_json_begin_object(out, NULL);
        mc_json_put_text(out, "store", after->store->name);
        mc_json_put_str(out, "path", after->path);
        mc_json_put_str(out, "before", conceal ? MC_STR_NONE : before->text);
        mc_json_put_str(out, "after", conceal ? MC_STR_NONE : after->text);
        mc_json_end_object(out);
        return;
    }
    mc_escape_append(g_string_append(out, "~ "), after->path);
    g_string_append(out, ", around its records\n");
    mc_change_lines(out, before, after, conceal, list->cli->color);
    mc_print(out);
}

static bool show_change(const mc_record *before, const mc_record *after, void *data,
                        GError **error G_GNUC_UNUSED)
{
    listing *list = data;
    if (before && before->state == MC_STATE_FRAME) {
        show_file(list, before, after);
        return true;
    }
    int kind = !before ? ADDED : !after ? REMOVED : CHANGED;
    GString *out = list->out[kind];
    const mc_record *shown = after ?: before;
    bool conceal = mc_list_matcher_conceals(list->matcher, shown);
    bool conceal_before = kind == CHANGED && mc_list_matcher_conceals(list->matcher, before);
    list->counts[kind]++;
    if (!list->cli->json) {
        size_t width = list->cli->width;
        g_string_append_printf(out, "%c ", "+-~"[kind]);
        mc_record_line(out, shown, conceal, width == SIZE_MAX ? width : width - 2);
        g_string_append_c(out, '\n');
        if (kind == CHANGED)
            mc_change_lines(out, before, after, conceal || conceal_before, list->cli->color);
        mc_print(out);
    } else if (kind == CHANGED) {
        mc_json_begin_object(out, NULL);
        mc_record_json(out, "before", before, conceal_before);
        mc_record_json(out, "after", after, conceal);
        mc_change_json_fields(out, before, after);
        mc_json_end_object(out);
    } else {
        mc_record_json(out, NULL, shown, conceal);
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

static void print_end(listing *list, const mc_diff_gaps *gaps)
{
    g_autoptr(GPtrArray) notes = notes_on(list->cli, gaps);
    g_autoptr(GString) out = g_string_new(list->cli->json ? "{" : "");
    if (!list->cli->json && list->counts[FILES])
        g_string_append_printf(out, "%s changed around the records; ",
                               MC_COUNT_TEXT(list->counts[FILES], "file"));
    for (int kind = 0; kind < KINDS; kind++) {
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
        mc_json_put_texts(out, "unknown", gaps->unknown);
        mc_json_put_texts(out, "notes", notes);
        mc_json_end_object(out);
    } else if (gaps->erased) {
        g_string_append_printf(out, ", %" G_GUINT64_FORMAT " erased", gaps->erased);
    }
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

static mc_exit run_diff(mc_cli *cli, GError **error)
{
    g_autoptr(mc_archive) archive = mc_archive_open(cli->archive, MC_ARCHIVE_READ, error);
    g_auto(listing) list = {
        .cli = cli,
        .out = {g_string_new(NULL), g_string_new(NULL), g_string_new(NULL), g_string_new(NULL)}};
    if (!archive || !mc_cli_matcher(cli, archive, &list.matcher, error))
        return MC_EXIT_FAILED;
    g_autofree char *from = cli->count > 0 ? g_strdup(cli->args[0]) : default_side(archive, 2);
    g_autofree char *to = cli->count > 1 ? g_strdup(cli->args[1]) : default_side(archive, 1);
    if (!from || !to) {
        mc_fail(error, MC_ERROR_USAGE,
                "there are not two snapshots to compare; try 'memcase snapshot'");
        return MC_EXIT_FAILED;
    }
    g_auto(mc_diff_gaps) gaps = {0};
    if (!mc_diff(archive, from, to, &filter, show_change, &list, &gaps, error))
        return MC_EXIT_FAILED;
    print_end(&list, &gaps);
    /* A day means its midnight, which is easily before the backup that was meant. */
    const mc_snapshot *first = mc_snapshot_find(archive, from, NULL);
    if (first && first == mc_snapshot_find(archive, to, NULL))
        mc_say_aside("note: both sides are snapshot %u, as of %s; see 'memcase log'", first->number,
                     MC_TIME_TEXT(first->as_of));
    return gaps.unreadable ? MC_EXIT_UNREADABLE : MC_EXIT_OK;
}

const mc_command mc_command_diff = {
    .name = "diff",
    .usage = "[A [B]]",
    .summary = "Show what changed between two snapshots, times or backups",
    .example = "memcase diff 3 4\nmemcase diff 2026-11-01 latest --tenant acme",
    .group = MC_GROUP_ARCHIVE,
    .max_args = 2,
    .flags = MC_COMMAND_REVEALS,
    .options = options,
    .run = run_diff,
};
