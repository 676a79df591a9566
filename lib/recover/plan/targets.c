#include "recover/plan/targets.h"
#include "recover/rewording.h"

static void target_free(void *data)
{
    g_ptr_array_unref(((mc_target *)data)->copies);
    g_free(data);
}

static void free_list(void *list)
{
    g_ptr_array_unref(list);
}

mc_targets *mc_targets_new(mc_plan *plan)
{
    mc_targets *targets = g_new(mc_targets, 1);
    *targets = (mc_targets){plan, g_ptr_array_new_with_free_func(target_free),
                            g_ptr_array_new_with_free_func(free_list), mc_family_new(),
                            g_hash_table_new(NULL, NULL)};
    return targets;
}

void mc_targets_free(mc_targets *targets)
{
    if (!targets)
        return;
    g_hash_table_unref(targets->edited);
    mc_family_free(targets->family);
    g_ptr_array_unref(targets->versions);
    g_ptr_array_unref(targets->all);
    g_free(targets);
}

/* The target that is this record with this text, or NULL. */
static mc_target *find_target(const mc_targets *targets, const mc_record *record)
{
    const GPtrArray *versions = mc_family_own(targets->family, record);
    for (guint i = 0; versions && i < versions->len; i++) {
        mc_target *target = versions->pdata[i];
        if (mc_str_equal(target->record->text, record->text))
            return target;
    }
    return NULL;
}

void mc_targets_add(mc_targets *targets, const mc_record *record)
{
    if (find_target(targets, record))
        return;
    mc_target *target = g_new(mc_target, 1);
    *target = (mc_target){mc_plan_keep(targets->plan, record), false, g_ptr_array_new()};
    g_ptr_array_add(targets->all, target);
    GPtrArray *versions = mc_family_own(targets->family, record);
    if (!versions)
        g_ptr_array_add(targets->versions, versions = g_ptr_array_new());
    g_ptr_array_add(versions, target);
    mc_family_add(targets->family, record, versions);
}

bool mc_targets_offer(mc_targets *targets, const mc_record *record)
{
    mc_target *target = find_target(targets, record);
    if (target) {
        target->record = mc_plan_keep(targets->plan, record);
        return target->present = true;
    }
    mc_record *kept = NULL;
    mc_original original;
    for (mc_originals each = mc_originals_of(record); mc_originals_next(&each, &original);) {
        const GPtrArray *versions = mc_family_find(targets->family, record, original);
        for (guint i = 0; versions && i < versions->len; i++) {
            kept = kept ?: mc_plan_keep(targets->plan, record);
            g_ptr_array_add(((mc_target *)versions->pdata[i])->copies, kept);
        }
    }
    return kept;
}

static void set_edit(mc_targets *targets, const mc_record *record, const mc_record *after)
{
    GArray *edits = targets->plan->edits;
    void *index;
    if (g_hash_table_lookup_extended(targets->edited, record, NULL, &index)) {
        g_array_index(edits, mc_edit, GPOINTER_TO_UINT(index)).after = after;
        return;
    }
    g_hash_table_insert(targets->edited, (void *)record, GUINT_TO_POINTER(edits->len));
    mc_plan_edit(targets->plan, record, after);
}

void mc_targets_take_out(mc_targets *targets, const mc_record *record)
{
    mc_plan *plan = targets->plan;
    g_autoptr(mc_record) notice = NULL;
    mc_removal removal = mc_removal_of(record, &notice);
    if (removal == MC_REMOVAL_DONE)
        return;
    const mc_record *after = notice ? mc_plan_keep(plan, notice) : NULL;
    set_edit(targets, record, after);
    if (after && after->state == MC_STATE_LIVE && after->vector.len)
        g_ptr_array_add(plan->stale, (void *)after);
    if (mc_removal_note(removal))
        mc_plan_note(plan, "%s", mc_removal_note(removal));
}

void mc_targets_reword_copy(mc_targets *targets, const mc_record *copy, const mc_record *after)
{
    if (!g_hash_table_contains(targets->edited, copy))
        set_edit(targets, copy, after);
}
