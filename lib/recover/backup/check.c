#include "recover/backup/check.h"
#include "format/folder.h"
#include "os/file.h"
#include "recover/backup/cache.h"
#include "recover/backup/names.h"
#include "recover/backup/parts.h"
#include "store/backup/counterpart.h"
#include "store/backup/unpack.h"
#include "store/connector/claims.h"
#include "store/recognise.h"
#include "store/stores.h"

/* Each takes up to 32 MB. */
enum { MOST_CENSUSES = 4 };

typedef struct {
    const mc_check_result *result;
    mc_census *census;
} counted;

typedef struct {
    const mc_check_options *options;
    mc_check *check;
    mc_check_cache *cache;  /* may be NULL */
    counted newest;         /* of the whole backups that were read in full */
    GArray *clean;          /* of counted: those that may prove the newest clean one */
    mc_part_writer *writer; /* of a shard; or NULL */
    mc_parts *parts;        /* of a merge; or NULL */
    uint64_t dealt;         /* how many backups have been given to a shard */
} checking;

static void clear_counted(void *one)
{
    g_clear_pointer(&((counted *)one)->census, mc_census_unref);
}

/* A stream can be read only while its stage lasts. */
static void add_file(const checking *job, mc_check_result *result, const char *path,
                     const char *location)
{
    mc_checked_file *file =
        mc_check_result_add_file(result, path, strcmp(path, "-") == 0 ? NULL : location);
    file->has_digest = job->options->with_digests && mc_file_digest(location, &file->sha256, NULL);
}

static void add_packed(const checking *job, mc_check_result *result, const char *location)
{
    g_autoptr(mc_bundle) folder = mc_folder_list(location, NULL);
    if (!folder)
        add_file(job, result, result->path, location);
    for (guint i = 0; folder && i < folder->members->len; i++) {
        const mc_member *member = folder->members->pdata[i];
        g_autofree char *path = g_build_filename(result->path, member->name, NULL);
        g_autofree char *own = g_build_filename(location, member->name, NULL);
        if (member->type == MC_MEMBER_FILE)
            add_file(job, result, path, own);
    }
}

/* Scans the stores of `result`. `stage` and `census` are NULL unless they are in a backup. */
static bool scan_result(const checking *job, mc_check_result *result, const mc_stage *stage,
                        mc_census *census, GError **error)
{
    mc_scan_request request = {.matcher = job->options->matcher,
                               .set_aside = job->options->set_aside,
                               .meaning = job->options->meaning,
                               .strict = job->options->strict,
                               .good = census ? mc_census_add : NULL,
                               .good_data = census};
    result->found = mc_scan_stores(result->stores, &request, error);
    if (!result->found)
        return false;
    const char *packed = stage ? mc_stage_file(stage, result->path) : NULL;
    if (packed)
        add_packed(job, result, packed);
    for (guint i = 0; !packed && i < result->stores->len; i++) {
        const GPtrArray *files = ((const mc_store *)result->stores->pdata[i])->files;
        for (guint k = 0; k < files->len; k++) {
            const mc_file *file = files->pdata[k];
            add_file(job, result, file->path, file->location);
        }
    }
    return true;
}

static bool check_store(checking *job, mc_store *store, GError **error)
{
    const mc_estate *registered = job->options->registered;
    if (!registered || mc_stores_find(registered->stores, store->name) != store)
        mc_store_adopt(store, &(mc_counterparts){.registered = registered}, job->options->map);
    mc_check_result *result = mc_check_results_add(job->check->results, store->path);
    g_ptr_array_add(result->stores, mc_store_ref(store));
    if (!scan_result(job, result, NULL, NULL, error))
        return false;
    mc_names_scan_store(job->options->matcher, store, result->found);
    return true;
}

static bool scan_folder(const checking *job, mc_check_result *whole, const mc_stage *stage,
                        mc_census *census, GError **error)
{
    mc_check_result_split(whole);
    for (guint i = 0; i < whole->parts->len; i++)
        if (!scan_result(job, whole->parts->pdata[i], stage, census, error))
            return false;
    return true;
}

/* What was fetched lay in a private folder, where no receipt can find it again. */
// NOLINTNEXTLINE(misc-no-recursion): a part has no parts
static void forget_locations(const mc_check_result *result)
{
    for (guint i = 0; i < result->files->len; i++)
        g_clear_pointer(&((mc_checked_file *)result->files->pdata[i])->location, g_free);
    for (guint i = 0; i < result->parts->len; i++)
        forget_locations(result->parts->pdata[i]);
}

/* One at a time, so that only one is ever unpacked. */
static bool read_backup(const checking *job, const mc_backup *backup, mc_check_result *result,
                        mc_census *census, GError **error)
{
    const mc_check_options *given = job->options;
    mc_stage_options options = {
        .importers = given->importers, .map = given->map, .registered = given->registered};
    g_autoptr(mc_stage) stage = mc_stage_read(backup, &options, error);
    if (!stage)
        return false;
    result->is_increment = stage->is_increment;
    result->as_of = mc_backup_time(backup, mc_stores_modified(stage->stores), NULL);
    for (guint i = 0; i < stage->stores->len; i++)
        g_ptr_array_add(result->stores, mc_store_ref(stage->stores->pdata[i]));
    for (guint i = 0; i < stage->skipped->len; i++)
        g_ptr_array_add(result->skipped, g_strdup(stage->skipped->pdata[i]));
    bool is_folder = backup->form == MC_BACKUP_FOLDER;
    if (!(is_folder ? scan_folder : scan_result)(job, result, stage, census, error))
        return false;
    mc_names_scan_backup(given->matcher, backup, stage, result);
    if (is_folder)
        mc_check_result_sum(result);
    if (backup->source.fetch)
        forget_locations(result);
    for (char **part = backup->parts; backup->link && *part; part++)
        if (strcmp(*part, backup->path) != 0)
            add_file(job, result, *part, *part);
    return true;
}

static int compare_prospects(gconstpointer a, gconstpointer b)
{
    const mc_check_result *left = ((const counted *)a)->result,
                          *right = ((const counted *)b)->result;
    return MC_ORDER(right->as_of, left->as_of) ?: strcmp(right->path, left->path);
}

static void keep_census(checking *job, const mc_check_result *result, mc_census *census)
{
    if (!mc_check_result_is_whole(result) || result->found->unread->len > 0)
        return;
    if (!job->newest.result || job->newest.result->as_of <= result->as_of) {
        clear_counted(&job->newest);
        job->newest = (counted){result, mc_census_ref(census)};
    }
    if (result->found->verdict != MC_CHECK_CLEAN)
        return;
    g_array_append_vals(job->clean, &(counted){result, mc_census_ref(census)}, 1);
    g_array_sort(job->clean, compare_prospects);
    if (job->clean->len <= MOST_CENSUSES)
        return;
    /* The newest stays. Of the others, one with more stores is likelier to be whole for all. */
    guint least = 1;
    for (guint i = 2; i < job->clean->len; i++) {
        if (g_array_index(job->clean, counted, i).result->stores->len <=
            g_array_index(job->clean, counted, least).result->stores->len)
            least = i;
    }
    g_array_remove_index(job->clean, least);
}

static bool read_or_reuse(const checking *job, const mc_backup *backup, mc_check_result *result,
                          mc_census *census, GError **error)
{
    g_autoptr(mc_cache_slot) slot = job->cache ? mc_cache_slot_for(job->cache, backup) : NULL;
    if (slot && !job->options->full && mc_cache_slot_load(slot, result, census))
        return true;
    if (!read_backup(job, backup, result, census, error))
        return false;
    if (slot)
        mc_cache_slot_save(slot, result, census);
    return true;
}

/* With `parts`, a shard has read it. */
static bool check_backup(checking *job, const mc_backup *backup, mc_parts *parts, GError **error)
{
    mc_check_result *result = mc_check_results_add(job->check->results, backup->path);
    result->is_backup = true;
    result->is_partial = backup->partial;
    g_autoptr(mc_census) census = mc_census_new();
    const mc_list *list = mc_list_matcher_list(job->options->matcher);
    if (!(parts ? mc_check_parts_take(parts, job->dealt++, list, result, census, error)
                : read_or_reuse(job, backup, result, census, error)))
        return false;
    if (job->writer)
        return mc_check_part_put(job->writer, result, census, error);
    if (backup->form == MC_BACKUP_FOLDER) {
        g_ptr_array_extend_and_steal(job->check->skipped, result->skipped);
        result->skipped = g_ptr_array_new_with_free_func(g_free);
    }
    keep_census(job, result, census);
    return true;
}

/* That of a work tree which is no backup. */
static bool check_history(checking *job, mc_store *store, GError **error)
{
    g_autoptr(GPtrArray) own = mc_backups_new();
    g_ptr_array_add(own, mc_backup_new(store->path, MC_BACKUP_PACKED, NULL));
    return check_backup(job, own->pdata[0], NULL, error);
}

static bool check_all(checking *job, const GPtrArray *backups, const GPtrArray *stores,
                      GError **error)
{
    for (guint i = 0; i < backups->len; i++) {
        const mc_backup *backup = backups->pdata[i];
        bool done = backup->form == MC_BACKUP_NOTE
                        ? check_store(job, backup->found->pdata[0], error)
                        : check_backup(job, backup, job->parts, error);
        if (!done)
            return false;
    }
    g_autoptr(GPtrArray) known = mc_stores_new();
    for (guint i = 0; stores && i < stores->len; i++)
        g_ptr_array_add(known, mc_store_ref(stores->pdata[i]));
    if (!mc_connectors_claim(known, job->options->importers, NULL, error))
        return false;
    for (guint i = 0; i < known->len; i++) {
        mc_store *store = known->pdata[i];
        if (!(mc_store_is_git_folder(store) ? check_history : check_store)(job, store, error))
            return false;
    }
    return true;
}

/* Notes and stores are left to the merge, which reads them as they then are. */
static bool write_part(checking *job, const GPtrArray *backups, const mc_shard_job *terms,
                       GError **error)
{
    mc_shard shard = job->options->shard;
    g_autoptr(mc_part_writer) writer =
        mc_part_writer_new(job->options->part_folder, terms, shard, error);
    if (!writer)
        return false;
    checking own = *job;
    own.writer = writer;
    for (guint i = 0; i < backups->len; i++) {
        const mc_backup *backup = backups->pdata[i];
        if (backup->form != MC_BACKUP_NOTE &&
            mc_shard_of(own.dealt++, shard.count) == shard.number &&
            !check_backup(&own, backup, NULL, error))
            return false;
    }
    mc_meaning_progress meaning = mc_meaning_so_far(job->options->meaning);
    return (job->check->part = mc_check_part_finish(writer, meaning, error)) != NULL;
}

static bool measure_loss(const checking *job, GError **error)
{
    mc_check *check = job->check;
    const counted *clean = NULL;
    for (guint i = 0; i < job->clean->len; i++) {
        if (g_array_index(job->clean, counted, i).result == check->newest_clean.for_all)
            clean = &g_array_index(job->clean, counted, i);
    }
    if (!clean)
        return true;
    g_autoptr(GPtrArray) replaced = mc_newest_copied(clean->result, job->options->registered);
    mc_census_loss loss = {.records = -1};
    if (replaced->len > 0) {
        if (!mc_census_lacks_of(clean->census, replaced, job->options->matcher, &loss, error))
            return false;
    } else if (job->newest.result != clean->result) {
        check->lost_against = job->newest.result;
        loss = mc_census_lacks(clean->census, job->newest.census);
    }
    check->lost = loss.records;
    check->lost_is_estimate = loss.is_estimate;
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
    *check = (mc_check){.results = mc_check_results_new(),
                        .skipped = g_ptr_array_new_with_free_func(g_free),
                        .lost = -1};
    g_autoptr(mc_check_cache) cache = options->cache ? mc_check_cache_open(options) : NULL;
    g_autoptr(GArray) clean = g_array_new(FALSE, FALSE, sizeof(counted));
    g_array_set_clear_func(clean, clear_counted);
    checking job = {.options = options, .check = check, .cache = cache, .clean = clean};
    mc_shard_job terms;
    if ((options->shard.count || options->merge) && !mc_check_job(&terms, backups, options, error))
        return NULL;
    if (options->shard.count)
        return write_part(&job, backups, &terms, error) ? g_steal_pointer(&check) : NULL;
    g_autoptr(mc_parts) parts = NULL;
    if (options->merge && !(job.parts = parts = mc_parts_open(options->merge, &terms, error)))
        return NULL;
    check->merged = parts ? mc_parts_count(parts) : 0;

    bool done = check_all(&job, backups, stores, error);
    g_ptr_array_sort(check->results, compare_results);
    done = done &&
           mc_newest_find(&check->newest_clean, check->results, options->registered, error) &&
           measure_loss(&job, error);
    check->meaning = mc_list_meaning_so_far(options->matcher, options->meaning);
    done = done && (!parts || mc_check_parts_finish(parts, &check->meaning, error));
    clear_counted(&job.newest);
    return done ? g_steal_pointer(&check) : NULL;
}

mc_estate *mc_check_find(const char *const *paths, const mc_check_options *options, GError **error)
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
    g_autoptr(mc_estate) estate = mc_check_find(paths, options, error);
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
    mc_newest_clear(&check->newest_clean);
    g_ptr_array_unref(check->results);
    g_ptr_array_unref(check->skipped);
    g_free(check->part);
    g_free(check);
}

mc_check_verdict mc_check_worst(const mc_check *check)
{
    mc_check_verdict worst = MC_CHECK_CLEAN;
    for (guint i = 0; i < check->results->len; i++)
        worst = MAX(worst, ((const mc_check_result *)check->results->pdata[i])->found->verdict);
    return worst;
}
