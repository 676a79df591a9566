#include "analyze/cluster.h"

#include "analyze/run.h"
#include "text/fingerprint.h"

#include <math.h>

enum { LANES = 8, VECTORS = MC_SKETCH_SIZE / LANES, BAND = 4, LEAST_AGREEMENT = 28 };
enum { LEAST_NEAR_WORDS = 6, MAX_LEADERS = 64, LOOK_AHEAD = 16 };
#define LEAST_JACCARD 0.7
/* A small store is taken for a part of one this large, lest all its words seem common. */
#define LEAST_POPULATION 200

typedef uint16_t lanes __attribute__((vector_size(2 * LANES)));
typedef int16_t signed_lanes __attribute__((vector_size(2 * LANES)));

void mc_sketch(const mc_text *text, uint8_t sketch[MC_SKETCH_SIZE])
{
    static const lanes factors[VECTORS + 1] = {
        {0x9e37, 0x79b9, 0x7f4b, 0x7c15, 0xf39d, 0xc061, 0x5ced, 0xc835},
        {0x1083, 0x276b, 0xf3a3, 0x7251, 0xf86d, 0x6a11, 0xd0c1, 0x8e95},
        {0x2767, 0xf0b1, 0x53d3, 0x7b7f, 0x0347, 0x045b, 0x5bf1, 0x827f},
        {0x0189, 0x6f09, 0x2841, 0x3003, 0xc1d7, 0x4ba5, 0x0f33, 0x5e37},
        {0xf06b, 0xd7af, 0x9717, 0x877f, 0x8583, 0x9d6f, 0xffbd, 0x7dc7},
        {0x64d3, 0x25d1, 0xc537, 0x1683, 0xcadd, 0x0ccd, 0xfdff, 0xbbe1},
        {0x626f, 0x33b9, 0xd04b, 0x4331, 0xbbf7, 0x3c79, 0x0d95, 0xf79d},
    };
    signed_lanes least[VECTORS];

    for (size_t v = 0; v < VECTORS; v++)
        least[v] = (signed_lanes){0} + INT16_MAX;
    for (size_t i = 0; i + 1 < text->count; i++) {
        uint32_t shingle = mc_shingle(text, i);
        lanes low = (lanes){0} + (uint16_t)shingle, high = (lanes){0} + (uint16_t)(shingle >> 16);
#pragma GCC unroll 6
        for (size_t v = 0; v < VECTORS; v++) {
            signed_lanes hash = (signed_lanes)((low * factors[v]) ^ (high * factors[v + 1]));
            signed_lanes lower = hash < least[v];
            least[v] = (hash & lower) | (least[v] & ~lower);
        }
    }
    for (size_t i = 0; i < MC_SKETCH_SIZE; i++)
        sketch[i] = (uint8_t)least[i / LANES][i % LANES];
}

static uint32_t root_of(uint32_t *parents, uint32_t ordinal)
{
    while (parents[ordinal] != ordinal)
        ordinal = parents[ordinal] = parents[parents[ordinal]];
    return ordinal;
}

/* It is the groups' first members that must agree, so that no chain of small steps joins texts
 * that have nothing in common. */
static bool join_if_alike(const mc_run *run, uint32_t *parents, uint32_t a, uint32_t b)
{
    a = root_of(parents, a);
    b = root_of(parents, b);
    const uint8_t *x = mc_run_summary_at(run, a)->sketch, *y = mc_run_summary_at(run, b)->sketch;
    uint8_t agreeing = 0;

    for (size_t i = 0; i < MC_SKETCH_SIZE; i++)
        agreeing = (uint8_t)(agreeing + (x[i] == y[i]));
    if (agreeing >= LEAST_AGREEMENT)
        parents[MAX(a, b)] = MIN(a, b);
    return agreeing >= LEAST_AGREEMENT;
}

/* Joins equal texts, and returns the first holder of each that is long enough to have near copies.
 */
static GArray *join_equal(const mc_run *run, uint32_t *parents)
{
    g_autoptr(GArray) texts = g_array_sized_new(FALSE, FALSE, sizeof(mc_note), run->size);
    GArray *distinct = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (uint32_t i = 0; i < run->size; i++) {
        const mc_record_summary *summary = mc_run_summary_at(run, i);
        mc_note note = {.key = summary->text, .ordinal = i};
        parents[i] = i;
        if ((summary->traits & MC_TRAIT_LIVE) && summary->words > 0)
            g_array_append_val(texts, note);
    }
    mc_notes_sort(texts);
    const mc_note *notes = (const mc_note *)(void *)texts->data;
    for (guint i = 1; i < texts->len; i++)
        if (notes[i].key == notes[i - 1].key)
            parents[notes[i].ordinal] = parents[notes[i - 1].ordinal];
    for (uint32_t i = 0; i < run->size; i++) {
        const mc_record_summary *summary = mc_run_summary_at(run, i);
        if (parents[i] == i && (summary->traits & MC_TRAIT_LIVE) &&
            summary->words >= LEAST_NEAR_WORDS)
            g_array_append_val(distinct, i);
    }
    return distinct;
}

typedef struct {
    uint32_t key, holder; /* an ordinal + 1 */
} band_slot;

static void join_near(const mc_run *run, uint32_t *parents, const GArray *distinct)
{
    const uint32_t *ordinals = (const uint32_t *)(void *)distinct->data;
    unsigned bits = g_bit_storage(distinct->len) + 1;
    size_t size = (size_t)1 << bits;
    uint64_t seed = (uint64_t)g_random_int() << 32 | g_random_int() | 1;
    g_autofree band_slot *slots = g_new(band_slot, size);
    g_autofree uint32_t *keys = g_new0(uint32_t, distinct->len + LOOK_AHEAD);

    for (size_t band = 0; band < MC_SKETCH_SIZE; band += BAND) {
        memset(slots, 0, size * sizeof *slots);
        for (guint i = 0; i < distinct->len; i++)
            memcpy(&keys[i], mc_run_summary_at(run, ordinals[i])->sketch + band, BAND);
        for (guint i = 0; i < distinct->len; i++) {
            __builtin_prefetch(&slots[keys[i + LOOK_AHEAD] * seed >> (64 - bits)]);
            size_t at = keys[i] * seed >> (64 - bits);
            while (slots[at].holder && slots[at].key != keys[i])
                at = (at + 1) & (size - 1);
            if (!slots[at].holder ||
                !join_if_alike(run, parents, slots[at].holder - 1, ordinals[i]))
                slots[at] = (band_slot){keys[i], ordinals[i] + 1};
        }
    }
}

/* Of GArray: the ordinals of each group of two or more. */
static const GPtrArray *candidates(mc_run *run)
{
    if (run->candidates)
        return run->candidates;
    g_autofree uint32_t *parents = g_new(uint32_t, run->size);
    g_autoptr(GArray) distinct = join_equal(run, parents);
    g_autoptr(GHashTable) groups = g_hash_table_new(NULL, NULL);

    join_near(run, parents, distinct);
    run->candidates = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (uint32_t i = 0; i < run->size; i++) {
        uint32_t root = root_of(parents, i);
        if (root == i)
            continue;
        GArray *group = g_hash_table_lookup(groups, GUINT_TO_POINTER(root));
        if (!group) {
            group = g_array_new(FALSE, FALSE, sizeof(uint32_t));
            g_array_append_val(group, root);
            g_hash_table_insert(groups, GUINT_TO_POINTER(root), group);
            g_ptr_array_add(run->candidates, group);
        }
        g_array_append_val(group, i);
    }
    return run->candidates;
}

static bool passes(const mc_run *run, mc_group_test test, const GArray *group)
{
    return group->len > 1 && test(run, (const uint32_t *)(void *)group->data, group->len);
}

void mc_clusters_want(mc_run *run, mc_group_test test)
{
    const GPtrArray *groups = candidates(run);
    for (guint i = 0; i < groups->len; i++) {
        const GArray *group = groups->pdata[i];
        guint count = passes(run, test, group) ? group->len : 0;
        for (guint j = 0; j < count; j++)
            mc_run_want(run, g_array_index(group, uint32_t, j));
    }
}

typedef struct {
    GArray *shingles, *members;
    bool exact;
} leader;

static void free_leader(void *data)
{
    leader *l = data;
    g_array_unref(l->shingles);
    g_array_unref(l->members);
    g_free(l);
}

static bool is_near(const GArray *a, const GArray *b)
{
    size_t shared = mc_shingles_shared((const uint32_t *)(void *)a->data, a->len,
                                       (const uint32_t *)(void *)b->data, b->len);
    return (double)shared >= LEAST_JACCARD * (double)(a->len + b->len - shared);
}

static leader *leader_for(GPtrArray *leaders, const mc_text *text)
{
    g_autoptr(GArray) shingles = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    mc_fingerprint_shingles(text, shingles);
    for (guint i = 0; i < MIN(leaders->len, MAX_LEADERS); i++) {
        leader *l = leaders->pdata[i];
        if (is_near(l->shingles, shingles)) {
            l->exact = false;
            return l;
        }
    }
    leader *l = g_new(leader, 1);
    *l = (leader){g_steal_pointer(&shingles), g_array_new(FALSE, FALSE, sizeof(uint32_t)), true};
    g_ptr_array_add(leaders, l);
    return l;
}

static int compare_ages(gconstpointer a, gconstpointer b, gpointer run)
{
    const mc_record *x = mc_run_record(run, *(const uint32_t *)a);
    const mc_record *y = mc_run_record(run, *(const uint32_t *)b);
    return mc_compare_records(&x, &y);
}

static GPtrArray *split(mc_run *run, const GArray *group, mc_text *text)
{
    GPtrArray *leaders = g_ptr_array_new_with_free_func(free_leader);
    g_autoptr(GArray) fetched = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GHashTable) by_text = g_hash_table_new(g_int64_hash, g_int64_equal);

    for (guint i = 0; i < group->len; i++)
        if (mc_run_record(run, g_array_index(group, uint32_t, i)))
            g_array_append_val(fetched, g_array_index(group, uint32_t, i));
    g_array_sort_with_data(fetched, compare_ages, run);
    for (guint i = 0; i < fetched->len; i++) {
        uint32_t ordinal = g_array_index(fetched, uint32_t, i);
        uint64_t *hash = &mc_run_summary_at(run, ordinal)->text;
        leader *l = g_hash_table_lookup(by_text, hash);
        if (!l) {
            mc_text_set(text, mc_run_record(run, ordinal)->text);
            l = leader_for(leaders, text);
            g_hash_table_insert(by_text, hash, l);
        }
        g_array_append_val(l->members, ordinal);
    }
    return leaders;
}

void mc_clusters_each(mc_run *run, mc_group_test test,
                      void (*visit)(mc_run *run, const mc_cluster *cluster))
{
    const GPtrArray *groups = candidates(run);
    g_auto(mc_text) text = {0};

    for (guint i = 0; i < groups->len; i++) {
        if (!passes(run, test, groups->pdata[i]))
            continue;
        g_autoptr(GPtrArray) leaders = split(run, groups->pdata[i], &text);
        for (guint j = 0; j < leaders->len; j++) {
            const leader *l = leaders->pdata[j];
            if (!passes(run, test, l->members))
                continue;
            mc_cluster cluster = {(const uint32_t *)(void *)l->members->data, l->members->len,
                                  l->exact, &text};
            mc_text_set(&text, mc_run_record(run, cluster.ordinals[0])->text);
            visit(run, &cluster);
        }
    }
}

double mc_cluster_rarity(const mc_run *run, const mc_cluster *cluster)
{
    const mc_text *text = cluster->text;
    double population = MAX((double)run->audit->records, LEAST_POPULATION), sum = 0;
    g_auto(mc_intmap) seen = {0};

    for (size_t i = 0; i < text->count; i++) {
        uint64_t hash = text->hashes[i];
        if (mc_is_stock_word(hash) || mc_intmap_add(&seen, hash, 1) > 1)
            continue;
        double elsewhere = run->frequency[hash % MC_FREQUENCY_SLOTS] - (double)cluster->count;
        sum += MAX(log2(population / (MAX(elsewhere, 0) + 1)), 0) / log2(population);
    }
    return sum * (double)mc_text_words(text) / (double)MAX(text->count, 1);
}

char *mc_records_provenance(const GPtrArray *records)
{
    enum { SHOWN = 4 };
    struct {
        mc_str name;
        guint count;
    } sources[SHOWN] = {0};
    guint known = 0, others = 0;
    mc_time first = MC_TIME_NONE;

    for (guint i = 0; i < records->len; i++) {
        const mc_record *record = records->pdata[i];
        mc_str name = record->source.len ? record->source : MC_STR("unknown");
        mc_time born = mc_record_born(record);
        guint at = 0;
        while (at < known && !mc_str_equal(sources[at].name, name))
            at++;
        if (at == known && known < SHOWN)
            sources[known++].name = name;
        *(at < SHOWN ? &sources[at].count : &others) += 1;
        if (born != MC_TIME_NONE && (first == MC_TIME_NONE || born < first))
            first = born;
    }
    GString *out = g_string_new("sources:");
    for (guint i = 0; i < known; i++)
        g_string_append_printf(out, "%s %.*s %u", i ? "," : "", MC_STR_ARG(sources[i].name),
                               sources[i].count);
    if (others)
        g_string_append_printf(out, ", others %u", others);
    if (first != MC_TIME_NONE)
        g_string_append_printf(out, "; first written %s", MC_TIME_TEXT(first));
    return g_string_free(out, FALSE);
}
