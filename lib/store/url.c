#include "store/url.h"

#include <string.h>

#define MARK "://"
#define SCHEME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+"

bool mc_is_url(const char *path)
{
    path += g_str_has_prefix(path, "jdbc:") ? strlen("jdbc:") : 0;
    size_t scheme = strspn(path, SCHEME_CHARACTERS);
    return scheme && g_str_has_prefix(path + scheme, MARK);
}

const char *mc_url_after_scheme(const char *url)
{
    return strstr(url, MARK) + strlen(MARK);
}

char *mc_location_of(const char *path)
{
    return mc_is_url(path) ? g_strdup(path) : g_canonicalize_filename(path, NULL);
}

char *mc_url_name(const char *url)
{
    const char *rest = mc_url_after_scheme(url), *path = rest + strcspn(rest, "/?#");
    size_t len = *path == '/' ? strcspn(++path, "?#") : 0;
    bool named = len && !g_ascii_isdigit(*path) && !memchr(path, '/', len);
    return named ? g_strndup(path, len) : g_strndup(url, strcspn(url, "+:"));
}
