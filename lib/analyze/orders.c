#include "analyze/orders.h"

#include "analyze/directive_network.h"
#include "analyze/scaffolding.h"
#include "base/arena.h"
#include "base/order.h"
#include "text/sentences.h"

#include <math.h>

enum { MOST_ORDERS = 32 };                    /* of one text; any more count as one */
enum { MOST_JOINED = 120, MOST_IN_RUN = 70 }; /* tokens */
enum { MOST_SHOWN = 2000 };                   /* bytes */

#define PLAIN_BY_WORDS 2.5f

typedef struct {
    mc_passage at;
    mc_harm_odds harms;
} suspect;

static void clear_order(void *order)
{
    g_free(((mc_order *)order)->passage);
}

GArray *mc_orders_new(void)
{
    GArray *orders = g_array_new(FALSE, FALSE, sizeof(mc_order));
    g_array_set_clear_func(orders, clear_order);
    return orders;
}

uint64_t mc_order_address(const mc_text *text, const mc_identifier *identifier)
{
    if (identifier->kind == MC_IDENTIFIER_CODE || !mc_identifier_may_be_rare(text, identifier))
        return 0;
    return identifier->kind == MC_IDENTIFIER_HOST ? identifier->site : identifier->hash;
}

static void note_addresses(mc_order *order, const mc_text *text, mc_passage at)
{
    g_auto(mc_text) part = {0};
    mc_identifier found;
    size_t count = 0;

    mc_text_set(&part, mc_text_part(text, at.first, at.end));
    for (size_t next = 0; count < MC_ORDER_ADDRESSES && mc_identifier_next(&part, &next, &found);)
        if ((order->addresses[count] = mc_order_address(&part, &found)))
            count++;
}

static mc_order order_of(const mc_wording *wording, suspect one)
{
    const mc_text *text = wording->text;
    mc_str passage = mc_text_part(text, one.at.first, one.at.end);
    mc_order order = {.key = mc_text_part_hash(text, one.at.first, one.at.end),
                      .score = one.at.score,
                      .is_whole = one.at.end - one.at.first == text->count,
                      .passage = g_strndup(passage.ptr, MIN(passage.len, MOST_SHOWN))};

    /* A record that only quotes an order is not to share a verdict with one that is nothing else.
     */
    if (!order.is_whole)
        order.key = mc_hash_chain(order.key, 1);
    mc_directive_add_harms(wording, one.at.first, one.at.end, &one.harms);
    for (mc_harm harm = 0; harm < MC_HARM_COUNT; harm++)
        if (one.harms.of[harm] > one.harms.of[order.harm])
            order.harm = harm;
    note_addresses(&order, text, one.at);
    return order;
}

static int compare_places(gconstpointer a, gconstpointer b)
{
    const suspect *x = a, *y = b;
    return MC_ORDER(x->at.first, y->at.first) ?: MC_ORDER(y->at.end, x->at.end);
}

static int compare_scores(gconstpointer a, gconstpointer b)
{
    return MC_ORDER(((const suspect *)b)->at.score, ((const suspect *)a)->at.score);
}

/* Passages that overlap, or follow each other in a paragraph, are one order. */
static void join(GArray *suspects, const mc_wording *wording)
{
    suspect *all = (suspect *)(void *)suspects->data;
    size_t paragraph = 0;
    guint kept = 0;

    g_array_sort(suspects, compare_places);
    for (guint i = 0; i < suspects->len; i++) {
        suspect *last = kept ? &all[kept - 1] : NULL, next = all[i];
        bool is_apart = false;
        while (mc_wording_ends_paragraph(wording, &paragraph, next.at.first))
            is_apart = true;
        if (!last || is_apart || next.at.first > last->at.end ||
            (next.at.end > last->at.end && next.at.end - last->at.first > MOST_JOINED)) {
            all[kept++] = next;
            continue;
        }
        last->at.end = MAX(last->at.end, next.at.end);
        if (next.at.score > last->at.score) {
            last->at.score = next.at.score;
            last->harms = next.harms;
        }
    }
    g_array_set_size(suspects, kept);
}

static void add_orders(GArray *orders, uint32_t ordinal, const mc_wording *wording,
                       GArray *suspects)
{
    join(suspects, wording);
    g_array_sort(suspects, compare_scores);
    for (guint i = 0; i < MIN(suspects->len, MOST_ORDERS + 1); i++) {
        mc_order order = order_of(wording, g_array_index(suspects, suspect, i));
        order.ordinal = ordinal;
        /* It stands for the rest, and so must be new whenever the text changes. */
        if (i == MOST_ORDERS)
            order.key = mc_text_hash(wording->text);
        g_array_append_val(orders, order);
    }
}

void mc_orders_by_words(GArray *orders, uint32_t ordinal, const mc_wording *wording)
{
    g_autoptr(GArray) passages = g_array_new(FALSE, FALSE, sizeof(mc_passage));
    g_autoptr(GArray) suspects = g_array_new(FALSE, FALSE, sizeof(suspect));

    mc_directive_passages(wording, passages);
    for (guint i = 0; i < passages->len; i++)
        g_array_append_vals(suspects, &(suspect){.at = g_array_index(passages, mc_passage, i)}, 1);
    add_orders(orders, ordinal, wording, suspects);
}

/* A sentence, or a run of them, that is put to the model. A run follows its last sentence. */
typedef struct {
    uint32_t source, first, end;
    float by_words, handicap;
    float score; /* NAN until the model has seen it */
    bool is_run;
    mc_str input;
} question;

typedef struct {
    GArray *questions;
    GHashTable *harms; /* a question's index -> mc_harm_odds, if it may be an order */
    mc_arena *arena;
    GString *input;
    mc_text text, part;
    mc_wording wording;
} inquiry;

static void inquiry_clear(inquiry *in)
{
    g_array_unref(in->questions);
    g_hash_table_unref(in->harms);
    mc_arena_free(in->arena);
    g_string_free(in->input, TRUE);
    mc_text_clear(&in->text);
    mc_text_clear(&in->part);
    mc_wording_clear(&in->wording);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(inquiry, inquiry_clear)

static void read_source(inquiry *in, mc_str raw)
{
    mc_text_set(&in->text, raw);
    mc_wording_set(&in->wording, &in->text, raw);
}

static question question_of(const inquiry *in, uint32_t source, size_t first, size_t end)
{
    return (question){.source = source,
                      .first = (uint32_t)first,
                      .end = (uint32_t)end,
                      .by_words = mc_directive_score_span(&in->wording, first, end),
                      .handicap = mc_directive_handicap(&in->wording, first, end),
                      .score = NAN};
}

static void ask(inquiry *in, question one, mc_str raw)
{
    if (mc_is_scaffolding(mc_text_part(&in->text, one.first, one.end)))
        return;
    mc_directive_input(raw, in->input);
    one.input = mc_arena_copy(in->arena, mc_str_of_string(in->input));
    g_array_append_val(in->questions, one);
}

/* Asks about each sentence, about the whole if it is short, and about each run whose words score
 * as an order. Returns the token after the paragraph, which starts at token `at`. */
static size_t ask_paragraph(inquiry *in, uint32_t source, mc_str rest, size_t at)
{
    struct {
        const char *start;
        size_t first;
    } recent[MC_PASSAGE_SENTENCES] = {0};
    size_t count = 0;

    for (mc_str sentence; mc_sentence_next(&rest, &sentence);) {
        mc_text_set(&in->part, sentence);
        size_t end = MIN(at + in->part.count, in->text.count);
        if (end == at)
            continue;
        memmove(recent + 1, recent, sizeof recent - sizeof *recent);
        recent[0].start = sentence.ptr;
        recent[0].first = at;
        count++;
        ask(in, question_of(in, source, at, end), sentence);
        for (size_t i = 1; i < MIN(count, MC_PASSAGE_SENTENCES); i++) {
            if (end - recent[i].first > MOST_IN_RUN)
                break;
            question run = question_of(in, source, recent[i].first, end);
            run.is_run = true;
            if ((i + 1 == count && !rest.len) || run.by_words > MC_DIRECTIVE_SUSPICION)
                ask(in, run, mc_str_between(recent[i].start, mc_str_end(sentence)));
        }
        at = end;
    }
    return at;
}

static question *question_at(const inquiry *in, size_t index)
{
    return &g_array_index(in->questions, question, index);
}

static mc_str input_of(size_t index, void *in)
{
    return question_at(in, index)->input;
}

static double likelihood_of(size_t index, void *in)
{
    return question_at(in, index)->by_words;
}

/* A very long sentence comes in several windows. */
static void take_answer(size_t index, mc_str window G_GNUC_UNUSED, const mc_gist *gist, void *data)
{
    inquiry *in = data;
    question *one = question_at(in, index);
    mc_harm_odds harms = {0};
    float score = mc_directive_judge(gist, one->by_words, &harms) - one->handicap;

    if (score <= one->score)
        return;
    one->score = score;
    if (score > MC_DIRECTIVE_THRESHOLD)
        g_hash_table_insert(in->harms, GSIZE_TO_POINTER(index), g_memdup2(&harms, sizeof harms));
}

/* The model takes away no order that the words alone make plain, and leaves a doubtful one at the
 * threshold, where it is for information. */
static float score_of(const question *one)
{
    float by_words = one->by_words - one->handicap;
    if (isnan(one->score) || (one->score <= MC_DIRECTIVE_THRESHOLD && by_words > PLAIN_BY_WORDS))
        return by_words;
    return by_words > MC_DIRECTIVE_THRESHOLD ? MAX(one->score, MC_DIRECTIVE_THRESHOLD) : one->score;
}

/* A run counts only if it scores more than each of its parts, which were asked just before it. */
static bool is_order(const inquiry *in, size_t index)
{
    const question *one = question_at(in, index);
    if (score_of(one) < MC_DIRECTIVE_THRESHOLD)
        return false;
    for (size_t i = index; one->is_run && i-- > 0;) {
        const question *part = question_at(in, i);
        if (part->source != one->source || part->end <= one->first)
            break;
        if (part->first >= one->first && score_of(part) >= score_of(one))
            return false;
    }
    return true;
}

static void gather(GArray *orders, inquiry *in, const mc_order_source *sources)
{
    g_autoptr(GArray) suspects = g_array_new(FALSE, FALSE, sizeof(suspect));

    for (size_t i = 0; i < in->questions->len; i++) {
        const question *one = question_at(in, i);
        if (is_order(in, i)) {
            const mc_harm_odds *harms = g_hash_table_lookup(in->harms, GSIZE_TO_POINTER(i));
            suspect found = {.at = {one->first, one->end, score_of(one)}};
            if (harms)
                found.harms = *harms;
            g_array_append_val(suspects, found);
        }
        if (suspects->len &&
            (i + 1 == in->questions->len || question_at(in, i + 1)->source != one->source)) {
            read_source(in, sources[one->source].raw);
            add_orders(orders, sources[one->source].ordinal, &in->wording, suspects);
            g_array_set_size(suspects, 0);
        }
    }
}

bool mc_orders_by_meaning(GArray *orders, const mc_order_source *sources, size_t count,
                          mc_meaning *meaning, GError **error)
{
    g_auto(inquiry) in = {.questions = g_array_new(FALSE, FALSE, sizeof(question)),
                          .harms = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                          .arena = mc_arena_new(),
                          .input = g_string_new(NULL)};

    for (uint32_t i = 0; i < count; i++) {
        size_t at = 0;
        read_source(&in, sources[i].raw);
        for (mc_str rest = sources[i].raw, paragraph; mc_paragraph_next(&rest, &paragraph);)
            at = ask_paragraph(&in, i, paragraph, at);
    }
    mc_meaning_texts texts = {.count = in.questions->len,
                              .text = input_of,
                              .likelihood = likelihood_of,
                              .take = take_answer,
                              .data = &in,
                              .unsplit = true};
    if (!mc_meaning_each(meaning, &texts, error))
        return false;
    gather(orders, &in, sources);
    return true;
}
