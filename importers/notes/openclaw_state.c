#include "importers/notes/openclaw_state.h"
#include "format/json.h"
#include "format/textfile.h"
#include "importers/kit/payload.h"

#define ENTRIES "plugin_state_entries"
#define JOBS "cron_jobs"

bool mc_openclaw_is_state(const mc_source *source)
{
    return strcmp(mc_source_file(source)->name, MC_OPENCLAW_STATE) == 0 &&
           mc_source_has_column(source, ENTRIES, "value_json");
}

static const mc_value *take_entry(mc_reader *reader, const mc_value *row, mc_record *record,
                                  GError **error G_GNUC_UNUSED)
{
    if (!mc_str_is(mc_value_get_str(row, "plugin_id"), "memory-core"))
        return NULL;
    const mc_value *value =
        mc_value_get(mc_json_open(mc_value_get(row, "value_json"), reader->arena), "value");
    record->text = mc_value_str(mc_value_get_either(value, "snippet", "content"));
    if (!record->text.len)
        return NULL;
    record->where = mc_value_get_str(row, "namespace");
    record->key =
        mc_arena_join(reader->arena, record->where, '/', mc_value_get_str(row, "entry_key"));
    record->state = record->state == MC_STATE_LIVE ? MC_STATE_COPY : record->state;
    return row;
}

static const mc_value *take_job(mc_reader *reader, const mc_value *row, mc_record *record,
                                GError **error G_GNUC_UNUSED)
{
    const mc_value *job = mc_json_open(mc_value_get(row, "job_json"), reader->arena);
    record->text =
        mc_value_str(mc_value_get_either(mc_value_get(job, "payload"), "message", "text"));
    if (!record->text.len)
        return NULL;
    mc_reader_field(reader, MC_STR(JOBS), MC_FIELD_TEXT, "job_json.payload");
    record->id = mc_value_get_str(row, "job_id");
    record->key = mc_arena_join(reader->arena, mc_value_get_str(row, "store_key"), '/', record->id);
    record->kind = MC_STR("scheduled job");
    record->agent = mc_value_get_str(row, "agent_id");
    record->created = mc_value_time(mc_value_get(job, "createdAtMs"));
    return row;
}

static bool salvage(mc_reader *reader, const char *table, const mc_value *row, mc_record *record)
{
    mc_record found = *record;
    if (!(strcmp(table, ENTRIES) == 0 && take_entry(reader, row, &found, NULL)) &&
        !(strcmp(table, JOBS) == 0 && take_job(reader, row, &found, NULL)))
        return false;
    record->text = found.text;
    return true;
}

bool mc_openclaw_read_state(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                            GError **error)
{
    static const mc_layout entry_layout = {.take = take_entry}, job_layout = {.take = take_job};
    g_autoptr(mc_tables) tables = mc_sqlite_tables_new(reader, file, sqlite, error);
    if (!tables)
        return false;
    mc_table_job jobs = {.table = mc_tables_named(tables, JOBS), .layout = &job_layout};
    mc_table_job entries = {.table = mc_tables_named(tables, ENTRIES), .layout = &entry_layout};
    return mc_tables_read_job(tables, &jobs, error) &&
           (!(reader->want & MC_WANT_COPIES) || mc_tables_read_job(tables, &entries, error)) &&
           mc_sqlite_read_deleted(reader, file, sqlite, salvage, error);
}

/* NULL if the note cannot be read. */
static char *hash_note(const mc_store *store, const char *name)
{
    g_autofree char *location = mc_store_locate(store, mc_str_of(name));
    g_autoptr(mc_textfile) note = location ? mc_textfile_open(location, NULL) : NULL;
    return note ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, note->text.ptr,
                                                (gssize)note->text.len)
                : NULL;
}

GHashTable *mc_openclaw_hash_notes(const mc_store *store, const GArray *edits)
{
    GHashTable *hashes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (guint i = 0; i < edits->len; i++) {
        g_autofree char *name =
            mc_str_dup(mc_edit_subject(&g_array_index(edits, mc_edit, i))->file);
        if (!g_hash_table_contains(hashes, name))
            g_hash_table_insert(hashes, g_strdup(name), hash_note(store, name));
    }
    return hashes;
}

/* At its next write, OpenClaw would take a note with another hash than it has recorded for tampered
 * with, and keep all of it out of prompts. A note that had been changed already stays suspect. */
static bool carry_hash(mc_sqlite *sqlite, const char *name, const char *old, const char *new,
                       GError **error)
{
    return !old || !new ||
           mc_sqlite_exec(sqlite, error,
                          "UPDATE " ENTRIES " SET value_json = replace(value_json, %Q, %Q) "
                          "WHERE plugin_id = 'core:memory-artifact-provenance' AND "
                          "CASE WHEN json_valid(value_json) THEN "
                          "json_extract(value_json, '$.relativePath') = %Q END",
                          old, new, name);
}

bool mc_openclaw_edit_state(const mc_store *store, const mc_file *file, const mc_edit *edits,
                            size_t count, GHashTable *hashes, GError **error)
{
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_edit(file->location, error);
    if (!sqlite)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (mc_str_is(mc_edit_subject(&edits[i])->file, file->name) &&
            !mc_sqlite_apply_edit(sqlite, &edits[i], error))
            return false;
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, hashes);
    for (void *name, *old; g_hash_table_iter_next(&each, &name, &old);) {
        g_autofree char *new = hash_note(store, name);
        if (!carry_hash(sqlite, name, old, new, error))
            return false;
    }
    return mc_sqlite_commit(sqlite, error);
}
