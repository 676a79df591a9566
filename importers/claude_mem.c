/* claude-mem: observations and summaries of Claude Code's sessions in claude-mem.db, and in Chroma
 * a copy of each of their fields, which its search goes by. */
#include "importers/chroma/chroma.h"
#include "importers/kit/payload.h"
#include "importers/kit/sqlite_store.h"
#include "store/fields.h"

#define OBSERVATIONS "observations"
#define SUMMARIES "session_summaries"
#define PROMPTS "user_prompts"
#define SESSIONS "sdk_sessions"
#define VECTORS "chroma/chroma.sqlite3"
#define SUMMARY_TEXTS "request investigated learned completed next_steps notes"

static mc_bid probe(const mc_source *source)
{
    return mc_source_has_column(source, OBSERVATIONS, "narrative") &&
                   mc_source_has_column(source, OBSERVATIONS, "memory_session_id") &&
                   mc_source_has_column(source, SUMMARIES, "learned") &&
                   mc_source_has_column(source, SESSIONS, "content_session_id")
               ? MC_BID_CERTAIN
               : MC_BID_NONE;
}

static void claim(mc_store *store, const mc_source *source)
{
    const mc_source *vectors = mc_source_near(source, VECTORS);
    if (vectors && mc_chroma_recognise(vectors) &&
        !mc_source_has_store_in(source, mc_source_file(source)->location)) {
        mc_source_claim(vectors, store);
        mc_chroma_claim(store, vectors);
    }
}

static void take_common(mc_reader *reader, const mc_value *row, mc_record *record)
{
    record->id = record->key = mc_value_text(mc_value_get(row, "id"), reader->arena);
    record->owner = mc_value_get_str(row, "project");
    record->agent = mc_value_get_str(row, "agent_type");
    record->session = mc_value_get_str(row, "memory_session_id");
    record->created = mc_value_time(mc_value_get(row, "created_at"));
    mc_reader_field(reader, record->container, MC_FIELD_OWNER, "project");
    mc_reader_field(reader, record->container, MC_FIELD_SESSION, SESSIONS ".content_session_id");
    mc_reader_field(reader, record->container, MC_FIELD_CREATED, "created_at");
}

static void add_text(mc_record *record, mc_str text, GString *others)
{
    if (!record->text.len)
        record->text = text;
    else if (text.len && !mc_str_equal(text, record->text))
        mc_str_append(others->len ? g_string_append_c(others, '\n') : others, text);
}

static const mc_value *take_observation(mc_reader *reader, const mc_value *row, mc_record *record,
                                        GError **error G_GNUC_UNUSED)
{
    g_autoptr(GString) others = g_string_new(NULL);
    mc_str names = MC_STR("narrative text facts title subtitle");

    take_common(reader, row, record);
    for (mc_str name; mc_str_next(&names, ' ', &name);) {
        const mc_value *cell = mc_value_find(row, name);
        cell = cell && mc_str_is(name, "facts") ? mc_fields_open(cell, reader->arena) : cell;
        add_text(record, mc_value_str(cell), others);
        mc_value_each (fact, cell)
            add_text(record, mc_value_str(fact), others);
    }
    mc_str known = mc_arena_join(reader->arena, record->text, '\n', mc_str_of_string(others));
    add_text(record, mc_prose_in(mc_value_get(row, "metadata"), known, reader->arena), others);
    record->other_text = mc_arena_copy(reader->arena, mc_str_of_string(others));
    record->kind = mc_value_get_str(row, "type");
    mc_reader_field(reader, record->container, MC_FIELD_TEXT, "narrative");
    return record->text.len ? row : NULL;
}

static const mc_value *take_summary(mc_reader *reader, const mc_value *row, mc_record *record,
                                    GError **error G_GNUC_UNUSED)
{
    mc_value *texts = mc_value_new(reader->arena, MC_VALUE_OBJECT);
    take_common(reader, row, record);
    record->kind = MC_STR("summary");
    mc_value_each (cell, row)
        if (mc_is_one_of(cell->name, SUMMARY_TEXTS))
            mc_value_share(texts, cell->name, cell, reader->arena);
    return texts;
}

static const mc_value *take_session(mc_reader *reader, const mc_value *row, mc_record *record,
                                    GError **error G_GNUC_UNUSED)
{
    mc_value *texts = mc_value_new(reader->arena, MC_VALUE_OBJECT);
    take_common(reader, row, record);
    record->session = mc_value_get_str(row, "content_session_id");
    record->created = mc_value_time(mc_value_get(row, "started_at"));
    record->source = MC_STR("user");
    mc_value_each (cell, row)
        if (mc_is_one_of(cell->name, "user_prompt custom_title"))
            mc_value_share(texts, cell->name, cell, reader->arena);
    return texts;
}

/* Each table gives text. */
typedef struct {
    GHashTable *sessions; /* claude-mem's own id of a session -> Claude Code's */
    GHashTable *tools;    /* an observation's id -> the tool whose result it was made from */
} provenance;

/* An older schema may lack what `sql` names, and then tells nothing. */
static GHashTable *read_pairs(mc_sqlite *sqlite, const char *sql)
{
    GHashTable *pairs = mc_str_table_new(g_free);
    g_autoptr(GError) lack = NULL;
    g_autoptr(sqlite3_stmt) select = mc_sqlite_prepare(sqlite, &lack, "%s", sql);
    while (select && mc_sqlite_step(sqlite, select, &lack))
        g_hash_table_insert(pairs, mc_str_key(mc_sqlite_str(select, 0)),
                            mc_str_dup(mc_sqlite_str(select, 1)));
    return pairs;
}

static bool add_provenance(mc_reader *reader G_GNUC_UNUSED, const mc_value *row G_GNUC_UNUSED,
                           mc_record *record, GString *native G_GNUC_UNUSED, void *data,
                           GError **error G_GNUC_UNUSED)
{
    const provenance *p = data;
    const char *session = g_hash_table_lookup(p->sessions, &record->session);
    record->session = session ? mc_str_of(session) : record->session;
    if (mc_str_is(record->container, OBSERVATIONS))
        record->source = mc_str_of(g_hash_table_lookup(p->tools, &record->key));
    return true;
}

/* `data` is the set of the keys that the tables have, each after its table's name and a slash. */
static void take_vector(mc_reader *reader, mc_str collection, const mc_value *metadata,
                        mc_record *record, void *data)
{
    mc_arena *arena = reader->arena;
    mc_str type = mc_value_get_str(metadata, "doc_type");
    mc_str key = mc_value_text(mc_value_get(metadata, "sqlite_id"), arena);
    const char *table = mc_str_is(type, "observation")       ? OBSERVATIONS
                        : mc_str_is(type, "session_summary") ? SUMMARIES
                        : mc_str_is(type, "user_prompt")     ? PROMPTS
                                                             : NULL;

    mc_chroma_take(reader, collection, metadata, record, NULL);
    if (!table || !key.len)
        return;
    if (mc_str_is(type, "session_summary"))
        key = mc_arena_join(arena, key, '/', mc_value_get_str(metadata, "field_type"));
    mc_str place = mc_arena_join(arena, mc_str_of(table), '/', key);
    record->flags |= g_hash_table_contains(data, &place) ? 0 : MC_RECORD_ORPHAN;
    record->state = MC_STATE_COPY;
    record->where = MC_STR("vector store");
    record->owner = mc_value_get_str(metadata, "project");
    record->of_container = mc_str_of(table);
    record->of_key = key;
}

static bool read_vectors(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite, GError **error)
{
    g_autoptr(GString) sql = g_string_new("SELECT '" OBSERVATIONS "/' || id FROM " OBSERVATIONS);
    if (mc_sqlite_has_table(sqlite, PROMPTS))
        g_string_append(sql, " UNION ALL SELECT '" PROMPTS "/' || id FROM " PROMPTS);
    for (mc_str names = MC_STR(SUMMARY_TEXTS), name; mc_str_next(&names, ' ', &name);)
        g_string_append_printf(sql,
                               " UNION ALL SELECT '" SUMMARIES "/' || id || '/%.*s' FROM " SUMMARIES
                               " WHERE %.*s <> ''",
                               MC_STR_ARG(name), MC_STR_ARG(name));

    g_autoptr(GHashTable) keys = mc_str_table_new(NULL);
    g_autoptr(sqlite3_stmt) select = mc_sqlite_prepare(sqlite, error, "%s", sql->str);
    while (select && mc_sqlite_step(sqlite, select, error))
        g_hash_table_add(keys, mc_str_key(mc_sqlite_str(select, 0)));
    return !*error && mc_chroma_read(reader, file, take_vector, keys, error);
}

static bool read_database(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite, GError **error)
{
    static const mc_layout observation = {.take = take_observation},
                           summary = {.take = take_summary};
    const mc_file *vectors = mc_store_file(reader->store, MC_STR(VECTORS));
    if (vectors && !read_vectors(reader, vectors, sqlite, error) &&
        !mc_reader_survive(reader, error))
        return false;

    g_autoptr(GHashTable) sessions =
        read_pairs(sqlite, "SELECT memory_session_id, content_session_id FROM " SESSIONS);
    g_autoptr(GHashTable) tools = read_pairs(
        sqlite, "SELECT observation_id, 'tool ' || min(tool_name) FROM tool_uses GROUP BY 1");
    provenance p = {sessions, tools};
    g_autoptr(mc_tables) tables = mc_sqlite_tables_new(reader, file, sqlite, error);
    if (!tables)
        return false;
    mc_table_job observations = {.table = mc_tables_named(tables, OBSERVATIONS),
                                 .layout = &observation,
                                 .finish = add_provenance,
                                 .data = &p};
    mc_table_job summaries = {.table = mc_tables_named(tables, SUMMARIES),
                              .layout = &summary,
                              .by_cell = true,
                              .finish = add_provenance,
                              .data = &p};
    /* All of a session's memories would cascade with its row, so only the prompt is a record. */
    mc_table_job prompts = {.table = mc_tables_named(tables, SESSIONS),
                            .layout = &(mc_layout){.take = take_session},
                            .by_cell = true};
    return mc_tables_read_job(tables, &observations, error) &&
           mc_tables_read_job(tables, &summaries, error) &&
           mc_tables_read_job(tables, &prompts, error) &&
           mc_sqlite_read_rest(tables, sqlite, error);
}

static bool read_store(mc_reader *reader, GError **error)
{
    return mc_sqlite_read_file(reader, mc_store_first_file(reader->store), read_database, error);
}

static bool reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                   GError **error)
{
    bool is_vector = mc_str_is(record->file, VECTORS);
    return (is_vector ? mc_chroma_reword : mc_tables_reword)(record, text, vector, native, error);
}

static bool guard(const mc_store *store, mc_guards *guards, GError **error G_GNUC_UNUSED)
{
    const mc_file *vectors = mc_chroma_file(store);
    mc_guard_table(guards, mc_store_first_file(store), OBSERVATIONS, MC_WRITE_ANY, MC_RAISE_ABORT);
    mc_guard_table(guards, mc_store_first_file(store), SUMMARIES, MC_WRITE_ANY, MC_RAISE_ABORT);
    mc_guard_caveat(guards, "sessions and their prompts are still stored");
    if (vectors)
        mc_chroma_guard(guards, vectors);
    return true;
}

const mc_importer mc_importer_claude_mem = {
    .name = "claude-mem",
    .formerly = "sqlite",
    .probe = probe,
    .claim = claim,
    .read = read_store,
    MC_CHROMA_HOOKS,
    .reword = reword,
    .guard = guard,
};
