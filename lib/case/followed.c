#include "case/followed.h"
#include "archive/registry.h"
#include "base/path.h"
#include "store/project.h"

struct mc_followed {
    mc_archive *archive;
    mc_importers importers;
    mc_changes *changes;
    mc_estate *estate;
    GPtrArray *roots;    /* the registered locations */
    GHashTable *by_file; /* a location -> its store's index + 1 */
    GHashTable *shared;  /* the same for a second store in that file, such as a log */
    GHashTable *touched; /* the set of those */
    GHashTable *strays;  /* noted paths that are no store's, and may be new ones */
    GHashTable *ignored; /* those that a scan has passed over as code */
};

static GHashTable *new_path_table(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

/* The nearest folder above it that exists. Returns whether that is new. */
static bool follow_around(mc_followed *followed, const char *location)
{
    g_autofree char *folder = g_path_get_dirname(location);
    return g_file_test(folder, G_FILE_TEST_IS_DIR) ? mc_changes_follow(followed->changes, folder)
                                                   : follow_around(followed, folder);
}

/* A write through a link shows only where the link leads. */
static bool follow_file(mc_followed *followed, const mc_file *file, guint index)
{
    bool is_shared = g_hash_table_contains(followed->by_file, file->location);
    g_hash_table_insert(is_shared ? followed->shared : followed->by_file, g_strdup(file->location),
                        GUINT_TO_POINTER(index + 1));
    bool any = follow_around(followed, file->location);
    char *target =
        g_file_test(file->location, G_FILE_TEST_IS_SYMLINK) ? realpath(file->location, NULL) : NULL;
    if (target) {
        any |= follow_around(followed, target);
        g_hash_table_insert(followed->by_file, target, GUINT_TO_POINTER(index + 1));
    }
    return any;
}

static bool follow_all(mc_followed *followed, const GPtrArray *roots)
{
    bool any = false;
    for (guint i = 0; i < roots->len; i++) {
        const mc_root *root = roots->pdata[i];
        if (*root->location != '/' || (root->has_role && root->role == MC_ROLE_BACKUP))
            continue;
        g_ptr_array_add(followed->roots, g_strdup(root->location));
        any |= follow_around(followed, root->location);
    }
    for (guint i = 0; i < followed->estate->folders->len; i++)
        any |= mc_changes_follow(followed->changes, followed->estate->folders->pdata[i]);
    for (guint i = 0; i < followed->estate->stores->len; i++) {
        const mc_store *store = followed->estate->stores->pdata[i];
        for (guint k = 0; k < store->files->len; k++)
            any |= follow_file(followed, store->files->pdata[k], i);
        /* A product may look for more files there, though only some of them were registered. */
        if (store->files->len && g_file_test(store->location, G_FILE_TEST_IS_DIR)) {
            g_ptr_array_add(followed->roots, g_strdup(store->location));
            any |= mc_changes_follow(followed->changes, store->location);
        }
    }
    return any;
}

/* What was written to a folder between its scan and its being followed is found by another scan. */
static bool scan(mc_followed *followed, GError **error)
{
    mc_backup_context registered;
    do {
        g_clear_pointer(&followed->estate, mc_estate_free);
        g_hash_table_remove_all(followed->by_file);
        g_hash_table_remove_all(followed->shared);
        g_ptr_array_set_size(followed->roots, 0);
        followed->estate = mc_registry_estate(followed->archive, followed->importers, NULL, error);
        if (!followed->estate || !mc_registry_backup_context(followed->archive, &registered, error))
            return false;
    } while (follow_all(followed, registered.roots));

    GHashTableIter strays;
    g_hash_table_iter_init(&strays, followed->strays);
    for (gpointer path; g_hash_table_iter_next(&strays, &path, NULL);)
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
            mc_project_is_code_file(strrchr(path, '/') + 1))
            g_hash_table_add(followed->ignored, g_strdup(path));
    g_hash_table_remove_all(followed->strays);
    g_hash_table_remove_all(followed->touched);
    return true;
}

mc_followed *mc_followed_new(mc_archive *archive, mc_importers importers, mc_changes *changes,
                             GError **error)
{
    g_autoptr(mc_followed) followed = g_new(mc_followed, 1);
    *followed = (mc_followed){.archive = archive,
                              .importers = importers,
                              .changes = changes,
                              .roots = g_ptr_array_new_with_free_func(g_free),
                              .by_file = new_path_table(),
                              .shared = new_path_table(),
                              .touched = g_hash_table_new(NULL, NULL),
                              .strays = new_path_table(),
                              .ignored = new_path_table()};
    return scan(followed, error) ? g_steal_pointer(&followed) : NULL;
}

void mc_followed_free(mc_followed *followed)
{
    if (!followed)
        return;
    mc_estate_free(followed->estate);
    g_ptr_array_unref(followed->roots);
    g_hash_table_unref(followed->by_file);
    g_hash_table_unref(followed->shared);
    g_hash_table_unref(followed->touched);
    g_hash_table_unref(followed->strays);
    g_hash_table_unref(followed->ignored);
    g_free(followed);
}

const GPtrArray *mc_followed_stores(const mc_followed *followed)
{
    return followed->estate->stores;
}

/* Its index + 1, or 0. A database's journal comes and goes. */
static guint store_at(GHashTable *files, const char *path)
{
    bool is_journal = g_str_has_suffix(path, "-wal") || g_str_has_suffix(path, "-journal");
    g_autofree char *database =
        is_journal ? g_strndup(path, (size_t)(strrchr(path, '-') - path)) : NULL;
    return GPOINTER_TO_UINT(g_hash_table_lookup(files, database ?: path)
                                ?: g_hash_table_lookup(files, path));
}

static bool touch(mc_followed *followed, guint place)
{
    g_hash_table_add(followed->touched, GUINT_TO_POINTER(place));
    return ((mc_store *)followed->estate->stores->pdata[place - 1])->role != MC_ROLE_LOG;
}

bool mc_followed_note(mc_followed *followed, const char *path)
{
    /* Readers write to these, and we are one. */
    if (mc_file_is_lock(&(mc_file){.location = (char *)path}))
        return false;
    guint place = store_at(followed->by_file, path), second = store_at(followed->shared, path);
    if (place) {
        bool matters = touch(followed, place);
        return (second && touch(followed, second)) || matters;
    }
    if (g_hash_table_contains(followed->ignored, path) ||
        mc_path_is_within(path, mc_archive_path(followed->archive)))
        return false;
    for (guint i = 0; i < followed->roots->len; i++) {
        const char *root = followed->roots->pdata[i];
        if (mc_path_is_within(path, root) || mc_path_is_within(root, path)) {
            g_hash_table_add(followed->strays, g_strdup(path));
            return true;
        }
    }
    return false;
}

/* An editor's draft is gone again by now. So is a folder that was moved away, but it held stores.
 */
static bool has_new_paths(const mc_followed *followed)
{
    GHashTableIter strays;
    g_hash_table_iter_init(&strays, followed->strays);
    for (gpointer path; g_hash_table_iter_next(&strays, &path, NULL);) {
        if (g_file_test(path, G_FILE_TEST_EXISTS) ||
            g_ptr_array_find_with_equal_func(followed->estate->folders, path, g_str_equal, NULL))
            return true;
        for (guint i = 0; i < followed->roots->len; i++)
            if (mc_path_is_within(followed->roots->pdata[i], path))
                return true;
    }
    return false;
}

static GString *main_files(const mc_store *store)
{
    GString *names = g_string_new(NULL);
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        if (file->is_part || !mc_file_is_side(file))
            g_string_append_printf(names, "%s\n", file->location);
    }
    return names;
}

/* Sets `*all` unless it is still the same store of the same files. */
static bool rescan(mc_followed *followed, guint index, bool *all, GError **error)
{
    mc_store **place = (mc_store **)&followed->estate->stores->pdata[index];
    g_autoptr(mc_store) now = mc_store_rescan(*place, followed->importers, error);
    if (!now)
        return false;
    g_autoptr(GString) before = main_files(*place), after = main_files(now);
    *all = now == *place || !g_string_equal(before, after);
    if (!*all) {
        mc_store_unref(*place);
        *place = g_steal_pointer(&now);
    }
    return true;
}

static int compare_places(gconstpointer a, gconstpointer b)
{
    return MC_ORDER(GPOINTER_TO_UINT(a), GPOINTER_TO_UINT(b));
}

bool mc_followed_refresh(mc_followed *followed, GPtrArray *touched, bool *all, GError **error)
{
    g_autoptr(GList) places = g_list_sort(g_hash_table_get_keys(followed->touched), compare_places);
    *all = has_new_paths(followed);
    for (const GList *place = places; place && !*all; place = place->next)
        if (!rescan(followed, GPOINTER_TO_UINT(place->data) - 1, all, error))
            return false;
    if (*all)
        return scan(followed, error);
    for (const GList *place = places; place; place = place->next)
        g_ptr_array_add(
            touched,
            mc_store_ref(followed->estate->stores->pdata[GPOINTER_TO_UINT(place->data) - 1]));
    g_hash_table_remove_all(followed->touched);
    g_hash_table_remove_all(followed->strays);
    return true;
}
