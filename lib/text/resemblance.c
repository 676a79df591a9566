#include "text/resemblance.h"

#include <stdlib.h>

enum {
    MIN_SHINGLES = 6,
    FRAGMENT_SHINGLES = 9,
    /* A text that holds enough of a set holds at least this many of its rarest shingles. */
    RARE_HITS = 3,
    /* One that more sets share leads to none of them: it would cost more than all the rest. */
    MOST_SHARED = 12,
    TALLY_SIZE = 1024,
    FILTER_BITS = 1 << 22,
    SIGNS = 1 << 18,
    BUCKET_SHIFT = 14,
    BUCKETS = 1 << (32 - BUCKET_SHIFT),
};

/* One bit for each of some shingles. */
typedef struct {
    uint64_t words[4];
} sketch;

static void sketch_add(sketch *bits, uint32_t shingle)
{
    bits->words[shingle / 64 % G_N_ELEMENTS(bits->words)] |= UINT64_C(1) << shingle % 64;
}

static bool sketch_covers(const sketch *whole, const sketch *part)
{
    uint64_t missing = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(part->words); i++)
        missing |= part->words[i] & ~whole->words[i];
    return !missing;
}

typedef struct {
    const uint32_t *shingles;
    uint32_t count, id;
} set;

/* Which sets have each shingle: a filter to turn most away, then sorted pairs. */
typedef struct {
    uint64_t *filter;
    GArray *pairs; /* shingle << 32 | set number */
    uint32_t *starts;
} postings;

struct mc_resemblance {
    GArray *sets;
    postings all, rare;
    /* By a shingle's low bits: sign_of() each set that has it. The shingles of a stretch may each
     * be in some set, but seldom have a sign in common unless one set has them all. */
    uint64_t *signs;
    sketch *sketches; /* by set */
};

static uint64_t sign_of(uint32_t number)
{
    return UINT64_C(1) << number % 64;
}

static void post(postings *table, uint32_t shingle, uint32_t number)
{
    uint64_t pair = (uint64_t)shingle << 32 | number;
    g_array_append_val(table->pairs, pair);
    table->filter[shingle % FILTER_BITS / 64] |= UINT64_C(1) << shingle % 64;
}

static void open_postings(postings *table)
{
    table->filter = g_new0(uint64_t, FILTER_BITS / 64);
    table->pairs = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    table->starts = g_new0(uint32_t, BUCKETS + 1);
}

static void close_postings(postings *table)
{
    g_array_sort(table->pairs, mc_compare_u64);
    for (guint i = 0; i < table->pairs->len; i++)
        table->starts[(g_array_index(table->pairs, uint64_t, i) >> (32 + BUCKET_SHIFT)) + 1]++;
    for (size_t i = 0; i < BUCKETS; i++)
        table->starts[i + 1] += table->starts[i];
}

static void clear_postings(postings *table)
{
    g_clear_pointer(&table->pairs, g_array_unref);
    g_free(table->filter);
    g_free(table->starts);
}

static inline bool may_hold(const postings *table, uint32_t shingle)
{
    return table->filter[shingle % FILTER_BITS / 64] >> shingle % 64 & 1;
}

typedef struct {
    const uint64_t *first;
    size_t count;
} range;

static const uint64_t *lower_bound(const uint64_t *first, const uint64_t *end, uint64_t pair)
{
    while (first < end) {
        const uint64_t *middle = first + (end - first) / 2;
        if (*middle < pair)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

static range look_up(const postings *table, uint32_t shingle)
{
    const uint64_t *pairs = (const uint64_t *)(const void *)table->pairs->data;
    const uint32_t *bucket = &table->starts[shingle >> BUCKET_SHIFT];
    const uint64_t *first =
        lower_bound(pairs + bucket[0], pairs + bucket[1], (uint64_t)shingle << 32);
    const uint64_t *end =
        lower_bound(first, pairs + bucket[1], (uint64_t)shingle << 32 | UINT32_MAX);
    return (range){first, (size_t)(end - first)};
}

mc_resemblance *mc_resemblance_new(void)
{
    mc_resemblance *index = g_new0(mc_resemblance, 1);
    index->sets = g_array_new(FALSE, FALSE, sizeof(set));
    return index;
}

void mc_resemblance_free(mc_resemblance *index)
{
    if (!index)
        return;
    clear_postings(&index->all);
    clear_postings(&index->rare);
    g_free(index->signs);
    g_free(index->sketches);
    g_array_unref(index->sets);
    g_free(index);
}

void mc_resemblance_add(mc_resemblance *index, const uint32_t *shingles, size_t count, uint32_t id)
{
    set added = {shingles, (uint32_t)count, id};
    if (count >= MIN_SHINGLES)
        g_array_append_val(index->sets, added);
}

static size_t needed(const set *of)
{
    return ((size_t)of->count * 3 + 4) / 5;
}

/* A text may lack `count - needed` shingles, so it has RARE_HITS of any that many more. Taking the
 * rarest keeps "of the" from naming every set. */
static void post_rarest(mc_resemblance *index, uint32_t number, GArray *ranked)
{
    const set *own = &g_array_index(index->sets, set, number);
    g_array_set_size(ranked, own->count);
    for (uint32_t i = 0; i < own->count; i++)
        g_array_index(ranked, uint64_t, i) =
            (uint64_t)look_up(&index->all, own->shingles[i]).count << 32 | own->shingles[i];
    g_array_sort(ranked, mc_compare_u64);
    for (size_t i = 0; i < own->count - needed(own) + RARE_HITS; i++)
        if (g_array_index(ranked, uint64_t, i) >> 32 <= MOST_SHARED)
            post(&index->rare, (uint32_t)g_array_index(ranked, uint64_t, i), number);
}

void mc_resemblance_finish(mc_resemblance *index)
{
    if (index->sets->len == 0)
        return;
    open_postings(&index->all);
    index->signs = g_new0(uint64_t, SIGNS);
    index->sketches = g_new0(sketch, index->sets->len);
    for (uint32_t number = 0; number < index->sets->len; number++) {
        const set *own = &g_array_index(index->sets, set, number);
        for (uint32_t i = 0; i < own->count; i++) {
            post(&index->all, own->shingles[i], number);
            index->signs[own->shingles[i] % SIGNS] |= sign_of(number);
            sketch_add(&index->sketches[number], own->shingles[i]);
        }
    }
    close_postings(&index->all);

    g_autoptr(GArray) ranked = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    open_postings(&index->rare);
    for (uint32_t number = 0; number < index->sets->len; number++)
        post_rarest(index, number, ranked);
    close_postings(&index->rare);
}

/* Fills `numbers` with those of the sets that may have RARE_HITS of their rare shingles in `text`.
 */
static void gather(const mc_resemblance *index, const mc_text *text, GArray *passed,
                   GArray *numbers)
{
    const postings *rare = &index->rare;
    const uint64_t *pairs = (const uint64_t *)(const void *)rare->pairs->data;
    struct {
        uint32_t number, hits;
    } tally[TALLY_SIZE];
    uint64_t used[TALLY_SIZE / 64] = {0};

    /* Without branches, and fetching ahead, since each step would wait for memory. */
    g_array_set_size(passed, (guint)text->count);
    uint32_t *shingles = (uint32_t *)(void *)passed->data;
    size_t count = 0;
    for (size_t i = 0; i + 1 < text->count; i++) {
        shingles[count] = mc_shingle(text, i);
        count += may_hold(rare, shingles[count]);
    }
    for (size_t i = 0; count >= RARE_HITS && i < count; i++)
        __builtin_prefetch(pairs + rare->starts[shingles[i] >> BUCKET_SHIFT]);

    for (size_t i = 0; count >= RARE_HITS && i < count; i++) {
        uint32_t shingle = shingles[i];
        const uint32_t *bucket = &rare->starts[shingle >> BUCKET_SHIFT];
        for (uint32_t at = bucket[0]; at < bucket[1]; at++) {
            uint32_t number = (uint32_t)pairs[at], slot = number % TALLY_SIZE;
            if (pairs[at] >> 32 != shingle)
                continue;
            tally[slot].hits = used[slot / 64] >> slot % 64 & 1 ? tally[slot].hits + 1 : 1;
            used[slot / 64] |= UINT64_C(1) << slot % 64;
            /* Sets that share a slot add up, which can only bring one up too early. */
            if (tally[slot].hits < RARE_HITS)
                tally[slot].number = UINT32_MAX;
            else if (tally[slot].number != number)
                g_array_append_vals(numbers, &(uint32_t){tally[slot].number = number}, 1);
        }
    }
}

/* A quick upper bound, from a filter of the set's shingles. */
static bool may_share_enough(const set *other, const mc_text *text)
{
    uint64_t filter[16] = {0};
    size_t shared = 0;
    for (uint32_t i = 0; i < other->count; i++)
        filter[other->shingles[i] / 64 % 16] |= UINT64_C(1) << other->shingles[i] % 64;
    for (size_t i = 0; i + 1 < text->count; i++) {
        uint32_t shingle = mc_shingle(text, i);
        shared += filter[shingle / 64 % 16] >> shingle % 64 & 1;
    }
    return shared >= needed(other);
}

bool mc_resemblance_similar(const mc_resemblance *index, const mc_text *text, GArray *spare,
                            GArray *ids)
{
    ids->len = 0;
    if (index->sets->len > 0)
        gather(index, text, spare, ids);
    if (ids->len == 0)
        return false;

    g_autoptr(GArray) shingles = NULL;
    uint32_t *numbers = (uint32_t *)(void *)ids->data, previous = UINT32_MAX;
    guint kept = 0;
    qsort(numbers, ids->len, sizeof *numbers, mc_compare_u32);
    for (guint i = 0; i < ids->len; i++) {
        const set *other = &g_array_index(index->sets, set, numbers[i]);
        bool repeated = numbers[i] == previous;
        previous = numbers[i];
        if (repeated || (!shingles && !may_share_enough(other, text)))
            continue;
        if (!shingles)
            mc_fingerprint_shingles(text, shingles = g_array_new(FALSE, FALSE, sizeof(uint32_t)));
        if (mc_shingles_shared((const uint32_t *)(void *)shingles->data, shingles->len,
                               other->shingles, other->count) >= needed(other))
            numbers[kept++] = other->id;
    }
    ids->len = kept;
    return kept > 0;
}

static bool holds_stretch(const set *candidate, const uint32_t *stretch)
{
    for (size_t i = 0; i < FRAGMENT_SHINGLES; i++)
        if (!bsearch(&stretch[i], candidate->shingles, candidate->count, sizeof *stretch,
                     mc_compare_u32))
            return false;
    return true;
}

/* Returns whether any set holds the stretch. */
static bool find_holders(const mc_resemblance *index, const uint32_t *stretch, GArray *ids)
{
    sketch wanted = {{0}};
    uint32_t rarest = 0, least = UINT32_MAX;
    for (size_t i = 0; i < FRAGMENT_SHINGLES; i++) {
        const uint32_t *bucket = &index->all.starts[stretch[i] >> BUCKET_SHIFT];
        sketch_add(&wanted, stretch[i]);
        rarest = bucket[1] - bucket[0] < least ? stretch[i] : rarest;
        least = MIN(least, bucket[1] - bucket[0]);
    }
    range holders = look_up(&index->all, rarest);
    guint before = ids->len;
    for (size_t i = 0; i < holders.count; i++) {
        uint32_t number = (uint32_t)holders.first[i];
        const set *candidate = &g_array_index(index->sets, set, number);
        if (sketch_covers(&index->sketches[number], &wanted) && holds_stretch(candidate, stretch))
            g_array_append_val(ids, candidate->id);
    }
    return ids->len > before;
}

bool mc_resemblance_fragments(const mc_resemblance *index, const mc_text *text, GArray *ids)
{
    ids->len = 0;
    /* Each stretch is tried from its end, so that an early failure skips most of it. */
    for (size_t first = 0; index->sets->len > 0 && first + FRAGMENT_SHINGLES < text->count;) {
        uint32_t stretch[FRAGMENT_SHINGLES];
        size_t left = FRAGMENT_SHINGLES;
        uint64_t signs = UINT64_MAX;
        while (signs && left-- > 0)
            signs &= index->signs[(stretch[left] = mc_shingle(text, first + left)) % SIGNS];
        if (!signs)
            first += left + 1;
        else
            first += find_holders(index, stretch, ids) ? FRAGMENT_SHINGLES : 1;
    }
    return ids->len > 0;
}
