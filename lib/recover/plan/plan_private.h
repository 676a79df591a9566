/* What the parts of the repair engine share. */
#pragma once
#include "recover/plan/edit_groups.h"
#include "recover/plan/plan.h"

/* What to do about an unfinished operation of this kind. */
const char *mc_operation_advice(const char *kind);

/* mc_plan_new(), even while an operation is pending. */
mc_plan *mc_plan_begin(const mc_plan_context *context, const char *kind, GError **error);

/* mc_plan_read(), told outright whether to take a snapshot. */
bool mc_plan_read_stores(mc_plan *plan, const GPtrArray *stores, bool snapshot, mc_sink sink,
                         void *data, GError **error);

/* Adds to the last read those of `records` that lie in `stores` as rows, and are no record to a
 * read: see mc_tables_find_saved(). `sink`, which may be NULL, gets what is found. */
bool mc_plan_find_rows(mc_plan *plan, const GPtrArray *stores, const GPtrArray *records,
                       mc_sink sink, void *data, GError **error);
/* The same for the plan's own edits. */
bool mc_plan_count_rows(mc_plan *plan, const GPtrArray *stores, GError **error);

/* The two halves of mc_plan_check(). `revise` is mc_tables_follow() or mc_tables_regroup(). */
typedef bool (*mc_revise_fn)(mc_store *store, GArray *edits, const mc_follow_output *out,
                             GError **error);
bool mc_plan_check_stores(mc_plan *plan, GError **error);
bool mc_plan_revise(mc_plan *plan, mc_revise_fn revise, GError **error);

/* Carries the plan out on a private copy of each store, and proves it there. */
bool mc_plan_rehearse(mc_plan *plan, GError **error);

/* Edits that an operation saved, on their way into a new plan. */
typedef struct {
    const mc_operation *operation;
    GArray *edits;    /* of mc_edit, as saved, with the plan's records */
    GPtrArray *noted; /* of mc_record: saved for their list entries, and never in a store */
    size_t unrecoverable;
} mc_journal;

mc_journal *mc_journal_load(mc_plan *plan, const mc_operation *operation, GError **error);
void mc_journal_free(mc_journal *journal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_journal, mc_journal_free)

/* Adds to the operation's details what a later mc_plan_reconcile() needs: how many records equal to
 * an edited one, or with its key, stood beside it. Goes by the last read. */
void mc_journal_note_twins(mc_plan *plan);

/* A change that is wanted, whether or not it has been made already. */
typedef struct {
    mc_edit edit;
    const mc_operation *source; /* that saved its records */
    bool reversed;              /* against how it saved them */
} mc_wanted_edit;

/* Reads the stores, and adds to the plan each of `wanted_edits` (mc_wanted_edit) that is still to
 * be done. Where something else has written the record since, it goes to `changed` instead, and its
 * copies are left alone with it. Unless `skip_changed`, that fails with MC_ERROR_CONFLICT. */
bool mc_plan_reconcile(mc_plan *plan, const GArray *wanted_edits, bool skip_changed,
                       GError **error);

/* Takes out of `edits` each that would put back what the list, less the plan's `revoke`, still
 * matches, together with the edits to that record's copies. Each element
 * starts with an mc_edit. Fails if the list has entries that cannot be applied. */
bool mc_plan_withhold(mc_plan *plan, GArray *edits, GError **error);

/* Plans putting back what these entries (mc_invalidation) were made for, and revoking them. Records
 * that an earlier release had to withhold come along if nothing matches them any more.
 * `wanted_edits` may hold further ones. */
bool mc_plan_release_entries(mc_plan *plan, const GPtrArray *entries, GArray *wanted_edits,
                             bool skip_changed, GError **error);

/* The mc_invalidation of each record in quarantine. */
GPtrArray *mc_plan_quarantined_entries(const mc_plan *plan);

/* The mc_record that each of `entries` (mc_invalidation) was made for, as its operation saved it.
 */
GPtrArray *mc_entries_saved_records(mc_archive *archive, const GPtrArray *entries, GError **error);

/* Sets the plan to rebuild and scrub `store` after its edits. */
void mc_plan_scrub(mc_plan *plan, mc_store *store);
