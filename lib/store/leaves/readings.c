#include "store/leaves/readings.h"
#include "base/hash.h"
#include "base/intmap.h"
#include "base/limits.h"
#include "format/escapes.h"
#include "format/wrapping.h"
#include "store/leaves/rejoin.h"

enum {
    SHORTEST_RUN = 40,  /* of base64 or hex within other text */
    SHORTEST_FOLD = 16, /* of the first of its lines */
    LONGEST_CHUNK = 200,
    LONGEST_STREAMED = 60,
    MOST_STREAMS = 16,
    LONGEST_TAG = 1000,
    MOST_PLACES = 4096,
};

/* Lines of base64, joined. */
typedef struct {
    GString *text;
    size_t lines;
} folding;

struct mc_readings {
    mc_reading_fn take;
    void *data;
    GHashTable *chunks; /* a place in a list -> its short texts, joined, as a GString */
    folding folded;     /* of the file's lines */
    mc_rejoiner spread; /* likewise */
    GString *soft; /* lines that end in a soft break of quoted-printable, or in an encoded word */
    mc_intmap places; /* the hash of one -> 1 + longest_chunk() */
};

static void free_string(void *string)
{
    g_string_free(string, TRUE);
}

typedef struct {
    const mc_readings *readings;
    mc_str place;
} placed;

static void give_of_value(mc_str text, void *data)
{
    const placed *at = data;
    at->readings->take(at->place, text, true, at->readings->data);
}

static void give_of_file(mc_str text, void *readings)
{
    give_of_value(text, &(placed){readings, MC_STR("")});
}

mc_readings *mc_readings_new(mc_reading_fn take, void *data)
{
    mc_readings *readings = g_new(mc_readings, 1);
    *readings = (mc_readings){.take = take,
                              .data = data,
                              .chunks = mc_str_table_new(free_string),
                              .folded.text = g_string_new(NULL),
                              .spread = {.take = give_of_file, .data = readings},
                              .soft = g_string_new(NULL)};
    return readings;
}

void mc_readings_free(mc_readings *readings)
{
    g_hash_table_unref(readings->chunks);
    g_string_free(readings->folded.text, TRUE);
    g_string_free(readings->soft, TRUE);
    mc_rejoiner_clear(&readings->spread);
    mc_intmap_clear(&readings->places);
    g_free(readings);
}

static bool is_in_run(char c)
{
    return g_ascii_isalnum(c) || c == '+' || c == '/' || c == '-' || c == '_';
}

/* Most bytes are stepped over. */
mc_str mc_next_encoded_run(mc_str *rest)
{
    const char *start = rest->ptr, *end = mc_str_end(*rest);
    while (end - start >= SHORTEST_RUN) {
        const char *at = start + SHORTEST_RUN;
        while (at > start && is_in_run(at[-1]))
            at--;
        if (at > start) {
            start = at;
            continue;
        }
        for (at += SHORTEST_RUN; at < end && is_in_run(*at);)
            at++;
        /* Of "\x6d65", the letter is no digit. */
        start += start > rest->ptr && start[-1] == '\\' && *start == 'x';
        *rest = mc_str_between(at, end);
        return mc_str_between(start, at);
    }
    return MC_STR_NONE;
}

/* Such as a data URL in a note, or a literal in a statement. */
static void read_runs(const mc_readings *r, const mc_leaf *leaf)
{
    for (mc_str rest = leaf->value, run; (run = mc_next_encoded_run(&rest)).len;) {
        if (run.len < leaf->value.len)
            r->take(leaf->place, run, true, r->data);
    }
}

/* An older pickle writes bytes as the characters of those numbers. */
static void read_latin1(const mc_readings *r, const mc_leaf *leaf)
{
    mc_str text = leaf->value;
    if (!leaf->is_encoded ||
        !(memchr(text.ptr, 0xc2, text.len) || memchr(text.ptr, 0xc3, text.len)))
        return;
    gsize size;
    g_autofree char *bytes =
        g_convert(text.ptr, (gssize)text.len, "ISO-8859-1", "UTF-8", NULL, &size, NULL);
    if (bytes)
        r->take(leaf->place, (mc_str){bytes, size}, true, r->data);
}

static void read_base85(const mc_readings *r, const mc_leaf *leaf)
{
    if (memchr(leaf->value.ptr, ' ', SHORTEST_RUN))
        return;
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_str bytes = mc_base85_unwrap(leaf->value, arena);
    if (bytes.ptr)
        r->take(leaf->place, bytes, true, r->data);
}

static void read_without_tags(const mc_readings *r, const mc_leaf *leaf)
{
    mc_str rest = leaf->value;
    if (!memchr(rest.ptr, '<', rest.len))
        return;
    g_autoptr(GString) bare = g_string_new(NULL);
    for (mc_str part; mc_str_next(&rest, '<', &part);) {
        const char *end = rest.len ? memchr(rest.ptr, '>', MIN(rest.len, LONGEST_TAG)) : NULL;
        mc_str_append(bare, part);
        /* Those that break a line part words. */
        if (!end || mc_str_has_prefix(rest, MC_STR("br")) || mc_str_has_prefix(rest, MC_STR("/p>")))
            g_string_append_c(bare, ' ');
        rest = end ? mc_str_between(end + 1, mc_str_end(rest)) : rest;
    }
    r->take(leaf->place, mc_str_of_string(bare), false, r->data);
}

/* A mail has tags within its quoted-printable, and entities within those. */
static void read_escapes(const mc_readings *r, mc_str place, mc_str text)
{
    g_autoptr(GString) once = mc_escapes_decode(text);
    g_autoptr(GString) twice = once ? mc_escapes_decode(mc_str_of_string(once)) : NULL;
    if (!once)
        return;
    mc_leaf decoded = {.place = place, .value = mc_str_of_string(twice ?: once)};
    r->take(place, decoded.value, false, r->data);
    read_without_tags(r, &decoded);
}

static void add_soft_line(mc_readings *r, mc_str place, mc_str line)
{
    while (line.len && (mc_str_end(line)[-1] == '\r' || mc_str_end(line)[-1] == '\n'))
        line.len--;
    bool goes_on = line.len && mc_str_end(line)[-1] == '=' && r->soft->len < MC_MAX_RECORD_SIZE;
    if (!goes_on && !r->soft->len)
        return;
    g_string_append_c(mc_str_append(r->soft, line), '\n');
    if (goes_on)
        return;
    read_escapes(r, place, mc_str_of_string(r->soft));
    g_string_truncate(r->soft, 0);
}

static gboolean give_chunks(void *place, void *joined, void *readings)
{
    const mc_readings *r = readings;
    r->take(*(const mc_str *)place, mc_str_of_string(joined), false, r->data);
    return TRUE;
}

static bool is_stream(mc_str place)
{
    static const char *const words[] = {"delta", "chunk", "token", "response", "message.content"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (mc_str_find(place, mc_str_of(words[i])))
            return true;
    }
    return false;
}

static gboolean give_list_chunks(void *place, void *joined, void *readings)
{
    return !is_stream(*(const mc_str *)place) && give_chunks(place, joined, readings);
}

/* The most bytes that a chunk has at this place. A table's few places come up in every row. */
static size_t longest_chunk(mc_readings *r, mc_str place)
{
    uint64_t hash = mc_hash(place), known = mc_intmap_get(&r->places, hash);
    if (known)
        return known - 1;
    size_t longest = mc_str_find(place, MC_STR("[]")) ? LONGEST_CHUNK
                     : is_stream(place)               ? LONGEST_STREAMED
                                                      : 0;
    if (r->places.count < MOST_PLACES)
        mc_intmap_set(&r->places, hash, longest + 1);
    return longest;
}

/* A model's answer may be kept as the chunks in which it was streamed: a list, or a line each. */
static void add_chunk(mc_readings *r, const mc_leaf *leaf)
{
    if (leaf->value.len > LONGEST_CHUNK || leaf->value.len > longest_chunk(r, leaf->place))
        return;
    GString *joined = g_hash_table_lookup(r->chunks, &leaf->place);
    if (!joined)
        g_hash_table_insert(r->chunks, mc_str_key(leaf->place), joined = g_string_new(NULL));
    if (mc_str_append(joined, leaf->value)->len < MC_MIB)
        return;
    give_chunks((void *)&leaf->place, joined, r);
    g_string_erase(joined, 0, (gssize)(joined->len / 2));
}

static void give_folded(const mc_readings *r, folding *f, mc_str place)
{
    if (f->lines > 1)
        r->take(place, mc_str_of_string(f->text), true, r->data);
    g_string_truncate(f->text, f->lines = 0);
}

/* Property lists, YAML and mail fold base64 over indented lines. */
static void add_line(const mc_readings *r, folding *f, mc_str place, mc_str line)
{
    size_t head = 0, tail = 0;
    while (f->lines && head < line.len && (is_in_run(line.ptr[head]) || line.ptr[head] == '='))
        head++;
    if (head && (head == line.len || strchr("<\"'", line.ptr[head])) &&
        f->text->len < MC_MAX_RECORD_SIZE) {
        mc_str_append(f->text, (mc_str){line.ptr, head});
        f->lines++;
        if (head == line.len && line.ptr[head - 1] != '=')
            return;
    }
    give_folded(r, f, place);
    while (tail < line.len && is_in_run(line.ptr[line.len - 1 - tail]))
        tail++;
    if (tail >= SHORTEST_FOLD) {
        mc_str_append(f->text, mc_str_skip(line, line.len - tail));
        f->lines = 1;
    }
}

static void add_lines(const mc_readings *r, const mc_leaf *leaf)
{
    mc_str inner = mc_str_trim(leaf->value);
    if (!inner.len || !memchr(inner.ptr, '\n', inner.len))
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    folding own = {text, 0};
    mc_str rest = leaf->value;
    mc_rejoiner spread = {.take = give_of_value, .data = &(placed){r, leaf->place}};
    for (mc_str line; mc_str_next(&rest, '\n', &line);) {
        add_line(r, &own, leaf->place, mc_str_trim(line));
        mc_rejoiner_add(&spread, line);
    }
    give_folded(r, &own, leaf->place);
    mc_rejoiner_flush(&spread);
    mc_rejoiner_clear(&spread);
}

void mc_readings_of(mc_readings *readings, const mc_leaf *leaf, bool in_order)
{
    if (!leaf->is_bare)
        read_latin1(readings, leaf);
    if (leaf->kind == MC_LEAF_BYTES)
        return;
    if (leaf->value.len >= SHORTEST_RUN) {
        read_runs(readings, leaf);
        read_base85(readings, leaf);
    }
    in_order &= leaf->kind == MC_LEAF_TEXT;
    if (in_order)
        add_chunk(readings, leaf);
    if (leaf->is_bare)
        return;
    read_without_tags(readings, leaf);
    read_escapes(readings, leaf->place, leaf->value);
    if (in_order)
        add_lines(readings, leaf);
}

void mc_readings_next_unit(mc_readings *readings, const mc_unit *unit)
{
    /* Each line of base64 would be peeled by itself, so it is taken as it stands. */
    if (!unit->place.len && unit->value->type == MC_VALUE_STRING) {
        add_line(readings, &readings->folded, unit->place, unit->value->text);
        add_soft_line(readings, unit->place, unit->value->text);
    }
    if (unit->line.ptr)
        mc_rejoiner_add(&readings->spread, unit->line);
    /* The items of a long list come as units of their own. */
    if (g_hash_table_size(readings->chunks) && !mc_str_find(unit->place, MC_STR("[]"))) {
        g_hash_table_foreach_remove(readings->chunks, give_list_chunks, readings);
        if (g_hash_table_size(readings->chunks) > MOST_STREAMS)
            g_hash_table_foreach_remove(readings->chunks, give_chunks, readings);
    }
}

void mc_readings_finish(mc_readings *readings)
{
    g_hash_table_foreach_remove(readings->chunks, give_chunks, readings);
    give_folded(readings, &readings->folded, MC_STR(""));
    add_soft_line(readings, MC_STR(""), MC_STR(""));
    mc_rejoiner_flush(&readings->spread);
}
