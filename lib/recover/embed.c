#include "recover/embed.h"
#include "base/progress.h"
#include "format/http.h"
#include "format/json.h"
#include "format/json_out.h"

/* Hugging Face's text-embeddings-inference takes no more texts at once, unless it is told to. */
enum { ANSWER_SECONDS = 120, MOST_TEXTS = 32 };

static GBytes *ask(const char *url, const char *model, void *const *texts, guint count,
                   GError **error)
{
    g_autofree char *endpoint =
        strstr(url, "/embeddings") ? g_strdup(url) : g_build_path("/", url, "embeddings", NULL);
    g_autoptr(GString) body = g_string_new("{");
    if (model)
        mc_json_put_text(body, "model", model);
    mc_json_begin_array(body, "input");
    for (guint i = 0; i < count; i++)
        mc_json_put_str(body, NULL, *(const mc_str *)texts[i]);
    mc_json_end_array(body);
    mc_json_end_object(body);

    const char *key = g_getenv("MEMCASE_EMBED_KEY");
    g_autofree char *header = key ? g_strconcat("Authorization: Bearer ", key, NULL) : NULL;
    GBytes *answer = mc_http_json(endpoint, header, body->str, ANSWER_SECONDS, error);
    if (!answer)
        mc_fail_in(error, "the embeddings endpoint");
    return answer;
}

/* Adds none unless the answer has all `count`, in any order. */
static bool take_vectors(GBytes *answer, guint count, GPtrArray *vectors)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_str found[MOST_TEXTS] = {0};
    int64_t number = 0;
    mc_value_each (item,
                   mc_value_get(mc_json_parse(mc_str_of_bytes(answer), arena, NULL), "data")) {
        int64_t index = mc_value_get_integer(item, "index", number++);
        if (index >= 0 && index < count)
            found[index] = mc_value_vector(mc_value_get(item, "embedding"), arena);
    }
    for (guint i = 0; i < count; i++) {
        if (!found[i].len)
            return false;
    }
    for (guint i = 0; i < count; i++)
        g_ptr_array_add(vectors, g_bytes_new(found[i].ptr, found[i].len));
    return true;
}

GPtrArray *mc_embed(const char *url, const char *model, const GPtrArray *texts, GError **error)
{
    g_autoptr(GPtrArray) vectors = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    mc_progress_step(texts->len, "embedding");
    for (guint most = MOST_TEXTS; vectors->len < texts->len;) {
        guint count = MIN(most, texts->len - vectors->len);
        g_autoptr(GError) failure = NULL;
        g_autoptr(GBytes) answer = ask(url, model, texts->pdata + vectors->len, count, &failure);
        bool taken = answer && take_vectors(answer, count, vectors);
        if (!taken && count == 1) {
            if (failure)
                g_propagate_error(error, g_steal_pointer(&failure));
            else
                mc_fail(error, MC_ERROR_CORRUPT,
                        "the embeddings endpoint's answer holds no vector");
            return NULL;
        }
        /* Some endpoints take only one text at a time. */
        most = taken ? most : 1;
        if (!mc_progress_add(taken ? count : 0, error))
            return NULL;
    }
    return g_steal_pointer(&vectors);
}
