#include "archive/snapshot/backup.h"
#include "archive/archive_private.h"
#include "archive/ledger/record_line.h"
#include "archive/registry.h"
#include "archive/snapshot/snapshot_private.h"
#include "os/file.h"

static const char BY_DAY[] = "the day in its name";

static mc_time time_in_name(const char *path, bool *has_clock)
{
    g_autoptr(GRegex) date =
        g_regex_new("(?<!\\d)(20\\d\\d)([-_.]?)([01]\\d)\\2([0-3]\\d)"
                    "(?:[T_ -]?([0-2]\\d)[-:.h]?([0-5]\\d)(?:[-:.m]?([0-5]\\d))?)?(?!\\d)",
                    G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *name = g_path_get_basename(path);
    if (!g_regex_match(date, name, 0, &match))
        return MC_TIME_NONE;
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    guint count = g_strv_length(parts);
    *has_clock = count > 6;
    g_autofree char *text = g_strdup_printf(
        "%s-%s-%sT%s:%s:%sZ", parts[1], parts[3], parts[4], count > 6 ? parts[5] : "00",
        count > 6 ? parts[6] : "00", count > 7 ? parts[7] : "00");
    return mc_time_parse(mc_str_of(text));
}

mc_time mc_backup_time(const char *path, mc_time newest, const char **time_from)
{
    bool has_clock = false;
    struct stat info;
    mc_time named = time_in_name(path, &has_clock);
    /* Some archivers write 1970 or 1980 for every member. */
    bool dated = newest > mc_time_parse(MC_STR("1990-01-01"));
    if (named != MC_TIME_NONE && (has_clock || !dated || newest / MC_DAY != named / MC_DAY)) {
        /* Files that were last written before that day held the same all through it. */
        *time_from = has_clock || (dated && newest < named) ? "its name" : BY_DAY;
        return named;
    }
    *time_from = dated ? "its newest file" : "its own time";
    return dated ? newest : stat(path, &info) == 0 ? info.st_mtime * MC_SECOND : g_get_real_time();
}

mc_time mc_stores_modified(const GPtrArray *stores)
{
    mc_time newest = MC_TIME_NONE;
    for (guint i = 0; i < stores->len; i++) {
        const GPtrArray *files = ((const mc_store *)stores->pdata[i])->files;
        for (guint k = 0; k < files->len; k++)
            newest = MAX(newest, ((const mc_file *)files->pdata[k])->info.st_mtime * MC_SECOND);
    }
    return newest;
}

typedef struct {
    mc_archive *archive;
    mc_importers importers;
    const mc_backup_options *options;
    mc_estate *live;
    GPtrArray *results;
} recording;

/* A store of a backup, and the registered one that it is taken for. */
typedef struct {
    mc_store *store;
    const mc_store *live;
    int score;
    size_t prefix; /* the length of what its path does not share */
} pairing;

enum { BY_STEM = 1, BY_COMPONENT = 2, BY_REQUEST = 1 << 20 };

static bool is_separator(char c)
{
    return c == '/' || c == '!';
}

static bool ends_in(const char *path, mc_str ending)
{
    size_t len = strlen(path);
    return ending.len <= len && memcmp(path + len - ending.len, ending.ptr, ending.len) == 0 &&
           (ending.len == len || is_separator(path[len - ending.len - 1]));
}

/* By how many of their last components the paths agree; else by a name such as memory.db.bak, or
 * by being a product's folder under another name. */
static pairing score_pair(mc_store *store, const mc_store *live)
{
    pairing pair = {store, live, 0, strlen(store->path)};
    /* A store that is damaged beyond recognition is just when its backups are needed. */
    if (strcmp(store->format, live->format) != 0 && strcmp(live->format, MC_FORMAT_UNKNOWN) != 0)
        return pair;
    const char *end = live->location + strlen(live->location);
    for (const char *at = end; at-- > live->location;) {
        if (*at != '/')
            continue;
        if (!ends_in(store->path, mc_str_between(at + 1, end)))
            break;
        pair.score += BY_COMPONENT;
        pair.prefix = strlen(store->path) - (size_t)(end - at - 1);
    }
    g_autofree char *stem = g_path_get_basename(live->location);
    g_autofree char *name = g_path_get_basename(store->location);
    stem[*stem ? 1 + strcspn(stem + 1, ".") : 0] = '\0';
    if (pair.score == 0 && (g_file_test(live->location, G_FILE_TEST_IS_DIR) ||
                            (g_str_has_prefix(name, stem) && !g_ascii_isalpha(name[strlen(stem)]))))
        pair.score = BY_STEM;
    return pair;
}

static pairing closest_pair(mc_store *store, const mc_estate *registered)
{
    pairing best = {store, NULL, 0, strlen(store->path)};
    for (guint i = 0; store->importer && registered && i < registered->stores->len; i++) {
        pairing pair = score_pair(store, registered->stores->pdata[i]);
        if (pair.score > best.score)
            best = pair;
        else if (pair.score == best.score)
            best.live = NULL;
    }
    return best;
}

static pairing pair_up(const recording *job, mc_store *store)
{
    for (const char *const *match = job->options->matches; match && *match; match++) {
        const char *equals = strrchr(*match, '=');
        if (store->importer && ends_in(store->path, mc_str_between(*match, equals)))
            return (pairing){store, mc_stores_find(job->live->stores, equals + 1), BY_REQUEST,
                             strlen(store->path) - (size_t)(equals - *match)};
    }
    return closest_pair(store, job->live);
}

static void free_backup(gpointer data)
{
    mc_backup *backup = data;
    g_ptr_array_unref(backup->stores);
    g_ptr_array_unref(backup->others);
    g_free(backup->path);
    g_free(backup);
}

static mc_backup *new_backup(mc_str path)
{
    mc_backup *backup = g_new0(mc_backup, 1);
    while (path.len > 1 && is_separator(path.ptr[path.len - 1]))
        path.len--;
    backup->path = path.len ? mc_str_dup(path) : g_strdup(".");
    backup->stores = mc_stores_new();
    backup->others = mc_stores_new();
    return backup;
}

/* Identities come from the store's name, so it is read as the store that it once was. */
static void adopt(const pairing *pair)
{
    mc_store *store = pair->store;
    const mc_file *usual = mc_store_first_file(pair->live);
    g_free(store->name);
    store->name = g_strdup(pair->live->name);
    store->role = pair->live->role;
    mc_map_unref(store->map);
    store->map = pair->live->map ? mc_map_ref(pair->live->map) : NULL;
    if (usual && strcmp(usual->location, pair->live->location) == 0) {
        mc_file *file = store->files->pdata[0];
        g_free(file->name);
        file->name = g_strdup(usual->name);
    }
}

void mc_backup_adopt(mc_store *store, const mc_estate *registered, const mc_map *map)
{
    pairing pair = closest_pair(store, registered);
    if (pair.live) {
        adopt(&pair);
    } else if (map) {
        mc_map_unref(store->map);
        store->map = mc_map_ref((mc_map *)map);
    }
}

static mc_backup *backup_at(GPtrArray *backups, GHashTable *by_path, mc_str path)
{
    mc_backup *backup = g_hash_table_lookup(by_path, &path);
    if (!backup) {
        g_hash_table_insert(by_path, mc_str_key(path), backup = new_backup(path));
        g_ptr_array_add(backups, backup);
    }
    return backup;
}

/* Sorts `stores` into backups. A bundle is one, unless it holds a store several times over; copies
 * that are not packed belong together if they lie below one folder as their stores do. */
static GPtrArray *group(const recording *job, const GPtrArray *stores, const char *bundle)
{
    g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(pairing));
    g_autoptr(GHashTable) best = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) repeated = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < stores->len; i++) {
        pairing pair = pair_up(job, stores->pdata[i]);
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
    for (const pairing *pair = (pairing *)pairs->data; pair < (pairing *)pairs->data + pairs->len;
         pair++) {
        bool taken =
            pair->live &&
            (!bundle || pair->score == GPOINTER_TO_INT(g_hash_table_lookup(best, pair->live)));
        bool apart = !bundle || (taken && g_hash_table_size(repeated) > 0);
        mc_backup *backup =
            backup_at(backups, by_path,
                      apart ? (mc_str){pair->store->path, pair->prefix} : mc_str_of(bundle));
        if (taken)
            adopt(pair);
        g_ptr_array_add(taken ? backup->stores : backup->others, mc_store_ref(pair->store));
    }
    if (bundle && backups->len == 0)
        backup_at(backups, by_path, mc_str_of(bundle));
    return backups;
}

/* A packed backup is known by its bytes, wherever it now lies. */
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
        if (same)
            return all->pdata[i];
    }
    return NULL;
}

static bool overrides(const mc_backup_options *options)
{
    return options->as_of != MC_TIME_NONE || (options->matches && *options->matches);
}

static bool record(recording *job, mc_backup *backup, struct mc_backup_file origin, bool whole,
                   GError **error)
{
    g_autofree char *location = g_canonicalize_filename(backup->path, NULL);
    mc_time newest = mc_stores_modified(backup->stores);
    if (backup->stores->len == 0)
        return true;
    origin.path = backup->path;
    origin.location = location;
    origin.modified = origin.sha256 ? origin.modified : newest;
    origin.as_of = mc_backup_time(backup->path, newest, &origin.time_from);
    if (job->options->as_of != MC_TIME_NONE) {
        origin.as_of = job->options->as_of;
        origin.time_from = "--as-of";
    } else if (origin.as_of > g_get_real_time()) {
        origin.as_of = g_get_real_time();
        origin.time_from = "the clock, since it claims to be from the future";
    }
    origin.taken_by =
        origin.time_from == BY_DAY ? MIN(origin.as_of + MC_DAY, g_get_real_time()) : origin.as_of;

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
    const mc_backup *left = *(mc_backup *const *)a, *right = *(mc_backup *const *)b;
    const char *from;
    mc_time first = mc_backup_time(left->path, mc_stores_modified(left->stores), &from);
    mc_time second = mc_backup_time(right->path, mc_stores_modified(right->stores), &from);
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

static bool record_bundle(recording *job, const char *path, GError **error)
{
    mc_digest digest;
    struct stat info = {0};
    bool readable = stat(path, &info) == 0 && mc_file_digest(path, &digest, NULL);
    struct mc_backup_file origin = {.location = "",
                                    .sha256 = readable ? &digest : NULL,
                                    .size = info.st_size,
                                    .modified = info.st_mtime * MC_SECOND};
    const mc_snapshot *known =
        overrides(job->options) ? NULL : find_recorded(job->archive, &origin, true);
    if (known) {
        mc_backup *backup = new_backup(mc_str_of(path));
        backup->snapshot = known;
        backup->known = true;
        g_ptr_array_add(job->results, backup);
        return true;
    }
    mc_estate_options options = {.importers = job->importers};
    g_autoptr(mc_estate) inside = mc_estate_scan((const char *[]){path, NULL}, &options, error);
    return inside && record_all(job, group(job, inside->stores, path), origin, error);
}

static bool check_options(const recording *job, const GPtrArray *packed, GError **error)
{
    for (const char *const *match = job->options->matches; match && *match; match++) {
        const char *equals = strrchr(*match, '=');
        if (!equals || (equals[1] && !mc_stores_find(job->live->stores, equals + 1)))
            return mc_fail(error, MC_ERROR_USAGE,
                           "--match %s: give MEMBER=STORE, with a store from 'memcase status'",
                           *match);
    }
    return job->options->as_of == MC_TIME_NONE || packed->len <= 1 ||
           mc_fail(error, MC_ERROR_USAGE, "--as-of dates one backup, and there are %u",
                   packed->len);
}

GPtrArray *mc_backups_record(mc_archive *archive, mc_importers importers, const GPtrArray *backups,
                             const mc_backup_options *options, GError **error)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func(free_backup);
    if (backups->len == 0)
        return g_steal_pointer(&results);
    g_autoptr(mc_estate) live = mc_registry_estate(archive, importers, NULL, error);
    g_autoptr(GPtrArray) packed = g_ptr_array_new_with_free_func(free_backup);
    g_autoptr(GPtrArray) loose = g_ptr_array_new();
    recording job = {archive, importers, options, live, results};
    for (guint i = 0; i < backups->len; i++) {
        mc_store *store = backups->pdata[i];
        if (strcmp(store->format, MC_FORMAT_BUNDLE) == 0)
            g_ptr_array_add(packed, new_backup(mc_str_of(store->path)));
        else
            g_ptr_array_add(loose, store);
    }
    if (!live || !check_options(&job, packed, error))
        return NULL;

    g_ptr_array_sort(packed, compare_backups);
    for (guint i = 0; i < packed->len; i++)
        if (!record_bundle(&job, ((const mc_backup *)packed->pdata[i])->path, error))
            return NULL;
    if (!record_all(&job, group(&job, loose, NULL), (struct mc_backup_file){0}, error))
        return NULL;
    return g_steal_pointer(&results);
}
