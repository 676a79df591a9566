#include "recover/embed.h"
#include "format/http.h"
#include "format/json.h"
#include "format/json_out.h"

enum { ANSWER_SECONDS = 120 };

GBytes *mc_embed(const char *url, const char *model, mc_str text, GError **error)
{
    g_autofree char *endpoint =
        strstr(url, "/embeddings") ? g_strdup(url) : g_build_path("/", url, "embeddings", NULL);
    g_autoptr(GString) body = g_string_new("{");
    if (model)
        mc_json_put_text(body, "model", model);
    mc_json_begin_array(body, "input");
    mc_json_put_str(body, NULL, text);
    mc_json_end_array(body);
    mc_json_end_object(body);

    const char *key = g_getenv("MEMCASE_EMBED_KEY");
    g_autofree char *header = key ? g_strconcat("Authorization: Bearer ", key, NULL) : NULL;
    g_autoptr(GBytes) answer = mc_http_json(endpoint, header, body->str, ANSWER_SECONDS, error);
    if (!answer) {
        mc_fail_in(error, "the embeddings endpoint");
        return NULL;
    }
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *reply = mc_json_parse(mc_str_of_bytes(answer), arena, NULL);
    mc_str vector = mc_value_vector(mc_json_path(reply, "data[0].embedding", arena), arena);
    if (!vector.len)
        mc_fail(error, MC_ERROR_CORRUPT, "the embeddings endpoint's answer holds no vector");
    return vector.len ? g_bytes_new(vector.ptr, vector.len) : NULL;
}
