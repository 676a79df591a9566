#include "store/estate.h"
#include "base/path.h"
#include "base/progress.h"
#include "store/backup/sort.h"
#include "store/backup/unpack.h"
#include "store/backup/vault/vault.h"
#include "store/url.h"

mc_estate *mc_estate_new(void)
{
    mc_estate *estate = g_new(mc_estate, 1);
    *estate = (mc_estate){.stores = mc_stores_new(),
                          .skipped = g_ptr_array_new_with_free_func(g_free),
                          .folders = g_ptr_array_new_with_free_func(g_free),
                          .backups = mc_backups_new(),
                          .signs = mc_signs_new(),
                          .stages = g_ptr_array_new_with_free_func((GDestroyNotify)mc_stage_free)};
    return estate;
}

void mc_estate_free(mc_estate *estate)
{
    if (!estate)
        return;
    g_ptr_array_unref(estate->stores);
    g_ptr_array_unref(estate->skipped);
    g_ptr_array_unref(estate->folders);
    g_ptr_array_unref(estate->backups);
    g_ptr_array_unref(estate->signs);
    g_ptr_array_unref(estate->stages);
    g_free(estate);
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
        mc_store_is_server(store)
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

static void name_in_full(mc_store *store)
{
    const char *home = g_get_home_dir(), *name = store->location;
    if (mc_store_is_server(store) || store->bundle)
        return;
    name += mc_path_is_within(name, home) && strcmp(name, home) != 0 ? strlen(home) : 0;
    rename_store(store, g_strdup(name + strspn(name, "/")));
}

static void name_apart(GPtrArray *stores, const mc_estate_options *options)
{
    GHashTable *known = options->names;
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) given = g_hash_table_new(NULL, NULL);
    g_autoptr(GList) names = known ? g_hash_table_get_values(known) : NULL;
    for (const GList *name = names; name; name = name->next)
        g_hash_table_add(taken, g_strdup(name->data));
    for (guint i = 0; i < stores->len; i++) {
        mc_store *store = stores->pdata[i];
        char *name = known ? g_hash_table_lookup(known, store->location) : NULL;
        if (!name && options->names_in_full)
            name_in_full(store);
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

static bool find(mc_estate *estate, const char *const *paths, const mc_estate_options *options,
                 GHashTable *excluded, GError **error)
{
    mc_recognition job = {.importers = options->importers,
                          .map = options->map,
                          .exhaustive = options->exhaustive,
                          .excluded = excluded,
                          .registered = options->names,
                          .settled = options->settled,
                          .stores = estate->stores,
                          .skipped = estate->skipped,
                          .folders = estate->folders};
    g_autofree char *label = options->confined ? g_strconcat(*paths, "/", NULL) : NULL;
    if (!(label ? mc_recognise_folder(&job, *paths, label, error)
                : mc_recognise_paths(&job, paths, error)))
        return false;
    g_ptr_array_sort(estate->stores, compare_paths);
    return mc_backups_sort(estate, paths, options->context, error);
}

static bool has_stray_file(const mc_backup *backup)
{
    for (guint i = 0; i < backup->found->len; i++) {
        const GPtrArray *files = ((const mc_store *)backup->found->pdata[i])->files;
        for (guint k = 1; k < files->len; k++) {
            const char *location = ((const mc_file *)files->pdata[k])->location;
            /* A database's journal has its name and an ending. */
            if (!g_str_has_prefix(location, backup->location))
                return true;
        }
    }
    return false;
}

/* The copy of a product's main file may have claimed the product's other, live files. Then the
 * stores are found once more, with the backups out of sight. */
static bool reclaim_live_files(mc_estate *estate, const char *const *paths,
                               const mc_estate_options *options, GError **error)
{
    g_autoptr(GHashTable) excluded = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool strayed = false;
    for (guint i = 0; i < estate->backups->len; i++) {
        const mc_backup *backup = estate->backups->pdata[i];
        if (backup->form == MC_BACKUP_VAULT)
            continue;
        strayed |= has_stray_file(backup);
        for (char **part = backup->parts; *part; part++)
            g_hash_table_add(excluded, g_canonicalize_filename(*part, NULL));
    }
    if (!strayed)
        return true;
    g_autoptr(mc_estate) again = mc_estate_new();
    if (!find(again, paths, options, excluded, error))
        return false;
    g_ptr_array_set_size(estate->stores, 0);
    for (guint i = 0; i < again->stores->len; i++)
        g_ptr_array_add(estate->stores, mc_store_ref(again->stores->pdata[i]));
    return true;
}

/* A store in a backup has the name that it would have if the backup were live and unpacked. */
static char *name_in_backup(const mc_backup *backup, GHashTable *found, const mc_store *store)
{
    const mc_store *same = g_hash_table_lookup(found, store->path);
    if (same)
        return g_strdup(same->name);
    const mc_store *model = backup->found->pdata[0];
    const char *slash = strrchr(model->path, '/');
    size_t root = slash ? (size_t)(slash + 1 - model->path) : 0;
    if (g_str_has_suffix(model->path, model->name))
        root = strlen(model->path) - strlen(model->name);
    const char *name = store->path + (strncmp(store->path, model->path, root) == 0 ? root : 0);
    return g_strconcat(name, g_str_has_suffix(name, "!") ? "." : "", NULL);
}

static bool read_backup(mc_estate *estate, const mc_backup *backup,
                        const mc_estate_options *options, GError **error)
{
    mc_stage_options how = {.importers = options->importers, .map = options->map, .as_it_is = true};
    mc_stage *stage = mc_stage_read(backup, &how, error);
    if (!stage)
        return false;
    g_ptr_array_add(estate->stages, stage);
    g_autoptr(GHashTable) found = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < backup->found->len; i++)
        g_hash_table_insert(found, ((mc_store *)backup->found->pdata[i])->path,
                            backup->found->pdata[i]);
    for (guint i = 0; i < stage->stores->len; i++) {
        mc_store *store = stage->stores->pdata[i];
        rename_store(store, backup->source.fetch || backup->trouble
                                ? g_strdup(store->path)
                                : name_in_backup(backup, found, store));
        g_ptr_array_add(estate->stores, mc_store_ref(store));
    }
    for (guint i = 0; i < stage->skipped->len; i++)
        g_ptr_array_add(estate->skipped, g_strdup(stage->skipped->pdata[i]));
    return true;
}

/* Reading a backup says anew what is passed over in it. */
static void drop_skipped_in_backups(mc_estate *estate)
{
    for (guint i = estate->skipped->len; i-- > 0;) {
        bool inside = false;
        for (guint k = 0; !inside && k < estate->backups->len; k++)
            for (char **part = ((mc_backup *)estate->backups->pdata[k])->parts; *part; part++)
                inside |= mc_path_is_within(estate->skipped->pdata[i], *part);
        if (inside)
            g_ptr_array_remove_index(estate->skipped, i);
    }
}

/* A snapshot may be named by itself as well as by its repository. */
static void drop_repeats(GPtrArray *backups)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < backups->len;) {
        const mc_backup *backup = backups->pdata[i];
        if (backup->identity &&
            !g_hash_table_add(seen, g_strconcat(backup->identity, " ", backup->location, NULL)))
            g_ptr_array_remove_index(backups, i);
        else
            i++;
    }
}

static bool list_vaults(mc_estate *estate, const GPtrArray *live, GError **error)
{
    for (guint i = 0; i < estate->backups->len;) {
        const mc_backup *backup = estate->backups->pdata[i];
        if (backup->form != MC_BACKUP_VAULT)
            i++;
        else if (mc_vault_list(backup, live, estate->backups, estate->skipped, error))
            g_ptr_array_remove_index(estate->backups, i);
        else
            return false;
    }
    drop_repeats(estate->backups);
    return true;
}

bool mc_estate_list_backups(mc_estate *estate, const GPtrArray *live, GError **error)
{
    if (!list_vaults(estate, live, error))
        return false;
    g_autoptr(mc_chains) chains = mc_chains_new();
    for (guint i = 0; i < estate->backups->len; i++)
        mc_backup_find_chain(estate->backups->pdata[i], chains);
    return mc_progress_add(0, error);
}

static bool find_all(mc_estate *estate, const char *const *paths, const mc_estate_options *options,
                     GError **error)
{
    g_autoptr(GPtrArray) others = g_ptr_array_new(), vaults = mc_backups_new();
    for (; *paths; paths++) {
        if (mc_vault_is_address(*paths))
            g_ptr_array_add(vaults, mc_vault_at(*paths));
        else
            g_ptr_array_add(others, (char *)*paths);
    }
    g_ptr_array_add(others, NULL);
    paths = (const char *const *)others->pdata;
    if (!find(estate, paths, options, NULL, error) ||
        !reclaim_live_files(estate, paths, options, error))
        return false;
    drop_skipped_in_backups(estate);
    g_ptr_array_extend_and_steal(estate->backups, g_steal_pointer(&vaults));
    return true;
}

mc_estate *mc_estate_scan(const char *const *paths, const mc_estate_options *options,
                          GError **error)
{
    g_autoptr(mc_estate) estate = mc_estate_new();
    if (!find_all(estate, paths, options, error))
        return NULL;
    const GPtrArray *live = options->context ? options->context->live : NULL;
    if (options->set_backups_aside
            ? options->exhaustive && !mc_estate_list_backups(estate, live, error)
            : !list_vaults(estate, live, error))
        return NULL;
    for (guint i = 0; !options->set_backups_aside && i < estate->backups->len; i++)
        if (!read_backup(estate, estate->backups->pdata[i], options, error))
            return NULL;
    g_ptr_array_sort(estate->stores, compare_paths);
    name_apart(estate->stores, options);
    return g_steal_pointer(&estate);
}

mc_store *mc_store_rescan(mc_store *store, mc_importers importers, GError **error)
{
    if (!g_file_test(store->location, G_FILE_TEST_EXISTS))
        return mc_store_ref(store);
    mc_estate_options options = {
        .importers = importers, .map = store->map, .set_backups_aside = true};
    g_autoptr(mc_estate) estate =
        mc_estate_scan((const char *[]){store->location, NULL}, &options, error);
    for (guint i = 0; estate && i < estate->stores->len; i++) {
        mc_store *found = estate->stores->pdata[i];
        mc_store_keep_format(found, store->importer);
        if (found->importer == store->importer && strcmp(found->location, store->location) == 0) {
            rename_store(found, g_strdup(store->name));
            found->role = store->role;
            found->undecided = g_strdup(store->undecided);
            return mc_store_ref(found);
        }
    }
    return estate ? mc_store_ref(store) : NULL;
}
