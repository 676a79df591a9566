/* SHA-256 for what must not be forged, and a seeded hash for tables keyed by hostile text. */
#pragma once
#include "base/intmap.h"
#include "base/str.h"

/* The low-level calls take half the time of EVP on short records. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

typedef struct {
    uint8_t bytes[SHA256_DIGEST_LENGTH];
} mc_digest;

typedef SHA256_CTX mc_sha256;

void mc_sha256_init(mc_sha256 *sha);
void mc_sha256_add(mc_sha256 *sha, mc_str bytes);
/* Adds the length as 8 big-endian bytes and then the bytes, so that parts cannot run together. */
void mc_sha256_add_part(mc_sha256 *sha, mc_str bytes);
mc_digest mc_sha256_finish(mc_sha256 *sha);
mc_digest mc_sha256_of(mc_str bytes);

/* Writes 2 * `len` lower-case digits and a NUL; returns `out`. */
char *mc_hex(const void *bytes, size_t len, char *out);
/* False unless `hex` is exactly 2 * `len` digits. */
bool mc_unhex(mc_str hex, void *bytes, size_t len);

/* Seeded anew in each process: never store it, and never let it decide an order of output. */
uint64_t mc_hash(mc_str bytes);

/* Extends the hash of a sequence by one more member. */
static inline uint64_t mc_hash_chain(uint64_t sequence, uint64_t next)
{
    uint64_t mixed = ((sequence << 23 | sequence >> 41) + next) * 0x9e3779b97f4a7c15;
    return mixed ^ mixed >> 32;
}

/* A table whose keys are `mc_str *` from mc_str_key(), which it frees. Look up with `&str`. */
GHashTable *mc_str_table_new(GDestroyNotify free_value);
mc_str *mc_str_key(mc_str s);
/* For any other container of `mc_str *`. */
guint mc_str_key_hash(gconstpointer key);
gboolean mc_str_key_equal(gconstpointer a, gconstpointer b);

/* Such a table with a GPtrArray of lent items under each key. */
GHashTable *mc_str_lists_new(void);
void mc_str_lists_add(GHashTable *table, mc_str key, const void *item);
/* The items under `key`, which may be none. */
const GPtrArray *mc_str_lists_get(GHashTable *table, mc_str key);
