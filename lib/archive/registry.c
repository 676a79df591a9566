#include "archive/registry.h"
#include "archive/archive_private.h"
#include "archive/connectors.h"
#include "archive/ledger/record_line.h"
#include "base/path.h"
#include "format/json_out.h"
#include "store/backup/vault/vault.h"
#include "store/event.h"
#include "store/gone.h"
#include "store/importer.h"
#include "store/url.h"

#define SHEET MC_SHEET_REGISTRY

/* A path that the user registered. */
typedef struct {
    mc_root root;   /* first, so that an array of sources is one of roots */
    GPtrArray *map; /* specs */
} source;

typedef struct {
    mc_archive *archive;
    mc_arena *arena;
    GPtrArray *sources, *stores;
    GHashTable *by_name;
    GHashTable *by_location; /* of the stores that are not forgotten; see fill_context() */
    GPtrArray *forgotten;    /* locations */
    GPtrArray *signs;        /* of mc_sign */
    guint entries;           /* of the ledger, that it is true of */
    GPtrArray *new_signs;    /* those that the latest scan met and the ledger lacks; or NULL */
} registry;

static void free_source(gpointer data)
{
    g_ptr_array_unref(((source *)data)->map);
}

static void free_registry(registry *all)
{
    g_ptr_array_unref(all->sources);
    g_ptr_array_unref(all->stores);
    g_ptr_array_unref(all->forgotten);
    g_ptr_array_unref(all->signs);
    g_clear_pointer(&all->new_signs, g_ptr_array_unref);
    g_hash_table_unref(all->by_name);
    g_hash_table_unref(all->by_location);
    mc_arena_free(all->arena);
    g_free(all);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(registry, free_registry)

static char *keep(registry *all, const char *text)
{
    return (char *)mc_arena_copy(all->arena, mc_str_of(text)).ptr;
}

/* When the folder around an archive is copied or moved, the stores in it go along. Otherwise a
 * rehearsal on a copy would edit the originals. */
static char *get_location(registry *all, const mc_value *line)
{
    const char *location = mc_line_get_text(line, "location", all->arena) ?: "";
    const char *home = mc_line_get_text(line, "home", all->arena) ?: "";
    g_autofree char *was = g_path_get_dirname(home), *is = g_path_get_dirname(all->archive->path);
    const char *path = mc_connector_place(location) ?: location;
    if (all->archive->clone || strcmp(was, is) == 0 || !mc_path_is_within(path, was))
        return (char *)location;
    const char *rest = path + strlen(was);
    g_autofree char *first = g_strndup(rest, *rest ? 1 + strcspn(rest + 1, "/") : 0);
    g_autofree char *top = g_build_filename(is, first, NULL);
    g_autofree char *below = g_build_filename(is, rest, NULL);
    g_autofree char *moved = g_strdup_printf("%.*s%s", (int)(path - location), location, below);
    /* A connector's place need not be a file: it may be the start of some files' names. */
    bool is_stem = path != location && !g_file_test(path, G_FILE_TEST_EXISTS);
    return is_stem || g_file_test(top, G_FILE_TEST_EXISTS) ? keep(all, moved) : (char *)location;
}

static void put_location(GString *line, const registry *all, const char *location)
{
    mc_line_put_str(line, "location", mc_str_of(location));
    mc_line_put_str(line, "home", mc_str_of(all->archive->path));
}

static void set_forgotten(registry *all, const char *location, bool forgotten)
{
    for (guint i = all->forgotten->len; i-- > 0;)
        if (mc_path_is_within(all->forgotten->pdata[i], location))
            g_ptr_array_remove_index(all->forgotten, i);
    for (guint i = 0; i < all->stores->len; i++) {
        mc_registration *store = all->stores->pdata[i];
        if (mc_path_is_within(store->location, location))
            store->forgotten = forgotten;
    }
    if (!forgotten)
        return;
    for (guint i = all->sources->len; i-- > 0;)
        if (mc_path_is_within(((source *)all->sources->pdata[i])->root.location, location))
            g_ptr_array_remove_index(all->sources, i);
    g_ptr_array_add(all->forgotten, keep(all, location));
}

static source *source_at(const registry *all, const char *location)
{
    for (guint i = 0; i < all->sources->len; i++)
        if (strcmp(((source *)all->sources->pdata[i])->root.location, location) == 0)
            return all->sources->pdata[i];
    return NULL;
}

static source *add_source(registry *all, const char *path, const char *location)
{
    source *added = source_at(all, location);
    set_forgotten(all, location, false);
    if (added)
        return added;
    added = mc_arena_alloc(all->arena, sizeof *added);
    *added = (source){.root = {.path = keep(all, path), .location = keep(all, location)},
                      .map = g_ptr_array_new()};
    g_ptr_array_add(all->sources, added);
    return added;
}

static mc_registration *add_store(registry *all, mc_registration store)
{
    mc_registration *added = mc_arena_alloc(all->arena, sizeof *added);
    *added = store;
    added->number = all->stores->len + 1;
    g_ptr_array_add(all->stores, added);
    g_hash_table_insert(all->by_name, added->name, added);
    return added;
}

static bool load_line(void *data, const mc_entry *entry, const mc_line *line G_GNUC_UNUSED,
                      const mc_value *value, GError **error)
{
    registry *all = data;
    char *location = get_location(all, value);
    char *name = (char *)mc_line_get_text(value, "name", all->arena);
    const char *path = mc_line_get_text(value, "path", all->arena);
    mc_role role = MC_ROLE_PRIMARY;
    bool has_role = mc_role_parse(mc_line_get_text(value, "role", all->arena) ?: "", &role, NULL);

    if (mc_value_get(value, "forget")) {
        set_forgotten(all, location, true);
    } else if (path) {
        source *added = add_source(all, path, location);
        added->root.has_role = has_role;
        added->root.role = role;
        added->root.all_live = mc_value_get(value, "all_live") != NULL;
        g_ptr_array_set_size(added->map, 0);
        mc_value_each (spec, mc_value_get(value, "map"))
            g_ptr_array_add(added->map, (char *)mc_arena_copy(all->arena, spec->text).ptr);
    } else if (name && mc_value_get_integer(value, "store", 0) == all->stores->len + 1) {
        char *format = (char *)mc_line_get_text(value, "format", all->arena);
        add_store(all, (mc_registration){.name = name,
                                         .location = location,
                                         .format = format ?: MC_FORMAT_UNKNOWN,
                                         .role = role});
    } else {
        return mc_fail(error, MC_ERROR_CORRUPT, "ledger entry %u registers a store wrongly",
                       entry->number);
    }
    return true;
}

static bool load_sign(void *data, const mc_entry *entry G_GNUC_UNUSED,
                      const mc_line *line G_GNUC_UNUSED, const mc_value *value,
                      GError **error G_GNUC_UNUSED)
{
    registry *all = data;
    const char *text = mc_line_get_text(value, "sign", all->arena) ?: "";
    bool certain = mc_str_is(mc_value_get_str(value, "is"), "backup");
    g_ptr_array_add(all->signs, mc_sign_new(get_location(all, value), text, certain));
    return true;
}

static registry *load(mc_archive *archive, GError **error)
{
    g_autoptr(registry) all = g_new(registry, 1);
    *all = (registry){.archive = archive,
                      .entries = archive->entries->len,
                      .arena = mc_arena_new(),
                      .sources = g_ptr_array_new_with_free_func(free_source),
                      .stores = g_ptr_array_new(),
                      .by_name = g_hash_table_new(g_str_hash, g_str_equal),
                      .by_location = g_hash_table_new(g_str_hash, g_str_equal),
                      .forgotten = g_ptr_array_new(),
                      .signs = mc_signs_new()};
    if (!mc_ledger_each(archive, SHEET, load_line, all, error) ||
        !mc_ledger_each(archive, MC_SHEET_SIGNS, load_sign, all, error))
        return NULL;
    return g_steal_pointer(&all);
}

static bool note_any(void *data, const mc_entry *entry G_GNUC_UNUSED,
                     const mc_line *line G_GNUC_UNUSED, const mc_value *value G_GNUC_UNUSED,
                     GError **error G_GNUC_UNUSED)
{
    *(bool *)data = true;
    return true;
}

/* Most snapshots register nothing, and then it need not be loaded again. */
static bool is_outdated(registry *all)
{
    const GPtrArray *entries = all->archive->entries;
    bool outdated = false;
    for (; !outdated && all->entries < entries->len; all->entries++) {
        const mc_entry *entry = entries->pdata[all->entries];
        if (mc_entry_is_erasure(entry) ||
            !mc_entry_each(all->archive, entry, SHEET, note_any, &outdated, NULL) ||
            !mc_entry_each(all->archive, entry, MC_SHEET_SIGNS, note_any, &outdated, NULL))
            outdated = true;
    }
    return outdated;
}

/* Lent until the archive's next change. */
static registry *current(mc_archive *archive, GError **error)
{
    registry *all = g_datalist_get_data(&archive->parts, "registry");
    if (all && !is_outdated(all))
        return all;
    all = load(archive, error);
    g_datalist_set_data_full(&archive->parts, "registry", all,
                             all ? (GDestroyNotify)free_registry : NULL);
    return all;
}

const GPtrArray *mc_registry_stores(mc_archive *archive, GError **error)
{
    const registry *all = current(archive, error);
    return all ? all->stores : NULL;
}

const mc_registration *mc_registry_find(mc_archive *archive, const char *name)
{
    const registry *all = current(archive, NULL);
    return all ? g_hash_table_lookup(all->by_name, name) : NULL;
}

static bool add_specs(mc_map *map, const GPtrArray *specs, GError **error)
{
    for (guint i = 0; i < specs->len; i++)
        if (!mc_map_add(map, specs->pdata[i], error))
            return false;
    return true;
}

static int compare_depths(gconstpointer a, gconstpointer b)
{
    size_t left = strlen((*(source *const *)a)->root.location);
    size_t right = strlen((*(source *const *)b)->root.location);
    return MC_ORDER(left, right);
}

/* The config's rules come first, then those of each path from the outside in, then `extra`. */
static bool configure(const registry *all, const GPtrArray *by_depth, const mc_map *extra,
                      mc_store *store, GError **error)
{
    g_autoptr(mc_map) map = mc_map_new();
    g_auto(GStrv) rules =
        g_key_file_get_string_list(all->archive->config, "map", "rules", NULL, NULL);
    for (char **rule = rules; rule && *rule; rule++)
        if (*g_strstrip(*rule) && !mc_map_add(map, *rule, error))
            return mc_fail_in(error, "%s/config", all->archive->path);
    for (guint i = 0; i < by_depth->len; i++) {
        const source *from = by_depth->pdata[i];
        if (!mc_store_lies_in(store, from->root.location))
            continue;
        if (from->root.has_role)
            store->role = from->root.role;
        if (!add_specs(map, from->map, error))
            return false;
    }
    if (extra && !add_specs(map, extra->specs, error))
        return false;
    mc_map_unref(store->map);
    store->map = g_steal_pointer(&map);
    return true;
}

/* As the user gave it, if that leads there from here. */
static const char *path_to_scan(const source *from)
{
    g_autofree char *here = mc_location_of(from->root.path);
    return strcmp(here, from->root.location) == 0 ? from->root.path : from->root.location;
}

static GPtrArray *paths_to_scan(const registry *all)
{
    GPtrArray *paths = g_ptr_array_new();
    for (guint i = 0; i < all->sources->len; i++) {
        const source *from = all->sources->pdata[i];
        bool is_vault = mc_vault_is_address(from->root.location);
        /* Backups are rotated, and what was recorded of them stays. */
        bool skip = from->root.has_role && from->root.role == MC_ROLE_BACKUP && !is_vault &&
                    !g_file_test(from->root.location, G_FILE_TEST_EXISTS);
        /* The stores that were there are each accounted for later. */
        skip |= mc_archive_discovers(all->archive) && mc_was_deleted(from->root.location);
        for (guint k = 0; !skip && !is_vault && k < all->sources->len; k++)
            skip = k != i && mc_path_is_within(from->root.location,
                                               ((source *)all->sources->pdata[k])->root.location);
        if (!skip)
            g_ptr_array_add(paths, (char *)path_to_scan(from));
    }
    g_ptr_array_add(paths, NULL);
    return paths;
}

static bool lies_in_forgotten(const registry *all, const char *location)
{
    for (guint i = 0; i < all->forgotten->len; i++)
        if (mc_path_is_within(location, all->forgotten->pdata[i]) && !source_at(all, location))
            return true;
    return false;
}

bool mc_registry_knows(mc_archive *archive, const char *location)
{
    const registry *all = current(archive, NULL);
    for (guint i = 0; all && i < all->sources->len; i++)
        if (mc_path_is_within(location, ((source *)all->sources->pdata[i])->root.location))
            return true;
    return all && lies_in_forgotten(all, location);
}

static bool is_forgotten(const registry *all, const mc_store *store)
{
    const mc_registration *known = g_hash_table_lookup(all->by_name, store->name);
    return known ? known->forgotten : store->location && lies_in_forgotten(all, store->location);
}

/* Notes come and go. A database does not, nor does a file that the user named. */
static bool is_ordinary_removal(const registry *all, const mc_registration *known,
                                mc_importers importers)
{
    const mc_importer *importer = mc_importer_named(importers, known->format);
    if (!importer || importer->file_engine || !mc_was_deleted(known->location))
        return false;
    if (mc_archive_discovers(all->archive))
        return importer->parts || importer->starts_blank;
    for (guint i = 0; importer->parts && !source_at(all, known->location) && i < all->sources->len;
         i++) {
        const char *folder = ((const source *)all->sources->pdata[i])->root.location;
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

static mc_backup_context fill_context(registry *all)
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
    registry *all = current(archive, error);
    if (all)
        *context = fill_context(all);
    return all != NULL;
}

static mc_estate *scan_sources(registry *all, mc_importers importers, GError **error)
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
static void sift_backups(const registry *all, GPtrArray *backups, GHashTable *found)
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
                               mc_importers importers)
{
    const mc_importer *now = store->importer;
    mc_store_keep_format(store, mc_importer_named(importers, known->format));
    if (store->importer == now || store->role != MC_ROLE_LOG)
        return false;
    store->role = known->role;
    return true;
}

static mc_estate *scan(registry *all, mc_importers importers, const mc_map *map, GError **error)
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
        bool was_memory = known && keep_as_registered(store, known, importers);
        if (!configure(all, by_depth, map, store, error))
            return NULL;
        if (was_memory && store->role != MC_ROLE_LOG)
            mc_store_warn(store, "an earlier release took it for memory; 'memcase add --role log' "
                                 "keeps repairs from editing it");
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
    registry *all = current(archive, error);
    return all ? scan(all, importers, map, error) : NULL;
}

static bool put_new_signs(registry *all, mc_change *change, GError **error)
{
    g_autoptr(GPtrArray) signs = g_steal_pointer(&all->new_signs);
    for (guint i = 0; signs && i < signs->len; i++) {
        const mc_sign *sign = signs->pdata[i];
        GString *line = mc_change_begin_line(change, MC_SHEET_SIGNS);
        put_location(line, all, sign->location);
        mc_json_put_text(line, "is", sign->certain ? "backup" : "undecided");
        mc_line_put_str(line, "sign", mc_str_of(sign->text));
        if (!mc_change_end_line(change, MC_STR_NONE, error))
            return false;
    }
    return true;
}

static bool number_stores(registry *all, mc_change *change, const GPtrArray *stores,
                          GArray *numbers, GError **error)
{
    for (guint i = 0; i < stores->len; i++) {
        const mc_store *store = stores->pdata[i];
        const mc_registration *known = g_hash_table_lookup(all->by_name, store->name);
        if (!known && store->importer) {
            known = add_store(all, (mc_registration){.name = keep(all, store->name),
                                                     .location = keep(all, store->location),
                                                     .format = keep(all, store->format),
                                                     .role = store->role});
            GString *line = mc_change_begin_line(change, SHEET);
            mc_json_put_int(line, "store", known->number);
            mc_line_put_str(line, "name", mc_str_of(store->name));
            put_location(line, all, store->location);
            mc_json_put_text(line, "format", store->format);
            mc_json_put_text(line, "role", mc_role_name(store->role));
            if (!mc_change_end_line(change, MC_STR_NONE, error))
                return false;
        }
        if (numbers)
            g_array_append_vals(numbers, &(unsigned){known ? known->number : 0}, 1);
    }
    return true;
}

bool mc_registry_number(mc_change *change, const GPtrArray *stores, GArray *numbers, GError **error)
{
    mc_archive *archive = mc_change_archive(change);
    registry *scanned = current(archive, error);
    if (!scanned || !put_new_signs(scanned, change, error))
        return false;
    bool any_new = false;
    for (guint i = 0; !any_new && i < stores->len; i++) {
        const mc_store *store = stores->pdata[i];
        any_new = store->importer && !g_hash_table_contains(scanned->by_name, store->name);
    }
    /* The change may be abandoned, so new stores go into a registry of its own. */
    g_autoptr(registry) own = any_new ? load(archive, error) : NULL;
    return (own || !any_new) && number_stores(own ?: scanned, change, stores, numbers, error);
}

static bool put_source(const registry *all, mc_change *change, const source *from, GError **error)
{
    GString *line = mc_change_begin_line(change, SHEET);
    mc_line_put_str(line, "path", mc_str_of(from->root.path));
    put_location(line, all, from->root.location);
    mc_json_put_text(line, "role", from->root.has_role ? mc_role_name(from->root.role) : NULL);
    if (from->root.all_live)
        mc_json_put_bool(line, "all_live", true);
    mc_json_put_texts(line, "map", from->map);
    return mc_change_end_line(change, MC_STR_NONE, error);
}

static source *request_source(registry *all, const char *path, const mc_registry_request *request,
                              GError **error)
{
    struct stat info;
    g_autofree char *location = mc_location_of(path);
    if (!mc_is_url(path) && !mc_vault_is_address(path) && stat(path, &info) < 0) {
        mc_fail_errno(error, "cannot register %s", path);
        return NULL;
    }
    if (mc_connector_place(path) && !mc_archive_remember_connector(all->archive, path, error))
        return NULL;
    source *added = add_source(all, path, location);
    added->root.all_live |= request->all_live;
    if (request->role) {
        added->root.has_role = true;
        added->root.role = *request->role;
    }
    for (guint i = 0; request->map && i < request->map->specs->len; i++)
        g_ptr_array_add(added->map, keep(all, request->map->specs->pdata[i]));
    return added;
}

static bool is_covered(const mc_store *store, const GPtrArray *sources)
{
    for (guint i = 0; i < sources->len; i++)
        if (mc_store_lies_in(store, ((const source *)sources->pdata[i])->root.location))
            return true;
    return false;
}

static void keep_covered(mc_estate *estate, const GPtrArray *sources)
{
    for (guint i = estate->stores->len; i-- > 0;)
        if (!is_covered(estate->stores->pdata[i], sources))
            g_ptr_array_remove_index(estate->stores, i);
    for (guint i = estate->backups->len; i-- > 0;) {
        const GPtrArray *found = ((const mc_backup *)estate->backups->pdata[i])->found;
        bool covered = false;
        for (guint k = 0; !covered && k < found->len; k++)
            covered = is_covered(found->pdata[k], sources);
        if (!covered)
            g_ptr_array_remove_index(estate->backups, i);
    }
}

/* A path that is itself one backup keeps that role, so that it is not missed when it is rotated. */
static void fix_roles(const registry *all, const mc_estate *estate)
{
    for (guint i = 0; i < estate->backups->len; i++) {
        const mc_backup *backup = estate->backups->pdata[i];
        source *itself = source_at(all, backup->location);
        if (itself && strcmp(backup->parts[0], backup->path) == 0) {
            itself->root.has_role = true;
            itself->root.role = MC_ROLE_BACKUP;
        }
    }
}

mc_estate *mc_registry_add(mc_archive *archive, mc_importers importers,
                           const mc_registry_request *request, GError **error)
{
    g_autoptr(registry) all = load(archive, error);
    if (!all)
        return NULL;
    g_autoptr(mc_change) change = mc_change_new(archive, "add", request->reason, error);
    if (!change)
        return NULL;
    g_autoptr(GPtrArray) added = g_ptr_array_new();
    for (const char *const *path = request->paths; *path; path++) {
        source *from = request_source(all, *path, request, error);
        if (!from)
            return NULL;
        g_ptr_array_add(added, from);
    }

    g_autoptr(mc_estate) estate = scan(all, importers, NULL, error);
    if (!estate)
        return NULL;
    g_autoptr(GPtrArray) live = mc_stores_new();
    for (guint i = 0; i < estate->stores->len; i++)
        g_ptr_array_add(live, mc_store_ref(estate->stores->pdata[i]));
    keep_covered(estate, added);
    fix_roles(all, estate);
    for (guint i = 0; i < added->len; i++)
        if (!put_source(all, change, added->pdata[i], error))
            return NULL;
    mc_change_set_count(change, estate->stores->len);
    if (!number_stores(all, change, estate->stores, NULL, error) ||
        !put_new_signs(all, change, error) || !mc_change_commit(change, error))
        return NULL;
    return mc_estate_list_backups(estate, live, error) ? g_steal_pointer(&estate) : NULL;
}

bool mc_registry_forget(mc_archive *archive, const char *const *names, const char *reason,
                        GError **error)
{
    g_autoptr(registry) all = load(archive, error);
    if (!all)
        return false;
    g_autoptr(mc_change) change = mc_change_new(archive, "forget", reason, error);
    if (!change)
        return false;
    mc_change_set_count(change, g_strv_length((char **)names));
    for (; *names; names++) {
        const mc_registration *known = g_hash_table_lookup(all->by_name, *names);
        g_autofree char *location = mc_location_of(known ? known->location : *names);
        bool followed = known != NULL;
        for (guint i = 0; !followed && i < all->sources->len; i++) {
            const source *from = all->sources->pdata[i];
            followed = mc_path_is_within(from->root.location, location) ||
                       (mc_path_is_within(location, from->root.location) &&
                        g_file_test(location, G_FILE_TEST_EXISTS));
        }
        if (!followed)
            return mc_fail(error, MC_ERROR_NOT_FOUND, "%s is not registered; see 'memcase status'",
                           *names);
        GString *line = mc_change_begin_line(change, SHEET);
        mc_json_put_bool(line, "forget", true);
        put_location(line, all, location);
        if (!mc_change_end_line(change, MC_STR_NONE, error))
            return false;
    }
    return mc_change_commit(change, error);
}
