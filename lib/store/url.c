#include "store/url.h"

#include <string.h>

#define MARK "://"

bool mc_is_url(const char *path)
{
    size_t scheme = strspn(path, G_CSET_a_2_z "+");
    return scheme && g_str_has_prefix(path + scheme, MARK);
}

bool mc_url_check(const char *path, GError **error)
{
    if (!mc_is_url(path))
        return true;
    /* People paste passwords with "/" and "#" unescaped, so this looks past the authority. */
    const char *rest = strstr(path, MARK) + strlen(MARK), *at = strrchr(rest, '@');
    const char *colon = strchr(rest, ':');
    g_autofree char *plain = g_uri_unescape_string(rest, NULL);
    g_autofree char *lower = g_ascii_strdown(plain ? plain : rest, -1);
    return !((at && colon && colon < at) ||
             g_regex_match_simple("(password|api.?key)=", lower, G_REGEX_RAW, 0)) ||
           mc_fail(error, MC_ERROR_USAGE,
                   "leave the password out of the URL; give it in PGPASSWORD or ~/.pgpass for "
                   "PostgreSQL, REDISCLI_AUTH for Redis, or QDRANT_API_KEY");
}

char *mc_location_of(const char *path)
{
    return mc_is_url(path) ? g_strdup(path) : g_canonicalize_filename(path, NULL);
}

char *mc_url_name(const char *url)
{
    const char *rest = strstr(url, MARK) + strlen(MARK), *path = rest + strcspn(rest, "/?#");
    size_t len = *path == '/' ? strcspn(++path, "?#") : 0;
    bool named = len && !g_ascii_isdigit(*path) && !memchr(path, '/', len);
    return named ? g_strndup(path, len) : g_strndup(url, strcspn(url, "+:"));
}

int mc_server_timeout(void)
{
    enum { USUAL = 60, LONGEST = 86400 };
    const char *set = g_getenv("MEMCASE_SERVER_TIMEOUT");
    gint64 seconds;
    return set && g_ascii_string_to_signed(set, 10, 1, LONGEST, &seconds, NULL) ? (int)seconds
                                                                                : USUAL;
}
