#include "base/order.h"
#include "base/str.h"

int mc_compare_u32(gconstpointer a, gconstpointer b)
{
    return MC_ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

int mc_compare_u64(gconstpointer a, gconstpointer b)
{
    return MC_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

int mc_compare_strs(gconstpointer a, gconstpointer b)
{
    return mc_str_compare(*(const mc_str *)a, *(const mc_str *)b);
}

int mc_compare_strings(gconstpointer a, gconstpointer b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}
