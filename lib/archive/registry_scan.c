/* Finds what lies at the registered paths now. */
#include "archive/archive_private.h"
#include "archive/registry_private.h"
#include "base/path.h"
#include "store/backup/vault/vault.h"
#include "store/event.h"
#include "store/gone.h"
#include "store/importer.h"
#include "store/url.h"

static bool add_specs(mc_map *map, const GPtrArray *specs, GError **error)
{
    for (guint i = 0; i < specs->len; i++)
        if (!mc_map_add(map, specs->pdata[i], error))
            return false;
    return true;
}

static int compare_depths(gconstpointer a, gconstpointer b)
{
    size_t left = strlen((*(mc_registered_path *const *)a)->root.location);
    size_t right = strlen((*(mc_registered_path *const *)b)->root.location);
    return MC_ORDER(left, right);
}

/* The role of the deepest path around it that was given one. */
static mc_role role_given(const GPtrArray *by_depth, const mc_store *store, mc_role otherwise)
{
    for (guint i = by_depth->len; i-- > 0;) {
        const mc_registered_path *from = by_depth->pdata[i];
        if (from->root.has_role && mc_store_lies_in(store, from->root.location))
            return from->root.role;
    }
    return otherwise;
}

/* The config's rules come first, then those of each path from the outside in, then `extra`. */
static bool configure(const mc_registry *all, const GPtrArray *by_depth, const mc_map *extra,
                      mc_store *store, GError **error)
{
    g_autoptr(mc_map) map = mc_map_new();
    g_auto(GStrv) rules =
        g_key_file_get_string_list(all->archive->config, "map", "rules", NULL, NULL);
    for (char **rule = rules; rule && *rule; rule++)
        if (*g_strstrip(*rule) && !mc_map_add(map, *rule, error))
            return mc_fail_in(error, "%s/config", all->archive->path);
    for (guint i = 0; i < by_depth->len; i++) {
        const mc_registered_path *from = by_depth->pdata[i];
        if (!mc_store_lies_in(store, from->root.location))
            continue;
        if (!add_specs(map, from->map, error))
            return false;
    }
    if (extra && !add_specs(map, extra->specs, error))
        return false;
    store->role = role_given(by_depth, store, store->role);
    mc_map_unref(store->map);
    store->map = mc_map_ref(map->specs->len ? map : all->no_rules);
    return true;
}

/* As the user gave it, if that leads there from here. */
static const char *path_to_scan(const mc_registered_path *from)
{
    g_autofree char *here = mc_location_of(from->root.path);
    return strcmp(here, from->root.location) == 0 ? from->root.path : from->root.location;
}

static GPtrArray *paths_to_scan(const mc_registry *all)
{
    GPtrArray *paths = g_ptr_array_new();
    for (guint i = 0; i < all->sources->len; i++) {
        const mc_registered_path *from = all->sources->pdata[i];
        bool is_vault = mc_vault_is_address(from->root.location);
        /* Backups are rotated, and what was recorded of them stays. */
        bool skip = from->root.has_role && from->root.role == MC_ROLE_BACKUP && !is_vault &&
                    !g_file_test(from->root.location, G_FILE_TEST_EXISTS);
        /* The stores that were there are each accounted for later. */
        skip |= mc_archive_discovers(all->archive) && mc_was_deleted(from->root.location);
        for (guint k = 0; !skip && !is_vault && k < all->sources->len; k++)
            skip = k != i &&
                   mc_path_is_within(from->root.location,
                                     ((mc_registered_path *)all->sources->pdata[k])->root.location);
        if (!skip)
            g_ptr_array_add(paths, (char *)path_to_scan(from));
    }
    g_ptr_array_add(paths, NULL);
    return paths;
}

static bool lies_in_forgotten(const mc_registry *all, const char *location)
{
    for (guint i = 0; i < all->forgotten->len; i++)
        if (mc_path_is_within(location, all->forgotten->pdata[i]) &&
            !mc_registry_source_at(all, location))
            return true;
    return false;
}

bool mc_registry_knows(mc_archive *archive, const char *location)
{
    const mc_registry *all = mc_registry_current(archive, NULL);
    for (guint i = 0; all && i < all->sources->len; i++)
        if (mc_path_is_within(location,
                              ((mc_registered_path *)all->sources->pdata[i])->root.location))
            return true;
    return all && lies_in_forgotten(all, location);
}

static bool is_forgotten(const mc_registry *all, const mc_store *store)
{
    const mc_registration *known = g_hash_table_lookup(all->by_name, store->name);
    return known ? known->forgotten : store->location && lies_in_forgotten(all, store->location);
}

/* Notes come and go. A database does not, nor does a file that the user named. */
static bool is_ordinary_removal(const mc_registry *all, const mc_registration *known,
                                mc_importers importers)
{
    const mc_importer *importer = mc_importer_named(importers, known->format);
    if (!importer || importer->file_engine || !mc_was_deleted(known->location))
        return false;
    if (mc_archive_discovers(all->archive))
        return importer->parts || importer->starts_blank;
    for (guint i = 0;
         importer->parts && !mc_registry_source_at(all, known->location) && i < all->sources->len;
         i++) {
        const char *folder = ((const mc_registered_path *)all->sources->pdata[i])->root.location;
        if (mc_path_is_within(known->location, folder) && g_file_test(folder, G_FILE_TEST_IS_DIR))
            return true;
    }
    return false;
}

static mc_store *missing_store(const mc_registration *known, bool is_ordinary)
{
    mc_store *store = mc_store_new(known->name, known->location, known->format);
    store->location = g_strdup(known->location);
    store->role = known->role;
    if (!is_ordinary)
        mc_store_problem(store, MC_STATUS_UNREADABLE,
                         "it is no longer there; if that is meant, run 'memcase add --forget %s'",
                         known->name);
    return store;
}

static mc_backup_context fill_context(mc_registry *all)
{
    g_hash_table_remove_all(all->by_location);
    for (guint i = 0; i < all->stores->len; i++) {
        mc_registration *known = all->stores->pdata[i];
        if (!known->forgotten)
            g_hash_table_insert(all->by_location, known->location, known);
    }
    return (mc_backup_context){.roots = all->sources,
                               .signs = all->signs,
                               .registered = all->by_location,
                               .home = all->archive->path};
}

bool mc_registry_backup_context(mc_archive *archive, mc_backup_context *context, GError **error)
{
    mc_registry *all = mc_registry_current(archive, error);
    if (all)
        *context = fill_context(all);
    return all != NULL;
}

static mc_estate *scan_sources(mc_registry *all, mc_importers importers, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) settled = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < all->stores->len; i++) {
        const mc_registration *known = all->stores->pdata[i];
        g_hash_table_insert(names, known->location, known->name);
        if (!known->forgotten && known->role != MC_ROLE_LOG)
            g_hash_table_add(settled, known->location);
    }
    g_autoptr(GPtrArray) paths = paths_to_scan(all);
    mc_backup_context context = fill_context(all);
    mc_estate_options options = {.importers = importers,
                                 .context = &context,
                                 .set_backups_aside = true,
                                 .names = names,
                                 .settled = settled,
                                 .names_in_full = mc_archive_discovers(all->archive)};
    return mc_estate_scan((const char *const *)paths->pdata, &options, error);
}

/* Adds to `found` the registrations of stores that have since been given the role "backup". */
static void sift_backups(const mc_registry *all, GPtrArray *backups, GHashTable *found)
{
    for (guint i = backups->len; i-- > 0;) {
        const mc_backup *backup = backups->pdata[i];
        for (guint k = 0; k < backup->found->len; k++) {
            const mc_store *store = backup->found->pdata[k];
            g_hash_table_add(found, g_hash_table_lookup(all->by_location, store->location));
        }
        if (lies_in_forgotten(all, backup->location))
            g_ptr_array_remove_index(backups, i);
    }
}

/* Returns whether a log was registered as memory. It keeps that role, or the edits that were made
 * to it could not be undone. */
static bool keep_as_registered(mc_store *store, const mc_registration *known,
                               const GPtrArray *by_depth, mc_importers importers)
{
    /* The first lines of a log need not have shown what it is. */
    if (strcmp(store->format, MC_FORMAT_EVENTS) == 0 &&
        role_given(by_depth, store, known->role) == MC_ROLE_LOG)
        return false;
    const mc_importer *now = store->importer;
    mc_store_keep_format(store, mc_importer_named(importers, known->format));
    if (store->importer == now || store->role != MC_ROLE_LOG)
        return false;
    store->role = known->role;
    return true;
}

mc_estate *mc_registry_scan(mc_registry *all, mc_importers importers, const mc_map *map,
                            GError **error)
{
    g_autoptr(mc_estate) estate = scan_sources(all, importers, error);
    if (!estate)
        return NULL;
    g_clear_pointer(&all->new_signs, g_ptr_array_unref);
    all->new_signs = g_ptr_array_ref(estate->signs);

    g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) by_depth = g_ptr_array_new();
    g_ptr_array_extend(by_depth, all->sources, NULL, NULL);
    g_ptr_array_sort(by_depth, compare_depths);
    sift_backups(all, estate->backups, found);
    for (guint i = 0; i < estate->stores->len;) {
        mc_store *store = estate->stores->pdata[i];
        mc_registration *known = g_hash_table_lookup(all->by_name, store->name);
        g_hash_table_add(found, known);
        bool was_memory = known && keep_as_registered(store, known, by_depth, importers);
        if (!configure(all, by_depth, map, store, error))
            return NULL;
        store->looks_like_log = was_memory && store->role != MC_ROLE_LOG;
        /* A server with the role "backup" is not a file, so it is not among the backups. */
        if (store->role == MC_ROLE_BACKUP && !is_forgotten(all, store))
            g_ptr_array_add(estate->backups, mc_backup_of_store(store, "it was given that role"));
        if (store->role == MC_ROLE_BACKUP || is_forgotten(all, store))
            g_ptr_array_remove_index(estate->stores, i);
        else
            i++;
    }
    for (guint i = 0; i < all->stores->len; i++) {
        const mc_registration *known = all->stores->pdata[i];
        if (known->forgotten || g_hash_table_contains(found, known))
            continue;
        /* Agents delete their old transcripts, and what was recorded of those stays. */
        if (g_str_has_suffix(known->format, MC_FORMAT_TRANSCRIPT) && known->role == MC_ROLE_LOG &&
            !g_file_test(known->location, G_FILE_TEST_EXISTS))
            continue;
        /* Its map is still needed, to read its backups. */
        g_autoptr(mc_store) store =
            missing_store(known, is_ordinary_removal(all, known, importers));
        if (!configure(all, by_depth, map, store, error))
            return NULL;
        if (store->role != MC_ROLE_BACKUP)
            g_ptr_array_add(estate->stores, g_steal_pointer(&store));
    }
    return g_steal_pointer(&estate);
}

mc_estate *mc_registry_estate(mc_archive *archive, mc_importers importers, const mc_map *map,
                              GError **error)
{
    mc_registry *all = mc_registry_current(archive, error);
    return all ? mc_registry_scan(all, importers, map, error) : NULL;
}
