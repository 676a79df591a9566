#include "archive/snapshot/drift.h"
#include "archive/archive_private.h"
#include "archive/ledger/record_line.h"
#include "archive/registry.h"
#include "archive/snapshot/snapshot_private.h"
#include "base/hash.h"

typedef struct {
    mc_drift shown;
    uint64_t files; /* a hash of them, as they were when this was worked out */
} cached;

typedef struct {
    mc_archive *archive;
    mc_store *store;
    unsigned number;
    mc_index *index;
    mc_baseline baseline; /* a line's stamp is cleared once it has been met */
    uint32_t expected;
    mc_arena *arena;
    mc_drift_visitor visit;
    void *data;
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

static bool note(const mc_record *before, const mc_record *after, void *data,
                 GError **error G_GNUC_UNUSED)
{
    mc_drift *drift = data;
    drift->overflows |= g_hash_table_size(drift->edits) == MC_DRIFT_MOST;
    if (drift->overflows) {
        g_hash_table_remove_all(drift->edits);
        return true;
    }
    mc_edit edit = {keep(before), keep(after)};
    g_hash_table_insert(drift->edits, mc_identity_key(mc_record_identity(mc_edit_subject(&edit))),
                        g_memdup2(&edit, sizeof edit));
    return true;
}

static bool note_against(comparison *job, uint32_t number, const mc_record *after, GError **error)
{
    mc_record before;
    mc_arena_reset(job->arena);
    const mc_line *line = mc_baseline_line(&job->baseline, job->archive, number, error);
    if (!line || !mc_record_line_get(line, job->store, MC_WANT_NATIVE, job->arena, &before, error))
        return false;
    return (after && after->native.len && mc_str_equal(before.native, after->native)) ||
           job->visit(&before, after, job->data, error);
}

static bool compare_record(const mc_record *record, void *data, GError **error)
{
    comparison *job = data;
    mc_stamp *stamps = job->baseline.stamps, stamp = mc_index_stamp(job->index, record);
    uint32_t line = job->expected;
    if (stamps[line] != stamp) {
        mc_identity identity = mc_record_identity(record);
        if (!mc_index_line(job->index, job->number, &identity, &line) ||
            !(stamps[line] & MC_STAMP_LIVE))
            return job->visit(NULL, record, job->data, error);
    }
    bool same = stamps[line] == stamp;
    stamps[line] = MC_STAMP_ABSENT;
    job->expected = line + 1;
    return same || note_against(job, line, record, error);
}

static bool compare(comparison *job, const mc_coverage *since, GError **error)
{
    git_oid sheet;
    uint32_t end = mc_index_end(job->index, job->number);
    if (!mc_snapshot_sheet(job->archive, since, &sheet, error) ||
        !mc_baseline_load(&job->baseline, job->archive, job->index, job->number, &sheet, error) ||
        !mc_store_read(job->store, MC_WANT_VECTOR | MC_WANT_NATIVE | MC_WANT_NO_PARTICULARS,
                       compare_record, job, error))
        return false;
    for (uint32_t line = 0; job->store->status == MC_STATUS_OK && line < end; line++)
        if (job->baseline.stamps[line] & MC_STAMP_LIVE && !note_against(job, line, NULL, error))
            return false;
    return true;
}

bool mc_drift_each(mc_archive *archive, mc_store *store, const mc_coverage *since,
                   mc_drift_visitor visit, void *data, GError **error)
{
    if (!store->importer || mc_coverage_is_current(since, store))
        return true;
    g_autoptr(mc_index) index = mc_index_open(archive, error);
    g_autoptr(mc_arena) arena = mc_arena_new();
    comparison job = {.archive = archive,
                      .store = store,
                      .number = since->number,
                      .index = index,
                      .arena = arena,
                      .visit = visit,
                      .data = data};
    bool done = index && compare(&job, since, error);
    mc_baseline_clear(&job.baseline);
    return done;
}

static uint64_t hash_files(const mc_store *store)
{
    uint64_t hash = 0;
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        hash = mc_hash_chain(hash, mc_hash(mc_str_of(file->name)));
        hash = mc_hash_chain(hash, (uint64_t)file->info.st_size);
        hash = mc_hash_chain(hash, (uint64_t)mc_stat_time(file->info.st_ctim));
    }
    return hash;
}

static bool work_out(mc_archive *archive, mc_store *store, mc_drift *drift, GError **error)
{
    const GPtrArray *all = mc_snapshots(archive);
    if (!mc_registry_stores(archive, error))
        return false;
    for (guint i = all->len; i-- > 0;) {
        if (!mc_snapshot_stores(archive, all->pdata[i], error))
            return false;
        const mc_coverage *coverage = mc_snapshot_store(archive, all->pdata[i], store->name);
        if (coverage && coverage->status == MC_STATUS_OK) {
            drift->since = all->pdata[i];
            return mc_drift_each(archive, store, coverage, note, drift, error);
        }
    }
    return true;
}

static void free_cached(cached *result)
{
    g_hash_table_unref(result->shown.edits);
    g_free(result);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cached, free_cached)

const mc_drift *mc_drift_of(mc_archive *archive, mc_store *store, GError **error)
{
    GHashTable *by_name = g_datalist_get_data(&archive->derived, "drift");
    if (!by_name) {
        by_name =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)free_cached);
        g_datalist_set_data_full(&archive->derived, "drift", by_name,
                                 (GDestroyNotify)g_hash_table_unref);
    }
    const cached *known = g_hash_table_lookup(by_name, store->name);
    if (known && known->files == hash_files(store))
        return &known->shown;
    g_autoptr(cached) result = g_new0(cached, 1);
    result->shown.edits = mc_identity_table_new(free_edit);
    result->files = hash_files(store);
    if (!work_out(archive, store, &result->shown, error))
        return NULL;
    g_hash_table_insert(by_name, g_strdup(store->name), result);
    return &g_steal_pointer(&result)->shown;
}
