#include "os/stamp.h"
#include "base/time.h"
#include "os/file.h"

enum { SAMPLE = 4096 };

static void add_info(mc_sha256 *sha, const struct stat *info)
{
    int64_t facts[] = {(int64_t)info->st_ino, info->st_mode,         info->st_size,
                       info->st_mtim.tv_sec,  info->st_mtim.tv_nsec, info->st_ctim.tv_sec,
                       info->st_ctim.tv_nsec};
    mc_sha256_add(sha, (mc_str){(const char *)facts, sizeof facts});
}

/* The kernel's clock for files ticks every few milliseconds, and FAT's every two seconds. */
static bool has_settled(const struct stat *info)
{
    mc_time changed = mc_stat_time(info->st_ctim);
    return g_get_real_time() - changed > (info->st_ctim.tv_nsec ? MC_SECOND / 50 : 2 * MC_SECOND);
}

static bool add_samples(mc_sha256 *sha, const char *path, const struct stat *info)
{
    g_auto(mc_fd) fd = mc_file_open(path, NULL, NULL);
    char sample[SAMPLE];
    for (off_t at = 0; fd >= 0; at = info->st_size - SAMPLE) {
        ssize_t got = mc_read_at(fd, sample, SAMPLE, (uint64_t)at);
        if (got < 0)
            return false;
        mc_sha256_add(sha, (mc_str){sample, (size_t)got});
        if (at + SAMPLE >= info->st_size)
            return true;
    }
    return false;
}

static bool is_first_sight(GHashTable *seen, const struct stat *info)
{
    return g_hash_table_add(
        seen, g_strdup_printf("%jx:%jx", (uintmax_t)info->st_dev, (uintmax_t)info->st_ino));
}

// NOLINTNEXTLINE(misc-no-recursion): once for each component of a path
static bool add_path(mc_sha256 *sha, const char *path, GHashTable *seen)
{
    struct stat info;
    if (stat(path, &info) < 0 || !has_settled(&info))
        return false;
    mc_sha256_add_part(sha, mc_str_of(path));
    add_info(sha, &info);
    if (!is_first_sight(seen, &info))
        return true;
    if (!S_ISDIR(info.st_mode))
        return add_samples(sha, path, &info);
    g_autoptr(GPtrArray) names = mc_file_list(path, NULL);
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *child = g_build_filename(path, names->pdata[i], NULL);
        if (!add_path(sha, child, seen))
            return false;
    }
    return names != NULL;
}

bool mc_stamp_paths(mc_sha256 *sha, const GPtrArray *paths)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < paths->len; i++)
        if (!add_path(sha, paths->pdata[i], seen))
            return false;
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): once for each component of a path
static void add_shared_path(mc_sha256 *sha, const char *path, GHashTable *seen)
{
    struct stat info;
    mc_sha256_add_part(sha, mc_str_of(path));
    if (stat(path, &info) < 0)
        return;
    if (!S_ISDIR(info.st_mode)) {
        info.st_ino = 0;
        add_info(sha, &info);
        return;
    }
    g_autoptr(GPtrArray) names = is_first_sight(seen, &info) ? mc_file_list(path, NULL) : NULL;
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *child = g_build_filename(path, names->pdata[i], NULL);
        add_shared_path(sha, child, seen);
    }
}

void mc_stamp_shared_paths(mc_sha256 *sha, const GPtrArray *paths)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < paths->len; i++)
        add_shared_path(sha, paths->pdata[i], seen);
}

bool mc_stamp_program(mc_sha256 *sha)
{
    struct stat info;
    if (stat("/proc/self/exe", &info) < 0)
        return false;
    add_info(sha, &info);
    return true;
}
