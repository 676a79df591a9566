#include "recover/backup/census.h"
#include "store/feed.h"

#include <xxhash.h>

enum { MOST_HASHES = 1 << 22 };

mc_census *mc_census_new(void)
{
    mc_census *census = g_rc_box_new0(mc_census);
    census->hashes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    return census;
}

mc_census *mc_census_ref(mc_census *census)
{
    return g_rc_box_acquire(census);
}

static void clear_census(gpointer census)
{
    g_array_unref(((mc_census *)census)->hashes);
}

void mc_census_unref(mc_census *census)
{
    if (census)
        g_rc_box_release_full(census, clear_census);
}

static uint64_t hash_record(const mc_record *record)
{
    return XXH3_64bits_withSeed(record->text.ptr, record->text.len,
                                XXH3_64bits(record->key.ptr, record->key.len));
}

static bool is_sampled(uint64_t hash, unsigned level)
{
    return (hash & ((UINT64_C(1) << level) - 1)) == 0;
}

bool mc_census_add(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    mc_census *census = data;
    uint64_t hash = hash_record(record), *hashes = (uint64_t *)(void *)census->hashes->data;
    if (record->store->role == MC_ROLE_LOG)
        return true;
    if (census->hashes->len == MOST_HASHES) {
        guint kept = 0;
        census->level++;
        for (guint i = 0; i < MOST_HASHES; i++)
            if (is_sampled(hashes[i], census->level))
                hashes[kept++] = hashes[i];
        g_array_set_size(census->hashes, kept);
    }
    if (is_sampled(hash, census->level))
        g_array_append_val(census->hashes, hash);
    return true;
}

/* The low bits of a sample are all alike, which no table likes. */
static uint64_t spread(uint64_t hash)
{
    return mc_hash_chain(hash, 0);
}

typedef struct {
    const mc_list_matcher *matcher;
    mc_tally *held;
    unsigned level;
    int64_t lost;
} counting;

static mc_tally *tally_of(const mc_census *census)
{
    mc_tally *held = mc_tally_new();
    for (guint i = 0; i < census->hashes->len; i++)
        mc_tally_add(held, spread(g_array_index(census->hashes, uint64_t, i)));
    return held;
}

static bool is_lost(const counting *count, uint64_t hash)
{
    return is_sampled(hash, count->level) && !mc_tally_get(count->held, spread(hash));
}

static mc_census_loss loss_of(const counting *count)
{
    return (mc_census_loss){count->lost << count->level, count->level > 0};
}

mc_census_loss mc_census_lacks(const mc_census *census, const mc_census *later)
{
    g_autoptr(mc_tally) held = tally_of(census);
    counting count = {.held = held, .level = MAX(census->level, later->level)};
    for (guint i = 0; i < later->hashes->len; i++)
        count.lost += is_lost(&count, g_array_index(later->hashes, uint64_t, i));
    return loss_of(&count);
}

static bool count_lost(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    counting *count = data;
    count->lost +=
        is_lost(count, hash_record(record)) && !mc_list_matcher_conceals(count->matcher, record);
    return true;
}

bool mc_census_lacks_of(const mc_census *census, GPtrArray *stores, const mc_list_matcher *matcher,
                        mc_census_loss *loss, GError **error)
{
    g_autoptr(mc_tally) held = tally_of(census);
    counting count = {.matcher = matcher, .held = held, .level = census->level};
    g_autoptr(mc_feed) feed = mc_feed_of_stores(stores);
    if (!mc_feed_play(feed, MC_WANT_LIVE, count_lost, &count, error))
        return false;
    *loss = loss_of(&count);
    return true;
}
