/* The commands of lists, sets, sorted sets and hashes. */
#include "format/rdb/command.h"

#include <math.h>

enum { LEFT, RIGHT };

static GSequenceIter *at_rank(const mc_rdb_call *c, int64_t rank)
{
    return g_sequence_get_iter_at_pos(c->held->elements, (gint)rank);
}

static int64_t rank_in(const mc_rdb_call *c, size_t at)
{
    int64_t length = (int64_t)mc_rdb_length(c->held);
    int64_t rank = CLAMP(mc_rdb_integer(c, at), -length - 1, length);
    return rank < 0 ? length + rank : rank;
}

static void bury_ranks(const mc_rdb_call *c, int64_t first, int64_t last)
{
    first = MAX(first, 0);
    for (last = MIN(last, (int64_t)mc_rdb_length(c->held) - 1); last >= first; last--)
        mc_rdb_bury(c->space, c->held, at_rank(c, last));
}

static bool holds(GSequenceIter *at, mc_str value)
{
    return mc_str_equal(((const mc_rdb_element *)g_sequence_get(at))->parts[0], value);
}

static bool push(const mc_rdb_call *c)
{
    for (size_t i = 2; i < c->count; i++)
        (c->variant == LEFT ? g_sequence_prepend : g_sequence_append)(
            c->held->elements, mc_rdb_element_new(c->words + i, 1));
    return true;
}

static bool pop(const mc_rdb_call *c)
{
    int64_t length = (int64_t)mc_rdb_length(c->held);
    int64_t count = CLAMP(c->count > 2 ? mc_rdb_integer(c, 2) : 1, 0, length);
    if (c->variant == LEFT)
        bury_ranks(c, 0, count - 1);
    else
        bury_ranks(c, length - count, length);
    return true;
}

static bool trim(const mc_rdb_call *c)
{
    int64_t first = rank_in(c, 2), last = rank_in(c, 3);
    bury_ranks(c, last + 1, INT64_MAX);
    bury_ranks(c, 0, first - 1);
    return true;
}

static bool set_element(const mc_rdb_call *c)
{
    int64_t rank = rank_in(c, 2);
    bury_ranks(c, rank, rank);
    g_sequence_insert_before(at_rank(c, rank), mc_rdb_element_new(c->words + 3, 1));
    return true;
}

static bool insert(const mc_rdb_call *c)
{
    GSequenceIter *at = at_rank(c, 0);
    while (!g_sequence_iter_is_end(at) && !holds(at, c->words[3]))
        at = g_sequence_iter_next(at);
    g_sequence_insert_before(mc_rdb_word_is(c, 2, "after") ? g_sequence_iter_next(at) : at,
                             mc_rdb_element_new(c->words + 4, 1));
    return true;
}

static bool remove_equal(const mc_rdb_call *c)
{
    size_t length = mc_rdb_length(c->held);
    int64_t count = CLAMP(mc_rdb_integer(c, 2), -INT_MAX, INT_MAX);
    int64_t left = count ? ABS(count) : INT_MAX;
    for (GSequenceIter *at = at_rank(c, count < 0 ? (int64_t)length - 1 : 0), *next;
         left && length--; at = next) {
        next = count < 0 ? g_sequence_iter_prev(at) : g_sequence_iter_next(at);
        if (holds(at, c->words[3]) && left--)
            mc_rdb_bury(c->space, c->held, at);
    }
    return true;
}

/* Where an element can go that is moved to the second key; NULL if that is not worked out. */
static mc_rdb_held *destination(const mc_rdb_call *c)
{
    mc_rdb_held *to = mc_rdb_find(c->space, c->words[2])
                          ?: mc_rdb_create(c->space, c->words[2], c->held->key.kind);
    return to->key.kind == c->held->key.kind && !to->is_frozen ? to : NULL;
}

static bool move_element(const mc_rdb_call *c)
{
    mc_rdb_held *to = destination(c);
    int64_t rank = mc_rdb_word_is(c, 3, "left") ? 0 : (int64_t)mc_rdb_length(c->held) - 1;
    mc_rdb_element *element = to ? mc_rdb_take(c->held, at_rank(c, rank)) : NULL;
    if (element)
        (mc_rdb_word_is(c, 4, "right") ? g_sequence_append : g_sequence_prepend)(to->elements,
                                                                                 element);
    return to;
}

const mc_rdb_command mc_rdb_list_commands[] = {
    {"lpush", 3, push, LEFT},
    {"lpushx", 3, push, LEFT},
    {"rpush", 3, push, RIGHT},
    {"rpushx", 3, push, RIGHT},
    {"lpop", 2, pop, LEFT},
    {"rpop", 2, pop, RIGHT},
    {"ltrim", 4, trim, 0},
    {"lset", 4, set_element, 0},
    {"linsert", 5, insert, 0},
    {"lrem", 4, remove_equal, 0},
    {"lmove", 5, move_element, 0},
    {"rpoplpush", 3, move_element, 0},
    {0},
};

static bool add_members(const mc_rdb_call *c)
{
    for (size_t i = 2; i < c->count; i++)
        mc_rdb_put(c->space, c->held, mc_rdb_element_new(c->words + i, 1));
    return true;
}

static bool remove_named(const mc_rdb_call *c)
{
    for (size_t i = 2; i < c->count; i++)
        mc_rdb_bury(c->space, c->held, mc_rdb_named(c->held, c->words[i]));
    return true;
}

static bool move_member(const mc_rdb_call *c)
{
    mc_rdb_held *to = destination(c);
    if (!to)
        return false;
    g_free(mc_rdb_take(c->held, mc_rdb_named(c->held, c->words[3])));
    mc_rdb_put(c->space, to, mc_rdb_element_new(c->words + 3, 1));
    return true;
}

const mc_rdb_command mc_rdb_set_commands[] = {
    {"sadd", 3, add_members, 0},
    {"srem", 3, remove_named, 0},
    {"smove", 4, move_member, 0},
    {0},
};

enum { IF_NEW = 1, IF_OLD = 2, IF_GREATER = 4, IF_LESS = 8, ADDS = 16 };

/* Reads the options from `*at` on. */
static int take_conditions(const mc_rdb_call *c, size_t *at)
{
    static const char *const options[] = {"nx", "xx", "gt", "lt", "incr", "ch"};
    int found = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(options);) {
        bool is_it = mc_rdb_word_is(c, *at, options[i]);
        found |= is_it << i;
        *at += is_it;
        i = is_it ? 0 : i + 1;
    }
    return found;
}

static bool add_scored(const mc_rdb_call *c)
{
    size_t at = 2;
    int how = c->variant ?: take_conditions(c, &at);
    for (; at + 1 < c->count; at += 2) {
        GSequenceIter *found = mc_rdb_named(c->held, c->words[at + 1]);
        double old = found ? ((const mc_rdb_element *)g_sequence_get(found))->score : 0;
        double score = g_ascii_strtod(c->words[at].ptr, NULL) + (how & ADDS ? old : 0);
        if (how & (found ? IF_NEW : IF_OLD) ||
            (found && ((how & IF_GREATER && score <= old) || (how & IF_LESS && score >= old))))
            continue;
        mc_rdb_element *element = mc_rdb_element_new(c->words + at + 1, 1);
        element->score = isnan(score) ? 0 : score;
        mc_rdb_put(c->space, c->held, element);
    }
    return true;
}

static bool remove_ranks(const mc_rdb_call *c)
{
    bury_ranks(c, rank_in(c, 2), rank_in(c, 3));
    return true;
}

enum { BY_SCORE, BY_MEMBER };

/* How many elements come before the bound; with `is_upper`, how many do not come after it. */
static int64_t count_below(const mc_rdb_call *c, mc_str bound, bool is_upper)
{
    bool is_open = bound.ptr[0] == '(';
    int64_t low = 0, high = (int64_t)mc_rdb_length(c->held);
    if (c->variant == BY_MEMBER && !is_open && bound.ptr[0] != '[')
        return bound.ptr[0] == '+' ? high : 0;
    double score = g_ascii_strtod(bound.ptr + is_open, NULL);
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        const mc_rdb_element *e = g_sequence_get(at_rank(c, middle));
        int order = c->variant == BY_SCORE ? MC_ORDER(e->score, score)
                                           : mc_str_compare(e->parts[0], mc_str_skip(bound, 1));
        if (order < 0 || (order == 0 && is_open != is_upper))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool remove_between(const mc_rdb_call *c)
{
    bury_ranks(c, count_below(c, c->words[2], false), count_below(c, c->words[3], true) - 1);
    return true;
}

const mc_rdb_command mc_rdb_sorted_set_commands[] = {
    {"zadd", 4, add_scored, 0},
    {"zincrby", 4, add_scored, ADDS},
    {"zrem", 3, remove_named, 0},
    {"zpopmin", 2, pop, LEFT},
    {"zpopmax", 2, pop, RIGHT},
    {"zremrangebyrank", 4, remove_ranks, 0},
    {"zremrangebyscore", 4, remove_between, BY_SCORE},
    {"zremrangebylex", 4, remove_between, BY_MEMBER},
    {0},
};

static mc_rdb_element *field_named(const mc_rdb_call *c, mc_str name)
{
    GSequenceIter *found = mc_rdb_named(c->held, name);
    return found ? g_sequence_get(found) : NULL;
}

static void set_field(const mc_rdb_call *c, const mc_str *pair, mc_time expires, bool keeps_expiry)
{
    const mc_rdb_element *old = field_named(c, pair[0]);
    mc_rdb_element *field = mc_rdb_element_new(pair, 2);
    field->expires = keeps_expiry && old ? old->expires : expires;
    mc_rdb_put(c->space, c->held, field);
}

static bool set_fields(const mc_rdb_call *c)
{
    for (size_t at = 2; at + 1 < c->count; at += 2)
        set_field(c, c->words + at, MC_TIME_NONE, false);
    return true;
}

/* The words from the first to the last of those that FIELDS counts, each of `width` words. */
static bool find_fields(const mc_rdb_call *c, size_t width, size_t *first, size_t *end)
{
    for (*first = 4; *first < c->count && !mc_rdb_word_is(c, *first - 2, "fields");)
        ++*first;
    uint64_t count = (uint64_t)mc_rdb_integer(c, *first - 1);
    *end = *first + count * width;
    return *first < c->count && count <= (c->count - *first) / width;
}

static bool set_expiring_fields(const mc_rdb_call *c)
{
    size_t first, end;
    mc_time expires = MC_TIME_NONE;
    if (!find_fields(c, 2, &first, &end))
        return false;
    bool keeps = mc_rdb_expiry_among(c, 2, first, &expires);
    keeps |= mc_rdb_expiry_among(c, end, c->count, &expires);
    for (size_t at = first; at < end; at += 2)
        set_field(c, c->words + at, expires, keeps);
    return true;
}

static bool add_to_field(const mc_rdb_call *c)
{
    const mc_rdb_element *old = field_named(c, c->words[2]);
    g_autofree char *digits = mc_str_dup(old ? old->parts[1] : MC_STR("0"));
    uint64_t sum = (uint64_t)g_ascii_strtoll(digits, NULL, 10) + (uint64_t)mc_rdb_integer(c, 3);
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, (int64_t)sum);
    set_field(c, (mc_str[]){c->words[2], mc_str_of(text)}, MC_TIME_NONE, true);
    return true;
}

/* A field without an expiry counts as lasting longest. */
static bool expire_fields(const mc_rdb_call *c)
{
    size_t first, end, option = 3;
    if (!find_fields(c, 1, &first, &end))
        return false;
    mc_time expires = c->variant ? mc_rdb_expiry(c, 2, 0) : MC_TIME_NONE;
    int how = c->variant ? take_conditions(c, &option) | take_conditions(c, &(size_t){end}) : 0;
    for (size_t at = first; at < end; at++) {
        mc_rdb_element *field = field_named(c, c->words[at]);
        bool has_one = field && field->expires != MC_TIME_NONE;
        mc_time old = has_one ? field->expires : INT64_MAX;
        if (field && !(how & (has_one ? IF_NEW : IF_OLD)) &&
            !(how & IF_GREATER && expires <= old) && !(how & IF_LESS && expires >= old))
            field->expires = expires;
    }
    return true;
}

const mc_rdb_command mc_rdb_hash_commands[] = {
    {"hset", 4, set_fields, 0},
    {"hmset", 4, set_fields, 0},
    {"hsetnx", 4, set_fields, 0},
    {"hsetex", 6, set_expiring_fields, 0},
    {"hdel", 3, remove_named, 0},
    {"hincrby", 4, add_to_field, 0},
    {"hpexpireat", 6, expire_fields, true},
    {"hpersist", 5, expire_fields, false},
    {0},
};
