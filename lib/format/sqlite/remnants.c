#include "format/sqlite/remnants.h"
#include "base/arena.h"
#include "base/hash.h"

/* A stretch is known by a window near each end. Live bytes are sampled at every STRIDE, so each
 * window is filed at that many offsets. MARGIN spares a few bytes of header that read as text. */
enum {
    WINDOW = 16,
    STRIDE = 8,
    MARGIN = 4,
    SHORTEST = WINDOW + STRIDE + 2 * MARGIN,
    LEAST_WORDS = 5
};

typedef struct {
    mc_str text;
    const char *where;
} remnant;

struct mc_remnants {
    GArray *list; /* of remnant */
    mc_arena *arena;
    mc_tally *texts;
    mc_tally *windows; /* counted twice or more once seen in live bytes */
};

static void fill(mc_remnants *remnants)
{
    *remnants = (mc_remnants){g_array_new(FALSE, FALSE, sizeof(remnant)), mc_arena_new(),
                              mc_tally_new(), mc_tally_new()};
}

static void release(mc_remnants *remnants)
{
    g_array_unref(remnants->list);
    mc_arena_free(remnants->arena);
    mc_tally_free(remnants->texts);
    mc_tally_free(remnants->windows);
}

mc_remnants *mc_remnants_new(void)
{
    mc_remnants *remnants = g_new(mc_remnants, 1);
    fill(remnants);
    return remnants;
}

void mc_remnants_free(mc_remnants *remnants)
{
    release(remnants);
    g_free(remnants);
}

void mc_remnants_clear(mc_remnants *remnants)
{
    release(remnants);
    fill(remnants);
}

static uint64_t window_of(mc_str text, bool at_end, size_t shift)
{
    size_t offset = at_end ? text.len - MARGIN - WINDOW - shift : MARGIN + shift;
    return mc_hash((mc_str){text.ptr + offset, WINDOW});
}

static void keep(mc_remnants *remnants, mc_str text, const char *where)
{
    if (mc_tally_add(remnants->texts, mc_hash(text)) > 1)
        return;
    remnant entry = {mc_arena_copy(remnants->arena, text),
                     mc_arena_copy(remnants->arena, mc_str_of(where)).ptr};
    g_array_append_val(remnants->list, entry);
    for (size_t i = 0; i < (size_t)2 * STRIDE; i++) {
        uint64_t window = window_of(text, i % 2, i / 2);
        if (!mc_tally_get(remnants->windows, window))
            mc_tally_add(remnants->windows, window);
    }
}

void mc_remnants_add(mc_remnants *remnants, mc_str bytes, const char *where)
{
    const char *start = bytes.ptr, *end = mc_str_end(bytes);
    size_t words = 0;
    for (const char *at = start; at && at <= end;) {
        gunichar c = at == end             ? 0
                     : (uint8_t)*at < 0x80 ? (uint8_t)*at
                                           : g_utf8_get_char_validated(at, end - at);
        if ((c >= ' ' && c != 0x7f && c <= 0x10ffff) || c == '\n' || c == '\t' || c == '\r') {
            words += c >= 0x2e80 || (c == ' ' && at > start && at[-1] != ' ');
            at = g_utf8_next_char(at);
            continue;
        }
        if (at - start >= SHORTEST && words >= LEAST_WORDS)
            keep(remnants, mc_str_between(start, at), where);
        if (at == end)
            break;
        start = ++at;
        words = 0;
    }
}

bool mc_remnants_any(const mc_remnants *remnants)
{
    return remnants->list->len;
}

void mc_remnants_strike(mc_remnants *remnants, mc_str live)
{
    for (size_t at = 0; at + WINDOW <= live.len; at += STRIDE) {
        uint64_t window = mc_hash((mc_str){live.ptr + at, WINDOW});
        if (mc_tally_get(remnants->windows, window) == 1)
            mc_tally_add(remnants->windows, window);
    }
}

static bool is_struck(const mc_remnants *remnants, mc_str text)
{
    bool seen[2] = {false, false};
    for (size_t i = 0; i < (size_t)2 * STRIDE; i++)
        seen[i % 2] |= mc_tally_get(remnants->windows, window_of(text, i % 2, i / 2)) > 1;
    return seen[0] && seen[1];
}

bool mc_remnants_next(const mc_remnants *remnants, guint *cursor, mc_str *text, const char **where)
{
    while (*cursor < remnants->list->len) {
        const remnant *entry = &g_array_index(remnants->list, remnant, (*cursor)++);
        *text = entry->text;
        *where = entry->where;
        if (!is_struck(remnants, entry->text))
            return true;
    }
    return false;
}
