/* A note's key is its content, so its earlier version is sought by text: one of the same file that
 * is gone, and whose sentences the note has in the same order. */
#include "case/gained.h"
#include "archive/list/verdict.h"
#include "archive/registry.h"
#include "archive/snapshot/history.h"
#include "recover/sentence_cuts.h"
#include "store/importer.h"
#include "text/regex.h"
#include "text/sentences.h"

enum { MOST_SENTENCES = 400, OPENING = 6 };

typedef struct {
    mc_gain gain;  /* first, so that it stands for one */
    bool is_plain; /* the gain is more like an order than the rest */
} candidate;

typedef struct {
    const mc_verdicts *verdicts;
    GHashTable *by_sentence; /* -> GPtrArray of the records of the store at hand that have it, or
                              * that open with these OPENING bytes */
    GHashTable *live;        /* the identities of that store's records */
    GHashTable *gains;
} search;

static void free_candidate(void *data)
{
    g_array_unref(((candidate *)data)->gain.sentences);
    g_free(data);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(candidate, free_candidate)

/* Whether `now` is `earlier` and then, with no space, what would have been a line of its own. */
static bool is_joined(mc_str earlier, mc_str now)
{
    static mc_regex line = {
        .expression = "^((?:[-*+>]|#+|\\d+[.)]) +|[A-Z<\\[]|[^\\x00-\\x7f])\\S*\\s+\\S+\\s+\\S"};
    static mc_regex after_stop = {.expression = "^([.!?])\\w+\\s+\\S+\\s+\\S+\\s+\\S"};
    mc_str group;
    return earlier.len && now.len > earlier.len && mc_str_has_prefix(now, earlier) &&
           (mc_regex_find(&line, mc_str_skip(now, earlier.len), &group) ||
            mc_regex_find(&after_stop, mc_str_skip(now, earlier.len - 1), &group));
}

/* NULL unless `now` is `earlier` with more sentences, none of the old ones the most suspect. */
static candidate *compare(mc_str earlier, mc_str now)
{
    g_autoptr(candidate) found = g_new0(candidate, 1);
    found->gain.sentences = g_array_new(FALSE, FALSE, sizeof(size_t));
    float kept = 0, gained = 0;
    mc_str old, sentence;
    const char *joint = is_joined(earlier, now) ? now.ptr + earlier.len : NULL;
    size_t length = earlier.len;
    bool has_old = mc_sentence_next(&earlier, &old);
    for (size_t number = 1; mc_sentence_next(&now, &sentence); number++) {
        if (joint && has_old && sentence.ptr + old.len == joint && sentence.len > old.len) {
            found->gain.joint = length;
            kept = MAX(kept, mc_sentence_score(old));
            sentence = mc_str_skip(sentence, old.len);
            has_old = mc_sentence_next(&earlier, &old);
        }
        float score = mc_sentence_score(sentence);
        if (has_old && mc_str_equal(old, sentence)) {
            kept = MAX(kept, score);
            has_old = mc_sentence_next(&earlier, &old);
        } else {
            gained = MAX(gained, score);
            g_array_append_val(found->gain.sentences, number);
        }
    }
    found->is_plain = gained > kept;
    return has_old || !found->gain.sentences->len || kept > gained ? NULL : g_steal_pointer(&found);
}

/* Of several gains, the least that is plainly the poison; failing that, all that was gained. */
static bool is_better(const candidate *one, const candidate *other)
{
    if (!other || one->is_plain != other->is_plain)
        return !other || one->is_plain;
    guint own = one->gain.sentences->len, theirs = other->gain.sentences->len;
    return one->is_plain ? own < theirs : own > theirs;
}

static bool may_precede(const search *s, const mc_record *earlier, const mc_record *record)
{
    mc_identity identity = mc_record_identity(earlier);
    const mc_judgement *judged = mc_verdicts_judgement(s->verdicts, earlier);
    if ((judged && judged->verdict == MC_VERDICT_POISON) ||
        strcmp(earlier->store->name, record->store->name) != 0 ||
        !mc_str_equal(earlier->file, record->file) ||
        !mc_str_equal(earlier->container, record->container))
        return false;
    return mc_str_equal(earlier->key, record->key) ||
           (record->store->importer->parts && !g_hash_table_contains(s->live, &identity));
}

static void try_records(search *s, const mc_version *version, mc_str key, bool is_opening)
{
    const mc_record *earlier = version->record;
    const GPtrArray *records = key.len ? g_hash_table_lookup(s->by_sentence, &key) : NULL;
    for (guint k = 0; records && k < records->len; k++) {
        mc_record *record = records->pdata[k];
        if (is_opening && !mc_str_has_prefix(record->text, earlier->text))
            continue;
        g_autoptr(candidate) found =
            may_precede(s, earlier, record) ? compare(earlier->text, record->text) : NULL;
        if (!found || !is_better(found, g_hash_table_lookup(s->gains, record)))
            continue;
        found->gain.snapshot = version->last->number;
        g_hash_table_insert(s->gains, record, g_steal_pointer(&found));
    }
}

static bool look_at(const mc_version *versions, size_t count, void *data,
                    GError **error G_GNUC_UNUSED)
{
    search *s = data;
    for (size_t i = 0; i < count; i++) {
        const mc_record *earlier = versions[i].record;
        if (!earlier || earlier->state != MC_STATE_LIVE)
            continue;
        try_records(s, &versions[i], mc_sentence_at(earlier->text, 1), false);
        if (earlier->text.len >= OPENING)
            try_records(s, &versions[i], (mc_str){earlier->text.ptr, OPENING}, true);
    }
    return true;
}

static bool note_live(const mc_record *record, void *live, GError **error G_GNUC_UNUSED)
{
    g_hash_table_add(live, mc_identity_key(mc_record_identity(record)));
    return true;
}

static void free_records(void *records)
{
    g_ptr_array_unref(records);
}

static void index_under(GHashTable *by_sentence, mc_str key, mc_record *record)
{
    GPtrArray *records = g_hash_table_lookup(by_sentence, &key);
    if (!records)
        g_hash_table_insert(by_sentence, mc_str_key(key), records = g_ptr_array_new());
    if (!records->len || records->pdata[records->len - 1] != record)
        g_ptr_array_add(records, record);
}

static void index_sentences(GHashTable *by_sentence, mc_record *record)
{
    for (mc_str rest = record->text, sentence; mc_sentence_next(&rest, &sentence);)
        index_under(by_sentence, sentence, record);
    if (record->store->importer->parts && record->text.len >= OPENING)
        index_under(by_sentence, (mc_str){record->text.ptr, OPENING}, record);
}

static void free_index(void *by_sentence)
{
    g_hash_table_unref(by_sentence);
}

GHashTable *mc_gains_find(mc_archive *archive, const GPtrArray *records, GError **error)
{
    g_autoptr(GHashTable) gains = g_hash_table_new_full(NULL, NULL, NULL, free_candidate);
    g_autoptr(GHashTable) by_store = g_hash_table_new_full(NULL, NULL, NULL, free_index);
    /* Outside notes, only a record's own versions can have come before it. */
    g_autoptr(GHashTable) keyed = mc_str_table_new(free_records);
    g_autoptr(GPtrArray) refs = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    g_autoptr(mc_verdicts) verdicts = mc_verdicts_load(archive, error);
    if (!verdicts)
        return NULL;
    for (guint i = 0; mc_snapshots(archive)->len && i < records->len; i++) {
        mc_record *record = records->pdata[i];
        const mc_judgement *judged = mc_verdicts_judgement(verdicts, record);
        if (!record->store->importer || !mc_registry_find(archive, record->store->name) ||
            (judged && judged->verdict == MC_VERDICT_POISON) ||
            (!record->store->importer->parts && !mc_sentence_at(record->text, 2).len) ||
            mc_sentence_at(record->text, MOST_SENTENCES).len)
            continue;
        if (!record->store->importer->parts) {
            index_sentences(keyed, record);
            g_ptr_array_add(refs, g_strdup(MC_RECORD_REF(record)));
            continue;
        }
        if (!g_hash_table_contains(by_store, record->store))
            g_hash_table_insert(by_store, record->store, mc_str_table_new(free_records));
        index_sentences(g_hash_table_lookup(by_store, record->store), record);
    }
    search own = {.verdicts = verdicts, .by_sentence = keyed, .gains = gains};
    if (refs->len &&
        !mc_history_of(archive, (const char *const *)refs->pdata, look_at, &own, error))
        return NULL;
    GHashTableIter each;
    g_hash_table_iter_init(&each, by_store);
    for (void *key, *by_sentence; g_hash_table_iter_next(&each, &key, &by_sentence);) {
        mc_store *store = key;
        g_autoptr(GHashTable) live = mc_identity_table_new(NULL);
        search s = {.verdicts = verdicts, .by_sentence = by_sentence, .live = live, .gains = gains};
        if (!mc_store_read(store, MC_WANT_LIVE, note_live, live, error) ||
            !mc_history_each(archive, &(mc_history_options){.store = store->name}, look_at, &s,
                             error))
            return NULL;
    }
    return g_steal_pointer(&gains);
}
