#include "store/backup/tree.h"
#include "base/path.h"
#include "store/url.h"

#include <stdlib.h>

static void free_place(void *data)
{
    mc_place *place = data;
    g_free(place->location);
    g_ptr_array_unref(place->children);
    g_ptr_array_unref(place->below);
    g_free(place->sign);
    g_free(place);
}

/* The deepest of the paths given that holds `location`, or NULL. */
static const mc_root *path_above(const GArray *paths, const char *location)
{
    const mc_root *found = NULL;
    for (guint i = 0; i < paths->len; i++) {
        const mc_root *path = &g_array_index(paths, mc_root, i);
        if (mc_path_is_within(location, path->location) &&
            (!found || strlen(path->location) > strlen(found->location)))
            found = path;
    }
    return found;
}

// NOLINTNEXTLINE(misc-no-recursion): once for each component of a path
static mc_place *place_at(mc_tree *tree, const char *location, bool is_folder)
{
    mc_place *place = g_hash_table_lookup(tree->places, location);
    if (place)
        return place;
    place = g_new0(mc_place, 1);
    place->location = g_strdup(location);
    place->name = strrchr(place->location, '/') + 1;
    place->children = g_ptr_array_new();
    place->below = g_ptr_array_new();
    place->is_folder = is_folder;
    place->reading = mc_name_read(place->name, is_folder);
    g_hash_table_insert(tree->places, place->location, place);
    if (*place->name) {
        g_autofree char *above = g_path_get_dirname(location);
        place->parent = place_at(tree, above, true);
        g_ptr_array_add(place->parent->children, place);
    }
    place->is_scanned =
        (place->parent && place->parent->is_scanned) || path_above(tree->paths, location);
    return place;
}

/* A product's store is usually its folder. But a copy of its database may lie in that same folder.
 */
static const char *location_of(const mc_store *store)
{
    const mc_file *first = mc_store_first_file(store);
    if (!first || strcmp(first->location, store->location) == 0)
        return store->location;
    mc_name_reading reading = mc_name_read(strrchr(first->location, '/') + 1, false);
    return reading.hint > MC_HINT_FAINT && !reading.is_prose ? first->location : store->location;
}

/* realpath(), which asks about each step of a path, does so once for a folder of many files. */
static char *real_location(GHashTable *real_folders, const char *location)
{
    struct stat info;
    if (lstat(location, &info) < 0 || !S_ISREG(info.st_mode))
        return realpath(location, NULL);
    g_autofree char *folder = g_path_get_dirname(location);
    char *real = g_hash_table_lookup(real_folders, folder);
    if (!real && (real = realpath(folder, NULL)))
        g_hash_table_insert(real_folders, g_steal_pointer(&folder), real);
    return real ? g_build_filename(real, strrchr(location, '/'), NULL) : NULL;
}

/* What was reached through a link is judged where it really lies, if the scan covers that too.
 * `real_paths` has the real location of each path given as its location. */
static char *resolve(const GArray *real_paths, GHashTable *real_folders, const char *location)
{
    g_autofree char *real = real_location(real_folders, location);
    const mc_root *path = real ? path_above(real_paths, real) : NULL;
    return path ? g_canonicalize_filename(real + strlen(path->location) +
                                              (real[strlen(path->location)] == '/'),
                                          path->path)
                : g_strdup(location);
}

static const mc_root *root_with_role(const mc_backup_context *context, const mc_store *store)
{
    const mc_root *found = NULL;
    for (guint i = 0; context->roots && i < context->roots->len; i++) {
        const mc_root *root = context->roots->pdata[i];
        if ((root->has_role || root->all_live) && mc_store_lies_in(store, root->location) &&
            (!found || strlen(root->location) >= strlen(found->location)))
            found = root;
    }
    return found;
}

static void add_store(mc_tree *tree, mc_store *store, const GArray *real_paths,
                      GHashTable *real_folders)
{
    const char *own = location_of(store);
    const mc_file *first = mc_store_first_file(store);
    bool is_folder =
        first ? strcmp(first->location, own) != 0 : g_file_test(own, G_FILE_TEST_IS_DIR);
    g_autofree char *location = resolve(real_paths, real_folders, own);
    mc_placed *one = g_new(mc_placed, 1);
    *one = (mc_placed){.store = store,
                       .place = place_at(tree, location, is_folder),
                       .root = root_with_role(tree->context, store)};
    g_ptr_array_add(tree->placed, one);
    for (mc_place *place = one->place; place; place = place->parent)
        g_ptr_array_add(place->below, one);
}

static void clear_path(void *data)
{
    g_free((char *)((mc_root *)data)->location);
}

static GArray *new_paths(void)
{
    GArray *paths = g_array_new(FALSE, FALSE, sizeof(mc_root));
    g_array_set_clear_func(paths, clear_path);
    return paths;
}

mc_tree *mc_tree_new(const GPtrArray *stores, const char *const *paths,
                     const mc_backup_context *context)
{
    mc_tree *tree = g_new(mc_tree, 1);
    *tree = (mc_tree){.context = context,
                      .paths = new_paths(),
                      .placed = g_ptr_array_new_with_free_func(g_free),
                      .places = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_place)};
    g_autoptr(GArray) real_paths = new_paths();
    g_autoptr(GHashTable) real_folders =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free);
    for (; *paths; paths++) {
        if (mc_is_url(*paths))
            continue;
        mc_root path = {.path = *paths, .location = mc_location_of(*paths)};
        mc_root real = {.path = path.location, .location = realpath(*paths, NULL)};
        g_array_append_val(tree->paths, path);
        if (real.location)
            g_array_append_val(real_paths, real);
    }
    tree->top = place_at(tree, "/", true);
    for (guint i = 0; i < stores->len; i++) {
        mc_store *store = stores->pdata[i];
        if (g_path_is_absolute(store->location))
            add_store(tree, store, real_paths, real_folders);
    }
    return tree;
}

void mc_tree_free(mc_tree *tree)
{
    g_hash_table_unref(tree->places);
    g_ptr_array_unref(tree->placed);
    g_array_unref(tree->paths);
    g_free(tree);
}

char *mc_tree_path(const mc_tree *tree, const char *location)
{
    const mc_root *path = path_above(tree->paths, location);
    if (!path)
        return g_strdup(location);
    const char *rest = location + strlen(path->location);
    rest += *rest == '/';
    if (*rest && strcmp(path->path, ".") == 0)
        return g_strdup(rest);
    char *whole = g_build_filename(path->path, rest, NULL);
    for (size_t len = strlen(whole); len > 1 && whole[len - 1] == '/';)
        whole[--len] = '\0';
    return whole;
}

bool mc_placed_is_packed(const mc_placed *one)
{
    return one->store->role == MC_ROLE_BACKUP;
}

bool mc_placed_is_sidecar(const mc_placed *one)
{
    if (mc_placed_is_packed(one) || one->store->role == MC_ROLE_LOG)
        return false;
    return one->place->reading.is_sidecar || mc_store_is_placeholder(one->store);
}
