#include "store/walk.h"
#include "base/path.h"
#include "base/progress.h"
#include "format/git/repository.h"
#include "os/file.h"
#include "os/scratch.h"
#include "store/agent_files.h"
#include "store/backup/vault/layout.h"
#include "store/project.h"

#include <errno.h>

static const char *reason_to_skip(const mc_walk *walk, const char *location,
                                  const struct stat *info)
{
    if (S_ISREG(info->st_mode))
        return !walk->exhaustive && g_str_has_suffix(location, MC_DRAFT_SUFFIX)
                   ? "left by an interrupted repair"
                   : NULL;
    if (!S_ISDIR(info->st_mode))
        return S_ISFIFO(info->st_mode)   ? "a FIFO"
               : S_ISSOCK(info->st_mode) ? "a socket"
                                         : "a device";
    if (g_str_has_suffix(location, "/.git"))
        return mc_git_is_repository(location)
                   ? "git's history, which 'memcase check' reads if it is named"
                   : "a git repository's own folder, which lacks its HEAD, objects or refs";
    if (mc_folder_has(location, "repo.git/HEAD") &&
        (mc_folder_has(location, "config") || g_str_has_suffix(location, "/.memcase")))
        return "a memcase archive";
    return NULL;
}

static bool visit(mc_walk *walk, const char *path, const char *location, const char *member,
                  GError **error);

static void note_repository(mc_walk *walk, const char *path, const char *location,
                            const char *member, const char *program)
{
    g_autofree char *why = g_strdup_printf(
        "part of a %s repository, whose snapshots are read one by one, and not within another "
        "backup",
        program);
    walk->unreadable(path, location, member, why, walk->data);
}

/* What a release that read code has registered is still read. */
static bool holds_registered(const mc_walk *walk, const char *location, bool is_folder)
{
    GHashTable *registered = walk->pool->registered;
    if (!registered || !is_folder)
        return registered && g_hash_table_contains(registered, location);
    GHashTableIter each;
    g_hash_table_iter_init(&each, registered);
    for (gpointer known; g_hash_table_iter_next(&each, &known, NULL);)
        if (mc_path_is_within(known, location) && !strstr(known, MC_PROJECT_MEMORY_PACKAGE))
            return true;
    return false;
}

/* A backup is read whole. */
static bool is_code(const mc_walk *walk, const char *location, bool is_folder)
{
    if (walk->exhaustive || walk->pool->sealed ||
        !(is_folder ? mc_project_is_code_folder(location)
                    : mc_project_is_code_file(strrchr(location, '/') + 1)))
        return false;
    g_autofree char *folder = g_path_get_dirname(location);
    return mc_project_holds(folder) && !holds_registered(walk, location, is_folder);
}

static bool is_credential(const mc_walk *walk, const char *location, const struct stat *info)
{
    return !walk->exhaustive && !walk->pool->sealed && S_ISREG(info->st_mode) &&
           mc_in_agent_folder(location) && mc_is_credential_file(location) &&
           !holds_registered(walk, location, false);
}

/* Of installed packages, only the file that one of them keeps its memory in is read. */
static bool visit_code(mc_walk *walk, const char *path, const char *location, const char *member,
                       GError **error)
{
    static const char *const names[] = {MC_PROJECT_MEMORY_PACKAGE "memory.jsonl",
                                        MC_PROJECT_MEMORY_PACKAGE "memory.json"};
    walk->code++;
    for (size_t i = 0; g_str_has_suffix(location, "/node_modules") && i < G_N_ELEMENTS(names);
         i++) {
        g_autofree char *inner_path = g_strconcat(path, names[i], NULL);
        g_autofree char *inner = g_strconcat(location, names[i], NULL);
        g_autofree char *inner_member = g_strconcat(member, names[i], NULL);
        if (g_file_test(inner, G_FILE_TEST_EXISTS) &&
            !visit(walk, inner_path, inner, inner_member, error))
            return false;
    }
    return true;
}

static bool visit_folder(mc_walk *walk, const char *path, const char *location, const char *member,
                         GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GPtrArray) names = mc_file_list(location, &failure);
    if (!names) {
        walk->unreadable(path, location, member, strrchr(failure->message, ':') + 2, walk->data);
        return true;
    }
    const char *program = mc_repository_program(location);
    if (walk->folders)
        g_ptr_array_add(walk->folders, g_strdup(location));
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autofree char *child_location = g_build_filename(location, name, NULL);
        bool is_ours =
            g_str_has_prefix(name, MC_SCRATCH_PREFIX) || g_str_has_prefix(name, MC_ASIDE_PREFIX);
        if ((is_ours && !walk->exhaustive) || (g_str_has_prefix(name, MC_FROZEN_PREFIX) &&
                                               g_file_test(child_location, G_FILE_TEST_IS_SYMLINK)))
            continue;
        bool bare = g_str_has_suffix(path, "/") || (walk->pool->sealed && !*member);
        g_autofree char *child_path = strcmp(path, ".") == 0
                                          ? g_strdup(name)
                                          : g_strconcat(path, bare ? "" : "/", name, NULL);
        g_autofree char *child_member = g_build_filename(member, name, NULL);
        if (program && strcmp(name, MC_REPOSITORY_MARK) == 0)
            note_repository(walk, child_path, child_location, child_member, program);
        else if (!(program && mc_repository_owns(program, name)) &&
                 !visit(walk, child_path, child_location, child_member, error))
            return false;
    }
    return true;
}

static void skip(mc_walk *walk, const char *path, const char *why)
{
    g_ptr_array_add(walk->skipped, g_strdup_printf("%s: %s", path, why));
}

/* `member` is empty for the path that was given. */
static bool visit(mc_walk *walk, const char *path, const char *location, const char *member,
                  GError **error)
{
    struct stat info;
    if (walk->excluded && g_hash_table_contains(walk->excluded, location)) {
        walk->passed_by++;
        return true;
    }
    g_autofree char *base = g_path_get_basename(location);
    if (stat(location, &info) < 0) {
        int cause = errno;
        if (cause == ELOOP && *member)
            skip(walk, path, "a link that leads in a circle");
        else if (cause == ENOENT && *member && lstat(location, &info) < 0)
            skip(walk, path, "a file that was removed while its folder was read");
        else
            walk->unreadable(path, location, *member ? member : base, g_strerror(cause),
                             walk->data);
        return true;
    }
    if (*member && is_code(walk, location, S_ISDIR(info.st_mode)))
        return visit_code(walk, path, location, member, error);
    if (*member && is_credential(walk, location, &info)) {
        skip(walk, path, "named as a file of credentials; name it to read it");
        return true;
    }
    const char *why = reason_to_skip(walk, location, &info);
    char *inode = g_strdup_printf("%jx:%jx", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino);
    bool again = !g_hash_table_add(walk->seen, inode);
    bool needed =
        !*member || (walk->exhaustive && S_ISDIR(info.st_mode) && strcmp(base, ".memcase") != 0);
    if (S_ISDIR(info.st_mode) && (!why || !*member) && !again && mc_git_is_repository(location))
        walk->packed(path, location, *member ? member : base, walk->data);
    else if (why && needed)
        walk->unreadable(path, location, *member ? member : base, why, walk->data);
    else if (why)
        skip(walk, path, why);
    else if (again && S_ISDIR(info.st_mode))
        skip(walk, path, "a folder that was read under another name");
    else if (S_ISDIR(info.st_mode))
        return visit_folder(walk, path, location, member, error);
    /* Each hard link counts: backups by rsync share their unchanged files that way. */
    else if (again &&
             (info.st_nlink == 1 || g_hash_table_contains(walk->pool->by_location, location)))
        skip(walk, path, "a file that was read under another name");
    else
        mc_source_pool_add(walk->pool, path, location, *member ? member : base, &info);
    return mc_progress_add(1, error);
}

bool mc_walk_from(mc_walk *walk, const char *path, const char *location, GError **error)
{
    walk->code = 0;
    if (!visit(walk, path, location, "", error))
        return false;
    if (walk->code)
        g_ptr_array_add(walk->skipped,
                        g_strdup_printf("%s: %u of its files and folders, as source code, lock "
                                        "files or installed packages; name one to read it",
                                        path, walk->code));
    return true;
}
