#include "base/str.h"

int mc_str_compare(mc_str a, mc_str b)
{
    size_t shared = MIN(a.len, b.len);
    int order = shared ? memcmp(a.ptr, b.ptr, shared) : 0;
    return order ? order : MC_ORDER(a.len, b.len);
}

const char *mc_str_find(mc_str s, mc_str needle)
{
    return s.ptr && needle.ptr ? memmem(s.ptr, s.len, needle.ptr, needle.len) : NULL;
}

bool mc_str_next(mc_str *rest, char separator, mc_str *part)
{
    if (!rest->len)
        return false;
    const char *cut = memchr(rest->ptr, separator, rest->len);
    *part = cut ? mc_str_between(rest->ptr, cut) : *rest;
    *rest = mc_str_skip(*rest, part->len + 1);
    return true;
}

char *mc_str_dup(mc_str s)
{
    if (!s.ptr)
        return NULL;
    char *copy = g_malloc(s.len + 1);
    memcpy(copy, s.ptr, s.len);
    copy[s.len] = '\0';
    return copy;
}

bool mc_is_one_of(mc_str word, const char *words)
{
    for (mc_str rest = mc_str_of(words), candidate; mc_str_next(&rest, ' ', &candidate);) {
        if (mc_str_equal(candidate, word))
            return true;
    }
    return false;
}
