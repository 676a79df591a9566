/* Erasure, the one change that cannot be undone. Each line concerned becomes a tombstone that holds
 * its digest, so every root still verifies. It never touches a store. */
#pragma once
#include "archive/archive.h"
#include "store/feed.h"

/* A version is erased if it meets every condition that is given. */
typedef struct {
    const GPtrArray *records; /* of mc_record, for all their versions; or NULL */
    const char *tenant, *owner;
    /* Retention, which spares whatever a store still holds. With both, either is enough. */
    bool expired;
    mc_time before; /* last seen before this; or MC_TIME_NONE */

    /* For forgetting; all optional. `picks` takes the place of the conditions above. Whatever else
     * `taints` goes too, be it a version, a frame or a reason, and nothing goes along with that. */
    bool (*picks)(const mc_record *record, void *data);
    bool (*taints)(const mc_record *record, void *data);
    void *data;
} mc_erasure_request;

enum { MC_ERASURE_LISTED = 100 };

/* Some records, and how many there are in all. */
typedef struct {
    GPtrArray *records; /* of mc_record; at most MC_ERASURE_LISTED */
    uint64_t count;
} mc_erasure_list;

typedef struct {
    mc_erasure_list erased;  /* copies apart */
    uint64_t versions;       /* lines that hold those or their copies */
    uint64_t saved;          /* of these, in operations, which can then not be undone in full */
    uint64_t frames;         /* texts around records, and saved files, that go with them */
    uint64_t notes;          /* reasons and similarity hashes that give the text away */
    mc_erasure_list held;    /* what stores still hold of it */
    mc_erasure_list quoting; /* other archived records that hold the text, and stay */
    /* Text: the tenants under which applying it lists the request's owner as forgotten. None while
     * a store serves a record of theirs. */
    GHashTable *tenants;
    struct mc_erasure_work *work;
} mc_erasure;

/* Changes nothing. `stores` are the registered ones, as they are now. */
mc_erasure *mc_erasure_plan(mc_archive *archive, const mc_erasure_request *request, mc_feed *stores,
                            GError **error);
bool mc_erasure_apply(mc_erasure *erasure, const char *reason, GError **error);
void mc_erasure_free(mc_erasure *erasure);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_erasure, mc_erasure_free)
