#include "store/table/layout.h"
#include "store/fields.h"
#include "store/table/list_items.h"

bool mc_layout_fits(const mc_layout *layout, const mc_table *table)
{
    return table && table->kind != MC_TABLE_FULL_TEXT &&
           (!layout->table || mc_str_is(mc_table_root(table)->base, layout->table)) &&
           mc_table_has_columns(table, layout->columns);
}

const mc_layout *mc_layout_of_table(const mc_table_products *products, const mc_table *table)
{
    for (const mc_layout *const *layout = products->layouts; *layout; layout++) {
        if (mc_layout_fits(*layout, table))
            return *layout;
    }
    return NULL;
}

const mc_layout *mc_layout_of_row(const mc_table_products *products, mc_str table,
                                  const mc_value *row)
{
    for (const mc_layout *const *layout = products->layouts; *layout; layout++) {
        bool fits = !(*layout)->table || mc_str_is(mc_map_part(table, -1), (*layout)->table);
        mc_str rest = mc_str_of((*layout)->columns), column;
        while (fits && mc_str_next(&rest, ' ', &column))
            fits = mc_value_find(row, column);
        if (fits)
            return *layout;
    }
    return NULL;
}

static bool hint_fits(const mc_table_hint *hint, const mc_schema *schema, const mc_table *table)
{
    return (!hint->tables || mc_is_one_of(mc_table_root(table)->base, hint->tables)) &&
           (!hint->columns || mc_table_has_columns(table, hint->columns)) &&
           (!hint->beside || mc_schema_beside(schema, table, hint->beside));
}

const mc_table_hint *mc_hint_of_table(const mc_database *database, const mc_table *table)
{
    for (const mc_table_hint *const *list = database->products->hints; list && *list; list++)
        for (const mc_table_hint *hint = *list; hint->tables || hint->columns; hint++)
            if (hint_fits(hint, database->schema, table))
                return hint;
    return NULL;
}

const mc_value *mc_hint_view(const mc_table_hint *hint, const mc_value *view, mc_arena *arena)
{
    mc_value *rest = mc_value_new(arena, MC_VALUE_OBJECT);
    mc_value_each (cell, view)
        if (!mc_is_one_of(cell->name, hint->idle ?: "") && !mc_str_is(mc_value_str(cell), "null"))
            mc_value_share(rest, cell->name, cell, arena);
    return rest;
}

static void take_column(mc_reader *reader, const mc_value *view, const char *column, mc_field field,
                        mc_str container, mc_str *into)
{
    if (!column)
        return;
    const mc_value *cell = mc_value_get(view, column);
    *into = cell ? mc_value_text(mc_fields_open(cell, reader->arena), reader->arena) : MC_STR_NONE;
    mc_value_each (id, cell ? mc_fields_open(cell, reader->arena) : NULL)
        *into = mc_arena_join(reader->arena, *into, '\n', mc_value_text(id, reader->arena));
    mc_reader_field(reader, container, field, column);
}

void mc_hint_take(const mc_table_hint *hint, mc_reader *reader, const mc_value *view,
                  mc_record *record)
{
    record->has_new_tenant = hint->tenant && !record->tenant.len;
    record->has_new_owner = hint->owner && !record->owner.len;
    take_column(reader, view, hint->tenant, MC_FIELD_TENANT, record->container, &record->tenant);
    take_column(reader, view, hint->owner, MC_FIELD_OWNER, record->container, &record->owner);
    take_column(reader, view, hint->derived_from, MC_FIELD_DERIVED_FROM, record->container,
                &record->derived_from);
}

/* Frameworks note in these which version their schema has. */
static bool is_bookkeeping(const mc_table *table)
{
    static const char *const names[] = {"_prisma_migrations",
                                        "django_migrations",
                                        "knex_migrations",
                                        "schema_migrations",
                                        "alembic_version",
                                        "flyway_schema_history",
                                        NULL};
    return g_strv_contains(names, table->base.ptr);
}

bool *mc_layout_housekeeping(const mc_database *database)
{
    const GPtrArray *all = database->schema->tables;
    bool *marked = g_new0(bool, all->len + 1);
    for (guint i = 0; i < all->len; i++) {
        const mc_layout *layout = mc_layout_of_table(database->products, all->pdata[i]);
        const mc_table_hint *hint = mc_hint_of_table(database, all->pdata[i]);
        marked[i] |= is_bookkeeping(all->pdata[i]) || (hint && hint->is_housekeeping);
        if (!layout || !layout->housekeeping)
            continue;
        g_auto(GStrv) names = g_strsplit(layout->housekeeping, " ", -1);
        for (char **name = names; *name; name++) {
            const mc_table *table = mc_schema_beside(database->schema, all->pdata[i], *name);
            if (table)
                marked[table->number] = true;
        }
    }
    return marked;
}

const mc_cell_parts *mc_cell_parts_of(const mc_table_products *products, const mc_value *saved)
{
    for (const mc_cell_parts *const *parts = products->parts; saved && *parts; parts++) {
        if ((*parts)->bytes(saved))
            return *parts;
    }
    return saved && mc_list_items.bytes(saved) ? &mc_list_items : NULL;
}
