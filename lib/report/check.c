#include "report/check.h"
#include "format/git/repository.h"
#include "format/json_out.h"
#include "report/lines.h"
#include "report/losses.h"
#include "report/meaning.h"
#include "report/newest.h"
#include "report/record.h"
#include "report/tables.h"
#include "text/escape.h"

static bool conceals(const mc_sighting *sighting, bool reveal)
{
    return !reveal && sighting->entry && !sighting->entry->marks.len &&
           !mc_hit_name_is_resemblance(sighting->match);
}

void mc_sightings_json(GString *out, const char *name, const GPtrArray *sightings, bool reveal)
{
    mc_json_begin_array(out, name);
    for (guint i = 0; i < sightings->len; i++) {
        const mc_sighting *sighting = sightings->pdata[i];
        mc_json_begin_object(out, NULL);
        if (sighting->record) {
            mc_record_json_members(out, sighting->record, conceals(sighting, reveal));
        } else {
            static const char *const unknown[] = {"ref", "store", "id", "text"};
            for (size_t k = 0; k < G_N_ELEMENTS(unknown); k++)
                mc_json_put_text(out, unknown[k], NULL);
            mc_json_put_text(out, "path", sighting->path);
            mc_json_put_text(out, "place", sighting->place);
        }
        mc_json_put_text(out, "match", sighting->match);
        mc_json_put_text(out, "entry", sighting->entry ? sighting->entry->id : NULL);
        if (sighting->why)
            mc_json_put_text(out, "why", sighting->why);
        if (sighting->passage) {
            mc_json_put_int(out, "score", (int64_t)(100 * sighting->nearness));
            mc_json_put_text(out, "passage", sighting->passage);
        }
        if (sighting->terms)
            mc_json_put_int(out, "term_count", (int64_t)sighting->term_count);
        if (sighting->terms && reveal)
            mc_json_put_texts(out, "terms", sighting->terms);
        mc_json_end_object(out);
    }
    mc_json_end_array(out);
}

static void put_sighting(GString *out, const mc_sighting *sighting, bool reveal, size_t width)
{
    g_string_append_printf(out, "  %-11s ", sighting->match);
    if (sighting->record) {
        mc_record shown = *sighting->record;
        shown.text = sighting->passage ? mc_str_of(sighting->passage) : shown.text;
        mc_record_line(out, &shown, conceals(sighting, reveal),
                       width == SIZE_MAX ? width : width - 14);
    } else if (sighting->terms) {
        mc_escape_append(out, mc_str_of(sighting->path));
        g_string_append_printf(out, ": %s that no record holds",
                               MC_COUNT_TEXT(sighting->term_count, "word"));
        for (guint i = 0; reveal && i < sighting->terms->len; i++)
            mc_escape_append(g_string_append(out, i ? " " : ": "),
                             mc_str_of(sighting->terms->pdata[i]));
    } else {
        const char *place = !sighting->place   ? "raw bytes"
                            : *sighting->place ? sighting->place
                                               : "outside any record";
        mc_put(out, "%s: %s, entry %s", sighting->path, place, sighting->entry->id);
    }
    if (sighting->why)
        g_string_append_printf(out, "  (%s)", sighting->why);
    g_string_append_c(out, '\n');
}

void mc_sightings_lines(GString *out, const GPtrArray *sightings, uint64_t count, guint most,
                        bool reveal, size_t width)
{
    guint shown = MIN(most, sightings->len);
    for (guint i = 0; i < shown; i++)
        put_sighting(out, sightings->pdata[i], reveal, width);
    if (count > shown)
        g_string_append_printf(out, "  and %" G_GUINT64_FORMAT " more\n", count - shown);
}

static void put_result_json(GString *out, const mc_check_result *result, bool reveal)
{
    const mc_scan_result *found = result->found;
    mc_json_begin_object(out, NULL);
    mc_json_put_text(out, "path", result->path);
    mc_json_put_text(out, "verdict", mc_check_verdict_name(found->verdict));
    mc_json_put_time(out, "as_of", result->as_of);
    mc_json_put_time(out, "reused", result->reused);
    mc_json_put_int(out, "records", (int64_t)found->records);
    mc_json_put_int(out, "hit_count", (int64_t)(found->live + found->residue));
    mc_json_put_int(out, "review_count", (int64_t)found->for_review);
    mc_sightings_json(out, "hits", found->hits, reveal);
    mc_sightings_json(out, "review", found->review, reveal);
    mc_json_put_texts(out, "unread", found->unread);
    mc_scan_put_coverage(out, found);
    mc_json_put_texts(out, "skipped", result->skipped);
    mc_json_end_object(out);
}

static void put_backup_json(GString *out, const mc_check_result *backup)
{
    mc_json_begin_object(out, NULL);
    mc_json_put_text(out, "path", backup->path);
    mc_json_put_text(out, "verdict", mc_check_verdict_name(backup->found->verdict));
    mc_json_put_time(out, "as_of", backup->as_of);
    g_autoptr(GPtrArray) stores = g_ptr_array_new();
    for (guint i = 0; i < backup->stores->len; i++) {
        if (!((const mc_store *)backup->stores->pdata[i])->is_past)
            g_ptr_array_add(stores, backup->stores->pdata[i]);
    }
    mc_stores_json(out, stores);
    mc_json_end_object(out);
}

void mc_check_json(GString *out, const mc_check *check, const mc_list *list,
                   const GPtrArray *unlisted, bool reveal)
{
    mc_digest head = mc_list_head(list);
    mc_json_begin_object(out, NULL);
    mc_json_begin_array(out, "results");
    g_autoptr(GPtrArray) parts = mc_check_parts(check);
    for (guint i = 0; i < parts->len; i++)
        put_result_json(out, parts->pdata[i], reveal);
    mc_json_end_array(out);
    mc_json_begin_array(out, "backups");
    for (guint i = 0; i < check->results->len; i++) {
        const mc_check_result *result = check->results->pdata[i];
        if (result->is_backup && !result->is_partial)
            put_backup_json(out, result);
    }
    mc_json_end_array(out);
    mc_newest_json(out, &check->newest_clean);
    mc_json_put_int_if(out, "would_lose", check->lost >= 0, check->lost);
    mc_meaning_json(out, &check->meaning);
    mc_json_put_digest(out, "list_head", &head);
    mc_json_put_bool(out, "list_authenticated", mc_list_is_authenticated(list));
    mc_json_put_texts(out, "skipped", check->skipped);
    if (unlisted && unlisted->len) {
        mc_json_begin_object(out, "unlisted_poison");
        mc_json_put_texts(out, "refs", unlisted);
        mc_json_put_text(out, "next", MC_UNLISTED_NEXT);
        mc_json_end_object(out);
    } else {
        mc_json_put_text(out, "unlisted_poison", NULL);
    }
    mc_json_end_object(out);
}

static void put_row(GString *out, const mc_check_result *result, bool is_part)
{
    const mc_scan_result *found = result->found;
    g_string_append_printf(
        out,
        "%-10s %6" G_GUINT64_FORMAT " %7" G_GUINT64_FORMAT " %6" G_GUINT64_FORMAT "  %-10.10s  ",
        mc_check_verdict_name(found->verdict), found->live, found->residue, found->for_review,
        is_part             ? ""
        : result->is_backup ? MC_TIME_TEXT(result->as_of)
                            : "-");
    g_string_append(out, is_part ? "  " : "");
    mc_escape_append(out, mc_str_of(result->path));
    g_string_append(out, found->unread->len && found->verdict != MC_CHECK_UNREADABLE
                             ? "  (read in part)\n"
                             : "\n");
}

static void put_details(GString *out, const mc_check_result *result, bool reveal, size_t width)
{
    const mc_scan_result *found = result->found;
    if (found->hits->len > 0) {
        mc_escape_append(g_string_append(out, "\nHits in "), mc_str_of(result->path));
        mc_sightings_lines(g_string_append(out, ":\n"), found->hits, found->live + found->residue,
                           G_MAXUINT, reveal, width);
    }
    if (found->review->len > 0) {
        mc_escape_append(g_string_append(out, "\nFor review in "), mc_str_of(result->path));
        mc_sightings_lines(g_string_append(out, ":\n"), found->review, found->for_review, G_MAXUINT,
                           reveal, width);
    }
}

static void put_coverage(GString *out, const mc_check *check, size_t width)
{
    mc_leaf_counts sum = {0};
    for (guint i = 0; i < check->results->len; i++)
        mc_leaf_counts_add(&sum,
                           &((const mc_check_result *)check->results->pdata[i])->found->leaves);
    const struct {
        uint64_t count;
        const char *what;
    } parts[] = {{sum.matched, "searched"},
                 {sum.textless, "without text"},
                 {sum.media, "pictures, sound or video, not looked into"},
                 {sum.opaque, "opaque"},
                 {sum.set_aside, "set aside"}};
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (parts[i].count)
            g_string_append_printf(text, "%s%" G_GUINT64_FORMAT " %s",
                                   text->len ? "; " : "Values in files: ", parts[i].count,
                                   parts[i].what);
    }
    if (text->len)
        mc_line_wrapped(g_string_append_c(out, '\n'), "",
                        mc_str_of_string(g_string_append_c(text, '.')), mc_layout_width(width));
}

static void put_meaning(GString *out, const mc_meaning_progress *progress, size_t width)
{
    g_autofree char *caveat = mc_meaning_caveat(progress);
    if (caveat)
        mc_line_wrapped(out, "", mc_str_of(caveat), mc_layout_width(width));
}

static void put_reuse(GString *out, const mc_check *check, size_t width)
{
    guint count = 0;
    for (guint i = 0; i < check->results->len; i++)
        count += ((const mc_check_result *)check->results->pdata[i])->reused != MC_TIME_NONE;
    g_autofree char *text = g_strdup_printf(
        "Unchanged since an earlier check, and not read again: %s. --full reads all.",
        MC_COUNT_TEXT(count, "backup"));
    if (count)
        mc_line_wrapped(out, "", mc_str_of(text), mc_layout_width(width));
}

static bool has_hit_in_git(const mc_check_result *backup)
{
    for (guint i = 0; i < backup->found->hits->len; i++) {
        const char *path = ((const mc_sighting *)backup->found->hits->pdata[i])->path;
        if (path && strstr(path, ".git!"))
            return true;
    }
    return mc_git_is_at(backup->path);
}

static void put_advice(GString *out, const mc_check *check, const mc_check_result *newest,
                       const char *options, size_t width)
{
    const mc_check_result *clean = check->newest_clean.for_all;
    g_autoptr(GPtrArray) apart = mc_newest_apart(&check->newest_clean, NULL, false);
    g_autoptr(GString) text = g_string_new(
        apart->len ? "No one backup is clean and holds all the stores." : "No backup is clean.");
    if (clean)
        g_string_printf(text, "The newest clean backup is %s.", clean->path);
    if (check->lost >= 0)
        g_string_append_printf(
            text, " Restoring it would lose %s%s that %s.", check->lost_is_estimate ? "about " : "",
            MC_COUNT_TEXT((uint64_t)check->lost, "good record"),
            check->lost_against ? "the newest backup holds" : "the stores hold now");
    g_string_append(text, apart->len ? " The newest clean one for each store:" : "");
    mc_line_wrapped(g_string_append_c(out, '\n'), "", mc_str_of_string(text),
                    mc_layout_width(width));
    for (guint i = 0; i < apart->len; i++)
        mc_put_line(out, "  %s", (const char *)apart->pdata[i]);
    if (newest->found->verdict <= MC_CHECK_UNREADABLE || strcmp(newest->path, "-") == 0)
        return;
    mc_append_word(g_string_assign(text, "memcase restore"), newest->path);
    mc_advise(out, "Next: ", "%s --into DIR%s%s%s", text->str,
              has_hit_in_git(newest) ? " --no-history" : "", *options ? " " : "", options);
    g_string_append_c(out, '\n');
}

void mc_check_lines(GString *out, const mc_check *check, const char *options, bool details,
                    bool reveal, size_t width)
{
    const mc_check_result *newest = NULL;
    g_string_append(out, "VERDICT      LIVE RESIDUE REVIEW  AS OF       PATH\n");
    for (guint i = 0; i < check->results->len; i++) {
        const mc_check_result *result = check->results->pdata[i];
        put_row(out, result, false);
        for (guint k = 0; k < result->parts->len; k++) {
            const mc_check_result *part = result->parts->pdata[k];
            if (details || part->found->verdict != MC_CHECK_CLEAN)
                put_row(out, part, true);
        }
        newest = result->is_backup && !result->is_partial ? result : newest;
    }
    for (guint i = 0; details && i < check->results->len; i++)
        put_details(out, check->results->pdata[i], reveal, width);
    put_coverage(out, check, width);
    put_reuse(out, check, width);
    put_meaning(out, &check->meaning, width);
    if (newest)
        put_advice(out, check, newest, options, width);
}

void mc_restore_lines(GString *out, const mc_restore *restore, guint most, bool reveal,
                      size_t width)
{
    const GPtrArray *withheld = restore->filtered->withheld;
    const mc_scan_result *left = restore->filtered->result;
    g_string_append_printf(out, "Kept: %s.\nWithheld, copies included: %u.\n",
                           MC_COUNT_TEXT(left->records, "record"), withheld->len);
    mc_sightings_lines(out, withheld, withheld->len, most, reveal, width);
    mc_table_counts_lines(out, restore->filtered->tables);
    mc_losses_lines(out, restore->filtered->losses, reveal, NULL);
    if (left->for_review)
        g_string_append_printf(out, "Kept, though for review: %" G_GUINT64_FORMAT ".\n",
                               left->for_review);
    mc_sightings_lines(out, left->review, left->for_review, most, reveal, width);
    for (guint i = 0; i < left->unread->len; i++) {
        mc_escape_append(g_string_append(out, "Not checked: "), mc_str_of(left->unread->pdata[i]));
        g_string_append_c(out, '\n');
    }
    for (guint i = 0; i < left->set_aside->len; i++)
        mc_put_line(out, "Set aside: %s", (const char *)left->set_aside->pdata[i]);
    put_meaning(out, &restore->filtered->meaning, width);
    if (restore->aside) {
        mc_escape_append(g_string_append(out, "What is there now goes to "),
                         mc_str_of(restore->aside));
        g_string_append(out, ".\n");
    }
}
