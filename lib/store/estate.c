#include "base/limits.h"
#include "base/progress.h"
#include "format/bundle.h"
#include "os/file.h"
#include "os/scratch.h"
#include "store/names.h"
#include "store/server.h"
#include "store/url.h"
#include "store/walk.h"

/* The files at the paths given, or in one bundle, on their way to becoming stores. */
typedef struct {
    mc_estate *estate;
    const mc_estate_options *options;
    const char *bundle; /* the outermost one's path, or NULL */
    const char *prefix; /* of the names of its stores */
    mc_bundle_budget *budget;
    int depth;
} scan;

typedef struct {
    mc_source *source;
    const mc_importer *importer, *rival;
    mc_bid bid;
    char *trouble;
} offer;

static void free_scratch(void *scratch)
{
    mc_scratch_free(scratch);
}

mc_estate *mc_estate_new(void)
{
    mc_estate *estate = g_new(mc_estate, 1);
    *estate = (mc_estate){mc_stores_new(), g_ptr_array_new_with_free_func(g_free),
                          g_ptr_array_new_with_free_func(free_scratch)};
    return estate;
}

void mc_estate_free(mc_estate *estate)
{
    if (!estate)
        return;
    g_ptr_array_unref(estate->stores);
    g_ptr_array_unref(estate->skipped);
    g_ptr_array_unref(estate->scratches);
    g_free(estate);
}

static mc_store *add_store(const scan *s, const char *path, const char *location,
                           const char *member, const char *format)
{
    mc_store *store = mc_store_new(NULL, path, format);
    store->location = g_strdup(location);
    store->member = g_strdup(member);
    store->bundle = g_strdup(s->bundle);
    store->map = s->options->map ? mc_map_ref(s->options->map) : NULL;
    g_ptr_array_add(s->estate->stores, store);
    return store;
}

/* Once its files are known. */
static void settle(const scan *s, mc_store *store)
{
    bool is_root = strcmp(store->member, ".") == 0 || g_str_has_prefix(store->member, "..");
    g_autofree char *base = g_path_get_basename(store->location);
    store->name = g_strconcat(s->prefix, !is_root ? store->member : s->bundle ? "." : base, NULL);
    if (s->bundle && store->role != MC_ROLE_LOG)
        store->role = MC_ROLE_BACKUP;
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

static mc_store *store_of(const scan *s, const mc_source *source, const char *format)
{
    const mc_file *file = &source->file;
    mc_store *store = add_store(s, file->path, file->location, source->member, format);
    store->role = mc_name_role(mc_str_of(file->name));
    mc_source_claim(source, store);
    return store;
}

static const char *why_unknown(mc_str head)
{
    if (!head.len)
        return "the file is empty";
    if (mc_str_has_prefix(MC_SQLITE_MAGIC, head))
        return "a SQLite database truncated within its header";
    /* Random bytes take about 160 values in 256; tables and code take far fewer. */
    bool seen[256] = {false};
    size_t values = 0, len = MIN(head.len, 256);
    for (size_t i = 0; i < len; i++) {
        values += !seen[(uint8_t)head.ptr[i]];
        seen[(uint8_t)head.ptr[i]] = true;
    }
    return len >= 32 && values * 2 > len
               ? "unknown format: it looks encrypted, or compressed in a way that memcase lacks"
               : "unknown format";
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
    if (mc_bundle_sniff(head)) {
        o->bid = MC_BID_FORMAT;
        return;
    }
    for (mc_importers importer = s->options->importers; head.len && *importer; importer++) {
        mc_bid bid = (*importer)->probe ? (*importer)->probe(o->source) : MC_BID_NONE;
        if (bid > o->bid)
            *o = (offer){o->source, *importer, NULL, bid, NULL};
        else if (bid && bid == o->bid)
            o->rival = *importer;
    }
    if (o->rival)
        o->trouble = g_strdup_printf("it looks as much like %s as like %s", o->importer->name,
                                     o->rival->name);
    else if (!o->importer)
        o->trouble = g_strdup(why_unknown(head));
}

static bool scan_paths(scan *s, const char *const *paths, const char *location, GError **error);

static mc_bundle *unpack(const scan *s, const mc_file *file, mc_scratch **scratch,
                         mc_bundle_budget *budget, GError **error)
{
    if (s->depth >= MC_MAX_BUNDLE_DEPTH) {
        mc_fail(error, MC_ERROR_LIMIT, "archives are nested deeper than the limit of %d",
                MC_MAX_BUNDLE_DEPTH);
        return NULL;
    }
    g_auto(mc_fd) fd = mc_file_open(file->location, NULL, error);
    if (fd < 0 || !(*scratch = mc_scratch_new(NULL, error)))
        return NULL;
    g_ptr_array_add(s->estate->scratches, *scratch);
    return mc_bundle_unpack(fd, file->name, (*scratch)->path, budget, error);
}

static bool open_bundle(const scan *s, mc_source *source, GError **error)
{
    const mc_file *file = &source->file;
    mc_bundle_budget own = mc_bundle_budget_for((uint64_t)file->info.st_size);
    g_autofree char *prefix = g_strconcat(s->prefix, source->member, "!", NULL);
    scan inner = {s->estate,
                  s->options,
                  s->bundle ? s->bundle : file->path,
                  prefix,
                  s->budget ? s->budget : &own,
                  s->depth + 1};
    g_autoptr(GError) failure = NULL;
    mc_scratch *scratch = NULL;
    g_autoptr(mc_bundle) bundle =
        s->options->keep_packed ? NULL : unpack(s, file, &scratch, inner.budget, &failure);
    if (!mc_progress_add(0, error))
        return false;

    guint before = s->estate->stores->len;
    g_autofree char *path = g_strconcat(file->path, "!", NULL);
    if (bundle && !scan_paths(&inner, (const char *[]){path, NULL}, scratch->path, error))
        return false;
    for (guint i = 0; bundle && i < bundle->refused->len; i++)
        g_ptr_array_add(s->estate->skipped, g_strconcat(path, bundle->refused->pdata[i], NULL));
    const char *trouble = failure ? failure->message : bundle ? bundle->damage : NULL;
    if (bundle && !trouble && s->estate->stores->len == before)
        trouble = "the archive holds no files";
    if (trouble || !bundle) {
        mc_store *store =
            store_of(&(scan){s->estate, s->options, .bundle = s->bundle}, source, MC_FORMAT_BUNDLE);
        store->role = MC_ROLE_BACKUP;
        if (trouble)
            mc_store_problem(store, MC_STATUS_UNREADABLE, "%s", trouble);
        settle(s, store);
    }
    source->claimed = true;
    return true;
}

static bool accept_offer(const scan *s, const offer *o, GError **error)
{
    if (!o->trouble && !o->importer)
        return open_bundle(s, o->source, error);
    mc_store *store = store_of(s, o->source, o->trouble ? MC_FORMAT_UNKNOWN : o->importer->name);
    if (o->trouble) {
        mc_store_problem(store, MC_STATUS_UNREADABLE, "%s", o->trouble);
    } else {
        store->importer = o->importer;
        if (o->importer->claim)
            o->importer->claim(store, o->source);
    }
    settle(s, store);
    return true;
}

static int compare_offers(gconstpointer a, gconstpointer b)
{
    return (int)((const offer *)b)->bid - (int)((const offer *)a)->bid;
}

static void clear_offer(void *data)
{
    g_free(((offer *)data)->trouble);
}

static bool make_stores(const scan *s, mc_source_pool *pool, GError **error)
{
    g_autoptr(GArray) offers = g_array_new(FALSE, FALSE, sizeof(offer));
    g_array_set_clear_func(offers, clear_offer);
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
        if (!o->source->claimed && !accept_offer(s, o, error))
            return false;
        mc_source_pool_rest(pool);
    }
    return true;
}

/* Nothing is asked of the server until the store is read. */
static void add_server(const scan *s, const char *url)
{
    g_autofree char *name = mc_url_name(url);
    const mc_importer *found = mc_server_importer(s->options->importers, url);
    if (!found) {
        g_autofree char *schemes = mc_server_schemes(s->options->importers);
        g_autofree char *why = g_strconcat("of servers, memcase reads only ", schemes, NULL);
        add_unreadable(url, url, name, why, (scan *)s);
        return;
    }
    mc_store *store = add_store(s, url, url, name, found->name);
    store->importer = found;
    settle(s, store);
}

/* `location` is that of a bundle's one path, and otherwise NULL. */
static bool scan_paths(scan *s, const char *const *paths, const char *location, GError **error)
{
    g_autoptr(mc_source_pool) pool = mc_source_pool_new(location);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    mc_walk walk = {pool, seen, s->estate->skipped, add_unreadable, s, s->options->exhaustive};
    for (; *paths; paths++) {
        if (!location && mc_is_url(*paths)) {
            add_server(s, *paths);
            continue;
        }
        mc_progress_step(0, "looking through %s", *paths);
        g_autofree char *absolute = g_canonicalize_filename(location ? location : *paths, NULL);
        guint found = pool->sources->len + s->estate->stores->len + s->estate->skipped->len;
        if (!mc_walk_from(&walk, *paths, **paths ? absolute : "", error))
            return false;
        g_autofree char *base = g_path_get_basename(absolute);
        if (!location &&
            found == pool->sources->len + s->estate->stores->len + s->estate->skipped->len)
            add_unreadable(*paths, absolute, base, "the folder holds no files", s);
    }
    return make_stores(s, pool, error);
}

static void rename_store(mc_store *store, char *name)
{
    g_free(store->name);
    store->name = name;
}

/* A name that is taken gains the folders above it, one by one. */
static void take_free_name(mc_store *store, GHashTable *taken)
{
    g_autofree char *whole =
        mc_is_url(store->path)
            ? g_strdup("")
            : g_canonicalize_filename(store->bundle ? store->path : store->location, NULL);
    g_autofree char *first = g_strdup(store->name);
    const char *at = whole + strlen(whole);
    at -= g_str_has_suffix(whole, first) ? strlen(first) : 0;
    for (int number = 2; g_hash_table_contains(taken, store->name);) {
        for (at -= at > whole; at > whole && at[-1] != '/';)
            at--;
        rename_store(store, at > whole ? g_strdup(at) : g_strdup_printf("%s~%d", first, number++));
    }
    g_hash_table_add(taken, g_strdup(store->name));
}

static void name_apart(GPtrArray *stores, GHashTable *known)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) given = g_hash_table_new(NULL, NULL);
    g_autoptr(GList) names = known ? g_hash_table_get_values(known) : NULL;
    for (const GList *name = names; name; name = name->next)
        g_hash_table_add(taken, g_strdup(name->data));
    for (guint i = 0; i < stores->len; i++) {
        mc_store *store = stores->pdata[i];
        char *name = known ? g_hash_table_lookup(known, store->location) : NULL;
        if (name && g_hash_table_add(given, name))
            rename_store(store, g_strdup(name));
        else
            take_free_name(store, taken);
    }
}

static int compare_paths(gconstpointer a, gconstpointer b)
{
    return strcmp((*(mc_store *const *)a)->path, (*(mc_store *const *)b)->path);
}

mc_estate *mc_estate_scan(const char *const *paths, const mc_estate_options *options,
                          GError **error)
{
    g_autoptr(mc_estate) estate = mc_estate_new();
    scan s = {.estate = estate, .options = options, .prefix = ""};
    if (!scan_paths(&s, paths, options->confined ? *paths : NULL, error))
        return NULL;
    g_ptr_array_sort(estate->stores, compare_paths);
    name_apart(estate->stores, options->names);
    return g_steal_pointer(&estate);
}

mc_store *mc_store_rescan(mc_store *store, mc_importers importers, GError **error)
{
    if (!g_file_test(store->location, G_FILE_TEST_EXISTS))
        return mc_store_ref(store);
    mc_estate_options options = {.importers = importers, .map = store->map, .keep_packed = true};
    g_autoptr(mc_estate) estate =
        mc_estate_scan((const char *[]){store->location, NULL}, &options, error);
    for (guint i = 0; estate && i < estate->stores->len; i++) {
        mc_store *found = estate->stores->pdata[i];
        if (found->importer == store->importer && strcmp(found->location, store->location) == 0) {
            rename_store(found, g_strdup(store->name));
            found->role = store->role;
            return mc_store_ref(found);
        }
    }
    return estate ? mc_store_ref(store) : NULL;
}
