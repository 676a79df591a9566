/* One record with its versions, copies and readers; the records of a finding or a store; and what
 * changed. */
#include "archive/snapshot/diff.h"
#include "archive/snapshot/resolve.h"
#include "importers/places.h"
#include "recover/plan/plan.h"
#include "report/archive.h"
#include "report/change.h"
#include "report/lines.h"
#include "store/event.h"
#include "store/relation.h"
#include "store/stores.h"
#include "tui/model/texts.h"

enum { LINE_CELLS = 200, DETAIL_BYTES = 4000, MOST_WORDINGS = 20 };

typedef struct {
    mc_lister lister;
    const mc_case *c;
    bool reveal;
    const mc_record *record;
    mc_family *family; /* of that record alone */
    mc_events *events;
    mc_authors *authors;
    GPtrArray *kin;          /* of mc_record: its copies, and others with its text */
    const mc_snapshot *last; /* that holds it, or NULL */
} viewing;

static bool conceals(const viewing *v, const mc_record *record)
{
    return !v->reveal && mc_list_matcher_conceals(v->c->matcher, record);
}

/* The text comes first, since it is what the reader is after. */
static void put_record(viewing *v, const mc_record *record)
{
    GString *out = v->lister.detail;
    g_autoptr(mc_record) shown = mc_masked(record);
    bool conceal = conceals(v, record), is_short = conceal || record->text.len <= DETAIL_BYTES;
    mc_put_author(out, mc_authors_find(v->authors, record));
    if (is_short) {
        mc_put_text(g_string_append(out, out->len ? "\n  " : "  "), shown, conceal, SIZE_MAX);
        g_string_append(out, "\n\n");
        shown->text = MC_STR_NONE;
    }
    mc_record_details(out, shown, conceal);
}

static void begin_row(viewing *v, const char *what, mc_time time, const mc_record *record)
{
    GString *line = v->lister.line;
    g_autoptr(mc_record) shown = record ? mc_masked(record) : NULL;
    g_string_append_printf(line, "%-8s %-16s  ", what, MC_MINUTE_TEXT(time));
    if (shown)
        mc_put_text(line, shown, conceals(v, record), LINE_CELLS);
}

static bool add_versions(const mc_version *versions, size_t count, void *data,
                         GError **error G_GNUC_UNUSED)
{
    viewing *v = data;
    mc_lister *l = &v->lister;
    for (size_t i = count; i-- > 0;) {
        const mc_version *version = &versions[i];
        const mc_record *before = i ? versions[i - 1].record : NULL;
        g_autoptr(mc_record) record = version->record ? mc_masked(version->record) : NULL;
        g_autofree char *point =
            g_strdup_printf("%u %s", version->last->number, MC_RECORD_REF(v->record));
        v->last = v->last ?: version->last;
        begin_row(v, "version", version->first->as_of, version->record);
        g_string_append(l->line, record ? "" : "(erased)");
        mc_version_span(g_string_append(l->detail, "Seen from "), version);
        g_string_append_c(l->detail, '\n');
        bool conceal = record && conceals(v, version->record);
        if (record && before) {
            g_autoptr(mc_record) earlier = mc_masked(before);
            mc_change_lines(l->detail, earlier, record, conceal || conceals(v, before), false);
        }
        if (record) {
            put_record(v, version->record);
            g_string_printf(l->refs, "%s@%u", MC_RECORD_REF(record), version->last->number);
        }
        l->traits = MC_ROW_PAST;
        mc_lister_add(l, MC_TONE_PLAIN, point, record ? point : NULL);
    }
    return true;
}

/* A record without a key was another record before each edit. */
static bool add_wordings(viewing *v, GError **error)
{
    mc_lister *l = &v->lister;
    g_autoptr(mc_record) record = mc_record_copy(v->record);
    const mc_snapshot *at = record->store->importer ? NULL : v->last;
    for (int i = 0; i < MOST_WORDINGS && mc_record_is_keyless(record); i++) {
        g_autoptr(mc_recent_change) change = NULL;
        if (!mc_recent_origin(v->c->archive, record, at, &change, error))
            return false;
        if (!change || !change->before)
            break;
        g_autoptr(mc_record) old = mc_masked(change->before), new = mc_masked(record);
        at = change->from;
        begin_row(v, "earlier", at->as_of, change->before);
        mc_put_line(l->detail, "Snapshot %u has this similar text in its stead.", at->number);
        mc_change_lines(l->detail, old, new, conceals(v, record) || conceals(v, change->before),
                        false);
        put_record(v, change->before);
        g_string_printf(l->refs, "%s@%u", MC_RECORD_REF(old), at->number);
        g_autofree char *point =
            g_strdup_printf("%u %s %s", at->number, MC_RECORD_REF(v->record), MC_RECORD_REF(old));
        l->traits = MC_ROW_PAST;
        mc_lister_add(l, MC_TONE_PLAIN, point, point);
        mc_record_free(record);
        record = g_steal_pointer(&change->before);
    }
    return true;
}

static bool keep_kin(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    viewing *v = data;
    if (mc_record_is_event(record)) {
        mc_events_add(v->events, record);
        return true;
    }
    bool same_text = record->text.len && mc_str_equal(record->text, v->record->text);
    if (!same_text && record->state != MC_STATE_COPY)
        return true;
    bool is_copy = mc_family_original(v->family, record);
    if ((is_copy || same_text) && !mc_family_own(v->family, record))
        g_ptr_array_add(v->kin, mc_record_copy(record));
    return true;
}

static void add_kin(viewing *v)
{
    for (guint i = 0; i < v->kin->len; i++) {
        const mc_record *record = v->kin->pdata[i];
        mc_put(v->lister.line, "%-8s %.*s%s",
               mc_family_original(v->family, record) ? "copy" : "twin", MC_STR_ARG(record->where),
               record->where.len ? " in " : "");
        mc_lister_add_record(&v->lister, record, NULL, conceals(v, record));
    }
}

static bool shows_read(const mc_event *event, const mc_record *record)
{
    mc_str ids = event->ids, id;
    while (event->kind == MC_EVENT_READ && mc_str_next(&ids, '\n', &id)) {
        if (id.len && mc_str_equal(id, record->id))
            return true;
    }
    return event->kind == MC_EVENT_READ && record->text.len &&
           mc_str_find(event->seen, record->text);
}

static void add_readers(viewing *v)
{
    mc_lister *l = &v->lister;
    guint count = 0;
    for (guint i = 0; i < v->events->list->len; i++) {
        const mc_event *event = mc_events_at(v->events, i);
        if (!shows_read(event, v->record))
            continue;
        mc_put(l->line, "read     %s  by %.*s", MC_MINUTE_TEXT(event->time),
               MC_STR_ARG(event->session));
        mc_put_line(l->detail, "At %s, by the log %s.", MC_TIME_TEXT(event->time),
                    event->store->name);
        mc_lister_add(l, MC_TONE_DIM, NULL, NULL);
        count++;
    }
    if (count)
        return;
    g_string_append(l->line, v->events->list->len
                                 ? "No log shows a read of it."
                                 : "No log is registered, so who read it is unknown.");
    mc_lister_add(l, MC_TONE_DIM, NULL, NULL);
}

static bool send_record(viewing *v, mc_feed *feed, const char *name, GError **error)
{
    mc_lister *l = &v->lister;
    g_autoptr(GPtrArray) kin = v->kin = mc_record_array_new();
    g_autoptr(mc_events) events = v->events = mc_events_new();
    g_autoptr(mc_family) family = v->family = mc_family_new();
    mc_family_add(family, v->record, v->record);
    if (!mc_feed_play(feed, MC_WANT_COPIES, keep_kin, v, error))
        return false;
    g_autoptr(mc_authors) authors = v->authors = mc_authors_of(events);
    bool is_live = v->record->store->importer;
    mc_time written = mc_authors_find(authors, v->record).time;
    g_string_append(l->heading, "WHAT     TIME (UTC)        TEXT");
    begin_row(v, is_live ? "record" : "former",
              written != MC_TIME_NONE ? written : MAX(v->record->created, v->record->updated),
              v->record);
    put_record(v, v->record);
    g_string_append(l->refs, name);
    l->traits = is_live ? 0 : MC_ROW_PAST;
    mc_lister_add(l, MC_TONE_PLAIN, name, NULL);
    if (!mc_history_of(v->c->archive, (const char *[]){MC_RECORD_REF(v->record), NULL},
                       add_versions, v, error) ||
        !add_wordings(v, error))
        return false;
    add_kin(v);
    add_readers(v);
    mc_lister_end(l, MC_VIEW_RECORD, "");
    return true;
}

char *mc_work_record(mc_job_process *worker, const void *data, GError **error)
{
    const mc_request *request = data;
    const mc_tui_options *options = request->options;
    g_autoptr(mc_archive) archive = mc_archive_open(options->archive, MC_ARCHIVE_READ, error);
    if (!archive)
        return NULL;
    g_autoptr(mc_case) c =
        mc_case_open(archive, options->importers, &mc_places, options->now, error);
    if (!c)
        return NULL;
    g_autoptr(mc_feed) feed = mc_feed_of_stores(c->estate->stores);
    g_autoptr(GPtrArray) records =
        mc_resolve(archive, feed, MC_WANT_VECTOR, (const char *const *)request->names, error);
    if (!records)
        return NULL;
    mc_note_distrust(archive);
    viewing v = {.lister = mc_lister_begin(worker),
                 .c = c,
                 .reveal = options->reveal,
                 .record = records->pdata[0]};
    if (records->len == 1)
        return send_record(&v, feed, *request->names, error) ? g_strdup("") : NULL;
    g_string_append(v.lister.heading, MC_RECORD_HEADING);
    for (guint i = 0; i < records->len; i++)
        mc_lister_add_record(&v.lister, records->pdata[i], NULL, conceals(&v, records->pdata[i]));
    mc_lister_end(&v.lister, MC_VIEW_CLUSTER, "");
    return g_strdup("");
}

char *mc_work_browse(mc_job_process *worker, const void *data, GError **error)
{
    const mc_request *request = data;
    const mc_tui_options *options = request->options;
    g_autoptr(mc_archive) archive = mc_archive_open(options->archive, MC_ARCHIVE_READ, error);
    if (!archive)
        return NULL;
    g_autoptr(mc_case) c =
        mc_case_open(archive, options->importers, &mc_places, options->now, error);
    if (!c)
        return NULL;
    mc_note_distrust(archive);
    mc_store *store = mc_stores_find(c->estate->stores, request->point);
    if (!store) {
        mc_fail(error, MC_ERROR_NOT_FOUND, "%s is no longer registered", request->point);
        return NULL;
    }
    return mc_send_records(worker, c, store, options->reveal, error) ? g_strdup("") : NULL;
}

static bool add_change(const mc_record *before, const mc_record *after, void *data,
                       GError **error G_GNUC_UNUSED)
{
    viewing *v = data;
    const mc_record *record = after ? after : before;
    bool conceal = conceals(v, record) || (before && conceals(v, before));
    g_string_append(v->lister.line, !before ? "added    " : after ? "changed  " : "removed  ");
    if (before && after) {
        g_autoptr(mc_record) old = mc_masked(before), new = mc_masked(after);
        mc_change_lines(v->lister.detail, old, new, conceal, false);
    }
    v->lister.tone = !before ? MC_TONE_GOOD : after ? MC_TONE_WARN : MC_TONE_BAD;
    mc_lister_add_record(&v->lister, record, NULL, conceal);
    return true;
}

char *mc_work_diff(mc_job_process *worker, const void *data, GError **error)
{
    const mc_request *request = data;
    g_autoptr(mc_archive) archive =
        mc_archive_open(request->options->archive, MC_ARCHIVE_READ, error);
    mc_case c = {.matcher = archive ? mc_archive_concealer(archive, error) : NULL};
    if (!c.matcher)
        return NULL;
    mc_note_distrust(archive);
    g_auto(mc_diff_gaps) gaps = {0};
    viewing v = {.lister = mc_lister_begin(worker), .c = &c, .reveal = request->options->reveal};
    g_string_append(v.lister.heading, "CHANGE   " MC_RECORD_HEADING);
    if (!mc_diff(archive, request->point, request->other, &(mc_query_filter){0}, add_change, &v,
                 &gaps, error))
        return NULL;
    for (guint i = 0; gaps.unknown && i < gaps.unknown->len; i++) {
        mc_put(v.lister.line, "unknown  %s", (const char *)gaps.unknown->pdata[i]);
        mc_lister_add(&v.lister, MC_TONE_WARN, NULL, NULL);
    }
    mc_lister_end(&v.lister, MC_VIEW_DIFF, "The snapshots as of those two points do not differ.");
    g_autoptr(GString) command = mc_request_command(request);
    return g_strdup(command->str);
}
