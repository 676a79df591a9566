/* Returns a store's text files to the very bytes that a snapshot had, where the edits of its
 * records would not. Private to lib/recover. */
#pragma once
#include "archive/list/matcher.h"
#include "archive/snapshot/frame.h"
#include "recover/plan/plan.h"

typedef struct {
    mc_store *store;   /* the live one */
    mc_frames *frames; /* as it was */
    unsigned snapshot;
    uint64_t sum;        /* of mc_record_version_hash(), over the records that its text files had */
    const GArray *edits; /* the plan's to its records, once they are complete */
    bool is_broken;      /* its files are gone or damaged, so that its records cannot be edited */
} mc_rewrite;

/* Adds whole-file edits to the plan, whose edits of records are complete. `left_out` (mc_edit) are
 * the reverse of those that a rollback would make if nothing were invalidated or erased. Where it
 * cannot be done, the plan gets a note, and loses its edits to a broken store. `matcher` is of the
 * plan's list. */
bool mc_plan_rewrite(mc_plan *plan, const mc_rewrite *rewrite, const GArray *left_out,
                     mc_list_matcher *matcher, GError **error);

/* For a store of which only some records go back: notes each file that now lacks text of its frame,
 * since a record may land under another heading. */
bool mc_plan_note_frames(mc_plan *plan, const mc_rewrite *rewrite, GError **error);
