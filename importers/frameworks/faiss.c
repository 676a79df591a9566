/* LangChain's FAISS store: NAME.pkl has the documents and a map from row numbers to their ids, and
 * NAME.faiss the vectors. A record's `native` is the pickle of its id and document, as a pair, and
 * then its vector; before them stands the pickle's size, in 4 little-endian bytes. */
#include "base/limits.h"
#include "format/bytes.h"
#include "format/pickle.h"
#include "format/pickle_spans.h"
#include "importers/kit/payload.h"
#include "importers/kit/reword.h"
#include "importers/kit/text_store.h"
#include "os/scratch.h"
#include "store/importer.h"

#define DOCUMENTS "documents"
#define PAIR "\x86"

enum { DIMENSION_AT = 4, COUNT_AT = 8, FLOATS_AT = 37, VECTORS_AT = 45, SIZE_BYTES = 4 };

typedef struct {
    mc_str id, document; /* runs of the pickle */
    mc_str key, vector;
} entry;

typedef struct {
    mc_arena *arena;
    GBytes *pickle, *index;
    const mc_value *root, *documents, *numbers; /* from mc_pickle_spans() */
    GArray *entries;                            /* in the order of their rows */
    size_t vector_size;                         /* 0 unless the index is flat, and fits them */
    const char *trouble;                        /* then, why */
} contents;

static void clear_contents(contents *c)
{
    g_clear_pointer(&c->pickle, g_bytes_unref);
    g_clear_pointer(&c->index, g_bytes_unref);
    g_clear_pointer(&c->entries, g_array_unref);
    mc_arena_free(c->arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(contents, clear_contents)

static mc_bid probe(const mc_source *source)
{
    mc_str head = mc_source_head(source);
    return g_str_has_suffix(mc_source_file(source)->name, ".pkl") &&
                   mc_str_has_prefix(head, MC_STR("\x80")) &&
                   mc_str_find((mc_str){head.ptr, MIN(head.len, 128)}, MC_STR("InMemoryDocstore"))
               ? MC_BID_CERTAIN
               : MC_BID_NONE;
}

static void claim(mc_store *store, const mc_source *source)
{
    const char *name = mc_source_file(source)->name;
    g_autofree char *index =
        g_strdup_printf("%.*sfaiss", (int)(strlen(name) - strlen("pkl")), name);
    mc_source_claim_beside(mc_source_near(source, index), store);
    if (store->files->len > 1)
        ((mc_file *)store->files->pdata[1])->is_part = true;
}

static const char *location_of(const mc_store *store, guint file)
{
    return ((const mc_file *)store->files->pdata[file])->location;
}

static uint64_t number_at(mc_str index, size_t at, size_t size)
{
    return mc_take_le(&(mc_cursor){.rest = mc_str_skip(index, at)}, size);
}

static void take_vectors(contents *c, bool all_have_rows)
{
    mc_str index = c->index ? mc_str_of_bytes(c->index) : MC_STR("");
    size_t size = number_at(index, DIMENSION_AT, 4) * sizeof(float), count = c->entries->len;
    if (!mc_str_has_prefix(index, MC_STR("IxF2")) && !mc_str_has_prefix(index, MC_STR("IxFI")))
        c->trouble = "its index of FAISS is missing, or is not flat";
    else if (!all_have_rows || !size || number_at(index, COUNT_AT, 8) != count ||
             index.len != VECTORS_AT + count * size)
        c->trouble = "its documents and its vectors do not fit together";
    c->vector_size = c->trouble ? 0 : size;
    for (guint i = 0; c->vector_size && i < count; i++)
        g_array_index(c->entries, entry, i).vector =
            (mc_str){index.ptr + VECTORS_AT + i * size, size};
}

static int64_t row_number(const mc_value *key, mc_arena *arena)
{
    int64_t row = -1;
    mc_value_integer(mc_pickle_parse(mc_pickle_of_span(key->raw, arena), arena, NULL), &row);
    return row;
}

/* Those that have no row come last. */
static void take_entries(contents *c)
{
    g_autoptr(GHashTable) left = mc_str_table_new(NULL);
    for (const mc_value *id = c->documents->first; id && id->next; id = id->next->next)
        g_hash_table_insert(left, mc_str_key(id->raw), (void *)id);
    bool all_have_rows = true;
    for (int pass = 0; pass < 2; pass++) {
        for (const mc_value *key = (pass ? c->documents : c->numbers)->first; key && key->next;
             key = key->next->next) {
            mc_str sought = (pass ? key : key->next)->raw;
            const mc_value *id = g_hash_table_lookup(left, &sought);
            all_have_rows &= pass ? !id : id && row_number(key, c->arena) == c->entries->len;
            if (!id)
                continue;
            g_hash_table_remove(left, &sought);
            mc_str name = id->text.ptr ? id->text
                                       : mc_arena_printf(c->arena, "%" G_GINT64_FORMAT,
                                                         row_number(id, c->arena));
            g_array_append_vals(c->entries, &(entry){id->raw, id->next->raw, name, MC_STR_NONE}, 1);
        }
    }
    take_vectors(c, all_have_rows);
}

/* `pickle`, unless it is NULL, stands for the file. */
static bool load(const mc_store *store, contents *c, GBytes *pickle, GError **error)
{
    *c = (contents){.arena = mc_arena_new(), .entries = g_array_new(FALSE, FALSE, sizeof(entry))};
    if (!(c->pickle = pickle ? g_bytes_ref(pickle)
                             : mc_file_read(location_of(store, 0), MC_MAX_DOCUMENT_SIZE, error)) ||
        (store->files->len > 1 &&
         !(c->index = mc_file_read(location_of(store, 1), SIZE_MAX - 1, error))) ||
        !(c->root = mc_pickle_spans(mc_str_of_bytes(c->pickle), c->arena, error)))
        return false;
    const mc_value *state = c->root->count == 2 ? mc_value_at(c->root->first, 2) : NULL;
    if (!state || state->count != 2 || !mc_str_is(state->first->text, "_dict"))
        return mc_fail(error, MC_ERROR_CORRUPT,
                       "the pickle is not as LangChain's FAISS store saves it");
    c->documents = state->first->next;
    c->numbers = c->root->first->next;
    take_entries(c);
    return true;
}

/* A repair saves the next pickle here before it replaces the index, after the digests of the old
 * pickle and of the next index. */
static char *journal_of(const mc_store *store)
{
    const char *location = location_of(store, 0), *name = strrchr(location, '/') + 1;
    return g_strdup_printf("%.*s" MC_ASIDE_PREFIX "%s.next", (int)(name - location), location,
                           name);
}

/* The pickle that a repair has yet to write, or NULL. */
static GBytes *unfinished(const mc_store *store)
{
    g_autofree char *path = journal_of(store);
    g_autoptr(GBytes) journal = mc_file_read(path, SIZE_MAX - 1, NULL);
    mc_digest now[2];
    if (!journal || store->files->len < 2 ||
        !mc_file_digest(location_of(store, 0), &now[0], NULL) ||
        !mc_file_digest(location_of(store, 1), &now[1], NULL) ||
        !mc_str_has_prefix(mc_str_of_bytes(journal), (mc_str){(const char *)now, sizeof now}))
        return NULL;
    return g_bytes_new_from_bytes(journal, sizeof now, g_bytes_get_size(journal) - sizeof now);
}

static bool finish(mc_store *store, GError **error)
{
    g_autofree char *path = journal_of(store);
    g_autoptr(GBytes) next = unfinished(store);
    return (!next || mc_file_replace(location_of(store, 0), mc_str_of_bytes(next), error)) &&
           mc_file_remove(path, error);
}

static const mc_value *fields_of(const mc_value *pair)
{
    const mc_value *document = mc_value_at(pair, 1);
    return mc_value_get(document, "__dict__") ?: document;
}

static void put_native(GString *native, mc_str pickle, mc_str vector)
{
    uint32_t size = GUINT32_TO_LE((uint32_t)pickle.len);
    g_string_append_len(native, (const char *)&size, sizeof size);
    mc_str_append(mc_str_append(native, pickle), vector);
}

static mc_str pickle_in(const mc_record *record, mc_str *vector)
{
    mc_cursor in = {.rest = record->native};
    mc_str pickle = mc_take(&in, mc_take_le(&in, SIZE_BYTES));
    *vector = in.rest;
    return pickle;
}

static mc_str pair_of(const entry *one, mc_arena *arena)
{
    g_autoptr(GString) pair =
        mc_str_append(mc_str_append(g_string_new(NULL), one->id), one->document);
    return mc_pickle_of_span(mc_str_of_string(g_string_append(pair, PAIR)), arena);
}

static bool emit_entry(mc_reader *reader, const entry *one, guint row, GError **error)
{
    mc_arena_reset(reader->arena);
    mc_str pickle = pair_of(one, reader->arena);
    const mc_value *pair = mc_pickle_parse(pickle, reader->arena, error), *fields = fields_of(pair);
    if (!pair)
        return false;
    mc_record record =
        mc_reader_record(reader, mc_store_first_file(reader->store), MC_STR(DOCUMENTS));
    mc_payload_take(reader, mc_value_get(fields, "metadata"), "",
                    mc_value_get_str(fields, "page_content"), "page_content", &record);
    g_autoptr(GString) native = g_string_new(NULL);
    put_native(native, pickle, one->vector);
    record.id = record.key = one->key;
    record.vector = one->vector;
    record.native = mc_str_of_string(native);
    record.position = row;
    return mc_reader_emit(reader, &record, fields, error);
}

static bool read_store(mc_reader *reader, GError **error)
{
    mc_store *store = reader->store;
    g_auto(contents) c = {0};
    g_autoptr(GBytes) next = unfinished(store);
    if (!load(store, &c, next, error))
        return false;
    g_free(store->read_only);
    store->read_only = g_strdup(c.trouble);
    if (c.trouble)
        mc_store_warn(store, "%s, so it is read without vectors, and not edited", c.trouble);
    if (next)
        mc_store_warn(store, "a repair was cut short between its two files; before LangChain loads "
                             "it, run 'memcase reindex'");
    for (guint i = 0; i < c.entries->len; i++)
        if (!emit_entry(reader, &g_array_index(c.entries, entry, i), i, error) &&
            !mc_reader_survive(reader, error))
            return false;
    return true;
}

static bool entry_of(const mc_record *record, const contents *c, entry *saved, GError **error)
{
    const mc_value *pair = mc_pickle_spans(pickle_in(record, &saved->vector), c->arena, NULL);
    if (!pair || pair->count != 2 || saved->vector.len != c->vector_size)
        return mc_fail(error, MC_ERROR_CONFLICT, "%s does not fit the index as it is now",
                       MC_RECORD_REF(record));
    *saved = (entry){pair->first->raw, pair->first->next->raw, record->key, saved->vector};
    return true;
}

/* Insertions come in order of their rows. */
static bool edit_entries(const contents *c, const mc_edit *edits, size_t count, GArray *result,
                         GError **error)
{
    g_autoptr(GHashTable) by_key = mc_str_table_new(NULL);
    g_autoptr(GPtrArray) inserted = g_ptr_array_new();
    for (const mc_edit *edit = edits; edit < edits + count; edit++) {
        if (edit->before)
            g_hash_table_insert(by_key, mc_str_key(edit->before->key), (void *)edit);
        else
            g_ptr_array_add(inserted, (void *)edit->after);
    }
    for (guint i = 0, k = 0; i < c->entries->len || k < inserted->len;) {
        const mc_record *new = k < inserted->len ? inserted->pdata[k] : NULL;
        bool inserts = new && (i == c->entries->len || new->position <= result->len);
        entry one = inserts ? (entry){0} : g_array_index(c->entries, entry, i);
        const mc_edit *edit = inserts ? NULL : g_hash_table_lookup(by_key, &one.key);
        k += inserts;
        i += !inserts;
        new = inserts ? new : edit ? edit->after : NULL;
        if (new && !entry_of(new, c, &one, error))
            return false;
        if (new || !edit)
            g_array_append_val(result, one);
    }
    return true;
}

static void set_number(GString *index, size_t at, uint64_t number)
{
    uint64_t little = GUINT64_TO_LE(number);
    memcpy(index->str + at, &little, sizeof little);
}

static mc_str write_both(const contents *c, const GArray *entries, GString *index)
{
    g_autoptr(GString) documents = g_string_new(NULL), numbers = g_string_new(NULL),
                       out = g_string_new(NULL);
    g_string_append_len(index, g_bytes_get_data(c->index, NULL), VECTORS_AT);
    set_number(index, COUNT_AT, entries->len);
    set_number(index, FLOATS_AT, entries->len * c->vector_size / sizeof(float));
    for (guint i = 0; i < entries->len; i++) {
        const entry *one = &g_array_index(entries, entry, i);
        mc_str_append(mc_str_append(documents, one->id), one->document);
        mc_pickle_put_number(numbers, i);
        mc_str_append(numbers, one->id);
        mc_str_append(index, one->vector);
    }
    mc_str_append(out, mc_str_between(c->root->raw.ptr, c->documents->raw.ptr));
    mc_pickle_put_dict(out, mc_str_of_string(documents));
    mc_str_append(out, mc_str_between(mc_str_end(c->documents->raw), c->numbers->raw.ptr));
    mc_pickle_put_dict(out, mc_str_of_string(numbers));
    mc_str_append(out, mc_str_between(mc_str_end(c->numbers->raw), mc_str_end(c->root->raw)));
    return mc_pickle_of_span(mc_str_of_string(out), c->arena);
}

static bool apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    g_auto(contents) c = {0};
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(entry));
    if (!finish(store, error) || !load(store, &c, NULL, error))
        return false;
    if (c.trouble)
        return mc_fail(error, MC_ERROR_UNSUPPORTED, "%s", c.trouble);
    if (!edit_entries(&c, edits, count, entries, error))
        return false;
    g_autoptr(GString) index = g_string_new(NULL), journal = g_string_new(NULL);
    mc_str pickle = write_both(&c, entries, index);
    mc_digest digests[] = {mc_sha256_of(mc_str_of_bytes(c.pickle)),
                           mc_sha256_of(mc_str_of_string(index))};
    mc_str_append(g_string_append_len(journal, (const char *)digests, sizeof digests), pickle);
    g_autofree char *path = journal_of(store);
    return mc_file_replace(path, mc_str_of_string(journal), error) &&
           mc_file_replace(location_of(store, 1), mc_str_of_string(index), error) &&
           finish(store, error);
}

static const mc_value *open_native(const mc_record *record, mc_arena *arena)
{
    return mc_pickle_parse(pickle_in(record, &(mc_str){0}), arena, NULL);
}

static void note_changes(const mc_value *old, const mc_value *new, GArray *edits)
{
    if (!mc_str_equal(old->text, new->text))
        g_array_append_vals(edits, &(mc_pickle_edit){old, new->text}, 1);
    for (old = old->first, new = new->first; old &&new; old = old->next, new = new->next)
        note_changes(old, new, edits);
}

static bool reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                   GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_str old_vector, pickle = pickle_in(record, &old_vector);
    mc_value *old = mc_pickle_parse(pickle, arena, error),
             *new = mc_pickle_parse(pickle, arena, NULL);
    if (!old)
        return false;
    mc_rewording change = {.record = record, .text = text, .vector = MC_STR_NONE, .arena = arena};
    g_autoptr(GArray) edits = g_array_new(FALSE, FALSE, sizeof(mc_pickle_edit));
    mc_reword_value(&change, new);
    note_changes(old, new, edits);
    pickle =
        mc_pickle_replace(pickle, (mc_pickle_edit *)(void *)edits->data, edits->len, arena, error);
    if (!pickle.ptr)
        return false;
    put_native(native, pickle, vector.ptr ? vector : old_vector);
    return mc_reword_finish(&change, error);
}

static bool reindex(mc_store *store, GError **error)
{
    return finish(store, error) && mc_text_reindex(store, error);
}

const mc_importer mc_importer_faiss = {
    .name = "langchain-faiss",
    .probe = probe,
    .claim = claim,
    .read = read_store,
    .apply = apply,
    .reword = reword,
    .open_native = open_native,
    .reindex = reindex,
    .guard = mc_guard_files,
    .clients_cache = true,
};
