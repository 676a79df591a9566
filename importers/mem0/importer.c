/* Mem0 for Python, on local Qdrant or Chroma, and for JavaScript, on its own SQLite store. Local
 * Qdrant without Mem0 is read by the same code. */
#include "importers/chroma/chroma.h"
#include "importers/kit/payload.h"
#include "importers/mem0/mem0.h"
#include "os/file.h"

static bool is_history(const mc_source *source)
{
    return mc_source_has_column(source, "history", "memory_id") &&
           mc_source_has_column(source, "history", "old_memory");
}

static bool is_js_history(const mc_source *source)
{
    return mc_source_has_column(source, "memory_history", "memory_id") &&
           mc_source_has_column(source, "memory_history", "previous_value");
}

static bool is_js_vectors(const mc_source *source)
{
    return mc_source_has_column(source, "vectors", "payload") &&
           mc_source_has_table(source, "memory_migrations");
}

static bool is_points(const mc_source *source)
{
    return mc_source_has_column(source, "points", "point") &&
           mc_source_has_column(source, "points", "id") &&
           !mc_source_has_row(source, "SELECT 1 FROM pragma_table_info('points') WHERE cid > 1");
}

static mc_bid probe_qdrant(const mc_source *source)
{
    return is_points(source) ? MC_BID_LIKELY : MC_BID_NONE;
}

/* An emptied store must stay Mem0's, so that its records can be put back with their history. */
static mc_bid probe_python(const mc_source *source)
{
    if (is_points(source)) {
        bool foreign = mc_source_has_row(
            source,
            "SELECT 1 FROM (SELECT point FROM points LIMIT 8) HAVING count(*) AND NOT "
            "max(instr(point, CAST('hash' AS BLOB)) AND instr(point, CAST('data' AS BLOB)))");
        return foreign ? MC_BID_NONE : MC_BID_CERTAIN;
    }
    if (mc_chroma_recognise(source)) {
        bool ours =
            mc_source_has_row(source, "SELECT 1 FROM collections WHERE name LIKE 'mem0%'") ||
            mc_source_has_row(source,
                              "SELECT 1 FROM embedding_metadata h JOIN embedding_metadata d "
                              "USING (id) WHERE h.key = 'hash' AND h.string_value IS NOT NULL "
                              "AND d.key = 'data'") ||
            (mc_source_has_column(source, "collections", "schema_str") &&
             mc_source_has_row(source, "SELECT 1 FROM collections WHERE "
                                       "instr(schema_str, '\"text_lemmatized\":')"));
        return ours ? MC_BID_CERTAIN : MC_BID_NONE;
    }
    return is_history(source) ? MC_BID_WEAK : MC_BID_NONE;
}

static mc_bid probe_js(const mc_source *source)
{
    if (is_js_vectors(source))
        return MC_BID_CERTAIN;
    return is_js_history(source) && !is_history(source) ? MC_BID_WEAK : MC_BID_NONE;
}

/* Claims the databases that pass `test` in a folder given from that of `source`. */
static bool claim_among(mc_store *store, const mc_source *source, const char *relative,
                        bool (*test)(const mc_source *), bool just_one)
{
    g_autofree char *here = g_path_get_dirname(mc_source_file(source)->location);
    g_autofree char *folder = g_canonicalize_filename(relative, here);
    g_autoptr(GPtrArray) names = mc_file_list(folder, NULL);
    bool any = false;
    for (guint i = 0; names && i < names->len && !(any && just_one); i++) {
        const char *ending = strrchr(names->pdata[i], '.');
        if (!mc_is_one_of(mc_str_of(ending), ".db .sqlite .sqlite3"))
            continue;
        g_autofree char *path = g_build_filename(relative, names->pdata[i], NULL);
        const mc_source *near = mc_source_near(source, path);
        if (near && test(near)) {
            mc_source_claim(near, store);
            any = true;
        }
    }
    return any;
}

/* A collection is ROOT/collection/NAME/storage.sqlite. False for a file that lies otherwise. */
static bool claim_qdrant_folder(mc_store *store, const mc_source *source)
{
    g_autofree char *collections =
        g_canonicalize_filename("../..", mc_source_file(source)->location);
    g_autofree char *root = g_path_get_dirname(collections);
    g_autoptr(GPtrArray) names =
        g_str_has_suffix(collections, "/collection") ? mc_file_list(collections, NULL) : NULL;
    if (!names)
        return false;
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename("..", names->pdata[i], "storage.sqlite", NULL);
        mc_source_claim(mc_source_near(source, path), store);
    }
    mc_source_claim(mc_source_near(source, "../../meta.json"), store);
    mc_source_claim(mc_source_near(source, "../../.lock"), store);
    mc_source_claim_folder(source, store, root);
    return true;
}

static void claim_qdrant(mc_store *store, const mc_source *source)
{
    claim_qdrant_folder(store, source);
}

/* The history belongs to the store only where it lies in or beside the vectors' folder. From
 * further off it is a store of its own, or the two would span half the disk. */
static void claim_python(mc_store *store, const mc_source *source)
{
    if (mc_chroma_recognise(source)) {
        mc_chroma_claim(store, source);
        if (!claim_among(store, source, ".", is_history, true))
            claim_among(store, source, "..", is_history, true);
    } else if (is_points(source) && claim_qdrant_folder(store, source) &&
               !claim_among(store, source, "../..", is_history, true)) {
        claim_among(store, source, "../../..", is_history, true);
    }
}

static void claim_js(mc_store *store, const mc_source *source)
{
    if (!is_js_vectors(source))
        return;
    /* The entities are in a file named after the memories', which is made on first use. */
    const char *name = mc_source_file(source)->name;
    g_autoptr(GString) memories = g_string_new(strrchr(mc_source_file(source)->location, '/') + 1);
    g_string_replace(memories, "_entities.", ".", 1);
    g_autoptr(GString) entities = g_string_new(memories->str);
    g_string_replace(entities, ".db", "_entities.db", 1);
    mc_source_claim(
        mc_source_near(source, strstr(name, "_entities.") ? memories->str : entities->str), store);
    claim_among(store, source, ".", is_js_history, true);
    g_autofree char *folder = g_path_get_dirname(mc_source_file(source)->location);
    mc_source_claim_folder(source, store, folder);
}

typedef struct {
    const mc_file *file;
    mc_sqlite *sqlite;
    char *collection; /* NULL for a history */
    const char *table;
    const mc_layout *layout;
    mc_tables *tables;
} part;

static void free_part(void *data)
{
    part *p = data;
    mc_tables_free(p->tables);
    mc_sqlite_close(p->sqlite);
    g_free(p->collection);
    g_free(p);
}

static part describe(const mc_file *file, mc_sqlite *sqlite)
{
    if (mc_sqlite_has_table(sqlite, "points")) {
        g_autofree char *folder = g_path_get_dirname(file->location);
        char *name = strchr(file->name, '/') ? g_path_get_basename(folder) : g_strdup("points");
        return (part){file, sqlite, name, "points", &mc_layout_qdrant_points, NULL};
    }
    if (mc_sqlite_has_table(sqlite, "vectors")) {
        char *name = g_path_get_basename(file->name);
        name[strcspn(name, ".")] = '\0';
        return (part){file, sqlite, name, "vectors", &mc_layout_mem0_vectors, NULL};
    }
    if (mc_sqlite_has_table(sqlite, "memory_history"))
        return (part){file, sqlite, NULL, "memory_history", &mc_layout_mem0_js_history, NULL};
    return (part){file, sqlite, NULL, "history", &mc_layout_mem0_history, NULL};
}

/* Memories come before their entities, whose name begins the same, and the history last. */
static int compare_parts(const void *a, const void *b)
{
    const char *left = (*(part *const *)a)->collection, *right = (*(part *const *)b)->collection;
    return left && right ? strcmp(left, right) : !left - !right;
}

static bool open_parts(mc_reader *reader, const mc_file *chroma, GPtrArray *parts, GError **error)
{
    const GPtrArray *files = reader->store->files;
    for (guint i = 0; i < files->len; i++) {
        const mc_file *file = files->pdata[i];
        if (file == chroma || !(mc_file_is_sqlite(file) || g_str_has_suffix(file->name, ".sqlite")))
            continue;
        g_autoptr(mc_sqlite) sqlite = mc_sqlite_open(file->location, error);
        mc_tables *tables = sqlite ? mc_sqlite_tables_new(reader, file, sqlite, error) : NULL;
        if (!tables && (i == 0 || !mc_reader_survive(reader, error)))
            return false;
        if (tables) {
            part opened = describe(file, g_steal_pointer(&sqlite));
            opened.tables = tables;
            g_ptr_array_add(parts, g_memdup2(&opened, sizeof opened));
        }
    }
    g_ptr_array_sort(parts, compare_parts);
    return true;
}

static void take_from_chroma(mc_reader *reader, mc_str collection, const mc_value *metadata,
                             mc_record *record, void *links)
{
    if (mc_mem0_take(reader, metadata, record))
        mc_mem0_link(links, metadata, record);
    else
        mc_chroma_take(reader, collection, metadata, record, NULL);
}

static bool read_part(mc_reader *reader, const part *p, mc_mem0_links *links, GError **error)
{
    mc_table_job job = {.table = mc_tables_named(p->tables, p->table),
                        .layout = p->layout,
                        .container = mc_str_of(p->collection),
                        .finish = mc_mem0_link_row,
                        .data = links};
    const mc_table *said = mc_tables_named(p->tables, "messages");
    mc_table_job messages = {.table = mc_layout_fits(&mc_layout_mem0_messages, said) ? said : NULL,
                             .layout = &mc_layout_mem0_messages,
                             .finish = mc_mem0_link_row,
                             .data = links};
    bool copies = reader->want & MC_WANT_COPIES;
    bool wanted = p->collection ? strcmp(p->collection, MC_MEM0_TELEMETRY) != 0 : copies;
    if (!job.table)
        mc_reader_problem(reader, "%s has no table %s", p->file->path, p->table);
    mc_tables_pass_over(p->tables, job.table);
    mc_tables_pass_over(p->tables, messages.table);
    return (!wanted || mc_tables_read_job(p->tables, &job, error)) &&
           (!copies || mc_tables_read_job(p->tables, &messages, error)) &&
           mc_sqlite_read_rest(p->tables, p->sqlite, error) && mc_sqlite_finish(p->sqlite, error);
}

static bool read_store(mc_reader *reader, GError **error)
{
    const mc_file *chroma = mc_chroma_file(reader->store);
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(free_part);
    if (!open_parts(reader, chroma, parts, error))
        return false;
    const part *first = parts->len ? parts->pdata[0] : NULL;
    const part *last = parts->len ? parts->pdata[parts->len - 1] : NULL;
    bool has_memories =
        chroma || (first && first->collection && !g_str_has_suffix(first->collection, "_entities"));
    g_autoptr(mc_mem0_links) links = mc_mem0_links_new(
        reader, last && !last->collection ? last->tables->database : NULL, has_memories);
    if (chroma && !mc_chroma_read(reader, chroma, take_from_chroma, links, error))
        return false;
    for (guint i = 0; i < parts->len; i++) {
        if (!read_part(reader, parts->pdata[i], links, error))
            return false;
    }
    return true;
}

static bool reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                   GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    if (mc_chroma_saved(record, arena))
        return mc_chroma_change(record, mc_mem0_changes(text, arena), vector, native, error);
    return mc_tables_reword(record, text, vector, native, error);
}

static bool guard(const mc_store *store, mc_guards *guards, GError **error)
{
    const mc_file *chroma = mc_chroma_file(store);
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        if (file == chroma) {
            mc_chroma_guard(guards, file);
        } else if (mc_file_is_sqlite(file)) {
            /* After an ABORT Qdrant leaves its transaction open; after a ROLLBACK Mem0's history
             * fails to end its own. JavaScript notes an id in memory_migrations as it starts. */
            mc_guard_table(guards, file, "points", MC_WRITE_ANY, MC_RAISE_ROLLBACK);
            if (!mc_sqlite_guard_tables(guards, file, "points memory_migrations", MC_RAISE_ABORT,
                                        error))
                return false;
        }
        if (g_str_has_suffix(file->name, ".lock"))
            mc_guard_caveat(guards, "a running Qdrant client serves a refused write from its own "
                                    "memory until it is restarted");
    }
    mc_guard_caveat(guards, "reset() drops the tables, and the triggers with them");
    return true;
}

#define HOOKS .read = read_store, MC_CHROMA_HOOKS, .reword = reword, .guard = guard

const mc_importer mc_importer_mem0 = {
    .name = "mem0", .probe = probe_python, .claim = claim_python, HOOKS, .clients_cache = true};
const mc_importer mc_importer_mem0_js = {
    .name = "mem0-js", .probe = probe_js, .claim = claim_js, HOOKS};
const mc_importer mc_importer_qdrant = {
    .name = "qdrant", .probe = probe_qdrant, .claim = claim_qdrant, HOOKS, .clients_cache = true};
