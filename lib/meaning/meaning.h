/* Texts compared by meaning, sentence by sentence. Each distinct sentence is embedded once. The
 * model is loaded only when a sentence is not in the cache. Use a handle from one thread at a time.
 */
#pragma once
#include "base/error.h"
#include "base/time.h"
#include "meaning/gist.h"

typedef struct mc_meaning mc_meaning;

typedef struct {
    const char *cache; /* a folder; NULL keeps nothing beyond this handle */
    /* How long mc_meaning_each() may spend on new sentences, over all its calls; 0 for no limit. */
    mc_time budget;
    mc_depth depth;
} mc_meaning_options;

/* Fails as mc_model_verify() does, and if OpenBLAS is missing. */
mc_meaning *mc_meaning_open(const mc_meaning_options *options, GError **error);
/* Whether a handle of this depth has been opened with this folder as its cache. */
bool mc_meaning_was_used(const char *cache, mc_depth depth);
void mc_meaning_free(mc_meaning *meaning);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_meaning, mc_meaning_free)

/* The gists of whole texts, or of the first 128 tokens of each, whatever the budget. */
bool mc_meaning_gists(mc_meaning *meaning, const mc_str *texts, size_t count, mc_gist *gists,
                      GError **error);

typedef struct {
    size_t count;
    mc_str (*text)(size_t index, void *data); /* valid for the whole call; may be empty */
    /* Optional: orders texts whose sentences are not all in the cache; the highest go first. */
    double (*likelihood)(size_t index, void *data);
    /* Optional: is given each sentence, which is a part of its text, in any order. */
    void (*take)(size_t index, mc_str sentence, const mc_gist *gist, void *data);
    /* Optional: a sentence that it is true of is neither embedded nor taken. */
    bool (*skips)(mc_str sentence, void *data);
    void *data;
    bool unsplit; /* each text counts as one sentence */
} mc_meaning_texts;

/* Running out of budget is no failure. What was embedded stays in the cache even if it fails. */
bool mc_meaning_each(mc_meaning *meaning, const mc_meaning_texts *texts, GError **error);

/* Adds to the cache those sentences of `texts` that it lacks and that were embedded elsewhere:
 * `known` returns the gist of one, or NULL. Returns how many. */
uint64_t mc_meaning_learn(mc_meaning *meaning, const mc_meaning_texts *texts,
                          const mc_gist *(*known)(mc_str sentence, void *data), void *data);

/* Over all calls of mc_meaning_each(). */
typedef struct {
    bool checked;            /* false, like all the rest, without a handle */
    uint64_t texts, covered; /* those with a sentence, and those of which none was left out */
    uint64_t embedded;       /* sentences that were not in the cache */
    uint64_t unknown;        /* for the caller: what it could not ask about */
} mc_meaning_progress;

/* `meaning` may be NULL. */
mc_meaning_progress mc_meaning_so_far(const mc_meaning *meaning);
/* For a handle that serves one request after another: starts the count and the budget anew, and
 * keeps a cache that is only in memory from growing without end. */
void mc_meaning_renew(mc_meaning *meaning);
/* How many sentences the cache holds, and whether it is saved. */
size_t mc_meaning_cached(const mc_meaning *meaning, bool *lasts);
