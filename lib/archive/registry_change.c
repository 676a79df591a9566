/* Registers paths and stores, and forgets them. */
#include "archive/archive_private.h"
#include "archive/connectors.h"
#include "archive/ledger/record_line.h"
#include "archive/registry_private.h"
#include "base/path.h"
#include "format/json_out.h"
#include "store/backup/vault/vault.h"
#include "store/url.h"

static bool put_new_signs(mc_registry *all, mc_change *change, GError **error)
{
    g_autoptr(GPtrArray) signs = g_steal_pointer(&all->new_signs);
    for (guint i = 0; signs && i < signs->len; i++) {
        const mc_sign *sign = signs->pdata[i];
        GString *line = mc_change_begin_line(change, MC_SHEET_SIGNS);
        mc_registry_put_location(line, all, sign->location);
        mc_json_put_text(line, "is", sign->certain ? "backup" : "undecided");
        mc_line_put_str(line, "sign", mc_str_of(sign->text));
        if (!mc_change_end_line(change, MC_STR_NONE, error))
            return false;
    }
    return true;
}

static bool number_stores(mc_registry *all, mc_change *change, const GPtrArray *stores,
                          GArray *numbers, GError **error)
{
    for (guint i = 0; i < stores->len; i++) {
        const mc_store *store = stores->pdata[i];
        const mc_registration *known = g_hash_table_lookup(all->by_name, store->name);
        if (!known && store->importer) {
            known = mc_registry_add_store(
                all, (mc_registration){.name = mc_registry_keep(all, store->name),
                                       .location = mc_registry_keep(all, store->location),
                                       .format = mc_registry_keep(all, store->format),
                                       .role = store->role});
            GString *line = mc_change_begin_line(change, MC_SHEET_REGISTRY);
            mc_json_put_int(line, "store", known->number);
            mc_line_put_str(line, "name", mc_str_of(store->name));
            mc_registry_put_location(line, all, store->location);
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
    mc_registry *scanned = mc_registry_current(archive, error);
    if (!scanned || !put_new_signs(scanned, change, error))
        return false;
    bool any_new = false;
    for (guint i = 0; !any_new && i < stores->len; i++) {
        const mc_store *store = stores->pdata[i];
        any_new = store->importer && !g_hash_table_contains(scanned->by_name, store->name);
    }
    /* The change may be abandoned, so new stores go into a registry of its own. */
    g_autoptr(mc_registry) own = any_new ? mc_registry_load(archive, error) : NULL;
    return (own || !any_new) && number_stores(own ?: scanned, change, stores, numbers, error);
}

static bool put_source(const mc_registry *all, mc_change *change, const mc_registered_path *from,
                       GError **error)
{
    GString *line = mc_change_begin_line(change, MC_SHEET_REGISTRY);
    mc_line_put_str(line, "path", mc_str_of(from->root.path));
    mc_registry_put_location(line, all, from->root.location);
    mc_json_put_text(line, "role", from->root.has_role ? mc_role_name(from->root.role) : NULL);
    if (from->root.all_live)
        mc_json_put_bool(line, "all_live", true);
    mc_json_put_texts(line, "map", from->map);
    return mc_change_end_line(change, MC_STR_NONE, error);
}

static mc_registered_path *request_source(mc_registry *all, const char *path,
                                          const mc_registry_request *request, GError **error)
{
    struct stat info;
    g_autofree char *location = mc_location_of(path);
    if (!mc_is_url(path) && !mc_vault_is_address(path) && stat(path, &info) < 0) {
        mc_fail_errno(error, "cannot register %s", path);
        return NULL;
    }
    if (mc_connector_place(path) && !mc_archive_remember_connector(all->archive, path, error))
        return NULL;
    mc_registered_path *added = mc_registry_add_source(all, path, location);
    added->root.all_live |= request->all_live;
    if (request->role) {
        added->root.has_role = true;
        added->root.role = *request->role;
    }
    for (guint i = 0; request->map && i < request->map->specs->len; i++)
        g_ptr_array_add(added->map, mc_registry_keep(all, request->map->specs->pdata[i]));
    return added;
}

static bool is_covered(const mc_store *store, const GPtrArray *sources)
{
    for (guint i = 0; i < sources->len; i++)
        if (mc_store_lies_in(store, ((const mc_registered_path *)sources->pdata[i])->root.location))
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
static void fix_roles(const mc_registry *all, const mc_estate *estate)
{
    for (guint i = 0; i < estate->backups->len; i++) {
        const mc_backup *backup = estate->backups->pdata[i];
        mc_registered_path *itself = mc_registry_source_at(all, backup->location);
        if (itself && strcmp(backup->parts[0], backup->path) == 0) {
            itself->root.has_role = true;
            itself->root.role = MC_ROLE_BACKUP;
        }
    }
}

mc_estate *mc_registry_add(mc_archive *archive, mc_importers importers,
                           const mc_registry_request *request, GError **error)
{
    g_autoptr(mc_registry) all = mc_registry_load(archive, error);
    if (!all)
        return NULL;
    g_autoptr(mc_change) change = mc_change_new(archive, "add", request->reason, error);
    if (!change)
        return NULL;
    g_autoptr(GPtrArray) added = g_ptr_array_new();
    for (const char *const *path = request->paths; *path; path++) {
        mc_registered_path *from = request_source(all, *path, request, error);
        if (!from)
            return NULL;
        g_ptr_array_add(added, from);
    }

    g_autoptr(mc_estate) estate = mc_registry_scan(all, importers, NULL, error);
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
    g_autoptr(mc_registry) all = mc_registry_load(archive, error);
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
            const mc_registered_path *from = all->sources->pdata[i];
            followed = mc_path_is_within(from->root.location, location) ||
                       (mc_path_is_within(location, from->root.location) &&
                        g_file_test(location, G_FILE_TEST_EXISTS));
        }
        if (!followed)
            return mc_fail(error, MC_ERROR_NOT_FOUND, "%s is not registered; see 'memcase status'",
                           *names);
        GString *line = mc_change_begin_line(change, MC_SHEET_REGISTRY);
        mc_json_put_bool(line, "forget", true);
        mc_registry_put_location(line, all, location);
        if (!mc_change_end_line(change, MC_STR_NONE, error))
            return false;
    }
    return mc_change_commit(change, error);
}
