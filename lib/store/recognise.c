#include "store/recognise.h"
#include "base/progress.h"
#include "format/bundle.h"
#include "format/git/repository.h"
#include "store/blob.h"
#include "store/connector/claims.h"
#include "store/names.h"
#include "store/server.h"
#include "store/unknown.h"
#include "store/url.h"
#include "store/walk.h"

typedef struct {
    const mc_recognition *job;
    GHashTable *given; /* the locations of the paths that were named */
    bool sealed;
} scan;

typedef struct {
    mc_source *source;
    const mc_importer *importer, *rival;
    const mc_importer *log; /* see mc_importer.shares_file */
    mc_bid bid;
    bool is_media;
    char *trouble;
} offer;

static mc_store *add_store(const scan *s, const char *path, const char *location,
                           const char *member, const char *format)
{
    mc_store *store = mc_store_new(NULL, path, format);
    store->location = g_strdup(location);
    store->member = g_strdup(member);
    store->bundle = g_strdup(s->job->bundle);
    store->map = s->job->map ? mc_map_ref(s->job->map) : NULL;
    g_ptr_array_add(s->job->stores, store);
    return store;
}

/* Once its files are known. */
static void settle(const scan *s, mc_store *store)
{
    bool is_root = strcmp(store->member, ".") == 0 || g_str_has_prefix(store->member, "..");
    g_autofree char *base = g_path_get_basename(store->location);
    store->name = g_strdup(!is_root ? store->member : s->sealed ? "." : base);
    size_t len = strlen(store->location);
    for (guint i = 0; i < store->files->len; i++) {
        mc_file *file = store->files->pdata[i];
        if (strncmp(file->location, store->location, len) == 0 && file->location[len] == '/') {
            g_free(file->name);
            file->name = g_strdup(file->location + len + 1);
        }
    }
}

static void add_unreadable(const char *path, const char *location, const char *member,
                           const char *why, void *data)
{
    mc_store *store = add_store(data, path, location, member, MC_FORMAT_UNKNOWN);
    mc_store_problem(store, MC_STATUS_UNREADABLE, "%s", why);
    settle(data, store);
}

static void add_packed(const char *path, const char *location, const char *member, void *data)
{
    mc_store *store = add_store(data, path, location, member, MC_FORMAT_BUNDLE);
    store->role = MC_ROLE_BACKUP;
    settle(data, store);
}

static mc_store *store_of(const scan *s, const mc_source *source, const char *format)
{
    const mc_file *file = &source->file;
    mc_store *store = add_store(s, file->path, file->location, source->member, format);
    store->role = mc_name_role(mc_str_of(file->name));
    mc_source_claim(source, store);
    return store;
}

static void gather_bids(const scan *s, offer *o)
{
    g_autoptr(GError) failure = NULL;
    if (!mc_source_load(o->source, &failure)) {
        o->trouble = g_strdup(strrchr(failure->message, ':') ? strrchr(failure->message, ':') + 2
                                                             : failure->message);
        return;
    }
    mc_str head = mc_source_head(o->source);
    if (mc_bundle_sniff(head) || mc_git_sniff_bundle(head)) {
        o->bid = MC_BID_FORMAT;
        return;
    }
    for (mc_importers importer = s->job->importers; head.len && *importer; importer++) {
        mc_bid bid = (*importer)->probe ? (*importer)->probe(o->source) : MC_BID_NONE;
        if (bid && (*importer)->shares_file)
            o->log = *importer;
        else if (bid > o->bid)
            *o = (offer){.source = o->source, .importer = *importer, .log = o->log, .bid = bid};
        else if (bid && bid == o->bid)
            o->rival = *importer;
    }
    if (o->rival)
        o->trouble = g_strdup_printf("it looks as much like %s as like %s", o->importer->name,
                                     o->rival->name);
    else if (!o->importer)
        o->trouble = g_strdup(mc_unknown_describe(&o->source->file, head));
    o->is_media =
        !o->importer && mc_blob_is_media(head) && !mc_str_has_prefix(head, MC_STR("%PDF-"));
}

bool mc_store_is_bundle(const mc_store *store)
{
    return strcmp(store->format, MC_FORMAT_BUNDLE) == 0;
}

bool mc_store_is_git_folder(const mc_store *store)
{
    return !store->importer && !store->files->len && mc_git_is_repository(store->location);
}

/* No database, dump or archive is ever empty: that is a backup that failed. */
static bool is_placeholder(const mc_file *file)
{
    return file->info.st_size == 0 &&
           !g_regex_match_simple(
               "\\.(db3?|sqlite3?|mdb|rdb|sql|dump|tar|tgz|zip|7z|gz|xz|zst|bz2|lz4|bak|backup)$",
               file->location, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

/* A store that has been emptied keeps its place; a lock, log or marker has none. */
static bool may_be_blank_store(const mc_file *file)
{
    return !g_regex_match_simple("(^|[./_-])(lock|lck|log|pid|keep|gitkeep)$", file->location,
                                 G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

bool mc_store_is_placeholder(const mc_store *store)
{
    return !store->importer && store->files->len == 1 && is_placeholder(mc_store_first_file(store));
}

static void accept_offer(const scan *s, const offer *o)
{
    const mc_file *file = &o->source->file;
    if (is_placeholder(file) && (s->job->exhaustive || !may_be_blank_store(file)) &&
        !g_hash_table_contains(s->given, file->location)) {
        g_ptr_array_add(s->job->skipped, g_strconcat(file->path, ": the file is empty", NULL));
        return;
    }
    const char *format = o->importer ? o->importer->name : MC_FORMAT_BUNDLE;
    mc_store *store = store_of(s, o->source, o->trouble ? MC_FORMAT_UNKNOWN : format);
    if (o->trouble) {
        /* Among the files of a backup, a picture is counted as one in a cell is. */
        if (!o->is_media || !s->job->exhaustive || g_hash_table_contains(s->given, file->location))
            mc_store_problem(store, MC_STATUS_UNREADABLE, "%s", o->trouble);
    } else if (!o->importer) {
        store->role = MC_ROLE_BACKUP;
    } else {
        store->importer = o->importer;
        if (o->importer->claim)
            o->importer->claim(store, o->source);
    }
    settle(s, store);
}

static void accept_log(const scan *s, const offer *o)
{
    const mc_file *file = &o->source->file;
    mc_store *store = add_store(s, file->path, file->location, o->source->member, o->log->name);
    store->importer = o->log;
    mc_source_share(o->source, store);
    o->log->claim(store, o->source);
    settle(s, store);
}

/* A log's claim may pass over files that would otherwise be stores of a general format. */
static int rank_of(const offer *o)
{
    return 2 * (int)o->bid + (o->log != NULL);
}

static int compare_offers(gconstpointer a, gconstpointer b)
{
    return rank_of(b) - rank_of(a);
}

static void clear_offer(void *data)
{
    g_free(((offer *)data)->trouble);
}

static bool make_stores(const scan *s, mc_source_pool *pool, GError **error)
{
    g_autoptr(GArray) offers = g_array_new(FALSE, FALSE, sizeof(offer));
    g_array_set_clear_func(offers, clear_offer);
    pool->settled = s->job->settled;
    pool->skipped = s->job->skipped;
    for (guint i = 0, found = pool->sources->len; i < found; i++) {
        offer o = {.source = pool->sources->pdata[i]};
        if (!mc_source_is_side_file(o.source)) {
            gather_bids(s, &o);
            g_array_append_val(offers, o);
        }
        mc_source_pool_rest(pool);
        if (!mc_progress_add(1, error))
            return false;
    }
    g_array_sort(offers, compare_offers);
    for (guint i = 0; i < offers->len; i++) {
        const offer *o = &g_array_index(offers, offer, i);
        bool is_only_log = o->log && o->bid <= MC_BID_FORMAT && !mc_source_is_settled(o->source);
        if (!o->source->claimed && !is_only_log)
            accept_offer(s, o);
        if (is_only_log || (o->log && o->bid > MC_BID_FORMAT))
            accept_log(s, o);
        mc_source_pool_rest(pool);
    }
    return true;
}

/* Nothing is asked of the server until the store is read. */
static void add_server(const scan *s, const char *url)
{
    g_autofree char *name = mc_url_name(url);
    const mc_importer *found = mc_server_importer(s->job->importers, url);
    g_autoptr(GError) why = NULL;
    if (!mc_server_check_kind(s->job->importers, url, &why)) {
        add_unreadable(url, url, name, why->message, (scan *)s);
        return;
    }
    g_autofree char *location = mc_location_of(url);
    mc_store *store = add_store(s, url, location, name, found->name);
    store->importer = found;
    settle(s, store);
}

static mc_walk new_walk(scan *s, mc_source_pool *pool, GHashTable *seen)
{
    return (mc_walk){.pool = pool,
                     .seen = seen,
                     .skipped = s->job->skipped,
                     .folders = s->job->folders,
                     .unreadable = add_unreadable,
                     .packed = add_packed,
                     .data = s,
                     .exhaustive = s->job->exhaustive,
                     .excluded = s->job->excluded};
}

static GHashTable *new_set(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static bool walk_path(scan *s, mc_walk *walk, const char *path, GError **error)
{
    const mc_recognition *job = s->job;
    char *location = g_canonicalize_filename(path, NULL);
    g_hash_table_add(s->given, location);
    mc_progress_step(0, "looking through %s", path);
    guint before =
        walk->pool->sources->len + job->stores->len + job->skipped->len + walk->passed_by;
    if (!mc_walk_from(walk, path, *path ? location : "", error))
        return false;
    g_autofree char *base = g_path_get_basename(location);
    if (before == walk->pool->sources->len + job->stores->len + job->skipped->len + walk->passed_by)
        add_unreadable(path, location, base, "the folder holds no files", s);
    return true;
}

bool mc_recognise_paths(const mc_recognition *job, const char *const *paths, GError **error)
{
    g_autoptr(mc_source_pool) pool = mc_source_pool_new(false);
    g_autoptr(GHashTable) seen = new_set(), given = new_set();
    scan s = {.job = job, .given = given};
    pool->registered = job->registered;
    mc_walk walk = new_walk(&s, pool, seen);
    for (; *paths; paths++) {
        if (mc_is_url(*paths))
            add_server(&s, *paths);
        else if (!walk_path(&s, &walk, *paths, error))
            return false;
    }
    if (!make_stores(&s, pool, error))
        return false;
    mc_connectors_take_named(job->stores);
    return true;
}

bool mc_recognise_folder(const mc_recognition *job, const char *folder, const char *label,
                         GError **error)
{
    g_autoptr(mc_source_pool) pool = mc_source_pool_new(true);
    g_autoptr(GHashTable) seen = new_set(), given = new_set();
    g_autofree char *location = g_canonicalize_filename(folder, NULL);
    scan s = {.job = job, .given = given, .sealed = true};
    mc_walk walk = new_walk(&s, pool, seen);
    mc_progress_step(0, "looking through %s", label);
    return mc_walk_from(&walk, label, location, error) && make_stores(&s, pool, error);
}
