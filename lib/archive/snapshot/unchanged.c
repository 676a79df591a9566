/* Tells without reading a store that it is as a snapshot found it. */
#include "archive/ledger/record_line.h"
#include "archive/snapshot/snapshot_private.h"
#include "base/hash.h"
#include "store/stores.h"

/* A file system's clock moves in ticks, so a write that follows another closely may leave the same
 * times. One that keeps no fractions may tick every two seconds. */
enum { FINE_TICK = 10000, COARSE_TICK = 2 * MC_SECOND };

int64_t mc_store_reading(const mc_store *store)
{
    mc_sha256 sha;
    mc_sha256_init(&sha);
    mc_sha256_add_part(&sha, MC_STR(MC_VERSION));
    mc_sha256_add_part(&sha, mc_str_of(store->format));
    mc_sha256_add_part(&sha, mc_str_of(mc_role_name(store->role)));
    for (guint i = 0; store->map && i < store->map->specs->len; i++)
        mc_sha256_add_part(&sha, mc_str_of(store->map->specs->pdata[i]));
    mc_digest digest = mc_sha256_finish(&sha);
    int64_t number = 0;
    for (size_t i = 0; i < 4; i++)
        number = number << 8 | digest.bytes[i];
    return number;
}

static bool is_same_file(const mc_value *then, const mc_file *file, mc_time read_at,
                         mc_arena *arena)
{
    mc_time changed = mc_stat_time(file->info.st_ctim);
    return mc_str_is(mc_line_get_str(then, "name", arena), file->name) &&
           !mc_value_get(then, "written_meanwhile") &&
           mc_value_get_integer(then, "inode", -1) == (int64_t)(file->info.st_ino & INT64_MAX) &&
           mc_value_get_integer(then, "size", -1) == file->info.st_size &&
           mc_value_time(mc_value_get(then, "modified")) == mc_stat_time(file->info.st_mtim) &&
           mc_value_time(mc_value_get(then, "changed")) == changed &&
           changed + (file->info.st_ctim.tv_nsec ? FINE_TICK : COARSE_TICK) < read_at;
}

static bool is_current(const mc_coverage *coverage, const mc_value *line, const mc_store *store,
                       mc_arena *arena)
{
    if (!coverage || coverage->read_by->is_backup || !store->files->len ||
        mc_value_get_integer(line, "reading", -1) != mc_store_reading(store))
        return false;
    guint count = 0;
    mc_value_each (then, mc_value_get(line, "files"))
        if (count == store->files->len ||
            !is_same_file(then, store->files->pdata[count++], coverage->read_by->as_of, arena))
            return false;
    return count == store->files->len;
}

bool mc_coverage_is_current(const mc_coverage *coverage, const mc_store *store)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    return coverage && is_current(coverage, mc_coverage_value(coverage, arena), store, arena);
}

bool mc_snapshot_sift(mc_archive *archive, const GPtrArray *stores, bool only_clean, GPtrArray *due)
{
    const mc_snapshot *latest = mc_snapshot_latest(archive);
    const GPtrArray *covered = latest ? mc_snapshot_stores(archive, latest, NULL) : NULL;
    g_autoptr(GHashTable) left = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; covered && i < covered->len; i++)
        g_hash_table_insert(left, (char *)((mc_coverage *)covered->pdata[i])->name,
                            covered->pdata[i]);
    for (guint i = 0; i < stores->len; i++) {
        mc_store *store = stores->pdata[i];
        const mc_coverage *coverage = g_hash_table_lookup(left, store->name);
        g_autoptr(mc_arena) arena = mc_arena_new();
        const mc_value *line = coverage ? mc_coverage_value(coverage, arena) : NULL;
        if (!is_current(coverage, line, store, arena) ||
            (only_clean && (coverage->status != MC_STATUS_OK || mc_value_get(line, "rereads"))))
            g_ptr_array_add(due, mc_store_ref(store));
        else if (only_clean)
            mc_coverage_describe(coverage, line, store, arena);
        g_hash_table_remove(left, store->name);
    }
    return g_hash_table_size(left) == 0;
}

bool mc_snapshot_find_due(mc_archive *archive, const GPtrArray *stores, GPtrArray *due)
{
    return mc_snapshot_sift(archive, stores, false, due);
}
