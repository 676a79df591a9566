/* An imprint recognises a few tokens inside any text, however they are spaced, punctuated or cased,
 * without holding them. It is frozen under MC_IMPRINT_SCHEME, as fingerprints are under theirs. */
#pragma once
#include "base/hash.h"
#include "text/text.h"

#define MC_IMPRINT_SCHEME "mc-value-1"

enum { MC_IMPRINT_SHORTEST = 5, MC_IMPRINT_LONGEST = 4096 };

/* Of the tokens run together. Store every field. */
typedef struct {
    uint32_t bytes;
    uint32_t anchor;  /* 16 bits of a hash of the first eight bytes, and then 16 of one of all */
    mc_digest digest; /* SHA-256 of the salt and the bytes */
} mc_imprint;

/* Of the tokens from `first` up to `end`. False if they are too short or too long. */
bool mc_imprint_make(const mc_text *text, size_t first, size_t end, mc_str salt,
                     mc_imprint *imprint);

/* The cost of a search hardly depends on how many imprints there are. Threads may share a set. */
typedef struct mc_imprints mc_imprints;

mc_imprints *mc_imprints_new(void);
void mc_imprints_free(mc_imprints *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_imprints, mc_imprints_free)

/* `imprint` and `salt` are lent for as long as the set. One that is `loose` is also found before a
 * Korean ending, and in a text that has it once its Latin letters have lost their accents. */
void mc_imprints_add(mc_imprints *set, const mc_imprint *imprint, mc_str salt, uint32_t id,
                     bool loose);
bool mc_imprints_is_empty(const mc_imprints *set);

/* Replaces the contents of `ids` (uint32_t) with those that `text` holds as whole tokens, each
 * once. `scratch` is the calling thread's, and is reused. */
bool mc_imprints_find(const mc_imprints *set, const mc_text *text, GString *scratch, GArray *ids);
