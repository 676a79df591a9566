/* Seeks the entries of a list in a text. */
#include "archive/list/list_private.h"
#include "archive/list/matcher_private.h"
#include "store/message.h"
#include "store/names.h"
#include "store/owner_id.h"
#include "text/sentences.h"

/* What a thread reuses from one record to the next. */
typedef struct {
    mc_text text;
    GArray *matches, *numbers, *spare, *hits;
    GString *run;
} workspace;

static void free_workspace(gpointer data)
{
    workspace *space = data;
    mc_text_clear(&space->text);
    g_array_unref(space->matches);
    g_array_unref(space->numbers);
    g_array_unref(space->spare);
    g_array_unref(space->hits);
    g_string_free(space->run, TRUE);
    g_free(space);
}

static workspace *get_workspace(void)
{
    static GPrivate own = G_PRIVATE_INIT(free_workspace);
    workspace *space = g_private_get(&own);
    if (!space) {
        g_private_set(&own, space = g_new0(workspace, 1));
        space->matches = g_array_new(FALSE, FALSE, sizeof(mc_match));
        space->numbers = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        space->spare = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        space->run = g_string_new(NULL);
        space->hits = g_array_new(FALSE, FALSE, sizeof(mc_hit));
    }
    return space;
}

const char *mc_hit_name(mc_hit_kind kind)
{
    static const char *const names[] = {"none",  "fragment",  "clue", "similar",
                                        "value", "contained", "exact"};
    return names[kind];
}

bool mc_hit_name_is_resemblance(const char *name)
{
    return strcmp(name, mc_hit_name(MC_HIT_SIMILAR)) == 0 ||
           strcmp(name, mc_hit_name(MC_HIT_CLUE)) == 0 || strcmp(name, MC_MATCH_MEANING) == 0;
}

/* The text of a row that was invalidated as one record stays so, but for items that are cleared. */
static void find_for_row(mc_trial *item, const mc_text *text, guint most)
{
    mc_record row;
    mc_trial around = mc_trial_of_row(item, &row);
    if (!g_hash_table_contains(item->matcher->texts, &around.exact) ||
        !(item->record->whole->is_text || mc_text_has_item(row.text, item->record->text)))
        return;
    mc_fingerprint_exact(text, item->exact.bytes);
    if (!mc_trial_has_own_exception(item, MC_SCOPE_RECORD, NULL))
        mc_trial_find_exact(&around, most);
}

/* Those whose numbers are in `space`. */
static void consider_numbered(mc_trial *test, mc_hit_kind kind, const workspace *space, guint most)
{
    for (guint i = 0; i < space->numbers->len && test->hits->len < most; i++)
        mc_trial_consider(
            test, kind, test->matcher->entries->pdata[g_array_index(space->numbers, uint32_t, i)]);
}

/* A distinctive text also holds the whole of itself, so most records need no digest. */
static void find_in_text(mc_trial *test, const mc_text *text, workspace *space, guint most)
{
    const mc_list_matcher *matcher = test->matcher;
    bool has_values = mc_imprints_find(matcher->values, text, space->run, space->numbers);
    if (!mc_matcher_scan(matcher->containment, text, MC_MATCH_TEXT, space->matches) &&
        !matcher->has_short && !has_values)
        return;
    mc_fingerprint_exact(text, test->exact.bytes);
    mc_trial_find_exact(test, most);
    for (guint i = 0; i < space->matches->len && test->hits->len < most; i++)
        mc_trial_consider(test, MC_HIT_CONTAINED,
                          matcher->entries->pdata[g_array_index(space->matches, mc_match, i).id]);
    consider_numbered(test, MC_HIT_VALUE, space, most);
}

/* Rows that are not memory stay, and so does the row of users that they may depend on. */
mc_hit mc_list_match_owner(const mc_list_matcher *matcher, const mc_record *record)
{
    if (g_hash_table_size(matcher->owners) == 0 || !record->owner.len || record->has_own_data ||
        mc_is_notice(record->text))
        return (mc_hit){0};
    mc_digest holder = mc_scope_holder(MC_SCOPE_OWNER, record);
    const mc_invalidation *entry = g_hash_table_lookup(matcher->owners, &holder);
    g_autofree char *usual = entry ? NULL : mc_owner_id_usual(record->owner);
    if (usual) {
        holder = mc_scope_holder(MC_SCOPE_OWNER,
                                 &(mc_record){.tenant = record->tenant, .owner = mc_str_of(usual)});
        entry = g_hash_table_lookup(matcher->owners, &holder);
    }
    bool is_user_row = entry && mc_name_lists(record->container) == MC_FIELD_OWNER &&
                       mc_str_equal(record->key, record->owner);
    return entry && !is_user_row ? (mc_hit){MC_HIT_EXACT, entry} : (mc_hit){0};
}

static void find_certain(mc_trial *test, const mc_text *text, workspace *space, guint most)
{
    guint before = test->hits->len;
    if (mc_is_notice(test->record->text))
        return;
    mc_hit forgotten = mc_list_match_owner(test->matcher, test->record);
    if (forgotten.entry)
        g_array_append_val(test->hits, forgotten);
    find_in_text(test, text, space, most);
    if (test->record->whole && test->hits->len == before)
        find_for_row(test, text, most);
}

/* Finishing it takes as long as loading the list, and what only conceals never needs it. */
static const mc_resemblance *resemblance_of(const mc_list_matcher *lent)
{
    mc_list_matcher *matcher = (mc_list_matcher *)lent;
    if (g_once_init_enter(&matcher->resemblance_ready)) {
        mc_resemblance_finish(matcher->resemblance);
        g_once_init_leave(&matcher->resemblance_ready, 1);
    }
    return matcher->resemblance;
}

/* A short text is more than a clue as a whole sentence of the very record that it was made for. */
static bool is_own_sentence(const mc_invalidation *entry, const mc_record *record)
{
    if (entry->containment.tokens || g_strcmp0(entry->ref, MC_RECORD_REF(record)) != 0)
        return false;
    for (mc_str rest = record->text, sentence; mc_sentence_next(&rest, &sentence);) {
        if (mc_invalidation_is_of(entry, sentence))
            return true;
    }
    return false;
}

mc_hit mc_list_match_similar(const mc_list_matcher *matcher, const mc_record *record,
                             const mc_text *text)
{
    workspace *space = get_workspace();
    mc_trial test = {.matcher = matcher, .record = record, .hits = space->hits};
    test.hits->len = 0;
    if (mc_resemblance_similar(resemblance_of(matcher), text, space->spare, space->numbers)) {
        mc_fingerprint_exact(text, test.exact.bytes);
        consider_numbered(&test, MC_HIT_SIMILAR, space, 1);
    }
    if (mc_imprints_find(matcher->clues, text, space->run, space->numbers)) {
        mc_fingerprint_exact(text, test.exact.bytes);
        consider_numbered(&test, MC_HIT_CLUE, space, G_MAXUINT);
    }
    for (guint i = 0; i < test.hits->len; i++) {
        mc_hit hit = g_array_index(test.hits, mc_hit, i);
        if (hit.kind == MC_HIT_CLUE && is_own_sentence(hit.entry, record))
            return (mc_hit){MC_HIT_CONTAINED, hit.entry};
    }
    return test.hits->len > 0 ? g_array_index(test.hits, mc_hit, 0) : (mc_hit){0};
}

static mc_hit first_certain(const mc_list_matcher *matcher, const mc_record *record,
                            const mc_text *text)
{
    workspace *space = get_workspace();
    mc_trial test = {.matcher = matcher, .record = record, .hits = space->hits};
    test.hits->len = 0;
    find_certain(&test, text, space, 1);
    return test.hits->len > 0 ? g_array_index(test.hits, mc_hit, 0) : (mc_hit){0};
}

static const mc_text *text_of(const mc_record *record)
{
    workspace *space = get_workspace();
    mc_text_set(&space->text, record->text);
    return &space->text;
}

mc_hit mc_list_match(const mc_list_matcher *matcher, const mc_record *record, const mc_text *text)
{
    if (mc_list_matcher_is_empty(matcher))
        return (mc_hit){0};
    text = text ?: text_of(record);
    mc_hit hit = first_certain(matcher, record, text);
    return hit.kind != MC_HIT_NONE ? hit : mc_list_match_similar(matcher, record, text);
}

bool mc_list_matcher_conceals(const mc_list_matcher *matcher, const mc_record *record)
{
    if (!matcher || mc_list_matcher_is_empty(matcher))
        return matcher && matcher->conceals_all;
    return first_certain(matcher, record, text_of(record)).kind != MC_HIT_NONE;
}

void mc_list_match_all(const mc_list_matcher *matcher, const mc_record *record, GArray *hits)
{
    workspace *space = get_workspace();
    mc_trial test = {.matcher = matcher, .record = record, .hits = hits};
    mc_text_set(&space->text, record->text);
    find_certain(&test, &space->text, space, G_MAXUINT);
}

static void append_numbered(const mc_list_matcher *matcher, mc_hit_kind kind,
                            const workspace *space, GArray *hits)
{
    for (guint i = 0; i < space->numbers->len; i++) {
        mc_hit hit = {kind, matcher->entries->pdata[g_array_index(space->numbers, uint32_t, i)]};
        g_array_append_val(hits, hit);
    }
}

void mc_list_match_bytes(const mc_list_matcher *matcher, const mc_text *text, bool raw,
                         GArray *hits)
{
    workspace *space = get_workspace();
    mc_matcher_scan(matcher->containment, text, raw ? MC_MATCH_RAW : MC_MATCH_TEXT, space->matches);
    for (guint i = 0; i < space->matches->len; i++) {
        mc_hit hit = {MC_HIT_CONTAINED,
                      matcher->entries->pdata[g_array_index(space->matches, mc_match, i).id]};
        g_array_append_val(hits, hit);
    }
    mc_imprints_find(matcher->values, text, space->run, space->numbers);
    append_numbered(matcher, MC_HIT_VALUE, space, hits);
}

void mc_list_match_fragments(const mc_list_matcher *matcher, const mc_text *text, GArray *hits)
{
    workspace *space = get_workspace();
    mc_resemblance_fragments(resemblance_of(matcher), text, space->numbers);
    append_numbered(matcher, MC_HIT_FRAGMENT, space, hits);
}

bool mc_list_may_lie_in(const mc_list_matcher *matcher, mc_str text)
{
    if (!mc_imprints_is_empty(matcher->values))
        return text.len >= MC_IMPRINT_SHORTEST;
    size_t gaps = 0;
    for (size_t i = 0; i < text.len && gaps < MC_CONTAINMENT_MIN_TOKENS - 1; i++)
        gaps += !g_ascii_isalnum(text.ptr[i]);
    return gaps == MC_CONTAINMENT_MIN_TOKENS - 1;
}
