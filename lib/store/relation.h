/* Whose copy, and whose child, a record is. The trace, repairs, restores, verdicts and erasure all
 * ask here, so that they agree. */
#pragma once
#include "base/arena.h"
#include "base/intmap.h"
#include "store/record.h"

typedef enum { MC_RELATION_NO, MC_RELATION_REVIEW, MC_RELATION_CERTAIN } mc_relation;

/* A record in the same store as its copy. A history that is kept far from its store knows no
 * `container`, and has the record's id as the `key`. */
typedef struct {
    mc_str container, key;
} mc_original;

/* Steps through the records that `copy` is a copy of: mostly one, and two for an edge. It goes when
 * any of them goes. Any other record has none.
 *
 *     for (mc_originals each = mc_originals_of(copy); mc_originals_next(&each, &original);) */
typedef struct {
    mc_str containers, keys;
    bool several, over;
} mc_originals;

mc_originals mc_originals_of(const mc_record *copy);
bool mc_originals_next(mc_originals *each, mc_original *original);
/* That of one of the originals of `copy`. */
mc_identity mc_original_identity(const mc_record *copy, mc_original original);

/* Adds one original, or with `several` those of an MC_RECORD_SHARED. Returns whether any is new. */
bool mc_copy_add_original(mc_record *copy, mc_str container, mc_str key, bool several,
                          mc_arena *arena);
/* Adds `cause` or, if that is a copy itself, its originals. */
bool mc_copy_add_cause(mc_record *copy, const mc_record *cause, mc_arena *arena);

/* Some records, each with a value of the caller's, to be asked which of them a record goes with. */
typedef struct mc_family mc_family;

mc_family *mc_family_new(void);
void mc_family_free(mc_family *family);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_family, mc_family_free)

/* `value` must not be NULL. Of several versions of a record, the first counts. */
void mc_family_add(mc_family *family, const mc_record *record, const void *value);
bool mc_family_is_empty(const mc_family *family);
/* The value of `record` itself, in any version; or NULL. */
void *mc_family_own(const mc_family *family, const mc_record *record);
/* The value of this one of the originals of `copy`; or NULL. */
void *mc_family_find(const mc_family *family, const mc_record *copy, mc_original original);
/* The value of a record that `copy` is certainly a copy of; or NULL. */
void *mc_family_original(const mc_family *family, const mc_record *copy);
/* Either of those. */
void *mc_family_of(const mc_family *family, const mc_record *record);

/* Two stamps of one write may lie this far apart: a record's two times, or a store's and a log's.
 */
#define MC_CLOCK_SLACK MC_MINUTE

/* When a record had its text. MC_TIME_NONE is before all else. */
typedef struct {
    mc_time since, until; /* it surely had it then */
    mc_time maybe_since;
    bool edited; /* it has had another text, or says that it was changed */
} mc_text_span;

/* By the record's own times alone. */
mc_text_span mc_text_span_of(const mc_record *record);

/* Finds the ids that records with different texts have. All zeros is an empty one. */
typedef struct {
    mc_intmap holders;
} mc_id_census;

void mc_id_census_clear(mc_id_census *census);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mc_id_census, mc_id_census_clear)

/* Counts one version of a live record, by any hashes of its id, its identity and its text. */
void mc_id_census_add(mc_id_census *census, uint64_t id, uint64_t identity, uint64_t text);
bool mc_id_census_is_shared(const mc_id_census *census, uint64_t id);

/* Whether `child`, which names the id of `parent` among its parents, was made from that record
 * while it had this text. `id_is_shared` if records with other texts have the id too. */
mc_relation mc_relation_of_child(const mc_record *child, const mc_text_span *child_span,
                                 const mc_record *parent, const mc_text_span *parent_span,
                                 bool id_is_shared);
