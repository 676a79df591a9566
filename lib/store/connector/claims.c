#include "store/connector/claims.h"
#include "base/path.h"
#include "base/progress.h"
#include "format/json_out.h"
#include "store/connector/connector.h"
#include "store/recognise.h"
#include "store/url.h"

static bool is_unknown(const mc_store *store)
{
    return strcmp(store->format, MC_FORMAT_UNKNOWN) == 0;
}

/* What `paths` has for `location` or a folder above it, or NULL. */
static void *find_around(const char *location, GHashTable *paths)
{
    g_autofree char *path = g_strdup(location);
    for (char *end = path + strlen(path); end && end > path; end = strrchr(path, '/')) {
        *end = '\0';
        if (g_hash_table_contains(paths, path))
            return g_hash_table_lookup(paths, path);
    }
    return NULL;
}

void mc_connectors_take_named(GPtrArray *stores)
{
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < stores->len; i++) {
        const char *place = mc_connector_place(((const mc_store *)stores->pdata[i])->location);
        if (place) {
            g_hash_table_add(places, g_strdup(place));
            g_hash_table_add(places, g_strconcat(place, ".wal", NULL));
        }
    }
    for (guint i = g_hash_table_size(places) ? stores->len : 0; i-- > 0;) {
        const mc_store *store = stores->pdata[i];
        if (is_unknown(store) && find_around(store->location, places))
            g_ptr_array_remove_index(stores, i);
    }
}

typedef struct {
    const char *name, *folder;
    const mc_importer *importer;
    GPtrArray *stores, *claimed;
    GHashTable *taken; /* the claimed ones, by their paths and by those of their other files */
} claiming;

/* `text` less as many of its last parts as `location` has below `place`. */
static char *shortened(const char *text, const char *location, const char *place)
{
    const char *below = location + strlen(place);
    return g_strndup(text, strlen(text) - (g_str_has_suffix(text, below) ? strlen(below) : 0));
}

static bool take_claim(const mc_value *line, void *data, GError **error G_GNUC_UNUSED)
{
    claiming *job = data;
    g_autofree char *named = mc_str_dup(mc_value_get_str(line, "store"));
    g_autofree char *place = named && *named == '/' ? g_canonicalize_filename(named, NULL) : NULL;
    if (!place || (job->folder && !mc_path_is_within(place, job->folder)) ||
        g_hash_table_contains(job->taken, place))
        return true;
    for (guint i = 0; i < job->stores->len; i++) {
        const mc_store *part = job->stores->pdata[i];
        if (!is_unknown(part) || !mc_path_is_within(part->location, place))
            continue;
        g_autofree char *path = shortened(part->path, part->location, place);
        g_autofree char *name = shortened(part->name, part->location, place);
        mc_store *store = mc_store_new(name, path, job->importer->name);
        store->importer = job->importer;
        store->location = g_strconcat(MC_CONNECTOR_PREFIX, job->name, ":", place, NULL);
        store->member = shortened(part->member, part->location, place);
        store->bundle = g_strdup(part->bundle);
        g_ptr_array_add(job->claimed, store);
        g_hash_table_insert(job->taken, g_steal_pointer(&place), store);
        mc_value_each (file, mc_value_get(line, "files"))
            g_hash_table_insert(job->taken, mc_str_dup(mc_value_str(file)) ?: g_strdup(""), store);
        break;
    }
    return true;
}

/* A connector that fails leaves the stores unreadable, and they gain the cause. */
static void ask(claiming *job)
{
    g_autoptr(GString) request = g_string_new("{\"op\":\"claim\"");
    g_autoptr(GPtrArray) unknown = g_ptr_array_new();
    mc_json_begin_array(request, "paths");
    for (guint i = 0; i < job->stores->len; i++) {
        mc_store *store = job->stores->pdata[i];
        if (is_unknown(store) && !find_around(store->location, job->taken)) {
            g_ptr_array_add(unknown, store);
            mc_json_put_text(request, NULL, store->location);
        }
    }
    g_string_append(request, "]}\n");
    g_autofree char *address = g_strconcat(MC_CONNECTOR_PREFIX, job->name, ":/", NULL);
    g_autoptr(GError) failure = NULL;
    mc_connector_call call = {.address = address,
                              .needs = "claim",
                              .lines = mc_str_of_string(request),
                              .listen = take_claim,
                              .data = job};
    if (!unknown->len || mc_connector_ask(&call, &failure) || failure->code == MC_ERROR_UNSUPPORTED)
        return;
    for (guint i = 0; i < unknown->len; i++)
        mc_store_problem(unknown->pdata[i], MC_STATUS_UNREADABLE, "%s", failure->message);
}

bool mc_connectors_claim(GPtrArray *stores, mc_importers importers, const char *folder,
                         GError **error)
{
    const GPtrArray *names = mc_connectors_allowed();
    g_autoptr(GPtrArray) claimed = mc_stores_new();
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    claiming job = {.folder = folder,
                    .importer = mc_importer_named(importers, "connector"),
                    .stores = stores,
                    .claimed = claimed,
                    .taken = taken};
    for (guint i = 0; job.importer && i < names->len; i++) {
        job.name = names->pdata[i];
        ask(&job);
    }
    /* What else can be read there, such as a manifest, is still checked for itself. */
    for (guint i = claimed->len ? stores->len : 0; i-- > 0;) {
        const mc_store *store = stores->pdata[i];
        mc_store *whole = is_unknown(store) ? find_around(store->location, taken) : NULL;
        for (guint k = 0; whole && k < store->files->len; k++)
            mc_store_add_file(whole, store->files->pdata[k]);
        if (whole)
            g_ptr_array_remove_index(stores, i);
    }
    g_ptr_array_extend_and_steal(stores, g_steal_pointer(&claimed));
    return mc_progress_add(0, error);
}
