#include "format/http.h"
#include "base/limits.h"
#include "base/progress.h"
#include "modules.h"

#ifdef MC_HAVE_libcurl
#include <curl/curl.h>

enum { CONNECT_SECONDS = 10, LARGEST_ANSWER_MIB = 256 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

static size_t take_bytes(char *bytes, size_t size, size_t count, void *data)
{
    GByteArray *answer = data;
    if (answer->len + size * count > LARGEST_ANSWER_MIB * MC_MIB)
        return 0;
    g_byte_array_append(answer, (const guint8 *)bytes, (guint)(size * count));
    return size * count;
}

static int is_cancelled(void *data G_GNUC_UNUSED, curl_off_t due G_GNUC_UNUSED,
                        curl_off_t got G_GNUC_UNUSED, curl_off_t to_send G_GNUC_UNUSED,
                        curl_off_t sent G_GNUC_UNUSED)
{
    return mc_progress_cancelled();
}

GBytes *mc_http_json(const char *url, const char *header, const char *body, int seconds,
                     GError **error)
{
    g_autoptr(GByteArray) answer = g_byte_array_new();
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    headers = header ? curl_slist_append(headers, header) : headers;
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)seconds);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_cancelled);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, answer);
    if (body)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
    long status = 0;
    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
    if (code == CURLE_OK && status / 100 == 2)
        return g_byte_array_free_to_bytes(g_steal_pointer(&answer));
    if (!mc_progress_add(0, error))
        return NULL;
    if (code == CURLE_WRITE_ERROR)
        mc_fail(error, MC_ERROR_LIMIT, "the answer is larger than the limit of %d MiB",
                LARGEST_ANSWER_MIB);
    else if (code != CURLE_OK)
        mc_fail(error, MC_ERROR_IO, "%s", curl_easy_strerror(code));
    else
        mc_fail(error, status == 404 ? MC_ERROR_NOT_FOUND : MC_ERROR_FAILED, "HTTP status %ld",
                status);
    return NULL;
}

struct mc_http {
    CURL *curl;
};

mc_http *mc_http_new(GError **error G_GNUC_UNUSED)
{
    return g_memdup2(&(mc_http){curl_easy_init()}, sizeof(mc_http));
}

void mc_http_free(mc_http *http)
{
    curl_easy_cleanup(http->curl);
    g_free(http);
}

typedef struct {
    CURL *curl;
    const mc_http_request *request;
    mc_http_answer *answer;
    size_t complained;
    GError *failure;
} download;

static size_t pass_on(char *bytes, size_t size, size_t count, void *data)
{
    download *job = data;
    mc_http_answer *answer = job->answer;
    size_t len = size * count, room = sizeof answer->complaint - 1;
    curl_easy_getinfo(job->curl, CURLINFO_RESPONSE_CODE, &answer->status);
    if (answer->status == 200 || (answer->status == 202 && job->request->body))
        return job->request->take((mc_str){bytes, len}, job->request->data, &job->failure) ? len
                                                                                           : 0;
    if (job->complained < room)
        memcpy(answer->complaint + job->complained, bytes, MIN(len, room - job->complained));
    return (job->complained += len) < MC_MIB ? len : 0;
}

static void set_options(CURL *curl, CURLU *url, const mc_http_request *request)
{
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_CURLU, url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)MIN(CONNECT_SECONDS, request->seconds));
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)request->seconds);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_cancelled);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    if (request->authority)
        curl_easy_setopt(curl, CURLOPT_CAINFO, request->authority);
    if (request->body)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body);
    if (!request->user)
        return;
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, request->signing);
    curl_easy_setopt(curl, CURLOPT_USERNAME, request->user);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, request->password);
}

static bool may_pass(CURLcode code)
{
    return code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST ||
           code == CURLE_OPERATION_TIMEDOUT || code == CURLE_PARTIAL_FILE ||
           code == CURLE_RECV_ERROR || code == CURLE_SEND_ERROR || code == CURLE_GOT_NOTHING ||
           code == CURLE_SSL_CONNECT_ERROR || code == CURLE_HTTP2 || code == CURLE_HTTP2_STREAM;
}

bool mc_http_get(mc_http *http, const mc_http_request *request, mc_http_answer *answer,
                 GError **error)
{
    CURL *curl = http->curl;
    download job = {.curl = curl, .request = request, .answer = answer};
    *answer = (mc_http_answer){0};
    /* A key may hold "..". Newer libcurls sign no request that has CURLOPT_PATH_AS_IS, but leave a
     * parsed URL as it is. */
    g_autoptr(CURLU) url = curl_url();
    if (curl_url_set(url, CURLUPART_URL, request->url, CURLU_PATH_AS_IS | CURLU_GUESS_SCHEME))
        return mc_fail(error, MC_ERROR_IO, "%s", curl_easy_strerror(CURLE_URL_MALFORMAT));
    struct curl_slist *headers = NULL;
    for (const char *const *header = request->headers; *header; header++)
        headers = curl_slist_append(headers, *header);
    set_options(curl, url, request);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, pass_on);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &job);
    CURLcode code = curl_easy_perform(curl);
    curl_slist_free_all(headers);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &answer->status);
    struct curl_header *wanted;
    if (request->wanted &&
        curl_easy_header(curl, request->wanted, 0, CURLH_HEADER, -1, &wanted) == CURLHE_OK)
        g_strlcpy(answer->wanted, wanted->value, sizeof answer->wanted);
    if (job.failure) {
        g_propagate_error(error, job.failure);
        return false;
    }
    if (!mc_progress_add(0, error))
        return false;
    answer->may_pass = may_pass(code);
    return code == CURLE_OK || mc_fail(error, MC_ERROR_IO, "%s",
                                       code == CURLE_PARTIAL_FILE ? "the download was cut off"
                                                                  : curl_easy_strerror(code));
}
#else
static bool refuse(GError **error)
{
    return mc_fail(
        error, MC_ERROR_UNSUPPORTED,
        "this memcase was built without libcurl; install libcurl4-openssl-dev and build again");
}

GBytes *mc_http_json(const char *url G_GNUC_UNUSED, const char *header G_GNUC_UNUSED,
                     const char *body G_GNUC_UNUSED, int seconds G_GNUC_UNUSED, GError **error)
{
    refuse(error);
    return NULL;
}

mc_http *mc_http_new(GError **error)
{
    refuse(error);
    return NULL;
}

void mc_http_free(mc_http *http G_GNUC_UNUSED)
{
}

bool mc_http_get(mc_http *http G_GNUC_UNUSED, const mc_http_request *request G_GNUC_UNUSED,
                 mc_http_answer *answer G_GNUC_UNUSED, GError **error)
{
    return refuse(error);
}
#endif
