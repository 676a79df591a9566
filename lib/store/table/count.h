/* How many rows of each table a repair removes, changes and adds. */
#pragma once
#include "base/str.h"

typedef struct {
    char *store, *table;
    size_t removed, changed, added;
} mc_table_count;

/* Of mc_table_count, in the order of their stores' and tables' names. */
typedef GTree mc_table_counts;

/* Freed with g_tree_unref(). */
mc_table_counts *mc_table_counts_new(void);
/* The count for one table, which is added if it is new. */
mc_table_count *mc_table_count_of(mc_table_counts *counts, const char *store, const char *table);
