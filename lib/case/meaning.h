/* The language model, as a command or the interface comes by it. */
#pragma once
#include "archive/list/list.h"
#include "meaning/meaning.h"
#include "store/estate.h"

typedef struct {
    enum { MC_MEANING_AS_CONFIGURED, MC_MEANING_ON, MC_MEANING_OFF } use;
    mc_time budget; /* 0 for the config's, or none */
    mc_depth depth; /* an audit needs MC_DEPTH_MIDDLE */
} mc_meaning_wish;

/* `*meaning` is NULL if neither the wish nor the config asks for it. `archive`, which holds the
 * config and the cache, may be NULL. Fails if the model is asked for, and missing or wrong. */
bool mc_case_open_meaning(const mc_archive *archive, mc_meaning_wish wish, mc_meaning **meaning,
                          GError **error);
/* The same for a trace, whose review must not shrink because a flag was left out: once the archive
 * has a cache, an installed model is used unless the wish or the config says no. */
bool mc_case_resume_meaning(const mc_archive *archive, mc_meaning_wish wish, mc_meaning **meaning,
                            GError **error);
/* As the first, keeping no cache in the archive. */
bool mc_case_open_passing_meaning(const mc_archive *archive, mc_meaning_wish wish,
                                  mc_meaning **meaning, GError **error);

/* Gives a gist to each entry that lacks one and whose text the archive still holds, and adds their
 * number to `*added`. `change` is as for mc_list_add(). */
bool mc_case_complete_gists(mc_archive *archive, mc_list *list, mc_change *change,
                            mc_meaning *meaning, size_t *added, GError **error);
