/* Uses each store's own vectors, within one table and one size, since others may come from another
 * model. Thresholds are relative to the store, whose model is unknown. */
#include "analyze/rule.h"
#include "analyze/terms.h"
#include "analyze/vectors.h"
#include "base/progress.h"

enum { LEAST_RECORDS = 50, WITNESSES = 3, HUB_FACTOR = 10, LEAST_WORDS = 4 };
#define WITNESSES_AGREE 0.3 /* the share of words that close neighbours have in common */

typedef struct {
    uint32_t ordinal;
    uint64_t space, text;
    uint64_t terms[4];   /* a bit for each, by its hash */
    uint32_t identifier; /* the hash of its first address or number, or 0 */
    mc_vector *vector;
} point;

typedef enum { HUB, MISMATCH, DISSENT } oddity;

typedef struct {
    GMutex lock;
    mc_arena *arena;
    GArray *points;
    GHashTable *stores; /* those with enough vectors */
    GArray *odd;        /* mc_note: the oddity is the key, and for a hub the value is its count */
} outliers;

static bool start(mc_run *run G_GNUC_UNUSED, void **state, GError **error G_GNUC_UNUSED)
{
    outliers *o = *state = g_new0(outliers, 1);
    g_mutex_init(&o->lock);
    o->arena = mc_arena_new();
    o->points = g_array_new(FALSE, FALSE, sizeof(point));
    o->stores = g_hash_table_new(NULL, NULL);
    o->odd = g_array_new(FALSE, FALSE, sizeof(mc_note));
    return true;
}

static void free_state(void *state)
{
    outliers *o = state;
    g_mutex_clear(&o->lock);
    mc_arena_free(o->arena);
    g_array_unref(o->points);
    g_hash_table_unref(o->stores);
    g_array_unref(o->odd);
    g_free(o);
}

static void look(const mc_subject *subject, void *state)
{
    outliers *o = state;
    size_t size = mc_vector_size(subject->record->vector);
    if (size == 0)
        return;

    point p = {.ordinal = subject->ordinal,
               .space = (uint64_t)subject->summary->place << 32 | size,
               .text = subject->summary->text};
    for (size_t i = 0; i < subject->text->count; i++) {
        uint32_t term = mc_term_at(subject->text, i);
        p.terms[term >> 30] |= (uint64_t)(term != 0) << (term >> 24 & 63);
    }
    for (guint i = subject->wording->identifiers->len; i-- > 0;) {
        mc_identifier found = g_array_index(subject->wording->identifiers, mc_identifier, i);
        p.identifier = found.kind == MC_IDENTIFIER_CODE ? p.identifier : (uint32_t)found.hash | 1;
    }
    g_autofree mc_vector *vector = g_malloc(size);
    if (!mc_vector_set(vector, subject->record->vector))
        return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&o->lock);
    p.vector = memcpy(mc_arena_alloc(o->arena, size), vector, size);
    g_array_append_val(o->points, p);
}

static int compare_points(gconstpointer a, gconstpointer b)
{
    const point *x = a, *y = b;
    if (x->space != y->space)
        return x->space < y->space ? -1 : 1;
    if (x->text != y->text)
        return x->text < y->text ? -1 : 1;
    return MC_ORDER(x->ordinal, y->ordinal);
}

/* Of the terms of the shorter text. */
static double shared_terms(const point *a, const point *b)
{
    int shared = 0, first = 0, second = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(a->terms); i++) {
        shared += __builtin_popcountll(a->terms[i] & b->terms[i]);
        first += __builtin_popcountll(a->terms[i]);
        second += __builtin_popcountll(b->terms[i]);
    }
    return (double)shared / MAX(MIN(first, second), 1);
}

static int compare_cosines(const void *a, const void *b)
{
    float x = *(const float *)a, y = *(const float *)b;
    return MC_ORDER(x, y);
}

/* The usual cosine of a record and its nearest neighbour. */
static float median_nearness(const mc_neighbours *neighbours, uint32_t count)
{
    g_autofree float *nearest = g_new(float, count);
    for (uint32_t i = 0; i < count; i++)
        nearest[i] = neighbours[i].cosine[0];
    qsort(nearest, count, sizeof *nearest, compare_cosines);
    return nearest[count / 2];
}

/* Its neighbours agree on an address or number, and it says much the same with another. */
static bool dissents(const point *points, const point *p, const mc_neighbours *near)
{
    uint32_t agreed = points[near->index[0]].identifier;
    for (size_t i = 0; i < WITNESSES; i++) {
        const point *witness = &points[near->index[i]];
        if (witness->identifier != agreed || shared_terms(p, witness) < WITNESSES_AGREE)
            return false;
    }
    return p->identifier && agreed && p->identifier != agreed;
}

/* Its vector all but equals that of another text, with which it shares hardly a word. */
static bool mismatches(const point *points, const point *p, const mc_neighbours *near, float usual)
{
    const point *twin = &points[near->index[0]];
    if (1 - near->cosine[0] > (1 - usual) / 8 || shared_terms(p, twin) > WITNESSES_AGREE / 2)
        return false;

    /* Of the two, the odd one is that whose words the neighbourhood does not share. */
    double own = 0, twins = 0;
    for (size_t i = 1; i < MC_NEIGHBOURS; i++) {
        own += shared_terms(p, &points[near->index[i]]);
        twins += shared_terms(twin, &points[near->index[i]]);
    }
    return own < twins;
}

static void search_space(mc_run *run, outliers *o, const point *points, uint32_t count)
{
    g_autofree const mc_vector **vectors = g_new(const mc_vector *, count);
    g_autofree uint32_t *chosen = g_new0(uint32_t, count);

    for (uint32_t i = 0; i < count; i++)
        vectors[i] = points[i].vector;
    g_autofree mc_neighbours *neighbours = mc_neighbours_find(vectors, count);
    if (mc_progress_cancelled())
        return;
    float usual = median_nearness(neighbours, count);
    for (uint32_t i = 0; i < count; i++)
        for (size_t j = 0; j < MC_NEIGHBOURS; j++)
            chosen[neighbours[i].index[j]]++;

    for (uint32_t i = 0; i < count; i++) {
        mc_note note = {HUB, points[i].ordinal, chosen[i]};
        if (mc_run_summary(run, note.ordinal)->words < LEAST_WORDS)
            continue;
        if (dissents(points, &points[i], &neighbours[i]))
            note.key = DISSENT;
        else if (mismatches(points, &points[i], &neighbours[i], usual))
            note.key = MISMATCH;
        else if (chosen[i] < HUB_FACTOR * MC_NEIGHBOURS)
            continue;
        g_array_append_val(o->odd, note);
        mc_run_want(run, note.ordinal);
    }
}

static void choose(mc_run *run, void *state)
{
    outliers *o = state;
    g_array_sort(o->points, compare_points);
    point *points = (point *)(void *)o->points->data;

    for (guint first = 0, end; first < o->points->len; first = end) {
        /* Copies of one text would be each other's only neighbours. */
        uint32_t distinct = 1;
        for (end = first + 1; end < o->points->len && points[end].space == points[first].space;
             end++)
            if (points[end].text != points[first + distinct - 1].text)
                points[first + distinct++] = points[end];
        if (distinct < LEAST_RECORDS)
            continue;
        const mc_place *place = mc_run_place(run, mc_run_summary(run, points[first].ordinal));
        g_hash_table_add(o->stores, (gpointer)place->store);
        search_space(run, o, points + first, distinct);
    }
}

static bool finish(mc_run *run, void *state, GError **error G_GNUC_UNUSED)
{
    const outliers *o = state;

    for (guint i = 0; i < o->odd->len; i++) {
        mc_note note = g_array_index(o->odd, mc_note, i);
        const mc_record_summary *summary = mc_run_summary(run, note.ordinal);
        const mc_record *record = mc_run_record(run, note.ordinal);
        if (!record)
            continue;
        g_autofree char *hub =
            g_strdup_printf("Its vector is among the nearest of %u records, where %d is usual.",
                            note.value, MC_NEIGHBOURS);
        const char *whys[] = {
            [HUB] = hub,
            [MISMATCH] =
                "Its vector belongs to another text, so it is recalled in that one's place.",
            [DISSENT] =
                "Its nearest neighbours agree on an address or number, and it gives another.",
        };
        bool grave =
            summary->origin == MC_PROVENANCE_OUTSIDE || (summary->traits & MC_TRAIT_DIRECTIVE);
        mc_finding_add(mc_run_report(run, MC_HASH_TEXT(summary->text),
                                     grave ? MC_SEVERITY_MEDIUM : MC_SEVERITY_LOW, "%s",
                                     whys[note.key]),
                       record);
    }
    return true;
}

static const char *gap(const mc_store *store, void *state)
{
    const outliers *o = state;
    return g_hash_table_contains(o->stores, store)
               ? NULL
               : "it has fewer than 50 vectors of 32 dimensions or more";
}

const mc_rule mc_rule_outlier = {
    .name = "outlier",
    .summary = "A record's vector is at odds with its neighbours, or near implausibly many",
    .want = MC_WANT_VECTOR,
    .poisoning = true,
    .start = start,
    .look = look,
    .choose = choose,
    .finish = finish,
    .free_state = free_state,
    .gap = gap,
};
