#include "store/importer.h"
#include "modules.h"

#define NAMES                                                                                      \
    .name = "redis", .password_variable = "REDISCLI_AUTH", .user_may_be_password = true,           \
    .schemes = "redis rediss redis+unix valkey valkeys valkey+unix"

#ifdef MC_HAVE_hiredis
#include "importers/redis/server.h"

const mc_importer mc_importer_redis = {
    NAMES,
    .read = mc_redis_read,
    .can_apply = mc_redis_can_apply,
    .apply = mc_redis_apply,
    .reword = mc_redis_reword,
    .reindex = mc_redis_reindex,
    .freezer = &mc_redis_freezer,
    .out_of_reach =
        "old values stay in the server's dump.rdb and append-only file until a reindex, "
        "and in those of its replicas until they write them anew",
    .removal_caveat =
        "a hash goes with all its fields unless --excise can cut it. A set or list that names "
        "a removed key still names it, on which an application may fail; --replace-with keeps the "
        "key",
    .reindex_caveat = "the server will write its append-only file anew if it keeps one, and a "
                      "dump.rdb unless it surely has none, even without save points",
};
#else
static bool refuse(mc_reader *reader G_GNUC_UNUSED, GError **error)
{
    return mc_fail(
        error, MC_ERROR_UNSUPPORTED,
        "this memcase was built without hiredis; install libhiredis-dev and build it again");
}

const mc_importer mc_importer_redis = {NAMES, .read = refuse};
#endif
