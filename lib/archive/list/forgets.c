#include "archive/list/forgets.h"
#include "format/json_out.h"

#define VALUES "values"

void mc_forgets_begin(mc_change *change, const mc_invalidation *owner)
{
    mc_json_put_text(mc_change_members(change), "forget_begun", owner ? owner->id : VALUES);
}

void mc_forgets_end(mc_change *change, const GPtrArray *owners)
{
    GString *members = mc_change_members(change);
    mc_json_begin_array(members, "forget_ended");
    mc_json_put_text(members, NULL, VALUES);
    for (guint i = 0; i < owners->len; i++)
        mc_json_put_text(members, NULL, ((const mc_invalidation *)owners->pdata[i])->id);
    mc_json_end_array(members);
}

size_t mc_forgets_unfinished(const mc_archive *archive, const mc_list *list)
{
    g_autoptr(GHashTable) open = mc_str_table_new(NULL);
    const GPtrArray *entries = mc_ledger_entries(archive);
    for (guint i = 0; i < entries->len; i++) {
        const mc_value *entry = ((const mc_entry *)entries->pdata[i])->value;
        mc_str begun = mc_value_get_str(entry, "forget_begun");
        g_autofree char *id = begun.len ? mc_str_dup(begun) : NULL;
        const mc_invalidation *owner = id ? mc_list_find(list, id) : NULL;
        if (id && (!owner || mc_invalidation_stands(owner)))
            g_hash_table_add(open, mc_str_key(begun));
        mc_value_each (ended, mc_value_get(entry, "forget_ended"))
            g_hash_table_remove(open, &ended->text);
    }
    return g_hash_table_size(open);
}
