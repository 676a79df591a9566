#include "archive/ledger/digest.h"

#include "format/json_out.h"

#include <openssl/rand.h>
#include <pthread.h>

mc_sha256 mc_digest_start(const char *tag)
{
    mc_sha256 sha;
    mc_sha256_init(&sha);
    mc_sha256_add_part(&sha, mc_str_of(tag));
    return sha;
}

mc_digest mc_digest_one(const char *tag, mc_str part)
{
    mc_sha256 sha = mc_digest_start(tag);
    mc_sha256_add_part(&sha, part);
    return mc_sha256_finish(&sha);
}

mc_digest mc_digest_two(const char *tag, mc_str first, mc_str second)
{
    mc_sha256 sha = mc_digest_start(tag);
    mc_sha256_add_part(&sha, first);
    mc_sha256_add_part(&sha, second);
    return mc_sha256_finish(&sha);
}

void mc_json_put_digest(GString *out, const char *name, const mc_digest *digest)
{
    mc_json_put_text(out, name, MC_DIGEST_TEXT(digest));
}

bool mc_value_get_digest(const mc_value *object, const char *name, mc_digest *digest)
{
    return mc_unhex(mc_value_get_str(object, name), digest, sizeof *digest);
}

guint mc_digest_hash(gconstpointer digest)
{
    guint hash;
    memcpy(&hash, digest, sizeof hash);
    return hash;
}

gboolean mc_digest_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(mc_digest)) == 0;
}

GHashTable *mc_digest_set_new(void)
{
    return g_hash_table_new_full(mc_digest_hash, mc_digest_equal, g_free, NULL);
}

bool mc_digest_set_add(GHashTable *set, const mc_digest *digest)
{
    return g_hash_table_add(set, g_memdup2(digest, sizeof *digest));
}

void mc_random_fill(void *bytes, size_t size)
{
    if (RAND_bytes(bytes, (int)size) != 1)
        g_error("the system gives no random bytes");
}

/* A snapshot wants a salt for each record, and one call for many costs no more than for one. */
static _Thread_local struct {
    uint8_t bytes[256 * MC_SALT_SIZE];
    size_t left;
} pool;

/* Or a child would hand out the same salts as its parent. Only the thread that forks lives on. */
static void empty_pool(void)
{
    pool.left = 0;
}

static void empty_pool_on_fork(void)
{
    if (pthread_atfork(NULL, NULL, empty_pool) != 0)
        g_error("out of memory");
}

static void fill_pool(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, empty_pool_on_fork);
    mc_random_fill(pool.bytes, sizeof pool.bytes);
    pool.left = sizeof pool.bytes;
}

mc_salt mc_salt_new(void)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    if (pool.left == 0)
        fill_pool();
    pool.left -= MC_SALT_SIZE;
    mc_salt salt = {0};
    for (size_t i = 0; i < MC_SALT_SIZE; i++)
        salt.text[i] = digits[pool.bytes[pool.left + i] & (i + 1 < MC_SALT_SIZE ? 0x3f : 0x30)];
    return salt;
}
