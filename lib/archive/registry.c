/* Loads the registered paths and stores from the ledger. */
#include "archive/archive_private.h"
#include "archive/ledger/record_line.h"
#include "archive/registry_private.h"
#include "base/path.h"
#include "format/json_out.h"
#include "store/url.h"

static void free_source(gpointer data)
{
    g_ptr_array_unref(((mc_registered_path *)data)->map);
}

void mc_registry_free(mc_registry *all)
{
    g_ptr_array_unref(all->sources);
    g_ptr_array_unref(all->stores);
    g_ptr_array_unref(all->forgotten);
    g_ptr_array_unref(all->signs);
    g_clear_pointer(&all->new_signs, g_ptr_array_unref);
    g_hash_table_unref(all->by_name);
    g_hash_table_unref(all->by_location);
    mc_arena_free(all->arena);
    mc_map_unref(all->no_rules);
    g_free(all);
}

char *mc_registry_keep(mc_registry *all, const char *text)
{
    return (char *)mc_arena_copy(all->arena, mc_str_of(text)).ptr;
}

/* When the folder around an archive is copied or moved, the stores in it go along. Otherwise a
 * rehearsal on a copy would edit the originals. */
static char *get_location(mc_registry *all, const mc_value *line)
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
    return is_stem || g_file_test(top, G_FILE_TEST_EXISTS) ? mc_registry_keep(all, moved)
                                                           : (char *)location;
}

void mc_registry_put_location(GString *line, const mc_registry *all, const char *location)
{
    mc_line_put_str(line, "location", mc_str_of(location));
    mc_line_put_str(line, "home", mc_str_of(all->archive->path));
}

static void set_forgotten(mc_registry *all, const char *location, bool forgotten)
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
        if (mc_path_is_within(((mc_registered_path *)all->sources->pdata[i])->root.location,
                              location))
            g_ptr_array_remove_index(all->sources, i);
    g_ptr_array_add(all->forgotten, mc_registry_keep(all, location));
}

mc_registered_path *mc_registry_source_at(const mc_registry *all, const char *location)
{
    for (guint i = 0; i < all->sources->len; i++)
        if (strcmp(((mc_registered_path *)all->sources->pdata[i])->root.location, location) == 0)
            return all->sources->pdata[i];
    return NULL;
}

mc_registered_path *mc_registry_add_source(mc_registry *all, const char *path, const char *location)
{
    mc_registered_path *added = mc_registry_source_at(all, location);
    set_forgotten(all, location, false);
    if (added)
        return added;
    added = mc_arena_alloc(all->arena, sizeof *added);
    *added = (mc_registered_path){
        .root = {.path = mc_registry_keep(all, path), .location = mc_registry_keep(all, location)},
        .map = g_ptr_array_new()};
    g_ptr_array_add(all->sources, added);
    return added;
}

mc_registration *mc_registry_add_store(mc_registry *all, mc_registration store)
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
    mc_registry *all = data;
    char *location = get_location(all, value);
    char *name = (char *)mc_line_get_text(value, "name", all->arena);
    const char *path = mc_line_get_text(value, "path", all->arena);
    mc_role role = MC_ROLE_PRIMARY;
    bool has_role = mc_role_parse(mc_line_get_text(value, "role", all->arena) ?: "", &role, NULL);

    if (mc_value_get(value, "forget")) {
        set_forgotten(all, location, true);
    } else if (path) {
        mc_registered_path *added = mc_registry_add_source(all, path, location);
        added->root.has_role = has_role;
        added->root.role = role;
        added->root.all_live = mc_value_get(value, "all_live") != NULL;
        g_ptr_array_set_size(added->map, 0);
        mc_value_each (spec, mc_value_get(value, "map"))
            g_ptr_array_add(added->map, (char *)mc_arena_copy(all->arena, spec->text).ptr);
    } else if (name && mc_value_get_integer(value, "store", 0) == all->stores->len + 1) {
        char *format = (char *)mc_line_get_text(value, "format", all->arena);
        mc_registry_add_store(all, (mc_registration){.name = name,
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
    mc_registry *all = data;
    const char *text = mc_line_get_text(value, "sign", all->arena) ?: "";
    bool certain = mc_str_is(mc_value_get_str(value, "is"), "backup");
    g_ptr_array_add(all->signs, mc_sign_new(get_location(all, value), text, certain));
    return true;
}

mc_registry *mc_registry_load(mc_archive *archive, GError **error)
{
    g_autoptr(mc_registry) all = g_new(mc_registry, 1);
    *all = (mc_registry){.archive = archive,
                         .entries = archive->entries->len,
                         .arena = mc_arena_new(),
                         .no_rules = mc_map_new(),
                         .sources = g_ptr_array_new_with_free_func(free_source),
                         .stores = g_ptr_array_new(),
                         .by_name = g_hash_table_new(g_str_hash, g_str_equal),
                         .by_location = g_hash_table_new(g_str_hash, g_str_equal),
                         .forgotten = g_ptr_array_new(),
                         .signs = mc_signs_new()};
    if (!mc_ledger_each(archive, MC_SHEET_REGISTRY, load_line, all, error) ||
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
static bool is_outdated(mc_registry *all)
{
    const GPtrArray *entries = all->archive->entries;
    bool outdated = false;
    for (; !outdated && all->entries < entries->len; all->entries++) {
        const mc_entry *entry = entries->pdata[all->entries];
        if (mc_entry_is_erasure(entry) ||
            !mc_entry_each(all->archive, entry, MC_SHEET_REGISTRY, note_any, &outdated, NULL) ||
            !mc_entry_each(all->archive, entry, MC_SHEET_SIGNS, note_any, &outdated, NULL))
            outdated = true;
    }
    return outdated;
}

mc_registry *mc_registry_current(mc_archive *archive, GError **error)
{
    mc_registry *all = g_datalist_get_data(&archive->parts, "registry");
    if (all && !is_outdated(all))
        return all;
    all = mc_registry_load(archive, error);
    g_datalist_set_data_full(&archive->parts, "registry", all,
                             all ? (GDestroyNotify)mc_registry_free : NULL);
    return all;
}

const GPtrArray *mc_registry_stores(mc_archive *archive, GError **error)
{
    const mc_registry *all = mc_registry_current(archive, error);
    return all ? all->stores : NULL;
}

const mc_registration *mc_registry_find(mc_archive *archive, const char *name)
{
    const mc_registry *all = mc_registry_current(archive, NULL);
    return all ? g_hash_table_lookup(all->by_name, name) : NULL;
}
