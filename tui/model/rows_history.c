/* The rows of Timeline, Backups, Quarantine and Ledger. */
#include "recover/undo.h"
#include "report/archive.h"
#include "report/check.h"
#include "report/lines.h"
#include "report/newest.h"
#include "report/timeline.h"
#include "tui/model/texts.h"

enum { MOST_SIGHTINGS = 200, SIGHTING_CELLS = 200 };

void mc_send_timeline(mc_job_process *worker, const mc_case *c, bool reveal)
{
    g_autoptr(GArray) moments = mc_case_timeline(c, reveal);
    mc_lister l = mc_lister_begin(worker);
    g_string_append(l.heading, "TIME (UTC)         KIND     WHAT");
    for (guint i = 0; i < moments->len; i++) {
        const mc_moment *moment = &g_array_index(moments, mc_moment, i);
        mc_put(l.line, "%s %c %-8s %.300s", MC_MINUTE_TEXT(moment->time),
               moment->alarming     ? '!'
               : moment->is_unknown ? '?'
                                    : ' ',
               mc_moment_name(moment->kind), moment->what);
        mc_put_line(l.detail, "%s  %.20000s", MC_TIME_TEXT(moment->time), moment->what);
        if (moment->snapshot)
            mc_snapshot_summary(l.detail, c->archive, moment->snapshot, NULL);
        if (moment->lead) {
            mc_put_provenance(l.detail, moment->lead->record);
            g_string_append(l.refs, moment->lead->ref);
        }
        g_autofree char *point = moment->snapshot ? g_strdup_printf("%u", moment->snapshot->number)
                                                  : g_strdup(MC_TIME_TEXT(moment->time));
        g_autofree char *name = g_strdup_printf("%s %.60s", point, moment->what);
        mc_lister_add(&l, moment->alarming ? MC_TONE_BAD : MC_TONE_PLAIN, name, point);
    }
    mc_lister_end(&l, MC_VIEW_TIMELINE,
                  "Nothing has been recorded. Press s for a snapshot, or a to add backups.");
}

static void put_inspection(GString *out, const mc_scan_result *found, bool reveal)
{
    static const char *const meanings[] = {
        [MC_CHECK_CLEAN] = "Nothing that is invalidated was found in it.",
        [MC_CHECK_UNREADABLE] = "It could not be checked in full, so it is not known to be clean.",
        [MC_CHECK_RESIDUE] = "Invalidated text lies in its raw bytes, though no record holds it.",
        [MC_CHECK_LIVE] = "Restored as it is, it would serve invalidated records.",
    };
    mc_put_line(out, "%s", meanings[found->verdict]);
    for (guint i = 0; i < found->unread->len; i++)
        mc_put_line(out, "Not checked: %s", (const char *)found->unread->pdata[i]);
    mc_sightings_lines(out, found->hits, found->live + found->residue, MOST_SIGHTINGS, reveal,
                       SIGHTING_CELLS);
    if (found->for_review)
        g_string_append(out, "For review:\n");
    mc_sightings_lines(out, found->review, found->for_review, MOST_SIGHTINGS, reveal,
                       SIGHTING_CELLS);
}

static void put_standing(GString *out, const mc_check *check, const mc_check_result *result)
{
    g_autofree char *stores = mc_newest_stores_of(&check->newest_clean, result);
    if (result == check->newest_clean.for_all && check->lost >= 0)
        mc_put_line(out, "It is the newest clean one. Restoring it would lose %s.",
                    MC_COUNT_TEXT((uint64_t)check->lost, "good record"));
    else if (result == check->newest_clean.for_all)
        mc_put_line(out, "It is the newest clean one.");
    else if (stores)
        mc_put_line(out, "It is the newest clean one for %s, but lacks other stores.", stores);
}

void mc_send_backups(mc_job_process *worker, const mc_case *c, const mc_check *check, bool reveal)
{
    static const mc_tone tones[] = {MC_TONE_GOOD, MC_TONE_WARN, MC_TONE_WARN, MC_TONE_BAD};
    mc_lister l = mc_lister_begin(worker);
    g_string_append(l.heading, "VERDICT    INVALIDATED TEXT    AS OF      PATH");
    for (guint i = 0; check && i < check->results->len; i++) {
        const mc_check_result *result = check->results->pdata[i];
        const mc_scan_result *found = result->found;
        bool untested = mc_list_matcher_is_empty(c->matcher) && found->verdict == MC_CHECK_CLEAN;
        mc_put(l.line, "%-10s %4" G_GUINT64_FORMAT " live %4" G_GUINT64_FORMAT " raw  %-10.10s %s",
               untested ? "readable" : mc_check_verdict_name(found->verdict), found->live,
               found->residue, result->is_backup ? MC_TIME_TEXT(result->as_of) : "live store",
               result->path);
        if (untested)
            mc_put_line(l.detail,
                        "Nothing is invalidated yet, so this shows only that it can be read.");
        else
            put_inspection(l.detail, found, reveal);
        if (!untested)
            put_standing(l.detail, check, result);
        mc_lister_add(&l, untested ? MC_TONE_PLAIN : tones[found->verdict], result->path,
                      result->is_backup ? result->path : NULL);
    }
    mc_lister_end(&l, MC_VIEW_BACKUPS,
                  "No backup is registered. Press a to add a folder of them, or c to check one.");
}

void mc_send_quarantine(mc_job_process *worker, const mc_case *c, bool reveal)
{
    mc_lister l = mc_lister_begin(worker);
    g_string_append(l.heading, "REF                ID            " MC_RECORD_HEADING);
    for (guint i = 0; i < c->quarantined->len; i++) {
        const mc_record *record = c->quarantined->pdata[i];
        mc_put(l.line, "%s  ", MC_RECORD_REF(record));
        mc_put_column(l.line, record->id, 12);
        mc_lister_add_record(&l, record, NULL, !reveal);
    }
    mc_lister_end(&l, MC_VIEW_QUARANTINE,
                  "Nothing is in quarantine. Press x on a record, or X for all that is confirmed.");
}

void mc_send_ledger(mc_job_process *worker, const mc_case *c)
{
    const GPtrArray *entries = mc_ledger_entries(c->archive);
    mc_lister l = mc_lister_begin(worker);
    g_string_append(l.heading, " NO.  TIME (UTC)        ACTION");
    for (guint i = entries->len; i-- > 0;) {
        const mc_entry *entry = entries->pdata[i];
        unsigned number = (unsigned)mc_value_get_integer(entry->value, "operation", 0);
        const mc_operation *operation = number ? mc_operation_find(c->archive, number, NULL) : NULL;
        /* An operation has one row, for the entry that began it. */
        if (operation && operation->begun != entry)
            continue;
        g_autofree char *reason = NULL, *point = number ? g_strdup_printf("%u", number) : NULL;
        mc_entry_reason(c->archive, entry, &reason, NULL);
        mc_put(l.line, "%4u  %s  %s", entry->number, MC_MINUTE_TEXT(entry->time), entry->action);
        if (mc_value_get(entry->value, "verdict"))
            mc_put(l.line, " %.*s", MC_STR_ARG(mc_value_get_str(entry->value, "verdict")));
        if (operation)
            mc_put(l.line, ", operation %u, %s", number,
                   mc_operation_is_undone(c->archive, operation)
                       ? "undone"
                       : mc_operation_state_name(operation->state));
        if (reason)
            mc_put(l.line, ": %.200s", reason);
        mc_entry_lines(l.detail, c->archive, entry, NULL);
        if (operation && operation->ended)
            mc_entry_lines(l.detail, c->archive, operation->ended, NULL);
        mc_lister_add(&l, operation ? MC_TONE_PLAIN : MC_TONE_DIM, MC_DIGEST_TEXT(&entry->hash),
                      point);
    }
    mc_lister_end(&l, MC_VIEW_LEDGER, "");
}
