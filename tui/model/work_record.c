/* One record with its versions, copies and readers; the records of a finding; and what changed. */
#include "analyze/secrets.h"
#include "archive/ledger/trust.h"
#include "archive/snapshot/diff.h"
#include "archive/snapshot/resolve.h"
#include "report/archive.h"
#include "report/change.h"
#include "report/lines.h"
#include "store/event.h"
#include "store/relation.h"
#include "tui/model/texts.h"

enum { LINE_CELLS = 200 };

typedef struct {
    mc_lister lister;
    const mc_case *c;
    bool reveal;
    const mc_record *record;
    mc_family *family; /* of that record alone */
    mc_events *events;
} viewing;

static void note_distrust(mc_archive *archive)
{
    if (mc_ledger_distrust(archive))
        mc_set_concealed("(the list is not trusted; v shows it)");
}

static bool conceals(const viewing *v, const mc_record *record)
{
    return !v->reveal && mc_list_matcher_conceals(v->c->matcher, record);
}

static mc_record *masked(const mc_record *record)
{
    mc_record *copy = mc_record_copy(record);
    if (mc_record_mask_secrets(copy))
        copy->native = MC_STR_NONE;
    return copy;
}

static bool add_versions(const mc_version *versions, size_t count, void *data,
                         GError **error G_GNUC_UNUSED)
{
    viewing *v = data;
    mc_lister *l = &v->lister;
    for (size_t i = count; i-- > 0;) {
        const mc_version *version = &versions[i];
        const mc_record *before = i ? versions[i - 1].record : NULL;
        g_autoptr(mc_record) record = version->record ? masked(version->record) : NULL;
        g_autofree char *point = g_strdup_printf("%u", version->last->number);
        mc_put(l->line, "version  %s  %s", MC_MINUTE_TEXT(version->first->as_of),
               record ? "" : "(erased)");
        mc_version_span(g_string_append(l->detail, "Seen from "), version);
        g_string_append_c(l->detail, '\n');
        bool conceal = record && conceals(v, version->record);
        if (record && before) {
            g_autoptr(mc_record) earlier = masked(before);
            mc_change_lines(l->detail, earlier, record, conceal || conceals(v, before), false);
        }
        if (record) {
            mc_put_text(l->line, record, conceal, LINE_CELLS);
            mc_record_details(l->detail, record, conceal);
            g_string_printf(l->refs, "%s@%s", MC_RECORD_REF(record), point);
        }
        mc_lister_add(l, MC_TONE_PLAIN, point, record ? point : NULL);
    }
    return true;
}

static bool add_kin(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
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
    if ((is_copy || same_text) && !mc_family_own(v->family, record)) {
        mc_put(v->lister.line, "%-8s %.*s%s", is_copy ? "copy" : "twin", MC_STR_ARG(record->where),
               record->where.len ? " in " : "");
        mc_lister_add_record(&v->lister, record, NULL, conceals(v, record));
    }
    return true;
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
    g_autoptr(mc_record) shown = masked(v->record);
    g_autoptr(mc_events) events = v->events = mc_events_new();
    g_autoptr(mc_family) family = v->family = mc_family_new();
    mc_family_add(family, v->record, v->record);
    mc_put_text(g_string_append(l->line, "record   "), shown, conceals(v, v->record), LINE_CELLS);
    mc_record_details(l->detail, shown, conceals(v, v->record));
    g_string_append(l->refs, name);
    mc_lister_add(l, MC_TONE_PLAIN, name, NULL);
    if (!mc_history_of(v->c->archive, (const char *[]){MC_RECORD_REF(v->record), NULL},
                       add_versions, v, error) ||
        !mc_feed_play(feed, MC_WANT_COPIES, add_kin, v, error))
        return false;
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
    g_autoptr(mc_case) c = mc_case_open(archive, options->importers, options->now, error);
    if (!c)
        return NULL;
    g_autoptr(mc_feed) feed = mc_feed_of_stores(c->estate->stores);
    g_autoptr(GPtrArray) records =
        mc_resolve(archive, feed, MC_WANT_VECTOR, (const char *const *)request->names, error);
    if (!records)
        return NULL;
    note_distrust(archive);
    viewing v = {.lister = mc_lister_begin(worker),
                 .c = c,
                 .reveal = options->reveal,
                 .record = records->pdata[0]};
    if (records->len == 1)
        return send_record(&v, feed, *request->names, error) ? g_strdup("") : NULL;
    for (guint i = 0; i < records->len; i++)
        mc_lister_add_record(&v.lister, records->pdata[i], NULL, conceals(&v, records->pdata[i]));
    mc_lister_end(&v.lister, MC_VIEW_CLUSTER, "");
    return g_strdup("");
}

static bool add_change(const mc_record *before, const mc_record *after, void *data,
                       GError **error G_GNUC_UNUSED)
{
    viewing *v = data;
    const mc_record *record = after ? after : before;
    bool conceal = conceals(v, record) || (before && conceals(v, before));
    g_string_append(v->lister.line, !before ? "added    " : after ? "changed  " : "removed  ");
    if (before && after) {
        g_autoptr(mc_record) old = masked(before), new = masked(after);
        mc_change_lines(v->lister.detail, old, new, conceal, false);
    }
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
    note_distrust(archive);
    g_auto(mc_diff_gaps) gaps = {0};
    viewing v = {.lister = mc_lister_begin(worker), .c = &c, .reveal = request->options->reveal};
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
