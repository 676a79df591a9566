#include "store/importer.h"
#include "modules.h"

/* SQLAlchemy's URLs name a driver too. */
#define NAMES                                                                                      \
    .name = "postgres", .password_variable = "PGPASSWORD",                                         \
    .schemes = "postgresql postgres postgresql+psycopg postgresql+psycopg2 postgresql+asyncpg"

#ifdef MC_HAVE_libpq
#include "importers/kit/assign.h"
#include "importers/postgres/postgres.h"

static mc_database *open_database(const mc_store *store, const mc_file *file G_GNUC_UNUSED,
                                  bool to_change, GError **error)
{
    return (mc_database *)mc_pg_open(
        store,
        to_change ? "BEGIN READ WRITE"
                  : "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SAVEPOINT before",
        error);
}

static bool read_store(mc_reader *reader, GError **error)
{
    mc_pg *pg = (mc_pg *)open_database(reader->store, NULL, false, error);
    if (!pg)
        return false;
    mc_file file = {.name = "", .path = reader->store->path};
    g_autoptr(mc_tables) tables = mc_tables_new(reader, &file, &pg->base);
    if (!mc_tables_read_rest(tables, error))
        return false;
    int64_t large =
        pg->narrowed ? 0 : mc_pg_number(pg, "SELECT count(*) FROM pg_largeobject_metadata", error);
    if (large > 0)
        mc_reader_problem(reader,
                          "its large objects (%" G_GINT64_FORMAT
                          ") were not read; end the URL with #TABLE,TABLE to mean only those",
                          large);
    return large >= 0 && mc_pg_exec(pg, error, "COMMIT");
}

const mc_importer mc_importer_postgres = {
    NAMES,
    .read = read_store,
    .open_database = open_database,
    .apply = mc_tables_apply,
    .reword = mc_pg_reword,
    .assign = mc_tables_assign,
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
