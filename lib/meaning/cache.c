/* The file is a random seed, and then entries. With the seed unknown to them, the writers of two
 * sentences cannot make one pass for the other. */
#include "meaning/cache.h"
#include "os/file.h"
#include "os/owner.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

typedef struct {
    mc_gist gist;
    mc_sentence_key key; /* last, so that a write cut short by a crash leaves none */
} entry;

struct mc_gist_cache {
    int fd; /* -1 unless it can be written */
    uint64_t seed;
    void *map;
    size_t map_size, mapped; /* bytes, and entries */
    GArray *added;           /* of entry */
    mc_intmap numbers;       /* a key's low half -> 1 + its place among the mapped and the added */
};

static const entry *entry_at(const mc_gist_cache *cache, size_t number)
{
    const entry *first = (const void *)((const uint64_t *)cache->map + !!cache->map);
    return number < cache->mapped ? &first[number]
                                  : &g_array_index(cache->added, entry, number - cache->mapped);
}

/* With the lock held. Returns the length of the file's whole entries, or -1. */
static off_t whole_length(int fd)
{
    struct stat info;
    if (fstat(fd, &info) < 0)
        return -1;
    off_t entries = info.st_size - (off_t)sizeof(uint64_t);
    return entries < 0 ? 0 : info.st_size - entries % (off_t)sizeof(entry);
}

static void map_file(mc_gist_cache *cache, int fd)
{
    flock(fd, LOCK_EX);
    off_t length = whole_length(fd);
    if (length == 0 && pwrite(fd, &cache->seed, sizeof cache->seed, 0) == sizeof cache->seed)
        length = sizeof cache->seed;
    flock(fd, LOCK_UN);
    void *map = length > 0 ? mmap(NULL, (size_t)length, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0)
                           : MAP_FAILED;
    if (map == MAP_FAILED)
        return;
    cache->map = map;
    cache->map_size = (size_t)length;
    cache->mapped = cache->map_size / sizeof(entry);
    cache->seed = *(const uint64_t *)map;
    for (size_t i = 0; i < cache->mapped; i++)
        mc_intmap_set(&cache->numbers, entry_at(cache, i)->key.low, i + 1);
}

mc_gist_cache *mc_gist_cache_open(const char *folder, mc_depth depth)
{
    mc_gist_cache *cache = g_new(mc_gist_cache, 1);
    *cache = (mc_gist_cache){.fd = -1,
                             .seed = (uint64_t)g_random_int() << 32 | g_random_int(),
                             .added = g_array_new(FALSE, FALSE, sizeof(entry))};
    if (!folder)
        return cache;
    g_autofree char *parent = g_path_get_dirname(folder);
    g_auto(mc_owner_rights) rights = mc_owner_rights_for(parent);
    g_autofree char *path = g_build_filename(folder, mc_gist_scheme(depth), NULL);
    mkdir(folder, 0700);
    int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    g_auto(mc_fd) reader = fd < 0 ? mc_file_open(path, NULL, NULL) : -1;
    if (fd >= 0 || reader >= 0)
        map_file(cache, MAX(fd, reader));
    if (cache->map)
        cache->fd = fd;
    else if (fd >= 0)
        close(fd);
    return cache;
}

void mc_gist_cache_free(mc_gist_cache *cache)
{
    if (!cache)
        return;
    if (cache->map)
        munmap(cache->map, cache->map_size);
    if (cache->fd >= 0)
        close(cache->fd);
    g_array_unref(cache->added);
    mc_intmap_clear(&cache->numbers);
    g_free(cache);
}

mc_sentence_key mc_gist_cache_key(const mc_gist_cache *cache, mc_str sentence)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(sentence.ptr, sentence.len, cache->seed);
    return (mc_sentence_key){hash.low64, hash.high64};
}

const mc_gist *mc_gist_cache_find(const mc_gist_cache *cache, mc_sentence_key key)
{
    uint64_t number = mc_intmap_get(&cache->numbers, key.low);
    const entry *found = number ? entry_at(cache, number - 1) : NULL;
    return found && found->key.high == key.high ? &found->gist : NULL;
}

static void append(mc_gist_cache *cache, const entry *entries, size_t count)
{
    flock(cache->fd, LOCK_EX);
    off_t length = whole_length(cache->fd);
    bool done = length > 0 && lseek(cache->fd, length, SEEK_SET) == length &&
                mc_write_all(cache->fd, (mc_str){(const char *)entries, count * sizeof *entries});
    flock(cache->fd, LOCK_UN);
    if (done)
        return;
    close(cache->fd);
    cache->fd = -1;
}

void mc_gist_cache_add(mc_gist_cache *cache, const mc_sentence_key *keys, const mc_gist *gists,
                       size_t count)
{
    guint first = cache->added->len;
    for (size_t i = 0; i < count; i++) {
        g_array_append_vals(cache->added, &(entry){gists[i], keys[i]}, 1);
        mc_intmap_set(&cache->numbers, keys[i].low, mc_gist_cache_size(cache));
    }
    if (cache->fd >= 0 && count)
        append(cache, &g_array_index(cache->added, entry, first), count);
}

size_t mc_gist_cache_size(const mc_gist_cache *cache)
{
    return cache->mapped + cache->added->len;
}

bool mc_gist_cache_lasts(const mc_gist_cache *cache)
{
    return cache->fd >= 0;
}
