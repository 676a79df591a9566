#include "recover/freeze/recut.h"
#include "recover/plan/plan.h"

/* Of all that it holds, wherever it lies: the way to a record is followed by a NUL. */
static uint64_t content_hash(const mc_record *record)
{
    mc_str native = record->native;
    const char *end = native.len ? memrchr(native.ptr, '\0', native.len) : NULL;
    return mc_hash_chain(mc_hash(record->text),
                         mc_hash(end ? mc_str_between(end, mc_str_end(native)) : native));
}

static bool has_place(const mc_record *record)
{
    return mc_str_find(record->key, MC_STR("#"));
}

/* Takes out of `records` as many of each hash as `counts` has, and counts them in `taken`. */
static void take_out(GPtrArray *records, uint64_t (*hash_of)(const mc_record *),
                     const mc_tally *counts, mc_tally *taken)
{
    g_autofree gpointer *kept = g_new(gpointer, records->len + 1);
    guint count = 0;
    for (guint i = 0; i < records->len; i++) {
        uint64_t hash = hash_of(records->pdata[i]);
        if (mc_tally_get(taken, hash) < mc_tally_get(counts, hash))
            mc_tally_add(taken, hash);
        else
            kept[count++] = records->pdata[i];
    }
    g_ptr_array_set_size(records, 0);
    for (guint i = 0; i < count; i++)
        g_ptr_array_add(records, kept[i]);
}

typedef struct {
    mc_tally *versions;
    GString *texts;
} finds;

static bool note_found(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    const finds *found = data;
    mc_tally_add(found->versions, mc_record_version_hash(record));
    g_string_append_c(mc_str_append(found->texts, record->text), '\n');
    g_string_append_c(mc_str_append(found->texts, record->other_text), '\n');
    return true;
}

static bool lies_in(mc_str texts, mc_str text)
{
    for (mc_str line; text.len && mc_str_next(&text, '\n', &line);) {
        if (line.len && !mc_str_find(texts, line))
            return false;
    }
    return true;
}

static void excuse_moved(GPtrArray *missing, GPtrArray *unexpected)
{
    g_autoptr(mc_tally) left = mc_tally_new(), arrived = mc_tally_new(), taken = mc_tally_new();
    for (guint i = 0; i < missing->len; i++) {
        if (has_place(missing->pdata[i]))
            mc_tally_add(left, content_hash(missing->pdata[i]));
    }
    take_out(unexpected, content_hash, left, arrived);
    take_out(missing, content_hash, arrived, taken);
}

bool mc_recut_excuse(mc_store *store, GPtrArray *missing, GPtrArray *unexpected, GError **error)
{
    excuse_moved(missing, unexpected);
    g_autoptr(mc_tally) versions = mc_tally_new(), taken = mc_tally_new();
    g_autoptr(GString) texts = g_string_new(NULL);
    if (!store->importer->find_saved(store, missing, note_found, &(finds){versions, texts}, error))
        return false;
    take_out(missing, mc_record_version_hash, versions, taken);
    for (guint i = unexpected->len; texts->len && i-- > 0;) {
        const mc_record *record = unexpected->pdata[i];
        if (lies_in(mc_str_of_string(texts), record->text) &&
            lies_in(mc_str_of_string(texts), record->other_text))
            g_ptr_array_remove_index(unexpected, i);
    }
    return true;
}
