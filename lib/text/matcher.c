#include "text/matcher.h"

/* One bit for each value of an anchor's low bits. It fits the second-level cache, and turns away
 * all but one position in a hundred when there are 10,000 entries. */
#define FILTER_BITS (1u << 20)

typedef struct entry {
    mc_containment part;
    uint32_t id;
    struct entry *next; /* with the same anchor */
} entry;

struct mc_matcher {
    GPtrArray *entries;
    GHashTable *by_anchor;
    uint64_t filter[FILTER_BITS / 64];
};

mc_matcher *mc_matcher_new(void)
{
    mc_matcher *matcher = g_new0(mc_matcher, 1);
    matcher->entries = g_ptr_array_new_with_free_func(g_free);
    matcher->by_anchor = g_hash_table_new(NULL, NULL);
    return matcher;
}

void mc_matcher_free(mc_matcher *matcher)
{
    if (!matcher)
        return;
    g_ptr_array_unref(matcher->entries);
    g_hash_table_unref(matcher->by_anchor);
    g_free(matcher);
}

void mc_matcher_add(mc_matcher *matcher, const mc_containment *part, uint32_t id)
{
    void *key = GUINT_TO_POINTER(part->anchor);
    entry *added = g_new(entry, 1);

    *added = (entry){*part, id, g_hash_table_lookup(matcher->by_anchor, key)};
    g_ptr_array_add(matcher->entries, added);
    g_hash_table_insert(matcher->by_anchor, key, added);
    matcher->filter[part->anchor % FILTER_BITS / 64] |= 1ull << part->anchor % 64;
}

static bool is_same_part(const mc_containment *a, const mc_containment *b)
{
    return a->tokens == b->tokens && a->head == b->head && a->tail == b->tail &&
           memcmp(a->digest, b->digest, sizeof a->digest) == 0;
}

bool mc_matcher_scan(const mc_matcher *matcher, const mc_text *text, mc_match_mode mode,
                     GArray *matches)
{
    g_autoptr(GHashTable) found = NULL;

    if (matches->len > 0)
        g_array_set_size(matches, 0);
    for (size_t first = 0; first + MC_CONTAINMENT_MIN_TOKENS <= text->count; first++) {
        uint32_t anchor = mc_anchor(text->hashes + first + 1);
        if (G_LIKELY(!(matcher->filter[anchor % FILTER_BITS / 64] >> anchor % 64 & 1)))
            continue;
        entry *e = g_hash_table_lookup(matcher->by_anchor, GUINT_TO_POINTER(anchor));
        const mc_containment *tried = NULL;
        for (bool is_there = false; e; e = e->next) {
            if (found && g_hash_table_contains(found, e))
                continue;
            if (!tried || !is_same_part(tried, &e->part))
                is_there =
                    mc_containment_matches(tried = &e->part, text, first, mode == MC_MATCH_RAW);
            if (!is_there)
                continue;
            if (!found)
                found = g_hash_table_new(NULL, NULL);
            g_hash_table_add(found, e);
            mc_match match = {e->id, first, first + e->part.tokens};
            g_array_append_val(matches, match);
        }
    }
    return matches->len > 0;
}
