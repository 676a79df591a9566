#include "archive/snapshot/backup.h"
#include "archive/archive_private.h"
#include "archive/ledger/record_line.h"
#include "archive/registry.h"
#include "archive/snapshot/commits.h"
#include "archive/snapshot/snapshot_private.h"
#include "os/file.h"
#include "store/backup/counterpart.h"
#include "store/backup/unpack.h"
#include "store/url.h"

enum { BY_REQUEST = 1 << 20 };

typedef struct {
    mc_archive *archive;
    mc_importers importers;
    const mc_backup_options *options;
    mc_estate *live;
    GPtrArray *results;
    const mc_backup *backup; /* the one that is being recorded */
} recording;

static mc_pairing pair_up(const recording *job, mc_counterparts *among, mc_store *store)
{
    for (const char *const *match = job->options->matches; match && *match; match++) {
        const char *equals = strrchr(*match, '=');
        if (store->importer && mc_path_ends_in(store->path, mc_str_between(*match, equals)))
            return (mc_pairing){.store = store,
                                .live = mc_stores_find(job->live->stores, equals + 1),
                                .score = BY_REQUEST,
                                .prefix = strlen(store->path) - (size_t)(equals - *match)};
    }
    return mc_pairing_closest(store, among);
}

static void free_backup(gpointer data)
{
    mc_recorded_backup *backup = data;
    g_ptr_array_unref(backup->stores);
    g_ptr_array_unref(backup->others);
    g_free(backup->path);
    g_free(backup);
}

static mc_recorded_backup *new_backup(const recording *job, mc_str path)
{
    mc_recorded_backup *backup = g_new0(mc_recorded_backup, 1);
    while (path.len > 1 && strchr("/!", path.ptr[path.len - 1]))
        path.len--;
    backup->path = path.len ? mc_str_dup(path) : g_strdup(".");
    backup->backup = job->backup;
    backup->stores = mc_stores_new();
    backup->others = mc_stores_new();
    return backup;
}

static mc_recorded_backup *backup_at(const recording *job, GPtrArray *backups, GHashTable *by_path,
                                     mc_str path)
{
    mc_recorded_backup *backup = g_hash_table_lookup(by_path, &path);
    if (!backup) {
        g_hash_table_insert(by_path, mc_str_key(path), backup = new_backup(job, path));
        g_ptr_array_add(backups, backup);
    }
    return backup;
}

/* The repository of a work tree only repeats it, and what is past has no time of its own. */
static bool is_history(const mc_store *store)
{
    return store->is_past || strstr(store->path, "/.git!") || strstr(store->path, "!.git!") ||
           (!store->importer && mc_path_ends_in(store->path, MC_STR(".git")));
}

/* A backup gives one snapshot, unless it holds a store several times over. */
static GPtrArray *group(const recording *job, const GPtrArray *stores)
{
    g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(mc_pairing));
    g_autoptr(GHashTable) best = g_hash_table_new(NULL, NULL);
    g_auto(mc_counterparts) among = {.registered = job->live};
    g_autoptr(GHashTable) repeated = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < stores->len; i++) {
        if (is_history(stores->pdata[i]))
            continue;
        mc_pairing pair = pair_up(job, &among, stores->pdata[i]);
        int score = GPOINTER_TO_INT(g_hash_table_lookup(best, pair.live));
        if (pair.live && pair.score > score) {
            g_hash_table_insert(best, (gpointer)pair.live, GINT_TO_POINTER(pair.score));
            g_hash_table_remove(repeated, pair.live);
        } else if (pair.live && pair.score == score) {
            g_hash_table_add(repeated, (gpointer)pair.live);
        }
        g_array_append_val(pairs, pair);
    }

    GPtrArray *backups = g_ptr_array_new_with_free_func(free_backup);
    g_autoptr(GHashTable) by_path = mc_str_table_new(NULL);
    mc_str whole = mc_str_of(job->backup->path);
    for (guint i = 0; i < pairs->len; i++) {
        const mc_pairing *pair = &g_array_index(pairs, mc_pairing, i);
        bool taken =
            pair->live && pair->score == GPOINTER_TO_INT(g_hash_table_lookup(best, pair->live));
        bool apart = taken && g_hash_table_size(repeated) > 0 && pair->prefix > whole.len;
        mc_recorded_backup *backup = backup_at(
            job, backups, by_path, apart ? (mc_str){pair->store->path, pair->prefix} : whole);
        if (taken)
            mc_pairing_adopt(pair);
        g_ptr_array_add(taken ? backup->stores : backup->others, mc_store_ref(pair->store));
    }
    if (backups->len == 0)
        backup_at(job, backups, by_path, whole);
    return backups;
}

/* A packed backup is known by its bytes, and a repository's by its id, wherever it now lies. */
static const mc_snapshot *find_recorded(mc_archive *archive, const struct mc_backup_file *origin,
                                        bool whole)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const GPtrArray *all = mc_snapshots(archive);
    for (guint i = 0; i < all->len; i++) {
        const mc_value *known = mc_snapshot_backup(archive, all->pdata[i]);
        mc_digest digest;
        bool same_place = mc_str_is(mc_line_get_str(known, "location", arena), origin->location);
        bool same =
            origin->sha256
                ? mc_value_get_digest(known, "sha256", &digest) &&
                      mc_digest_equal(&digest, origin->sha256) && (whole || same_place)
                : same_place && mc_value_time(mc_value_get(known, "modified")) == origin->modified;
        if (origin->identity)
            same = mc_str_is(mc_value_get_str(known, "identity"), origin->identity) &&
                   (whole || same_place);
        if (same)
            return all->pdata[i];
    }
    return NULL;
}

static bool overrides(const mc_backup_options *options)
{
    return options->as_of != MC_TIME_NONE || (options->matches && *options->matches);
}

static mc_time time_of(const mc_recorded_backup *recorded, mc_dated_by *by)
{
    return mc_backup_part_time(recorded->backup, recorded->path,
                               mc_stores_modified(recorded->stores), by);
}

static bool record(recording *job, mc_recorded_backup *backup, struct mc_backup_file origin,
                   bool whole, GError **error)
{
    static const char *const sources[] = {[MC_DATED_BY_NAME] = "its name",
                                          [MC_DATED_BY_DAY] = "the day in its name",
                                          [MC_DATED_BY_FILES] = "its newest file",
                                          [MC_DATED_BY_ITSELF] = "its own time",
                                          [MC_DATED_BY_REPOSITORY] = "its repository"};
    g_autofree char *location = mc_location_of(backup->path);
    mc_time newest = mc_stores_modified(backup->stores);
    if (backup->stores->len == 0)
        return true;
    origin.path = backup->path;
    origin.location = location;
    origin.modified = origin.sha256 ? origin.modified : newest;
    mc_dated_by by;
    origin.as_of = time_of(backup, &by);
    origin.time_from = sources[by];
    if (job->options->as_of != MC_TIME_NONE) {
        origin.as_of = job->options->as_of;
        origin.time_from = "--as-of";
    } else if (origin.as_of > g_get_real_time()) {
        origin.as_of = g_get_real_time();
        origin.time_from = "the clock, since it claims to be from the future";
    }
    bool by_day = origin.time_from == sources[MC_DATED_BY_DAY];
    origin.taken_by = by_day ? MIN(origin.as_of + MC_DAY, g_get_real_time()) : origin.as_of;

    backup->snapshot = find_recorded(job->archive, &origin, whole);
    if ((backup->known = backup->snapshot && !overrides(job->options)))
        return true;
    origin.replaces = backup->snapshot ? backup->snapshot->number : 0;
    mc_snapshot_request request = {
        .action = "backup", .reason = job->options->reason, .backup = &origin};
    backup->time_from = origin.time_from;
    backup->snapshot = mc_snapshot_take(job->archive, backup->stores, &request, error);
    return backup->snapshot != NULL;
}

static int compare_backups(gconstpointer a, gconstpointer b)
{
    const mc_recorded_backup *left = *(mc_recorded_backup *const *)a,
                             *right = *(mc_recorded_backup *const *)b;
    mc_time first = time_of(left, NULL), second = time_of(right, NULL);
    return first != second ? (first < second ? -1 : 1) : strcmp(left->path, right->path);
}

static bool record_all(recording *job, GPtrArray *backups, struct mc_backup_file origin,
                       GError **error)
{
    bool done = true;
    g_ptr_array_sort(backups, compare_backups);
    for (guint i = 0; done && i < backups->len; i++)
        done = record(job, backups->pdata[i], origin, backups->len == 1, error);
    g_ptr_array_extend_and_steal(job->results, backups);
    return done;
}

static void add_known(recording *job, const mc_snapshot *known)
{
    mc_recorded_backup *recorded = new_backup(job, mc_str_of(job->backup->path));
    recorded->snapshot = known;
    recorded->known = true;
    g_ptr_array_add(job->results, recorded);
}

/* A commit is known by its id, in whichever clone or bundle it comes. */
static mc_digest digest_of_commit(const mc_backup *commit)
{
    return mc_digest_one("git commit", mc_str_of(commit->identity));
}

static bool is_known_commit(const mc_backup *commit, void *data)
{
    recording *job = data;
    mc_digest digest = digest_of_commit(commit);
    const mc_snapshot *known = find_recorded(
        job->archive, &(struct mc_backup_file){.location = "", .sha256 = &digest}, true);
    job->backup = commit;
    if (known)
        add_known(job, known);
    return known != NULL;
}

static bool take_commit(const mc_backup *commit, const mc_stage *stage, void *data, GError **error)
{
    mc_digest digest = digest_of_commit(commit);
    struct mc_backup_file origin = {.location = "", .sha256 = &digest, .modified = commit->made};
    return record_all(data, group(data, stage->stores), origin, error);
}

static bool record_commits(const recording *job, const char *path, bool *any, GError **error)
{
    recording each = *job;
    each.options = &(mc_backup_options){.as_of = MC_TIME_NONE, .reason = job->options->reason};
    mc_commit_visitor visitor = {.is_known = is_known_commit,
                                 .take = take_commit,
                                 .data = &each,
                                 .importers = job->importers,
                                 .live = job->live,
                                 .keep = job->options->commits};
    return mc_commits_each(path, &visitor, any, error);
}

static bool record_work_tree(const recording *job, const char *path, GError **error)
{
    g_autofree char *git = g_build_filename(path, ".git", NULL);
    bool any;
    return !mc_git_is_repository(git) || record_commits(job, git, &any, error);
}

static bool record_backup(recording *job, GError **error)
{
    const mc_backup *backup = job->backup;
    bool has_commits = false;
    if (!(mc_git_is_at(backup->path) ? record_commits(job, backup->path, &has_commits, error)
                                     : record_work_tree(job, backup->path, error)))
        return false;
    if (has_commits)
        return true;
    mc_digest digest;
    struct stat info;
    struct mc_backup_file origin = {.location = "", .identity = backup->identity};
    if (backup->form == MC_BACKUP_PACKED && stat(backup->path, &info) == 0 &&
        mc_file_digest(backup->path, &digest, NULL)) {
        origin.sha256 = &digest;
        origin.size = info.st_size;
        origin.modified = info.st_mtime * MC_SECOND;
    }
    const mc_snapshot *known = (origin.sha256 || origin.identity) && !overrides(job->options)
                                   ? find_recorded(job->archive, &origin, true)
                                   : NULL;
    if (known) {
        add_known(job, known);
        return true;
    }
    mc_stage_options options = {.importers = job->importers};
    g_autoptr(mc_stage) stage = mc_stage_read(backup, &options, error);
    return stage && record_all(job, group(job, stage->stores), origin, error);
}

/* A backup's place in the order, from before it is unpacked. */
typedef struct {
    const mc_backup *backup;
    mc_time time;
} queued;

static int compare_queued(gconstpointer a, gconstpointer b)
{
    const queued *left = a, *right = b;
    return MC_ORDER(left->time, right->time) ?: strcmp(left->backup->path, right->backup->path);
}

static GArray *oldest_first(const GPtrArray *backups)
{
    GArray *queue = g_array_new(FALSE, FALSE, sizeof(queued));
    for (guint i = 0; i < backups->len; i++) {
        const mc_backup *backup = backups->pdata[i];
        mc_time newest =
            backup->form == MC_BACKUP_PACKED ? MC_TIME_NONE : mc_stores_modified(backup->found);
        queued next = {.backup = backup, .time = mc_backup_time(backup, newest, NULL)};
        if (backup->form != MC_BACKUP_NOTE)
            g_array_append_val(queue, next);
    }
    g_array_sort(queue, compare_queued);
    return queue;
}

static bool check_options(const recording *job, const GPtrArray *backups, GError **error)
{
    for (const char *const *match = job->options->matches; match && *match; match++) {
        const char *equals = strrchr(*match, '=');
        if (!equals || (equals[1] && !mc_stores_find(job->live->stores, equals + 1)))
            return mc_fail(error, MC_ERROR_USAGE,
                           "--match %s: give MEMBER=STORE, with a store from 'memcase status'",
                           *match);
    }
    guint packed = 0;
    for (guint i = 0; i < backups->len; i++)
        packed += ((const mc_backup *)backups->pdata[i])->form == MC_BACKUP_PACKED;
    return job->options->as_of == MC_TIME_NONE || packed <= 1 ||
           mc_fail(error, MC_ERROR_USAGE, "--as-of dates one backup, and there are %u", packed);
}

GPtrArray *mc_backups_record(mc_archive *archive, mc_importers importers, const GPtrArray *backups,
                             const mc_backup_options *options, GError **error)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func(free_backup);
    if (backups->len == 0 && !options->work_trees[0])
        return g_steal_pointer(&results);
    g_autoptr(mc_estate) live = mc_registry_estate(archive, importers, NULL, error);
    if (!live)
        return NULL;
    recording job = {.archive = archive,
                     .importers = importers,
                     .options = options,
                     .live = live,
                     .results = results};
    if (!check_options(&job, backups, error))
        return NULL;
    for (const char *const *path = options->work_trees; *path; path++)
        if (!record_work_tree(&job, *path, error))
            return NULL;
    g_autoptr(GArray) queue = oldest_first(backups);
    for (guint i = 0; i < queue->len; i++) {
        job.backup = g_array_index(queue, queued, i).backup;
        if (!record_backup(&job, error))
            return NULL;
    }
    return g_steal_pointer(&results);
}
