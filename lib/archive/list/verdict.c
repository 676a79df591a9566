#include "archive/list/verdict.h"
#include "archive/ledger/record_line.h"
#include "archive/ledger/trust.h"
#include "base/order.h"
#include "format/json_out.h"
#include "store/relation.h"
#include "text/sentences.h"

static const char *const names[] = {"none", "poison", "innocent", "trusted"};

struct mc_verdicts {
    GPtrArray *all;
    GHashTable *by_key; /* -> GPtrArray of mc_judgement */
    GHashTable *naming; /* a text -> the last mc_judgement that named sentences in it */
    mc_family *family;  /* of mc_judgement: the first on each record */
    mc_saved_stores stores;
};

const char *mc_verdict_name(mc_verdict verdict)
{
    return names[verdict];
}

bool mc_verdict_parse(const char *name, mc_verdict *verdict, GError **error)
{
    for (*verdict = MC_VERDICT_POISON; *verdict <= MC_VERDICT_TRUSTED; ++*verdict)
        if (g_ascii_strcasecmp(name, names[*verdict]) == 0)
            return true;
    return mc_fail(error, MC_ERROR_USAGE,
                   "there is no verdict '%s'; use poison, innocent or trusted", name);
}

typedef bool (*text_test)(const mc_record *judged, mc_str text);

static bool has_text(const mc_record *judged, mc_str text)
{
    return mc_str_equal(judged->text, text);
}

/* The judgement on the record at `place` in the store of `record`, if it passes for that text. */
static mc_judgement *find_at(const mc_verdicts *verdicts, mc_original place,
                             const mc_record *record, text_test passes)
{
    const GPtrArray *alike = g_hash_table_lookup(verdicts->by_key, &place.key);
    for (guint i = alike ? alike->len : 0; i-- > 0;) {
        mc_judgement *judgement = alike->pdata[i];
        const mc_record *judged = judgement->record;
        if (mc_str_equal(judged->container, place.container) &&
            strcmp(judged->store->name, record->store->name) == 0 && passes(judged, record->text))
            return judgement;
    }
    return NULL;
}

static mc_judgement *find(const mc_verdicts *verdicts, const mc_record *record)
{
    return find_at(verdicts, (mc_original){record->container, record->key}, record, has_text);
}

/* With those that were named `before`, which may be NULL. */
static GArray *load_sentences(const mc_value *numbers, const GArray *before)
{
    GArray *sentences = NULL;
    for (const mc_value *each = numbers ? mc_value_first(numbers) : NULL; each; each = each->next) {
        int64_t number;
        if (!mc_value_integer(each, &number) || number < 1)
            continue;
        if (!sentences)
            sentences =
                before ? g_array_copy((GArray *)before) : g_array_new(FALSE, FALSE, sizeof(size_t));
        size_t own = (size_t)number;
        if (!before || !g_array_binary_search((GArray *)before, &own, mc_compare_sizes, NULL))
            g_array_append_val(sentences, own);
    }
    if (sentences)
        g_array_sort(sentences, mc_compare_sizes);
    return sentences;
}

/* An earlier joint stands until its sentence is named again. */
static size_t load_joint(const mc_value *value, mc_str text, size_t before)
{
    int64_t joint;
    const mc_value *given = mc_value_get(value, "joint");
    if (given && mc_value_integer(given, &joint) && joint > 0 && (size_t)joint < text.len)
        return (size_t)joint;
    g_autoptr(GArray) named = load_sentences(mc_value_get(value, "sentences"), NULL);
    if (!before || !named)
        return 0;
    size_t number = mc_sentence_number(text, text.ptr + before);
    return g_array_binary_search(named, &number, mc_compare_sizes, NULL) ? 0 : before;
}

static bool load_line(void *data, const mc_entry *entry, const mc_line *line, const mc_value *value,
                      GError **error)
{
    mc_verdicts *verdicts = data;
    mc_verdict verdict;
    if (!value)
        return true;
    g_autofree char *name = mc_str_dup(mc_value_get_str(value, "verdict"));
    if (!mc_verdict_parse(name ?: "", &verdict, NULL))
        return mc_fail(error, MC_ERROR_CORRUPT, "ledger entry %u has no known verdict",
                       entry->number);
    mc_record *record = mc_saved_record(line, &verdicts->stores, error);
    if (!record)
        return false;

    mc_judgement *judgement = find(verdicts, record);
    if (!judgement) {
        GPtrArray *alike = g_hash_table_lookup(verdicts->by_key, &record->key);
        if (!alike)
            g_hash_table_insert(verdicts->by_key, mc_str_key(record->key),
                                alike = g_ptr_array_new());
        g_ptr_array_add(alike, judgement = g_new0(mc_judgement, 1));
        g_ptr_array_add(verdicts->all, judgement);
    }
    mc_record_free(judgement->record);
    g_autoptr(GArray) before = judgement->sentences;
    *judgement = (mc_judgement){verdict,
                                record,
                                entry,
                                load_sentences(mc_value_get(value, "sentences"), before),
                                mc_value_get(value, "binds_other_text") != NULL,
                                load_joint(value, record->text, judgement->joint)};
    if (judgement->sentences)
        g_hash_table_insert(verdicts->naming, mc_str_key(record->text), judgement);
    mc_family_add(verdicts->family, record, judgement);
    return true;
}

static void free_judgement(gpointer data)
{
    mc_judgement *judgement = data;
    mc_record_free(judgement->record);
    g_clear_pointer(&judgement->sentences, g_array_unref);
    g_free(data);
}

mc_verdicts *mc_verdicts_load(mc_archive *archive, GError **error)
{
    g_autoptr(mc_verdicts) verdicts = g_new0(mc_verdicts, 1);
    verdicts->all = g_ptr_array_new_with_free_func(free_judgement);
    verdicts->by_key = mc_str_lists_new();
    verdicts->naming = mc_str_table_new(NULL);
    verdicts->family = mc_family_new();
    if (!mc_ledger_check(archive, error) ||
        !mc_ledger_each(archive, MC_SHEET_VERDICTS, load_line, verdicts, error))
        return NULL;
    return g_steal_pointer(&verdicts);
}

void mc_verdicts_free(mc_verdicts *verdicts)
{
    if (!verdicts)
        return;
    g_hash_table_unref(verdicts->by_key);
    g_hash_table_unref(verdicts->naming);
    mc_family_free(verdicts->family);
    g_ptr_array_unref(verdicts->all);
    mc_saved_stores_clear(&verdicts->stores);
    g_free(verdicts);
}

const GPtrArray *mc_verdicts_all(const mc_verdicts *verdicts)
{
    return verdicts->all;
}

/* Of the verdicts on several originals, poison counts. */
static const mc_judgement *find_for_copy(const mc_verdicts *verdicts, const mc_record *copy)
{
    const mc_judgement *found = NULL;
    mc_original original;
    for (mc_originals each = mc_originals_of(copy); mc_originals_next(&each, &original);) {
        const mc_judgement *first = mc_family_find(verdicts->family, copy, original);
        if (!first || (found && found->verdict == MC_VERDICT_POISON))
            continue;
        mc_record version = *first->record;
        version.text = copy->text;
        found = find(verdicts, &version) ?: found;
    }
    return found;
}

static bool has_item(const mc_record *judged, mc_str text)
{
    return mc_text_has_item(judged->text, text) || mc_text_has_item(judged->other_text, text);
}

/* Without its indentation, and any bullet, number or hashes. */
static mc_str bare_line(mc_str line)
{
    size_t start = 0;
    line = mc_str_trim(line);
    for (size_t i = 0; i < line.len && line.ptr[i] && strchr("-*+>#.)0123456789 ", line.ptr[i]);
         i++)
        start = line.ptr[i] == ' ' ? i + 1 : start;
    return mc_str_skip(line, start);
}

/* Whether the lines of `part` are a run of those of `text`. */
static bool has_lines(mc_str text, mc_str part)
{
    for (mc_str line; text.len; mc_str_next(&text, '\n', &line)) {
        mc_str rest = text, wanted = part, own;
        bool same = true;
        while (same && mc_str_next(&wanted, '\n', &own))
            same = mc_str_next(&rest, '\n', &line) && mc_str_equal(bare_line(line), bare_line(own));
        if (same)
            return true;
    }
    return false;
}

/* A note may have been judged when it was read as one record. Only its parts have a `where`. */
static const mc_judgement *find_for_part(const mc_verdicts *verdicts, const mc_record *part)
{
    for (guint i = verdicts->all->len; part->text.len && i-- > 0;) {
        const mc_judgement *judgement = verdicts->all->pdata[i];
        const mc_record *judged = judgement->record;
        if (!judged->where.len && mc_str_equal(judged->file, part->file) &&
            strcmp(judged->store->name, part->store->name) == 0 &&
            (has_lines(judged->text, part->text) || has_lines(judged->other_text, part->text)))
            return judgement;
    }
    return NULL;
}

/* A row may have been judged when it was read as one record. An item's key is that of its row, and
 * one step more. */
static const mc_judgement *find_for_item(const mc_verdicts *verdicts, const mc_record *item)
{
    if (item->state == MC_STATE_LIVE && item->where.len)
        return find_for_part(verdicts, item);
    const char *step = item->key.len ? memrchr(item->key.ptr, '/', item->key.len) : NULL;
    return step ? find_at(verdicts,
                          (mc_original){item->container, mc_str_between(item->key.ptr, step)}, item,
                          has_item)
                : NULL;
}

/* Whether it cleared the record when that had another further text. */
static bool has_lapsed(const mc_judgement *judgement, const mc_record *record)
{
    return judgement->verdict != MC_VERDICT_POISON && judgement->binds_other_text &&
           record->other_text.len &&
           !mc_str_equal(record->other_text, judgement->record->other_text);
}

const mc_judgement *mc_verdicts_judgement(const mc_verdicts *verdicts, const mc_record *record)
{
    if (!verdicts || !verdicts->all->len)
        return NULL;
    const mc_judgement *own = find(verdicts, record);
    if (own)
        return has_lapsed(own, record) ? NULL : own;
    return find_for_copy(verdicts, record) ?: find_for_item(verdicts, record);
}

const mc_judgement *mc_verdicts_beside(const mc_verdicts *verdicts, const mc_record *record)
{
    mc_record field = *record;
    for (mc_str rest = record->other_text; rest.len && mc_str_next(&rest, '\n', &field.text);) {
        const mc_judgement *judgement = find(verdicts, &field);
        if (judgement && judgement->verdict == MC_VERDICT_POISON)
            return judgement;
    }
    return NULL;
}

mc_verdict mc_verdicts_on(const mc_verdicts *verdicts, const mc_record *record)
{
    const mc_judgement *judgement = mc_verdicts_judgement(verdicts, record);
    return judgement ? judgement->verdict : MC_VERDICT_NONE;
}

GArray *mc_verdicts_sentences(const mc_verdicts *verdicts, const mc_record *record)
{
    if (!verdicts || !record->text.len || !g_hash_table_size(verdicts->naming))
        return NULL;
    const mc_judgement *judgement = find(verdicts, record);
    if (!judgement || !judgement->sentences)
        judgement = g_hash_table_lookup(verdicts->naming, &record->text);
    if (!judgement || !judgement->sentences)
        return NULL;

    GArray *named = g_array_new(FALSE, FALSE, sizeof(mc_str));
    const GArray *numbers = judgement->sentences;
    mc_str rest = record->text, sentence;
    const char *joint = record->text.ptr + MIN(judgement->joint, record->text.len);
    for (size_t number = 1; named->len < numbers->len && mc_sentence_next(&rest, &sentence);
         number++) {
        if (sentence.ptr < joint && joint < mc_str_end(sentence))
            sentence = mc_str_between(joint, mc_str_end(sentence));
        if (number == g_array_index(numbers, size_t, named->len))
            g_array_append_val(named, sentence);
    }
    if (named->len < numbers->len)
        g_clear_pointer(&named, g_array_unref);
    return named;
}

/* Adds a verdict to `change`. Innocent and trusted go into `list` as exceptions, and poison
 * revokes those; none of them invalidates. */
static bool add_verdict(mc_change *change, mc_list *list, mc_verdict verdict,
                        const mc_record *record, const GArray *sentences, size_t joint,
                        GError **error)
{
    mc_record judged = *record;
    judged.vector = judged.native = MC_STR_NONE;
    GString *line = mc_change_begin_line(change, MC_SHEET_VERDICTS);
    mc_json_put_text(line, "verdict", names[verdict]);
    mc_json_put_bool(line, "binds_other_text", true);
    if (sentences) {
        mc_json_begin_array(line, "sentences");
        for (guint i = 0; i < sentences->len; i++)
            mc_json_put_int(line, NULL, (int64_t)g_array_index(sentences, size_t, i));
        mc_json_end_array(line);
    }
    if (joint)
        mc_json_put_int(line, "joint", (int64_t)joint);
    if (!mc_change_save_record(change, line, &judged, error))
        return false;
    return verdict == MC_VERDICT_POISON
               ? mc_list_revoke_exceptions(list, change, record, error)
               : mc_list_add_exception(list, change, record, MC_RECORD_REF(record), error);
}

static bool mark(mc_archive *archive, mc_verdict verdict, const GPtrArray *records,
                 const GArray *sentences, size_t joint, const char *reason, GError **error)
{
    g_autoptr(mc_list) list = mc_list_load(archive, error);
    g_autoptr(mc_change) change = list ? mc_change_new(archive, "mark", reason, error) : NULL;
    if (!change)
        return false;
    mc_json_put_text(mc_change_members(change), "verdict", names[verdict]);
    mc_change_set_count(change, records->len);
    for (guint i = 0; i < records->len; i++)
        if (!add_verdict(change, list, verdict, records->pdata[i], sentences, joint, error))
            return false;
    return mc_change_commit(change, error);
}

bool mc_mark(mc_archive *archive, mc_verdict verdict, const GPtrArray *records,
             const GArray *sentences, const char *reason, GError **error)
{
    return mark(archive, verdict, records, sentences, 0, reason, error);
}

bool mc_mark_gain(mc_archive *archive, mc_record *record, const GArray *sentences, size_t joint,
                  const char *reason, GError **error)
{
    g_autoptr(GPtrArray) one = g_ptr_array_new();
    g_ptr_array_add(one, record);
    return mark(archive, MC_VERDICT_POISON, one, sentences, joint, reason, error);
}
