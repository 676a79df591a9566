#include "modules.h"
#ifdef MC_HAVE_libmongoc
#include "importers/mongodb/server.h"

bool mc_mongo_fail(mc_mongo *mongo, const bson_error_t *failure, GError **error)
{
    mongo->base.lost |= failure->domain != MONGOC_ERROR_SERVER;
    return mc_fail(error, mongo->base.lost ? MC_ERROR_IO : MC_ERROR_FAILED, "%s", failure->message);
}

bool mc_mongo_run(mc_mongo *mongo, bson_t *command, GError **error)
{
    g_autoptr(bson_t) own = command;
    bson_error_t failure;
    return mc_mongoc.database_write_command_with_opts(mongo->database, own, NULL, NULL, &failure) ||
           mc_mongo_fail(mongo, &failure, error);
}
#endif
