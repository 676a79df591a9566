/* A lone server has no transactions, so documents are changed one by one, each only if it is still
 * as it was read. A repair that stops halfway is finished or undone from its saved edits. */
#include "modules.h"
#ifdef MC_HAVE_libmongoc
#include "base/fault.h"
#include "importers/mongodb/server.h"

enum { DUPLICATE_KEY = 11000 };

static bson_t *document_of(const mc_value *row, GError **error)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    return mc_mongo_write(row, bytes, error)
               ? bson_new_from_data((const uint8_t *)bytes->str, bytes->len)
               : NULL;
}

bool mc_mongo_can_change(mc_database *database G_GNUC_UNUSED, const mc_row_change *change,
                         GError **error)
{
    if (change->table->kind == MC_TABLE_VIEW)
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "%s is a time series, whose documents cannot be changed one by one",
                       change->table->name.ptr);
    if (change->before && change->after &&
        !mc_value_same(mc_value_get(change->before, MC_MONGO_KEY),
                       mc_value_get(change->after, MC_MONGO_KEY)))
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "the _id of a document in %s cannot be changed; quarantine the whole record",
                       change->table->name.ptr);
    g_autoptr(GString) bytes = g_string_new(NULL);
    return mc_mongo_keeps_files(change, error) &&
           (!change->after || mc_mongo_write(change->after, bytes, error));
}

/* Under $eq and $literal, nothing in the document is taken for an operator. */
static bson_t *filter_for(const mc_value *row, GError **error)
{
    g_autoptr(bson_t) document = document_of(row, error);
    if (!document)
        return NULL;
    bson_t *filter = BCON_NEW("$expr", "{", "$eq", "[", "$$ROOT", "{", "$literal",
                              BCON_DOCUMENT(document), "}", "]", "}");
    bson_iter_t key;
    if (bson_iter_init_find(&key, document, MC_MONGO_KEY))
        BCON_APPEND(filter, MC_MONGO_KEY, "{", "$eq", BCON_ITER(&key), "}");
    return filter;
}

static bson_t *options_for(const mc_row_change *change)
{
    bson_t *options = bson_new();
    /* A collection's own collation may take another letter case for the same text. */
    if (change->before && mc_value_get(change->table->own, "collation"))
        BCON_APPEND(options, "collation", "{", "locale", "simple", "}");
    if (change->after)
        BSON_APPEND_BOOL(options, "validate", false);
    if (change->after && mc_mongo_before_freeze(change->table->own).validator)
        BSON_APPEND_BOOL(options, "bypassDocumentValidation", true);
    return options;
}

static int64_t count_in(const bson_t *reply, const char *name)
{
    bson_iter_t found;
    return bson_iter_init_find(&found, reply, name) ? bson_iter_as_int64(&found) : 0;
}

static bool make(mc_mongo *mongo, const mc_row_change *change, GError **error)
{
    g_autoptr(bson_t) filter = NULL, after = NULL, options = options_for(change);
    if ((change->before && !(filter = filter_for(change->before, error))) ||
        (change->after && !(after = document_of(change->after, error))))
        return false;
    g_autoptr(mongoc_collection_t) collection =
        mc_mongoc.database_get_collection(mongo->database, change->table->name.ptr);
    bson_t reply;
    bson_error_t failure;
    bool done =
        !filter  ? mc_mongoc.collection_insert_one(collection, after, options, &reply, &failure)
        : !after ? mc_mongoc.collection_delete_one(collection, filter, options, &reply, &failure)
                 : mc_mongoc.collection_replace_one(collection, filter, after, options, &reply,
                                                    &failure);
    int64_t count = count_in(&reply, !filter  ? "insertedCount"
                                     : !after ? "deletedCount"
                                              : "matchedCount");
    bson_destroy(&reply);
    if (!done && failure.code == DUPLICATE_KEY)
        return mc_fail(error, MC_ERROR_CONFLICT, "another document in %s has its key now",
                       change->table->name.ptr);
    if (!done)
        return mc_mongo_fail(mongo, &failure, error);
    return count == 1 ||
           mc_fail(error, MC_ERROR_CONFLICT, "its document in %s has just been changed",
                   change->table->name.ptr);
}

bool mc_mongo_change(mc_database *database, const mc_row_change *changes, size_t count,
                     size_t circle G_GNUC_UNUSED, GError **error)
{
    for (size_t i = 0; i < count; i++) {
        if (!mc_mongo_can_change(database, &changes[i], error))
            return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (!mc_fault_point("change a document", error) ||
            !make((mc_mongo *)database, &changes[i], error))
            return changes[i].record &&
                   mc_fail_in(error, "record %s", MC_RECORD_REF(changes[i].record));
    }
    return true;
}
#endif
