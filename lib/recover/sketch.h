/* A store's text files as they are to become, worked out in a scratch folder. Private to
 * lib/recover. */
#pragma once
#include "recover/plan/plan.h"

typedef struct mc_sketch mc_sketch;

/* It has no files yet. */
mc_sketch *mc_sketch_new(mc_store *store, GError **error);
void mc_sketch_free(mc_sketch *sketch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_sketch, mc_sketch_free)

/* Gives it a file; with unknown `bytes`, only the name of one that edits may make. */
bool mc_sketch_put(mc_sketch *sketch, const char *name, mc_str bytes, mode_t mode, GError **error);
/* Gives it the store's text files as they are. */
bool mc_sketch_copy(mc_sketch *sketch, GError **error);
/* Makes those of `edits` (mc_edit) that are to the store's text files. */
bool mc_sketch_apply(mc_sketch *sketch, const GArray *edits, GError **error);

/* Its own store, with the files that it has now; lent until its next call. */
mc_store *mc_sketch_store(mc_sketch *sketch);
/* Whether it reads in full, and its records' mc_record_version_hash() add up to `sum`. */
bool mc_sketch_reads_as(mc_sketch *sketch, uint64_t sum);
/* Whether the two have the same files, byte for byte. NULL for `b` is the store itself. */
bool mc_sketch_equals(const mc_sketch *a, const mc_sketch *b);

/* Adds to the plan an edit of each whole file in which the store differs from the sketch. */
bool mc_sketch_plan(const mc_sketch *sketch, mc_plan *plan, GError **error);

/* Whether the record lies in a file that a sketch of its store can have. */
bool mc_sketch_takes(const mc_store *store, const mc_record *record);

/* Lets whole-file edits reach a store that is gone, or no longer of its `format`, and tells it of
 * the file `name`. False if that is no format of files that are written anew. */
bool mc_plan_revive(mc_plan *plan, mc_store *store, const char *format, const char *name);
