#include "text/imprint.h"
#include "text/accents.h"

enum { TOKEN_END = 1, LOOSE_END };
enum { HEAD = 8, HALF = 16, HEADS = 1 << HALF };

typedef struct {
    const mc_imprint *imprint;
    mc_str salt;
    uint32_t id;
    bool loose;
    uint64_t next; /* 1 + the index of another with the same anchor and length */
} member;

struct mc_imprints {
    GArray *members;
    mc_intmap by_anchor; /* with the length -> 1 + an index */
    GArray **lengths;    /* for each hash of a head, those of its imprints (uint32_t); or NULL */
    uint64_t heads[HEADS / 64];
    unsigned head_sizes; /* a bit for each that occurs */
    bool has_loose;
};

/* At least HEAD bytes must be there to read. */
static uint32_t hash_head(const char *bytes, size_t size)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    word = GUINT64_FROM_LE(word) << 8 * (HEAD - size);
    return (uint32_t)(mc_hash_chain(size, word) >> (64 - HALF));
}

static uint32_t anchor_of(uint32_t head, mc_str bytes)
{
    return head << HALF | (uint32_t)(mc_token_hash(bytes) >> (64 - HALF));
}

static mc_digest digest_of(mc_str salt, mc_str bytes)
{
    mc_sha256 sha;
    mc_sha256_init(&sha);
    mc_sha256_add_part(&sha, salt);
    mc_sha256_add_part(&sha, bytes);
    return mc_sha256_finish(&sha);
}

bool mc_imprint_make(const mc_text *text, size_t first, size_t end, mc_str salt,
                     mc_imprint *imprint)
{
    g_autoptr(GString) run = g_string_new(NULL);
    for (size_t i = first; i < end && run->len <= MC_IMPRINT_LONGEST; i++)
        mc_str_append(run, mc_text_token(text, i));
    size_t size = run->len;
    if (size < MC_IMPRINT_SHORTEST || size > MC_IMPRINT_LONGEST)
        return false;
    mc_str bytes = {g_string_append_len(run, (char[HEAD]){0}, HEAD)->str, size};
    *imprint = (mc_imprint){(uint32_t)size, anchor_of(hash_head(bytes.ptr, MIN(size, HEAD)), bytes),
                            digest_of(salt, bytes)};
    return true;
}

mc_imprints *mc_imprints_new(void)
{
    mc_imprints *set = g_new0(mc_imprints, 1);
    set->members = g_array_new(FALSE, FALSE, sizeof(member));
    return set;
}

void mc_imprints_free(mc_imprints *set)
{
    if (!set)
        return;
    for (size_t i = 0; set->lengths && i < HEADS; i++)
        g_clear_pointer(&set->lengths[i], g_array_unref);
    g_free(set->lengths);
    g_array_unref(set->members);
    mc_intmap_clear(&set->by_anchor);
    g_free(set);
}

static void add_once(GArray *numbers, uint32_t number)
{
    for (guint i = 0; i < numbers->len; i++) {
        if (g_array_index(numbers, uint32_t, i) == number)
            return;
    }
    g_array_append_val(numbers, number);
}

void mc_imprints_add(mc_imprints *set, const mc_imprint *imprint, mc_str salt, uint32_t id,
                     bool loose)
{
    set->has_loose |= loose;
    uint32_t head = imprint->anchor >> HALF;
    uint64_t key = (uint64_t)imprint->bytes << 32 | imprint->anchor;
    g_array_append_vals(
        set->members, &(member){imprint, salt, id, loose, mc_intmap_get(&set->by_anchor, key)}, 1);
    mc_intmap_set(&set->by_anchor, key, set->members->len);
    set->lengths = set->lengths ?: g_new0(GArray *, HEADS);
    set->lengths[head] = set->lengths[head] ?: g_array_new(FALSE, FALSE, sizeof(uint32_t));
    add_once(set->lengths[head], imprint->bytes);
    set->heads[head / 64] |= UINT64_C(1) << head % 64;
    set->head_sizes |= 1U << MIN(imprint->bytes, HEAD);
}

bool mc_imprints_is_empty(const mc_imprints *set)
{
    return !set->members->len;
}

typedef struct {
    const mc_imprints *set;
    mc_str run;       /* all tokens */
    const char *ends; /* is set at each offset in them where one ends */
    GArray *ids;
    mc_intmap found; /* 1 + the index of each member that has been */
} search;

static void try_at(search *s, size_t at, uint32_t head)
{
    const GArray *lengths = s->set->lengths[head];
    for (guint i = 0; i < lengths->len; i++) {
        mc_str bytes = {s->run.ptr + at, g_array_index(lengths, uint32_t, i)};
        if (bytes.len > s->run.len - at || !s->ends[at + bytes.len])
            continue;
        uint64_t number =
            mc_intmap_get(&s->set->by_anchor, (uint64_t)bytes.len << 32 | anchor_of(head, bytes));
        for (const member *m; number; number = m->next) {
            m = &g_array_index(s->set->members, member, number - 1);
            if (mc_intmap_get(&s->found, number) ||
                (!m->loose && s->ends[at + bytes.len] != TOKEN_END))
                continue;
            mc_digest digest = digest_of(m->salt, bytes);
            if (memcmp(&digest, &m->imprint->digest, sizeof digest) != 0)
                continue;
            mc_intmap_set(&s->found, number, 1);
            g_array_append_val(s->ids, m->id);
        }
    }
}

static void try_token(search *s, size_t at)
{
    for (unsigned sizes = s->set->head_sizes; sizes; sizes &= sizes - 1) {
        uint32_t head = hash_head(s->run.ptr + at, (size_t)__builtin_ctz(sizes));
        if (s->set->heads[head / 64] >> head % 64 & 1)
            try_at(s, at, head);
    }
}

static bool starts_hangul(char byte)
{
    return (guchar)byte >= 0xea && (guchar)byte <= 0xed;
}

/* Searches again, in the same `run` and `ends`. */
static void find_loosely(search *s, const mc_text *text, char *run, char *ends)
{
    g_autofree size_t *starts = g_new(size_t, text->count);
    size_t size = 0;
    for (size_t i = 0; i < s->run.len; i++)
        ends[i + 1] =
            ends[i + 1] || (i + 1 < s->run.len && starts_hangul(run[i + 1])) ? LOOSE_END : 0;
    for (size_t i = 0, at = 0; i < text->count; at += mc_text_token(text, i++).len)
        try_token(s, at);
    memset(ends, 0, s->run.len + 1);
    for (size_t i = 0; i < text->count; i++) {
        starts[i] = size;
        ends[size += mc_accents_strip(mc_text_token(text, i), run + size)] = LOOSE_END;
    }
    s->run.len = size;
    for (size_t i = 0; i < text->count; i++)
        try_token(s, starts[i]);
}

static bool is_ascii(mc_str text)
{
    guchar all = 0;
    for (size_t i = 0; i < text.len; i++)
        all |= (guchar)text.ptr[i];
    return all < 0x80;
}

bool mc_imprints_find(const mc_imprints *set, const mc_text *text, GString *scratch, GArray *ids)
{
    ids->len = 0;
    if (!set->members->len || text->folded.len < MC_IMPRINT_SHORTEST)
        return false;
    size_t room = text->folded.len + 2 * HEAD, size = 0;
    char *run = g_string_set_size(scratch, 2 * room)->str, *ends = memset(run + room, 0, room);
    for (size_t i = 0; i < text->count; i++) {
        mc_str token = mc_text_token(text, i);
        /* The folded text is padded, and a copy of a fixed size costs no call. */
        if (token.len <= 2 * HEAD)
            memcpy(run + size, token.ptr, 2 * HEAD);
        else
            memcpy(run + size, token.ptr, token.len);
        ends[size += token.len] = TOKEN_END;
    }
    search s = {set, {run, size}, ends, ids, {0}};
    for (size_t i = 0, at = 0; i < text->count; at += mc_text_token(text, i++).len)
        try_token(&s, at);
    if (set->has_loose && !is_ascii(s.run))
        find_loosely(&s, text, run, ends);
    mc_intmap_clear(&s.found);
    return ids->len;
}
