#include "text/fingerprint.h"

#include "base/hash.h"

#include <string.h>

void mc_fingerprint_exact(const mc_text *text, uint8_t digest[MC_FINGERPRINT_SIZE])
{
    memcpy(digest, mc_sha256_of(text->folded).bytes, MC_FINGERPRINT_SIZE);
}

static void digest_tokens(const mc_containment *part, const mc_text *text, size_t first,
                          uint8_t digest[MC_FINGERPRINT_SIZE])
{
    size_t last = first + part->tokens - 1;
    g_autoptr(GString) joined = g_string_sized_new(8 * (size_t)part->tokens);

    for (size_t i = first; i <= last; i++) {
        mc_token token = text->tokens[i];
        if (i == first)
            token.start = token.end - part->head;
        else
            g_string_append_c(joined, ' ');
        if (i == last)
            token.end = token.start + part->tail;
        g_string_append_len(joined, text->folded.ptr + token.start, token.end - token.start);
    }
    memcpy(digest, mc_sha256_of(mc_str_of_string(joined)).bytes, MC_FINGERPRINT_SIZE);
}

bool mc_fingerprint_containment(const mc_text *text, mc_containment *part)
{
    if (text->count < MC_CONTAINMENT_MIN_TOKENS)
        return false;
    *part = (mc_containment){
        .anchor = mc_anchor(text->hashes + 1),
        .tokens = (uint32_t)text->count,
        .head = (uint32_t)mc_text_token(text, 0).len,
        .tail = (uint32_t)mc_text_token(text, text->count - 1).len,
    };
    digest_tokens(part, text, 0, part->digest);
    return true;
}

bool mc_containment_matches(const mc_containment *part, const mc_text *text, size_t first,
                            bool glued)
{
    if (part->tokens < MC_CONTAINMENT_MIN_TOKENS || first + part->tokens > text->count)
        return false;
    size_t head = mc_text_token(text, first).len;
    size_t tail = mc_text_token(text, first + part->tokens - 1).len;
    if (glued ? head < part->head || tail < part->tail : head != part->head || tail != part->tail)
        return false;

    uint8_t digest[MC_FINGERPRINT_SIZE];
    digest_tokens(part, text, first, digest);
    return memcmp(digest, part->digest, sizeof digest) == 0;
}

void mc_fingerprint_shingles(const mc_text *text, GArray *shingles)
{
    g_array_set_size(shingles, text->count > 0 ? (guint)text->count - 1 : 0);
    uint32_t *set = (uint32_t *)(void *)shingles->data;
    for (size_t i = 0; i < shingles->len; i++)
        set[i] = mc_shingle(text, i);
    g_array_sort(shingles, mc_compare_u32);

    guint kept = 0;
    for (guint i = 0; i < shingles->len; i++)
        if (kept == 0 || set[i] != set[kept - 1])
            set[kept++] = set[i];
    g_array_set_size(shingles, kept);
}

size_t mc_shingles_shared(const uint32_t *a, size_t a_count, const uint32_t *b, size_t b_count)
{
    size_t shared = 0;
    for (size_t i = 0, j = 0; i < a_count && j < b_count;) {
        uint32_t x = a[i], y = b[j];
        shared += x == y;
        i += x <= y;
        j += y <= x;
    }
    return shared;
}
