/* LangChain's SQLiteCache: a model's answers by prompt. The answer is what is served again; the
 * prompt, into which memories are pasted, is further text of the same record. */
#include "format/json.h"
#include "importers/kit/payload.h"
#include "importers/kit/sqlite_store.h"

static const mc_value *take_answer(mc_reader *reader, const mc_value *row, mc_record *record,
                                   GError **error G_GNUC_UNUSED)
{
    mc_arena *arena = reader->arena;
    const mc_value *response = mc_value_get(row, "response"), *prompt = mc_value_get(row, "prompt");
    const mc_value *fields = mc_message_fields(mc_json_open(response, arena));
    if (fields)
        mc_message_take(fields, arena, record);
    if (!record->text.len) /* as old releases stored it */
        record->text = mc_value_str(response);
    record->kind = MC_STR("answer");
    record->source = MC_STR("assistant");
    mc_str asked = mc_prose_in(mc_json_open(prompt, arena), MC_STR_NONE, arena);
    record->other_text = mc_arena_join(arena, record->other_text, '\n', asked);

    /* The real key holds the prompt, and a key must hold no text. */
    mc_str request = mc_arena_join(arena, prompt->text, '\0', mc_value_get_str(row, "llm"));
    mc_str number = mc_value_text(mc_value_get(row, "idx"), arena);
    record->key = mc_arena_join(arena, mc_content_key(request, arena), '/', number);
    mc_reader_field(reader, record->container, MC_FIELD_TEXT, "response.kwargs.text");
    return row;
}

const mc_layout mc_layout_llm_cache = {
    .columns = "prompt llm idx response",
    .take = take_answer,
    .text_column = "response",
};

static mc_bid probe(const mc_source *source)
{
    /* The lowest bid of a product, since a cache may share another's file. */
    return mc_source_has_column(source, "full_llm_cache", "response") ? MC_BID_WEAK : MC_BID_NONE;
}

static void claim(mc_store *store, const mc_source *source G_GNUC_UNUSED)
{
    store->role = MC_ROLE_CACHE;
}

static bool guard(const mc_store *store, mc_guards *guards, GError **error)
{
    /* An error here would fail every request that misses the cache. */
    mc_guard_caveat(guards, "the application sees no error, and cached answers are still served");
    return mc_sqlite_guard_tables(guards, mc_store_first_file(store), "", MC_RAISE_IGNORE, error);
}

const mc_importer mc_importer_langchain_cache = {
    .name = "langchain-cache",
    .probe = probe,
    .claim = claim,
    .read = mc_sqlite_read_store,
    MC_SQLITE_HOOKS,
    .guard = guard,
};
