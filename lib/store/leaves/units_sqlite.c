#include "base/hash.h"
#include "base/progress.h"
#include "format/sqlite/delta.h"
#include "store/leaves/units_private.h"
#include "text/text.h"

/* Most rows are only hashed, so no tree is built for that. */
static uint64_t hash_of_row(sqlite3_stmt *row, int columns, uint64_t hash)
{
    for (int i = 1; i < columns; i++) {
        sqlite3_value *cell = sqlite3_column_value(row, i);
        int type = sqlite3_value_type(cell);
        mc_value number = {.integer = type == SQLITE_INTEGER ? sqlite3_value_int64(cell) : 0};
        if (type == SQLITE_FLOAT)
            number.real = sqlite3_value_double(cell);
        uint64_t content = (uint64_t)number.integer;
        if (type == SQLITE_TEXT || type == SQLITE_BLOB) {
            const char *bytes = sqlite3_value_blob(cell);
            content = mc_hash((mc_str){bytes, (size_t)sqlite3_value_bytes(cell)});
        }
        hash = mc_hash_chain(hash + (uint64_t)type, content);
    }
    return hash;
}

/* The first column of `rows` is passed over. */
static void offer_rows(mc_sqlite *sqlite, sqlite3_stmt *rows, mc_unit unit,
                       const mc_unit_sink *sink, GError **failure)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    uint64_t place = mc_hash(unit.place);
    int columns = rows ? sqlite3_column_count(rows) : 0;
    g_autofree mc_str *names = g_new0(mc_str, (size_t)columns + 1);
    while (rows && !mc_progress_cancelled() && mc_sqlite_step(sqlite, rows, failure)) {
        if (sink->wants && !sink->wants(hash_of_row(rows, columns, place), sink->data))
            continue;
        mc_value *row = mc_value_new(arena, MC_VALUE_OBJECT);
        for (int i = 1; i < columns; i++) {
            if (!names[i].ptr)
                names[i] = mc_str_of(sqlite3_column_name(rows, i));
            mc_value_add(row, names[i], mc_sqlite_value(rows, i, arena));
        }
        unit.value = row;
        sink->take(&unit, sink->data);
        mc_arena_reset(arena);
    }
    mc_units_offer_damage(sink, sqlite->path, unit.place, failure);
}

/* A full-text table is read as itself, so its terms, which follow from that, are left out. */
static bool is_derived(mc_sqlite *sqlite, const mc_sqlite_table *table)
{
    if (table->is_virtual)
        return !table->columns->len || !(table->is_fts ? !table->fts_content : table->is_vec0);
    const char *suffix = table->is_shadow ? strrchr(table->name, '_') : NULL;
    const mc_sqlite_table *owner =
        suffix ? mc_sqlite_table_named(sqlite, mc_str_between(table->name, suffix), NULL) : NULL;
    return owner && owner->is_fts && (owner->columns->len || strcmp(suffix, "_content") != 0);
}

static void offer_schema(mc_sqlite *sqlite, mc_unit_kind kind, const mc_unit_sink *sink,
                         GError **failure)
{
    g_autoptr(sqlite3_stmt) rows = mc_sqlite_prepare(
        sqlite, failure,
        "SELECT 0, sql FROM sqlite_schema WHERE name NOT GLOB 'sqlite_*' AND "
        "(type = 'index' OR tbl_name IN (SELECT name || '_shadow' FROM sqlite_schema)) = %d",
        kind == MC_UNIT_INDEX);
    offer_rows(sqlite, rows, (mc_unit){.kind = kind, .place = MC_STR("sqlite_schema")}, sink,
               failure);
}

static void offer_table(mc_sqlite *sqlite, const mc_sqlite_table *table, const mc_unit_sink *sink,
                        GError **failure)
{
    const GArray *ranges =
        sink->delta && table->rowid ? g_hash_table_lookup(sink->delta, table->name) : NULL;
    g_autofree char *clause =
        ranges ? g_strdup_printf("WHERE %s BETWEEN ? AND ?", table->rowid) : NULL;
    g_autoptr(sqlite3_stmt) rows = mc_sqlite_select(sqlite, table->name, clause ?: "", failure);
    mc_unit unit = {.kind = table->is_shadow ? MC_UNIT_SHADOW : MC_UNIT_ROW,
                    .place = mc_str_of(table->name)};
    for (guint i = 0; i < (ranges && rows ? ranges->len : 1); i++) {
        if (ranges && rows) {
            sqlite3_reset(rows);
            sqlite3_bind_int64(rows, 1, g_array_index(ranges, mc_rowid_range, i).first);
            sqlite3_bind_int64(rows, 2, g_array_index(ranges, mc_rowid_range, i).last);
        }
        offer_rows(sqlite, rows, unit, sink, failure);
    }
}

void mc_units_of_sqlite(const char *path, const mc_unit_sink *sink, GError **failure)
{
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_open(path, failure);
    const GPtrArray *tables = sqlite ? mc_sqlite_tables(sqlite, failure) : NULL;
    if (!tables)
        return;
    offer_schema(sqlite, MC_UNIT_ROW, sink, failure);
    offer_schema(sqlite, MC_UNIT_INDEX, sink, failure);
    for (guint i = 0; i < tables->len; i++) {
        const mc_sqlite_table *table = tables->pdata[i];
        if (!is_derived(sqlite, table))
            offer_table(sqlite, table, sink, failure);
    }
    mc_sqlite_finish(sqlite, failure);
}
