/* Every change to a store is a plan: built without writing, shown, and then applied under a
 * journal, which is the archive's record of the operation.
 *
 *     g_autoptr(mc_plan) plan = mc_quarantine_plan(&context, &request, error);
 *     ... show it, and ask ...
 *     mc_plan_apply(plan, error); */
#pragma once
#include "archive/ledger/operation.h"
#include "archive/list/list.h"
#include "archive/snapshot/snapshot.h"
#include "recover/proof/losses.h"
#include "store/table/edit.h"

typedef struct {
    mc_archive *archive; /* open for writing, if the plan is to be applied */
    mc_importers importers;
    const char *reason; /* may be NULL */
    /* The plan will be applied with no pause to ask, so the read that builds it may also be the
     * safety snapshot. */
    bool at_once;
} mc_plan_context;

/* An entry that the plan adds to the invalidation list. */
typedef struct {
    const mc_record *record;
    mc_scope scope;
    unsigned operation; /* that it is to belong to; 0 for this one */
    /* Optional: the same record, with the part of its further text that is listed as its text. */
    const mc_record *listed;
} mc_planned_entry;

/* An entry for records that go as junk: see archive/list/tidied.h. */
typedef struct {
    GBytes *marks;
    char *ref;          /* of its one record, which can then be released; or NULL */
    unsigned operation; /* as above */
} mc_planned_marks;

typedef enum {
    MC_JUNK_EXPIRED,
    MC_JUNK_DUPLICATE,
    MC_JUNK_ORPHAN,
    MC_JUNK_OWNERLESS,
    MC_JUNK_LEAKED,
    MC_JUNK_KINDS,
} mc_junk;

/* A record that stays out of its store, since the list still matches it. */
typedef struct {
    const mc_record *record;
    GPtrArray *entries; /* their ids */
} mc_withheld;

typedef struct mc_plan mc_plan;
struct mc_plan {
    mc_plan_context context;
    const char *kind; /* the command's name */
    mc_estate *estate;
    GHashTable *stores_by_name; /* of the estate */
    mc_list *list;

    /* What it does. */
    GArray *edits;     /* of mc_edit */
    GArray *entries;   /* of mc_planned_entry */
    GArray *marks;     /* of mc_planned_marks */
    GPtrArray *revoke; /* the ids of entries, revoked once all else is done */
    /* Optional: further work under the journal, after the edits, on `acted_on` (mc_store). */
    bool (*act)(mc_plan *plan, GError **error);
    GPtrArray *acted_on;
    void *act_data;
    GDestroyNotify free_act_data;
    GPtrArray *mended; /* of mc_store; those that whole-file edits make readable again */

    /* What the user should know. The records are of mc_record, and lent by the plan. */
    GPtrArray *notes;    /* text */
    GHashTable *noted;   /* the set of them */
    GPtrArray *matching; /* others that its entries match, and that stay */
    GPtrArray *kept;     /* the copies that stay, of duplicates and leaks */
    GPtrArray *stale;    /* whose vector no longer goes with their text */
    GPtrArray *changed;  /* left alone, having been written since */
    GArray *withheld;    /* of mc_withheld */
    size_t lost;         /* good records that go, or are reverted */
    size_t unrecoverable;
    size_t junk[MC_JUNK_KINDS]; /* what a tidy mends */
    mc_table_counts *tables;
    mc_losses *losses;

    /* Set by mc_plan_apply(). */
    unsigned operation;
    const mc_snapshot *snapshot;
    bool in_vain; /* `act` changed nothing and says why itself; the operation is abandoned */

    /* For lib/recover. */
    const mc_operation *undone;  /* that it reverses */
    const mc_operation *resumed; /* that it finishes */
    GString *details;            /* an open JSON object, saved with the operation */
    GPtrArray *records, *saved;  /* own what the rest points to; `saved` also goes to the archive */
    mc_tally *versions;          /* how many of each the last read saw */
    mc_tally *repeated_keys;
    mc_tally *bare_rows;    /* versions that are rows of a table, and that no read gives */
    GPtrArray *to_snapshot; /* of mc_store: those of the last read, if its snapshot has to wait */
    bool with_deleted;
    bool scrubs; /* its `act` rebuilds and scrubs `acted_on` */
    bool rehearsed;
    bool edited; /* a store has taken its edits, whether or not they read back */
};

/* Fails with MC_ERROR_CONFLICT, saying what to do, while an interrupted operation is pending. */
mc_plan *mc_plan_new(const mc_plan_context *context, const char *kind, GError **error);
void mc_plan_free(mc_plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_plan, mc_plan_free)

/* Whether applying it would do nothing. */
bool mc_plan_is_empty(const mc_plan *plan);

/* Takes the safety snapshot, saves the plan in the archive, edits the stores, reads them again to
 * prove the result, and closes the operation. Fails with MC_ERROR_CONFLICT, having changed nothing,
 * if the records have changed since the plan was made. After any other failure the operation is
 * either abandoned with no store changed, or pending; the message says which. */
bool mc_plan_apply(mc_plan *plan, GError **error);

/* The operation that was interrupted, or NULL. */
const mc_operation *mc_operation_pending(mc_archive *archive);

/* What follows is for those who build plans. */

/* A copy that lives as long as the plan. */
mc_record *mc_plan_keep(mc_plan *plan, const mc_record *record);
/* The records must be the plan's own. */
void mc_plan_edit(mc_plan *plan, const mc_record *before, const mc_record *after);
/* Repeats are dropped. */
void mc_plan_note(mc_plan *plan, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Tells one version of a record from any other, wherever it lies. Good for this process only. */
uint64_t mc_record_version_hash(const mc_record *record);
/* The same for its key, which counts as one with the numbered repeats of that key. */
uint64_t mc_record_key_hash(const mc_record *record);
bool mc_record_key_repeats(const mc_record *record);
/* Whether its key comes from its text, so that no other text can take its place. */
bool mc_record_is_keyless(const mc_record *record);

/* Whether memcase may edit the store; if not, `error` says why. */
bool mc_store_editable(const mc_store *store, GError **error);
/* Adds to `notes` what a repair of the store costs beyond its edits. */
void mc_store_note_costs(const mc_store *store, GPtrArray *notes);
/* Those of the estate that are not logs or backups, in an array that does not own them. */
GPtrArray *mc_plan_stores(const mc_plan *plan);

/* Reads `stores` with copies, vectors and native bytes, and counts `versions` afresh. `sink` may be
 * NULL. With `last`, the read is also the safety snapshot if the context allows; if not, the same
 * stores are recorded when the plan is applied. */
bool mc_plan_read(mc_plan *plan, const GPtrArray *stores, bool last, mc_sink sink, void *data,
                  GError **error);

/* The stores that its edits and its `act` touch, in an array that does not own them. */
GPtrArray *mc_plan_touched(const mc_plan *plan);
/* Fails unless each of those can be edited now, adds the edits that their foreign keys call for,
 * and proves them on a copy, which fills `losses`. Call it when the plan is built. */
bool mc_plan_check(mc_plan *plan, GError **error);

/* What to say if `edit` takes out the later of two records with one id, or NULL. */
const char *mc_edit_unmasks(const mc_edit *edit);
