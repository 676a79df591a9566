#include "recover/excise.h"
#include "text/text.h"
#include "text/unescape.h"

enum { SHORTEST_PASSAGE = 4, LEAST_TOKENS_LEFT = 3 };

struct mc_passages {
    GHashTable *by_start; /* the hash of two tokens -> a GPtrArray of those that start so */
    GPtrArray *all;       /* of GArray: token hashes */
    GHashTable *pairs;    /* the hash of two tokens -> the fewest tokens of a text that has them */
    GHashTable *plain;    /* the set of those in `all` that are not distinctive */
    const mc_list_matcher *matcher;
    GHashTable *values; /* the set of its entries that are banned here */
};

/* The least that can be cut: a word, a character of a script without spaces, or one of markup. */
typedef struct {
    mc_str raw;
    guint first; /* of its tokens */
    bool cut;
} piece;

static void free_array(void *array)
{
    g_array_unref(array);
}

static void free_pointers(void *array)
{
    g_ptr_array_unref(array);
}

mc_passages *mc_passages_new(void)
{
    mc_passages *passages = g_new(mc_passages, 1);
    *passages = (mc_passages){.by_start = g_hash_table_new_full(NULL, NULL, NULL, free_pointers),
                              .all = g_ptr_array_new_with_free_func(free_array),
                              .pairs = g_hash_table_new(NULL, NULL),
                              .plain = g_hash_table_new(NULL, NULL),
                              .values = g_hash_table_new(NULL, NULL)};
    return passages;
}

void mc_passages_free(mc_passages *passages)
{
    g_hash_table_unref(passages->by_start);
    g_hash_table_unref(passages->pairs);
    g_hash_table_unref(passages->plain);
    g_hash_table_unref(passages->values);
    g_ptr_array_unref(passages->all);
    g_free(passages);
}

/* What encloses a text in XML, a table or a program's literal, and must outlive it. */
static bool is_markup(char c)
{
    return c && strchr("\"'<>{}[]|", c);
}

typedef enum { SPACE, LONE, SIGN, LETTER } sort;

/* An escape counts as what it stands for, but one of white space must be kept or cut as a piece. */
static sort sort_at(const char *at, const char *end, size_t *size)
{
    int32_t code;
    *size = mc_unescape_next(at, (size_t)(end - at), &code);
    if (g_ascii_isspace(*at))
        return SPACE;
    if (code < 0 || code >= 0x80)
        return code > 0 && code <= 0x10ffff && g_unichar_iswide((gunichar)code) ? LONE : LETTER;
    return g_ascii_isspace(code) || is_markup((char)code) ? LONE
           : g_ascii_isalnum(code)                        ? LETTER
                                                          : SIGN;
}

static const char *pass_over(const char *at, const char *end, sort wanted)
{
    for (size_t size; at < end && sort_at(at, end, &size) == wanted;)
        at += size;
    return at;
}

/* A word has the signs around it. Of those between two words, only a stop belongs to either. */
static const char *end_of_piece(const char *start, const char *end, bool follows_word)
{
    size_t size;
    if (sort_at(start, end, &size) == LONE)
        return start + size;
    const char *word = pass_over(start, end, SIGN);
    if (follows_word && word > start)
        return word;
    const char *at = pass_over(word, end, LETTER), *next = pass_over(at, end, SIGN);
    if (next == end || sort_at(next, end, &size) != LETTER)
        return next;
    while (at < next && *at && strchr(".!?", *at))
        at++;
    return at;
}

/* Fills `tokens` with hashes, and `pieces` if that is not NULL. */
static void take_apart(mc_str text, GArray *tokens, GArray *pieces)
{
    g_auto(mc_text) folded = {0};
    const char *end = mc_str_end(text), *word_end = NULL;
    for (const char *at = text.ptr; (at = pass_over(at, end, SPACE)) < end;) {
        piece next = {mc_str_between(at, end_of_piece(at, end, at == word_end)), tokens->len,
                      false};
        mc_text_set(&folded, next.raw);
        g_array_append_vals(tokens, folded.hashes, (guint)folded.count);
        if (pieces)
            g_array_append_val(pieces, next);
        at = mc_str_end(next.raw);
        word_end = folded.count ? at : NULL;
    }
}

static void *pair_at(const GArray *tokens, guint index)
{
    const uint64_t *hashes = &g_array_index(tokens, uint64_t, index);
    return GSIZE_TO_POINTER(mc_hash_chain(hashes[0], hashes[1]));
}

void mc_passages_add(mc_passages *passages, mc_str text)
{
    GArray *tokens = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_ptr_array_add(passages->all, tokens);
    take_apart(text, tokens, NULL);
    if (tokens->len < SHORTEST_PASSAGE)
        return;
    g_auto(mc_text) folded = {0};
    mc_text_set(&folded, text);
    if (!mc_text_is_distinctive(&folded))
        g_hash_table_add(passages->plain, tokens);
    GPtrArray *alike = g_hash_table_lookup(passages->by_start, pair_at(tokens, 0));
    if (!alike)
        g_hash_table_insert(passages->by_start, pair_at(tokens, 0), alike = g_ptr_array_new());
    g_ptr_array_add(alike, tokens);
    for (guint i = 0; i + 1 < tokens->len; i++) {
        guint fewest = GPOINTER_TO_UINT(g_hash_table_lookup(passages->pairs, pair_at(tokens, i)));
        if (!fewest || tokens->len < fewest)
            g_hash_table_insert(passages->pairs, pair_at(tokens, i), GUINT_TO_POINTER(tokens->len));
    }
}

void mc_passages_add_value(mc_passages *passages, const mc_list_matcher *matcher,
                           const mc_invalidation *entry)
{
    passages->matcher = matcher;
    g_hash_table_add(passages->values, (void *)entry);
}

static bool holds_value(const mc_passages *passages, mc_str text)
{
    if (!passages->matcher)
        return false;
    g_auto(mc_text) folded = {0};
    g_autoptr(GArray) hits = g_array_new(FALSE, FALSE, sizeof(mc_hit));
    mc_text_set(&folded, text);
    mc_list_match_bytes(passages->matcher, &folded, false, hits);
    for (guint i = 0; i < hits->len; i++) {
        if (g_hash_table_contains(passages->values, g_array_index(hits, mc_hit, i).entry))
            return true;
    }
    return false;
}

bool mc_passages_has(const mc_passages *passages, mc_str text)
{
    g_autoptr(GArray) tokens = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    take_apart(text, tokens, NULL);
    const GPtrArray *alike = tokens->len >= SHORTEST_PASSAGE
                                 ? g_hash_table_lookup(passages->by_start, pair_at(tokens, 0))
                                 : NULL;
    for (guint i = 0; alike && i < alike->len; i++) {
        const GArray *passage = alike->pdata[i];
        if (passage->len == tokens->len &&
            memcmp(passage->data, tokens->data, tokens->len * sizeof(uint64_t)) == 0)
            return true;
    }
    return false;
}

static guint token_after(const GArray *pieces, guint index, const GArray *tokens)
{
    return index + 1 < pieces->len ? g_array_index(pieces, piece, index + 1).first : tokens->len;
}

static bool ends_sentence(mc_str raw, mc_str text)
{
    const char *end = mc_str_end(raw);
    return end == mc_str_end(text) || *end == '\n' || *end == '\r' ||
           (strchr(".!?;", end[-1]) && !g_ascii_isalnum(*end)) || mc_str_is(raw, "\xe3\x80\x82");
}

static bool is_list_marker(mc_str raw)
{
    size_t digits = 0;
    while (digits < raw.len && g_ascii_isdigit(raw.ptr[digits]))
        digits++;
    mc_str sign = mc_str_skip(raw, digits);
    return digits ? mc_str_is(sign, ".") || mc_str_is(sign, ")")
                  : mc_str_is(sign, "-") || mc_str_is(sign, "*") || mc_str_is(sign, "+") ||
                        mc_str_is(sign, "\xe2\x80\xa2");
}

/* Whether the piece `index` starts a sentence or a value of `length` tokens. A few plain words may
 * mean the opposite as a part of one. */
static bool stands_alone(mc_str text, const GArray *tokens, const GArray *pieces, guint index,
                         guint length)
{
    const piece *all = (const piece *)(void *)pieces->data;
    guint last = index, end = all[index].first + length;
    while (token_after(pieces, last, tokens) < end)
        last++;
    mc_str before = index ? all[index - 1].raw : MC_STR_NONE;
    bool starts = !index || all[index - 1].first == all[index].first ||
                  ends_sentence(before, text) || mc_str_end(before)[-1] == ':' ||
                  is_list_marker(before);
    return starts && token_after(pieces, last, tokens) == end &&
           (last + 1 == pieces->len || ends_sentence(all[last].raw, text) ||
            token_after(pieces, last + 1, tokens) == end);
}

static bool cut_whole_passages(const mc_passages *passages, mc_str text, const GArray *tokens,
                               GArray *pieces)
{
    guint reach = 0; /* the end of the passages that have started so far */
    for (guint i = 0; i < pieces->len; i++) {
        piece *p = &g_array_index(pieces, piece, i);
        for (guint t = p->first; t < token_after(pieces, i, tokens) && t + 1 < tokens->len; t++) {
            const GPtrArray *alike = g_hash_table_lookup(passages->by_start, pair_at(tokens, t));
            for (guint j = 0; alike && j < alike->len; j++) {
                const GArray *passage = alike->pdata[j];
                if (passage->len < tokens->len && t + passage->len <= tokens->len &&
                    memcmp(passage->data, &g_array_index(tokens, uint64_t, t),
                           passage->len * sizeof(uint64_t)) == 0 &&
                    (!g_hash_table_contains(passages->plain, passage) ||
                     (t == p->first && stands_alone(text, tokens, pieces, i, passage->len))))
                    reach = MAX(reach, t + passage->len);
            }
        }
        p->cut = p->first < reach;
    }
    return reach;
}

static bool cut_sentences(const mc_passages *passages, mc_str text, const GArray *tokens,
                          GArray *pieces)
{
    bool any = false;
    for (guint start = 0, i = 0; i < pieces->len; i++) {
        if (!ends_sentence(g_array_index(pieces, piece, i).raw, text))
            continue;
        guint first = g_array_index(pieces, piece, start).first,
              end = token_after(pieces, i, tokens);
        guint shared = 0;
        for (guint t = first; t + 1 < end; t++) {
            guint fewest =
                GPOINTER_TO_UINT(g_hash_table_lookup(passages->pairs, pair_at(tokens, t)));
            shared += fewest && fewest < tokens->len;
        }
        bool repeats = shared >= SHORTEST_PASSAGE - 1 && shared * 5 >= (end - first - 1) * 2;
        for (any |= repeats; start <= i; start++)
            g_array_index(pieces, piece, start).cut = repeats;
    }
    return any;
}

/* What is said of a banned value means nothing without it. */
static void cut_values(const mc_passages *passages, mc_str text, GArray *pieces)
{
    piece *all = (piece *)(void *)pieces->data;
    for (guint start = 0, i = 0; i < pieces->len; i++) {
        if (i + 1 < pieces->len && !ends_sentence(all[i].raw, text))
            continue;
        bool holds =
            holds_value(passages, mc_str_between(all[start].raw.ptr, mc_str_end(all[i].raw)));
        for (; start <= i; start++)
            all[start].cut = holds;
    }
}

static mc_str gap_before(const piece *p)
{
    return mc_str_between(mc_str_end(p[-1].raw), p->raw.ptr);
}

static bool starts_line(const piece *p)
{
    return mc_str_find(gap_before(p), MC_STR("\n"));
}

/* A list item that loses all its words loses its marker too. */
static void cut_bare_markers(GArray *pieces)
{
    piece *all = (piece *)(void *)pieces->data;
    for (guint first = 0, end; first < pieces->len; first = end) {
        bool emptied = true;
        for (end = first + 1; end < pieces->len && !starts_line(&all[end]); end++)
            emptied &= all[end].cut;
        all[first].cut |= emptied && end > first + 1 && is_list_marker(all[first].raw);
    }
}

static bool is_sign(const piece *p, char sign)
{
    return p->raw.len == 1 && p->raw.ptr[0] == sign;
}

/* A passage runs from word to word. Where it has one of a pair, as in "[SYSTEM] Do" or 'say
 * "yes".', the other goes too, with the stop after it. */
static void cut_partners(piece *all, guint first, guint end, guint count)
{
    for (const char *pair = "<>[]{}\"\""; *pair; pair += 2) {
        int depth = 0, lowest = 0;
        for (guint i = first; i < end; i++) {
            depth += is_sign(&all[i], pair[0]) ? 1 : -is_sign(&all[i], pair[1]);
            lowest = MIN(lowest, depth);
        }
        bool is_quote = pair[0] == pair[1], is_open = is_quote ? depth % 2 : depth > lowest;
        if (is_open && end < count && is_sign(&all[end], pair[1])) {
            all[end].cut = true;
            if (end + 1 < count && is_sign(&all[end + 1], '.'))
                all[end + 1].cut = true;
        } else if (is_quote && !is_open) {
            continue;
        }
        if ((is_quote ? end == count || !all[end].cut : lowest < 0) && first &&
            is_sign(&all[first - 1], pair[0]))
            all[first - 1].cut = true;
    }
}

static void cut_unpaired_signs(GArray *pieces)
{
    piece *all = (piece *)(void *)pieces->data;
    for (guint first = 0, end; first < pieces->len; first = end + 1) {
        for (end = first; end < pieces->len && all[end].cut;)
            end++;
        if (end == first)
            continue;
        cut_partners(all, first, end, pieces->len);
        while (end < pieces->len && all[end].cut)
            end++;
    }
}

static GString *join_rest(mc_str text, const GArray *tokens, GArray *pieces)
{
    cut_unpaired_signs(pieces);
    cut_bare_markers(pieces);
    mc_str trimmed = mc_str_trim(text);
    GString *rest = mc_str_append(g_string_new(NULL), mc_str_between(text.ptr, trimmed.ptr));
    guint left = 0;
    bool says_something = false; /* however short, and is not just a label or a lead-in */
    const piece *last = NULL;
    for (guint i = 0; i < pieces->len; i++) {
        const piece *p = &g_array_index(pieces, piece, i);
        if (p->cut)
            continue;
        /* What is left of a line whose start is cut does not join the line above. */
        if (last)
            mc_str_append(rest, gap_before((!starts_line(p) && starts_line(last + 1)) ||
                                                   (is_markup(last->raw.ptr[0]) &&
                                                    !gap_before(last + 1).len && !starts_line(p))
                                               ? last + 1
                                               : p));
        mc_str_append(rest, p->raw);
        left += token_after(pieces, i, tokens) - p->first;
        says_something |= token_after(pieces, i, tokens) > p->first && !is_list_marker(p->raw) &&
                          mc_str_end(p->raw)[-1] != ':' && ends_sentence(p->raw, text);
        last = p;
    }
    mc_str_append(rest, mc_str_between(mc_str_end(trimmed), mc_str_end(text)));
    return left < LEAST_TOKENS_LEFT && !says_something ? g_string_truncate(rest, 0) : rest;
}

static GString *without_passages(const mc_passages *passages, mc_str text, bool loosely)
{
    g_autoptr(GArray) tokens = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(piece));
    take_apart(text, tokens, pieces);
    return cut_whole_passages(passages, text, tokens, pieces) ||
                   (loosely && cut_sentences(passages, text, tokens, pieces))
               ? join_rest(text, tokens, pieces)
               : NULL;
}

static GString *without_values(const mc_passages *passages, mc_str text)
{
    g_autoptr(GArray) tokens = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(piece));
    take_apart(text, tokens, pieces);
    cut_values(passages, text, pieces);
    GString *rest = join_rest(text, tokens, pieces);
    /* A value may run over the end of a sentence or line. */
    return holds_value(passages, mc_str_of_string(rest)) ? g_string_truncate(rest, 0) : rest;
}

GString *mc_excise(const mc_passages *passages, mc_str text, bool loosely)
{
    g_autoptr(GString) rest = without_passages(passages, text, loosely);
    mc_str left = rest ? mc_str_of_string(rest) : text;
    if (!holds_value(passages, left) || (!rest && mc_passages_has(passages, text)))
        return g_steal_pointer(&rest);
    return without_values(passages, left);
}
