#include "store/backup/vault/s3.h"
#include "base/limits.h"
#include "base/progress.h"
#include "format/http.h"
#include "os/file.h"
#include "store/backup/vault/s3_settings.h"
#include "store/server.h"

#include <fcntl.h>
#include <unistd.h>

#define SHA256_OF_NOTHING "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

enum { FIRST_PAUSE_MS = 200, LONGEST_PAUSE_MS = 20000, NAP_MS = 50, MOST_PAGES = 100000 };

struct mc_s3 {
    mc_s3_settings settings;
    char *bucket;
    mc_http *http;
};

static void clear_s3(void *data)
{
    mc_s3 *s3 = data;
    mc_s3_settings_clear(&s3->settings);
    g_clear_pointer(&s3->http, mc_http_free);
    g_free(s3->bucket);
}

mc_s3 *mc_s3_ref(mc_s3 *s3)
{
    return g_rc_box_acquire(s3);
}

void mc_s3_unref(mc_s3 *s3)
{
    g_rc_box_release_full(s3, clear_s3);
}

mc_s3 *mc_s3_open(const char *bucket, GError **error)
{
    if (!g_regex_match_simple("^\\w[\\w.-]{0,254}\\z", bucket, G_REGEX_RAW, 0)) {
        mc_fail(error, MC_ERROR_USAGE, "that is no bucket's name; write s3://BUCKET/PREFIX");
        return NULL;
    }
    g_autoptr(mc_s3) s3 = g_rc_box_new0(mc_s3);
    s3->bucket = g_strdup(bucket);
    s3->http = mc_http_new(error);
    return s3->http && mc_s3_settings_load(&s3->settings, error) ? g_steal_pointer(&s3) : NULL;
}

/* Amazon's certificates cover only buckets whose names are one label of a host's. */
static char *url_of(const mc_s3 *s3, const char *rest)
{
    const char *region = s3->settings.region;
    const char *domain = g_str_has_prefix(region, "cn-") ? "amazonaws.com.cn" : "amazonaws.com";
    const char *slash = *rest == '?' ? "" : "/";
    if (s3->settings.endpoint)
        return g_strconcat(s3->settings.endpoint, "/", s3->bucket, slash, rest, NULL);
    if (s3->bucket[strspn(s3->bucket, G_CSET_a_2_z G_CSET_DIGITS "-")])
        return g_strdup_printf("https://s3.%s.%s/%s%s%s", region, domain, s3->bucket, slash, rest);
    return g_strdup_printf("https://%s.s3.%s.%s/%s", s3->bucket, region, domain, rest);
}

/* One question, with where its answer goes. */
typedef struct {
    const char *rest; /* of the URL */
    const char *etag; /* may be NULL */
    GString *text;    /* or else: */
    int fd;
    uint64_t got, most;
} question;

static bool take(mc_str bytes, void *data, GError **error)
{
    question *asked = data;
    if ((asked->got += bytes.len) > asked->most)
        return mc_fail(error, MC_ERROR_LIMIT,
                       "the server sends more than %" G_GUINT64_FORMAT " bytes", asked->most);
    if (asked->text)
        mc_str_append(asked->text, bytes);
    else if (!mc_write_all(asked->fd, bytes))
        return mc_fail_errno(error, "cannot keep the download");
    return mc_progress_add(bytes.len, error);
}

static bool send_once(mc_s3 *s3, question *asked, mc_http_answer *answer, GError **error)
{
    const mc_s3_settings *settings = &s3->settings;
    asked->got = 0;
    if (asked->text)
        g_string_truncate(asked->text, 0);
    else if (ftruncate(asked->fd, 0) < 0)
        return mc_fail_errno(error, "cannot keep the download");
    g_autofree char *url = url_of(s3, asked->rest);
    g_autofree char *signing = g_strdup_printf("aws:amz:%s:s3", settings->region);
    g_autofree char *token = g_strconcat("x-amz-security-token: ", settings->token, NULL);
    g_autofree char *condition = g_strconcat("If-Match: ", asked->etag, NULL);
    const char *headers[4] = {"x-amz-content-sha256: " SHA256_OF_NOTHING}, **next = headers + 1;
    if (settings->key && settings->token)
        *next++ = token;
    if (asked->etag)
        *next = condition;
    mc_http_request request = {.url = url,
                               .headers = headers,
                               .signing = settings->key ? signing : NULL,
                               .user = settings->key,
                               .password = settings->secret,
                               .authority = settings->authority,
                               .seconds = mc_server_timeout(),
                               .wanted = "x-amz-bucket-region",
                               .take = take,
                               .data = asked};
    return mc_http_get(s3->http, &request, answer, error);
}

/* The rest of the server's answer may quote the request, token and all. */
static bool refuse(const mc_http_answer *answer, bool *may_pass, GError **error)
{
    g_autoptr(GRegex) pattern = g_regex_new("<Code>([A-Za-z.]{1,40})</Code>", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *code =
        g_regex_match(pattern, answer->complaint, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    long status = answer->status;
    *may_pass = (status >= 500 && status != 501) || status == 429 || status == 408 ||
                g_strcmp0(code, "RequestTimeout") == 0;
    if (status == 412)
        return mc_fail(error, MC_ERROR_CORRUPT, "it has changed since it was listed");
    return mc_fail(error, MC_ERROR_CORRUPT, "S3 answers with status %ld%s%s", status,
                   code ? ", " : "", code ?: "");
}

static bool pause_after(int attempt, GError **error)
{
    int longest = MIN(FIRST_PAUSE_MS << MIN(attempt - 1, 10), LONGEST_PAUSE_MS);
    for (int left = g_random_int_range(longest / 2, longest); left > 0; left -= NAP_MS) {
        g_usleep((gulong)NAP_MS * 1000);
        if (!mc_progress_add(0, error))
            return false;
    }
    return true;
}

static bool move_to_region(mc_s3 *s3, const char *region)
{
    if (!mc_s3_is_region(region) || strcmp(region, s3->settings.region) == 0)
        return false;
    g_free(s3->settings.region);
    s3->settings.region = g_strdup(region);
    return true;
}

static bool try_once(mc_s3 *s3, question *asked, bool *may_pass, GError **error)
{
    mc_http_answer answer = {0};
    bool answered = send_once(s3, asked, &answer, error);
    if (answered && answer.status != 200 && move_to_region(s3, answer.wanted))
        answered = send_once(s3, asked, &answer, error);
    *may_pass = answer.may_pass;
    if (!answered)
        return false;
    if (answer.status != 200)
        return refuse(&answer, may_pass, error);
    *may_pass = true;
    return asked->text || asked->got == asked->most ||
           mc_fail(error, MC_ERROR_CORRUPT,
                   "the download was cut off, at %" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT
                   " bytes",
                   asked->got, asked->most);
}

static bool ask(mc_s3 *s3, question *asked, GError **error)
{
    for (int attempt = 1;; attempt++) {
        g_autoptr(GError) failure = NULL;
        bool may_pass = false;
        if (try_once(s3, asked, &may_pass, &failure))
            return true;
        if (!may_pass || attempt >= s3->settings.attempts) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return attempt > 1 && mc_fail_in(error, "after %d attempts", attempt);
        }
        if (!pause_after(attempt, error))
            return false;
    }
}

/* Replaces `*token` with that of the next page, or with NULL. */
static bool list_page(mc_s3 *s3, const char *prefix, char **token, GPtrArray *objects,
                      GError **error)
{
    /* libcurl 7.88 signs the parameters in the order given, which must be that of their names. */
    g_autoptr(GString) query = g_string_new("?"), text = g_string_new(NULL);
    g_autofree char *last = g_steal_pointer(token);
    if (last) {
        g_string_append_uri_escaped(g_string_append(query, "continuation-token="), last, NULL,
                                    FALSE);
        g_string_append_c(query, '&');
    }
    g_string_append(query, "encoding-type=url&list-type=2");
    if (*prefix)
        g_string_append_uri_escaped(g_string_append(query, "&prefix="), prefix, NULL, FALSE);
    question asked = {.rest = query->str, .text = text, .most = MC_MAX_RECORD_SIZE};
    return ask(s3, &asked, error) &&
           mc_s3_listing_read(mc_str_of_string(text), objects, token, error) &&
           (!last || g_strcmp0(last, *token) != 0 ||
            mc_fail(error, MC_ERROR_CORRUPT, "the server gives the same page again"));
}

GPtrArray *mc_s3_list(mc_s3 *s3, const char *prefix, GError **error)
{
    g_autoptr(GPtrArray) objects = mc_s3_objects_new();
    g_autofree char *token = NULL;
    mc_progress_step(0, "listing s3://%s/%s", s3->bucket, prefix);
    for (int page = 0; page == 0 || token; page++) {
        if (!list_page(s3, prefix, &token, objects, error))
            return NULL;
        if (objects->len > MC_MAX_BUNDLE_MEMBERS || page >= MOST_PAGES) {
            mc_fail(error, MC_ERROR_LIMIT,
                    "the listing passes the limit of %d objects or %d pages; name a longer prefix",
                    MC_MAX_BUNDLE_MEMBERS, MOST_PAGES);
            return NULL;
        }
    }
    return g_steal_pointer(&objects);
}

bool mc_s3_get(mc_s3 *s3, const mc_s3_object *object, const char *location, GError **error)
{
    g_auto(mc_fd) fd = open(location, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return mc_fail_errno(error, "cannot keep the download");
    g_autofree char *key = g_uri_escape_string(object->key, "/", FALSE);
    question asked = {.rest = key, .etag = object->etag, .fd = fd, .most = object->size};
    mc_progress_step(object->size, "downloading %s", object->key);
    if (!ask(s3, &asked, error))
        return false;
    struct timespec when = {.tv_sec = object->modified / MC_SECOND};
    if (object->modified != MC_TIME_NONE)
        futimens(fd, (struct timespec[]){when, when});
    return true;
}
