#include "recover/backup/check.h"
#include "archive/snapshot/backup.h"
#include "base/progress.h"
#include "os/file.h"
#include "recover/backup/unpack.h"
#include "store/feed.h"

enum { MOST_HASHES = 1 << 22 };

/* The good records of one backup, as hashes. Past MOST_HASHES it keeps a sample: those that end in
 * `level` zero bits. */
typedef struct {
    const mc_check_result *result;
    GArray *hashes;
    unsigned level;
    GHashTable *stores; /* their names */
} census;

typedef struct {
    const mc_check_options *options;
    mc_check *check;
    census *newest, *clean;
} checking;

static void clear_census(gpointer data)
{
    census *all = data;
    g_array_unref(all->hashes);
    g_hash_table_unref(all->stores);
}

static void release_census(census *all)
{
    if (all)
        g_rc_box_release_full(all, clear_census);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(census, release_census)

static uint64_t hash_record(const mc_record *record)
{
    return mc_hash_chain(mc_hash(record->key), mc_hash(record->text));
}

static bool is_sampled(uint64_t hash, unsigned level)
{
    return (hash & ((UINT64_C(1) << level) - 1)) == 0;
}

static bool count_record(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    census *all = data;
    uint64_t hash = hash_record(record), *hashes = (uint64_t *)(void *)all->hashes->data;
    if (record->store->role == MC_ROLE_LOG)
        return true;
    if (all->hashes->len == MOST_HASHES) {
        guint kept = 0;
        all->level++;
        for (guint i = 0; i < MOST_HASHES; i++)
            if (is_sampled(hashes[i], all->level))
                hashes[kept++] = hashes[i];
        g_array_set_size(all->hashes, kept);
    }
    if (is_sampled(hash, all->level))
        g_array_append_val(all->hashes, hash);
    return true;
}

static void keep_if_newer(census **kept, census *all)
{
    if (*kept && (*kept)->result->as_of > all->result->as_of)
        return;
    release_census(*kept);
    *kept = g_rc_box_acquire(all);
}

static void free_file(gpointer data)
{
    mc_checked_file *file = data;
    g_free(file->path);
    g_free(file->location);
    g_free(file);
}

static void free_result(gpointer data)
{
    mc_check_result *result = data;
    mc_scan_result_free(result->found);
    g_ptr_array_unref(result->skipped);
    g_ptr_array_unref(result->files);
    g_free(result->path);
    g_free(result);
}

static void add_digest(mc_check_result *result, const char *path, const char *location)
{
    mc_checked_file file;
    if (!mc_file_digest(location, &file.sha256, NULL))
        return;
    file.path = g_strdup(path);
    file.location = strcmp(path, "-") == 0 ? NULL : g_canonicalize_filename(location, NULL);
    g_ptr_array_add(result->files, g_memdup2(&file, sizeof file));
}

static mc_check_result *scan_backup(checking *job, const char *path, const GPtrArray *stores,
                                    bool is_backup, GError **error)
{
    const char *from;
    mc_check_result *result = g_new0(mc_check_result, 1);
    *result = (mc_check_result){g_strdup(path),
                                is_backup,
                                is_backup ? mc_backup_time(path, mc_stores_modified(stores), &from)
                                          : MC_TIME_NONE,
                                NULL,
                                g_ptr_array_new_with_free_func(g_free),
                                g_ptr_array_new_with_free_func(free_file)};
    g_ptr_array_add(job->check->results, result);

    g_autoptr(census) all = g_rc_box_new(census);
    *all = (census){result, g_array_new(FALSE, FALSE, sizeof(uint64_t)), 0,
                    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    mc_scan_request options = {.matcher = job->options->matcher,
                               .strict = job->options->strict,
                               .good = is_backup ? count_record : NULL,
                               .good_data = all};
    if (!(result->found = mc_scan_stores(stores, &options, error)))
        return NULL;
    for (guint i = 0; i < stores->len; i++)
        g_hash_table_add(all->stores, g_strdup(((const mc_store *)stores->pdata[i])->name));
    if (is_backup && result->found->unread->len == 0)
        keep_if_newer(&job->newest, all);
    if (is_backup && result->found->verdict == MC_CHECK_CLEAN)
        keep_if_newer(&job->clean, all);
    return result;
}

static bool check_store(checking *job, mc_store *store, bool is_backup, GError **error)
{
    g_autoptr(GPtrArray) stores = g_ptr_array_new();
    g_ptr_array_add(stores, store);
    mc_check_result *result = scan_backup(job, store->path, stores, is_backup, error);
    for (guint i = 0; result && job->options->with_digests && i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        add_digest(result, file->path, file->location);
    }
    return result != NULL;
}

/* One at a time, so that only one is ever unpacked. */
static bool check_bundle(checking *job, const char *path, GError **error)
{
    const mc_check_options *given = job->options;
    mc_stage_options options = {given->importers, given->map, given->registered, NULL, true};
    g_autoptr(GError) failure = NULL;
    g_autoptr(mc_stage) stage = mc_stage_open(path, &options, &failure);
    if (!mc_progress_add(0, error))
        return false;
    if (!stage) {
        g_autoptr(mc_store) store = mc_store_new(path, path, MC_FORMAT_BUNDLE);
        mc_store_problem(store, MC_STATUS_UNREADABLE, "%s", failure->message);
        return check_store(job, store, true, error);
    }
    mc_check_result *result = scan_backup(job, path, stage->stores, true, error);
    if (result && given->with_digests)
        add_digest(result, path, stage->source);
    for (guint i = 0; result && i < stage->skipped->len; i++)
        g_ptr_array_add(result->skipped, g_strdup(stage->skipped->pdata[i]));
    return result != NULL;
}

typedef struct {
    const mc_list_matcher *matcher;
    mc_tally *held;
    unsigned level;
    int64_t lost;
} loss;

/* The low bits of a sample are all alike, which no table likes. */
static uint64_t spread(uint64_t hash)
{
    return mc_hash_chain(hash, 0);
}

static bool count_lost(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    loss *count = data;
    uint64_t hash = hash_record(record);
    count->lost += is_sampled(hash, count->level) && !mc_tally_get(count->held, spread(hash)) &&
                   !mc_list_matcher_conceals(count->matcher, record);
    return true;
}

static bool measure_loss(checking *job, GError **error)
{
    const mc_estate *registered = job->options->registered;
    g_autoptr(mc_tally) held = mc_tally_new();
    loss count = {job->options->matcher, held, job->clean->level, 0};
    g_autoptr(GPtrArray) replaced = g_ptr_array_new();
    for (guint i = 0; registered && i < registered->stores->len; i++) {
        mc_store *store = registered->stores->pdata[i];
        if (store->importer && store->role != MC_ROLE_LOG &&
            g_hash_table_contains(job->clean->stores, store->name))
            g_ptr_array_add(replaced, store);
    }
    if (replaced->len == 0 && job->newest == job->clean)
        return true;

    for (guint i = 0; i < job->clean->hashes->len; i++)
        mc_tally_add(held, spread(g_array_index(job->clean->hashes, uint64_t, i)));
    g_autoptr(mc_feed) feed = mc_feed_of_stores(replaced);
    if (!mc_feed_play(feed, MC_WANT_LIVE, count_lost, &count, error))
        return false;
    if (replaced->len == 0) {
        count.level = MAX(count.level, job->newest->level);
        job->check->lost_against = job->newest->result;
        for (guint i = 0; i < job->newest->hashes->len; i++) {
            uint64_t hash = g_array_index(job->newest->hashes, uint64_t, i);
            count.lost += is_sampled(hash, count.level) && !mc_tally_get(held, spread(hash));
        }
    }
    job->check->lost = count.lost << count.level;
    job->check->lost_is_estimate = count.level > 0;
    return true;
}

static int compare_results(gconstpointer a, gconstpointer b)
{
    const mc_check_result *left = *(mc_check_result *const *)a,
                          *right = *(mc_check_result *const *)b;
    if (left->is_backup != right->is_backup)
        return left->is_backup ? -1 : 1;
    return left->as_of != right->as_of ? (left->as_of < right->as_of ? -1 : 1)
                                       : strcmp(left->path, right->path);
}

mc_check *mc_check_stores(const GPtrArray *stores, const mc_check_options *options, GError **error)
{
    g_autoptr(mc_check) check = g_new0(mc_check, 1);
    check->results = g_ptr_array_new_with_free_func(free_result);
    check->skipped = g_ptr_array_new_with_free_func(g_free);
    check->lost = -1;
    checking job = {options, check, NULL, NULL};
    bool done = true;
    for (guint i = 0; done && i < stores->len; i++) {
        mc_store *store = stores->pdata[i];
        bool is_backup = store->role == MC_ROLE_BACKUP;
        if (strcmp(store->format, MC_FORMAT_BUNDLE) == 0) {
            done = check_bundle(&job, store->path, error);
            continue;
        }
        if (!options->registered ||
            mc_stores_find(options->registered->stores, store->name) != store)
            mc_backup_adopt(store, options->registered, options->map);
        done = check_store(&job, store, is_backup, error);
    }
    check->newest_clean = job.clean ? job.clean->result : NULL;
    done = done && (!job.clean || measure_loss(&job, error));
    release_census(job.clean);
    release_census(job.newest);
    g_ptr_array_sort(check->results, compare_results);
    return done ? g_steal_pointer(&check) : NULL;
}

mc_check *mc_check_paths(const char *const *paths, const mc_check_options *options, GError **error)
{
    g_autoptr(GPtrArray) named = g_ptr_array_new();
    for (const char *const *path = paths; *path; path++)
        if (strcmp(*path, "-") != 0)
            g_ptr_array_add(named, (gpointer)*path);
    g_ptr_array_add(named, NULL);
    mc_estate_options scan = {
        .importers = options->importers, .keep_packed = true, .exhaustive = true};
    g_autoptr(mc_estate) estate = mc_estate_scan((const char *const *)named->pdata, &scan, error);
    if (estate && g_strv_contains(paths, "-"))
        g_ptr_array_add(estate->stores, mc_store_new("-", "-", MC_FORMAT_BUNDLE));
    mc_check *check = estate ? mc_check_stores(estate->stores, options, error) : NULL;
    while (check && estate->skipped->len > 0)
        g_ptr_array_add(check->skipped, g_ptr_array_steal_index(estate->skipped, 0));
    return check;
}

void mc_check_free(mc_check *check)
{
    if (!check)
        return;
    g_ptr_array_unref(check->results);
    g_ptr_array_unref(check->skipped);
    g_free(check);
}

mc_check_verdict mc_check_worst(const mc_check *check)
{
    mc_check_verdict worst = MC_CHECK_CLEAN;
    for (guint i = 0; i < check->results->len; i++)
        worst = MAX(worst, ((const mc_check_result *)check->results->pdata[i])->found->verdict);
    return worst;
}
