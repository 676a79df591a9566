#include "store/feed.h"

static bool read_store(mc_feed *feed G_GNUC_UNUSED, mc_store *store, mc_want want, mc_sink sink,
                       void *data, GError **error)
{
    return mc_store_read(store, want, sink, data, error);
}

mc_feed *mc_feed_of_stores(GPtrArray *stores)
{
    mc_feed *feed = g_new(mc_feed, 1);
    *feed = (mc_feed){.stores = g_ptr_array_ref(stores), .play_store = read_store};
    return feed;
}

void mc_feed_free(mc_feed *feed)
{
    if (!feed)
        return;
    if (feed->free_data)
        feed->free_data(feed->data);
    g_ptr_array_unref(feed->stores);
    g_free(feed);
}

bool mc_feed_play(mc_feed *feed, mc_want want, mc_sink sink, void *data, GError **error)
{
    for (guint i = 0; i < feed->stores->len; i++) {
        if (!feed->play_store(feed, feed->stores->pdata[i], want, sink, data, error))
            return false;
    }
    return true;
}

bool mc_stores_complete(const GPtrArray *stores)
{
    for (guint i = 0; i < stores->len; i++) {
        const mc_store *store = stores->pdata[i];
        if (store->status != MC_STATUS_OK)
            return false;
    }
    return true;
}
