#include "modules.h"
#ifdef MC_HAVE_libpq
#include "importers/postgres/postgres.h"
#include "store/server.h"

static bool fail_with(const mc_pg *pg, const PGresult *result, GError **error)
{
    const char *state = result ? PQresultErrorField(result, PG_DIAG_SQLSTATE) : NULL;
    /* Only the main message, since the details quote rows. */
    const char *said = result ? PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY) : NULL;
    said = said ? said : PQerrorMessage(pg->conn);
    bool lost = !state || PQstatus(pg->conn) != CONNECTION_OK || g_str_has_prefix(state, "57P");
    mc_error_code code = lost                            ? MC_ERROR_IO
                         : strcmp(state, "55P03") == 0   ? MC_ERROR_LOCKED
                         : g_str_has_prefix(state, "23") ? MC_ERROR_CONFLICT
                                                         : MC_ERROR_FAILED;
    return mc_fail(error, code, "%.*s", (int)strcspn(said, "\n"), said);
}

/* Waits for more from the server, and takes it in. */
static bool await(mc_pg *pg, GError **error)
{
    return mc_server_await(PQsocket(pg->conn), pg->patient, error) &&
           (PQconsumeInput(pg->conn) || fail_with(pg, NULL, error));
}

static PGresult *last_result(mc_pg *pg, GError **error)
{
    g_autoptr(PGresult) last = NULL;
    while (!last || PQresultStatus(last) != PGRES_COPY_OUT) {
        while (PQisBusy(pg->conn)) {
            if (!await(pg, error))
                return NULL;
        }
        PGresult *next = PQgetResult(pg->conn);
        if (!next)
            break;
        bool keep_first = last && PQresultStatus(last) == PGRES_FATAL_ERROR;
        PQclear(keep_first ? next : last);
        last = keep_first ? last : next;
    }
    if (last && PQresultStatus(last) != PGRES_FATAL_ERROR)
        return g_steal_pointer(&last);
    fail_with(pg, last, error);
    return NULL;
}

PGresult *mc_pg_query(mc_pg *pg, const char *sql, const GPtrArray *values, GError **error)
{
    bool sent = values ? PQsendQueryParams(pg->conn, sql, (int)values->len, NULL,
                                           (const char *const *)values->pdata, NULL, NULL, 0)
                       : PQsendQuery(pg->conn, sql);
    if (!sent)
        fail_with(pg, NULL, error);
    return sent ? last_result(pg, error) : NULL;
}

bool mc_pg_exec(mc_pg *pg, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sql = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(PGresult) result = mc_pg_query(pg, sql, NULL, error);
    return result;
}

int64_t mc_pg_number(mc_pg *pg, const char *sql, GError **error)
{
    g_autoptr(PGresult) result = mc_pg_query(pg, sql, NULL, error);
    return !result             ? -1
           : PQntuples(result) ? g_ascii_strtoll(PQgetvalue(result, 0, 0), NULL, 10)
                               : 0;
}

char *mc_pg_copy_line(mc_pg *pg, size_t *len, GError **error)
{
    char *line = NULL;
    int got;
    while ((got = PQgetCopyData(pg->conn, &line, true)) == 0) {
        if (!await(pg, error))
            return NULL;
    }
    if (got == -1)
        PQclear(last_result(pg, error));
    else if (got < 0)
        fail_with(pg, NULL, error);
    *len = (size_t)MAX(got, 0);
    return line;
}

static const char *setting(const PQconninfoOption *options, const char *keyword,
                           const char *variable)
{
    for (; options && options->keyword; options++) {
        if (strcmp(options->keyword, keyword) == 0 && options->val)
            return options->val;
    }
    return g_getenv(variable);
}

static bool is_local(const char *host)
{
    return !host || !*host ||
           (!strchr(host, ',') &&
            (strchr("/@", *host) || strcmp(host, "localhost") == 0 || strcmp(host, "::1") == 0 ||
             (g_str_has_prefix(host, "127.") && g_hostname_is_ip_address(host))));
}

/* libpq's own default takes any certificate, and falls back to plain text. */
static const char *default_ssl_mode(const char *url)
{
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    bool local = is_local(setting(options, "host", "PGHOST")) &&
                 is_local(setting(options, "hostaddr", "PGHOSTADDR")) &&
                 !setting(options, "service", "PGSERVICE");
    bool chosen = setting(options, "sslmode", "PGSSLMODE");
    PQconninfoFree(options);
    return local || chosen ? NULL : "verify-full";
}

static void note_warning(void *data, const PGresult *notice)
{
    mc_pg *pg = data;
    if (g_strcmp0(PQresultErrorField(notice, PG_DIAG_SEVERITY_NONLOCALIZED), "WARNING") == 0 &&
        !pg->warning)
        pg->warning = g_strdup(PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY));
}

static void clear_column(void *data)
{
    mc_pg_column *column = data;
    g_free(column->name);
    g_free(column->quoted);
    g_free(column->type);
}

static void free_table(void *data)
{
    mc_pg_table *table = data;
    g_array_unref(table->columns);
    g_free(table->name);
    g_free(table->quoted);
    g_free(table->schema);
    g_free(table->parent);
    g_free(table->parent_key);
    g_free(table);
}

/* A row for each column. Numbers, times and truths alone cannot be a memory, and nor can the tables
 * in which frameworks note their schema's version. */
static const char catalogue[] =
    "WITH named AS ("
    " SELECT c.oid, c.relkind, n.nspname, c.relname,"
    "  CASE n.nspname WHEN 'public' THEN '' ELSE n.nspname || '.' END || c.relname AS name"
    " FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"
    " WHERE c.relkind IN ('r', 'p', 'm') AND (c.relkind <> 'm' OR c.relispopulated)"
    "  AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'"
    "  AND c.relname !~ '^(_prisma_|django_|knex_|schema_|memory_|mem0_?)?migrations$'"
    "  AND NOT EXISTS (SELECT FROM pg_depend"
    "   WHERE objid = c.oid AND deptype = 'e' AND classid = 'pg_class'::regclass)"
    "  AND EXISTS (SELECT FROM pg_attribute JOIN pg_type t ON t.oid = atttypid"
    "   WHERE attrelid = c.oid AND attnum > 0 AND t.typcategory IN ('S', 'U', 'A', 'C')))"
    "SELECT t.name, format('%I.%I', t.nspname, t.relname), quote_ident(t.nspname), t.relkind,"
    " parent.name, parent.key, a.attname, quote_ident(a.attname), format_type(atttypid, atttypmod),"
    " EXISTS (SELECT FROM pg_constraint"
    "  WHERE conrelid = t.oid AND contype = 'p' AND a.attnum = ANY (conkey)),"
    " y.typcategory, y.typoutput = 'byteaout'::regproc,"
    " EXISTS (SELECT FROM pg_type e WHERE e.typoutput = 'byteaout'::regproc"
    "  AND e.typarray IN (y.oid, y.typbasetype)) "
    "FROM named t JOIN pg_attribute a"
    " ON a.attrelid = t.oid AND a.attnum > 0 AND NOT a.attisdropped AND a.attgenerated = '' "
    "JOIN pg_type y ON y.oid = a.atttypid "
    "LEFT JOIN LATERAL ("
    " SELECT p.name, (SELECT string_agg(attname, E'\\n' ORDER BY theirs)"
    "  FROM unnest(f.conkey, f.confkey) AS k (ours, theirs)"
    "  JOIN pg_attribute ON attrelid = t.oid AND attnum = ours) AS key"
    " FROM pg_constraint f JOIN named p ON p.oid = f.confrelid"
    " WHERE f.conrelid = t.oid AND f.confdeltype = 'c' ORDER BY f.conname LIMIT 1) parent ON true "
    "ORDER BY t.name COLLATE \"C\", a.attnum";

static char *cell(const PGresult *result, int row, int column)
{
    return PQgetisnull(result, row, column) ? NULL : g_strdup(PQgetvalue(result, row, column));
}

/* A URL may end in "#a,b" to mean just those tables. */
static bool list_tables(mc_pg *pg, const char *fragment, GError **error)
{
    g_auto(GStrv) wanted = fragment ? g_strsplit(fragment, ",", -1) : NULL;
    g_autoptr(PGresult) rows = mc_pg_query(pg, catalogue, NULL, error);
    mc_pg_table *table = NULL;
    for (int i = 0; rows && i < PQntuples(rows); i++) {
        if (wanted && !g_strv_contains((const char *const *)wanted, PQgetvalue(rows, i, 0)))
            continue;
        if (!table || strcmp(table->quoted, PQgetvalue(rows, i, 1)) != 0) {
            char kind = *PQgetvalue(rows, i, 3);
            table = g_new(mc_pg_table, 1);
            *table =
                (mc_pg_table){cell(rows, i, 0), cell(rows, i, 1),
                              cell(rows, i, 2), g_array_new(FALSE, FALSE, sizeof(mc_pg_column)),
                              kind == 'p',      kind == 'm',
                              cell(rows, i, 4), cell(rows, i, 5)};
            g_array_set_clear_func(table->columns, clear_column);
            g_ptr_array_add(pg->tables, table);
        }
        mc_pg_column column = {cell(rows, i, 6),
                               cell(rows, i, 7),
                               cell(rows, i, 8),
                               *PQgetvalue(rows, i, 9) == 't',
                               *PQgetvalue(rows, i, 10) == 'N',
                               *PQgetvalue(rows, i, 11) == 't',
                               *PQgetvalue(rows, i, 12) == 't'};
        g_array_append_val(table->columns, column);
    }
    for (char **name = wanted; rows && name && *name; name++) {
        if (!mc_pg_table_named(pg, mc_str_of(*name)))
            return mc_fail(error, MC_ERROR_NOT_FOUND, "it has no table %s that could hold text",
                           *name);
    }
    pg->narrowed = fragment;
    return rows;
}

mc_pg *mc_pg_open(const mc_store *store, const char *begin, GError **error)
{
    const char *fragment = strchr(store->location, '#');
    const char *rest = strchr(store->location, ':');
    g_autofree char *url = g_strdup_printf("postgresql%.*s", (int)strcspn(rest, "#"), rest);
    g_autofree char *timeout = g_strdup_printf("%d", mc_server_timeout());
    const char *const keywords[] = {"sslmode",          "connect_timeout", "dbname",
                                    "application_name", "client_encoding", NULL};
    const char *const values[] = {default_ssl_mode(url), timeout, url, "memcase", "UTF8", NULL};
    g_autoptr(mc_pg) pg = g_new(mc_pg, 1);
    *pg = (mc_pg){.conn = PQconnectdbParams(keywords, values, true),
                  .tables = g_ptr_array_new_with_free_func(free_table)};
    if (PQstatus(pg->conn) != CONNECTION_OK) {
        fail_with(pg, NULL, error);
        return NULL;
    }
    PQsetNoticeReceiver(pg->conn, note_warning, pg);
    /* No name of ours may resolve to the database's own code, no policy may hide rows in silence,
     * and a value must read the same each time. */
    bool ready =
        mc_pg_exec(pg, error,
                   "SET search_path = pg_catalog; SET row_security = off; SET timezone = 'UTC'; "
                   "SET datestyle = ISO; SET intervalstyle = postgres; SET bytea_output = hex; "
                   "SET extra_float_digits = 3; SET synchronize_seqscans = off; SET jit = off; "
                   "SET xmloption = content; SET array_nulls = on; "
                   "SET statement_timeout = 0; SET lock_timeout = '10s'; %s",
                   begin ? begin : "") &&
        list_tables(pg, fragment ? fragment + 1 : NULL, error);
    return ready ? g_steal_pointer(&pg) : NULL;
}

void mc_pg_close(mc_pg *pg)
{
    if (!pg)
        return;
    PQfinish(pg->conn);
    g_ptr_array_unref(pg->tables);
    g_free(pg->warning);
    g_free(pg);
}

const mc_pg_table *mc_pg_table_named(const mc_pg *pg, mc_str name)
{
    for (guint i = 0; i < pg->tables->len; i++) {
        if (mc_str_is(name, ((const mc_pg_table *)pg->tables->pdata[i])->name))
            return pg->tables->pdata[i];
    }
    return NULL;
}

bool mc_pg_has_column(const mc_pg_table *table, const char *name)
{
    for (guint i = 0; i < table->columns->len; i++) {
        if (strcmp(g_array_index(table->columns, mc_pg_column, i).name, name) == 0)
            return true;
    }
    return false;
}
#endif
