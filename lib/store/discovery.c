#include "store/discovery.h"

#include <glob.h>

/* NULL if the place does not apply. */
static char *pattern_of(const mc_usual_place *place)
{
    const char *base = place->base[0] == '$'   ? g_getenv(place->base + 1)
                       : place->base[0] == '~' ? g_get_home_dir()
                                               : place->base;
    if (!base || !*base)
        return NULL;
    if (strcmp(place->base, ".") == 0)
        return g_strdup(place->pattern);
    g_autoptr(GString) literal = g_string_new(NULL);
    for (; *base; base++)
        g_string_append_c(strchr("*?[]{}\\", *base) ? g_string_append_c(literal, '\\') : literal,
                          *base);
    return g_build_filename(literal->str, place->pattern, NULL);
}

static bool is_expected(const mc_usual_place *place, const mc_store *store)
{
    g_auto(GStrv) formats = place->formats ? g_strsplit(place->formats, " ", -1) : NULL;
    return formats ? g_strv_contains((const char *const *)formats, store->format)
                   : store->importer != NULL;
}

static bool ignore(const mc_record *record G_GNUC_UNUSED, void *data G_GNUC_UNUSED,
                   GError **error G_GNUC_UNUSED)
{
    return true;
}

/* Notes the store's files as seen, and says whether any was not. */
static bool is_new(const mc_store *store, GHashTable *seen)
{
    bool any = false;
    for (guint i = 0; i < store->files->len; i++) {
        const struct stat *info = &((const mc_file *)store->files->pdata[i])->info;
        any |= g_hash_table_add(
            seen, g_strdup_printf("%ju:%ju", (uintmax_t)info->st_dev, (uintmax_t)info->st_ino));
    }
    return any;
}

static bool look_at(mc_discovery *found, const mc_usual_place *place, const char *path,
                    mc_importers importers, GHashTable *seen, GError **error)
{
    mc_estate_options options = {.importers = importers, .set_backups_aside = true};
    g_autoptr(mc_estate) estate = mc_estate_scan((const char *[]){path, NULL}, &options, error);
    guint before = found->stores->len;
    for (guint i = 0; estate && i < estate->stores->len; i++) {
        mc_store *store = estate->stores->pdata[i];
        if (!is_expected(place, store) || !is_new(store, seen))
            continue;
        if (!mc_store_read(store, MC_WANT_LIVE, ignore, NULL, error))
            return false;
        g_ptr_array_add(found->stores, mc_store_ref(store));
        g_ptr_array_add(found->products, (char *)place->product);
    }
    if (found->stores->len > before)
        g_ptr_array_add(found->paths, g_strdup(path));
    return estate;
}

mc_discovery *mc_discover(const mc_usual_place *places, mc_importers importers, GError **error)
{
    g_autoptr(mc_discovery) found = g_new(mc_discovery, 1);
    *found = (mc_discovery){.stores = mc_stores_new(),
                            .products = g_ptr_array_new(),
                            .paths = g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const mc_usual_place *place = places; place->product; place++) {
        g_autofree char *pattern = pattern_of(place);
        glob_t matches = {0};
        bool ok = true;
        if (pattern)
            glob(pattern, GLOB_BRACE, NULL, &matches);
        for (size_t i = 0; ok && i < matches.gl_pathc; i++)
            ok = look_at(found, place, matches.gl_pathv[i], importers, seen, error);
        globfree(&matches);
        if (!ok)
            return NULL;
    }
    return g_steal_pointer(&found);
}

void mc_discovery_free(mc_discovery *discovery)
{
    if (!discovery)
        return;
    g_ptr_array_unref(discovery->stores);
    g_ptr_array_unref(discovery->products);
    g_ptr_array_unref(discovery->paths);
    g_free(discovery);
}
