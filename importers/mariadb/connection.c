#include "modules.h"
#ifdef MC_HAVE_libmariadb
#include "format/sqldump/dump.h"
#include "format/sqldump/mysql.h"
#include "importers/mariadb/mariadb.h"
#include "store/server.h"

#include <errmsg.h>
#include <mysqld_error.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MYSQL_STMT, mysql_stmt_close)

static bool fail_with(mc_maria *db, unsigned number, const char *said, GError **error)
{
    bool lost = (number >= CR_MIN_ERROR && number <= CR_MAX_ERROR) ||
                number == ER_CONNECTION_KILLED || number == ER_SERVER_SHUTDOWN;
    db->base.lost |= lost;
    /* The server's words for these quote the row. */
    if (number == ER_DUP_ENTRY)
        return mc_fail(error, MC_ERROR_CONFLICT, "another row has the same value in a unique key");
    if (number == ER_TRUNCATED_WRONG_VALUE || number == ER_TRUNCATED_WRONG_VALUE_FOR_FIELD)
        return mc_fail(error, MC_ERROR_CONFLICT, "a value does not fit the type of its column");
    bool locked = number == ER_LOCK_WAIT_TIMEOUT || number == ER_LOCK_DEADLOCK;
    return mc_fail(error,
                   lost     ? MC_ERROR_IO
                   : locked ? MC_ERROR_LOCKED
                            : MC_ERROR_FAILED,
                   "%s", said);
}

bool mc_maria_fail(mc_maria *db, GError **error)
{
    return fail_with(db, mysql_errno(db->conn), mysql_error(db->conn), error);
}

bool mc_maria_exec(mc_maria *db, const char *sql, GError **error)
{
    return mysql_query(db->conn, sql) == 0 || mc_maria_fail(db, error);
}

MYSQL_RES *mc_maria_query(mc_maria *db, const char *sql, GError **error)
{
    MYSQL_RES *result = mysql_query(db->conn, sql) == 0 ? mysql_store_result(db->conn) : NULL;
    if (!result)
        mc_maria_fail(db, error);
    return result;
}

static MYSQL_BIND binding_of(const mc_value *cell)
{
    if (!cell || cell->type == MC_VALUE_NULL)
        return (MYSQL_BIND){.buffer_type = MYSQL_TYPE_NULL};
    if (cell->type == MC_VALUE_INTEGER || cell->type == MC_VALUE_BOOL)
        return (MYSQL_BIND){.buffer_type = MYSQL_TYPE_LONGLONG, .buffer = (void *)&cell->integer};
    if (cell->type == MC_VALUE_REAL)
        return (MYSQL_BIND){.buffer_type = MYSQL_TYPE_DOUBLE, .buffer = (void *)&cell->real};
    return (MYSQL_BIND){.buffer_type =
                            cell->type == MC_VALUE_BYTES ? MYSQL_TYPE_LONG_BLOB : MYSQL_TYPE_STRING,
                        .buffer = (void *)(cell->text.ptr ?: ""),
                        .buffer_length = cell->text.len};
}

int64_t mc_maria_run(mc_maria *db, const char *sql, const GPtrArray *cells, GError **error)
{
    g_autoptr(MYSQL_STMT) statement = mysql_stmt_init(db->conn);
    g_autofree MYSQL_BIND *bound = g_new(MYSQL_BIND, cells->len + 1);
    if (!statement) {
        mc_maria_fail(db, error);
        return -1;
    }
    for (guint i = 0; i < cells->len; i++)
        bound[i] = binding_of(cells->pdata[i]);
    if (mysql_stmt_prepare(statement, sql, strlen(sql)) ||
        mysql_stmt_param_count(statement) != cells->len ||
        mysql_stmt_bind_param(statement, bound) || mysql_stmt_execute(statement) ||
        (mysql_stmt_field_count(statement) && mysql_stmt_store_result(statement))) {
        fail_with(db, mysql_stmt_errno(statement), mysql_stmt_error(statement), error);
        return -1;
    }
    return (int64_t)(mysql_stmt_field_count(statement) ? mysql_stmt_num_rows(statement)
                                                       : mysql_stmt_affected_rows(statement));
}

static bool is_local(const char *host)
{
    return !host || !*host || strcmp(host, "localhost") == 0 || strcmp(host, "::1") == 0 ||
           (g_str_has_prefix(host, "127.") && g_hostname_is_ip_address(host));
}

/* The connector's own default is plain text. */
static bool set_tls(MYSQL *conn, const char *host, GHashTable *options, GError **error)
{
    const char *mode = g_hash_table_lookup(options, "ssl_mode");
    const char *authority = g_hash_table_lookup(options, "ssl_ca");
    if (mode && g_ascii_strcasecmp(mode, "disabled") && g_ascii_strcasecmp(mode, "verify_identity"))
        return mc_fail(error, MC_ERROR_USAGE, "ssl_mode is either verify_identity or disabled");
    my_bool wanted =
        mode ? g_ascii_strcasecmp(mode, "disabled") != 0 : authority || !is_local(host);
    if (wanted)
        mysql_ssl_set(conn, g_hash_table_lookup(options, "ssl_key"),
                      g_hash_table_lookup(options, "ssl_cert"), authority, NULL, NULL);
    mysql_options(conn, MYSQL_OPT_SSL_ENFORCE, &wanted);
    mysql_options(conn, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &wanted);
    return true;
}

static void set_limits(MYSQL *conn, bool patient)
{
    unsigned seconds = (unsigned)mc_server_timeout(), never = 0;
    mysql_options(conn, MYSQL_OPT_CONNECT_TIMEOUT, &seconds);
    mysql_options(conn, MYSQL_OPT_WRITE_TIMEOUT, &seconds);
    if (!patient)
        mysql_options(conn, MYSQL_OPT_READ_TIMEOUT, &seconds);
    /* A server could otherwise ask for any of our files. */
    mysql_options(conn, MYSQL_OPT_LOCAL_INFILE, &never);
    mysql_options(conn, MYSQL_SET_CHARSET_NAME, "utf8mb4");
}

mc_maria *mc_maria_connect(const mc_store *store, bool patient, GError **error)
{
    g_autoptr(GUri) url = g_uri_parse(store->location, G_URI_FLAGS_ENCODED_QUERY, NULL);
    g_autoptr(GHashTable) options =
        url ? g_uri_parse_params(g_uri_get_query(url) ?: "", -1, "&", 0, NULL) : NULL;
    if (!options || strlen(g_uri_get_path(url)) < 2) {
        mc_fail(error, MC_ERROR_USAGE, "give the server as mysql://USER@HOST:PORT/DATABASE");
        return NULL;
    }
    g_autoptr(mc_maria) db = g_new(mc_maria, 1);
    *db = (mc_maria){.conn = mysql_init(NULL), .name = g_strdup(g_uri_get_path(url) + 1)};
    if (mc_mysql_is_servers_own(db->name)) {
        mc_fail(error, MC_ERROR_USAGE, "%s holds the server's users or settings, and is never read",
                db->name);
        return NULL;
    }
    const char *host = g_uri_get_host(url);
    set_limits(db->conn, patient);
    if (!set_tls(db->conn, host, options, error))
        return NULL;
    if (!mysql_real_connect(db->conn, host && *host ? host : NULL, g_uri_get_userinfo(url),
                            g_getenv("MYSQL_PWD"), db->name, (unsigned)MAX(g_uri_get_port(url), 0),
                            g_hash_table_lookup(options, "unix_socket"), CLIENT_FOUND_ROWS)) {
        mc_maria_fail(db, error);
        return NULL;
    }
    /* A value must read the same each time, go back as it was, and not be cut to fit. */
    bool ready =
        mc_maria_exec(db,
                      "SET time_zone = '+00:00', sql_quote_show_create = 1, sql_mode = "
                      "'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', "
                      "sql_select_limit = 18446744073709551615, sql_safe_updates = 0, "
                      "lock_wait_timeout = 10, innodb_lock_wait_timeout = 10, "
                      "net_write_timeout = 3600, " MC_MARIA_PASS " = 1",
                      error) &&
        mc_maria_exec(db, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", error);
    return ready ? g_steal_pointer(&db) : NULL;
}

void mc_maria_close(mc_maria *db)
{
    if (!db)
        return;
    mysql_close(db->conn);
    g_clear_pointer(&db->base.indexes, g_hash_table_unref);
    g_clear_pointer(&db->tables, g_hash_table_unref);
    mc_sql_dump_free(db->declared);
    g_free(db->name);
    g_free(db);
}

GString *mc_maria_append_name(GString *sql, mc_str name)
{
    g_string_append_c(sql, '`');
    for (size_t i = 0; i < name.len; i++)
        g_string_append_c(name.ptr[i] == '`' ? g_string_append_c(sql, '`') : sql, name.ptr[i]);
    return g_string_append_c(sql, '`');
}

GString *mc_maria_append_column(GString *sql, const mc_column *column)
{
    mc_maria_append_name(sql, column->name);
    return g_string_append(sql, g_strcmp0(column->type, "float") == 0 ? " + 0e0" : "");
}
#endif
