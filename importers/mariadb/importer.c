#include "store/importer.h"
#include "modules.h"

/* SQLAlchemy's URLs name a driver too. */
#define NAMES                                                                                      \
    .name = "mariadb", .password_variable = "MYSQL_PWD",                                           \
    .schemes = "mysql mariadb mysql+pymysql mysql+mysqldb mysql+mysqlconnector mysql+aiomysql "    \
               "mysql+asyncmy mariadb+pymysql mariadb+mariadbconnector"

#ifdef MC_HAVE_libmariadb
#include "base/fault.h"
#include "importers/kit/assign.h"
#include "importers/mariadb/mariadb.h"

static mc_database *open_database(const mc_store *store, const mc_file *file G_GNUC_UNUSED,
                                  bool to_change, GError **error)
{
    return (mc_database *)mc_maria_open(
        store,
        to_change ? "START TRANSACTION READ WRITE"
                  : "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
        false, error);
}

static bool read_store(mc_reader *reader, GError **error)
{
    mc_database *database = open_database(reader->store, NULL, false, error);
    if (!database)
        return false;
    mc_file file = {.name = "", .path = reader->store->path};
    g_autoptr(mc_tables) tables = mc_tables_new(reader, &file, database);
    for (guint i = 0; i < database->schema->tables->len; i++) {
        const mc_table *table = database->schema->tables->pdata[i];
        if (!table->left_out && mc_maria_facts((mc_maria *)database, table)->keeps_history)
            mc_reader_problem(reader, "the earlier versions that table %s keeps were not read",
                              table->name.ptr);
    }
    return mc_tables_read_rest(tables, error);
}

/* It says in rows what has gone wrong. */
static bool rebuild(mc_maria *db, const mc_table *table, GError **error)
{
    g_autoptr(GString) sql = mc_maria_append_name(g_string_new("OPTIMIZE TABLE "), table->name);
    g_autoptr(MYSQL_RES) said = mc_maria_query(db, sql->str, error);
    for (MYSQL_ROW row; said && mysql_num_fields(said) == 4 && (row = mysql_fetch_row(said));) {
        if (row[2] && g_ascii_strcasecmp(row[2], "error") == 0)
            return mc_fail(error, MC_ERROR_FAILED, "%s", row[3] ?: "it was not rebuilt");
    }
    return said;
}

/* A table's file keeps the bytes of deleted rows until it is written anew. */
static bool reindex(mc_store *store, GError **error)
{
    g_autoptr(mc_maria) db = mc_maria_open(store, NULL, true, error);
    g_autoptr(GPtrArray) tables = db ? mc_maria_memory_tables(db) : NULL;
    for (guint i = 0; tables && i < tables->len; i++) {
        const mc_table *table = tables->pdata[i];
        if (!mc_fault_point("rewrite a table", error) || !rebuild(db, table, error))
            return mc_fail_in(error, "%s", table->name.ptr);
    }
    return tables;
}

const mc_importer mc_importer_mariadb = {
    NAMES,
    .read = read_store,
    .open_database = open_database,
    .apply = mc_tables_apply,
    .reword = mc_maria_reword,
    .assign = mc_tables_assign,
    .reindex = reindex,
    .freezer = &mc_maria_freezer,
    .out_of_reach = "old rows stay in the server's binary, redo and undo logs, and on any replica "
                    "that is behind",
};
#else
static bool refuse(mc_reader *reader G_GNUC_UNUSED, GError **error)
{
    return mc_fail(error, MC_ERROR_UNSUPPORTED,
                   "this memcase was built without libmariadb; install libmariadb-dev and build it "
                   "again");
}

const mc_importer mc_importer_mariadb = {NAMES, .read = refuse};
#endif
