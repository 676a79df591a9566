#include "case/copies.h"
#include "archive/registry.h"
#include "base/path.h"
#include "recover/backup/check.h"

#include <fcntl.h>

static mc_estate *find_backups(const mc_restore_request *model, GError **error)
{
    mc_check_options options = {.importers = model->stage.importers};
    mc_backup_context context = {0};
    g_autoptr(mc_estate) registered = NULL;
    if (model->archive &&
        (!(registered = mc_registry_estate(model->archive, options.importers, NULL, error)) ||
         !mc_registry_backup_context(model->archive, &context, error)))
        return NULL;
    /* The user has said what the folder holds, whatever its name. */
    g_autofree char *location = g_canonicalize_filename(model->backup, NULL);
    mc_root root = {
        .path = model->backup, .location = location, .has_role = true, .role = MC_ROLE_BACKUP};
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    g_ptr_array_add(roots, &root);
    context.roots = roots;
    options.registered = registered;
    options.context = &context;
    return mc_check_find((const char *[]){model->backup, NULL}, &options, error);
}

/* Where a backup's copy lies below the folder of copies: as the backup does below its own. */
static char *name_of(const char *folder, const mc_backup *backup)
{
    bool is_within = g_str_has_prefix(backup->path, folder);
    if (!is_within && strcmp(folder, ".") != 0)
        return g_strdup("");
    g_auto(GStrv) parts = g_strsplit_set(backup->path + (is_within ? strlen(folder) : 0), "/", -1);
    GString *name = g_string_new(NULL);
    for (char **part = parts; *part; part++) {
        const char *word = *part + (name->len ? 0 : strspn(*part, ":"));
        if (*word && strcmp(word, ".") != 0)
            g_string_append_printf(name, "%s%s", name->len ? "/" : "",
                                   strcmp(word, "..") == 0 ? "__" : word);
    }
    return g_string_free(name, FALSE);
}

/* A copied folder may have other backups in it, which get their own copies. */
static char **leave_out_of(const mc_restore_request *model, const GPtrArray *backups,
                           const mc_backup *backup)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    if (model->stage.leave_out)
        g_strv_builder_addv(names, (const char **)model->stage.leave_out);
    for (guint i = 0; backup->form == MC_BACKUP_FOLDER && i < backups->len; i++) {
        const mc_backup *other = backups->pdata[i];
        if (other != backup && mc_path_is_within(other->location, backup->location))
            g_strv_builder_add(names, other->location + strlen(backup->location) + 1);
    }
    return g_strv_builder_end(names);
}

/* It may be all that dates the copy. */
static void keep_time(const mc_backup *backup, const char *target)
{
    struct stat info;
    struct timespec made = {.tv_sec = backup->made / MC_SECOND};
    if (stat(backup->path, &info) == 0)
        made = info.st_mtim;
    else if (backup->made == MC_TIME_NONE)
        return;
    utimensat(AT_FDCWD, target, (struct timespec[]){made, made}, 0);
}

static bool is_one_file(const mc_backup *backup)
{
    if (g_file_test(backup->path, G_FILE_TEST_EXISTS))
        return !g_file_test(backup->path, G_FILE_TEST_IS_DIR);
    return backup->form != MC_BACKUP_FOLDER && !strstr(backup->path, "::");
}

static bool check_folders(const mc_restore_request *model, GError **error)
{
    g_autofree char *from = g_canonicalize_filename(model->backup, NULL);
    g_autofree char *to = g_canonicalize_filename(model->output, NULL);
    if (strcmp(model->backup, "-") == 0)
        return mc_fail(error, MC_ERROR_USAGE, "--all takes a folder of backups, not a stream");
    return !mc_path_is_within(to, from) ||
           mc_fail(error, MC_ERROR_USAGE, "%s lies among the backups; write the copies elsewhere",
                   model->output);
}

bool mc_case_copy_backups(const mc_restore_request *model, const mc_list *exported,
                          void (*tell)(const mc_copy_outcome *copy, void *data), void *data,
                          GPtrArray *passed, GError **error)
{
    g_autoptr(mc_estate) found = check_folders(model, error) ? find_backups(model, error) : NULL;
    if (!found)
        return false;
    g_ptr_array_extend(passed, found->skipped, (GCopyFunc)(void (*)(void))g_strdup, NULL);
    for (guint i = 0; i < found->backups->len; i++) {
        const mc_backup *backup = found->backups->pdata[i];
        if (backup->form == MC_BACKUP_NOTE) {
            g_ptr_array_add(passed, g_strconcat(backup->path, ": a note or checksum", NULL));
            continue;
        }
        g_autofree char *name = name_of(model->backup, backup);
        g_autofree char *base = g_path_get_basename(backup->path);
        g_autofree char *target =
            g_build_filename(model->output, *name || !is_one_file(backup) ? name : base, NULL);
        g_auto(GStrv) leave_out = leave_out_of(model, found->backups, backup);
        mc_restore_request request = *model;
        request.backup = backup->path;
        request.output = is_one_file(backup) ? target : NULL;
        request.into = request.output ? NULL : target;
        request.stage.leave_out = (const char *const *)leave_out;

        g_autoptr(GError) failure = NULL;
        g_autoptr(mc_prepared_restore) prepared =
            mc_case_prepare_restore(request, exported, &failure);
        bool done = prepared && (model->dry_run || mc_restore_apply(prepared->restore, &failure));
        if (g_error_matches(failure, MC_ERROR, MC_ERROR_CANCELLED)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        if (done && !model->dry_run)
            keep_time(backup, target);
        tell(&(mc_copy_outcome){backup->path, target, done ? prepared->restore : NULL, failure},
             data);
    }
    return found->backups->len > 0 ||
           mc_fail(error, MC_ERROR_NOT_FOUND, "%s holds no backup", model->backup);
}
