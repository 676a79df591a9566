#include "recover/tidy/spare.h"
#include "archive/list/tidied.h"
#include "recover/tidy/marks.h"

/* Texts are compared folded, as an entry would. */
static uint64_t text_key(const mc_record *record)
{
    g_auto(mc_text) text = {0};
    mc_digest exact;
    mc_text_set(&text, record->text);
    mc_fingerprint_exact(&text, exact.bytes);
    return mc_hash(mc_digest_bytes(&exact));
}

static uint64_t holder_key(const mc_record *record)
{
    mc_digest holder = mc_scope_holder(MC_SCOPE_OWNER, record);
    return mc_hash(mc_digest_bytes(&holder));
}

/* That of an index or a replica is the same record, and no second one. */
static bool is_own_record(const mc_record *record)
{
    return record->state == MC_STATE_LIVE &&
           (record->store->role == MC_ROLE_PRIMARY || record->store->role == MC_ROLE_SUMMARY);
}

/* Leaves in `matching` what the holders of the remaining entries have. */
static void drop_matches(mc_plan *plan, const mc_intmap *spared)
{
    g_auto(mc_intmap) holders = {0};
    bool is_wide = false;
    for (guint i = 0; i < plan->entries->len; i++) {
        const mc_planned_entry *entry = &g_array_index(plan->entries, mc_planned_entry, i);
        mc_intmap_set(&holders, holder_key(entry->record), 1);
        is_wide |= entry->scope > MC_SCOPE_OWNER;
    }
    guint left = 0;
    for (guint i = 0; i < plan->matching->len; i++) {
        mc_record *record = plan->matching->pdata[i];
        uint64_t holder = holder_key(record);
        if (mc_intmap_get(spared, mc_hash_chain(holder, text_key(record))))
            g_ptr_array_add(plan->kept, record);
        else if (is_wide || mc_intmap_get(&holders, holder))
            plan->matching->pdata[left++] = record;
    }
    g_ptr_array_set_size(plan->matching, (gint)left);
}

void mc_quarantine_spare(mc_plan *plan, const mc_quarantine_request *request,
                         const mc_verdicts *verdicts, const mc_list_matcher *listed)
{
    if (request->poison || request->scope || request->excise || request->replacement ||
        !(request->junk || plan->matching->len))
        return;
    g_auto(mc_intmap) poison = {0}, twins = {0}, staying = {0}, spared = {0};
    const GPtrArray *judged = mc_verdicts_all(verdicts);
    for (guint i = 0; i < judged->len; i++) {
        const mc_judgement *judgement = judged->pdata[i];
        if (judgement->verdict == MC_VERDICT_POISON)
            mc_intmap_set(&poison, text_key(judgement->record), 1);
    }
    for (guint i = 0; i < plan->matching->len; i++) {
        const mc_record *record = plan->matching->pdata[i];
        mc_marks_note_staying(&staying, record);
        if (is_own_record(record))
            mc_intmap_set(&twins, mc_hash_chain(holder_key(record), text_key(record)), 1);
    }
    g_autoptr(GHashTable) absent = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < plan->saved->len; i++)
        g_hash_table_add(absent, plan->saved->pdata[i]);

    guint left = 0;
    for (guint i = 0; i < plan->entries->len; i++) {
        mc_planned_entry entry = g_array_index(plan->entries, mc_planned_entry, i);
        const mc_record *record = entry.record;
        uint64_t text = text_key(record), like = mc_hash_chain(holder_key(record), text);
        if (!(request->junk || mc_intmap_get(&twins, like)) || entry.listed != record ||
            g_hash_table_contains(absent, record) || mc_intmap_get(&poison, text) ||
            mc_verdicts_on(verdicts, record) == MC_VERDICT_POISON ||
            mc_list_matcher_conceals(listed, record)) {
            g_array_index(plan->entries, mc_planned_entry, left++) = entry;
            continue;
        }
        mc_digest mark = mc_marks_choose(&staying, record);
        mc_plan_add_marks(plan, (mc_str){(const char *)mark.bytes, MC_MARK_BYTES},
                          MC_RECORD_REF(record), 0);
        mc_intmap_set(&spared, like, 1);
    }
    g_array_set_size(plan->entries, left);
    if (!spared.count)
        return;
    drop_matches(plan, &spared);
    if (plan->kept->len)
        mc_plan_note(plan, "An identical record stays, so its text is not invalidated. If it is "
                           "poison, first run 'memcase mark poison' on it.");
}
