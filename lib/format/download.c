#include "format/download.h"
#include "base/progress.h"
#include "modules.h"
#include "os/file.h"

#ifdef MC_HAVE_libcurl
#include <curl/curl.h>
#include <fcntl.h>
#include <unistd.h>

enum { CONNECT_SECONDS = 20, STALLED_SECONDS = 60, MOST_REDIRECTS = 8, MOST_TRIES = 20 };

typedef struct {
    int fd;
    uint64_t have, size, moved;
    GError *failure;
} transfer;

static size_t take_bytes(char *bytes, size_t size, size_t count, void *data)
{
    transfer *t = data;
    size_t len = size * count;
    if (len > t->size - t->have)
        return mc_fail(&t->failure, MC_ERROR_VERIFY, "the server has a larger, different file");
    if (!mc_write_all(t->fd, (mc_str){bytes, len}))
        return mc_fail_errno(&t->failure, "cannot write it");
    t->have += len;
    t->moved += len;
    return mc_progress_add(len, &t->failure) ? len : 0;
}

static int is_cancelled(void *data G_GNUC_UNUSED, curl_off_t due G_GNUC_UNUSED,
                        curl_off_t got G_GNUC_UNUSED, curl_off_t to_send G_GNUC_UNUSED,
                        curl_off_t sent G_GNUC_UNUSED)
{
    return mc_progress_cancelled();
}

static CURLcode try_once(const char *url, transfer *t, char why[CURL_ERROR_SIZE])
{
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)MOST_REDIRECTS);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "memcase/" MC_VERSION);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALLED_SECONDS);
    curl_easy_setopt(curl, CURLOPT_RESUME_FROM_LARGE, (curl_off_t)t->have);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_cancelled);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, t);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, why);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_cleanup(curl);
    return code;
}

static bool start_over(transfer *t)
{
    t->have = 0;
    return ftruncate(t->fd, 0) == 0 || mc_fail_errno(&t->failure, "cannot write it");
}

bool mc_download(const char *url, const char *path, uint64_t size, uint64_t *moved, GError **error)
{
    struct stat info;
    g_auto(mc_fd) fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0644);
    if (fd < 0 || fstat(fd, &info) < 0)
        return mc_fail_errno(error, "cannot write %s", path);
    transfer t = {.fd = fd, .have = (uint64_t)info.st_size, .size = size};
    char why[CURL_ERROR_SIZE] = "";
    CURLcode code = CURLE_OK;
    if (t.have > size)
        start_over(&t);
    mc_progress_add(t.have, NULL);
    for (int tries = 0; t.have < size && !t.failure && tries < MOST_TRIES; tries++) {
        uint64_t before = t.have;
        code = try_once(url, &t, why);
        /* A server that cannot resume sends all of it. */
        if (code == CURLE_RANGE_ERROR ? !start_over(&t) : code == CURLE_OK || t.have == before)
            break;
    }
    *moved += t.moved;
    if (t.failure) {
        g_propagate_error(error, t.failure);
        return false;
    }
    return mc_progress_add(0, error) &&
           (code == CURLE_OK ||
            mc_fail(error, MC_ERROR_IO, "%s", *why ? why : curl_easy_strerror(code)));
}
#else
bool mc_download(const char *url G_GNUC_UNUSED, const char *path G_GNUC_UNUSED,
                 uint64_t size G_GNUC_UNUSED, uint64_t *moved G_GNUC_UNUSED, GError **error)
{
    return mc_fail(error, MC_ERROR_UNSUPPORTED, "this memcase was built without libcurl");
}
#endif
