#include "importers/neo4j/query.h"
#include "base/limits.h"
#include "format/http.h"
#include "format/json.h"
#include "format/json_out.h"
#include "store/server.h"

#define TYPED "application/vnd.neo4j.query"
enum { HTTP_PORT = 7474, HTTPS_PORT = 7473, ROW_DEPTH = 4 };

struct mc_cypher {
    char *url, *user;
    const char *password;
    char *transaction; /* its URL, while one is open */
    GPtrArray *idle;   /* of mc_http; a statement within another's row needs one of its own */
};

mc_cypher *mc_cypher_new(const mc_store *store, GError **error)
{
    g_autoptr(GUri) uri = g_uri_parse(store->location, G_URI_FLAGS_NONE, NULL);
    const char *scheme = uri ? g_uri_get_scheme(uri) : "";
    if (!g_str_has_prefix(scheme, "neo4j+http") || !g_uri_get_host(uri) || g_uri_get_query(uri) ||
        g_uri_get_fragment(uri)) {
        mc_fail(error, MC_ERROR_USAGE,
                "Neo4j is read through its HTTP API; write "
                "neo4j+https://[USER@]HOST[:PORT][/DATABASE]");
        return NULL;
    }
    const char *name = strlen(g_uri_get_path(uri)) > 1 ? g_uri_get_path(uri) + 1 : "neo4j";
    if (g_ascii_strcasecmp(name, "system") == 0) {
        mc_fail(error, MC_ERROR_USAGE,
                "that database holds the server's users and settings, and is not read");
        return NULL;
    }
    bool secure = g_str_has_suffix(scheme, "s");
    int port = g_uri_get_port(uri) > 0 ? g_uri_get_port(uri) : secure ? HTTPS_PORT : HTTP_PORT;
    g_autofree char *escaped = g_uri_escape_string(name, NULL, FALSE);
    g_autofree char *path = g_strdup_printf("/db/%s/query/v2", escaped);
    mc_cypher own = {.url = g_uri_join(G_URI_FLAGS_ENCODED_PATH, secure ? "https" : "http", NULL,
                                       g_uri_get_host(uri), port, path, NULL, NULL),
                     .password = g_getenv(store->importer->password_variable),
                     .idle = g_ptr_array_new_with_free_func((GDestroyNotify)mc_http_free)};
    own.user = own.password ? g_strdup(g_uri_get_userinfo(uri) ?: "neo4j") : NULL;
    return g_memdup2(&own, sizeof own);
}

/* An answer is {"data": {"values": [ROW, ...]}, ...}. Each row is cut out of it as it arrives. */
typedef struct {
    const mc_cypher_statement *statement;
    mc_arena *arena;
    GString *row, *rest;
    int depth;
    bool in_string, is_escaped, in_row;
} answer;

static bool not_neo4j(GError **error)
{
    return mc_fail(error, MC_ERROR_IO, "the answer is cut off, or is not Neo4j's");
}

static bool give_row(answer *a, GError **error)
{
    mc_arena_reset(a->arena);
    const mc_value *row = mc_json_parse(mc_str_of_string(a->row), a->arena, NULL);
    bool stopped = row && a->statement->take && !a->statement->take(row, a->statement->data, error);
    g_string_truncate(a->row, 0);
    return row ? !stopped : not_neo4j(error);
}

/* Whether a row begins or ends with this byte. */
static bool step(answer *a, char byte)
{
    if (a->in_string) {
        a->in_string = a->is_escaped || byte != '"';
        a->is_escaped = !a->is_escaped && byte == '\\';
        return false;
    }
    a->in_string = byte == '"';
    if (byte == '[' || byte == '{')
        return ++a->depth == ROW_DEPTH && byte == '[';
    return (byte == ']' || byte == '}') && a->depth-- == ROW_DEPTH && a->in_row;
}

/* The rest is left with an empty list of rows. */
static bool take_bytes(mc_str bytes, void *data, GError **error)
{
    answer *a = data;
    const char *start = bytes.ptr, *end = mc_str_end(bytes);
    for (const char *at = start; at < end; at++) {
        if (!step(a, *at))
            continue;
        mc_str_append(a->in_row ? a->row : a->rest, mc_str_between(start, at + a->in_row));
        start = at + a->in_row;
        if ((a->in_row = !a->in_row))
            g_string_truncate(a->rest, a->rest->len - (a->rest->str[a->rest->len - 1] == ','));
        else if (!give_row(a, error))
            return false;
    }
    mc_str_append(a->in_row ? a->row : a->rest, mc_str_between(start, end));
    return a->row->len + a->rest->len <= MC_MAX_RECORD_SIZE ||
           mc_fail(error, MC_ERROR_LIMIT, "a row is larger than the limit of %zu MiB",
                   MC_MAX_RECORD_SIZE / MC_MIB);
}

static bool judge(const mc_http_answer *reply, const mc_value *rest, GError **error)
{
    const mc_value *failure = mc_value_first(mc_value_get(rest, "errors"));
    mc_str message = mc_value_get_str(failure, "message");
    bool is_answered = reply->status / 100 == 2;
    if (failure)
        return mc_fail(error, is_answered || reply->status == 400 ? MC_ERROR_FAILED : MC_ERROR_IO,
                       "%.*s", MC_STR_ARG(message));
    if (!is_answered)
        return mc_fail(error, MC_ERROR_IO, "HTTP status %ld%s", reply->status,
                       reply->status == 404 ? "; this needs Neo4j 5.26 or later" : "");
    return mc_value_get(rest, "data") || mc_value_get_either(rest, "transaction", "bookmarks") ||
           not_neo4j(error);
}

static char *body_of(const mc_cypher_statement *statement)
{
    GString *body = g_string_new(NULL);
    mc_json_begin_object(body, NULL);
    if (statement->text)
        mc_json_put_text(body, "statement", statement->text);
    if (statement->parameters)
        mc_json_put_raw(body, "parameters", mc_str_of(statement->parameters));
    mc_json_end_object(body);
    return g_string_free(body, FALSE);
}

/* `transaction`, which may be NULL, gets the id of one that the answer names. */
static bool post(mc_cypher *cypher, const char *url, const mc_cypher_statement *statement,
                 char **transaction, GError **error)
{
    mc_http *http = cypher->idle->len ? g_ptr_array_steal_index(cypher->idle, cypher->idle->len - 1)
                                      : mc_http_new(error);
    if (!http)
        return false;
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GString) row = g_string_new(NULL), rest = g_string_new(NULL);
    g_autofree char *body = body_of(statement);
    answer a = {
        .statement = statement, .arena = statement->arena ?: arena, .row = row, .rest = rest};
    mc_http_request request = {
        .url = url,
        .headers = (const char *const[]){"Accept: " TYPED, "Content-Type: " TYPED, NULL},
        .body = body,
        .user = cypher->user,
        .password = cypher->password,
        .seconds = mc_server_timeout(),
        .take = take_bytes,
        .data = &a};
    mc_http_answer reply;
    bool whole = mc_http_get(http, &request, &reply, error);
    g_ptr_array_add(cypher->idle, http);
    if (!whole)
        return false;
    const mc_value *parsed =
        mc_json_parse(rest->len ? mc_str_of_string(rest) : mc_str_of(reply.complaint), arena, NULL);
    if (transaction)
        *transaction = mc_str_dup(mc_value_get_str(mc_value_get(parsed, "transaction"), "id"));
    return judge(&reply, parsed, error);
}

bool mc_cypher_run(mc_cypher *cypher, const mc_cypher_statement *statement, GError **error)
{
    return post(cypher, cypher->transaction ?: cypher->url, statement, NULL, error);
}

bool mc_cypher_begin(mc_cypher *cypher, GError **error)
{
    g_autofree char *url = g_strconcat(cypher->url, "/tx", NULL), *id = NULL;
    if (!post(cypher, url, &(mc_cypher_statement){0}, &id, error))
        return false;
    if (!id)
        return not_neo4j(error);
    g_autofree char *escaped = g_uri_escape_string(id, NULL, FALSE);
    cypher->transaction = g_strconcat(url, "/", escaped, NULL);
    return true;
}

bool mc_cypher_commit(mc_cypher *cypher, GError **error)
{
    g_autofree char *url = g_strconcat(cypher->transaction, "/commit", NULL);
    g_clear_pointer(&cypher->transaction, g_free);
    return post(cypher, url, &(mc_cypher_statement){0}, NULL, error);
}

void mc_cypher_free(mc_cypher *cypher)
{
    /* A statement that fails ends its transaction, and so frees its locks at once. */
    if (cypher->transaction)
        mc_cypher_run(cypher, &(mc_cypher_statement){.text = "RETURN 1 / 0"}, NULL);
    g_ptr_array_unref(cypher->idle);
    g_free(cypher->transaction);
    g_free(cypher->url);
    g_free(cypher->user);
    g_free(cypher);
}

/* Cypher reads \u escapes before all else, so a backslash is written as one of those. */
void mc_cypher_append_name(GString *out, mc_str name)
{
    g_string_append_c(out, '`');
    for (size_t i = 0; i < name.len; i++) {
        if (name.ptr[i] == '`' || name.ptr[i] == '\\')
            g_string_append(out, name.ptr[i] == '`' ? "``" : "\\u005C");
        else
            g_string_append_c(out, name.ptr[i]);
    }
    g_string_append_c(out, '`');
}
