/* A Qdrant server, through its HTTP API. It is only read. */
#include "store/server.h"
#include "format/http.h"
#include "format/json.h"
#include "format/json_out.h"
#include "format/splice.h"
#include "importers/mem0/mem0.h"

enum { USUAL_PORT = 6333, PAGE_SIZE = 500 };

typedef struct {
    mc_reader *reader;
    const char *base, *header;
    mc_mem0_links *links;
} reading;

/* The member `result` of the answer, which is kept in `arena`. */
static const mc_value *ask(const reading *r, const char *path, const char *body, mc_arena *arena,
                           GError **error)
{
    g_autofree char *url = g_strconcat(r->base, path, NULL);
    g_autoptr(GBytes) answer = mc_http_json(url, r->header, body, mc_server_timeout(), error);
    if (!answer)
        return NULL;
    const mc_value *root =
        mc_json_parse(mc_arena_copy(arena, mc_str_of_bytes(answer)), arena, NULL);
    const mc_value *result = mc_value_get(root, "result");
    const mc_value *list = mc_value_get(result, body ? "points" : "collections");
    if (mc_value_is(list, MC_VALUE_ARRAY))
        return result;
    mc_fail(error, MC_ERROR_CORRUPT, "the answer is not Qdrant's");
    return NULL;
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return mc_str_compare((*(mc_value *const *)a)->name, (*(mc_value *const *)b)->name);
}

/* The server keeps named vectors in a hash map, and gives them in any order. */
static const mc_value *in_order(const mc_value *point, mc_arena *arena)
{
    const mc_value *named = mc_value_get(point, "vector");
    if (!mc_value_is(named, MC_VALUE_OBJECT) || named->count < 2)
        return point;
    g_autoptr(GPtrArray) vectors = g_ptr_array_new();
    mc_value_each (vector, named)
        g_ptr_array_add(vectors, (void *)vector);
    g_ptr_array_sort(vectors, compare_names);
    g_autoptr(GString) json =
        mc_str_append(g_string_new(NULL), mc_str_between(point->raw.ptr, named->raw.ptr));
    for (guint i = 0; i < vectors->len; i++)
        mc_str_append(g_string_append_c(json, i ? ',' : '{'),
                      mc_json_member_bytes(vectors->pdata[i]));
    mc_str_append(g_string_append_c(json, '}'),
                  mc_str_between(mc_str_end(named->raw), mc_str_end(point->raw)));
    return mc_json_parse(mc_arena_copy(arena, mc_str_of_string(json)), arena, NULL);
}

static bool emit_point(const reading *r, const char *collection, const mc_value *point,
                       GError **error)
{
    mc_reader *reader = r->reader;
    mc_arena_reset(reader->arena);
    point = in_order(point, reader->arena);
    mc_file file = {.name = "", .path = reader->store->path};
    mc_record record = mc_reader_record(reader, &file, mc_str_of(collection));
    mc_mem0_take_point(reader, point, &record);
    mc_mem0_link(r->links, mc_value_get(point, "payload"), &record);
    record.native = point->raw;
    return mc_reader_emit(reader, &record, mc_value_get(point, "payload"), error);
}

static bool read_collection(const reading *r, const char *name, GError **error)
{
    g_autofree char *escaped = g_uri_escape_string(name, NULL, FALSE);
    g_autofree char *path = g_strconcat("/collections/", escaped, "/points/scroll", NULL);
    g_autoptr(GString) offset = g_string_new("null"), body = g_string_new(NULL);
    g_autoptr(mc_arena) page = mc_arena_new();
    for (;; mc_arena_reset(page)) {
        mc_json_begin_object(g_string_truncate(body, 0), NULL);
        mc_json_put_raw(body, "offset", mc_str_of_string(offset));
        mc_json_put_int(body, "limit", PAGE_SIZE);
        mc_json_put_bool(body, "with_payload", true);
        mc_json_put_bool(body, "with_vector", r->reader->want & (MC_WANT_VECTOR | MC_WANT_NATIVE));
        mc_json_end_object(body);
        const mc_value *result = ask(r, path, body->str, page, error);
        /* A collection that is refused costs that collection; a lost connection, the store. */
        if (!result) {
            mc_fail_in(error, "collection %s", name);
            return (*error)->code != MC_ERROR_IO && mc_reader_survive(r->reader, error);
        }
        mc_value_each (point, mc_value_get(result, "points")) {
            if (!emit_point(r, name, point, error))
                return false;
        }
        const mc_value *next = mc_value_get(result, "next_page_offset");
        if (!next || next->type == MC_VALUE_NULL)
            return true;
        if (mc_str_equal(next->raw, mc_str_of_string(offset)))
            return mc_fail(error, MC_ERROR_CORRUPT, "collection %s: the server repeats a page",
                           name);
        mc_str_append(g_string_truncate(offset, 0), next->raw);
    }
}

/* In the order of their names, which puts memories before their entities. */
static bool list_collections(const reading *r, GPtrArray *names, GError **error)
{
    const mc_value *result = ask(r, "/collections", NULL, r->reader->arena, error);
    mc_value_each (collection, mc_value_get(result, "collections")) {
        mc_str name = mc_value_get_str(collection, "name");
        if (name.len && !mc_str_is(name, MC_MEM0_TELEMETRY))
            g_ptr_array_add(names, mc_str_dup(name));
    }
    g_ptr_array_sort(names, mc_compare_strings);
    return result;
}

static bool read_store(mc_reader *reader, GError **error)
{
    g_autoptr(GUri) uri = g_uri_parse(reader->store->location, G_URI_FLAGS_NONE, NULL);
    const char *key = g_getenv(reader->store->importer->password_variable);
    if (!uri || !g_uri_get_host(uri) || g_uri_get_userinfo(uri) || g_uri_get_query(uri))
        return mc_fail(error, MC_ERROR_USAGE, "write it as qdrants://HOST[:PORT][/COLLECTION]");
    bool secure = strcmp(g_uri_get_scheme(uri), "qdrants") == 0;
    int port = g_uri_get_port(uri) > 0 ? g_uri_get_port(uri) : USUAL_PORT;
    g_autofree char *base = g_uri_join(G_URI_FLAGS_NONE, secure ? "https" : "http", NULL,
                                       g_uri_get_host(uri), port, "", NULL, NULL);
    g_autofree char *header = key && *key ? g_strconcat("api-key: ", key, NULL) : NULL;
    g_autoptr(mc_mem0_links) links =
        mc_mem0_links_new(reader, NULL, strlen(g_uri_get_path(uri)) <= 1);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    reading r = {reader, base, header, links};
    if (strlen(g_uri_get_path(uri)) > 1)
        g_ptr_array_add(names, g_strdup(g_uri_get_path(uri) + 1));
    else if (!list_collections(&r, names, error))
        return false;
    for (guint i = 0; i < names->len; i++) {
        if (!read_collection(&r, names->pdata[i], error))
            return false;
    }
    return true;
}

const mc_importer mc_importer_qdrant_server = {
    .name = "qdrant-server",
    .schemes = "qdrant qdrants",
    .password_variable = "QDRANT_API_KEY",
    .read = read_store,
};
