#include "store/importer.h"
#include "modules.h"

#define NAMES                                                                                      \
    .name = "mongodb", .password_variable = "MONGODB_PASSWORD", .schemes = "mongodb mongodb+srv"

#ifdef MC_HAVE_libmongoc
#include "importers/mongodb/server.h"

const mc_importer mc_importer_mongodb = {
    NAMES,
    .read = mc_documents_read,
    .open_database = mc_mongo_open,
    .apply = mc_tables_apply,
    .reword = mc_mongo_reword,
    .assign = mc_mongo_assign,
    .freezer = &mc_mongo_freezer,
    .out_of_reach = "old documents stay in the server's journal, oplog and free space until it "
                    "reuses them, and on any member that is behind",
};
#else
static bool refuse(mc_reader *reader G_GNUC_UNUSED, GError **error)
{
    return mc_fail(
        error, MC_ERROR_UNSUPPORTED,
        "this memcase was built without libmongoc; install libmongoc-dev and build it again");
}

const mc_importer mc_importer_mongodb = {NAMES, .read = refuse};
#endif
