#include "store/table/row_record.h"
#include "format/rows.h"
#include "store/fields.h"
#include "store/table/cells.h"

static void gather_prose(const mc_value *value, GString *out)
{
    if (value->type == MC_VALUE_STRING && mc_is_prose(value->text))
        mc_str_append(out->len ? g_string_append_c(out, '\n') : out, value->text);
    mc_value_each (child, value)
        gather_prose(child, out);
}

mc_record mc_row_record(const mc_database *database, const mc_row *row, const mc_value *cells,
                        const mc_record *beside, mc_arena *arena)
{
    mc_dialect dialect = database->schema->dialect;
    g_autoptr(GString) native = g_string_new(NULL), prose = g_string_new(NULL);
    mc_record record = mc_record_blank(beside->store);
    mc_value_each (cell, mc_cells_view(row->table, row->cells, dialect, arena)) {
        mc_field field = mc_fields_classify(cell->name);
        if (field == MC_FIELD_TENANT || field == MC_FIELD_OWNER)
            *(field == MC_FIELD_TENANT ? &record.tenant : &record.owner) =
                mc_cell_spelling(cell, arena);
        else
            gather_prose(mc_fields_open(cell, arena), prose);
    }
    if (!record.tenant.ptr && !record.owner.ptr) {
        record.tenant = beside->tenant;
        record.owner = beside->owner;
    }
    mc_rows_append(native, row->table->name, row->cells);
    record.key = mc_cells_record_key(row->table, row->cells, dialect, arena);
    if (!record.key.ptr)
        record.key = mc_content_key(mc_str_of_string(native), arena);
    record.id = mc_cells_id(row->table, row->cells, arena);
    record.id = record.id.ptr ? record.id : record.key;
    mc_rows_append(g_string_truncate(native, 0), row->table->name, cells);
    record.native = mc_arena_copy(arena, mc_str_of_string(native));
    record.text = mc_arena_copy(arena, mc_str_of_string(prose));
    record.file = beside->file;
    record.path = beside->path;
    record.container = record.where = row->table->name;
    record.state = MC_STATE_COPY;
    record.flags = MC_RECORD_DEPENDENT;
    record.position = row->position;
    return record;
}

typedef struct {
    mc_row *found;
    mc_arena *arena;
} keeping;

static bool keep_row(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    const keeping *keep = data;
    *keep->found =
        (mc_row){row->table, mc_cells_copy(row->cells, keep->arena), row->position, row->offset};
    return true;
}

bool mc_row_of_text(mc_database *database, const mc_table *texts, const mc_value *cells,
                    mc_arena *arena, mc_row *found, GError **error)
{
    g_autoptr(GPtrArray) position = g_ptr_array_new();
    g_ptr_array_add(position, texts->texts_of->position);
    *found = (mc_row){.table = texts->texts_of};
    return !texts->key->len || !position->pdata[0] ||
           mc_database_find(database, &(mc_row_index){.table = found->table, .columns = position},
                            cells, texts->key, keep_row, &(keeping){found, arena}, error);
}

mc_str mc_row_saved_with(mc_str native, const mc_value *cells, mc_arena *arena)
{
    g_autoptr(GString) out = g_string_new(NULL);
    mc_value_each (row, mc_rows_parse(native, arena, NULL))
        mc_rows_append(out, row->name, out->len ? row : cells);
    return mc_arena_copy(arena, mc_str_of_string(out));
}

const char *mc_row_describe(const mc_row *row, const GPtrArray *otherwise, mc_arena *arena)
{
    const GPtrArray *columns = row->table->key->len ? row->table->key : otherwise;
    g_autoptr(GString) out = g_string_new(row->table->key->len ? "the row" : "a row with");
    for (guint i = 0; i < columns->len; i++) {
        const mc_column *column = columns->pdata[i];
        mc_str value = mc_cell_spelling(mc_cell_of(row->cells, column), arena);
        g_string_append_printf(out, "%s %s=%.*s", i ? "," : "", column->name.ptr,
                               (int)MIN(value.len, 60), value.ptr ?: "");
    }
    return mc_arena_printf(arena, "%s of %s", out->str, row->table->name.ptr).ptr;
}

bool mc_table_refers_by(const mc_table *table, mc_str column)
{
    for (; table; table = mc_table_above(table)) {
        for (guint i = 0; i < table->references->len; i++) {
            const mc_foreign_key *key = table->references->pdata[i];
            if (g_ptr_array_find(key->columns, mc_table_column(table, column), NULL))
                return true;
        }
    }
    return false;
}
