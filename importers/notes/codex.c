/* Codex's memories: a folder of notes, of which memory_summary.md opens every session, and the
 * database beside it from which Codex writes them again. A block in the database is a copy of the
 * notes' blocks with its text, and a record of its own where there is none. */
#include "base/hash.h"
#include "base/path.h"
#include "importers/kit/payload.h"
#include "importers/kit/sqlite_store.h"
#include "importers/notes/codex_stage1.h"
#include "store/relation.h"
#include "text/regex.h"

/* What Codex shows the model that consolidates the notes. It is made anew each time. */
#define WORK_FILE "phase2_workspace_diff.md"

/* The content keys of the blocks that Codex itself puts into extensions/ad_hoc/instructions.md. */
#define OWN_TEXTS                                                                                  \
    "bd724121313f1e69 e2e9ba808340999c 1f4306372e5814fc 5ddf6ced8158f04d fe709bbc08a9dbfc "        \
    "cdebe5c208a93531 d955a5a0c9fad92a"

/* The folder of memories that a note is in, or NULL. */
static char *folder_of(const mc_source *source)
{
    static mc_regex within = {
        .expression = "^(.*/memories(?:_v\\d+)?)/(?:rollout_summaries/|(?:extensions|skills)/.+/)?"
                      "[^/]+\\.md$"};
    const mc_file *file = mc_source_file(source);
    mc_str match;
    if (!strstr(file->location, "/memories") ||
        !mc_regex_find(&within, mc_str_of(file->location), &match))
        return NULL;
    g_autofree char *folder = mc_str_dup(match);
    bool ours = mc_folder_has(folder, "rollout_summaries") ||
                mc_folder_has(folder, "memory_summary.md") ||
                mc_folder_has(folder, "raw_memories.md");
    return ours && !mc_source_has_store_in(source, folder) ? g_steal_pointer(&folder) : NULL;
}

static mc_bid probe(const mc_source *source)
{
    g_autofree char *folder = folder_of(source);
    return folder ? MC_BID_CERTAIN : MC_BID_NONE;
}

/* The number in a database's name rises with its schema. Before it had one of its own, the table
 * was in the database of threads, which is a log. */
static void claim(mc_store *store, const mc_source *source)
{
    g_autofree char *folder = folder_of(source), *home = g_path_get_dirname(folder);
    g_autofree char *pattern = g_strdup_printf("^%s_\\d+\\.sqlite$", strrchr(folder, '/') + 1);
    g_autoptr(GPtrArray) names = mc_file_list(home, NULL);

    mc_source_claim_folder(source, store, folder);
    mc_notes_claim(store, source, folder, MC_NOTES_ANY_DEPTH);
    for (guint i = names ? names->len : 0; i-- > 0;) {
        g_autofree char *path = g_build_filename(home, names->pdata[i], NULL);
        if (!g_regex_match_simple(pattern, names->pdata[i], G_REGEX_RAW, 0) ||
            mc_source_has_store_in(source, path))
            continue;
        const mc_source *database = mc_source_at(source, path);
        if (mc_codex_is_database(database)) {
            mc_source_attach(database, store);
            return;
        }
    }
}

static const mc_file *database_of(const mc_store *store)
{
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        if (mc_file_name_is_outside(mc_str_of(file->name)) &&
            g_str_has_suffix(file->name, ".sqlite"))
            return file;
    }
    return NULL;
}

typedef struct {
    mc_arena *arena;
    GHashTable *origins; /* see mc_codex_origins() */
    GHashTable *holders; /* a content key -> GPtrArray of the mc_file that have such a block */
    const mc_file *file; /* being read, */
    mc_codex_origin own; /* and what its head says */
} reading;

/* The lines above a summary of a session, which hold nothing but names and paths. */
static bool take_head(reading *r, mc_str text)
{
    static mc_regex head = {.expression =
                                "^thread_id: ([\\w-]++)(?:\\n(?:updated_at|git_branch): \\S++|"
                                "\\n(?:rollout_path|cwd): (?:\\S++ ){0,3}+\\S++)*+$"};
    static mc_regex updated = {.expression = "\\nupdated_at: (\\S+)"};
    mc_str match;
    if (!mc_regex_find(&head, text, &match))
        return false;
    r->own.session = mc_arena_copy(r->arena, match);
    r->own.time = mc_regex_find(&updated, text, &match) ? mc_time_parse(match) : MC_TIME_NONE;
    return true;
}

static bool take_note(mc_reader *reader, const mc_block *block G_GNUC_UNUSED, mc_record *record,
                      void *data)
{
    reading *r = data;
    mc_str key = mc_content_key(record->text, reader->arena);
    if (take_head(r, record->text) || mc_is_one_of(key, OWN_TEXTS) || mc_str_is(record->text, "v1"))
        return false;

    const mc_codex_origin *origin =
        r->own.session.len ? &r->own : g_hash_table_lookup(r->origins, &key);
    if (origin) {
        record->session = origin->session;
        record->created = origin->time;
    }
    mc_str_lists_add(r->holders, key, r->file);
    return true;
}

/* Returns whether a note has the text. */
static bool tie_to_notes(const reading *r, mc_str text, mc_record *copy, mc_arena *arena)
{
    enum { MOST_ORIGINALS = 256 };
    mc_str key = mc_content_key(text, arena);
    const GPtrArray *files = g_hash_table_lookup(r->holders, &key);
    for (guint i = 0; files && i < MIN(files->len, MOST_ORIGINALS); i++)
        mc_copy_add_original(copy, mc_str_of(((const mc_file *)files->pdata[i])->name), key, false,
                             arena);
    return files;
}

static bool take_source(mc_reader *reader, const mc_block *block G_GNUC_UNUSED, mc_record *record,
                        void *data)
{
    record->state = MC_STATE_COPY;
    if (tie_to_notes(data, record->text, record, reader->arena))
        record->where = MC_STR("stage1_outputs");
    else
        record->state = MC_STATE_LIVE;
    return true;
}

static bool take_work(mc_reader *reader, const mc_block *block G_GNUC_UNUSED, mc_record *record,
                      void *data)
{
    g_autoptr(GString) added = g_string_new(NULL);
    for (mc_str rest = record->text, line; mc_str_next(&rest, '\n', &line);)
        g_string_append_c(mc_str_append(added, mc_str_skip(line, 1)), '\n');

    record->state = MC_STATE_COPY;
    record->where = MC_STR("work file");
    g_autoptr(GArray) blocks = mc_markdown_blocks(mc_str_of_string(added), false);
    for (guint i = 0; i < blocks->len; i++)
        tie_to_notes(data, mc_block_text(&g_array_index(blocks, mc_block, i), reader->arena),
                     record, reader->arena);
    return true;
}

static bool read_store(mc_reader *reader, GError **error)
{
    const mc_store *store = reader->store;
    const mc_file *database = database_of(store), *work = mc_store_file(store, MC_STR(WORK_FILE));
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GHashTable) origins = mc_codex_origins(database, arena), holders = mc_str_lists_new();
    reading r = {.arena = arena, .origins = origins, .holders = holders};

    for (guint i = 0; i < store->files->len; i++) {
        r.file = store->files->pdata[i];
        r.own = (mc_codex_origin){0};
        if (r.file != work && !mc_file_name_is_outside(mc_str_of(r.file->name)) &&
            !mc_notes_read(reader, r.file, take_note, &r, error))
            return false;
    }
    if (work && !mc_notes_read(reader, work, take_work, &r, error))
        return false;
    if (!database)
        mc_store_warn(reader->store, "the database from which Codex writes these notes again is "
                                     "not a part of this store, and a repair does not reach it");
    return !database || mc_codex_read_database(reader, database, take_source, &r, error) ||
           mc_reader_survive(reader, error);
}

/* The database comes first, so that Codex cannot write a note back from it after a crash. */
static bool apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    g_autoptr(GArray) notes = g_array_new(FALSE, FALSE, sizeof *edits);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof *edits);
    const mc_file *database = database_of(store);

    for (size_t i = 0; i < count; i++)
        g_array_append_vals(
            mc_file_name_is_outside(mc_edit_subject(&edits[i])->file) ? rows : notes, &edits[i], 1);
    if (rows->len && !database)
        return mc_fail(error, MC_ERROR_NOT_FOUND, "the database beside %s is gone", store->path);
    if (rows->len &&
        !mc_codex_edit_database(database, (mc_edit *)(void *)rows->data, rows->len, error))
        return false;
    return !notes->len ||
           mc_markdown_apply(store, (mc_edit *)(void *)notes->data, notes->len, error);
}

static bool reindex(mc_store *store, GError **error)
{
    return mc_text_reindex(store, error) && mc_sqlite_reindex(store, error);
}

static bool guard(const mc_store *store, mc_guards *guards, GError **error G_GNUC_UNUSED)
{
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        g_autofree char *folder = g_path_get_dirname(file->location);
        if (mc_file_name_is_outside(mc_str_of(file->name)))
            continue;
        mc_guard_path(guards, file->location);
        mc_guard_path(guards, folder);
    }
    if (database_of(store))
        mc_codex_guard_database(guards, database_of(store));
    mc_guard_caveat(guards, "sessions go on, and Codex draws memories from them after the thaw");
    return true;
}

const mc_importer mc_importer_codex = {
    .name = "codex",
    .probe = probe,
    .claim = claim,
    .read = read_store,
    .file_engine = &mc_sqlite_files,
    .apply = apply,
    .replaces_file = true,
    MC_MARKDOWN_SPLITS,
    .reword = mc_markdown_reword,
    .reindex = reindex,
    .guard = guard,
};
