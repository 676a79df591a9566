#include "store/owner_id.h"

enum { UUID_DIGITS = 32, UUID_DASHED = 36 };

static char *usual_uuid(mc_str id)
{
    if (id.len > UUID_DIGITS && id.ptr[0] == '{' && id.ptr[id.len - 1] == '}')
        id = (mc_str){id.ptr + 1, id.len - 2};
    if (id.len != UUID_DIGITS && id.len != UUID_DASHED)
        return NULL;
    g_autofree char *lower = g_ascii_strdown(id.ptr, (gssize)id.len);
    if (strlen(lower) != id.len)
        return NULL;
    g_autofree char *dashed = id.len == UUID_DASHED
                                  ? g_strdup(lower)
                                  : g_strdup_printf("%.8s-%.4s-%.4s-%.4s-%s", lower, lower + 8,
                                                    lower + 12, lower + 16, lower + 20);
    return g_uuid_string_is_valid(dashed) ? g_steal_pointer(&dashed) : NULL;
}

static char *usual_number(mc_str id)
{
    size_t digits = 0, end = id.len;
    while (digits < id.len && g_ascii_isdigit(id.ptr[digits]))
        digits++;
    while (end > digits && id.ptr[end - 1] == '0')
        end--;
    return digits && end == digits + 1 && end < id.len && id.ptr[digits] == '.'
               ? g_strndup(id.ptr, digits)
               : NULL;
}

char *mc_owner_id_usual(mc_str id)
{
    const char *at = id.len ? memchr(id.ptr, '@', id.len) : NULL;
    if (!at)
        return usual_number(id) ?: usual_uuid(id);
    bool is_address = at > id.ptr && memchr(at, '.', (size_t)(mc_str_end(id) - at)) &&
                      g_utf8_validate_len(id.ptr, id.len, NULL);
    return is_address ? g_utf8_strdown(id.ptr, (gssize)id.len) : NULL;
}
