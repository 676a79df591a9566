#include "meaning/tokenizer.h"
#include "base/limits.h"
#include "format/json.h"
#include "os/file.h"

#include <math.h>
#include <utf8proc.h>

#define WORD_MARK "\xe2\x96\x81"

enum { START = 0, END = 2, UNKNOWN = 3, FIRST_PIECE = 4 };
enum { UNKNOWN_PENALTY = 10, LONGEST_CLUSTER = 5 };

struct mc_tokenizer {
    mc_intmap pieces; /* the hash of one -> its id */
    GArray *scores;   /* of double, by id */
    size_t longest;
    double lowest;
    /* The normaliser: a double-array trie whose values are offsets into `replacements`. */
    guchar *charmap;
    const uint32_t *trie;
    const char *replacements;
};

static void add_pieces(mc_tokenizer *t, const mc_value *vocabulary)
{
    mc_value_each (entry, vocabulary) {
        mc_str piece = mc_value_str(mc_value_first(entry));
        double score = 0;
        mc_value_real(mc_value_at(entry, 1), &score);
        if (t->scores->len >= FIRST_PIECE && !mc_str_is(piece, "<mask>"))
            mc_intmap_set(&t->pieces, mc_hash(piece), t->scores->len);
        g_array_append_val(t->scores, score);
        t->longest = MAX(t->longest, piece.len);
        t->lowest = MIN(t->lowest, score);
    }
}

mc_tokenizer *mc_tokenizer_load(const char *path, GError **error)
{
    g_autoptr(GBytes) file = mc_file_read(path, MC_MAX_RECORD_SIZE, error);
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *root = file ? mc_json_parse(mc_str_of_bytes(file), arena, error) : NULL;
    if (!root)
        return NULL;
    mc_tokenizer *t = g_new0(mc_tokenizer, 1);
    t->scores = g_array_new(FALSE, FALSE, sizeof(double));
    add_pieces(t, mc_value_get(mc_value_get(root, "model"), "vocab"));

    g_autofree char *encoded =
        mc_str_dup(mc_value_get_str(mc_value_get(root, "normalizer"), "precompiled_charsmap"));
    gsize size;
    t->charmap = g_base64_decode(encoded, &size);
    t->trie = (const uint32_t *)(void *)t->charmap + 1;
    t->replacements = (const char *)t->trie + GUINT32_FROM_LE(t->trie[-1]);
    return t;
}

void mc_tokenizer_free(mc_tokenizer *t)
{
    if (!t)
        return;
    mc_intmap_clear(&t->pieces);
    g_array_unref(t->scores);
    g_free(t->charmap);
    g_free(t);
}

static uint32_t children_of(uint32_t unit)
{
    return unit >> 10 << ((unit & 1 << 9) >> 6);
}

/* What the shortest known start of `bytes` becomes; NULL if none is known. */
static const char *replacement_of(const mc_tokenizer *t, mc_str bytes)
{
    uint32_t at = children_of(GUINT32_FROM_LE(t->trie[0]));
    for (size_t i = 0; i < bytes.len && bytes.ptr[i]; i++) {
        at ^= (uint8_t)bytes.ptr[i];
        uint32_t unit = GUINT32_FROM_LE(t->trie[at]);
        if ((unit & 0x800000ff) != (uint8_t)bytes.ptr[i])
            return NULL;
        at ^= children_of(unit);
        if (unit & 1 << 8)
            return t->replacements + (GUINT32_FROM_LE(t->trie[at]) & 0x7fffffff);
    }
    return NULL;
}

static void normalise_cluster(const mc_tokenizer *t, mc_str cluster, GString *out)
{
    const char *whole = cluster.len <= LONGEST_CLUSTER ? replacement_of(t, cluster) : NULL;
    if (whole) {
        g_string_append(out, whole);
        return;
    }
    for (const char *at = cluster.ptr; at < mc_str_end(cluster); at = g_utf8_next_char(at)) {
        mc_str one = mc_str_between(at, g_utf8_next_char(at));
        const char *own = replacement_of(t, one);
        mc_str_append(out, own ? mc_str_of(own) : one);
    }
}

static void normalise(const mc_tokenizer *t, mc_str text, GString *out)
{
    const char *start = text.ptr;
    int32_t before = 0, state = 0;
    for (const char *at = text.ptr; at < mc_str_end(text); at = g_utf8_next_char(at)) {
        int32_t code = (int32_t)g_utf8_get_char(at);
        if (at > text.ptr && utf8proc_grapheme_break_stateful(before, code, &state)) {
            normalise_cluster(t, mc_str_between(start, at), out);
            start = at;
        }
        before = code;
    }
    normalise_cluster(t, mc_str_between(start, mc_str_end(text)), out);
}

/* The best way to cut a word up to some offset ends with this piece. */
typedef struct {
    double score;
    uint32_t id, start;
} step;

static void offer(step *best, size_t from, size_t to, uint32_t id, double score)
{
    if (best[from].score + score > best[to].score)
        best[to] = (step){best[from].score + score, id, (uint32_t)from};
}

/* Viterbi's algorithm. A run of unknown characters is one token. */
static void cut_word(const mc_tokenizer *t, mc_str word, GArray *ids)
{
    g_autofree step *best = g_new(step, word.len + 1);
    for (size_t i = 0; i <= word.len; i++)
        best[i].score = i ? -INFINITY : 0;
    for (size_t from = 0, first; from < word.len; from = first) {
        first = from + (size_t)g_utf8_skip[(uint8_t)word.ptr[from]];
        for (size_t to = first; to - from <= t->longest;
             to += (size_t)g_utf8_skip[(uint8_t)word.ptr[to]]) {
            uint32_t id =
                (uint32_t)mc_intmap_get(&t->pieces, mc_hash((mc_str){word.ptr + from, to - from}));
            if (id)
                offer(best, from, to, id, g_array_index(t->scores, double, id));
            else if (to == first)
                offer(best, from, to, UNKNOWN, t->lowest - UNKNOWN_PENALTY);
            if (to == word.len)
                break;
        }
    }
    guint own = ids->len;
    for (size_t at = word.len; at > 0; at = best[at].start) {
        if (best[at].id != UNKNOWN || ids->len == own ||
            g_array_index(ids, uint32_t, own) != UNKNOWN)
            g_array_insert_val(ids, own, best[at].id);
    }
}

size_t mc_tokenize(const mc_tokenizer *t, mc_str text, uint32_t ids[MC_MOST_TOKENS])
{
    g_autoptr(GString) normal = g_string_new(NULL), word = g_string_new(WORD_MARK);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    if (text.len)
        normalise(t, text, normal);
    g_string_append_c(normal, ' ');
    for (const char *at = normal->str;
         at < normal->str + normal->len && found->len < MC_MOST_TOKENS; at = g_utf8_next_char(at)) {
        gunichar code = g_utf8_get_char(at);
        if (!g_unichar_isspace(code) && code != 0x85 && code != '\v') {
            g_string_append_len(word, at, g_utf8_next_char(at) - at);
        } else if (word->len > strlen(WORD_MARK)) {
            cut_word(t, mc_str_of_string(word), found);
            g_string_truncate(word, strlen(WORD_MARK));
        }
    }
    size_t count = MIN(found->len, MC_MOST_TOKENS - 2);
    ids[0] = START;
    for (size_t i = 0; i < count; i++)
        ids[i + 1] = g_array_index(found, uint32_t, i);
    ids[count + 1] = END;
    return count + 2;
}
