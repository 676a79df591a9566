#include "importers/langgraph/saver.h"
#include "base/order.h"
#include "store/table/cells.h"

static const mc_table *table_beside(const mc_database *database, const mc_table *table,
                                    const char *name, const char *columns)
{
    const mc_table *found = mc_schema_beside(database->schema, table, name);
    return mc_table_has_columns(found, "thread_id checkpoint_ns") &&
                   mc_table_has_columns(found, columns)
               ? found
               : NULL;
}

mc_langgraph_saver mc_langgraph_saver_beside(mc_database *database, const mc_table *table)
{
    return (mc_langgraph_saver){
        .database = database,
        .checkpoints = table_beside(database, table, "checkpoints", "checkpoint_id checkpoint"),
        .writes = table_beside(database, table, "writes", "checkpoint_id task_id idx value")
                      ?: table_beside(database, table, "checkpoint_writes",
                                      "checkpoint_id task_id idx blob") ?: table_beside(database, table, "checkpoint_writes", "checkpoint_id task_id idx value"),
        .blobs = table_beside(database, table, "checkpoint_blobs", "channel version type blob")};
}

bool mc_langgraph_saver_rows(const mc_langgraph_saver *saver, const mc_table *table,
                             const mc_value *key, mc_row_fn take, void *data, GError **error)
{
    if (!table)
        return true;
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    mc_value_each (cell, key)
        g_ptr_array_add(columns, mc_table_column(table, cell->name));
    mc_row_index index = {.table = table, .columns = columns, .for_each_row = saver->for_each_row};
    return mc_database_find(saver->database, &index, key, columns, take, data, error);
}

int mc_langgraph_compare_versions(mc_str a, mc_str b)
{
    mc_str left = MC_STR(""), right = MC_STR(""), rest_a = a, rest_b = b;
    mc_str_next(&rest_a, '.', &left);
    mc_str_next(&rest_b, '.', &right);
    return MC_ORDER(left.len, right.len) ?: mc_str_compare(a, b);
}

typedef struct {
    const char *column;
    mc_arena *arena;
    const mc_value *greatest;
} search;

static bool keep_greatest(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    search *s = data;
    mc_str own = mc_value_get_str(row->cells, s->column);
    mc_str best = mc_value_get_str(s->greatest, s->column);
    bool by_version = strcmp(s->column, "version") == 0;
    if (s->greatest &&
        (by_version ? mc_langgraph_compare_versions : mc_str_compare)(own, best) <= 0)
        return true;
    mc_arena_reset(s->arena);
    s->greatest = mc_cells_copy(row->cells, s->arena);
    return true;
}

static mc_value *key_of(const mc_value *item, const char *names, mc_arena *arena)
{
    mc_value *key = mc_value_new(arena, MC_VALUE_OBJECT);
    for (mc_str rest = mc_str_of(names), name; mc_str_next(&rest, ' ', &name);)
        mc_value_share(key, name, mc_value_find(item, name) ?: mc_value_new(arena, MC_VALUE_NULL),
                       arena);
    return key;
}

/* The id of the thread's latest checkpoint or, for a blob, the version of its channel there. */
static bool find_latest(const mc_langgraph_saver *saver, const mc_value *item, bool in_blob,
                        mc_arena *arena, mc_str *latest, GError **error)
{
    g_autoptr(mc_arena) scratch = mc_arena_new();
    search s = {.column = "checkpoint_id", .arena = scratch};
    if (!mc_langgraph_saver_rows(saver, saver->checkpoints,
                                 key_of(item, "thread_id checkpoint_ns", arena), keep_greatest, &s,
                                 error))
        return false;
    const mc_value *found = mc_value_get(s.greatest, s.column);
    if (in_blob && found) {
        const mc_value *root =
            mc_langgraph_decode(mc_value_get_str(s.greatest, "type"),
                                mc_value_get_str(s.greatest, "checkpoint"), scratch, NULL);
        found = mc_value_find(mc_value_get(root, "channel_versions"),
                              mc_value_get_str(item, "channel"));
    } else if (in_blob) {
        s.column = "version";
        if (!mc_langgraph_saver_rows(saver, saver->blobs,
                                     key_of(item, "thread_id checkpoint_ns channel", arena),
                                     keep_greatest, &s, error))
            return false;
        found = mc_value_get(s.greatest, s.column);
    }
    *latest = mc_arena_copy(arena, mc_value_text(found, scratch));
    return true;
}

bool mc_langgraph_locate(mc_database *database, const mc_record *record G_GNUC_UNUSED,
                         const mc_value *saved, mc_arena *arena, mc_part_place *place,
                         GError **error)
{
    const mc_value *item = mc_value_get(saved, MC_LANGGRAPH_ITEM);
    bool is_write = mc_value_get_str(item, "task_id").ptr, in_blob = mc_value_get(item, "channel");
    mc_str name = mc_value_get_str(item, "table");
    if (!name.ptr)
        name = is_write ? MC_STR("writes") : MC_STR("checkpoints");
    *place = (mc_part_place){
        .table = mc_schema_table(database->schema, name),
        .column = mc_value_get_str(item, "column"),
        .cells = key_of(item,
                        in_blob    ? "thread_id checkpoint_ns channel version"
                        : is_write ? "thread_id checkpoint_ns checkpoint_id task_id idx"
                                   : "thread_id checkpoint_ns checkpoint_id",
                        arena)};
    const mc_value *last = place->cells->last;
    if (!place->table || last->type != MC_VALUE_NULL)
        return true;
    mc_langgraph_saver saver = mc_langgraph_saver_beside(database, place->table);
    mc_str latest;
    if (!find_latest(&saver, item, in_blob, arena, &latest, error))
        return false;
    mc_cells_set(place->cells, last->name, mc_value_new_string(arena, latest));
    place->table = latest.ptr ? place->table : NULL;
    return true;
}
