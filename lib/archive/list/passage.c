#include "archive/list/passage.h"

enum { FIRST_REACH = 256 };

typedef struct {
    const mc_list_matcher *matcher;
    const mc_record *record;
    GArray *hits;
    mc_text *folded;
} search;

static bool holds_entry(const search *s, mc_str text, size_t len, bool from_end)
{
    mc_text_set(s->folded, from_end ? mc_str_skip(text, text.len - len) : (mc_str){text.ptr, len});
    mc_list_match_bytes(s->matcher, s->folded, false, g_array_set_size(s->hits, 0));
    for (guint i = 0; i < s->hits->len; i++) {
        if (mc_list_matcher_covering(s->matcher, g_array_index(s->hits, mc_hit, i).entry,
                                     s->record))
            return true;
    }
    return false;
}

/* The fewest bytes at one end of `text` that hold an entry, or 0. Doubling first keeps the cost in
 * proportion to the result. */
static size_t shortest(const search *s, mc_str text, bool from_end)
{
    size_t lacks = 0, holds = MIN(FIRST_REACH, text.len);
    for (; !holds_entry(s, text, holds, from_end); holds = MIN(2 * holds, text.len)) {
        if (holds == text.len)
            return 0;
        lacks = holds;
    }
    while (holds - lacks > 1) {
        size_t middle = lacks + (holds - lacks) / 2;
        *(holds_entry(s, text, middle, from_end) ? &holds : &lacks) = middle;
    }
    return holds;
}

mc_str mc_list_passage(const mc_list_matcher *matcher, const mc_record *record, mc_str text)
{
    g_autoptr(GArray) hits = g_array_new(FALSE, FALSE, sizeof(mc_hit));
    g_auto(mc_text) folded = {0};
    search s = {matcher, record, hits, &folded};
    text.len = text.len && !mc_list_matcher_is_empty(matcher) ? shortest(&s, text, false) : 0;
    return text.len ? mc_str_skip(text, text.len - shortest(&s, text, true)) : MC_STR_NONE;
}
