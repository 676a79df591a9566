#include "store/server.h"
#include "base/progress.h"
#include "store/url.h"

#include <errno.h>
#include <poll.h>

const mc_importer *mc_server_importer(mc_importers importers, const char *url)
{
    g_autofree char *scheme = g_strndup(url, strcspn(url, ":"));
    for (; *importers; importers++) {
        g_auto(GStrv) schemes = g_strsplit((*importers)->schemes ?: "", " ", -1);
        if (g_strv_contains((const char *const *)schemes, scheme))
            return *importers;
    }
    return NULL;
}

/* The usual one of each server. */
static char *schemes_of(mc_importers importers)
{
    GString *out = g_string_new(NULL);
    for (; *importers; importers++) {
        const char *schemes = (*importers)->schemes;
        if (schemes && strcmp(schemes, "connector") != 0)
            g_string_append_printf(out, "%s%.*s://", out->len ? ", " : "",
                                   (int)strcspn(schemes, " "), schemes);
    }
    return g_string_free(out, FALSE);
}

bool mc_server_check_kind(mc_importers importers, const char *url, GError **error)
{
    g_autofree char *schemes = schemes_of(importers);
    return mc_server_importer(importers, url) ||
           mc_fail(error, MC_ERROR_USAGE, "of servers, memcase reads only %s and s3://", schemes);
}

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

static bool has_password(const mc_importer *server, const char *word)
{
    /* As in restic:rest:https://user:secret@host/ and borg:user:secret@host:repo. */
    const char *place = mc_after_program(word);
    if (place && !mc_is_url(place) && !mc_place_is_local(place))
        return matches("://[^/@]*:[^@]*@|^(?>(?:sftp|s3|rest):)?[^/@:]+:[^:/][^@]*@", place) ||
               matches("[?&](pass|password|pwd|sig|token)=", place);
    word = place ?: mc_connector_place(word) ?: word;
    /* The other spelling of an address: "host=db password=secret". */
    if (!mc_is_url(word))
        return matches("^(host|hostaddr|dbname|user|port)=.*\\spassword=", word);
    /* People paste passwords with "/" and "#" unescaped, so this looks past the authority. */
    const char *rest = mc_url_after_scheme(word), *at = strrchr(rest, '@');
    const char *colon = strchr(rest, ':');
    g_autofree char *plain = g_uri_unescape_string(rest, NULL);
    bool lone = server && server->user_may_be_password && matches("^[^/#]+@", rest) &&
                !g_getenv(server->password_variable);
    return lone || (at && colon && colon < at) ||
           matches("(pass|password|pwd|api.?key)=", plain ? plain : rest);
}

bool mc_server_check_address(mc_importers importers, const char *word, GError **error)
{
    /* A spelling that we cannot read, such as REDIS+sentinel://, can hold a password too. */
    g_autofree char *family = g_ascii_strdown(word, (gssize)strcspn(word, "+:"));
    const mc_importer *server = mc_is_url(word) ? mc_server_importer(importers, family) : NULL;
    if (!has_password(server, word))
        return true;
    if (!server || !server->password_variable)
        return mc_fail(error, MC_ERROR_USAGE,
                       "leave the password out of the address; see memcase-servers(7)");
    return mc_fail(error, MC_ERROR_USAGE, "leave the password out of the URL, and give it in %s%s",
                   server->password_variable,
                   server->user_may_be_password ? ", which must be set if the URL names a user"
                                                : "");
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
