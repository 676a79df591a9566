/* Digests and salts, as the archive's formats use them. */
#pragma once
#include "base/hash.h"
#include "format/value.h"

/* Starts a digest of a tag and further parts, each added with mc_sha256_add_part(). */
mc_sha256 mc_digest_start(const char *tag);
/* The digest of a tag and one or two parts. */
mc_digest mc_digest_one(const char *tag, mc_str part);
mc_digest mc_digest_two(const char *tag, mc_str first, mc_str second);

static inline mc_str mc_digest_bytes(const mc_digest *digest)
{
    return (mc_str){(const char *)digest->bytes, sizeof digest->bytes};
}

/* Text that lives to the end of the enclosing block. */
#define MC_DIGEST_TEXT(digest) mc_hex((digest), sizeof(mc_digest), (char[65]){0})

void mc_json_put_digest(GString *out, const char *name, const mc_digest *digest);
/* False unless the member is 64 hexadecimal digits. */
bool mc_value_get_digest(const mc_value *object, const char *name, mc_digest *digest);

/* For tables keyed by `mc_digest *`. */
guint mc_digest_hash(gconstpointer digest);
gboolean mc_digest_equal(gconstpointer a, gconstpointer b);
/* An empty set of digests, and adding a copy of one. False if it was there already. */
GHashTable *mc_digest_set_new(void);
bool mc_digest_set_add(GHashTable *set, const mc_digest *digest);

/* 128 random bits as 22 characters of unpadded URL-safe base64. */
#define MC_SALT_SIZE 22
typedef struct {
    char text[MC_SALT_SIZE + 1];
} mc_salt;

mc_salt mc_salt_new(void);
/* Aborts if the system has no randomness to give. */
void mc_random_fill(void *bytes, size_t size);
