#include "base/order.h"

#include <stdint.h>
#include <string.h>

int mc_compare_u32(gconstpointer a, gconstpointer b)
{
    return MC_ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

int mc_compare_u64(gconstpointer a, gconstpointer b)
{
    return MC_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

int mc_compare_strings(gconstpointer a, gconstpointer b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}
