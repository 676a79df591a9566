#include "store/url.h"

#include <string.h>

#define MARK "://"
#define SCHEME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+"

const char *mc_connector_place(const char *path)
{
    if (!g_str_has_prefix(path, MC_CONNECTOR_PREFIX))
        return NULL;
    const char *name = path + strlen(MC_CONNECTOR_PREFIX);
    size_t len = strspn(name, G_CSET_a_2_z G_CSET_DIGITS "_-");
    return len && name[len] == ':' && name[len + 1] ? name + len + 1 : NULL;
}

bool mc_is_url(const char *path)
{
    if (mc_connector_place(path))
        return true;
    path += g_str_has_prefix(path, "jdbc:") ? strlen("jdbc:") : 0;
    size_t scheme = strspn(path, SCHEME_CHARACTERS);
    return scheme && g_str_has_prefix(path + scheme, MARK);
}

const char *mc_url_after_scheme(const char *url)
{
    return mc_connector_place(url) ?: strstr(url, MARK) + strlen(MARK);
}

const char *mc_after_program(const char *path)
{
    bool is_named = g_str_has_prefix(path, "restic:") || g_str_has_prefix(path, "borg:");
    const char *place = is_named ? strchr(path, ':') + 1 : NULL;
    /* "borg::monday" is a snapshot in the folder "borg". */
    return place && *place != ':' && !mc_is_url(path) ? place : NULL;
}

bool mc_place_is_local(const char *place)
{
    const char *end = place + strcspn(place, ":/");
    return *place && (*end != ':' || (end[1] == ':' && !memchr(place, '[', (size_t)(end - place))));
}

char *mc_location_of(const char *path)
{
    const char *place = mc_connector_place(path) ?: mc_after_program(path);
    if (place ? !mc_place_is_local(place) : mc_is_url(path))
        return g_strdup(path);
    g_autofree char *whole = g_canonicalize_filename(place ?: path, NULL);
    return g_strdup_printf("%.*s%s", place ? (int)(place - path) : 0, path, whole);
}

char *mc_url_name(const char *url)
{
    const char *place = mc_connector_place(url);
    if (place) {
        g_autofree char *whole = mc_location_of(url);
        return g_path_get_basename(mc_connector_place(whole));
    }
    const char *rest = mc_url_after_scheme(url), *path = rest + strcspn(rest, "/?#");
    size_t len = *path == '/' ? strcspn(++path, "?#") : 0;
    bool named = len && !g_ascii_isdigit(*path) && !memchr(path, '/', len);
    return named ? g_strndup(path, len) : g_strndup(url, strcspn(url, "+:"));
}
