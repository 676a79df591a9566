/* Operations: changes to stores, saved before they are made so that they can be finished after a
 * crash and undone later. Each step is one ledger entry, and goes into a change of the caller's, so
 * that list entries and verdicts become durable together with it:
 *
 *     g_autoptr(mc_change) change = mc_change_new(archive, "quarantine", reason, error);
 *     unsigned number = mc_operation_begin(change, details, edits, count, error);
 *     mc_list_add(list, change, record, &(mc_list_request){.operation = number, ...}, error);
 *     mc_change_commit(change, error);
 *     ... edit the stores ...
 *     mc_operation_end(next_change, number, MC_OPERATION_DONE, NULL, error); */
#pragma once
#include "archive/ledger/ledger.h"
#include "store/edit.h"
#include "store/estate.h"

typedef enum { MC_OPERATION_PENDING, MC_OPERATION_DONE, MC_OPERATION_ABANDONED } mc_operation_state;

const char *mc_operation_state_name(mc_operation_state state);

/* Lent for as long as the archive is open, and brought up to date by mc_operations(). */
typedef struct {
    unsigned number;  /* from 1 */
    const char *kind; /* the action of the change that began it */
    mc_operation_state state;
    const mc_entry *begun, *ended; /* who, when, how long, and the reason; `ended` may be NULL */
    size_t edit_count;
    const mc_value *details, *outcome; /* as given at the beginning and the end; may be NULL */
} mc_operation;

/* Every mc_operation, oldest first. */
const GPtrArray *mc_operations(mc_archive *archive, GError **error);
/* Fails with MC_ERROR_NOT_FOUND. */
const mc_operation *mc_operation_find(mc_archive *archive, unsigned number, GError **error);

/* Whether the entry begins a quarantine that was more than housekeeping. */
bool mc_entry_is_quarantine(mc_archive *archive, const mc_entry *entry);

/* Returns the new operation's number, or 0 on failure. `details` is one JSON value or NULL; it
 * cannot be erased, so it must hold no record text or id. Refs are fine. */
unsigned mc_operation_begin(mc_change *change, const char *details, const mc_edit *edits,
                            size_t count, GError **error);
/* The entry's duration counts from the operation's beginning. */
bool mc_operation_end(mc_change *change, unsigned number, mc_operation_state state,
                      const char *outcome, GError **error);

typedef struct {
    GArray *edits;        /* of mc_edit, in their order, but for the unrecoverable ones */
    size_t unrecoverable; /* edits of which either side was erased */
    GPtrArray *records;   /* owns what `edits` point to */
} mc_saved_edits;

/* A record's store is the one of its name in `estate`, or a stand-in without an importer if there
 * is none or `estate` is NULL. */
mc_saved_edits *mc_operation_edits(mc_archive *archive, const mc_operation *operation,
                                   const mc_estate *estate, GError **error);
void mc_saved_edits_free(mc_saved_edits *saved);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_saved_edits, mc_saved_edits_free)

/* Shows the saved edits of every operation of that `kind`, or of any if it is NULL, oldest first.
 */
typedef void (*mc_edit_visitor)(const mc_edit *edit, void *data);
bool mc_operations_each_edit(mc_archive *archive, const char *kind, mc_edit_visitor visit,
                             void *data, GError **error);
