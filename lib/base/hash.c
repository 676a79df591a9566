#include "base/hash.h"

#include <xxhash.h>

void mc_sha256_init(mc_sha256 *sha)
{
    SHA256_Init(sha);
}

void mc_sha256_add(mc_sha256 *sha, mc_str bytes)
{
    SHA256_Update(sha, bytes.ptr, bytes.len);
}

void mc_sha256_add_part(mc_sha256 *sha, mc_str bytes)
{
    guint64 len = GUINT64_TO_BE(bytes.len);
    SHA256_Update(sha, &len, sizeof len);
    mc_sha256_add(sha, bytes);
}

mc_digest mc_sha256_finish(mc_sha256 *sha)
{
    mc_digest digest;
    SHA256_Final(digest.bytes, sha);
    return digest;
}

mc_digest mc_sha256_of(mc_str bytes)
{
    mc_sha256 sha;
    mc_sha256_init(&sha);
    mc_sha256_add(&sha, bytes);
    return mc_sha256_finish(&sha);
}

char *mc_hex(const void *bytes, size_t len, char *out)
{
    static const char digits[] = "0123456789abcdef";
    const uint8_t *in = bytes;
    for (size_t i = 0; i < len; i++) {
        out[2 * i] = digits[in[i] >> 4];
        out[2 * i + 1] = digits[in[i] & 15];
    }
    out[2 * len] = '\0';
    return out;
}

bool mc_unhex(mc_str hex, void *bytes, size_t len)
{
    uint8_t *out = bytes;
    if (hex.len != 2 * len)
        return false;
    for (size_t i = 0; i < len; i++) {
        int high = g_ascii_xdigit_value(hex.ptr[2 * i]);
        int low = g_ascii_xdigit_value(hex.ptr[2 * i + 1]);
        if (high < 0 || low < 0)
            return false;
        out[i] = (uint8_t)(high << 4 | low);
    }
    return true;
}

uint64_t mc_hash(mc_str bytes)
{
    static gsize seed;
    if (g_once_init_enter(&seed))
        g_once_init_leave(&seed, (gsize)((uint64_t)g_random_int() << 32 | g_random_int() | 1));
    return XXH3_64bits_withSeed(bytes.ptr, bytes.len, seed);
}

guint mc_str_key_hash(gconstpointer key)
{
    return (guint)mc_hash(*(const mc_str *)key);
}

gboolean mc_str_key_equal(gconstpointer a, gconstpointer b)
{
    return mc_str_equal(*(const mc_str *)a, *(const mc_str *)b);
}

GHashTable *mc_str_table_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(mc_str_key_hash, mc_str_key_equal, g_free, free_value);
}

GHashTable *mc_str_lists_new(void)
{
    return mc_str_table_new((GDestroyNotify)g_ptr_array_unref);
}

void mc_str_lists_add(GHashTable *table, mc_str key, const void *item)
{
    GPtrArray *list = g_hash_table_lookup(table, &key);
    if (!list) {
        list = g_ptr_array_new();
        g_hash_table_insert(table, mc_str_key(key), list);
    }
    g_ptr_array_add(list, (gpointer)item);
}

const GPtrArray *mc_str_lists_get(GHashTable *table, mc_str key)
{
    static const GPtrArray none;
    return g_hash_table_lookup(table, &key) ?: &none;
}

mc_str *mc_str_key(mc_str s)
{
    mc_str *key = g_malloc0(sizeof *key + s.len + 1);
    if (s.len)
        memcpy(key + 1, s.ptr, s.len);
    *key = (mc_str){(const char *)(key + 1), s.len};
    return key;
}
