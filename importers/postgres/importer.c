#include "store/importer.h"
#include "modules.h"

/* SQLAlchemy's URLs name a driver too. */
#define NAMES                                                                                      \
    .name = "postgres", .password_variable = "PGPASSWORD",                                         \
    .schemes = "postgresql postgres postgresql+psycopg postgresql+psycopg2 postgresql+asyncpg"

#ifdef MC_HAVE_libpq
#include "importers/postgres/postgres.h"

const mc_importer mc_importer_postgres = {
    NAMES,
    .read = mc_pg_read,
    .can_apply = mc_pg_can_apply,
    .apply = mc_pg_apply,
    .reword = mc_pg_reword,
    .reindex = mc_pg_reindex,
    .freezer = &mc_pg_freezer,
    .out_of_reach =
        "old rows stay in the server's WAL and its archives, and on any replica that is "
        "behind; a reindex locks each table while it rewrites it",
};
#else
static bool refuse(mc_reader *reader G_GNUC_UNUSED, GError **error)
{
    return mc_fail(error, MC_ERROR_UNSUPPORTED,
                   "this memcase was built without libpq; install libpq-dev and build it again");
}

const mc_importer mc_importer_postgres = {NAMES, .read = refuse};
#endif
