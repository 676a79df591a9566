#include "store/backup/sort.h"
#include "base/progress.h"
#include "store/backup/groups.h"
#include "store/backup/signs.h"
#include "store/backup/vault/layout.h"
#include "store/backup/vault/vault.h"

/* The path to give a role to: that of the sign, or the one that was scanned if the sign is above.
 */
static char *path_to_decide(const mc_tree *tree, const mc_placed *one)
{
    const mc_place *place = one->place;
    while (place != one->decided_at && place->parent->is_scanned)
        place = place->parent;
    g_autofree char *path = mc_tree_path(tree, place->location);
    bool plain = !path[strspn(path, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "%+,-./:=@_")];
    return plain ? g_steal_pointer(&path) : g_shell_quote(path);
}

static void mark_undecided(const mc_tree *tree, const mc_placed *one)
{
    g_autofree char *path = path_to_decide(tree, one);
    one->store->undecided = g_strdup_printf(
        "it may be a backup, since %s; if it is, run 'memcase add --role backup %s', and if it is "
        "live, 'memcase add --role primary %s'",
        one->decided_at->sign, path, path);
}

static void take_bundles(mc_estate *estate, GHashTable *taken)
{
    for (guint i = 0; i < estate->stores->len; i++) {
        mc_store *store = estate->stores->pdata[i];
        if (!mc_store_is_bundle(store) && !mc_store_is_repository(store))
            continue;
        g_ptr_array_add(estate->backups, mc_backup_of_store(store, NULL));
        g_hash_table_add(taken, store);
    }
}

static void take_by_signs(mc_estate *estate, const char *const *paths,
                          const mc_backup_context *context, GHashTable *taken)
{
    g_autoptr(mc_tree) tree = mc_tree_new(estate->stores, paths, context);
    mc_signs_judge(tree, estate->signs);
    mc_groups_find(tree, estate->backups);
    for (guint i = 0; i < tree->placed->len; i++) {
        const mc_placed *one = tree->placed->pdata[i];
        if (one->taken_for == MC_TAKEN_BACKUP)
            g_hash_table_add(taken, one->store);
        else if (one->taken_for == MC_TAKEN_UNDECIDED)
            mark_undecided(tree, one);
    }
}

/* A folder that is one backup and holds a repository stays, and is not read in full. */
static void part_repositories(GPtrArray *backups)
{
    for (guint i = backups->len; i-- > 0;) {
        const mc_backup *backup = backups->pdata[i];
        guint vaults = 0;
        for (guint k = 0; k < backup->found->len; k++)
            if (mc_store_is_repository(backup->found->pdata[k]))
                g_ptr_array_insert(backups, (gint)(i + ++vaults),
                                   mc_vault_of_store(backup->found->pdata[k]));
        if (vaults > 0 && vaults == backup->found->len)
            g_ptr_array_remove_index(backups, i);
    }
}

bool mc_backups_sort(mc_estate *estate, const char *const *paths, const mc_backup_context *context,
                     GError **error)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < estate->stores->len; i++) {
        mc_store *store = estate->stores->pdata[i];
        if (mc_store_is_repository(store))
            store->role = MC_ROLE_BACKUP;
    }
    if (context)
        take_by_signs(estate, paths, context, taken);
    else
        take_bundles(estate, taken);
    part_repositories(estate->backups);
    g_autoptr(GPtrArray) all = estate->stores;
    estate->stores = mc_stores_new();
    for (guint i = 0; i < all->len; i++)
        if (!g_hash_table_contains(taken, all->pdata[i]))
            g_ptr_array_add(estate->stores, mc_store_ref(all->pdata[i]));
    return mc_progress_add(0, error);
}
