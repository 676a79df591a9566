#include "importers/notes/openclaw_origins.h"
#include "format/sqlite/sqlite.h"

#define MARKER MC_STR("openclaw-memory-promotion:")

typedef struct {
    mc_str source, session;
} origin;

struct mc_openclaw_origins {
    mc_arena *arena;
    GHashTable *entries; /* the key in a marker -> origin */
    GHashTable *files;   /* the name of an untrusted note -> origin */
    const origin *marked;
};

mc_openclaw_origins *mc_openclaw_origins_new(void)
{
    mc_openclaw_origins origins = {mc_arena_new(), mc_str_table_new(NULL), mc_str_table_new(NULL),
                                   NULL};
    return g_memdup2(&origins, sizeof origins);
}

void mc_openclaw_origins_free(mc_openclaw_origins *origins)
{
    g_hash_table_unref(origins->entries);
    g_hash_table_unref(origins->files);
    mc_arena_free(origins->arena);
    g_free(origins);
}

/* Of several rows with one key, the last counts. */
static void load(mc_sqlite *sqlite, const char *query, GHashTable *table, mc_arena *arena)
{
    g_autoptr(sqlite3_stmt) rows = mc_sqlite_prepare(sqlite, NULL, "%s", query);
    while (rows && sqlite3_step(rows) == SQLITE_ROW) {
        origin *one = mc_arena_alloc(arena, sizeof *one);
        *one = (origin){mc_arena_copy(arena, mc_sqlite_str(rows, 1)),
                        mc_arena_copy(arena, mc_sqlite_str(rows, 2))};
        g_hash_table_insert(table, mc_str_key(mc_sqlite_str(rows, 0)), one);
    }
}

void mc_openclaw_origins_load(mc_openclaw_origins *origins, const mc_file *database)
{
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_open(database->location, NULL);
    if (!sqlite)
        return;
    /* An entry that several sessions gave has the first untrusted one, or else the first. */
    if (mc_sqlite_has_table(sqlite, "memory_entry_origins"))
        load(sqlite,
             "SELECT entry_key, origin_class, session_id FROM memory_entry_origins "
             "ORDER BY origin_class = 'untrusted', observed_at DESC",
             origins->entries, origins->arena);
    /* Any other class is only the default for a file, and says nothing of its lines. */
    if (mc_sqlite_has_table(sqlite, "memory_index_chunk_provenance"))
        load(sqlite,
             "SELECT DISTINCT path, origin_class, NULL FROM memory_index_chunk_provenance JOIN "
             "memory_index_chunks ON chunk_id = id WHERE origin_class = 'untrusted'",
             origins->files, origins->arena);
}

static const origin *marked_by(const mc_openclaw_origins *origins, mc_str text)
{
    const char *at = mc_str_find(text, MARKER);
    mc_str rest = at ? mc_str_between(at + MARKER.len, mc_str_end(text)) : MC_STR_NONE;
    const char *end = at ? mc_str_find(rest, MC_STR("-->")) : NULL;
    mc_str key = end ? mc_str_trim(mc_str_between(rest.ptr, end)) : MC_STR_NONE;
    return end ? g_hash_table_lookup(origins->entries, &key) : NULL;
}

void mc_openclaw_origins_take(mc_openclaw_origins *origins, mc_record *record)
{
    const origin *known = record->position > 0 ? origins->marked : NULL;
    known = known ?: g_hash_table_lookup(origins->files, &record->file);
    origins->marked = marked_by(origins, record->text);
    if (known) {
        record->source = known->source;
        record->session = known->session.ptr ? known->session : record->session;
    }
}
