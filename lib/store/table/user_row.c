#include "store/table/user_row.h"
#include "format/column_type.h"
#include "store/fields.h"
#include "store/names.h"
#include "store/table/cells.h"
#include "store/table/naming.h"
#include "store/table/row_record.h"

bool mc_user_row_is_sought(mc_reader *reader, const mc_table *table, const mc_value *cells,
                           mc_record *whole)
{
    if (!reader->store->is_banned)
        return false;
    const mc_column *column = mc_table_column_for(table, MC_FIELD_TENANT);
    mc_str tenant =
        column ? mc_cell_spelling(mc_cell_of(cells, column), reader->arena) : MC_STR_NONE;
    mc_str id = whole->key;
    guint place;
    if (table->key->len == 2 && g_ptr_array_find(table->key, column, &place))
        id = mc_cell_spelling(mc_cell_of(cells, table->key->pdata[1 - place]), reader->arena);
    if (tenant.len && mc_fields_is_sought_owner(reader, tenant, id))
        whole->tenant = tenant;
    else if (!mc_fields_is_sought_owner(reader, MC_STR_NONE, id))
        return false;
    whole->owner = id;
    return true;
}

static bool is_tied(const mc_table *table, const mc_column *column)
{
    for (guint i = 0; i < table->referrers->len; i++) {
        const mc_foreign_key *key = table->referrers->pdata[i];
        if (g_ptr_array_find(key->parent_columns, column, NULL))
            return true;
    }
    return g_ptr_array_find(table->key, column, NULL) || mc_table_refers_by(table, column->name);
}

static bool is_birthday(mc_str name)
{
    g_autofree char *lower = g_ascii_strdown(name.ptr, (gssize)name.len);
    return strstr(lower, "birth") || strcmp(lower, "dob") == 0;
}

/* Its program takes only a few words there, whatever the column is declared as. */
static bool is_label(mc_str name)
{
    g_autofree char *lower = g_ascii_strdown(name.ptr, (gssize)name.len);
    const char *last = strrchr(lower, '_');
    return g_strv_contains((const char *[]){"role", "status", "type", "kind", "plan", "tier", NULL},
                           last ? last + 1 : lower);
}

/* A program may keep these in a column of text, and parses them when it loads the row. */
static bool is_time_or_uuid(mc_str text)
{
    g_autofree char *own = mc_str_dup(text);
    return g_uuid_string_is_valid(own) || (text.len >= strlen(MC_ZERO_DATE) && text.ptr[4] == '-' &&
                                           mc_time_parse(text) != MC_TIME_NONE);
}

bool mc_user_cell_is_personal(const mc_table *table, const mc_value *cell)
{
    const mc_column *column = mc_table_column(table, cell->name);
    mc_field meaning = mc_name_meaning(cell->name)->field;
    if (!column || cell->type != MC_VALUE_STRING || !mc_str_trim(cell->text).len ||
        meaning == MC_FIELD_ID || meaning == MC_FIELD_TENANT || meaning == MC_FIELD_CREATED ||
        meaning == MC_FIELD_UPDATED || is_tied(table, column))
        return false;
    switch (column->holds) {
    case MC_HOLDS_TEXT:
        return is_birthday(cell->name) || !(is_time_or_uuid(cell->text) || is_label(cell->name));
    case MC_HOLDS_JSON:
        return true;
    case MC_HOLDS_DATE:
        return !column->is_array && is_birthday(cell->name) &&
               !mc_str_has_prefix(cell->text, MC_STR(MC_ZERO_DATE));
    case MC_HOLDS_ADDRESS:
        return !column->is_array && !mc_str_has_prefix(cell->text, MC_STR(MC_ZERO_ADDRESS));
    default:
        return false;
    }
}

bool mc_user_cell_is_login(const mc_table *table, const mc_value *cell)
{
    return table->key->len && mc_fields_classify(cell->name) == MC_FIELD_OWNER &&
           mc_user_cell_is_personal(table, cell);
}
