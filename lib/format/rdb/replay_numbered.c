/* The commands of streams and arrays. */
#include "format/rdb/command.h"

static mc_rdb_id id_at(const mc_rdb_call *c, size_t at)
{
    return mc_rdb_id_in(at < c->count ? c->words[at] : MC_STR_NONE);
}

static const mc_rdb_element *last_of(const mc_rdb_held *held)
{
    return mc_rdb_length(held)
               ? g_sequence_get(g_sequence_iter_prev(g_sequence_get_end_iter(held->elements)))
               : NULL;
}

/* What ACKED spares depends on consumer groups, whose commands are only kept. */
static bool may_have_groups(const mc_rdb_held *held)
{
    return held->commands || (held->key.saved.len && held->key.saved.ptr[0]);
}

typedef struct {
    size_t longest_at, least_at; /* the words that give the limits; 0 for none */
    bool is_known;
    size_t end;
} trimming;

static trimming read_trimming(const mc_rdb_call *c)
{
    static const struct {
        const char *word;
        size_t arguments;
    } others[] = {{"nomkstream", 0}, {"keepref", 0}, {"delref", 0},  {"acked", 0},
                  {"limit", 1},      {"idmp", 2},    {"idmpauto", 1}};
    trimming t = {.is_known = true, .end = 2};
    for (size_t start = 0; start != t.end;) {
        start = t.end;
        bool by_length = mc_rdb_word_is(c, start, "maxlen");
        if (by_length || mc_rdb_word_is(c, start, "minid")) {
            t.is_known &= !mc_rdb_word_is(c, start + 1, "~");
            t.end += mc_rdb_word_is(c, start + 1, "=") || mc_rdb_word_is(c, start + 1, "~") ? 3 : 2;
            *(by_length ? &t.longest_at : &t.least_at) = t.end - 1;
        }
        t.is_known &= !mc_rdb_word_is(c, start, "acked") || !may_have_groups(c->held);
        for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
            t.end += mc_rdb_word_is(c, start, others[i].word) ? 1 + others[i].arguments : 0;
    }
    return t;
}

static void trim(const mc_rdb_call *c, trimming t)
{
    for (size_t length; (length = mc_rdb_length(c->held));) {
        GSequenceIter *first = g_sequence_get_begin_iter(c->held->elements);
        mc_rdb_id id = ((const mc_rdb_element *)g_sequence_get(first))->id;
        if (!(t.longest_at && length > (uint64_t)mc_rdb_integer(c, t.longest_at)) &&
            !(t.least_at && mc_rdb_id_compare(id, id_at(c, t.least_at)) < 0))
            break;
        mc_rdb_bury(c->space, c->held, first);
    }
}

static bool add_entry(const mc_rdb_call *c)
{
    trimming t = read_trimming(c);
    if (!t.is_known || t.end + 3 > c->count || (c->count - t.end) % 2 == 0 ||
        memchr(c->words[t.end].ptr, '*', c->words[t.end].len))
        return false;
    mc_rdb_element *entry = mc_rdb_element_new(c->words + t.end + 1, c->count - t.end - 1);
    c->held->key.last = entry->id = id_at(c, t.end);
    c->held->key.added++;
    mc_rdb_put(c->space, c->held, entry);
    trim(c, t);
    return true;
}

static bool trim_entries(const mc_rdb_call *c)
{
    trimming t = read_trimming(c);
    if (t.is_known)
        trim(c, t);
    return t.is_known;
}

static void delete_entry(const mc_rdb_call *c, size_t at)
{
    GSequenceIter *found = mc_rdb_numbered(c->held, id_at(c, at));
    if (found && mc_rdb_id_compare(id_at(c, at), c->held->key.last_deleted) > 0)
        c->held->key.last_deleted = id_at(c, at);
    mc_rdb_bury(c->space, c->held, found);
}

static bool delete_entries(const mc_rdb_call *c)
{
    for (size_t at = 2; at < c->count; at++) {
        if (mc_rdb_word_is(c, at, "acked") && may_have_groups(c->held))
            return false;
    }
    for (size_t at = 2; at < c->count; at++) {
        if (mc_rdb_word_is(c, at, "ids"))
            at++;
        else if (g_ascii_isdigit(c->words[at].ptr[0]))
            delete_entry(c, at);
    }
    return true;
}

static bool set_id(const mc_rdb_call *c)
{
    c->held->key.last = id_at(c, 2);
    for (size_t at = 3; at < c->count; at++) {
        if (mc_rdb_word_is(c, at, "entriesadded"))
            c->held->key.added = (uint64_t)mc_rdb_integer(c, at + 1);
        if (mc_rdb_word_is(c, at, "maxdeletedid"))
            c->held->key.last_deleted = id_at(c, at + 1);
    }
    return true;
}

/* It changes no entry, and does the same after them all. */
static bool keep(const mc_rdb_call *c)
{
    mc_rdb_keep_command(c->held, c->words, c->count, 1, false);
    return true;
}

const mc_rdb_command mc_rdb_stream_commands[] = {
    {"xadd", 5, add_entry, 0},
    {"xtrim", 4, trim_entries, 0},
    {"xdel", 3, delete_entries, 0},
    {"xdelex", 5, delete_entries, 0},
    {"xsetid", 3, set_id, 0},
    {"xack", 2, keep, 0},
    {"xnack", 2, keep, 0},
    {"xclaim", 2, keep, 0},
    {"xcfgset", 2, keep, 0},
    {"xidmprecord", 2, keep, 0},
    {0},
};

static void set_at(const mc_rdb_call *c, uint64_t index, size_t value_at)
{
    mc_rdb_element *element = mc_rdb_element_new(c->words + value_at, 1);
    element->id.ms = index;
    mc_rdb_put(c->space, c->held, element);
}

static bool set_run(const mc_rdb_call *c)
{
    for (size_t at = 3; at < c->count; at++)
        set_at(c, id_at(c, 2).ms + at - 3, at);
    return true;
}

static bool set_pairs(const mc_rdb_call *c)
{
    for (size_t at = 2; at + 1 < c->count; at += 2)
        set_at(c, id_at(c, at).ms, at + 1);
    return true;
}

static bool insert(const mc_rdb_call *c)
{
    for (size_t at = 2; at < c->count; at++)
        set_at(c, c->held->key.cursor++, at);
    return true;
}

/* A ring that changes its size is laid out anew, which is not worked out. */
static bool insert_in_ring(const mc_rdb_call *c)
{
    uint64_t size = id_at(c, 2).ms, *cursor = &c->held->key.cursor;
    uint64_t length = last_of(c->held) ? last_of(c->held)->id.ms + 1 : 0;
    if (!size || length > size || *cursor > size || (length != size && length != *cursor))
        return false;
    for (size_t at = 3; at < c->count; at++) {
        *cursor %= size;
        set_at(c, (*cursor)++, at);
    }
    return true;
}

static bool seek(const mc_rdb_call *c)
{
    c->held->key.cursor = id_at(c, 2).ms;
    return true;
}

/* `variant` is the number of words for each range. */
static bool delete_ranges(const mc_rdb_call *c)
{
    for (size_t at = 2, width = (size_t)c->variant; at + width <= c->count; at += width) {
        uint64_t one = id_at(c, at).ms, other = id_at(c, at + width - 1).ms;
        for (GSequenceIter *next;
             !g_sequence_iter_is_end(next =
                                         mc_rdb_from(c->held, (mc_rdb_id){MIN(one, other), 0})) &&
             ((const mc_rdb_element *)g_sequence_get(next))->id.ms <= MAX(one, other);)
            mc_rdb_bury(c->space, c->held, next);
    }
    return true;
}

const mc_rdb_command mc_rdb_array_commands[] = {
    {"arset", 4, set_run, 0},
    {"armset", 4, set_pairs, 0},
    {"arinsert", 3, insert, 0},
    {"arring", 4, insert_in_ring, 0},
    {"arseek", 3, seek, 0},
    {"ardel", 3, delete_ranges, 1},
    {"ardelrange", 4, delete_ranges, 2},
    {0},
};
