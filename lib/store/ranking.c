#include "store/ranking.h"
#include "base/limits.h"
#include "base/order.h"

enum { BATCH_RECORDS = 4096, BATCH_BYTES = 8 * MC_MIB, PLENTY_FACTOR = 10, MOST_TWINS = 100 };

typedef struct {
    uint64_t text;
    float nearness;
    GPtrArray *twins; /* of mc_ranked */
} place;

struct mc_ranking {
    mc_meaning *meaning;
    mc_ranking_options options;
    GArray **places; /* for each query: of place, nearest first; NULL while it has none */
    GPtrArray *batch, *result;
    size_t bytes;
};

static void clear_ranked(void *data)
{
    mc_ranked *one = data;
    mc_record_free(one->record);
    g_free(one->tag);
}

static void release_ranked(void *one)
{
    g_rc_box_release_full(one, clear_ranked);
}

static void clear_place(void *data)
{
    g_ptr_array_unref(((place *)data)->twins);
}

mc_ranking *mc_ranking_new(mc_meaning *meaning, const mc_ranking_options *options)
{
    mc_ranking *ranking = g_new(mc_ranking, 1);
    *ranking = (mc_ranking){.meaning = meaning,
                            .options = *options,
                            .places = g_new0(GArray *, options->count),
                            .batch = g_ptr_array_new_with_free_func(release_ranked),
                            .result = g_ptr_array_new()};
    return ranking;
}

void mc_ranking_free(mc_ranking *ranking)
{
    if (!ranking)
        return;
    for (size_t i = 0; i < ranking->options.count; i++)
        g_clear_pointer(&ranking->places[i], g_array_unref);
    g_free(ranking->places);
    g_ptr_array_unref(ranking->batch);
    g_ptr_array_unref(ranking->result);
    g_free(ranking);
}

static int compare_places(gconstpointer a, gconstpointer b)
{
    return MC_ORDER(((const place *)b)->nearness, ((const place *)a)->nearness);
}

static place *place_for(GArray *places, uint64_t text)
{
    for (guint i = 0; i < places->len; i++)
        if (g_array_index(places, place, i).text == text)
            return &g_array_index(places, place, i);
    place fresh = {.text = text, .twins = g_ptr_array_new_with_free_func(release_ranked)};
    g_array_append_val(places, fresh);
    return &g_array_index(places, place, places->len - 1);
}

static bool earns(const mc_ranking_options *options, size_t rank, float nearness)
{
    return rank < options->best ||
           (nearness >= options->plenty && rank < options->best * PLENTY_FACTOR);
}

static void offer(mc_ranking *ranking, size_t query, mc_ranked *one, float nearness)
{
    GArray *places = ranking->places[query];
    if (!places) {
        places = ranking->places[query] = g_array_new(FALSE, FALSE, sizeof(place));
        g_array_set_clear_func(places, clear_place);
    }
    place *own =
        place_for(places, mc_hash(one->record->text) ^ 3 * mc_hash(one->record->other_text));
    own->nearness = MAX(own->nearness, nearness);
    if (own->twins->len < MOST_TWINS && !g_ptr_array_find(own->twins, one, NULL))
        g_ptr_array_add(own->twins, g_rc_box_acquire(one));
    g_array_sort(places, compare_places);
    while (!earns(&ranking->options, places->len - 1,
                  g_array_index(places, place, places->len - 1).nearness))
        g_array_set_size(places, places->len - 1);
}

/* Each record gives two texts. */
static mc_str text_at(size_t index, void *data)
{
    const mc_ranked *one = ((const mc_ranking *)data)->batch->pdata[index / 2];
    return index % 2 ? one->record->other_text : one->record->text;
}

/* The later a record was written, the likelier it is to follow from an earlier one. */
static double time_at(size_t index, void *data)
{
    const mc_ranked *one = ((const mc_ranking *)data)->batch->pdata[index / 2];
    return (double)MAX(one->record->created, one->record->updated);
}

static void take_sentence(size_t index, mc_str sentence, const mc_gist *gist, void *data)
{
    mc_ranking *ranking = data;
    const mc_ranking_options *options = &ranking->options;
    mc_ranked *one = ranking->batch->pdata[index / 2];
    for (size_t i = 0; i < options->count; i++) {
        float nearness = mc_gist_nearness(&options->queries[i], gist);
        if (nearness < options->least ||
            (options->applies && !options->applies(i, one->record, options->data)))
            continue;
        if (nearness > one->nearness) {
            one->nearness = nearness;
            one->query = i;
            one->passage = sentence;
        }
        offer(ranking, i, one, nearness);
    }
}

static bool flush(mc_ranking *ranking, GError **error)
{
    mc_meaning_texts texts = {.count = 2 * (size_t)ranking->batch->len,
                              .text = text_at,
                              .likelihood = time_at,
                              .take = take_sentence,
                              .data = ranking};
    bool done = mc_meaning_each(ranking->meaning, &texts, error);
    g_ptr_array_set_size(ranking->batch, 0);
    ranking->bytes = 0;
    return done;
}

bool mc_ranking_add(mc_ranking *ranking, const mc_record *record, void *tag, GError **error)
{
    mc_ranked *one = g_rc_box_new(mc_ranked);
    mc_record bare = *record;
    bare.native = bare.vector = MC_STR_NONE;
    *one = (mc_ranked){.record = mc_record_copy(&bare), .tag = tag};
    g_ptr_array_add(ranking->batch, one);
    ranking->bytes += record->text.len + record->other_text.len;
    return (ranking->batch->len < BATCH_RECORDS && ranking->bytes < BATCH_BYTES) ||
           flush(ranking, error);
}

static int compare_ranked(gconstpointer a, gconstpointer b)
{
    return MC_ORDER((*(mc_ranked *const *)b)->nearness, (*(mc_ranked *const *)a)->nearness);
}

const GPtrArray *mc_ranking_finish(mc_ranking *ranking, GError **error)
{
    if (!flush(ranking, error))
        return NULL;
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (size_t query = 0; query < ranking->options.count; query++) {
        const GArray *places = ranking->places[query];
        for (guint i = 0; places && i < places->len; i++) {
            const GPtrArray *twins = g_array_index(places, place, i).twins;
            for (guint k = 0; k < twins->len; k++)
                if (g_hash_table_add(listed, twins->pdata[k]))
                    g_ptr_array_add(ranking->result, twins->pdata[k]);
        }
    }
    g_ptr_array_sort(ranking->result, compare_ranked);
    return ranking->result;
}
