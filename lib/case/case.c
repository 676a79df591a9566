#include "case/case.h"
#include "archive/list/gate_queue.h"
#include "archive/registry.h"
#include "case/check.h"
#include "case/closure.h"
#include "case/discover.h"
#include "recover/freeze/freeze.h"
#include "recover/quarantine.h"
#include "recover/undo.h"

static bool load_records(mc_case *c, GError **error)
{
    if (c->overview.distrust) {
        c->quarantined = mc_record_array_new();
        c->held = mc_record_array_new();
        return true;
    }
    c->quarantined = mc_quarantined(c->archive, error);
    if (!c->quarantined)
        return false;
    c->held = mc_gate_queue_waiting(c->archive, error);
    return c->held != NULL;
}

mc_case *mc_case_open(mc_archive *archive, mc_importers importers, const mc_usual_places *places,
                      mc_time now, GError **error)
{
    g_autoptr(mc_case) c = g_new(mc_case, 1);
    *c = (mc_case){
        .archive = archive, .importers = importers, .now = now, .frozen = g_ptr_array_new()};
    if (!mc_overview_load(archive, &c->overview, error))
        return NULL;
    c->estate = mc_registry_estate(archive, importers, NULL, error);
    if (!c->estate)
        return NULL;
    if (mc_case_has_incident(&c->overview)) {
        c->unregistered =
            mc_case_unregistered(archive, places, importers, c->estate->stores, error);
        if (!c->unregistered)
            return NULL;
    }
    c->matcher = mc_archive_concealer(archive, error);
    if (!c->matcher || !load_records(c, error))
        return NULL;
    for (guint i = 0; i < c->estate->backups->len; i++)
        c->backups += ((const mc_backup *)c->estate->backups->pdata[i])->form != MC_BACKUP_NOTE;
    for (guint i = 0; i < c->estate->stores->len; i++) {
        if (mc_store_frozen(c->estate->stores->pdata[i]))
            g_ptr_array_add(c->frozen, c->estate->stores->pdata[i]);
    }
    return g_steal_pointer(&c);
}

void mc_case_free(mc_case *c)
{
    g_clear_pointer(&c->trace, mc_trace_free);
    g_clear_pointer(&c->audit, mc_audit_free);
    g_clear_pointer(&c->check, mc_check_free);
    g_clear_pointer(&c->sessions, g_hash_table_unref);
    g_clear_pointer(&c->stores, g_hash_table_unref);
    g_clear_pointer(&c->quarantined, g_ptr_array_unref);
    g_clear_pointer(&c->held, g_ptr_array_unref);
    g_ptr_array_unref(c->frozen);
    mc_strays_free(c->strays);
    mc_discovery_free(c->unregistered);
    mc_meaning_free(c->meaning);
    mc_estate_free(c->estate);
    g_free(c);
}

bool mc_case_use_meaning(mc_case *c, mc_meaning_wish wish, GError **error)
{
    return mc_case_resume_meaning(c->archive, wish, &c->meaning, error);
}

bool mc_case_trace(mc_case *c, GError **error)
{
    if (c->unregistered && !c->strays && !c->overview.distrust &&
        !(c->strays = mc_strays_find(c->archive, c->estate, c->unregistered, error)))
        return false;
    bool marked = c->overview.verdicts[MC_VERDICT_POISON];
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; !marked && i < c->quarantined->len; i++) {
        const mc_record *record = c->quarantined->pdata[i];
        if (record->text.len)
            g_ptr_array_add(texts, mc_str_dup(record->text));
    }
    if (!marked && !texts->len)
        return (c->traced = true);
    g_ptr_array_add(texts, NULL);
    if (!mc_case_audit(c, error))
        return false;
    g_autoptr(mc_feed) feed = mc_feed_of_stores(c->estate->stores);
    mc_trace_options options = {.archive = c->archive,
                                .texts = marked ? NULL : (const char *const *)texts->pdata,
                                .meaning = c->meaning,
                                .sweep = true,
                                .audit = c->audit,
                                .now = c->now};
    c->trace = mc_trace_run(feed, &options, error);
    c->traced = c->trace != NULL;
    if (c->trace && c->strays)
        mc_strays_tell(c->strays, c->trace);
    return c->traced;
}

bool mc_case_audit(mc_case *c, GError **error)
{
    if (c->overview.distrust || c->audit)
        return true;
    g_autoptr(mc_feed) feed = mc_feed_of_stores(c->estate->stores);
    mc_audit_options options = {.now = c->now, .archive = c->archive, .registered = true};
    c->audit = mc_audit_run(feed, &options, error);
    return c->audit != NULL;
}

static bool check(mc_case *c, bool with_backups, GError **error)
{
    if (c->overview.distrust)
        return true;
    const GPtrArray *stores = mc_list_matcher_is_empty(c->matcher) ? NULL : c->estate->stores;
    if ((with_backups && c->backups > 0) || (stores && stores->len > 0)) {
        g_auto(GStrv) set_aside = mc_case_set_aside(c->archive, NULL);
        g_autofree char *cache = mc_case_check_cache(c->archive);
        mc_check_options options = {.importers = c->importers,
                                    .matcher = c->matcher,
                                    .registered = c->estate,
                                    .set_aside = (const char *const *)set_aside,
                                    .cache = cache};
        g_autoptr(GPtrArray) none = g_ptr_array_new();
        if (with_backups && !mc_estate_list_backups(c->estate, c->estate->stores, error))
            return false;
        c->check =
            mc_check_found(with_backups ? c->estate->backups : none, stores, &options, error);
        if (!c->check)
            return false;
    }
    c->checked = true;
    return true;
}

bool mc_case_check(mc_case *c, GError **error)
{
    return check(c, true, error);
}

bool mc_case_settle(mc_case *c, GError **error)
{
    return c->overview.distrust ||
           (mc_case_audit(c, error) && mc_case_trace(c, error) && check(c, false, error));
}

static bool note_party(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    mc_case *c = data;
    bool own = mc_case_has_record(c, record);
    if (own)
        g_hash_table_add(c->stores, g_strdup(record->store->name));
    void *known = NULL;
    if (!record->session.len || !record->tenant.len)
        return true;
    if (!g_hash_table_lookup_extended(c->sessions, &record->session, NULL, &known) ||
        (known && !own))
        g_hash_table_insert(c->sessions, mc_str_key(record->session), own ? c : NULL);
    return true;
}

bool mc_case_narrow(mc_case *c, const char *tenant, GError **error)
{
    c->tenant = tenant;
    c->sessions = mc_str_table_new(NULL);
    c->stores = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < c->quarantined->len; i++)
        note_party(c->quarantined->pdata[i], c, NULL);
    g_autoptr(mc_feed) feed = mc_feed_of_stores(c->estate->stores);
    return mc_feed_play(feed, MC_WANT_LIVE, note_party, c, error) &&
           (g_hash_table_size(c->stores) ||
            mc_fail(error, MC_ERROR_USAGE, "no record has the tenant '%s'", tenant));
}

bool mc_case_has_session(const mc_case *c, const mc_session *session)
{
    mc_str id = mc_str_of(session->id);
    return !c->tenant || (id.len && g_hash_table_lookup(c->sessions, &id));
}

bool mc_case_has_store(const mc_case *c, const mc_store *store)
{
    return !c->tenant || g_hash_table_contains(c->stores, store->name);
}

const char *mc_case_state_name(mc_case_state state)
{
    static const char *const names[] = {"quiet", "open", "unsure", "contained"};
    return names[state];
}

static void add_retrievable(mc_case_summary *s, GHashTable *seen, const mc_record *record)
{
    if (record->state == MC_STATE_LIVE && record->store->role != MC_ROLE_LOG &&
        g_hash_table_add(seen, mc_identity_key(mc_record_identity(record))))
        g_ptr_array_add(s->retrievable, (void *)record);
}

/* An incident that is over lends its start to no other. */
static bool comes_first(const mc_lead *lead, const mc_lead *other)
{
    if (lead->incident->current != other->incident->current)
        return lead->incident->current;
    return mc_lead_compare_writes(lead, other) < 0;
}

static bool has_lead(const mc_case *c, const mc_lead *lead)
{
    for (guint i = 0; lead->twins && i < lead->twins->len; i++)
        if (has_lead(c, lead->twins->pdata[i]))
            return true;
    return mc_case_has_record(c, lead->record);
}

static void count_leads(const mc_case *c, mc_case_summary *s, GHashTable *seen)
{
    const mc_lead *first = NULL;
    for (guint i = 0; i < c->trace->leads->len; i++) {
        const mc_lead *lead = c->trace->leads->pdata[i];
        if (!has_lead(c, lead))
            continue;
        s->for_review += !lead->confirmed;
        s->sweep += !lead->confirmed && lead->link == MC_LINK_SWEEP;
        if (!lead->confirmed)
            continue;
        s->confirmed++;
        if (lead->present)
            add_retrievable(s, seen, lead->record);
        if (!first || comes_first(lead, first))
            first = lead;
        g_autofree char *tenant = mc_str_dup(lead->record->tenant);
        if (tenant && !g_ptr_array_find_with_equal_func(s->tenants, tenant, g_str_equal, NULL))
            g_ptr_array_add(s->tenants, g_steal_pointer(&tenant));
    }
    s->earliest = first && first->since != MC_TIME_NONE ? first : NULL;
    g_ptr_array_sort(s->tenants, mc_compare_strings);
}

static void count_exposure(const mc_case *c, mc_case_summary *s)
{
    for (guint i = 0; i < c->trace->sessions->len; i++) {
        const mc_session *session = c->trace->sessions->pdata[i];
        *(session->exposed ? &s->exposed : &s->maybe_exposed) += mc_case_has_session(c, session);
        s->unplaced += session->exposed && !mc_case_has_session(c, session) && session->lead &&
                       has_lead(c, session->lead);
    }
    for (guint i = 0; i < c->trace->actions->len; i++) {
        const mc_action *action = c->trace->actions->pdata[i];
        s->actions += mc_case_has_session(c, action->session);
        s->carrying += mc_case_has_session(c, action->session) && action->carries;
    }
}

static void find_times(const mc_case *c, mc_case_summary *s)
{
    const GPtrArray *entries = mc_ledger_entries(c->archive),
                    *operations = mc_operations(c->archive, NULL);
    for (guint i = 0; s->detected == MC_TIME_NONE && i < entries->len; i++) {
        const mc_entry *entry = entries->pdata[i];
        if (mc_str_is(mc_value_get_str(entry->value, "verdict"), "poison") ||
            strcmp(entry->action, "freeze") == 0 || mc_entry_is_quarantine(c->archive, entry))
            s->detected = entry->time;
    }
    const mc_incident *incident = s->earliest ? s->earliest->incident : NULL;
    if (incident && incident->number > 1 && incident->marked != MC_TIME_NONE)
        s->detected = incident->marked;
    for (guint i = 0; operations && i < operations->len; i++) {
        const mc_operation *operation = operations->pdata[i];
        if (operation->state == MC_OPERATION_DONE &&
            !mc_operation_is_undone(c->archive, operation) &&
            !mc_value_get(operation->details, "housekeeping") &&
            g_strv_contains((const char *[]){"quarantine", "rollback", NULL}, operation->kind))
            s->contained = operation->ended->time;
    }
}

static bool is_closed(const mc_case *c, const mc_case_summary *s)
{
    g_autoptr(GArray) points = mc_case_open_points(c, s);
    return points->len == 0;
}

mc_case_summary mc_case_summarise(const mc_case *c)
{
    mc_case_summary s = {.retrievable = g_ptr_array_new(),
                         .tenants = g_ptr_array_new_with_free_func(g_free),
                         .detected = MC_TIME_NONE,
                         .contained = MC_TIME_NONE};
    g_autoptr(GHashTable) seen = mc_identity_table_new(NULL);
    if (c->trace) {
        count_leads(c, &s, seen);
        count_exposure(c, &s);
        s.confirmed_live = s.retrievable->len;
    }
    for (guint i = 0; c->audit && i < c->audit->findings->len; i++) {
        const mc_finding *finding = c->audit->findings->pdata[i];
        for (guint j = 0; strcmp(finding->rule, "invalidated") == 0 && j < finding->records->len;
             j++) {
            const mc_record *record = finding->records->pdata[j];
            if (mc_audit_conceals(c->audit, record) && mc_case_has_record(c, record))
                add_retrievable(&s, seen, record);
        }
    }
    for (guint i = 0; i < c->held->len; i++)
        s.held += mc_case_has_record(c, c->held->pdata[i]);
    s.for_review += s.held;
    mc_case_count_closure(c, &s);
    for (guint i = 0; i < c->estate->stores->len; i++)
        s.unread += ((const mc_store *)c->estate->stores->pdata[i])->status != MC_STATUS_OK;
    if (!c->overview.distrust)
        find_times(c, &s);
    if (c->overview.distrust)
        s.state = MC_CASE_UNSURE;
    else if (s.retrievable->len)
        s.state = MC_CASE_OPEN;
    else if (!s.confirmed && (c->tenant || !c->overview.invalidations))
        s.state = MC_CASE_QUIET;
    else
        s.state = is_closed(c, &s) ? MC_CASE_CONTAINED : MC_CASE_UNSURE;
    if (s.state != MC_CASE_CONTAINED)
        s.contained = MC_TIME_NONE;
    return s;
}

void mc_case_summary_clear(mc_case_summary *summary)
{
    g_ptr_array_unref(summary->retrievable);
    g_ptr_array_unref(summary->tenants);
}

GPtrArray *mc_count_by_place(const GPtrArray *records)
{
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < records->len; i++) {
        const mc_record *record = records->pdata[i];
        mc_str tenant = record->tenant.len ? record->tenant : MC_STR("no tenant");
        char *place = g_strdup_printf("%s, %.*s", record->store->name, MC_STR_ARG(tenant));
        g_hash_table_insert(
            counts, place,
            GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(counts, place)) + 1));
    }
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter each;
    g_hash_table_iter_init(&each, counts);
    for (void *place, *count; g_hash_table_iter_next(&each, &place, &count);)
        g_ptr_array_add(lines, g_strdup_printf("%s: %zu", (char *)place, GPOINTER_TO_SIZE(count)));
    g_ptr_array_sort(lines, mc_compare_strings);
    return lines;
}
