#include "store/table/count.h"

static int compare_counts(gconstpointer left, gconstpointer right, void *data G_GNUC_UNUSED)
{
    const mc_table_count *a = left, *b = right;
    return strcmp(a->store, b->store) ?: strcmp(a->table, b->table);
}

static void free_count(void *data)
{
    mc_table_count *count = data;
    g_free(count->store);
    g_free(count->table);
    g_free(count);
}

mc_table_counts *mc_table_counts_new(void)
{
    return g_tree_new_full(compare_counts, NULL, NULL, free_count);
}

mc_table_count *mc_table_count_of(mc_table_counts *counts, const char *store, const char *table)
{
    mc_table_count *count =
        g_tree_lookup(counts, &(mc_table_count){.store = (char *)store, .table = (char *)table});
    if (count)
        return count;
    count = g_new(mc_table_count, 1);
    *count = (mc_table_count){.store = g_strdup(store), .table = g_strdup(table)};
    g_tree_insert(counts, count, count);
    return count;
}
