/* Coverage: each leaf of a store ends as text that was matched, as data that holds no text, or as
 * opaque. It goes by the files' formats alone, so it also sees what no importer made a record of.
 */
#pragma once
#include "archive/list/matcher.h"
#include "store/leaves/units.h"
#include "store/store.h"

typedef struct {
    uint64_t matched, textless, opaque;
    uint64_t media;     /* pictures, sound and video, which are not looked into */
    uint64_t set_aside; /* opaque, but at a place that the user has named */
} mc_leaf_counts;

void mc_leaf_counts_add(mc_leaf_counts *sum, const mc_leaf_counts *more);

/* `is_served` is false in what an engine keeps for itself. */
typedef void (*mc_leaf_hit_fn)(mc_hit hit, mc_str place, bool is_served, void *data);

typedef struct {
    const mc_list_matcher *matcher;
    const char *const *set_aside; /* patterns of places, ending with NULL; may be NULL */
    const mc_tally *matched;      /* optional: the hashes of texts that need no second look */
    mc_leaf_hit_fn hit;           /* is given each certain match, whatever its scope */
    void *data;
} mc_cover_request;

/* Adds to `counts`, and to `unread` and `aside` a sentence for each opaque place. Fails only on
 * cancellation. */
bool mc_cover_file(const mc_store *store, const mc_file *file, const mc_cover_request *request,
                   mc_leaf_counts *counts, GPtrArray *unread, GPtrArray *aside, GError **error);

/* Gives only the hits in a record's native bytes. */
void mc_cover_record(const mc_record *record, const mc_cover_request *request);
