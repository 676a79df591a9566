#include "recover/selection.h"
#include "analyze/audit.h"
#include "archive/registry.h"
#include "archive/snapshot/resolve.h"
#include "store/relation.h"
#include "trace/trace.h"

/* Traces and findings mask secrets in their text, so the records are looked up afresh. */
static bool add_named(mc_archive *archive, mc_feed *feed, GPtrArray *names, GPtrArray *records,
                      GError **error)
{
    if (!names->len)
        return true;
    g_ptr_array_add(names, NULL);
    GPtrArray *found =
        mc_resolve(archive, feed, MC_WANT_LIVE, (const char *const *)names->pdata, error);
    if (found)
        g_ptr_array_extend_and_steal(records, found);
    return found;
}

/* Leaves out the copies that go with a confirmed record anyway, and past versions that add no text
 * to the list. */
static GPtrArray *confirmed_refs(const mc_trace *trace)
{
    GPtrArray *refs = g_ptr_array_new();
    g_autoptr(mc_family) taken = mc_family_new();
    g_autoptr(GHashTable) texts = mc_str_table_new(NULL);
    for (int round = 0; round < 2; round++) {
        for (guint i = 0; i < trace->leads->len; i++) {
            const mc_lead *lead = trace->leads->pdata[i];
            const mc_record *record = lead->record;
            bool is_live = lead->present && record->state == MC_STATE_LIVE;
            if (!lead->confirmed || record->store->role == MC_ROLE_LOG || is_live == round)
                continue;
            bool new_text = record->text.len && g_hash_table_add(texts, mc_str_key(record->text));
            if (is_live)
                mc_family_add(taken, record, record);
            if (is_live || new_text ||
                (lead->present && record->state == MC_STATE_COPY &&
                 !mc_family_original(taken, record)))
                g_ptr_array_add(refs, (void *)lead->ref);
        }
    }
    return refs;
}

bool mc_select_confirmed(const mc_plan_context *context, GPtrArray *records, GError **error)
{
    g_autoptr(mc_estate) estate =
        mc_registry_estate(context->archive, context->importers, NULL, error);
    g_autoptr(mc_feed) feed = estate ? mc_feed_of_stores(estate->stores) : NULL;
    mc_trace_options options = {.archive = context->archive, .now = g_get_real_time()};
    g_autoptr(mc_trace) trace = feed ? mc_trace_run(feed, &options, error) : NULL;
    g_autoptr(GPtrArray) refs = trace ? confirmed_refs(trace) : NULL;
    return refs && add_named(context->archive, feed, refs, records, error);
}

bool mc_select_findings(const mc_plan_context *context, const char *const *ids, mc_time now,
                        mc_meaning *meaning, GPtrArray *records, bool *junk, GError **error)
{
    g_autoptr(mc_estate) estate =
        mc_registry_estate(context->archive, context->importers, NULL, error);
    g_autoptr(mc_feed) feed = estate ? mc_feed_of_stores(estate->stores) : NULL;
    mc_audit_options options = {
        .now = now, .archive = context->archive, .meaning = meaning, .registered = true};
    g_autoptr(mc_audit) audit = feed ? mc_audit_run(feed, &options, error) : NULL;
    g_autoptr(GPtrArray) refs = g_ptr_array_new_with_free_func(g_free);
    static const char *const housekeeping[] = {"ttl-survivor", "ownerless", "duplicate",
                                               "orphan-copy", NULL};
    *junk = true;
    for (; audit && *ids; ids++) {
        const mc_finding *finding = mc_audit_find(audit, *ids, error);
        if (!finding)
            return false;
        *junk &=
            g_strv_contains(housekeeping, finding->rule) && finding->severity <= MC_SEVERITY_LOW;
        for (guint i = 0; i < finding->records->len; i++) {
            const mc_record *record = finding->records->pdata[i];
            if (record->flags & MC_RECORD_STRAY)
                return mc_fail(
                    error, MC_ERROR_USAGE,
                    "the secret of %s is in %.*s outside any record; take it out there by hand",
                    finding->id, MC_STR_ARG(record->path));
            g_ptr_array_add(refs, g_strdup(MC_RECORD_REF(record)));
        }
    }
    return audit && add_named(context->archive, feed, refs, records, error);
}
