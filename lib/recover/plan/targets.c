#include "recover/plan/targets.h"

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
                            mc_str_table_new(free_list), mc_str_table_new(NULL)};
    return targets;
}

void mc_targets_free(mc_targets *targets)
{
    if (!targets)
        return;
    g_hash_table_unref(targets->by_key);
    g_hash_table_unref(targets->by_id);
    g_ptr_array_unref(targets->all);
    g_free(targets);
}

/* With an unknown `text`, any will do. */
static mc_target *look_up(const mc_targets *targets, const mc_store *store, mc_str container,
                          mc_str key, mc_str text)
{
    const GPtrArray *alike = g_hash_table_lookup(targets->by_key, &key);
    for (guint i = 0; alike && i < alike->len; i++) {
        mc_target *target = alike->pdata[i];
        if (strcmp(target->record->store->name, store->name) == 0 &&
            mc_str_equal(target->record->container, container) &&
            (!text.ptr || mc_str_equal(target->record->text, text)))
            return target;
    }
    return NULL;
}

/* The target that is this record with this text, or NULL. */
static mc_target *find_target(const mc_targets *targets, const mc_record *record)
{
    return look_up(targets, record->store, record->container, record->key,
                   record->text.ptr ? record->text : MC_STR(""));
}

void mc_targets_add(mc_targets *targets, const mc_record *record)
{
    if (find_target(targets, record))
        return;
    mc_target *target = g_new(mc_target, 1);
    *target = (mc_target){mc_plan_keep(targets->plan, record), false, g_ptr_array_new()};
    g_ptr_array_add(targets->all, target);
    GPtrArray *alike = g_hash_table_lookup(targets->by_key, &record->key);
    if (!alike)
        g_hash_table_insert(targets->by_key, mc_str_key(record->key), alike = g_ptr_array_new());
    g_ptr_array_add(alike, target);
    if (record->state == MC_STATE_LIVE)
        g_hash_table_insert(targets->by_id, mc_str_key(record->id), target);
}

bool mc_targets_offer(mc_targets *targets, const mc_record *record)
{
    mc_target *target = find_target(targets, record);
    if (target) {
        target->record = mc_plan_keep(targets->plan, record);
        return target->present = true;
    }
    if (record->state != MC_STATE_COPY || !record->of_key.ptr)
        return false;
    /* A history that is kept far from its store knows its records by id alone. */
    target = record->of_container.ptr ? look_up(targets, record->store, record->of_container,
                                                record->of_key, MC_STR_NONE)
                                      : g_hash_table_lookup(targets->by_id, &record->of_key);
    if (target)
        g_ptr_array_add(target->copies, mc_plan_keep(targets->plan, record));
    return target;
}
