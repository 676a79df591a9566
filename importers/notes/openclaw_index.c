#include "importers/notes/openclaw_index.h"

#include "format/textfile.h"
#include "importers/kit/payload.h"
#include "importers/kit/sqlite_store.h"

#define INTENTS "standing_intents"

typedef struct {
    const char *sources, *chunks, *fts, *cache;
    const char *rowid; /* what an FTS row is numbered by */
} schema;

static const schema schemas[] = {
    {"memory_index_sources", "memory_index_chunks", "memory_index_chunks_fts",
     "memory_embedding_cache", "rowid"},
    {"files", "chunks", "chunks_fts", "embedding_cache", "NULL"},
};

static const char *const chunk_details[] = {"memory_index_chunk_provenance",
                                            "memory_index_chunk_recall_metadata"};

static const schema *schema_of(mc_sqlite *sqlite)
{
    return &schemas[!mc_sqlite_has_table(sqlite, schemas[0].chunks)];
}

bool mc_openclaw_is_index(const mc_source *source)
{
    for (size_t i = 0; i < G_N_ELEMENTS(schemas); i++) {
        if (mc_source_has_column(source, schemas[i].chunks, "start_line") &&
            mc_source_has_column(source, schemas[i].chunks, "model") &&
            mc_source_has_column(source, schemas[i].sources, "hash"))
            return true;
    }
    return false;
}

bool mc_openclaw_is_line(const mc_record *record)
{
    return record->state == MC_STATE_LIVE && mc_str_equal(record->container, record->file);
}

/* The text of the note last asked for, since chunks come in the order of their files. */
typedef struct {
    const mc_store *store;
    char *name;
    mc_textfile *file;
} note;

static void note_clear(note *n)
{
    g_clear_pointer(&n->name, g_free);
    g_clear_pointer(&n->file, mc_textfile_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(note, note_clear)

static mc_str note_text(note *n, mc_str name)
{
    if (!n->name || !mc_str_is(name, n->name)) {
        note_clear(n);
        n->name = mc_str_dup(name);
        g_autofree char *location = name.len ? mc_store_locate(n->store, name) : NULL;
        n->file = location ? mc_textfile_open_or_new(location, NULL) : NULL;
    }
    return n->file ? n->file->text : MC_STR_NONE;
}

/* Appends the lines of `chunk` that `text` still has, and says whether that is all of them. */
static bool keep_current(GString *out, mc_str chunk, mc_str text)
{
    if (chunk.len && mc_str_find(text, chunk))
        return mc_str_append(out, chunk);
    bool all = true;
    for (mc_str line; mc_str_next(&chunk, '\n', &line);) {
        bool current = !mc_str_trim(line).len || mc_str_find(text, mc_str_trim(line));
        all &= current;
        if (current)
            g_string_append_c(mc_str_append(out, line), '\n');
    }
    return all;
}

static const mc_value *take_chunk(mc_reader *reader G_GNUC_UNUSED, const mc_value *row,
                                  mc_record *record, GError **error G_GNUC_UNUSED)
{
    record->state = MC_STATE_COPY;
    record->where = MC_STR("index");
    record->key = mc_value_get_str(row, "id");
    record->text = mc_value_get_str(row, "text");
    record->updated = mc_value_time(mc_value_get(row, "updated_at"));
    return row;
}

static const mc_value *take_cached(mc_reader *reader, const mc_value *row, mc_record *record,
                                   GError **error G_GNUC_UNUSED)
{
    record->state = MC_STATE_COPY;
    record->flags = MC_RECORD_ORPHAN;
    record->where = MC_STR("embedding cache");
    record->key = mc_arena_join(reader->arena, mc_value_get_str(row, "model"), '/',
                                mc_value_get_str(row, "hash"));
    return row;
}

static const mc_value *take_intent(mc_reader *reader, const mc_value *row, mc_record *record,
                                   GError **error G_GNUC_UNUSED)
{
    mc_reader_field(reader, record->container, MC_FIELD_TEXT, "description");
    record->key = mc_value_get_str(row, "id");
    record->text = mc_value_get_str(row, "description");
    record->kind = MC_STR("standing intent");
    record->session = mc_value_get_str(row, "source_session_id");
    record->created = mc_value_time(mc_value_get(row, "created_at"));
    record->expires = mc_value_time(mc_value_get(row, "expires_at"));
    record->flags |= MC_RECORD_HIDES;
    return row;
}

typedef struct {
    mc_sqlite *sqlite;
    note note;
} reading;

static bool finish_chunk(mc_reader *reader, const mc_value *row, mc_record *record, GString *native,
                         void *data, GError **error)
{
    reading *r = data;
    g_autoptr(GString) kept = g_string_new(NULL);
    bool of_notes = mc_str_is(mc_value_get_str(row, "source"), "memory") &&
                    g_file_test(reader->store->location, G_FILE_TEST_IS_DIR);
    mc_str text = of_notes ? note_text(&r->note, mc_value_get_str(row, "path")) : MC_STR_NONE;
    if (text.ptr && !keep_current(kept, record->text, text))
        record->flags |= MC_RECORD_ORPHAN;
    for (size_t i = 0; native && !*error && i < G_N_ELEMENTS(chunk_details); i++) {
        g_autoptr(sqlite3_stmt) select =
            mc_sqlite_select(r->sqlite, chunk_details[i], "WHERE chunk_id = ?", NULL);
        if (select)
            mc_sqlite_bind_text(select, 1, record->key);
        while (select && mc_sqlite_step(r->sqlite, select, error))
            mc_rows_append(native, mc_str_of(chunk_details[i]),
                           mc_sqlite_row(select, 1, reader->arena));
    }
    return !*error;
}

static bool salvage(mc_reader *reader G_GNUC_UNUSED, const char *table, const mc_value *row,
                    mc_record *record)
{
    if (strcmp(table, INTENTS) == 0)
        return (record->text = mc_value_get_str(row, "description")).len;
    record->text = mc_value_get_str(row, g_str_has_suffix(table, "_content") ? "c0" : "text");
    return strstr(table, "chunks") && record->text.len;
}

bool mc_openclaw_read_index(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                            GError **error)
{
    static const mc_layout chunk_layout = {.take = take_chunk},
                           cache_layout = {.take = take_cached},
                           intent_layout = {.take = take_intent};
    const schema *s = schema_of(sqlite);
    g_autoptr(mc_tables) tables = mc_sqlite_tables_new(reader, file, sqlite, error);
    if (!tables)
        return false;
    mc_table_job intents = {.table = mc_tables_named(tables, INTENTS), .layout = &intent_layout};
    if (!mc_tables_read_job(tables, &intents, error))
        return false;
    if (!(reader->want & MC_WANT_COPIES))
        return mc_sqlite_read_deleted(reader, file, sqlite, salvage, error);
    reading r = {sqlite, {.store = reader->store}};
    g_autofree char *unused = g_strdup_printf("WHERE hash NOT IN (SELECT hash FROM %s)", s->chunks);
    mc_table_job chunks = {.table = mc_tables_named(tables, s->chunks),
                           .layout = &chunk_layout,
                           .finish = finish_chunk,
                           .data = &r,
                           .where = "ORDER BY path, start_line, id"};
    mc_table_job cached = {
        .table = mc_tables_named(tables, s->cache), .layout = &cache_layout, .where = unused};
    bool ok = mc_tables_read_job(tables, &chunks, error);
    note_clear(&r.note);
    return ok && mc_tables_read_job(tables, &cached, error) &&
           mc_sqlite_read_deleted(reader, file, sqlite, salvage, error);
}

/* Cuts from the chunks of one note the lines that it no longer has. */
static bool trim_chunks(mc_sqlite *sqlite, const schema *s, const char *path, mc_str text,
                        GError **error)
{
    g_autoptr(sqlite3_stmt) select = mc_sqlite_prepare(
        sqlite, error,
        "SELECT rowid, text FROM %s WHERE path = %Q AND source = 'memory' ORDER BY +rowid",
        s->chunks, path);
    while (select && mc_sqlite_step(sqlite, select, error)) {
        g_autoptr(GString) kept = g_string_new(NULL);
        if (!keep_current(kept, mc_sqlite_str(select, 1), text) &&
            !mc_sqlite_exec(sqlite, error, "UPDATE %s SET text = %Q WHERE rowid = %lld", s->chunks,
                            kept->str, sqlite3_column_int64(select, 0)))
            return false;
    }
    return !*error;
}

/* Until OpenClaw cuts the note into chunks again, words that came back are found in its last. */
static bool add_to_chunk(mc_sqlite *sqlite, const schema *s, const mc_record *record,
                         GError **error)
{
    g_autofree char *path = mc_str_dup(record->file), *lines = mc_str_dup(record->native);
    return mc_sqlite_exec(
        sqlite, error,
        "UPDATE %s SET text = rtrim(text, char(10)) || char(10) || %Q || char(10) "
        "WHERE rowid = (SELECT rowid FROM %s WHERE path = %Q ORDER BY start_line "
        "DESC) AND NOT EXISTS (SELECT 1 FROM %s WHERE path = %Q AND instr(text, %Q))",
        s->chunks, lines, s->chunks, path, s->chunks, path, lines);
}

/* A hash that fits no file has OpenClaw index that note anew. */
static bool refresh(mc_sqlite *sqlite, const schema *s, const char *path, GError **error)
{
    return mc_sqlite_exec(sqlite, error, "UPDATE %s SET hash = '' WHERE path = %Q", s->sources,
                          path) &&
           (!mc_sqlite_has_table(sqlite, s->fts) ||
            mc_sqlite_exec(
                sqlite, error,
                "DELETE FROM %s WHERE path = %Q; INSERT OR REPLACE INTO %s (rowid, text, id, "
                "path, source, model, start_line, end_line) SELECT %s, text, id, path, "
                "source, model, start_line, end_line FROM %s WHERE path = %Q",
                s->fts, path, s->fts, s->rowid, s->chunks, path));
}

static void add_path(GPtrArray *paths, mc_str path)
{
    char *name = mc_str_dup(path);
    if (name && !g_ptr_array_find_with_equal_func(paths, name, g_str_equal, NULL))
        g_ptr_array_add(paths, name);
    else
        g_free(name);
}

static bool edit_database(const mc_store *store, const mc_file *file, mc_sqlite *sqlite,
                          const mc_edit *edits, size_t count, GError **error)
{
    const schema *s = schema_of(sqlite);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(mc_arena) arena = mc_arena_new();
    for (size_t i = 0; i < count; i++) {
        const mc_record *record = mc_edit_subject(&edits[i]);
        if (mc_openclaw_is_line(record)) {
            add_path(notes, record->file);
            add_path(paths, record->file);
        } else if (mc_str_is(record->file, file->name)) {
            const mc_value *row = mc_value_first(mc_rows_parse(record->native, arena, NULL));
            add_path(paths, mc_value_get_str(row, "path"));
            if (!mc_sqlite_apply_edit(sqlite, &edits[i], error))
                return false;
        }
    }
    g_auto(note) n = {.store = store};
    for (guint i = 0; i < notes->len; i++) {
        mc_str text = note_text(&n, mc_str_of(notes->pdata[i]));
        if (text.ptr && !trim_chunks(sqlite, s, notes->pdata[i], text, error))
            return false;
    }
    for (size_t i = 0; i < count; i++) {
        const mc_record *after = edits[i].after;
        if (after && mc_openclaw_is_line(after) && !add_to_chunk(sqlite, s, after, error))
            return false;
    }
    for (guint i = 0; i < paths->len; i++) {
        if (!refresh(sqlite, s, paths->pdata[i], error))
            return false;
    }
    return !mc_sqlite_has_table(sqlite, "memory_index_state") ||
           mc_sqlite_exec(sqlite, error, "UPDATE memory_index_state SET revision = revision + 1");
}

bool mc_openclaw_edit_index(const mc_store *store, const mc_file *file, const mc_edit *edits,
                            size_t count, GError **error)
{
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_edit(file->location, error);
    return sqlite && edit_database(store, file, sqlite, edits, count, error) &&
           mc_sqlite_commit(sqlite, error);
}
