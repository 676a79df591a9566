/* A database of MariaDB or MySQL, through MariaDB's connector. Its cells have the types that a dump
 * of it gives, and values reach the server only as the parameters of prepared statements. */
#pragma once
#include "importers/kit/tables.h"
#include <mysql.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MYSQL_RES, mysql_free_result)

#define MC_MARIA_FREEZE "memcase_freeze_"
/* A session in which this is set passes the freeze. */
#define MC_MARIA_PASS "@memcase_repair"

/* What the server says of a table, beside its definition. */
typedef struct {
    bool has_transactions, keeps_history;
    char *triggers[MC_ROW_DELETE + 1]; /* one of the database's own for each event, or NULL */
    char *outside_referrer;            /* a table of another database, or NULL */
} mc_maria_table;

typedef struct {
    mc_database base;
    MYSQL *conn;
    char *name;                   /* of the database */
    struct mc_sql_dump *declared; /* owns the schema */
    GHashTable *tables;           /* of mc_maria_table, by name */
    struct mc_maria_scan *scan;   /* the one that is under way, or NULL */
} mc_maria;

/* Unless `patient`, the server has mc_server_timeout() for each answer. */
mc_maria *mc_maria_connect(const mc_store *store, bool patient, GError **error);
void mc_maria_close(mc_maria *db);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_maria, mc_maria_close)

/* The same, and then runs `begin` unless it is NULL, and reads the schema. A URL may end in "#a,b"
 * to mean just those tables. */
mc_maria *mc_maria_open(const mc_store *store, const char *begin, bool patient, GError **error);

static inline const mc_maria_table *mc_maria_facts(const mc_maria *db, const mc_table *table)
{
    static const mc_maria_table unknown = {0};
    return g_hash_table_lookup(db->tables, table->name.ptr) ?: &unknown;
}

/* The mc_table of each that the user means and that could hold memory. */
GPtrArray *mc_maria_memory_tables(const mc_maria *db);

/* Appends a name, quoted. */
GString *mc_maria_append_name(GString *sql, mc_str name);
/* Appends a column as it is read: a FLOAT would lose digits. */
GString *mc_maria_append_column(GString *sql, const mc_column *column);

/* Sets `error` from the connection's last failure, and returns false. */
bool mc_maria_fail(mc_maria *db, GError **error);
/* For one statement that gives no rows. */
bool mc_maria_exec(mc_maria *db, const char *sql, GError **error);
MYSQL_RES *mc_maria_query(mc_maria *db, const char *sql, GError **error);
/* Runs `sql` with a mc_value of `cells` for each "?". Returns how many rows it matched or gave, or
 * -1. */
int64_t mc_maria_run(mc_maria *db, const char *sql, const GPtrArray *cells, GError **error);

/* The calls of an mc_engine. */
bool mc_maria_rows(mc_database *database, const mc_table *table, const mc_row_query *query,
                   GError **error);
bool mc_maria_can_change(mc_database *database, const mc_row_change *change, GError **error);
bool mc_maria_change(mc_database *database, const mc_row_change *changes, size_t count,
                     size_t circle, GError **error);

/* Hooks of the importer. */
bool mc_maria_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                     GError **error);
extern const mc_server_freezer mc_maria_freezer;
