#include "importers/notes/codex_stage1.h"
#include "base/hash.h"
#include "importers/kit/sqlite_store.h"

#define TABLE "stage1_outputs"

static const char *const columns[] = {"rollout_summary", "raw_memory"};

bool mc_codex_is_database(const mc_source *source)
{
    return mc_source_has_column(source, TABLE, "thread_id") &&
           mc_source_has_column(source, TABLE, "source_updated_at") &&
           mc_source_has_column(source, TABLE, columns[0]) &&
           mc_source_has_column(source, TABLE, columns[1]);
}

/* The cells of `columns`, and then what origin_in() needs. */
static sqlite3_stmt *select_rows(mc_sqlite *sqlite, GError **error)
{
    return mc_sqlite_prepare(sqlite, error,
                             "SELECT %s, %s, thread_id, source_updated_at FROM " TABLE
                             " ORDER BY source_updated_at, thread_id",
                             columns[0], columns[1]);
}

static mc_codex_origin origin_in(sqlite3_stmt *row, mc_arena *arena)
{
    return (mc_codex_origin){mc_arena_copy(arena, mc_sqlite_str(row, G_N_ELEMENTS(columns))),
                             mc_value_time(mc_sqlite_value(row, G_N_ELEMENTS(columns) + 1, arena))};
}

static mc_str cell_in(sqlite3_stmt *row, int column)
{
    mc_str cell = mc_sqlite_str(row, column);
    return cell.ptr ? cell : MC_STR("");
}

GHashTable *mc_codex_origins(const mc_file *file, mc_arena *arena)
{
    GHashTable *origins = mc_str_table_new(NULL);
    g_autoptr(GError) damage = NULL;
    g_autoptr(mc_sqlite) sqlite = file ? mc_sqlite_open(file->location, NULL) : NULL;
    g_autoptr(sqlite3_stmt) rows = sqlite ? select_rows(sqlite, &damage) : NULL;

    while (rows && mc_sqlite_step(sqlite, rows, &damage)) {
        mc_codex_origin *origin = mc_arena_alloc(arena, sizeof *origin);
        *origin = origin_in(rows, arena);
        for (int column = 0; column < (int)G_N_ELEMENTS(columns); column++) {
            g_autoptr(GArray) blocks = mc_markdown_blocks(cell_in(rows, column), false);
            for (guint i = 0; i < blocks->len; i++) {
                mc_str text = mc_block_record_text(&g_array_index(blocks, mc_block, i), arena);
                mc_str key = mc_content_key(text, arena);
                if (!g_hash_table_contains(origins, &key))
                    g_hash_table_insert(origins, mc_str_key(key), origin);
            }
        }
    }
    return origins;
}

typedef struct {
    mc_markdown_hook hook;
    void *data;
    mc_codex_origin origin;
} reading;

static bool take_block(mc_reader *reader, const mc_block *block, mc_record *record, void *data)
{
    const reading *r = data;
    record->session = r->origin.session;
    record->created = r->origin.time;
    record->extent = (mc_extent){0};
    return r->hook(reader, block, record, r->data);
}

static bool salvage(mc_reader *reader, const char *table, const mc_value *row, mc_record *record)
{
    record->session = mc_value_get_str(row, "thread_id");
    record->text = mc_arena_join(reader->arena, mc_value_get_str(row, columns[0]), '\n',
                                 mc_value_get_str(row, columns[1]));
    return strcmp(table, TABLE) == 0 && record->text.len;
}

bool mc_codex_read_database(mc_reader *reader, const mc_file *file, mc_markdown_hook hook,
                            void *data, GError **error)
{
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_open(file->location, error);
    if (!sqlite)
        return false;
    g_autoptr(sqlite3_stmt) rows = select_rows(sqlite, error);
    g_autoptr(mc_arena) arena = mc_arena_new();

    for (; rows && mc_sqlite_step(sqlite, rows, error); mc_arena_reset(arena)) {
        reading r = {hook, data, origin_in(rows, arena)};
        for (int column = 0; column < (int)G_N_ELEMENTS(columns); column++) {
            mc_str container =
                mc_arena_join(arena, mc_str_of(columns[column]), '/', r.origin.session);
            if (!mc_markdown_read_blocks(reader, file, cell_in(rows, column), container, take_block,
                                         &r, error))
                return false;
        }
    }
    return !*error && mc_sqlite_read_deleted(reader, file, sqlite, salvage, error) &&
           mc_sqlite_finish(sqlite, error);
}

static bool edit_cell(mc_sqlite *sqlite, mc_str container, const GArray *edits, GError **error)
{
    mc_str session = container, name;
    mc_str_next(&session, '/', &name);
    const char *column = columns[mc_str_is(name, columns[1])];
    g_autoptr(sqlite3_stmt) select =
        mc_sqlite_prepare(sqlite, error, "SELECT %s FROM " TABLE " WHERE thread_id = ?", column);
    if (!select)
        return false;
    mc_sqlite_bind_text(select, 1, session);
    if (!mc_sqlite_step(sqlite, select, error))
        return !*error &&
               mc_fail(error, MC_ERROR_CONFLICT, "Codex no longer has a memory of session %.*s",
                       MC_STR_ARG(session));

    g_autoptr(GString) text = g_string_new(NULL);
    if (!mc_markdown_edit_text(cell_in(select, 0), (const mc_edit *)(void *)edits->data, edits->len,
                               text, error))
        return false;
    sqlite3_reset(select);
    g_autoptr(sqlite3_stmt) update =
        mc_sqlite_prepare(sqlite, error, "UPDATE " TABLE " SET %s = ? WHERE thread_id = ?", column);
    if (!update)
        return false;
    mc_sqlite_bind_text(update, 1, mc_str_of_string(text));
    mc_sqlite_bind_text(update, 2, session);
    return mc_sqlite_run(sqlite, update, error);
}

bool mc_codex_edit_database(const mc_file *file, const mc_edit *edits, size_t count, GError **error)
{
    g_autoptr(GHashTable) by_cell = mc_str_table_new((GDestroyNotify)g_array_unref);
    for (size_t i = 0; i < count; i++) {
        const mc_str *container = &mc_edit_subject(&edits[i])->container;
        if (!g_hash_table_contains(by_cell, container))
            g_hash_table_insert(by_cell, mc_str_key(*container),
                                g_array_new(FALSE, FALSE, sizeof *edits));
        g_array_append_vals(g_hash_table_lookup(by_cell, container), &edits[i], 1);
    }
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_edit(file->location, error);
    if (!sqlite)
        return false;
    GHashTableIter each;
    g_hash_table_iter_init(&each, by_cell);
    for (void *container, *own; g_hash_table_iter_next(&each, &container, &own);)
        if (!edit_cell(sqlite, *(const mc_str *)container, own, error))
            return false;
    return mc_sqlite_commit(sqlite, error);
}

void mc_codex_guard_database(mc_guards *guards, const mc_file *file)
{
    /* With an error Codex tries again later; in silence it would take the session for done. */
    mc_guard_table(guards, file, TABLE, MC_WRITE_ANY, MC_RAISE_ABORT);
}
