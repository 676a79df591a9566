#include "importers/kit/layout.h"

#include "format/json.h"
#include "importers/kit/payload.h"
#include "store/fields.h"

const mc_layout *mc_layout_of(mc_str table, const mc_value *row)
{
    for (const mc_layout *const *layout = mc_layout_table; *layout; layout++) {
        bool fits = !(*layout)->table || mc_str_is(table, (*layout)->table);
        mc_str rest = mc_str_of((*layout)->columns), column;
        while (fits && mc_str_next(&rest, ' ', &column))
            fits = mc_value_find(row, column);
        if (fits)
            return *layout;
    }
    return NULL;
}

static bool read_row(mc_reader *reader, const mc_file *file, sqlite3_stmt *select,
                     const mc_table_job *job, GString *native, GError **error)
{
    mc_arena_reset(reader->arena);
    const mc_value *row = mc_sqlite_row(select, 1, reader->arena);
    mc_str table = mc_str_of(job->table);
    mc_record record = mc_reader_record(reader, file, job->container.ptr ? job->container : table);
    record.position = sqlite3_column_int64(select, 0);
    const mc_value *payload = job->layout->take(reader, row, &record, error);
    if (*error) {
        mc_fail_in(error, "%s: %s, row %" G_GINT64_FORMAT, file->location, job->table,
                   record.position);
        return mc_reader_survive(reader, error);
    }
    if (!payload)
        return true;
    if (native)
        mc_rows_append(g_string_truncate(native, 0), table, row);
    if (job->finish && !job->finish(reader, payload, &record, native, job->data, error))
        return false;
    if (native)
        record.native = mc_str_of_string(native);
    return mc_reader_emit(reader, &record, payload, error);
}

bool mc_layout_read(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                    const mc_table_job *job, GError **error)
{
    g_autoptr(GString) native = reader->want & MC_WANT_NATIVE ? g_string_new(NULL) : NULL;
    g_autoptr(sqlite3_stmt) select =
        mc_sqlite_select(sqlite, job->table, job->clause ? job->clause : "", error);
    bool ok = select;
    while (ok && mc_sqlite_step(sqlite, select, error))
        ok = read_row(reader, file, select, job, native, error);
    return (ok && !*error) || mc_reader_survive(reader, error);
}

static const mc_layout *layout_of_table(const mc_sqlite_table *table, mc_arena *arena)
{
    mc_value *row = mc_value_new(arena, MC_VALUE_OBJECT);
    for (guint i = 0; i < table->columns->len; i++)
        mc_value_add(row, mc_str_of(table->columns->pdata[i]), mc_value_new(arena, MC_VALUE_NULL));
    return table->is_virtual ? NULL : mc_layout_of(mc_str_of(table->name), row);
}

bool mc_layout_read_rest(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                         const char *done, GError **error)
{
    const GPtrArray *tables = mc_sqlite_tables(sqlite, error);
    if (!tables)
        return false;
    for (guint i = 0; i < tables->len; i++) {
        const mc_sqlite_table *table = tables->pdata[i];
        if (mc_is_one_of(mc_str_of(table->name), done))
            continue;
        mc_table_job job = {.table = table->name, .layout = layout_of_table(table, reader->arena)};
        if (job.layout ? !mc_layout_read(reader, file, sqlite, &job, error)
                       : !mc_sqlite_read_table(reader, file, sqlite, table, error))
            return false;
    }
    return mc_sqlite_read_deleted(reader, file, sqlite, mc_layout_salvage, error);
}

bool mc_layout_read_unknown(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                            const char *product, GError **error)
{
    g_free(reader->store->read_only);
    reader->store->read_only =
        g_strdup_printf("its schema is of a newer %s than this memcase knows", product);
    mc_store_warn(reader->store, "%s, so it is read as any SQLite database and will not be changed",
                  reader->store->read_only);
    return mc_sqlite_read_any(reader, file, sqlite, error);
}

bool mc_layout_salvage(mc_reader *reader, const char *table, const mc_value *row, mc_record *record)
{
    const mc_layout *layout = mc_layout_of(mc_str_of(table), row);
    if (!layout)
        return mc_fields_take_any(reader, row, record);
    mc_record taken = *record;
    if (!layout->take(reader, row, &taken, NULL) || !taken.text.len)
        return false;
    taken.state = record->state;
    taken.flags = record->flags;
    taken.where = record->where;
    *record = taken;
    return true;
}

static bool read_all(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite, GError **error)
{
    return mc_layout_read_rest(reader, file, sqlite, "", error);
}

bool mc_layout_read_store(mc_reader *reader, GError **error)
{
    return mc_sqlite_read_file(reader, mc_store_first_file(reader->store), read_all, error);
}

bool mc_layout_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                      GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *rows = mc_rows_parse(record->native, arena, error), *row = mc_value_first(rows);
    if (!rows)
        return false;
    const mc_layout *layout = row ? mc_layout_of(row->name, row) : NULL;
    if (layout && layout->reword)
        return layout->reword(record, rows, text, vector, native, error);
    if (!layout || !layout->text_column)
        return mc_sqlite_reword(record, text, vector, native, error);

    const char *column = layout->text_column;
    mc_str held = mc_value_get_str(row, column);
    g_autoptr(GString) changed = g_string_new(NULL);
    if (mc_str_equal(held, record->text)) {
        mc_str_append(changed, text);
    } else {
        g_autoptr(mc_splices) splices = mc_splices_new(held);
        const mc_value *json = mc_json_parse(held, arena, error);
        if (!json || !mc_splice_reworded(splices, json, record->text, text, error))
            return false;
        mc_splices_write(splices, changed);
    }
    return mc_rows_set(native, record->native, mc_arena_copy(arena, row->name).ptr, column,
                       mc_str_of_string(changed), error);
}

bool mc_guard_tables(mc_guards *guards, const mc_file *file, const char *except, mc_raise raise,
                     GError **error)
{
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_open(file->location, error);
    const GPtrArray *tables = sqlite ? mc_sqlite_tables(sqlite, error) : NULL;
    for (guint i = 0; tables && i < tables->len; i++) {
        const mc_sqlite_table *table = tables->pdata[i];
        if (!table->is_virtual && !table->is_shadow &&
            !mc_is_one_of(mc_str_of(table->name), except))
            mc_guard_table(guards, file, table->name, MC_WRITE_ANY, raise);
    }
    return tables;
}
