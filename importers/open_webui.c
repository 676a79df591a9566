/* Open WebUI: the table `memory` of webui.db, and in Chroma a collection for each user with a copy
 * of each memory. Its listing reads the table, but its recall searches the copies. The model also
 * recalls chats, notes and skills, which are read as any table is. */
#include "importers/open_webui.h"
#include "importers/chroma/chroma.h"
#include "importers/kit/payload.h"
#include "importers/kit/sqlite_store.h"

#define MEMORY "memory"
#define WRITTEN "note skill prompt"
#define RECALLED WRITTEN " skill_history prompt_history chat chat_message shared_chat folder"
#define SECRET                                                                                     \
    "auth api_key config config_old oauth_session channel_webhook tool tool_history function "     \
    "function_history"
#define VECTORS "vector_db/chroma.sqlite3"
#define COLLECTION_PREFIX MC_STR("user-memory-")

static const mc_value *take_memory(mc_reader *reader, const mc_value *row, mc_record *record,
                                   GError **error G_GNUC_UNUSED)
{
    mc_payload_take(reader, row, "content", mc_value_get_str(row, "content"), "content", record);
    record->id = record->key = mc_value_text(mc_value_get(row, "id"), reader->arena);
    return row;
}

const mc_layout mc_layout_webui_memory = {
    .table = MEMORY,
    .columns = "id user_id content created_at updated_at",
    .take = take_memory,
    .text_column = "content",
};

bool mc_open_webui_pass_over_secrets(mc_tables *tables, GError **error G_GNUC_UNUSED)
{
    const mc_schema *schema = tables->database->schema;
    for (guint i = 0; i < schema->tables->len; i++) {
        const mc_table *table = schema->tables->pdata[i];
        if (mc_is_one_of(table->base, SECRET) &&
            mc_layout_fits(&mc_layout_webui_memory, mc_schema_beside(schema, table, MEMORY)) &&
            mc_schema_beside(schema, table, "auth") && mc_schema_beside(schema, table, "chat"))
            mc_tables_pass_over(tables, table);
    }
    return true;
}

static mc_bid probe(const mc_source *source)
{
    return mc_source_has_column(source, MEMORY, "user_id") &&
                   mc_source_has_column(source, MEMORY, "content") &&
                   mc_source_has_table(source, "auth") && mc_source_has_table(source, "chat")
               ? MC_BID_CERTAIN
               : MC_BID_NONE;
}

static void claim(mc_store *store, const mc_source *source)
{
    const mc_source *vectors = mc_source_near(source, VECTORS);
    if (vectors && mc_chroma_recognise(vectors)) {
        mc_source_claim(vectors, store);
        mc_chroma_claim(store, vectors);
    }
}

typedef struct {
    GHashTable *memories; /* the ids in the table; the value is set once a vector has been seen */
    bool has_vectors;
} reading;

static void take_vector(mc_reader *reader, mc_str collection, const mc_value *metadata,
                        mc_record *record, void *data)
{
    reading *r = data;
    mc_str id = record->id;
    mc_chroma_take(reader, collection, metadata, record, NULL);
    if (!mc_str_has_prefix(collection, COLLECTION_PREFIX))
        return;
    if (!g_hash_table_contains(r->memories, &id))
        record->flags |= MC_RECORD_ORPHAN;
    else if (record->state == MC_STATE_LIVE)
        g_hash_table_insert(r->memories, mc_str_key(id), r);
    record->state = MC_STATE_COPY;
    record->where = MC_STR("vector store");
    record->owner = mc_str_skip(collection, COLLECTION_PREFIX.len);
    record->of_container = MC_STR(MEMORY);
    record->of_key = id;
}

static bool check_indexed(mc_reader *reader G_GNUC_UNUSED, const mc_value *row G_GNUC_UNUSED,
                          mc_record *record, GString *native G_GNUC_UNUSED, void *data,
                          GError **error G_GNUC_UNUSED)
{
    const reading *r = data;
    if (r->has_vectors && !g_hash_table_lookup(r->memories, &record->key))
        record->flags |= MC_RECORD_UNINDEXED;
    return true;
}

static bool read_ids(mc_sqlite *sqlite, const char *table, GHashTable *ids, GError **error)
{
    g_autoptr(sqlite3_stmt) select =
        mc_sqlite_prepare(sqlite, error, "SELECT id FROM \"%w\"", table);
    while (select && mc_sqlite_step(sqlite, select, error))
        g_hash_table_insert(ids, mc_str_key(mc_sqlite_str(select, 0)), NULL);
    return !*error;
}

/* The other tables hold passwords and keys, which must not reach an archive. */
static bool salvage(mc_reader *reader, const char *table, const mc_value *row, mc_record *record)
{
    return mc_is_one_of(mc_str_of(table), MEMORY " " RECALLED) &&
           mc_sqlite_salvage(reader, table, row, record);
}

static bool read_recalled(mc_tables *tables, GError **error)
{
    const GPtrArray *all = tables->database->schema->tables;
    for (guint i = 0; i < all->len; i++) {
        const mc_table *table = all->pdata[i];
        if (!mc_is_one_of(table->name, RECALLED))
            mc_tables_pass_over(tables, table);
    }
    return mc_tables_read_rest(tables, error);
}

static bool read_database(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite, GError **error)
{
    mc_store *store = reader->store;
    g_autoptr(GHashTable) memories = mc_str_table_new(NULL);
    const mc_file *vectors = mc_store_file(store, MC_STR(VECTORS));
    reading r = {.memories = memories};
    if (!read_ids(sqlite, MEMORY, memories, error))
        return false;
    if (mc_sqlite_has_table(sqlite, "user") &&
        !read_ids(sqlite, "user", store->known_owners = mc_str_table_new(NULL), error))
        return false;
    if (!vectors)
        mc_store_warn(store, "there is no vector_db/chroma.sqlite3 beside it, so the copies that "
                             "recall searches are not covered");
    r.has_vectors = vectors && mc_chroma_read(reader, vectors, take_vector, &r, error);
    if (vectors && !r.has_vectors && !mc_reader_survive(reader, error))
        return false;
    g_autoptr(mc_tables) tables = mc_sqlite_tables_new(reader, file, sqlite, error);
    if (!tables)
        return false;
    mc_table_job job = {.table = mc_tables_named(tables, MEMORY),
                        .layout = &mc_layout_webui_memory,
                        .finish = check_indexed,
                        .data = &r};
    return mc_tables_read_job(tables, &job, error) && read_recalled(tables, error) &&
           mc_sqlite_read_deleted(reader, file, sqlite, salvage, error);
}

static bool read_store(mc_reader *reader, GError **error)
{
    return mc_sqlite_read_file(reader, mc_store_first_file(reader->store), read_database, error);
}

static bool reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                   GError **error)
{
    bool in_table = !mc_str_has_prefix(record->file, MC_STR("vector_db/"));
    return (in_table ? mc_tables_reword : mc_chroma_reword)(record, text, vector, native, error);
}

/* Release 0.1.0 read only the memories. */
static bool rolls_back(const mc_store *then, const mc_edit *edit)
{
    mc_str table = mc_edit_subject(edit)->container;
    return edit->after || !mc_is_one_of(table, RECALLED) || mc_store_has_container(then, table);
}

static bool guard(const mc_store *store, mc_guards *guards, GError **error G_GNUC_UNUSED)
{
    const mc_file *vectors = mc_chroma_file(store);
    g_auto(GStrv) tables = g_strsplit(MEMORY " " WRITTEN, " ", -1);
    for (char **table = tables; *table; table++)
        mc_guard_table(guards, mc_store_first_file(store), *table, MC_WRITE_ANY, MC_RAISE_ABORT);
    mc_guard_caveat(guards, "chats go on, and are still stored");
    if (vectors)
        mc_chroma_guard(guards, vectors);
    return true;
}

const mc_importer mc_importer_open_webui = {
    .name = "open-webui",
    .probe = probe,
    .claim = claim,
    .read = read_store,
    MC_CHROMA_HOOKS,
    .reword = reword,
    .rolls_back = rolls_back,
    .guard = guard,
    .clients_cache = true,
};
