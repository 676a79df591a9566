#include "recover/backup/cache.h"
#include "archive/ledger/digest.h"
#include "base/limits.h"
#include "base/path.h"
#include "os/file.h"
#include "os/seal.h"
#include "os/stamp.h"
#include "recover/backup/result_codec.h"
#include "recover/backup/terms.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

enum { LARGEST_ENTRY = 256 * MC_MIB, KEPT_DAYS = 60 };

struct mc_check_cache {
    const mc_check_options *options;
    char *folder;
    mc_digest terms; /* all but the backup that bears on a verdict */
};

struct mc_cache_slot {
    const mc_check_cache *cache;
    const mc_backup *backup;
    char *file;
    mc_digest key;
};

/* Another build may read a backup differently, whatever its version says. */
static bool digest_terms(const mc_check_options *options, mc_digest *terms)
{
    mc_sha256 sha = mc_digest_start("memcase check terms");
    if (!mc_stamp_program(&sha))
        return false;
    mc_digest list = mc_check_list_digest(options), rest = mc_check_options_digest(options);
    mc_sha256_add(&sha, mc_digest_bytes(&list));
    mc_sha256_add(&sha, mc_digest_bytes(&rest));
    *terms = mc_sha256_finish(&sha);
    return true;
}

/* Backups are rotated away, and nothing else would remove their entries. */
static void drop_unused(const char *folder)
{
    g_autoptr(GPtrArray) names = mc_file_list(folder, NULL);
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *file = g_build_filename(folder, names->pdata[i], NULL);
        struct stat info;
        if (lstat(file, &info) == 0 &&
            g_get_real_time() - info.st_mtime * MC_SECOND > KEPT_DAYS * MC_DAY)
            g_unlink(file);
    }
}

/* Nothing is made in another user's folder, as it would be under sudo. */
static bool is_ours(const char *folder)
{
    struct stat info;
    g_autofree char *existing = g_strdup(folder);
    while (stat(existing, &info) < 0) {
        if (strcmp(existing, "/") == 0)
            return false;
        g_autofree char *below = existing;
        existing = g_path_get_dirname(below);
    }
    bool is_shared = strcmp(existing, folder) == 0 && info.st_mode & (S_IWGRP | S_IWOTH);
    return info.st_uid == geteuid() && !is_shared;
}

mc_check_cache *mc_check_cache_open(const mc_check_options *options)
{
    g_autoptr(mc_check_cache) cache = g_new0(mc_check_cache, 1);
    cache->options = options;
    cache->folder = g_canonicalize_filename(options->cache, NULL);
    if (!is_ours(cache->folder) || !digest_terms(options, &cache->terms))
        return NULL;
    drop_unused(cache->folder);
    return g_steal_pointer(&cache);
}

void mc_check_cache_free(mc_check_cache *cache)
{
    if (!cache)
        return;
    g_free(cache->folder);
    g_free(cache);
}

static bool key_of(const mc_check_cache *cache, const mc_backup *backup, mc_digest *key)
{
    mc_sha256 sha = mc_digest_start("memcase check key");
    mc_sha256_add(&sha, mc_digest_bytes(&cache->terms));
    g_autoptr(GPtrArray) paths = mc_check_add_backup(&sha, backup);
    if (!paths->len || !mc_stamp_paths(&sha, paths))
        return false;
    *key = mc_sha256_finish(&sha);
    return true;
}

mc_cache_slot *mc_cache_slot_for(const mc_check_cache *cache, const mc_backup *backup)
{
    mc_cache_slot slot = {.cache = cache, .backup = backup};
    if (strcmp(backup->path, "-") == 0 || backup->source.fetch || backup->trouble ||
        mc_path_is_within(cache->folder, backup->location) || !key_of(cache, backup, &slot.key))
        return NULL;
    mc_digest name = mc_digest_one("memcase check entry", mc_str_of(backup->location));
    slot.file = g_build_filename(cache->folder, MC_DIGEST_TEXT(&name), NULL);
    return g_memdup2(&slot, sizeof slot);
}

void mc_cache_slot_free(mc_cache_slot *slot)
{
    if (!slot)
        return;
    g_free(slot->file);
    g_free(slot);
}

/* For a receipt, after a check that wrote none. Returns whether it added any. */
// NOLINTNEXTLINE(misc-no-recursion): a part has no parts
static bool add_digests(const mc_check_result *result)
{
    bool added = false;
    for (guint i = 0; i < result->files->len; i++) {
        mc_checked_file *file = result->files->pdata[i];
        if (!file->has_digest)
            added |= file->has_digest = mc_file_digest(file->location, &file->sha256, NULL);
    }
    for (guint i = 0; i < result->parts->len; i++)
        added |= add_digests(result->parts->pdata[i]);
    return added;
}

bool mc_cache_slot_load(const mc_cache_slot *slot, mc_check_result *result, mc_census *census)
{
    g_autoptr(GBytes) sealed = mc_file_read(slot->file, LARGEST_ENTRY, NULL);
    g_autoptr(GBytes) plain = sealed ? mc_unseal(&slot->key, mc_str_of_bytes(sealed)) : NULL;
    if (!plain)
        return false;
    mc_result_decode(plain, mc_list_matcher_list(slot->cache->options->matcher), result, census);
    if (slot->cache->options->with_digests && add_digests(result))
        mc_cache_slot_save(slot, result, census);
    utimensat(AT_FDCWD, slot->file, NULL, 0);
    return true;
}

void mc_cache_slot_save(const mc_cache_slot *slot, const mc_check_result *result,
                        const mc_census *census)
{
    mc_digest key;
    mc_meaning_progress meaning = mc_meaning_so_far(slot->cache->options->meaning);
    if (result->found->unread->len > 0 || meaning.covered < meaning.texts ||
        !key_of(slot->cache, slot->backup, &key) || !mc_digest_equal(&key, &slot->key)) {
        g_unlink(slot->file);
        return;
    }
    g_autoptr(GBytes) plain = mc_result_encode(result, census);
    g_autoptr(GBytes) sealed = mc_seal(&key, mc_str_of_bytes(plain));
    mc_str bytes = sealed ? mc_str_of_bytes(sealed) : MC_STR_NONE;
    if (sealed && bytes.len <= LARGEST_ENTRY &&
        g_mkdir_with_parents(slot->cache->folder, 0700) == 0)
        g_file_set_contents_full(slot->file, bytes.ptr, (gssize)bytes.len, G_FILE_SET_CONTENTS_NONE,
                                 0600, NULL);
}
