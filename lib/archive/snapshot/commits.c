#include "archive/snapshot/commits.h"
#include "base/path.h"
#include "format/git/export.h"
#include "store/backup/counterpart.h"

enum { SHORT_ID = 12 };

typedef struct {
    GHashTable *only; /* as for mc_git_export() */
    GPtrArray *paths; /* those of them that are stores, lent */
} selection;

static void select_path(selection *chosen, const char *path)
{
    if (g_hash_table_contains(chosen->only, path))
        return;
    char *own = g_strdup(path);
    g_hash_table_add(chosen->only, own);
    g_ptr_array_add(chosen->paths, own);
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
        g_hash_table_add(chosen->only, g_strndup(path, (size_t)(slash + 1 - path)));
}

/* A store that is a folder may have had other files once, and a database a WAL. */
static void select_store(selection *chosen, const mc_store *store, const char *root)
{
    size_t skip = strlen(root) + 1;
    if (strlen(store->location) > skip)
        select_path(chosen, store->location + skip);
    for (guint i = 0; i < store->files->len; i++) {
        const char *location = ((const mc_file *)store->files->pdata[i])->location;
        g_autofree char *log = g_strconcat(location, "-wal", NULL);
        if (!mc_path_is_within(location, root))
            continue;
        select_path(chosen, location + skip);
        select_path(chosen, log + skip);
    }
}

/* In a live work tree the stores lie where they are registered. Elsewhere the tip tells. */
static bool select_stores(selection *chosen, mc_git *git, const char *path,
                          const mc_commit_visitor *visitor, GError **error)
{
    g_autofree char *work_tree = g_path_get_dirname(git->location);
    const GPtrArray *live = visitor->live->stores;
    for (guint i = 0; g_str_has_suffix(git->location, "/.git") && i < live->len; i++) {
        const mc_store *store = live->pdata[i];
        if (store->importer && mc_path_is_within(store->location, work_tree))
            select_store(chosen, store, work_tree);
    }
    if (chosen->paths->len || !git->tip)
        return true;
    mc_stage_options options = {.importers = visitor->importers};
    g_autoptr(mc_stage) tip = mc_stage_read_commit(git, git->tip, NULL, path, &options, error);
    g_auto(mc_counterparts) among = {.registered = visitor->live};
    for (guint i = 0; tip && i < tip->stores->len; i++) {
        const char *root = ((const mc_layer *)tip->layers->pdata[0])->folder;
        mc_store *store = tip->stores->pdata[i];
        if (mc_path_is_within(store->location, root) && mc_pairing_closest(store, &among).live)
            select_store(chosen, store, root);
    }
    return tip != NULL;
}

/* The ids of what the commit has at the chosen paths; empty if it has none of them. */
static GString *contents_of(const mc_git *git, const mc_git_commit *commit, const selection *chosen)
{
    GString *ids = g_string_new(NULL);
    git_tree *tree = NULL;
    git_tree_lookup(&tree, git->objects, &commit->tree);
    for (guint i = 0; tree && i < chosen->paths->len; i++) {
        git_tree_entry *entry;
        if (git_tree_entry_bypath(&entry, tree, chosen->paths->pdata[i]) < 0)
            continue;
        g_string_append_printf(ids, "%u %s\n", i, git_oid_tostr_s(git_tree_entry_id(entry)));
        git_tree_entry_free(entry);
    }
    git_tree_free(tree);
    return ids;
}

static bool visit(mc_git *git, const mc_git_commit *commit, mc_time time, const char *path,
                  const selection *chosen, const mc_commit_visitor *visitor, GError **error)
{
    g_autofree char *name =
        g_strdup_printf("%s::%.*s", path, SHORT_ID, git_oid_tostr_s(&commit->id));
    mc_backup *backup = mc_backup_new(name, MC_BACKUP_PACKED, "it is a commit");
    backup->made = time;
    backup->identity = g_strdup(git_oid_tostr_s(&commit->id));
    g_ptr_array_add(visitor->keep, backup);
    if (visitor->is_known(backup, visitor->data))
        return true;
    mc_stage_options options = {.importers = visitor->importers};
    g_autoptr(mc_stage) stage =
        mc_stage_read_commit(git, commit, chosen->only, name, &options, error);
    return stage && visitor->take(backup, stage, visitor->data, error);
}

bool mc_commits_each(const char *path, const mc_commit_visitor *visitor, bool *any, GError **error)
{
    *any = false;
    g_autoptr(mc_scratch) scratch = mc_scratch_new(NULL, error);
    if (!scratch)
        return false;
    g_autofree char *location = g_canonicalize_filename(path, NULL);
    g_autoptr(mc_git) git = mc_git_open(location, scratch->path, NULL);
    g_autoptr(GHashTable) only = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    selection chosen = {only, paths};
    if (!git)
        return true;
    if (!select_stores(&chosen, git, path, visitor, error))
        return false;

    g_autoptr(GPtrArray) line = mc_git_main_line(git);
    g_autoptr(GString) before = g_string_new(NULL);
    mc_time time = 0;
    for (guint i = 0; i < line->len; i++) {
        const mc_git_commit *commit = line->pdata[i];
        g_autoptr(GString) now = contents_of(git, commit, &chosen);
        /* A commit follows its parent, whatever their clocks said. */
        time = MAX(time, commit->time);
        if (!now->len || g_string_equal(now, before))
            continue;
        *any = true;
        g_string_assign(before, now->str);
        if (!visit(git, commit, time, path, &chosen, visitor, error))
            return false;
    }
    return true;
}
