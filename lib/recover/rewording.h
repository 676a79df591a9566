/* What a record becomes when it is corrected or taken out. Nothing here touches a store. */
#pragma once
#include "store/record.h"

/* What `record` would be with this text and vector; an unknown vector stays as it is. Fails with
 * MC_ERROR_UNSUPPORTED where it cannot be changed in place. */
mc_record *mc_record_reworded(const mc_record *record, mc_str text, mc_str vector, GError **error);

/* The same with another owner. */
mc_record *mc_record_assigned(const mc_record *record, mc_str owner, GError **error);

typedef enum {
    MC_REMOVAL_WHOLE,       /* it goes */
    MC_REMOVAL_NOTICE,      /* it is a tool call or result, and a notice takes its place */
    MC_REMOVAL_PLACEHOLDER, /* the same notice, for what is known by its place */
    MC_REMOVAL_UNPAIRS,     /* it is one, but cannot be reworded, so it goes */
    MC_REMOVAL_SHIFTS,      /* the same, for what is known by its place */
    MC_REMOVAL_DONE,        /* it is such a notice already */
} mc_removal;

/* How `record`, which must be fresh from its store, is taken out. `*notice` is set only with
 * MC_REMOVAL_NOTICE and MC_REMOVAL_PLACEHOLDER. */
mc_removal mc_removal_of(const mc_record *record, mc_record **notice);

/* The same where all of its owner's records go, so that no conversation is left to resume. */
mc_removal mc_removal_with_owner(const mc_record *record, mc_record **notice);

/* What the user should be told of such a removal, as a sentence; or NULL. */
const char *mc_removal_note(mc_removal removal);

/* A cell of a row of users with a notice of its own, since a column of addresses is often unique.
 * NULL if it is a notice already, cannot be changed, or has no room for one. */
mc_record *mc_record_blanked(const mc_record *cell);
