/* A stream of records that can be played again, whether from stores or from a snapshot. A live
 * store may change between two plays, so tie them together by identity. */
#pragma once
#include "store/store.h"

typedef struct mc_feed mc_feed;
struct mc_feed {
    GPtrArray *stores; /* of mc_store; status, counts and fields are known after a play */
    /* Plays one of `stores`, with the contract of mc_store_read(). */
    bool (*play_store)(mc_feed *feed, mc_store *store, mc_want want, mc_sink sink, void *data,
                       GError **error);
    void *data;
    GDestroyNotify free_data;
};

/* Reads `stores` themselves, and holds a reference to the array. */
mc_feed *mc_feed_of_stores(GPtrArray *stores);
void mc_feed_free(mc_feed *feed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_feed, mc_feed_free)

/* Plays each store in turn. */
bool mc_feed_play(mc_feed *feed, mc_want want, mc_sink sink, void *data, GError **error);

/* Whether all of `stores` were read in full. */
bool mc_stores_complete(const GPtrArray *stores);
