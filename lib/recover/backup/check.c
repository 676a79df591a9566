#include "recover/backup/check.h"
#include "os/file.h"
#include "store/backup/counterpart.h"
#include "store/backup/unpack.h"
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
    g_ptr_array_unref(result->stores);
    g_ptr_array_unref(result->parts);
    g_free(result->path);
    g_free(result);
}

static void add_digest(mc_check_result *result, const char *path, const char *location)
{
    mc_checked_file file;
    if (!location || !mc_file_digest(location, &file.sha256, NULL))
        return;
    file.path = g_strdup(path);
    file.location = strcmp(path, "-") == 0 ? NULL : g_canonicalize_filename(location, NULL);
    g_ptr_array_add(result->files, g_memdup2(&file, sizeof file));
}

static mc_check_result *add_result(GPtrArray *results, const char *path)
{
    mc_check_result *result = g_new(mc_check_result, 1);
    *result = (mc_check_result){.path = g_strdup(path),
                                .as_of = MC_TIME_NONE,
                                .skipped = g_ptr_array_new_with_free_func(g_free),
                                .files = g_ptr_array_new_with_free_func(free_file),
                                .stores = mc_stores_new(),
                                .parts = g_ptr_array_new_with_free_func(free_result)};
    g_ptr_array_add(results, result);
    return result;
}

/* Scans the stores of `result`. `stage` and `all` are NULL unless they are in a backup. */
static bool scan_result(const checking *job, mc_check_result *result, const mc_stage *stage,
                        census *all, GError **error)
{
    mc_scan_request request = {.matcher = job->options->matcher,
                               .set_aside = job->options->set_aside,
                               .strict = job->options->strict,
                               .good = all ? count_record : NULL,
                               .good_data = all};
    result->found = mc_scan_stores(result->stores, &request, error);
    if (!result->found)
        return false;
    if (!job->options->with_digests)
        return true;
    const char *packed = stage ? mc_stage_file(stage, result->path) : NULL;
    add_digest(result, result->path, packed);
    for (guint i = 0; !packed && i < result->stores->len; i++) {
        const GPtrArray *files = ((const mc_store *)result->stores->pdata[i])->files;
        for (guint k = 0; k < files->len; k++) {
            const mc_file *file = files->pdata[k];
            add_digest(result, file->path, file->location);
        }
    }
    return true;
}

static bool check_store(const checking *job, mc_store *store, GError **error)
{
    const mc_estate *registered = job->options->registered;
    if (!registered || mc_stores_find(registered->stores, store->name) != store)
        mc_store_adopt(store, registered, job->options->map);
    mc_check_result *result = add_result(job->check->results, store->path);
    g_ptr_array_add(result->stores, mc_store_ref(store));
    return scan_result(job, result, NULL, NULL, error);
}

static void add_parts(mc_check_result *whole)
{
    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < whole->stores->len; i++) {
        mc_store *store = whole->stores->pdata[i];
        const char *path = store->bundle ?: store->path;
        mc_check_result *part = g_hash_table_lookup(by_path, path);
        if (!part) {
            part = add_result(whole->parts, path);
            part->is_backup = true;
            part->as_of = whole->as_of;
            g_hash_table_insert(by_path, part->path, part);
        }
        g_ptr_array_add(part->stores, mc_store_ref(store));
    }
}

/* The sightings are lent from the parts. */
static mc_scan_result *sum_of(const GPtrArray *parts)
{
    mc_scan_result *sum = g_new(mc_scan_result, 1);
    *sum = (mc_scan_result){.hits = g_ptr_array_new(),
                            .review = g_ptr_array_new(),
                            .set_aside = g_ptr_array_new(),
                            .unread = g_ptr_array_new()};
    for (guint i = 0; i < parts->len; i++) {
        const mc_scan_result *found = ((const mc_check_result *)parts->pdata[i])->found;
        sum->verdict = MAX(sum->verdict, found->verdict);
        sum->live += found->live;
        sum->residue += found->residue;
        sum->for_review += found->for_review;
        sum->records += found->records;
        mc_leaf_counts_add(&sum->leaves, &found->leaves);
        g_ptr_array_extend(sum->set_aside, found->set_aside, NULL, NULL);
        g_ptr_array_extend(sum->hits, found->hits, NULL, NULL);
        g_ptr_array_extend(sum->review, found->review, NULL, NULL);
        g_ptr_array_extend(sum->unread, found->unread, NULL, NULL);
    }
    return sum;
}

static bool scan_folder(const checking *job, mc_check_result *whole, const mc_stage *stage,
                        census *all, GError **error)
{
    add_parts(whole);
    for (guint i = 0; i < whole->parts->len; i++)
        if (!scan_result(job, whole->parts->pdata[i], stage, all, error))
            return false;
    whole->found = sum_of(whole->parts);
    return true;
}

static census *new_census(const mc_check_result *result)
{
    census *all = g_rc_box_new(census);
    *all = (census){.result = result,
                    .hashes = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                    .stores = g_hash_table_new(g_str_hash, g_str_equal)};
    for (guint i = 0; i < result->stores->len; i++)
        g_hash_table_add(all->stores, ((mc_store *)result->stores->pdata[i])->name);
    return all;
}

/* One at a time, so that only one is ever unpacked. */
static bool check_backup(checking *job, const mc_backup *backup, GError **error)
{
    const mc_check_options *given = job->options;
    mc_stage_options options = {
        .importers = given->importers, .map = given->map, .registered = given->registered};
    g_autoptr(mc_stage) stage = mc_stage_read(backup, &options, error);
    if (!stage)
        return false;
    mc_check_result *result = add_result(job->check->results, backup->path);
    result->is_backup = true;
    result->is_partial = backup->partial;
    result->as_of = mc_backup_time(backup, mc_stores_modified(stage->stores), NULL);
    for (guint i = 0; i < stage->stores->len; i++)
        g_ptr_array_add(result->stores, mc_store_ref(stage->stores->pdata[i]));
    bool is_folder = backup->form == MC_BACKUP_FOLDER;
    for (guint i = 0; i < stage->skipped->len; i++)
        g_ptr_array_add(is_folder ? job->check->skipped : result->skipped,
                        g_strdup(stage->skipped->pdata[i]));

    g_autoptr(census) all = new_census(result);
    if (!(is_folder ? scan_folder : scan_result)(job, result, stage, all, error))
        return false;
    bool is_whole = !backup->partial && !stage->is_increment;
    if (is_whole && result->found->unread->len == 0)
        keep_if_newer(&job->newest, all);
    if (is_whole && result->found->verdict == MC_CHECK_CLEAN)
        keep_if_newer(&job->clean, all);
    return true;
}

static bool check_all(checking *job, const GPtrArray *backups, const GPtrArray *stores,
                      GError **error)
{
    for (guint i = 0; i < backups->len; i++) {
        const mc_backup *backup = backups->pdata[i];
        bool done = backup->form == MC_BACKUP_NOTE
                        ? check_store(job, backup->found->pdata[0], error)
                        : check_backup(job, backup, error);
        if (!done)
            return false;
    }
    for (guint i = 0; stores && i < stores->len; i++)
        if (!check_store(job, stores->pdata[i], error))
            return false;
    return true;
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
    loss count = {.matcher = job->options->matcher, .held = held, .level = job->clean->level};
    g_autoptr(GPtrArray) replaced = g_ptr_array_new();
    for (guint i = 0; registered && i < registered->stores->len; i++) {
        mc_store *store = registered->stores->pdata[i];
        if (!store->importer || store->role == MC_ROLE_LOG)
            continue;
        job->check->stores += !mc_store_is_server(store);
        if (g_hash_table_contains(job->clean->stores, store->name))
            g_ptr_array_add(replaced, store);
    }
    job->check->stores_held = replaced->len;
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

mc_check *mc_check_found(const GPtrArray *backups, const GPtrArray *stores,
                         const mc_check_options *options, GError **error)
{
    g_autoptr(mc_check) check = g_new(mc_check, 1);
    *check = (mc_check){.results = g_ptr_array_new_with_free_func(free_result),
                        .skipped = g_ptr_array_new_with_free_func(g_free),
                        .lost = -1};
    checking job = {.options = options, .check = check};
    bool done =
        check_all(&job, backups, stores, error) && (!job.clean || measure_loss(&job, error));
    check->newest_clean = job.clean ? job.clean->result : NULL;
    release_census(job.clean);
    release_census(job.newest);
    g_ptr_array_sort(check->results, compare_results);
    return done ? g_steal_pointer(&check) : NULL;
}

static mc_estate *find(const char *const *paths, const mc_check_options *options, GError **error)
{
    g_autoptr(GPtrArray) named = g_ptr_array_new();
    for (const char *const *path = paths; *path; path++)
        if (strcmp(*path, "-") != 0)
            g_ptr_array_add(named, (gpointer)*path);
    g_ptr_array_add(named, NULL);
    mc_backup_context context = options->context ? *options->context : (mc_backup_context){0};
    context.live = options->registered ? options->registered->stores : NULL;
    context.presume = true;
    mc_estate_options scan = {.importers = options->importers,
                              .context = &context,
                              .set_backups_aside = true,
                              .exhaustive = true};
    return mc_estate_scan((const char *const *)named->pdata, &scan, error);
}

mc_check *mc_check_paths(const char *const *paths, const mc_check_options *options, GError **error)
{
    g_autoptr(mc_estate) estate = find(paths, options, error);
    if (!estate)
        return NULL;
    if (g_strv_contains(paths, "-"))
        g_ptr_array_add(estate->backups, mc_backup_new("-", MC_BACKUP_PACKED, NULL));
    mc_check *check = mc_check_found(estate->backups, estate->stores, options, error);
    for (guint i = 0; check && i < estate->skipped->len; i++)
        g_ptr_array_add(check->skipped, g_strdup(estate->skipped->pdata[i]));
    return check;
}

GPtrArray *mc_check_parts(const mc_check *check)
{
    GPtrArray *parts = g_ptr_array_new();
    for (guint i = 0; i < check->results->len; i++) {
        mc_check_result *result = check->results->pdata[i];
        if (result->parts->len > 0)
            g_ptr_array_extend(parts, result->parts, NULL, NULL);
        else
            g_ptr_array_add(parts, result);
    }
    return parts;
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
