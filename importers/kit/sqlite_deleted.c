/* Records from the rows that are left in a database's free space. */
#include "format/sqlite/carve.h"
#include "importers/kit/sqlite_store.h"
#include "store/fields.h"

typedef struct {
    mc_reader *reader;
    const mc_file *file;
    mc_sqlite *sqlite;
    mc_sqlite_salvage_fn salvage;
} recovery;

bool mc_sqlite_salvage(mc_reader *reader, const char *table, const mc_value *row, mc_record *record)
{
    const mc_layout *layout = mc_layout_of_row(&mc_all_products, mc_str_of(table), row);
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

/* Of a virtual table's own tables, few hold text. */
static bool take_row(const recovery *r, const char *name, const mc_value *row, mc_record *record)
{
    if (r->salvage)
        return r->salvage(r->reader, name, row, record);
    const mc_sqlite_table *table = mc_sqlite_table_named(r->sqlite, mc_str_of(name), NULL);
    return table && (!table->is_shadow || table->texts_of || g_str_has_suffix(name, "_content")) &&
           mc_sqlite_salvage(r->reader, name, row, record);
}

static bool emit_deleted(const char *table, const mc_value *row, const char *where, void *data,
                         GError **error)
{
    const recovery *r = data;
    mc_arena_reset(r->reader->arena);
    mc_record record = mc_reader_record(r->reader, r->file, mc_str_of(table ? table : ""));
    record.state = MC_STATE_DELETED;
    if (table && !take_row(r, table, row, &record))
        return true;
    if (!table) {
        record.text = row->text;
        record.flags |= MC_RECORD_FRAGMENT;
    }
    record.where = mc_str_of(where);
    return mc_reader_emit_deleted(r->reader, &record, row, error);
}

bool mc_sqlite_read_deleted(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                            mc_sqlite_salvage_fn salvage, GError **error)
{
    recovery r = {reader, file, sqlite, salvage};
    return !(reader->want & MC_WANT_DELETED) ||
           mc_sqlite_carve(sqlite, !(reader->want & MC_WANT_UNSIFTED), emit_deleted, &r, error);
}
