/* Graphiti keeps what was said as episodes, the facts that it drew from them as relationships, and
 * a summary on each entity. A group is an owner. */
#include "format/json.h"
#include "importers/kit/payload.h"
#include "importers/neo4j/graph.h"
#include "store/fields.h"

/* A fact that has ceased to hold is history, which Graphiti still serves. It has not expired. */
#define ACCOUNTS                                                                                   \
    "uuid group_id created_at valid_at invalid_at expired_at episodes entity_edges source_uuid "   \
    "target_uuid source_node_uuid target_node_uuid labels"

/* The properties that an application or a model has filled. */
static const mc_value *said_in(const mc_value *row, mc_arena *arena)
{
    mc_value *said = mc_value_new(arena, MC_VALUE_OBJECT);
    mc_value_each (cell, row) {
        if (cell->type == MC_VALUE_STRING && !mc_str_has_prefix(cell->name, MC_STR("$")) &&
            !mc_is_one_of(cell->name, ACCOUNTS))
            mc_value_share(said, cell->name, cell, arena);
    }
    return said;
}

static void take_accounts(mc_reader *reader, const mc_value *row, mc_str kind, mc_record *record)
{
    record->key = mc_value_get_str(row, MC_GRAPH_KEY);
    record->id = mc_value_get_str(row, "uuid");
    record->kind = kind;
    record->owner = mc_value_get_str(row, "group_id");
    record->created = mc_value_time(mc_value_get(row, "created_at"));
    mc_reader_field(reader, record->container, MC_FIELD_OWNER, "group_id");
    mc_reader_field(reader, record->container, MC_FIELD_CREATED, "created_at");
}

static void take_text(mc_reader *reader, const mc_value *row, const char *name, mc_record *record)
{
    record->text = mc_value_get_str(row, name);
    record->text = record->text.ptr ? record->text : MC_STR("");
    record->other_text = mc_prose_in(said_in(row, reader->arena), record->text, reader->arena);
    mc_reader_field(reader, record->container, MC_FIELD_TEXT, name);
}

static const mc_value *take_fact(mc_reader *reader, const mc_value *row, mc_record *record,
                                 GError **error G_GNUC_UNUSED)
{
    take_text(reader, row, "fact", record);
    take_accounts(reader, row, MC_STR("fact"), record);
    mc_value_each (episode, mc_json_open(mc_value_get(row, "episodes"), reader->arena))
        record->derived_from =
            mc_arena_join(reader->arena, record->derived_from, '\n', episode->text);
    if (reader->want & MC_WANT_VECTOR)
        record->vector = mc_fields_vector(mc_value_get(row, "fact_embedding"), reader->arena);
    return row;
}

static const mc_value *take_episode(mc_reader *reader, const mc_value *row, mc_record *record,
                                    GError **error G_GNUC_UNUSED)
{
    take_text(reader, row, "content", record);
    take_accounts(reader, row, MC_STR("episode"), record);
    record->source = mc_value_get_str(row, "source_description");
    return row;
}

static const mc_value *take_summary(mc_reader *reader, const mc_value *row, mc_record *record,
                                    GError **error G_GNUC_UNUSED)
{
    take_accounts(reader, row, MC_STR_NONE, record);
    return said_in(row, reader->arena);
}

static const mc_value *take_entity(mc_reader *reader, const mc_value *row, mc_record *record,
                                   GError **error G_GNUC_UNUSED)
{
    take_text(reader, row, "name", record);
    take_accounts(reader, row, MC_STR("entity"), record);
    return row;
}

static bool is_forgotten(const mc_value *cells, void *data)
{
    const mc_reader *reader = data;
    mc_str group = mc_value_get_str(cells, "group_id");
    return reader->store->is_banned && group.len &&
           mc_fields_is_sought_owner(reader, MC_STR_NONE, group);
}

static bool is_kept(const mc_value *cells, void *reader)
{
    return !is_forgotten(cells, reader);
}

static const mc_table *table_with(const mc_tables *tables, const char *name, const char *columns)
{
    const mc_table *table = mc_tables_named(tables, name);
    return mc_tables_is_due(tables, table) &&
                   mc_table_has_columns(table, MC_GRAPH_KEY " uuid group_id") &&
                   mc_table_has_columns(table, columns)
               ? table
               : NULL;
}

/* All of an entity's facts would go with it, so it stays unless its owner is to be forgotten. */
static bool read_summaries(mc_tables *tables, const char *name, GError **error)
{
    const mc_table *table = table_with(tables, name, "name");
    mc_table_job summaries = {.table = table,
                              .layout = &(mc_layout){.take = take_summary},
                              .by_cell = true,
                              .wants = is_kept,
                              .data = tables->reader};
    mc_table_job entities = {.table = tables->reader->store->is_banned ? table : NULL,
                             .layout = &(mc_layout){.take = take_entity},
                             .wants = is_forgotten,
                             .data = tables->reader};
    return mc_tables_read_job(tables, &summaries, error) &&
           mc_tables_read_job(tables, &entities, error);
}

bool mc_graphiti_read(mc_tables *tables, GError **error)
{
    mc_table_job facts = {.table = table_with(tables, "[RELATES_TO]", "fact"),
                          .layout = &(mc_layout){.take = take_fact}};
    mc_table_job episodes = {.table = table_with(tables, "Episodic", "content"),
                             .layout = &(mc_layout){.take = take_episode}};
    return mc_tables_read_job(tables, &facts, error) &&
           mc_tables_read_job(tables, &episodes, error) &&
           read_summaries(tables, "Entity", error) && read_summaries(tables, "Community", error) &&
           read_summaries(tables, "Saga", error);
}
