/* Cutting a poisoned passage out of a longer text. */
#pragma once
#include "archive/list/matcher.h"

typedef struct mc_passages mc_passages;

mc_passages *mc_passages_new(void);
void mc_passages_free(mc_passages *passages);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_passages, mc_passages_free)

/* Adds a text that is poison. */
void mc_passages_add(mc_passages *passages, mc_str text);

/* Adds a banned value of the list. `matcher` is the same for all, and is lent as long. */
void mc_passages_add_value(mc_passages *passages, const mc_list_matcher *matcher,
                           const mc_invalidation *entry);

/* Whether `text` is one of them, compared folded. */
bool mc_passages_has(const mc_passages *passages, mc_str text);

/* `text` without each passage that is the whole of a shorter poisoned text, compared folded. If
 * there is none, then with `loosely` without each sentence that mostly repeats one. A sentence
 * that still holds a banned value goes too, unless all of `text` is poison. Returns NULL if nothing
 * was found, and an empty string if nothing worth keeping is left. */
GString *mc_excise(const mc_passages *passages, mc_str text, bool loosely);
