#include "modules.h"
#ifdef MC_HAVE_libmongoc
#include "base/progress.h"
#include "format/bson.h"
#include "format/mongo/row.h"
#include "importers/kit/dump.h"
#include "importers/mongodb/server.h"
#include "store/server.h"

#define COMES_LAST                                                                                 \
    "A MongoDB document that is put back, as by undo, comes last in its collection and not in "    \
    "its "                                                                                         \
    "old place. An application that does not sort, such as LangChain's chat history, then sees "   \
    "another order. A record that is corrected with --replace-with keeps its place."

static mc_str bytes_of(const bson_t *document)
{
    return (mc_str){(const char *)bson_get_data(document), document->len};
}

/* A cell does not say which type it had, so each that it could stand for is asked for. */
static void append_keys(bson_t *keys, const mc_value *key)
{
    static const char *const places[] = {"0", "1", "2"};
    static const bson_subtype_t subtypes[] = {BSON_SUBTYPE_BINARY, BSON_SUBTYPE_UUID,
                                              BSON_SUBTYPE_UUID_DEPRECATED};
    bson_oid_t id;
    if (key->type == MC_VALUE_INTEGER)
        BSON_APPEND_INT64(keys, "0", key->integer);
    for (size_t i = 0; key->type == MC_VALUE_BYTES && i < G_N_ELEMENTS(places); i++)
        BSON_APPEND_BINARY(keys, places[i], subtypes[i], (const uint8_t *)key->text.ptr,
                           (uint32_t)key->text.len);
    if (key->type != MC_VALUE_STRING)
        return;
    bson_append_utf8(keys, "0", -1, key->text.ptr, (int)key->text.len);
    if (mc_unhex(key->text, id.bytes, sizeof id.bytes))
        BSON_APPEND_OID(keys, "1", &id);
    else if (mc_time_parse(key->text) != MC_TIME_NONE)
        BSON_APPEND_DATE_TIME(keys, "1", mc_time_parse(key->text) / 1000);
}

/* A key of any other kind is found by reading all. `key` may be NULL. */
static bson_t *filter_for(const mc_value *key)
{
    enum { UUID_SIZE = 16 };
    if (!mc_value_is(key, MC_VALUE_INTEGER) &&
        !(mc_value_is(key, MC_VALUE_BYTES) && key->text.len == UUID_SIZE) &&
        !(mc_value_is(key, MC_VALUE_STRING) && !mc_str_has_prefix(key->text, MC_STR("{"))))
        return bson_new();
    g_autoptr(bson_t) keys = bson_new();
    append_keys(keys, key);
    return BCON_NEW(MC_MONGO_KEY, "{", "$in", BCON_ARRAY(keys), "}");
}

static bool give_rows(mc_database *database, const mc_table *table, const mc_row_query *query,
                      GError **error)
{
    mc_mongo *mongo = (mc_mongo *)database;
    g_autoptr(bson_t) filter = filter_for(mc_value_get(query->equal, MC_MONGO_KEY));
    g_autoptr(bson_t) options = BCON_NEW("limit", BCON_INT64((int64_t)query->limit));
    g_autoptr(mongoc_collection_t) collection =
        mc_mongoc.database_get_collection(mongo->database, table->name.ptr);
    g_autoptr(mongoc_cursor_t) cursor =
        mc_mongoc.collection_find_with_opts(collection, filter, options, NULL);
    for (const bson_t *document; mc_mongoc.cursor_next(cursor, &document);) {
        mc_arena_reset(query->arena);
        mc_row row = {table, mc_mongo_row(bytes_of(document), query->arena), -1, 0};
        if (!row.cells && query->reports)
            mc_reader_problem(database->reader, "%s: a document is damaged, or nested too deeply",
                              table->name.ptr);
        if (!mc_progress_add(0, error) || (row.cells && !query->take(&row, query->data, error)))
            return false;
    }
    bson_error_t failure;
    if (!mc_mongoc.cursor_error(cursor, &failure))
        return true;
    mc_mongo_fail(mongo, &failure, error);
    return mc_fail_in(error, "collection %s", table->name.ptr);
}

static void close_database(mc_database *database)
{
    mc_mongo *mongo = (mc_mongo *)database;
    mc_mongoc.database_destroy(mongo->database);
    mc_mongoc.client_destroy(mongo->client);
    mc_schema_free(database->schema);
    g_free(mongo);
}

static bool sample_row(const mc_row *row, void *schema, GError **error G_GNUC_UNUSED)
{
    mc_documents_sample(schema, (mc_table *)row->table, row->cells);
    return true;
}

/* A view has no documents of its own. A time series has, but they cannot be changed one by one. */
static void add_collection(mc_schema *schema, const bson_t *listed, const char *selection)
{
    const mc_value *about =
        mc_bson_parse(mc_arena_copy(schema->arena, bytes_of(listed)), schema->arena);
    mc_str name = mc_value_get_str(about, "name"), type = mc_value_get_str(about, "type");
    if (!name.len || mc_str_has_prefix(name, MC_STR("system.")) || mc_str_is(type, "view") ||
        !mc_mongo_is_selected(selection, name))
        return;
    mc_table *table = mc_documents_table(schema, name, MC_MONGO_KEY);
    table->own = (void *)mc_value_get(about, "options");
    table->kind = mc_str_is(type, "timeseries") ? MC_TABLE_VIEW : MC_TABLE_ORDINARY;
    ((mc_column *)table->key->pdata[0])->indexed = true;
}

static bool read_schema(mc_mongo *mongo, const char *selection, GError **error)
{
    mc_schema *schema = mongo->base.schema;
    g_autoptr(mongoc_cursor_t) cursor =
        mc_mongoc.database_find_collections_with_opts(mongo->database, NULL);
    for (const bson_t *listed; mc_mongoc.cursor_next(cursor, &listed);)
        add_collection(schema, listed, selection);
    bson_error_t failure;
    if (mc_mongoc.cursor_error(cursor, &failure))
        return mc_mongo_fail(mongo, &failure, error);
    for (mc_str rest = mc_str_of(selection), name; mc_str_next(&rest, ',', &name);) {
        if (!mc_schema_table(schema, name))
            return mc_fail(error, MC_ERROR_NOT_FOUND, "there is no collection %.*s",
                           MC_STR_ARG(name));
    }
    if (!schema->tables->len)
        return mc_fail(error, MC_ERROR_NOT_FOUND, "the server has no database %s with collections",
                       mc_mongoc.database_get_name(mongo->database));
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_row_query sample = {
        .take = sample_row, .data = schema, .arena = arena, .limit = MC_DOCUMENTS_SAMPLED};
    for (guint i = 0; i < schema->tables->len; i++) {
        /* A collection that is refused is reported when its turn comes. */
        g_autoptr(GError) refusal = NULL;
        if (!give_rows(&mongo->base, schema->tables->pdata[i], &sample, &refusal) &&
            mongo->base.lost) {
            g_propagate_error(error, g_steal_pointer(&refusal));
            return false;
        }
    }
    mc_schema_finish(schema);
    return true;
}

static mongoc_uri_t *uri_of(const mc_store *store, GError **error)
{
    g_autofree char *address = g_strndup(store->location, strcspn(store->location, "#"));
    bson_error_t failure;
    g_autoptr(mongoc_uri_t) uri = mc_mongoc.uri_new_with_error(address, &failure);
    const char *name = uri ? mc_mongoc.uri_get_database(uri) : NULL;
    if (!name || mc_mongo_is_own_database(mc_str_of(name))) {
        mc_fail(error, MC_ERROR_USAGE, "%s",
                !uri   ? failure.message
                : name ? "that database holds the server's users and settings, and is not read"
                       : "name a database, as in mongodb://HOST/DATABASE");
        return NULL;
    }
    const char *password = g_getenv(store->importer->password_variable);
    if (password && mc_mongoc.uri_get_username(uri))
        mc_mongoc.uri_set_password(uri, password);
    mc_mongoc.uri_set_option_as_int32(uri, MONGOC_URI_CONNECTTIMEOUTMS, mc_server_timeout() * 1000);
    mc_mongoc.uri_set_option_as_int32(uri, MONGOC_URI_SOCKETTIMEOUTMS, mc_server_timeout() * 1000);
    return g_steal_pointer(&uri);
}

mc_database *mc_mongo_open(const mc_store *store, const mc_file *file G_GNUC_UNUSED,
                           bool to_change G_GNUC_UNUSED, GError **error)
{
    static const mc_engine engine = {.rows = give_rows,
                                     .can_change = mc_mongo_can_change,
                                     .change = mc_mongo_change,
                                     .close = close_database,
                                     .return_caveat = COMES_LAST,
                                     .remote = true};
    if (!mc_mongoc_load(error))
        return NULL;
    g_autoptr(mongoc_uri_t) uri = uri_of(store, error);
    if (!uri)
        return NULL;
    bson_error_t failure;
    mongoc_client_t *client = mc_mongoc.client_new_from_uri_with_error(uri, &failure);
    if (!client) {
        mc_fail(error, MC_ERROR_USAGE, "%s", failure.message);
        return NULL;
    }
    mc_mongoc.client_set_error_api(client, MONGOC_ERROR_API_VERSION_2);
    mc_mongo *mongo = g_new(mc_mongo, 1);
    *mongo = (mc_mongo){.base = {.engine = &engine,
                                 .schema = mc_schema_new(MC_DIALECT_DOCUMENTS),
                                 .products = &mc_all_products},
                        .client = client,
                        .database = mc_mongoc.client_get_default_database(client)};
    g_autoptr(mc_database) database = &mongo->base;
    g_auto(mc_dump_scope) scope = mc_dump_scope_of(store->location);
    return read_schema(mongo, scope.selection, error) ? g_steal_pointer(&database) : NULL;
}
#endif
