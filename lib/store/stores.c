#include "store/stores.h"

GPtrArray *mc_stores_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)mc_store_unref);
}

mc_store *mc_stores_find(const GPtrArray *stores, const char *name)
{
    for (guint i = 0; i < stores->len; i++) {
        mc_store *store = stores->pdata[i];
        if (strcmp(store->name, name) == 0)
            return store;
    }
    return NULL;
}

GHashTable *mc_stores_by_name(const GPtrArray *stores)
{
    GHashTable *table = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = stores->len; i-- > 0;)
        g_hash_table_replace(table, ((mc_store *)stores->pdata[i])->name, stores->pdata[i]);
    return table;
}
