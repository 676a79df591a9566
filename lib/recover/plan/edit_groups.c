#include "recover/plan/edit_groups.h"
#include "base/order.h"

struct mc_edit_groups {
    GHashTable *by_name; /* -> GArray of mc_edit */
};

static int compare_positions(gconstpointer a, gconstpointer b)
{
    uint64_t x = (uint64_t)mc_edit_subject(a)->position, y = (uint64_t)mc_edit_subject(b)->position;
    return MC_ORDER(x, y);
}

mc_edit_groups *mc_edit_groups_new(const GArray *edits)
{
    mc_edit_groups *groups = g_new(mc_edit_groups, 1);
    *groups = (mc_edit_groups){
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref)};
    for (guint i = 0; i < edits->len; i++) {
        const mc_edit *edit = &g_array_index(edits, mc_edit, i);
        g_array_append_vals(mc_edit_groups_of(groups, mc_edit_subject(edit)->store), edit, 1);
    }
    return groups;
}

GArray *mc_edit_groups_of(mc_edit_groups *groups, const mc_store *store)
{
    GArray *own = g_hash_table_lookup(groups->by_name, store->name);
    if (!own)
        g_hash_table_insert(groups->by_name, store->name,
                            own = g_array_new(FALSE, FALSE, sizeof(mc_edit)));
    return own;
}

GArray *mc_edit_groups_in_order(mc_edit_groups *groups, const mc_store *store)
{
    GArray *own = mc_edit_groups_of(groups, store);
    g_array_sort(own, compare_positions);
    return own;
}

void mc_edit_groups_free(mc_edit_groups *groups)
{
    if (!groups)
        return;
    g_hash_table_unref(groups->by_name);
    g_free(groups);
}
