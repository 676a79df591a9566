/* What the parts of the list's matcher share. */
#pragma once
#include "archive/list/matcher.h"
#include "text/matcher.h"
#include "text/resemblance.h"

/* Each record that is invalidated gets an entry, so a flood of one text leaves thousands that match
 * the same texts. Of such twins only the first few are sought, and the last of those stands for the
 * later ones, which are then looked up by the record's holder and ref. */
enum { MC_MOST_TWINS = 8 };

struct mc_list_matcher {
    const mc_list *list;
    const GPtrArray *entries;
    GHashTable *texts;      /* the exact digest of each entry */
    GHashTable *exact;      /* key_of(exact, holder) -> GPtrArray of entries */
    GHashTable *exceptions; /* the same, under both of an exception's holders, and its ref */
    GHashTable *owners;     /* the holder of each forgotten owner -> its entry */
    GHashTable *last_twins; /* the set of entries that stand for later ones */
    GHashTable *later; /* as `exact`: a holder's first few of those, the rest under their refs */
    mc_matcher *containment;
    mc_imprints *values, *clues;
    mc_resemblance *resemblance;
    gsize resemblance_ready;
    size_t longest, unknown;
    bool has_short, has_shingles;
    bool conceals_all;
    mc_list *own_list; /* or NULL */
};

const GPtrArray *mc_list_filed_under(GHashTable *table, const mc_digest *exact,
                                     const mc_digest *holder);
mc_digest mc_list_ref_holder(const char *ref);
uint64_t mc_list_twin_hash(const mc_invalidation *entry);

/* A record under test. Nearly all match nothing, so its holders are worked out on demand. */
typedef struct {
    const mc_list_matcher *matcher;
    const mc_record *record;
    mc_digest exact;
    bool known[MC_SCOPE_EVERYWHERE + 1];
    mc_digest holders[MC_SCOPE_EVERYWHERE + 1];
    GArray *hits;
    const mc_digest *beside; /* if set, an exception must have been made for this further text */
} mc_trial;

/* The trial of the row around an item, as `row`. An entry or an exception may have been made for
 * the row when it was read as one record. */
mc_trial mc_trial_of_row(const mc_trial *item, mc_record *row);
bool mc_trial_is_in_scope(mc_trial *test, const mc_invalidation *entry);
bool mc_trial_has_own_exception(mc_trial *test, mc_scope scope, const mc_invalidation *entry);
/* An exception covers the record's own copies and items, but for an entry made for one of those. */
bool mc_trial_is_excepted(mc_trial *test, mc_scope scope, const mc_invalidation *entry);
/* The later twins that `entry` stands for and that may concern the record, or NULL. */
GPtrArray *mc_trial_twins(mc_trial *test, const mc_invalidation *entry);
/* For an entry whose text, or a part of it, was found within the record's. */
void mc_trial_consider(mc_trial *test, mc_hit_kind kind, const mc_invalidation *entry);
void mc_trial_find_exact(mc_trial *test, guint most);
