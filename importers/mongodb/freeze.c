#include "modules.h"
#ifdef MC_HAVE_libmongoc
#include "importers/mongodb/server.h"

enum { FAILED_VALIDATION = 121 };

/* `value`, from mc_bson_parse(), may be NULL. */
static bson_t *document_of(const mc_value *value)
{
    return mc_value_is(value, MC_VALUE_OBJECT)
               ? bson_new_from_data((const uint8_t *)value->raw.ptr, value->raw.len)
               : bson_new();
}

static bool set_validation(mc_mongo *mongo, const mc_table *table, const bson_t *validator,
                           const char *level, const char *action, GError **error)
{
    return mc_mongo_run(mongo,
                        BCON_NEW("collMod", BCON_UTF8(table->name.ptr), "validator",
                                 BCON_DOCUMENT(validator), "validationLevel", BCON_UTF8(level),
                                 "validationAction", BCON_UTF8(action)),
                        error) ||
           mc_fail_in(error, "collection %s", table->name.ptr);
}

static bool guard(mc_mongo *mongo, const mc_table *table, GError **error)
{
    if (mc_mongo_before_freeze(table->own).validator)
        return true;
    /* Strings in BSON end with a NUL. */
    g_autofree char *note =
        g_strdup_printf(MC_MONGO_FREEZE_MARK "%s:%s",
                        mc_value_get_str(table->own, "validationLevel").ptr ?: "strict",
                        mc_value_get_str(table->own, "validationAction").ptr ?: "error");
    g_autoptr(bson_t) own = document_of(mc_value_get(table->own, "validator"));
    g_autoptr(bson_t) validator =
        BCON_NEW("$comment", BCON_UTF8(note), "$and", "[", BCON_DOCUMENT(own), "{", "$expr",
                 BCON_BOOL(false), "}", "]");
    return set_validation(mongo, table, validator, "strict", "error", error);
}

static bool prove(mc_mongo *mongo, const mc_table *table, GError **error)
{
    bson_oid_t id;
    bson_oid_init(&id, NULL);
    g_autoptr(bson_t) test = BCON_NEW(MC_MONGO_KEY, BCON_OID(&id));
    g_autoptr(mongoc_collection_t) collection =
        mc_mongoc.database_get_collection(mongo->database, table->name.ptr);
    bson_error_t failure;
    if (!mc_mongoc.collection_insert_one(collection, test, NULL, NULL, &failure))
        return failure.code == FAILED_VALIDATION || mc_mongo_fail(mongo, &failure, error);
    mc_mongoc.collection_delete_one(collection, test, NULL, NULL, NULL);
    return mc_fail(error, MC_ERROR_FAILED, "a test write to %s went through", table->name.ptr);
}

static bool lift(mc_mongo *mongo, const mc_table *table, GError **error)
{
    mc_mongo_validation before = mc_mongo_before_freeze(table->own);
    g_autoptr(bson_t) own = document_of(before.validator);
    g_autofree char *level = mc_str_dup(before.level), *action = mc_str_dup(before.action);
    return !before.validator ||
           set_validation(mongo, table, own, level ?: "strict", action ?: "error", error);
}

static bool freeze_one(mc_mongo *mongo, const mc_table *table, GError **error)
{
    return guard(mongo, table, error) && prove(mongo, table, error);
}

static bool each_collection(const mc_store *store,
                            bool (*act)(mc_mongo *mongo, const mc_table *table, GError **error),
                            GError **error)
{
    g_autoptr(mc_database) database = mc_mongo_open(store, NULL, true, error);
    for (guint i = 0; database && i < database->schema->tables->len; i++) {
        const mc_table *table = database->schema->tables->pdata[i];
        if (table->kind == MC_TABLE_ORDINARY && !act((mc_mongo *)database, table, error))
            return false;
    }
    return database;
}

static bool freeze(const mc_store *store, GError **error)
{
    return each_collection(store, freeze_one, error);
}

static bool thaw(const mc_store *store, GError **error)
{
    return each_collection(store, lift, error);
}

static bool is_frozen(const mc_store *store, int64_t *blocked G_GNUC_UNUSED)
{
    g_autoptr(mc_database) database = mc_mongo_open(store, NULL, false, NULL);
    for (guint i = 0; database && i < database->schema->tables->len; i++) {
        if (mc_mongo_before_freeze(((const mc_table *)database->schema->tables->pdata[i])->own)
                .validator)
            return true;
    }
    return false;
}

const mc_server_freezer mc_mongo_freezer = {
    .method = "validators",
    .caveat = "MongoDB refuses only inserts and updates: a client can still delete documents, "
              "write to time series, make new collections, or bypass validation",
    .freeze = freeze,
    .thaw = thaw,
    .is_frozen = is_frozen,
};
#endif
