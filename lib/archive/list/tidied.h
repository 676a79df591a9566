/* Entries for records that went as junk. Such an entry condemns no text: it holds a mark of each
 * record, which only a restore looks for. Its scheme is its own, so that a release which does not
 * know it refuses to apply the list. */
#pragma once
#include "archive/list/list.h"

#define MC_TIDIED_SCHEME "mc-tidied-1"

enum { MC_MARK_BYTES = 16, MC_MARKS_PER_ENTRY = 4096 };

/* Where a marked record stays out. Each kind of mark is a digest of its tenant, owner, id, text,
 * and times of creation and expiry. */
typedef enum {
    MC_MARK_ANYWHERE,
    MC_MARK_IN_FILE, /* only in a file and container of that name: its source may have the same */
    MC_MARK_REPEAT,  /* only after its like: nothing tells it from a record that was kept */
} mc_mark_kind;

/* The first MC_MARK_BYTES count. */
mc_digest mc_tidied_mark(mc_mark_kind kind, const mc_record *record);

bool mc_invalidation_is_tidied(const mc_invalidation *entry);

/* Adds one entry with `marks`, which lie end to end. The request's scope is not used. */
const mc_invalidation *mc_list_add_tidied(mc_list *list, mc_change *change, mc_str marks,
                                          const mc_list_request *request, GError **error);

/* Adds entries with any number of marks, of records that are forgotten and name no owner. A restore
 * leaves those out too, and saves them nowhere. */
bool mc_list_add_unnamed(mc_list *list, mc_change *change, mc_str marks, GError **error);

/* The marks of the entries that stand. */
typedef struct mc_tidied mc_tidied;

/* NULL if there are none. `list` must outlive it. */
mc_tidied *mc_tidied_new(const mc_list *list);
void mc_tidied_free(mc_tidied *tidied);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_tidied, mc_tidied_free)

bool mc_tidied_has(const mc_tidied *tidied, mc_digest mark);

/* The entry that keeps `record` out, or NULL. Ask once for each record, in the order of a read.
 * `peers` is equal for records that can stand in for each other, which one that a later line has
 * replaced (recover/appended.h) cannot. */
const mc_invalidation *mc_tidied_find(mc_tidied *tidied, const mc_record *record, uint64_t peers,
                                      bool is_superseded);
