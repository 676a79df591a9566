/* Mem0's tables where they share one database: in PostgreSQL, in a dump, or beside others. */
#include "importers/mem0/mem0.h"

static bool is_due(const mc_tables *tables, const mc_table *table, const mc_layout *layout)
{
    return mc_tables_is_due(tables, table) && mc_layout_fits(layout, table);
}

bool mc_mem0_read_tables(mc_tables *tables, GError **error)
{
    /* By their names, memories come before their entities. */
    static const mc_layout *const in_order[] = {&mc_layout_mem0_vectors, &mc_layout_mem0_history,
                                                &mc_layout_mem0_js_history,
                                                &mc_layout_mem0_messages};
    const GPtrArray *all = tables->database->schema->tables;
    g_autoptr(mc_mem0_links) links = NULL;
    for (size_t turn = 0; turn < G_N_ELEMENTS(in_order); turn++) {
        for (guint i = 0; i < all->len; i++) {
            const mc_table *table = all->pdata[i];
            if (!is_due(tables, table, in_order[turn]))
                continue;
            bool has_memories =
                turn == 0 && !tables->is_partial && !g_str_has_suffix(table->name.ptr, "_entities");
            links = links ?: mc_mem0_links_new(tables->reader, tables->database, has_memories);
            mc_table_job job = {.table = table,
                                .layout = in_order[turn],
                                .finish = mc_mem0_link_row,
                                .data = links};
            if (!mc_tables_read_job(tables, &job, error))
                return false;
        }
    }
    return true;
}
