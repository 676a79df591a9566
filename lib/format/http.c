#include "format/http.h"
#include "base/limits.h"
#include "base/progress.h"
#include "modules.h"

#ifdef MC_HAVE_libcurl
#include <curl/curl.h>

enum { CONNECT_SECONDS = 10, LARGEST_ANSWER_MIB = 256 };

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
#else
GBytes *mc_http_json(const char *url G_GNUC_UNUSED, const char *header G_GNUC_UNUSED,
                     const char *body G_GNUC_UNUSED, int seconds G_GNUC_UNUSED, GError **error)
{
    mc_fail(error, MC_ERROR_UNSUPPORTED,
            "this memcase was built without libcurl; install libcurl4-openssl-dev and build again");
    return NULL;
}
#endif
