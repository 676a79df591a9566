#include "recover/mask.h"
#include "archive/list/leaf_match.h"
#include "recover/rewording.h"
#include "store/leaves/native.h"
#include "store/names.h"
#include "store/outlined.h"
#include "store/rewrite.h"

/* Of `entry`, or with NULL of any. */
static bool has_mask(const GArray *hits, const mc_invalidation *entry)
{
    for (guint i = 0; i < hits->len; i++) {
        const mc_invalidation *hit = g_array_index(hits, mc_hit, i).entry;
        if (entry ? hit == entry : mc_invalidation_is_mask(hit))
            return true;
    }
    return false;
}

static GArray *hits_in(const mc_list_matcher *matcher, mc_str text)
{
    GArray *hits = g_array_new(FALSE, FALSE, sizeof(mc_hit));
    g_auto(mc_text) folded = {0};
    if (text.len >= MC_IMPRINT_SHORTEST) {
        mc_text_set(&folded, text);
        mc_list_match_bytes(matcher, &folded, false, hits);
    }
    return hits;
}

bool mc_mask_is_due_in(const mc_list_matcher *matcher, mc_str text)
{
    if (text.len < MC_IMPRINT_SHORTEST || !mc_list_matcher_has_values(matcher))
        return false;
    g_autoptr(GArray) hits = hits_in(matcher, text);
    return has_mask(hits, NULL);
}

bool mc_mask_is_due(const mc_list_matcher *matcher, const mc_record *record)
{
    if (mc_mask_is_due_in(matcher, record->text) || mc_mask_is_due_in(matcher, record->other_text))
        return true;
    if (!record->native.len || !mc_list_matcher_has_values(matcher))
        return false;
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GArray) hits = g_array_new(FALSE, FALSE, sizeof(mc_hit));
    const mc_importer *importer = record->store ? record->store->importer : NULL;
    mc_list_match_leaves(matcher, mc_native_open(importer, record, arena), MC_STR_NONE, hits);
    return has_mask(hits, NULL);
}

/* The places (const char *) at which `text` can be parted without splitting a word. */
static GPtrArray *word_edges(mc_str text)
{
    GPtrArray *edges = g_ptr_array_new();
    bool in_word = false;
    for (const char *at = text.ptr, *end = mc_str_end(text); at < end;) {
        gunichar c = g_utf8_get_char_validated(at, end - at);
        bool valid = c < (gunichar)-2;
        bool joins = valid && g_unichar_isalnum(c) && !g_unichar_iswide(c) &&
                     g_unichar_break_type(c) != G_UNICODE_BREAK_COMPLEX_CONTEXT;
        bool is_mark = valid && at > text.ptr && g_unichar_ismark(c);
        if (!is_mark && !(joins && in_word))
            g_ptr_array_add(edges, (void *)at);
        in_word = is_mark ? in_word : joins;
        at = valid ? g_utf8_next_char(at) : at + 1;
    }
    g_ptr_array_add(edges, (void *)mc_str_end(text));
    return edges;
}

/* For one listed value in one text. */
typedef struct {
    const mc_list_matcher *matcher;
    const mc_invalidation *entry;
    const GPtrArray *edges;
} search;

static bool is_due_between(const search *s, guint first, guint last)
{
    g_autoptr(GArray) hits =
        hits_in(s->matcher, mc_str_between(s->edges->pdata[first], s->edges->pdata[last]));
    return has_mask(hits, s->entry);
}

/* The list holds only digests, so a value's place is found by halving. Doubling first keeps the
 * cost in proportion to the distance from `*first`. */
static bool find_value(const search *s, guint *first, guint *last)
{
    guint lacks = *first, end = s->edges->len - 1;
    for (guint reach = 1; !is_due_between(s, *first, *last = MIN(*first + reach, end));
         reach *= 2) {
        if ((lacks = *last) == end)
            return false;
    }
    while (*last - lacks > 1) {
        guint middle = lacks + (*last - lacks) / 2;
        *(is_due_between(s, *first, middle) ? last : &lacks) = middle;
    }
    for (lacks = *last; lacks - *first > 1;) {
        guint middle = *first + (lacks - *first) / 2;
        *(is_due_between(s, middle, *last) ? first : &lacks) = middle;
    }
    return true;
}

static mc_str mask_string(mc_str text, mc_arena *arena, void *matcher)
{
    if (!mc_mask_is_due_in(matcher, text))
        return MC_STR_NONE;
    g_autoptr(GPtrArray) edges = word_edges(text);
    g_autoptr(GArray) hits = hits_in(matcher, text);
    g_autoptr(GHashTable) sought = g_hash_table_new(NULL, NULL);
    /* Where the longest value that starts at each edge ends. Values that overlap share one mask. */
    g_autofree guint *ends = g_new0(guint, edges->len);
    for (guint i = 0; i < hits->len; i++) {
        search s = {matcher, g_array_index(hits, mc_hit, i).entry, edges};
        if (!mc_invalidation_is_mask(s.entry) || !g_hash_table_add(sought, (void *)s.entry))
            continue;
        for (guint first = 0, last; find_value(&s, &first, &last); first = last)
            ends[first] = MAX(ends[first], last);
    }
    g_autoptr(GString) out = g_string_new(NULL);
    for (guint at = 0, done = 0; at + 1 < edges->len; at++) {
        if (at >= done)
            mc_str_append(out, ends[at] ? MC_STR(MC_MASK)
                                        : mc_str_between(edges->pdata[at], edges->pdata[at + 1]));
        done = MAX(done, ends[at]);
    }
    return mc_arena_copy(arena, mc_str_of_string(out));
}

static mc_str rewritten(mc_rewriter *rewriter, mc_str text, mc_arena *arena)
{
    mc_str new = text.len ? mc_rewrite(rewriter, mc_value_new_string(arena, text), arena).bytes
                          : MC_STR_NONE;
    return new.ptr ? new : text;
}

/* NULL if nothing changes. */
static mc_record *rewrite_strings(const mc_record *record, mc_rewriter *rewriter)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_record about = *record;
    mc_str text = rewritten(rewriter, record->text, arena);
    about.other_text = rewritten(rewriter, record->other_text, arena);
    g_autoptr(mc_record) first = NULL;
    mc_outlined outlined =
        record->is_loose ? (mc_outlined){0} : mc_outlined_rewrite(record, rewriter, arena);
    if (outlined.native.ptr) {
        text = outlined.text;
    } else if (!record->is_loose && !mc_str_equal(text, record->text)) {
        /* A product may keep more of its text, such as a hash, which only its importer can mend. */
        if (!(first = mc_record_reworded(&about, text, MC_STR_NONE, NULL)) || record->is_lines)
            return g_steal_pointer(&first);
        about = *first;
    }
    about.rewriter = rewriter;
    g_autoptr(mc_record) after = mc_record_reworded(&about, text, MC_STR_NONE, NULL);
    return after && !mc_str_equal(after->native, about.native) ? g_steal_pointer(&after)
                                                               : g_steal_pointer(&first);
}

/* An earlier version cannot be reworded, and a cached answer is not one to a masked prompt. */
static bool goes_whole(const mc_record *record)
{
    return record->flags & (MC_RECORD_SUPERSEDED | MC_RECORD_ORPHAN) || record->is_name ||
           record->store->role == MC_ROLE_CACHE || mc_name_role(record->container) == MC_ROLE_CACHE;
}

mc_record *mc_mask_record(const mc_list_matcher *matcher, const mc_record *record)
{
    if (goes_whole(record) || !mc_mask_is_due(matcher, record))
        return NULL;
    g_autoptr(mc_record) after =
        rewrite_strings(record, &(mc_rewriter){.change = mask_string, .data = (void *)matcher});
    return after && !mc_mask_is_due(matcher, after) ? g_steal_pointer(&after) : NULL;
}
