#include "case/add.h"
#include "archive/registry.h"
#include "base/path.h"
#include "case/records.h"
#include "store/backup/vault/vault.h"
#include "store/server.h"
#include "store/url.h"

static bool check_addresses(mc_importers importers, const mc_add_request *request, GError **error)
{
    for (const char *const *path = request->paths; *path; path++)
        if (mc_is_url(*path) && !mc_vault_is_address(*path) &&
            !mc_server_check_kind(importers, *path, error))
            return mc_fail_in(error, "cannot register %s", *path);
    return true;
}

bool mc_add_request_check(mc_importers importers, const mc_add_request *request, GError **error)
{
    struct stat info;
    for (const char *const *path = request->paths; *path; path++)
        if (!mc_is_url(*path) && !mc_vault_is_address(*path) && stat(*path, &info) < 0)
            return mc_fail_errno(error, "cannot register %s", *path);
    if (!check_addresses(importers, request, error))
        return false;
    mc_role role;
    return !request->role || mc_role_parse(request->role, &role, error);
}

static mc_estate *register_paths(const mc_plan_context *context, const mc_add_request *request,
                                 GError **error)
{
    mc_role role = MC_ROLE_BACKUP;
    if (request->role && !mc_role_parse(request->role, &role, error))
        return NULL;
    if (!check_addresses(context->importers, request, error))
        return NULL;
    if (!*request->paths)
        return mc_estate_new();
    bool has_role = request->role || request->as_of || request->matches;
    mc_registry_request wanted = {.paths = request->paths,
                                  .role = has_role ? &role : NULL,
                                  .map = request->map,
                                  .reason = context->reason};
    return mc_registry_add(context->archive, context->importers, &wanted, error);
}

static bool is_backup(const mc_estate *estate, const char *path)
{
    g_autofree char *location = g_canonicalize_filename(path, NULL);
    for (guint i = 0; i < estate->backups->len; i++)
        if (strcmp(((const mc_backup *)estate->backups->pdata[i])->location, location) == 0)
            return true;
    return false;
}

mc_added *mc_case_add(const mc_plan_context *context, const mc_add_request *request, GError **error)
{
    g_autoptr(mc_added) added = g_new0(mc_added, 1);
    added->estate = register_paths(context, request, error);
    if (!added->estate || !mc_case_count_records(added->estate, error))
        return NULL;
    g_autoptr(GStrvBuilder) trees = g_strv_builder_new();
    for (const char *const *path = request->paths; *path; path++) {
        if (mc_folder_has(*path, ".git") && !is_backup(added->estate, *path))
            g_strv_builder_add(trees, *path);
    }
    g_auto(GStrv) work_trees = g_strv_builder_end(trees);
    added->commits = mc_backups_new();
    mc_backup_options options = {.work_trees = (const char *const *)work_trees,
                                 .commits = added->commits,
                                 .as_of = request->as_of ? *request->as_of : MC_TIME_NONE,
                                 .matches = request->matches,
                                 .reason = context->reason};
    added->backups = mc_backups_record(context->archive, context->importers, added->estate->backups,
                                       &options, error);
    return added->backups ? g_steal_pointer(&added) : NULL;
}

void mc_added_free(mc_added *added)
{
    g_clear_pointer(&added->backups, g_ptr_array_unref);
    g_clear_pointer(&added->commits, g_ptr_array_unref);
    mc_estate_free(added->estate);
    g_free(added);
}
