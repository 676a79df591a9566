/* The store: JSON values under a namespace and a key, and a vector for each indexed field. */
#include "format/json.h"
#include "importers/kit/payload.h"
#include "importers/kit/queries.h"
#include "importers/kit/scope.h"
#include "importers/langgraph/langgraph.h"
#include "store/fields.h"

#define STORE "store"
#define VECTORS "store_vectors"

/* Python joins a namespace with dots in `prefix`, and JavaScript with colons in `namespace_path`.
 */
static mc_str take_key(mc_reader *reader, const mc_value *row, mc_record *record)
{
    bool python = mc_value_get(row, "prefix");
    const char *column = python ? "prefix" : "namespace_path";
    mc_str namespace = mc_value_get_str(row, column);
    mc_scope_take(reader, record, namespace, python ? "." : ":", MC_SCOPE_NAMESPACE, column);
    record->id = mc_value_get_str(row, "key");
    record->created = mc_value_time(mc_value_get(row, "created_at"));
    record->updated = mc_value_time(mc_value_get(row, "updated_at"));
    return mc_arena_join(reader->arena, namespace, '/', record->id);
}

static const mc_value *take_item(mc_reader *reader, const mc_value *row, mc_record *record,
                                 GError **error)
{
    mc_str json = mc_value_get_str(row, "value");
    const mc_value *value = mc_json_parse(json, reader->arena, error);
    if (!value)
        return NULL;
    mc_reader_field(reader, record->container, MC_FIELD_CREATED, "created_at");
    mc_reader_field(reader, record->container, MC_FIELD_EXPIRES, "expires_at");
    mc_value *wrapped = mc_value_new(reader->arena, MC_VALUE_OBJECT);
    mc_value_share(wrapped, MC_STR("value"), value, reader->arena);
    if (!mc_fields_take(reader, wrapped, record))
        record->text = json;
    record->key = take_key(reader, row, record);
    /* Python serves an expired item until a sweep, and reading it may even renew it. */
    mc_time expires = mc_value_time(mc_value_get(row, "expires_at"));
    if (expires != MC_TIME_NONE) {
        record->expires = expires;
        record->flags |= mc_value_get(row, "prefix") ? 0 : MC_RECORD_HIDES;
    }
    return row;
}

const mc_layout mc_layout_langgraph_store = {
    .table = STORE,
    .columns = "prefix key value created_at updated_at",
    .take = take_item,
};

const mc_layout mc_layout_langgraph_js_store = {
    .columns = "namespace_path key value created_at updated_at",
    .take = take_item,
};

static const mc_value *take_vector(mc_reader *reader, const mc_value *row, mc_record *record,
                                   GError **error G_GNUC_UNUSED)
{
    const mc_value *field = mc_value_get(row, "field_name");
    record->state = MC_STATE_COPY;
    record->where = MC_STR("vector index");
    const char *suffix = mc_str_find(record->container, MC_STR("_vectors"));
    record->of_container = suffix ? mc_str_between(record->container.ptr, suffix) : MC_STR(STORE);
    record->of_key = take_key(reader, row, record);
    record->key = mc_arena_join(reader->arena, record->of_key, '/',
                                mc_value_str(field ? field : mc_value_get(row, "field_path")));
    record->id = MC_STR_NONE;
    record->text = mc_value_get_str(row, "text_content");
    if (reader->want & MC_WANT_VECTOR)
        record->vector = mc_fields_vector(mc_value_get(row, "embedding"), reader->arena);
    return row;
}

const mc_layout mc_layout_langgraph_vectors = {
    .columns = "prefix key field_name embedding",
    .take = take_vector,
};

const mc_layout mc_layout_langgraph_js_vectors = {
    .columns = "namespace_path key field_path embedding",
    .take = take_vector,
};

static bool add_vectors(mc_reader *reader, const mc_value *row, mc_record *record, GString *native,
                        void *queries, GError **error)
{
    mc_str prefix = mc_value_get_str(row, "prefix");
    sqlite3_stmt *select =
        mc_query(queries, error,
                 "SELECT * FROM " VECTORS " WHERE prefix = ? AND key = ? ORDER BY field_name", "tt",
                 prefix, record->id);
    size_t count = 0;
    for (; select && mc_sqlite_step(((mc_queries *)queries)->sqlite, select, error); count++) {
        const mc_value *vector = mc_sqlite_row(select, 0, reader->arena);
        if (native)
            mc_rows_append(native, MC_STR(VECTORS), vector);
        if (!count && reader->want & MC_WANT_VECTOR)
            record->vector = mc_arena_copy(reader->arena, mc_value_get_str(vector, "embedding"));
    }
    /* An application may leave a whole namespace out of the index. */
    if (!count && !*error &&
        mc_query_row(queries, error, "SELECT 1 FROM " VECTORS " WHERE prefix = ?", "t", prefix))
        record->flags |= MC_RECORD_UNINDEXED;
    return !*error;
}

static bool mark_orphan(mc_reader *reader G_GNUC_UNUSED, const mc_value *row G_GNUC_UNUSED,
                        mc_record *record, GString *native G_GNUC_UNUSED, void *data G_GNUC_UNUSED,
                        GError **error G_GNUC_UNUSED)
{
    record->flags |= MC_RECORD_ORPHAN;
    return true;
}

bool mc_langgraph_read_store(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                             GError **error)
{
    g_auto(mc_queries) queries = mc_queries_of(sqlite);
    bool indexed = mc_sqlite_has_table(sqlite, VECTORS);
    mc_table_job items = {STORE, &mc_layout_langgraph_store, .finish = indexed ? add_vectors : NULL,
                          .data = &queries};
    /* A delete leaves the vector behind, and a later item under the same key inherits it. */
    mc_table_job orphans = {VECTORS, &mc_layout_langgraph_vectors, .finish = mark_orphan,
                            .clause = "WHERE NOT EXISTS (SELECT 1 FROM store s WHERE s.prefix = "
                                      "store_vectors.prefix AND s.key = store_vectors.key)"};
    return mc_layout_read(reader, file, sqlite, &items, error) &&
           (!indexed || !(reader->want & MC_WANT_COPIES) ||
            mc_layout_read(reader, file, sqlite, &orphans, error));
}
