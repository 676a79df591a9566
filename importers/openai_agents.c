/* The OpenAI Agents SDK's SQLiteSession: one JSON item a row, in the order of their ids. */
#include "format/json.h"
#include "importers/kit/payload.h"
#include "importers/kit/scope.h"
#include "importers/kit/sqlite_store.h"

static const mc_value *take_item(mc_reader *reader, const mc_value *row, mc_record *record,
                                 GError **error)
{
    mc_str json = mc_value_get_str(row, "message_data");
    const mc_value *item = mc_json_parse(json.ptr ? json : MC_STR(""), reader->arena, error);
    if (!item)
        return NULL;
    mc_message_take(item, reader->arena, record);
    if (!record->text.len)
        record->text = json;
    record->key = mc_value_text(mc_value_get(row, "id"), reader->arena);
    record->session = mc_value_get_str(row, "session_id");
    record->created = mc_value_time(mc_value_get(row, "created_at"));
    mc_reader_field(reader, record->container, MC_FIELD_TEXT, "message_data.content");
    mc_reader_field(reader, record->container, MC_FIELD_SESSION, "session_id");
    mc_reader_field(reader, record->container, MC_FIELD_SOURCE, "message_data.role");
    mc_reader_field(reader, record->container, MC_FIELD_CREATED, "created_at");
    mc_scope_take(reader, record, record->session, ":/|", MC_SCOPE_KEY, "session_id");
    return row;
}

const mc_layout mc_layout_agent_messages = {
    .columns = "id session_id message_data created_at",
    .take = take_item,
    .text_column = "message_data",
    .housekeeping = "agent_sessions message_structure turn_usage branch_reservations "
                    "session_clear_generations",
};

static mc_bid probe(const mc_source *source)
{
    /* The application may choose the tables' names. */
    return mc_source_has_row(source, "SELECT 1 FROM sqlite_schema WHERE type = 'table' AND "
                                     "sql LIKE '%session_id%message_data%created_at%'")
               ? MC_BID_LIKELY
               : MC_BID_NONE;
}

static bool guard(const mc_store *store, mc_guards *guards, GError **error)
{
    /* After an ABORT the SDK leaves its transaction open, and the database locked. */
    return mc_sqlite_guard_tables(guards, mc_store_first_file(store), "", MC_RAISE_ROLLBACK, error);
}

const mc_importer mc_importer_openai_agents = {
    .name = "openai-agents",
    .probe = probe,
    .read = mc_sqlite_read_store,
    MC_SQLITE_HOOKS,
    .guard = guard,
};
