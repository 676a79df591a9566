#include "text/near.h"

#include <stdbool.h>
#include <string.h>

enum { MOST_NEAR = 5, MOST_TYPOS = 2 };

/* Whether they differ, but for letter case, only in one short stretch or by an ending. */
static bool is_near(const char *a, const char *b)
{
    size_t m = strlen(a), n = strlen(b), same = 0;
    while (same < MIN(m, n) && g_ascii_tolower(a[same]) == g_ascii_tolower(b[same]))
        same++;
    while (MIN(m, n) > same && g_ascii_tolower(a[m - 1]) == g_ascii_tolower(b[n - 1]))
        m--, n--;
    return MAX(m, n) - same <= MOST_TYPOS || MIN(m, n) == same;
}

char *mc_near_names(GHashTable *names, const char *near)
{
    g_autoptr(GList) all = g_list_sort(g_hash_table_get_keys(names), (GCompareFunc)strcmp);
    GString *out = g_string_new(NULL);
    size_t count = 0;
    for (const GList *name = all; name && count < MOST_NEAR; name = name->next) {
        if (!near || is_near(name->data, near))
            g_string_append_printf(out, "%s%s", count++ ? ", " : "", (const char *)name->data);
    }
    return g_string_free(out, FALSE);
}
