/* The gists of the sentences that have been embedded, by their hashes. The file only grows, by
 * whole entries, so work that is interrupted is not lost. Where it cannot be read or written, they
 * are kept in memory. Private to lib/meaning. */
#pragma once
#include "meaning/gist.h"

typedef struct {
    uint64_t low, high;
} mc_sentence_key;

typedef struct mc_gist_cache mc_gist_cache;

/* `folder` may be NULL, or not yet exist. */
mc_gist_cache *mc_gist_cache_open(const char *folder, mc_depth depth);
void mc_gist_cache_free(mc_gist_cache *cache);

mc_sentence_key mc_gist_cache_key(const mc_gist_cache *cache, mc_str sentence);
/* Lent until the next addition; NULL if it is not there. */
const mc_gist *mc_gist_cache_find(const mc_gist_cache *cache, mc_sentence_key key);
void mc_gist_cache_add(mc_gist_cache *cache, const mc_sentence_key *keys, const mc_gist *gists,
                       size_t count);
size_t mc_gist_cache_size(const mc_gist_cache *cache);
/* Whether additions reach the file. */
bool mc_gist_cache_lasts(const mc_gist_cache *cache);
