#include "archive/snapshot/drift.h"
#include "archive/archive_private.h"
#include "archive/ledger/record_line.h"
#include "archive/registry.h"
#include "archive/snapshot/snapshot_private.h"

typedef struct {
    mc_drift shown;
    GString *files; /* as they were when this was worked out */
} cached;

typedef struct {
    mc_archive *archive;
    mc_drift *drift;
    mc_store *store;
    unsigned number;
    mc_index *index;
    mc_baseline baseline; /* a line's stamp is cleared once it has been met */
    uint32_t expected;
    mc_arena *arena;
} comparison;

static void free_edit(gpointer data)
{
    mc_edit *edit = data;
    mc_record_free((mc_record *)edit->before);
    mc_record_free((mc_record *)edit->after);
    g_free(edit);
}

static const mc_record *keep(const mc_record *record)
{
    if (!record)
        return NULL;
    mc_record lean = *record;
    lean.vector = lean.native = MC_STR_NONE;
    return mc_record_copy(&lean);
}

static void note(mc_drift *drift, const mc_record *before, const mc_record *after)
{
    drift->overflows |= g_hash_table_size(drift->edits) == MC_DRIFT_MOST;
    if (drift->overflows) {
        g_hash_table_remove_all(drift->edits);
        return;
    }
    mc_edit edit = {keep(before), keep(after)};
    g_hash_table_insert(drift->edits, mc_identity_key(mc_record_identity(mc_edit_subject(&edit))),
                        g_memdup2(&edit, sizeof edit));
}

static bool note_against(comparison *job, uint32_t number, const mc_record *after, GError **error)
{
    mc_record before;
    if (job->drift->overflows)
        return true;
    mc_arena_reset(job->arena);
    const mc_line *line = mc_baseline_line(&job->baseline, job->archive, number, error);
    if (!line || !mc_record_line_get(line, job->store, MC_WANT_NATIVE, job->arena, &before, error))
        return false;
    if (!after || !after->native.len || !mc_str_equal(before.native, after->native))
        note(job->drift, &before, after);
    return true;
}

static bool compare_record(const mc_record *record, void *data, GError **error)
{
    comparison *job = data;
    mc_stamp *stamps = job->baseline.stamps, stamp = mc_index_stamp(job->index, record);
    uint32_t line = job->expected;
    if (stamps[line] != stamp) {
        mc_identity identity = mc_record_identity(record);
        if (!mc_index_line(job->index, job->number, &identity, &line) ||
            !(stamps[line] & MC_STAMP_LIVE)) {
            note(job->drift, NULL, record);
            return true;
        }
    }
    bool same = stamps[line] == stamp;
    stamps[line] = MC_STAMP_ABSENT;
    job->expected = line + 1;
    return same || note_against(job, line, record, error);
}

static bool compare(comparison *job, GError **error)
{
    git_oid sheet;
    uint32_t end = mc_index_end(job->index, job->number);
    if (!mc_snapshot_sheet(job->archive, job->drift->since, job->number, &sheet, error) ||
        !mc_baseline_load(&job->baseline, job->archive, job->index, job->number, &sheet, error) ||
        !mc_store_read(job->store, MC_WANT_VECTOR | MC_WANT_NATIVE, compare_record, job, error))
        return false;
    for (uint32_t line = 0; job->store->status == MC_STATUS_OK && line < end; line++)
        if (job->baseline.stamps[line] & MC_STAMP_LIVE && !note_against(job, line, NULL, error))
            return false;
    return true;
}

static void describe_file(GString *out, mc_str name, int64_t size, mc_time changed)
{
    g_string_append_printf(mc_str_append(out, name), " %" G_GINT64_FORMAT " %s\n", size,
                           MC_TIME_TEXT(changed));
}

static GString *describe_now(const mc_store *store)
{
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        describe_file(out, mc_str_of(file->name), file->info.st_size,
                      file->info.st_ctim.tv_sec * MC_SECOND + file->info.st_ctim.tv_nsec / 1000);
    }
    return out;
}

static bool is_as_recorded(const GString *now, const mc_coverage *coverage)
{
    g_autoptr(GString) then = g_string_new(NULL);
    mc_value_each (file, mc_value_get(coverage->value, "files"))
        describe_file(then, mc_value_get_str(file, "name"), mc_value_get_integer(file, "size", 0),
                      mc_value_time(mc_value_get(file, "changed")));
    /* A server has no files to go by. */
    return now->len > 0 && g_string_equal(now, then);
}

static bool work_out(mc_archive *archive, mc_store *store, cached *result, GError **error)
{
    const GPtrArray *all = mc_snapshots(archive), *stores = mc_registry_stores(archive, error);
    const mc_registration *known = stores ? mc_registry_find(stores, store->name) : NULL;
    const mc_coverage *coverage = NULL;
    for (guint i = all->len; known && !result->shown.since && i-- > 0;) {
        if (!mc_snapshot_coverage(archive, all->pdata[i], known->number, &coverage, error))
            return false;
        if (coverage && coverage->status == MC_STATUS_OK)
            result->shown.since = all->pdata[i];
    }
    if (!result->shown.since || !store->importer || is_as_recorded(result->files, coverage))
        return stores != NULL;

    g_autoptr(mc_index) index = mc_index_open(archive, error);
    g_autoptr(mc_arena) arena = mc_arena_new();
    comparison job = {.archive = archive,
                      .drift = &result->shown,
                      .store = store,
                      .number = known->number,
                      .index = index,
                      .arena = arena};
    bool done = index && compare(&job, error);
    mc_baseline_clear(&job.baseline);
    return done;
}

static void free_cached(cached *result)
{
    g_hash_table_unref(result->shown.edits);
    g_string_free(result->files, TRUE);
    g_free(result);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cached, free_cached)

const mc_drift *mc_drift_of(mc_archive *archive, mc_store *store, GError **error)
{
    g_autofree char *key = g_strconcat("drift ", store->name, NULL);
    g_autoptr(cached) result = g_new0(cached, 1);
    result->shown.edits = mc_identity_table_new(free_edit);
    result->files = describe_now(store);
    const cached *known = g_datalist_get_data(&archive->derived, key);
    if (known && g_string_equal(known->files, result->files))
        return &known->shown;
    if (!work_out(archive, store, result, error))
        return NULL;
    g_datalist_set_data_full(&archive->derived, key, result, (GDestroyNotify)free_cached);
    return &g_steal_pointer(&result)->shown;
}
