#include "store/table/layout.h"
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
        marked[i] |= is_bookkeeping(all->pdata[i]);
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
