#include "archive/list/matcher.h"
#include "store/owner_id.h"

#include "archive/archive_private.h"
#include "archive/ledger/trust.h"
#include "archive/list/list_private.h"
#include "archive/list/tidied.h"
#include "store/message.h"
#include "store/names.h"
#include "store/relation.h"
#include "text/matcher.h"
#include "text/resemblance.h"
#include "text/sentences.h"

/* Each record that is invalidated gets an entry, so a flood of one text leaves thousands that match
 * the same texts. Of such twins only the first few are sought, and the last of those stands for the
 * later ones, which are then looked up by the record's holder and ref. */
enum { MOST_TWINS = 8 };

struct mc_list_matcher {
    const mc_list *list;
    const GPtrArray *entries;
    GHashTable *texts;      /* the exact digest of each entry */
    GHashTable *exact;      /* key_of(exact, holder) -> GPtrArray of entries */
    GHashTable *exceptions; /* the same, under both of an exception's holders, and its ref */
    GHashTable *owners;     /* the holder of each forgotten owner -> its entry */
    GHashTable *last_twins; /* the set of entries that stand for later ones */
    GHashTable *later; /* as `exact`: a holder's first few of those, the rest under their refs */
    mc_matcher *containment;
    mc_imprints *values, *clues;
    mc_resemblance *resemblance;
    gsize resemblance_ready;
    size_t longest, unknown;
    bool has_short, has_shingles;
    bool conceals_all;
    mc_list *own_list; /* or NULL */
};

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

static mc_digest key_of(const mc_digest *exact, const mc_digest *holder)
{
    return mc_digest_two("key", mc_digest_bytes(exact), mc_digest_bytes(holder));
}

static void file_under(GHashTable *table, const mc_digest *holder, const mc_invalidation *entry)
{
    mc_digest key = key_of(&entry->exact, holder);
    GPtrArray *entries = g_hash_table_lookup(table, &key);
    if (!entries)
        g_hash_table_insert(table, g_memdup2(&key, sizeof key), entries = g_ptr_array_new());
    g_ptr_array_add(entries, (gpointer)entry);
}

static const GPtrArray *filed_under(GHashTable *table, const mc_digest *exact,
                                    const mc_digest *holder)
{
    mc_digest key = key_of(exact, holder);
    return g_hash_table_lookup(table, &key);
}

static mc_digest ref_holder(const char *ref)
{
    return mc_digest_two("ref", mc_str_of(ref), MC_STR(""));
}

static GHashTable *new_table(void)
{
    return g_hash_table_new_full(mc_digest_hash, mc_digest_equal, g_free,
                                 (GDestroyNotify)g_ptr_array_unref);
}

static uint64_t twin_hash(const mc_invalidation *entry)
{
    uint64_t parts = (uint64_t)entry->imprint_count << 8 | (uint64_t)entry->scope << 2 |
                     (entry->containment.tokens ? 2u : 0u) | (entry->shingle_count ? 1u : 0u);
    return mc_hash_chain(mc_hash_chain(mc_hash(mc_digest_bytes(&entry->exact)), parts),
                         mc_hash(mc_str_of(entry->origin ?: "")));
}

/* Files `entry` and returns true if it is a later twin. */
static bool file_twin(mc_list_matcher *matcher, mc_tally *twins, const mc_invalidation *entry)
{
    uint64_t hash = twin_hash(entry), count = mc_tally_add(twins, hash);
    uint64_t held =
        mc_tally_add(twins, mc_hash_chain(hash, mc_hash(mc_digest_bytes(&entry->holder))));
    if (count == MOST_TWINS)
        g_hash_table_add(matcher->last_twins, (gpointer)entry);
    if (count <= MOST_TWINS)
        return false;
    if (held <= MOST_TWINS) {
        file_under(matcher->exact, &entry->holder, entry);
        file_under(matcher->later, &entry->holder, entry);
    } else if (entry->ref) {
        mc_digest by_ref = ref_holder(entry->ref);
        file_under(matcher->later, &by_ref, entry);
    }
    return true;
}

mc_list_matcher *mc_list_matcher_new(const mc_list *list)
{
    return mc_list_matcher_without(list, NULL);
}

mc_list_matcher *mc_list_matcher_without(const mc_list *list, GHashTable *ids)
{
    mc_list_matcher *matcher = g_new0(mc_list_matcher, 1);
    matcher->list = list;
    matcher->entries = mc_list_entries(list);
    matcher->unknown = mc_list_unknown(list);
    matcher->texts = mc_digest_set_new();
    matcher->exact = new_table();
    matcher->exceptions = new_table();
    matcher->owners = g_hash_table_new(mc_digest_hash, mc_digest_equal);
    matcher->last_twins = g_hash_table_new(NULL, NULL);
    matcher->later = new_table();
    matcher->containment = mc_matcher_new();
    matcher->values = mc_imprints_new();
    matcher->clues = mc_imprints_new();
    matcher->resemblance = mc_resemblance_new();

    g_autoptr(mc_tally) twins = mc_tally_new();
    for (guint i = 0; i < matcher->entries->len; i++) {
        const mc_invalidation *entry = matcher->entries->pdata[i];
        if (!mc_invalidation_stands(entry) || !mc_invalidation_is_known(entry) ||
            mc_invalidation_is_tidied(entry) ||
            (ids && !entry->exception && g_hash_table_contains(ids, entry->id)))
            continue;
        if (entry->exception) {
            file_under(matcher->exceptions, &entry->holder, entry);
            file_under(matcher->exceptions, &entry->record, entry);
            mc_digest by_ref = ref_holder(entry->ref ?: "");
            file_under(matcher->exceptions, &by_ref, entry);
            continue;
        }
        if (mc_invalidation_is_owner(entry)) {
            g_hash_table_insert(matcher->owners, (gpointer)&entry->holder, (gpointer)entry);
            continue;
        }
        bool is_value = mc_invalidation_is_value(entry);
        if (!is_value && file_twin(matcher, twins, entry))
            continue;
        for (size_t k = 0; k < entry->imprint_count; k++)
            mc_imprints_add(is_value ? matcher->values : matcher->clues, &entry->imprints[k],
                            entry->salt, i, mc_invalidation_is_mask(entry));
        if (is_value) {
            matcher->longest =
                MAX(matcher->longest, entry->imprint_count ? entry->imprints->bytes : 0);
            continue;
        }
        bool first = mc_digest_set_add(matcher->texts, &entry->exact);
        file_under(matcher->exact, &entry->holder, entry);
        if (entry->containment.tokens > 0)
            mc_matcher_add(matcher->containment, &entry->containment, i);
        if (first || entry->scope != MC_SCOPE_EVERYWHERE)
            mc_resemblance_add(matcher->resemblance, entry->shingles, entry->shingle_count, i);
        matcher->has_short |= entry->containment.tokens == 0;
        matcher->has_shingles |= entry->shingle_count > 0;
        matcher->longest = MAX(matcher->longest, entry->containment.tokens);
    }
    return matcher;
}

void mc_list_matcher_free(mc_list_matcher *matcher)
{
    if (!matcher)
        return;
    g_hash_table_unref(matcher->texts);
    g_hash_table_unref(matcher->exact);
    g_hash_table_unref(matcher->exceptions);
    g_hash_table_unref(matcher->owners);
    g_hash_table_unref(matcher->last_twins);
    g_hash_table_unref(matcher->later);
    mc_matcher_free(matcher->containment);
    mc_imprints_free(matcher->values);
    mc_imprints_free(matcher->clues);
    mc_resemblance_free(matcher->resemblance);
    mc_list_free(matcher->own_list);
    g_free(matcher);
}

static mc_list_matcher *keep_matcher(mc_archive *archive, const char *name, mc_list *list)
{
    mc_list_matcher *matcher = mc_list_matcher_new(list);
    matcher->own_list = list;
    g_datalist_set_data_full(&archive->derived, name, matcher,
                             (GDestroyNotify)mc_list_matcher_free);
    return matcher;
}

const mc_list_matcher *mc_archive_matcher(mc_archive *archive, GError **error)
{
    const mc_list_matcher *matcher = g_datalist_get_data(&archive->derived, "matcher");
    if (matcher)
        return matcher;
    mc_list *list = mc_list_load(archive, error);
    return list ? keep_matcher(archive, "matcher", list) : NULL;
}

const mc_list_matcher *mc_archive_concealer(mc_archive *archive, GError **error)
{
    if (!mc_ledger_distrust(archive))
        return mc_archive_matcher(archive, error);
    mc_list_matcher *matcher = g_datalist_get_data(&archive->derived, "concealer");
    if (!matcher)
        matcher = keep_matcher(archive, "concealer", mc_list_new());
    matcher->conceals_all = true;
    return matcher;
}

bool mc_list_matcher_is_empty(const mc_list_matcher *matcher)
{
    return g_hash_table_size(matcher->texts) == 0 && g_hash_table_size(matcher->owners) == 0 &&
           mc_imprints_is_empty(matcher->values);
}

size_t mc_list_matcher_longest(const mc_list_matcher *matcher)
{
    return matcher->longest;
}

/* A record under test. Nearly all match nothing, so its holders are worked out on demand. */
typedef struct {
    const mc_list_matcher *matcher;
    const mc_record *record;
    mc_digest exact;
    bool known[MC_SCOPE_EVERYWHERE + 1];
    mc_digest holders[MC_SCOPE_EVERYWHERE + 1];
    GArray *hits;
    const mc_digest *beside; /* if set, an exception must have been made for this further text */
} trial;

static const mc_digest *holder_at(trial *test, mc_scope scope)
{
    if (!test->known[scope])
        test->holders[scope] = mc_scope_holder(scope, test->record);
    test->known[scope] = true;
    return &test->holders[scope];
}

/* Another signer's exception clears only that signer's entries. Without `entry`, any will do. */
static bool has_exception(const trial *test, const mc_digest *holder, const mc_invalidation *entry)
{
    const GPtrArray *exceptions = filed_under(test->matcher->exceptions, &test->exact, holder);
    for (guint i = 0; exceptions && i < exceptions->len; i++) {
        const mc_invalidation *exception = exceptions->pdata[i];
        if (test->beside && exception->has_beside &&
            !mc_digest_equal(test->beside, &exception->beside))
            continue;
        if (!entry || !exception->origin || g_strcmp0(exception->origin, entry->origin) == 0)
            return true;
    }
    return false;
}

/* A backup's store may have another name, and so other refs; a copy may not name its owner. */
static bool original_has_exception(const trial *test, const mc_invalidation *entry)
{
    const mc_record *copy = test->record;
    mc_original original;
    for (mc_originals each = mc_originals_of(copy); mc_originals_next(&each, &original);) {
        char ref[MC_REF_SIZE];
        mc_record held = {.tenant = copy->tenant, .owner = copy->owner, .id = original.key};
        mc_digest by_id = mc_scope_holder(MC_SCOPE_RECORD, &held);
        mc_digest by_ref = ref_holder(mc_identity_ref(mc_original_identity(copy, original), ref));
        if (has_exception(test, &by_id, entry) || has_exception(test, &by_ref, entry))
            return true;
    }
    return false;
}

/* The trial of the row around an item, as `row`. An entry or an exception may have been made for
 * the row when it was read as one record. */
static trial trial_of_row(const trial *item, mc_record *row)
{
    mc_whole *whole = item->record->whole;
    *row = *whole->record;
    row->id = row->id.ptr ? row->id : row->key;
    if (!whole->has_exact) {
        g_auto(mc_text) text = {0};
        mc_text_set(&text, row->text);
        mc_fingerprint_exact(&text, whole->exact.bytes);
        whole->has_exact = true;
    }
    return (trial){
        .matcher = item->matcher, .record = row, .exact = whole->exact, .hits = item->hits};
}

static bool has_own_exception(trial *test, mc_scope scope, const mc_invalidation *entry)
{
    mc_digest former;
    return has_exception(test, holder_at(test, scope), entry) ||
           (mc_former_holder(test->record, &former) && has_exception(test, &former, entry));
}

/* An exception covers the record's own copies and items, but for an entry made for one of those. */
static bool is_excepted(trial *test, mc_scope scope, const mc_invalidation *entry)
{
    const mc_record *record = test->record;
    if (g_hash_table_size(test->matcher->exceptions) == 0 ||
        (entry && mc_invalidation_is_mask(entry)))
        return false;
    if (has_own_exception(test, scope, entry))
        return true;
    bool inherited = original_has_exception(test, entry);
    if (!inherited && record->whole) {
        mc_record row;
        trial around = trial_of_row(test, &row);
        inherited = has_own_exception(&around, MC_SCOPE_RECORD, entry);
    }
    return inherited && !(entry && g_strcmp0(entry->ref, MC_RECORD_REF(record)) == 0);
}

/* The holder that it had when release 0.1.0 read it, if that was another. */
static bool released_holder(const mc_record *record, mc_scope scope, mc_digest *holder)
{
    if (!(record->has_new_tenant && record->tenant.len) &&
        !(record->has_new_owner && record->owner.len))
        return false;
    mc_record then = *record;
    then.tenant = record->has_new_tenant ? MC_STR_NONE : record->tenant;
    then.owner = record->has_new_owner ? MC_STR_NONE : record->owner;
    *holder = mc_scope_holder(scope, &then);
    mc_digest now = mc_scope_holder(scope, record);
    return !mc_digest_equal(holder, &now);
}

static bool is_in_scope(trial *test, const mc_invalidation *entry)
{
    mc_digest former;
    return mc_digest_equal(&entry->holder, holder_at(test, entry->scope)) ||
           (released_holder(test->record, entry->scope, &former) &&
            mc_digest_equal(&entry->holder, &former)) ||
           (entry->scope == MC_SCOPE_RECORD && mc_former_holder(test->record, &former) &&
            mc_digest_equal(&entry->holder, &former));
}

/* The owner of an innocent record may also hold the same text as poison, so only that very record
 * is cleared of an exact match. */
static void consider_one(trial *test, mc_hit_kind kind, const mc_invalidation *entry)
{
    mc_hit hit = {kind, entry};
    bool judged_as_exact = kind != MC_HIT_EXACT && mc_digest_equal(&entry->exact, &test->exact);
    if (!judged_as_exact && is_in_scope(test, entry) &&
        !is_excepted(test, kind == MC_HIT_EXACT ? MC_SCOPE_RECORD : MC_SCOPE_OWNER, entry))
        g_array_append_val(test->hits, hit);
}

static void add_twins(GPtrArray *twins, const trial *test, const mc_invalidation *last,
                      const mc_digest *holder)
{
    const GPtrArray *filed = filed_under(test->matcher->later, &last->exact, holder);
    for (guint i = 0; filed && i < filed->len; i++)
        if (twin_hash(filed->pdata[i]) == twin_hash(last))
            g_ptr_array_add(twins, filed->pdata[i]);
}

/* The later twins that `entry` stands for and that may concern the record, or NULL. */
static GPtrArray *twins_held(trial *test, const mc_invalidation *entry)
{
    if (!g_hash_table_contains(test->matcher->last_twins, entry))
        return NULL;
    GPtrArray *twins = g_ptr_array_new();
    mc_digest former;
    add_twins(twins, test, entry, holder_at(test, entry->scope));
    if (released_holder(test->record, entry->scope, &former))
        add_twins(twins, test, entry, &former);
    if (entry->scope == MC_SCOPE_RECORD && mc_former_holder(test->record, &former))
        add_twins(twins, test, entry, &former);
    return twins;
}

/* An entry counts for more with the very record that it was made for. */
static void consider_own(trial *test, mc_hit_kind kind, const mc_invalidation *twin)
{
    if (!test->record->store)
        return;
    mc_digest by_ref = ref_holder(MC_RECORD_REF(test->record));
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    add_twins(own, test, twin, &by_ref);
    for (guint i = 0; i < own->len; i++)
        consider_one(test, kind, own->pdata[i]);
}

/* For an entry whose text, or a part of it, was found within the record's. */
static void consider(trial *test, mc_hit_kind kind, const mc_invalidation *entry)
{
    consider_one(test, kind, entry);
    g_autoptr(GPtrArray) twins = twins_held(test, entry);
    for (guint i = 0; twins && i < twins->len; i++)
        consider_one(test, kind, twins->pdata[i]);
    if (twins)
        consider_own(test, kind, entry);
}

static void find_held_by(trial *test, const mc_digest *holder, guint most)
{
    const GPtrArray *entries = filed_under(test->matcher->exact, &test->exact, holder);
    for (guint i = 0; entries && i < entries->len && test->hits->len < most; i++)
        consider_one(test, MC_HIT_EXACT, entries->pdata[i]);
    for (guint i = 0;
         entries && entries->len >= MOST_TWINS && i < entries->len && test->hits->len < most; i++) {
        bool is_new = true;
        for (guint k = 0; is_new && k < i; k++)
            is_new = twin_hash(entries->pdata[k]) != twin_hash(entries->pdata[i]);
        if (is_new)
            consider_own(test, MC_HIT_EXACT, entries->pdata[i]);
    }
}

static void find_exact(trial *test, guint most)
{
    mc_digest former;
    if (!g_hash_table_contains(test->matcher->texts, &test->exact))
        return;
    for (mc_scope scope = MC_SCOPE_RECORD; scope <= MC_SCOPE_EVERYWHERE; scope++) {
        find_held_by(test, holder_at(test, scope), most);
        if (released_holder(test->record, scope, &former))
            find_held_by(test, &former, most);
    }
    if (mc_former_holder(test->record, &former))
        find_held_by(test, &former, most);
}

/* The text of a row that was invalidated as one record stays so, but for items that are cleared. */
static void find_for_row(trial *item, const mc_text *text, guint most)
{
    mc_record row;
    trial around = trial_of_row(item, &row);
    if (!g_hash_table_contains(item->matcher->texts, &around.exact) ||
        !(item->record->whole->is_text || mc_text_has_item(row.text, item->record->text)))
        return;
    mc_fingerprint_exact(text, item->exact.bytes);
    if (!has_own_exception(item, MC_SCOPE_RECORD, NULL))
        find_exact(&around, most);
}

/* Those whose numbers are in `space`. */
static void consider_numbered(trial *test, mc_hit_kind kind, const workspace *space, guint most)
{
    for (guint i = 0; i < space->numbers->len && test->hits->len < most; i++)
        consider(test, kind,
                 test->matcher->entries->pdata[g_array_index(space->numbers, uint32_t, i)]);
}

/* A distinctive text also holds the whole of itself, so most records need no digest. */
static void find_in_text(trial *test, const mc_text *text, workspace *space, guint most)
{
    const mc_list_matcher *matcher = test->matcher;
    bool has_values = mc_imprints_find(matcher->values, text, space->run, space->numbers);
    if (!mc_matcher_scan(matcher->containment, text, MC_MATCH_TEXT, space->matches) &&
        !matcher->has_short && !has_values)
        return;
    mc_fingerprint_exact(text, test->exact.bytes);
    find_exact(test, most);
    for (guint i = 0; i < space->matches->len && test->hits->len < most; i++)
        consider(test, MC_HIT_CONTAINED,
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

static void find_certain(trial *test, const mc_text *text, workspace *space, guint most)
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
    trial test = {.matcher = matcher, .record = record, .hits = space->hits};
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
    trial test = {.matcher = matcher, .record = record, .hits = space->hits};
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
    trial test = {.matcher = matcher, .record = record, .hits = hits};
    mc_text_set(&space->text, record->text);
    find_certain(&test, &space->text, space, G_MAXUINT);
}

bool mc_list_matcher_clears(const mc_list_matcher *matcher, const mc_record *record)
{
    if (g_hash_table_size(matcher->exceptions) == 0)
        return false;
    mc_digest beside = mc_list_digest_of(record->other_text);
    trial test = {.matcher = matcher,
                  .record = record,
                  .exact = mc_list_digest_of(record->text),
                  .beside =
                      record->other_text.len && record->state != MC_STATE_COPY ? &beside : NULL};
    return is_excepted(&test, MC_SCOPE_OWNER, NULL);
}

const mc_invalidation *mc_list_matcher_covering(const mc_list_matcher *matcher,
                                                const mc_invalidation *entry,
                                                const mc_record *record)
{
    trial test = {.matcher = matcher, .record = record};
    if (!is_in_scope(&test, entry)) {
        g_autoptr(GPtrArray) twins = twins_held(&test, entry);
        entry = twins && twins->len ? twins->pdata[0] : NULL;
    }
    return entry && (mc_invalidation_is_mask(entry) || !mc_list_matcher_clears(matcher, record))
               ? entry
               : NULL;
}

bool mc_list_matcher_has_short(const mc_list_matcher *matcher)
{
    return matcher->has_short;
}

bool mc_list_matcher_has_shingles(const mc_list_matcher *matcher)
{
    return matcher->has_shingles;
}

bool mc_list_matcher_has_values(const mc_list_matcher *matcher)
{
    return !mc_imprints_is_empty(matcher->values) || g_hash_table_size(matcher->owners) > 0;
}

bool mc_list_matcher_has_owners(const mc_list_matcher *matcher)
{
    return g_hash_table_size(matcher->owners) > 0;
}

const mc_list *mc_list_matcher_list(const mc_list_matcher *matcher)
{
    return matcher->list;
}

size_t mc_list_matcher_unknown(const mc_list_matcher *matcher)
{
    return matcher->unknown;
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
