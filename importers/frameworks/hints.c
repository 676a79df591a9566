#include "importers/frameworks/hints.h"
#include "store/fields.h"
#include "store/table/cells.h"
#include "store/table/read.h"

/* Semantic recall finds a message's id by its vector, and then reads the message. A message of
 * several parts is several records, so its vectors stay records of their own. */
static bool tie_mastra_vector(mc_tables *tables, const mc_row *row, const mc_value *view,
                              mc_record *record, GError **error)
{
    mc_arena *arena = tables->reader->arena;
    const mc_table *messages =
        mc_schema_beside(tables->database->schema, row->table, "mastra_messages");
    const mc_value *cell = mc_value_get(view, "metadata");
    const mc_value *metadata = cell ? mc_fields_open(cell, arena) : NULL;
    mc_str id = mc_value_get_str(metadata, "message_id");
    if (!id.len)
        return true;
    record->has_new_owner = true;
    record->owner = mc_value_get_str(metadata, "resource_id");
    mc_reader_field(tables->reader, record->container, MC_FIELD_OWNER, "metadata.resource_id");

    mc_value *key = mc_value_new(arena, MC_VALUE_OBJECT);
    mc_value_set(key, "id", id, arena);
    mc_row message;
    if (!mc_database_find_one(tables->database, messages, key, arena, &message, error))
        return false;
    const mc_value *content = mc_value_get(message.cells, "content");
    const mc_value *body = content ? mc_fields_open(content, arena) : NULL;
    const mc_value *parts = mc_value_get(body, "parts");
    bool is_whole = parts && parts->count == 1 && mc_value_get(body, "content") &&
                    mc_str_is(mc_value_get_str(parts->first, "type"), "text");
    if (message.cells ? !is_whole : tables->is_partial)
        return true;
    record->state = MC_STATE_COPY;
    record->flags |= message.cells ? 0 : MC_RECORD_ORPHAN;
    record->where = MC_STR("vector store");
    record->of_container = messages->name;
    record->of_key = message.cells ? mc_cells_record_key(messages, message.cells,
                                                         tables->database->schema->dialect, arena)
                                   : id;
    return true;
}

const mc_table_hint mc_hints_mastra[] = {
    {.tables =
         "mastra_channel_config mastra_channel_installations mastra_tool_provider_connections "
         "mastra_mcp_clients mastra_mcp_client_versions mastra_memory_run_fences "
         "mastra_workflow_run_owners mastra_favorites",
     .is_housekeeping = true},
    {.tables = "mastra_resources", .columns = "id workingMemory", .owner = "id"},
    {.tables = "mastra_messages mastra_threads mastra_observational_memory "
               "mastra_workflow_snapshot mastra_ai_spans",
     .columns = "resourceId",
     .owner = "resourceId"},
    {.columns = "vector_id embedding metadata",
     .beside = "mastra_messages",
     .adjust = tie_mastra_vector},
    {0},
};

/* `search_text` is the same in lower case. */
static bool take_adk_memory(mc_tables *tables, const mc_row *row G_GNUC_UNUSED,
                            const mc_value *view, mc_record *record, GError **error G_GNUC_UNUSED)
{
    mc_arena *arena = tables->reader->arena;
    const mc_value *content = mc_value_get(view, "content_json");
    mc_str text =
        content ? mc_fields_content(mc_value_get(mc_fields_open(content, arena), "parts"), arena)
                : MC_STR_NONE;
    if (text.len && !mc_str_equal(text, record->text)) {
        record->other_text = record->text;
        record->text = text;
    }
    return true;
}

const mc_table_hint mc_hints_adk[] = {
    {.tables = "adk_memory_metadata adk_internal_metadata", .is_housekeeping = true},
    {.tables = "memory_events",
     .columns = "app_name user_id content_json search_text",
     .tenant = "app_name",
     .adjust = take_adk_memory},
    {.tables = "user_states app_states sessions",
     .columns = "app_name state",
     .beside = "app_states",
     .tenant = "app_name",
     .has_members = true},
    {.tables = "events", .columns = "app_name user_id invocation_id", .tenant = "app_name"},
    {0},
};

#define AGNO_IDLE                                                                                  \
    "agent_data team_data workflow_data metrics session_metrics model_provider "                   \
    "model_provider_data"

const mc_table_hint mc_hints_agno[] = {
    {.tables = "agno_schema_versions agno_metrics", .is_housekeeping = true},
    {.columns = "session_id session_type session_data agent_data", .idle = AGNO_IDLE},
    {.columns = "run_id run_type run_data", .idle = AGNO_IDLE},
    {0},
};

const mc_table_hint mc_hints_hindsight[] = {
    {.tables =
         "webhooks bank_stats_cache bank_aliases entity_maintenance_queue graph_maintenance_queue",
     .beside = "memory_units",
     .is_housekeeping = true},
    {.columns = "bank_id text source_memory_ids",
     .beside = "banks",
     .owner = "bank_id",
     .derived_from = "source_memory_ids",
     .is_recalled = true},
    {.tables = "banks",
     .columns = "bank_id mission",
     .beside = "memory_units",
     .owner = "bank_id",
     .idle = "config",
     .has_members = true},
    {.columns = "bank_id", .beside = "memory_units", .owner = "bank_id"},
    {0},
};
