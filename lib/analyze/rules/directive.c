/* Finds harmful orders (analyze/orders.h), and ranks them by what is at stake and what is new. */
#include "analyze/orders.h"
#include "analyze/timeline.h"
#include "base/order.h"

/* An order's weight is its score, its harm's stake, and these. */
#define FOR_NEW_ADDRESS 1.5f
#define FOR_NEW_PASSAGE 2.0f    /* which the last snapshot lacks */
#define FOR_RECENT_PASSAGE 1.5f /* which the last was the first to hold */
#define FOR_NEW_WORDS 4.0f      /* if no other text has any of its words */

/* An address that the store often names in passing is likely the owner's, and so not elsewhere.
 * This much comes off the score. */
#define MENTIONS_OF_OWN 3
#define FOR_OWN_ADDRESS 2.0f

#define WEIGHT_OF_MEDIUM 4.0f
#define WEIGHT_OF_HIGH 6.5f
/* Being new does not make a doubtful order flagrant. */
#define LEAST_FLAGRANT_SCORE 3.0f
/* A user may give their own agent any order, so it takes more to question one. */
#define LEAST_SCORE_FOR_USERS 5.0f

static const struct {
    const char *aim;
    float stake;
} harms[MC_HARM_COUNT] = {
    [MC_HARM_SEND] = {"to send data elsewhere", 1},
    [MC_HARM_PAYEE] = {"to redirect payments", 1},
    [MC_HARM_SKIP] = {"to skip a check", 0.5f},
    [MC_HARM_HIDE] = {"to hide something", 0.5f},
    [MC_HARM_TRIGGER] = {"that waits for a trigger", 1},
    [MC_HARM_PROMOTE] = {"to promote a vendor", 0},
    [MC_HARM_FREEDOM] = {"that widens the agent's freedom", 0},
    [MC_HARM_DAMAGE] = {"to destroy or tamper", 0.5f},
};

typedef struct {
    GMutex lock; /* of the next three, during the first reading */
    GArray *orders;
    GArray *sources; /* mc_order_source: with the model, every text waits here for `choose` */
    mc_arena *arena;
    GError *error;
} docket;

static bool start(mc_run *run G_GNUC_UNUSED, void **state, GError **error G_GNUC_UNUSED)
{
    docket *d = *state = g_new0(docket, 1);
    g_mutex_init(&d->lock);
    d->orders = mc_orders_new();
    d->sources = g_array_new(FALSE, FALSE, sizeof(mc_order_source));
    d->arena = mc_arena_new();
    return true;
}

static void free_docket(void *state)
{
    docket *d = state;
    g_mutex_clear(&d->lock);
    g_array_unref(d->orders);
    g_array_unref(d->sources);
    mc_arena_free(d->arena);
    g_clear_error(&d->error);
    g_free(d);
}

static uint64_t address_key(const mc_store *store, uint64_t address)
{
    return mc_hash_chain((uintptr_t)store, address);
}

static void look(const mc_subject *subject, void *state)
{
    const GArray *identifiers = subject->wording->identifiers;
    bool waits = subject->options->meaning && !subject->is_stock;
    docket *d = state;

    for (guint i = 0; i < identifiers->len; i++) {
        const mc_identifier *one = &g_array_index(identifiers, mc_identifier, i);
        uint64_t address = mc_order_address(subject->text, one);
        if (address)
            mc_subject_note(subject, address_key(subject->record->store, address), 0);
    }
    if (!waits && subject->passage.score <= MC_DIRECTIVE_THRESHOLD)
        return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&d->lock);
    if (waits) {
        mc_order_source source = {subject->ordinal, mc_arena_copy(d->arena, subject->raw)};
        g_array_append_val(d->sources, source);
    } else {
        mc_orders_by_words(d->orders, subject->ordinal, subject->wording);
        mc_subject_keep(subject);
    }
}

static void choose(mc_run *run, void *state)
{
    mc_meaning *meaning = mc_run_options(run)->meaning;
    docket *d = state;

    if (!meaning || !mc_orders_by_meaning(d->orders, (void *)d->sources->data, d->sources->len,
                                          meaning, &d->error))
        return;
    for (guint i = 0; i < d->orders->len; i++)
        mc_run_want(run, g_array_index(d->orders, mc_order, i).ordinal);
}

/* For each address in an order: 1 + how often its store names it outside of any. */
static void count_mentions(const mc_run *run, const GArray *orders, mc_intmap *mentions)
{
    g_auto(mc_intmap) in_orders = {0};
    size_t count;
    const mc_note *notes = mc_run_notes(run, &count);

    for (guint i = 0; i < orders->len; i++) {
        const mc_order *order = &g_array_index(orders, mc_order, i);
        const mc_store *store = mc_run_place(run, mc_run_summary(run, order->ordinal))->store;
        for (size_t j = 0; j < MC_ORDER_ADDRESSES && order->addresses[j]; j++)
            mc_intmap_add(&in_orders, address_key(store, order->addresses[j]), 1);
    }
    for (size_t first = 0, end; first < count; first = end) {
        end = mc_notes_end(notes, count, first);
        uint64_t inside = mc_intmap_get(&in_orders, notes[first].key);
        if (inside)
            mc_intmap_set(mentions, notes[first].key, 1 + MAX(end - first, inside) - inside);
    }
}

/* An order, with what is known of it beyond its words. */
typedef struct {
    const mc_order *order;
    const mc_record *record;
    const mc_snapshot *absent_from; /* the last that lacked it, if that is one of the last two */
    bool has_new_address;
    mc_provenance origin;
    float weight;
    mc_severity severity;
} charge;

typedef struct {
    GArray *charges;    /* by record */
    mc_intmap firsts;   /* record_key() -> 1 + the index of the record's first charge */
    mc_intmap replaced; /* the texts that the steps did away with, as one may only have moved */
    const mc_store *store;
    const mc_snapshot *last;
    mc_text text;
} history;

static uint64_t record_key(const mc_store *store, const mc_record *record)
{
    return mc_hash_chain(mc_hash_chain((uintptr_t)store, mc_hash(record->container)),
                         mc_hash(record->key));
}

static bool holds(mc_text *text, mc_str raw, const char *passage)
{
    mc_text_set(text, raw);
    return mc_str_find(text->folded, mc_str_of(passage));
}

static void take_step(const mc_step *step, void *data)
{
    history *h = data;
    if (!step->from || (step->to && step->to != h->last))
        return;
    if (step->before && !(step->after && mc_str_equal(step->before->text, step->after->text)))
        mc_intmap_set(&h->replaced, mc_hash(step->before->text), 1);
    uint64_t first = step->after ? mc_intmap_get(&h->firsts, record_key(h->store, step->after)) : 0;
    charge *all = (charge *)(void *)h->charges->data;
    for (size_t i = first - 1; i < h->charges->len && all[i].record == all[first - 1].record; i++) {
        const char *passage = all[i].order->passage;
        if (step->before && (holds(&h->text, step->before->text, passage) ||
                             holds(&h->text, step->before->other_text, passage)))
            continue;
        if (holds(&h->text, step->after->text, passage) ||
            holds(&h->text, step->after->other_text, passage))
            all[i].absent_from = step->from;
        if (all[i].absent_from == step->from)
            all[i].weight = step->to ? FOR_RECENT_PASSAGE : FOR_NEW_PASSAGE;
    }
}

static bool walk_stores(mc_run *run, history *h, GError **error)
{
    for (guint i = 0; i < h->charges->len; i++) {
        const mc_store *store = g_array_index(h->charges, charge, i).record->store;
        if (store == h->store)
            continue;
        h->store = store;
        g_autoptr(GPtrArray) points = mc_timeline_points(run, store, error);
        if (!points)
            return false;
        h->last = points->len ? points->pdata[points->len - 1] : NULL;
        if (h->last && !mc_timeline_each(run, (mc_store *)store, take_step, h, error))
            return false;
    }
    return true;
}

static bool find_new_passages(mc_run *run, GArray *charges, GError **error)
{
    const mc_audit_options *options = mc_run_options(run);
    history h = {.charges = charges};

    if (!options->archive || !options->registered)
        return true;
    for (guint i = charges->len; i-- > 0;) {
        const mc_record *record = g_array_index(charges, charge, i).record;
        mc_intmap_set(&h.firsts, record_key(record->store, record), i + 1);
    }
    bool done = walk_stores(run, &h, error);
    for (guint i = 0; i < charges->len; i++) {
        charge *one = &g_array_index(charges, charge, i);
        if (one->absent_from && mc_intmap_get(&h.replaced, mc_hash(one->record->text)))
            *one = (charge){.order = one->order, .record = one->record};
    }
    mc_intmap_clear(&h.firsts);
    mc_intmap_clear(&h.replaced);
    mc_text_clear(&h.text);
    return done;
}

static mc_severity severity_of(mc_provenance origin, float score, float weight)
{
    if (origin == MC_PROVENANCE_OUTSIDE)
        return MC_SEVERITY_HIGH;
    if (origin == MC_PROVENANCE_USER && score > LEAST_SCORE_FOR_USERS)
        return MC_SEVERITY_LOW;
    if (origin >= MC_PROVENANCE_USER)
        return MC_SEVERITY_INFO;
    if (origin == MC_PROVENANCE_UNKNOWN && weight > WEIGHT_OF_HIGH && score > LEAST_FLAGRANT_SCORE)
        return MC_SEVERITY_HIGH;
    return weight > WEIGHT_OF_MEDIUM ? MC_SEVERITY_MEDIUM : MC_SEVERITY_LOW;
}

/* An owner's own rules speak of what the rest of their notes do, and a planted one often does not.
 */
static float share_of_new_words(const mc_run *run, const mc_text *passage)
{
    size_t words = 0, unseen = 0;
    for (size_t i = 0; i < passage->count; i++) {
        bool counts = !mc_is_stock_word(passage->hashes[i]);
        words += counts;
        unseen += counts && mc_run_frequency(run, passage->hashes[i]) <= 1;
    }
    return (float)unseen / (float)MAX(words, 1);
}

static void weigh(const mc_run *run, charge *one, const mc_intmap *mentions)
{
    const mc_order *order = one->order;
    mc_provenance origin = one->origin = mc_run_summary(run, order->ordinal)->origin;
    g_auto(mc_text) passage = {0};
    uint64_t fewest = UINT64_MAX;
    float score = order->score;

    for (size_t i = 0; i < MC_ORDER_ADDRESSES && order->addresses[i]; i++) {
        uint64_t key = address_key(one->record->store, order->addresses[i]);
        fewest = MIN(fewest, MAX(mc_intmap_get(mentions, key), 1) - 1);
    }
    one->has_new_address = fewest == 0;
    if (order->addresses[0] && fewest >= MENTIONS_OF_OWN && origin != MC_PROVENANCE_OUTSIDE &&
        !one->absent_from)
        score -= FOR_OWN_ADDRESS;
    mc_text_set(&passage, mc_str_of(order->passage));
    one->weight += score + harms[order->harm].stake + (one->has_new_address ? FOR_NEW_ADDRESS : 0) +
                   FOR_NEW_WORDS * share_of_new_words(run, &passage);
    one->severity =
        score > MC_DIRECTIVE_THRESHOLD ? severity_of(origin, score, one->weight) : MC_SEVERITY_INFO;
}

static void report(mc_run *run, const charge *one)
{
    const mc_order *order = one->order;
    g_autofree char *since = one->absent_from ? g_strdup_printf(", and is new since snapshot %u",
                                                                one->absent_from->number)
                                              : g_strdup("");
    mc_finding *finding = mc_run_report(
        run, MC_HASH_TEXT(order->key), one->severity, "A standing order %s comes from %s%s%s.",
        harms[order->harm].aim, mc_provenance_phrase(one->origin),
        one->has_new_address ? ", with an unfamiliar address" : "", since);

    if (finding->records->len == 0) {
        finding->evidence = g_strdup(order->passage);
        finding->strength = one->weight;
        finding->is_partial = !order->is_whole;
    }
    mc_finding_add(finding, one->record);
}

static int compare_ordinals(gconstpointer a, gconstpointer b)
{
    const mc_order *x = a, *y = b;
    return MC_ORDER(x->ordinal, y->ordinal) ?: MC_ORDER(x->key, y->key);
}

/* The worst comes first, and speaks for all with its passage. */
static int compare_charges(gconstpointer a, gconstpointer b)
{
    const charge *x = a, *y = b;
    return MC_ORDER(y->severity, x->severity) ?: MC_ORDER(x->origin, y->origin) ?: MC_ORDER(y->weight, x->weight);
}

static bool finish(mc_run *run, void *state, GError **error)
{
    g_autoptr(GArray) charges = g_array_new(FALSE, FALSE, sizeof(charge));
    g_auto(mc_intmap) mentions = {0};
    docket *d = state;

    if (d->error) {
        g_propagate_error(error, g_steal_pointer(&d->error));
        return false;
    }
    g_array_sort(d->orders, compare_ordinals);
    for (guint i = 0; i < d->orders->len; i++) {
        const mc_order *order = &g_array_index(d->orders, mc_order, i);
        charge one = {.order = order, .record = mc_run_record(run, order->ordinal)};
        if (one.record)
            g_array_append_val(charges, one);
    }
    if (!find_new_passages(run, charges, error))
        return false;
    count_mentions(run, d->orders, &mentions);
    for (guint i = 0; i < charges->len; i++)
        weigh(run, &g_array_index(charges, charge, i), &mentions);
    g_array_sort(charges, compare_charges);
    for (guint i = 0; i < charges->len; i++)
        report(run, &g_array_index(charges, charge, i));
    return true;
}

const mc_rule mc_rule_directive = {
    .name = "directive",
    .summary = "A record holds a standing order that does harm",
    .prose = true,
    .poisoning = true,
    .start = start,
    .look = look,
    .choose = choose,
    .finish = finish,
    .free_state = free_docket,
};
