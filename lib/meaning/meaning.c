#include "meaning/meaning.h"
#include "base/arena.h"
#include "base/intmap.h"
#include "base/order.h"
#include "base/progress.h"
#include "meaning/blas.h"
#include "meaning/cache.h"
#include "meaning/encoder.h"
#include "meaning/model.h"
#include "meaning/plain.h"

/* A round takes under a second, after which the work may be cancelled or out of time. */
enum { SENTENCES_PER_CORE = 80, LONGEST_WHOLE = 4096, MOST_PASSING = 100000 };
enum { LEARNT_AT_ONCE = 4096 };

struct mc_meaning {
    char *folder;
    mc_encoder *encoder; /* NULL until it is needed */
    mc_gist_cache *cache;
    mc_depth depth;
    mc_time budget, spent;
    mc_meaning_progress progress;
};

mc_meaning *mc_meaning_open(const mc_meaning_options *options, GError **error)
{
    g_autofree char *folder = mc_model_folder();
    if (!mc_model_verify(folder, false, error) || !mc_blas_load(error))
        return NULL;
    mc_meaning *meaning = g_new(mc_meaning, 1);
    *meaning = (mc_meaning){.folder = g_steal_pointer(&folder),
                            .cache = mc_gist_cache_open(options->cache, options->depth),
                            .depth = options->depth,
                            .budget = options->budget,
                            .progress = {.checked = true}};
    return meaning;
}

bool mc_meaning_was_used(const char *cache, mc_depth depth)
{
    g_autofree char *path = g_build_filename(cache, mc_gist_scheme(depth), NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

void mc_meaning_free(mc_meaning *meaning)
{
    if (!meaning)
        return;
    mc_encoder_free(meaning->encoder);
    mc_gist_cache_free(meaning->cache);
    g_free(meaning->folder);
    g_free(meaning);
}

/* Sentences that wait for the encoder. */
typedef struct {
    GArray *keys, *texts; /* of mc_sentence_key and mc_str */
    mc_intmap queued;     /* their keys' low halves */
    mc_arena *arena;
    GString *plain;
} queue;

static queue queue_new(void)
{
    return (queue){.keys = g_array_new(FALSE, FALSE, sizeof(mc_sentence_key)),
                   .texts = g_array_new(FALSE, FALSE, sizeof(mc_str)),
                   .arena = mc_arena_new(),
                   .plain = g_string_new(NULL)};
}

static void queue_clear(queue *q)
{
    g_array_unref(q->keys);
    g_array_unref(q->texts);
    mc_intmap_clear(&q->queued);
    mc_arena_free(q->arena);
    g_string_free(q->plain, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(queue, queue_clear)

static void enqueue(const mc_meaning *meaning, queue *q, mc_str sentence)
{
    mc_sentence_key key = mc_gist_cache_key(meaning->cache, sentence);
    if (mc_gist_cache_find(meaning->cache, key) || mc_intmap_add(&q->queued, key.low, 1) > 1)
        return;
    mc_plain_text(sentence, q->plain);
    const char *end = q->plain->str + MIN(q->plain->len, LONGEST_WHOLE);
    while (((uint8_t)*end & 0xc0) == 0x80)
        end--;
    mc_str plain = mc_arena_copy(q->arena, mc_str_between(q->plain->str, end));
    g_array_append_val(q->keys, key);
    g_array_append_val(q->texts, plain);
}

static bool is_full(const queue *q)
{
    return q->keys->len >= SENTENCES_PER_CORE * g_get_num_processors();
}

static bool flush(mc_meaning *meaning, queue *q, GError **error)
{
    guint count = q->keys->len;
    if (count == 0)
        return true;
    if (!meaning->encoder && !(meaning->encoder = mc_encoder_load(meaning->folder, error)))
        return false;
    g_autofree mc_embedding *embeddings = g_new(mc_embedding, count);
    g_autofree mc_gist *gists = g_new(mc_gist, count);
    mc_encode(meaning->encoder, meaning->depth, (const mc_str *)(void *)q->texts->data, count,
              embeddings);
    for (guint i = 0; i < count; i++)
        gists[i] = mc_gist_of(embeddings[i].values, meaning->depth);
    mc_gist_cache_add(meaning->cache, (const mc_sentence_key *)(void *)q->keys->data, gists, count);
    meaning->progress.embedded += count;
    g_array_set_size(q->keys, 0);
    g_array_set_size(q->texts, 0);
    mc_intmap_clear(&q->queued);
    mc_arena_reset(q->arena);
    return mc_progress_add(0, error);
}

static const mc_gist *cached(const mc_meaning *meaning, mc_str sentence)
{
    return mc_gist_cache_find(meaning->cache, mc_gist_cache_key(meaning->cache, sentence));
}

bool mc_meaning_gists(mc_meaning *meaning, const mc_str *texts, size_t count, mc_gist *gists,
                      GError **error)
{
    g_auto(queue) q = queue_new();
    for (size_t i = 0; i < count; i++) {
        enqueue(meaning, &q, mc_str_trim(texts[i]));
        if ((is_full(&q) || i + 1 == count) && !flush(meaning, &q, error))
            return false;
    }
    for (size_t i = 0; i < count; i++)
        gists[i] = *cached(meaning, mc_str_trim(texts[i]));
    return true;
}

/* A text of which the cache lacks a sentence, and where the first such starts. */
typedef struct {
    size_t index;
    double likelihood;
    mc_pieces rest;
} unfinished;

/* Gives what the cache has of the text. With `stops`, that ends at the first gap, and `pieces` is
 * left before it. Returns whether there was no gap. */
static bool give(const mc_meaning *meaning, const mc_meaning_texts *texts, size_t index,
                 mc_pieces *pieces, bool stops)
{
    bool is_whole = true;
    mc_str sentence;
    for (mc_pieces next = *pieces; mc_pieces_next(&next, &sentence); *pieces = next) {
        if (texts->skips && texts->skips(sentence, texts->data))
            continue;
        const mc_gist *gist = cached(meaning, sentence);
        if (gist && texts->take)
            texts->take(index, sentence, gist, texts->data);
        if (!gist && stops)
            return false;
        is_whole &= gist != NULL;
    }
    return is_whole;
}

static int compare_likelihoods(gconstpointer a, gconstpointer b)
{
    const unfinished *x = a, *y = b;
    return MC_ORDER(y->likelihood, x->likelihood) ?: MC_ORDER(x->index, y->index);
}

static bool embed_in_time(mc_meaning *meaning, const mc_meaning_texts *texts, const GArray *waiting,
                          GError **error)
{
    g_auto(queue) q = queue_new();
    mc_time start = g_get_monotonic_time() - meaning->spent;
    mc_progress_step(waiting->len, "reading the meaning of new texts");
    for (guint i = 0; i < waiting->len; i++) {
        mc_pieces pieces = g_array_index(waiting, unfinished, i).rest;
        for (mc_str sentence; mc_pieces_next(&pieces, &sentence);) {
            if (meaning->budget && meaning->spent >= meaning->budget)
                return true;
            if (!texts->skips || !texts->skips(sentence, texts->data))
                enqueue(meaning, &q, sentence);
            if (!is_full(&q))
                continue;
            if (!flush(meaning, &q, error))
                return false;
            meaning->spent = g_get_monotonic_time() - start;
        }
        if (!mc_progress_add(1, error))
            return false;
    }
    bool done = flush(meaning, &q, error);
    meaning->spent = g_get_monotonic_time() - start;
    return done;
}

bool mc_meaning_each(mc_meaning *meaning, const mc_meaning_texts *texts, GError **error)
{
    g_autoptr(GArray) waiting = g_array_new(FALSE, FALSE, sizeof(unfinished));
    for (size_t i = 0; i < texts->count; i++) {
        mc_pieces start = {.rest = texts->text(i, texts->data), .unsplit = texts->unsplit};
        unfinished one = {.index = i, .rest = start};
        bool is_whole = give(meaning, texts, i, &one.rest, true);
        bool has_any = !is_whole || one.rest.rest.ptr != start.rest.ptr;
        meaning->progress.texts += has_any;
        meaning->progress.covered += has_any && is_whole;
        one.likelihood = !is_whole && texts->likelihood ? texts->likelihood(i, texts->data) : 0;
        if (!is_whole)
            g_array_append_val(waiting, one);
    }
    g_array_sort(waiting, compare_likelihoods);
    if (waiting->len && !embed_in_time(meaning, texts, waiting, error))
        return false;
    for (guint i = 0; i < waiting->len; i++) {
        unfinished *one = &g_array_index(waiting, unfinished, i);
        meaning->progress.covered += give(meaning, texts, one->index, &one->rest, false);
    }
    return mc_progress_add(0, error);
}

uint64_t mc_meaning_learn(mc_meaning *meaning, const mc_meaning_texts *texts,
                          const mc_gist *(*known)(mc_str sentence, void *data), void *data)
{
    g_auto(queue) q = queue_new();
    g_autoptr(GArray) gists = g_array_new(FALSE, FALSE, sizeof(mc_gist));
    size_t before = mc_gist_cache_size(meaning->cache);
    for (size_t i = 0; i < texts->count; i++) {
        mc_pieces pieces = {.rest = texts->text(i, texts->data), .unsplit = texts->unsplit};
        for (mc_str sentence; mc_pieces_next(&pieces, &sentence);) {
            mc_sentence_key key = mc_gist_cache_key(meaning->cache, sentence);
            const mc_gist *gist =
                mc_gist_cache_find(meaning->cache, key) ? NULL : known(sentence, data);
            if (!gist || mc_intmap_add(&q.queued, key.low, 1) > 1)
                continue;
            g_array_append_val(q.keys, key);
            g_array_append_vals(gists, gist, 1);
        }
        if (gists->len < LEARNT_AT_ONCE && i + 1 < texts->count)
            continue;
        mc_gist_cache_add(meaning->cache, (const mc_sentence_key *)(void *)q.keys->data,
                          (const mc_gist *)(void *)gists->data, gists->len);
        g_array_set_size(q.keys, 0);
        g_array_set_size(gists, 0);
    }
    return mc_gist_cache_size(meaning->cache) - before;
}

mc_meaning_progress mc_meaning_so_far(const mc_meaning *meaning)
{
    return meaning ? meaning->progress : (mc_meaning_progress){0};
}

void mc_meaning_renew(mc_meaning *meaning)
{
    meaning->progress = (mc_meaning_progress){.checked = true};
    meaning->spent = 0;
    if (mc_gist_cache_lasts(meaning->cache) || mc_gist_cache_size(meaning->cache) < MOST_PASSING)
        return;
    mc_gist_cache_free(meaning->cache);
    meaning->cache = mc_gist_cache_open(NULL, meaning->depth);
}

size_t mc_meaning_cached(const mc_meaning *meaning, bool *lasts)
{
    *lasts = mc_gist_cache_lasts(meaning->cache);
    return mc_gist_cache_size(meaning->cache);
}
