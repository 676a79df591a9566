#include "store/url.h"
#include "base/progress.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

#define MARK "://"
#define SCHEME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+"

bool mc_is_url(const char *path)
{
    path += g_str_has_prefix(path, "jdbc:") ? strlen("jdbc:") : 0;
    size_t scheme = strspn(path, SCHEME_CHARACTERS);
    return scheme && g_str_has_prefix(path + scheme, MARK);
}

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

static bool has_password(const char *word)
{
    /* libpq's other spelling: "host=db password=secret". */
    if (!mc_is_url(word))
        return matches("^(host|hostaddr|dbname|user|port)=.*\\spassword=", word);
    /* People paste passwords with "/" and "#" unescaped, so this looks past the authority. */
    const char *rest = strstr(word, MARK) + strlen(MARK), *at = strrchr(rest, '@');
    const char *colon = strchr(rest, ':');
    g_autofree char *plain = g_uri_unescape_string(rest, NULL);
    /* To redis-cli, a lone word before the "@" is the password. */
    bool lone = matches("^(redis|valkey)[^/]*//[^/#]+@", word) && !g_getenv("REDISCLI_AUTH");
    return lone || (at && colon && colon < at) ||
           matches("(pass|password|pwd|api.?key)=", plain ? plain : rest);
}

bool mc_url_check(const char *word, GError **error)
{
    return !has_password(word) ||
           mc_fail(error, MC_ERROR_USAGE,
                   "leave the password out of the URL; give it in PGPASSWORD or ~/.pgpass for "
                   "PostgreSQL, REDISCLI_AUTH for Redis (set it whenever the URL names a user), or "
                   "QDRANT_API_KEY");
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

bool mc_server_await(int socket, bool patient, GError **error)
{
    enum { POLL_MS = 200 };
    struct pollfd wanted = {.fd = socket, .events = POLLIN};
    for (int waited = 0, ready; socket >= 0 && (ready = poll(&wanted, 1, POLL_MS)) <= 0;) {
        if (ready < 0 && errno != EINTR)
            return mc_fail_errno(error, "cannot wait for the server");
        if (!mc_progress_add(0, error))
            return false;
        if (!patient && (waited += POLL_MS) >= mc_server_timeout() * 1000)
            return mc_fail(error, MC_ERROR_IO, "the server has not answered for %d seconds",
                           mc_server_timeout());
    }
    return true;
}
