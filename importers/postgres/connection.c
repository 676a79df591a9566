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

mc_pg *mc_pg_connect(const mc_store *store, const char *begin, GError **error)
{
    const char *rest = strchr(store->location, ':');
    g_autofree char *url = g_strdup_printf("postgresql%.*s", (int)strcspn(rest, "#"), rest);
    g_autofree char *timeout = g_strdup_printf("%d", mc_server_timeout());
    const char *const keywords[] = {"sslmode",          "connect_timeout", "dbname",
                                    "application_name", "client_encoding", NULL};
    const char *const values[] = {default_ssl_mode(url), timeout, url, "memcase", "UTF8", NULL};
    g_autoptr(mc_pg) pg = g_new(mc_pg, 1);
    *pg = (mc_pg){.conn = PQconnectdbParams(keywords, values, true)};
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
                   begin ? begin : "");
    return ready ? g_steal_pointer(&pg) : NULL;
}

void mc_pg_close(mc_pg *pg)
{
    if (!pg)
        return;
    PQfinish(pg->conn);
    g_clear_pointer(&pg->base.indexes, g_hash_table_unref);
    mc_schema_free(pg->base.schema);
    g_free(pg->warning);
    g_free(pg);
}

GString *mc_pg_append_name(GString *sql, mc_str name)
{
    g_string_append_c(sql, '"');
    for (size_t i = 0; i < name.len; i++)
        g_string_append_c(name.ptr[i] == '"' ? g_string_append_c(sql, '"') : sql, name.ptr[i]);
    return g_string_append_c(sql, '"');
}

guint mc_pg_add_parameter(GPtrArray *values, const mc_value *cell)
{
    char *text;
    if (mc_value_is(cell, MC_VALUE_BYTES)) {
        text = g_malloc(2 * cell->text.len + sizeof "\\x");
        mc_hex(cell->text.ptr, cell->text.len, g_stpcpy(text, "\\x"));
    } else {
        g_autoptr(mc_arena) arena = mc_arena_new();
        text = mc_str_dup(mc_value_text(cell, arena));
    }
    g_ptr_array_add(values, text);
    return values->len;
}
#endif
