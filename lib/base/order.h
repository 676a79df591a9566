/* Comparisons for sorting and searching. */
#pragma once
#include <glib.h>

/* -1, 0 or 1, for numbers of any type. Each argument is evaluated twice. */
#define MC_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* For arrays of that type. */
int mc_compare_u32(gconstpointer a, gconstpointer b);
int mc_compare_u64(gconstpointer a, gconstpointer b);
/* For g_ptr_array_sort() on C strings. */
int mc_compare_strings(gconstpointer a, gconstpointer b);

static inline int mc_compare_sizes(const void *a, const void *b)
{
    return MC_ORDER(*(const size_t *)a, *(const size_t *)b);
}
