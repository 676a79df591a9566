/* What stock git does with gc and filter-branch, which libgit2 lacks. */
#include "archive/git/repo_private.h"
#include "base/fault.h"
#include "os/file.h"

#include <glib/gstdio.h>
#include <string.h>

enum { MANY_PACKS = 24 };

/* Visits the commits of every ref, parents first. */
static git_revwalk *walk_all(mc_repo *repo, GError **error)
{
    g_autoptr(git_revwalk) walk = NULL;
    if (git_revwalk_new(&walk, repo->git) < 0)
        g_error("out of memory");
    git_revwalk_sorting(walk, GIT_SORT_TOPOLOGICAL | GIT_SORT_REVERSE);
    for (GTreeNode *at = g_tree_node_first(repo->refs); at; at = g_tree_node_next(at)) {
        git_odb_object *object = NULL;
        bool commit = git_odb_read(&object, repo->objects, g_tree_node_value(at)) == 0 &&
                      git_odb_object_type(object) == GIT_OBJECT_COMMIT;
        git_odb_object_free(object);
        if (!commit || git_revwalk_push(walk, g_tree_node_value(at)) < 0) {
            mc_fail(error, MC_ERROR_UNSUPPORTED,
                    "%s: %s does not name a commit; delete it with 'git update-ref -d'", repo->path,
                    (const char *)g_tree_node_key(at));
            return NULL;
        }
    }
    return g_steal_pointer(&walk);
}

/* Gives the next commit, or NULL at the end. */
static bool next_commit(mc_repo *repo, git_revwalk *walk, git_commit **commit, GError **error)
{
    git_oid id = {0};
    g_clear_pointer(commit, git_commit_free);
    int rc = git_revwalk_next(&id, walk);
    return rc == GIT_ITEROVER || (rc == 0 && git_commit_lookup(commit, repo->git, &id) == 0) ||
           mc_repo_unreadable(repo, &id, error);
}

static bool rewrite_commit(mc_repo *repo, const git_commit *commit, const git_oid *tree,
                           GHashTable *replaced, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_append_printf(text, "tree %s\n", git_oid_tostr_s(tree));
    for (unsigned i = 0; i < git_commit_parentcount(commit); i++) {
        const git_oid *parent = g_hash_table_lookup(replaced, git_commit_parent_id(commit, i));
        g_string_append_printf(text, "parent %s\n", git_oid_tostr_s(parent));
    }
    const char *people = strstr(git_commit_raw_header(commit), "\nauthor ");
    g_string_append_printf(text, "%s\n%s", people + 1, git_commit_message_raw(commit));

    git_oid id;
    if (!mc_repo_put(repo, GIT_OBJECT_COMMIT, text->str, text->len, &id, error))
        return false;
    g_hash_table_insert(replaced, g_memdup2(git_commit_id(commit), sizeof id),
                        g_memdup2(&id, sizeof id));
    return true;
}

bool mc_repo_rewrite(mc_repo *repo, mc_tree_rewriter rewrite, void *data, GError **error)
{
    g_autoptr(GHashTable) replaced =
        g_hash_table_new_full(mc_oid_hash, mc_oid_equal, g_free, g_free);
    g_autoptr(git_revwalk) walk = walk_all(repo, error);
    g_autoptr(git_commit) commit = NULL;
    if (!walk)
        return false;

    for (;;) {
        git_oid tree;
        if (!next_commit(repo, walk, &commit, error))
            return false;
        if (!commit)
            break;
        if (!rewrite(data, git_commit_tree_id(commit), &tree, error) ||
            !rewrite_commit(repo, commit, &tree, replaced, error))
            return false;
    }
    for (GTreeNode *at = g_tree_node_first(repo->refs); at; at = g_tree_node_next(at))
        mc_repo_put_ref(repo, g_tree_node_key(at),
                        g_hash_table_lookup(replaced, g_tree_node_value(at)));
    return true;
}

static bool copy_object(mc_repo *repo, mc_pack *pack, const git_oid *id, GError **error)
{
    g_autoptr(git_odb_object) object = NULL;
    git_oid copy;
    if (mc_pack_holds(pack, id))
        return true;
    if (git_odb_read(&object, repo->objects, id) < 0)
        return mc_repo_unreadable(repo, id, error);
    if (!mc_pack_add(pack, git_odb_object_type(object), git_odb_object_data(object),
                     git_odb_object_size(object), &copy, error))
        return false;
    return git_oid_equal(id, &copy) || mc_fail(error, MC_ERROR_CORRUPT, "%s: object %s is damaged",
                                               repo->path, git_oid_tostr_s(id));
}

static bool copy_tree(mc_repo *repo, mc_pack *pack, const git_oid *tree, GError **error)
{
    g_autoptr(GArray) pending = mc_nodes_new();
    mc_nodes_add(pending, "", tree, true);
    while (pending->len > 0) {
        mc_node node = g_array_index(pending, mc_node, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        if (node.folder && !mc_pack_holds(pack, &node.id)) {
            g_autoptr(GArray) members = mc_repo_list(repo, &node.id, error);
            if (!members)
                return false;
            for (guint i = members->len; i-- > 0;)
                g_array_append_val(pending, g_array_index(members, mc_node, i));
        }
        if (!copy_object(repo, pack, &node.id, error))
            return false;
    }
    return true;
}

/* Removes the members of `folder` whose names start with `prefix` but not with `spare`. Indexes go
 * first, so that git never sees one without its pack. */
static bool remove_members(const char *folder, const char *prefix, const char *spare,
                           GError **error)
{
    g_autoptr(GDir) members = g_dir_open(folder, 0, NULL);
    for (int pass = 0; members && pass < 2; pass++) {
        g_dir_rewind(members);
        for (const char *name; (name = g_dir_read_name(members));) {
            g_autofree char *path = g_build_filename(folder, name, NULL);
            bool due = pass == 1 || g_str_has_suffix(name, ".idx");
            if (due && g_str_has_prefix(name, prefix) &&
                !(spare && g_str_has_prefix(name, spare)) &&
                !(mc_fault_point("remove old objects", error) && mc_file_remove(path, error)))
                return false;
        }
    }
    return true;
}

bool mc_repo_purge(mc_repo *repo, GError **error)
{
    g_autoptr(git_commit) commit = NULL;
    g_autoptr(git_revwalk) walk = walk_all(repo, error);
    if (!walk)
        return false;
    g_autoptr(mc_pack) pack = mc_pack_new(repo->pack_folder, error);
    if (!pack)
        return false;

    do {
        if (!next_commit(repo, walk, &commit, error))
            return false;
        if (commit && (!copy_object(repo, pack, git_commit_id(commit), error) ||
                       !copy_tree(repo, pack, git_commit_tree_id(commit), error)))
            return false;
    } while (commit);
    g_clear_pointer(&walk, git_revwalk_free);

    g_autofree char *objects = g_build_filename(repo->path, "objects", NULL);
    return mc_pack_finish(pack, error) && remove_members(repo->path, "logs", NULL, error) &&
           remove_members(repo->pack_folder, "multi-pack-index", NULL, error) &&
           remove_members(objects, "", "pack", error) &&
           remove_members(repo->pack_folder, "", mc_pack_name(pack), error) &&
           mc_file_sync(repo->pack_folder, error) && mc_repo_reopen(repo, error);
}

typedef struct {
    char name[64]; /* without its suffix */
    goffset size;
    bool indexed;
} pack_file;

static int compare_sizes(const void *a, const void *b)
{
    goffset left = ((const pack_file *)a)->size, right = ((const pack_file *)b)->size;
    return MC_ORDER(left, right);
}

static char *index_path(const mc_repo *repo, const pack_file *pack)
{
    return g_strdup_printf("%s/%s.idx", repo->pack_folder, pack->name);
}

/* Smallest first. */
static GArray *list_packs(const mc_repo *repo)
{
    GArray *packs = g_array_new(FALSE, FALSE, sizeof(pack_file));
    g_autoptr(GDir) folder = g_dir_open(repo->pack_folder, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(repo->pack_folder, name, NULL);
        pack_file pack = {0};
        GStatBuf status;
        if (!g_str_has_prefix(name, "pack-") || !g_str_has_suffix(name, ".pack") ||
            strlen(name) >= sizeof pack.name || g_stat(path, &status) != 0)
            continue;
        memcpy(pack.name, name, strlen(name) - strlen(".pack"));
        g_autofree char *index = index_path(repo, &pack);
        pack.size = status.st_size;
        pack.indexed = g_file_test(index, G_FILE_TEST_EXISTS);
        g_array_append_val(packs, pack);
    }
    g_array_sort(packs, compare_sizes);
    return packs;
}

void mc_repo_sweep(mc_repo *repo)
{
    g_autoptr(GArray) packs = list_packs(repo);
    remove_members(repo->pack_folder, MC_PACK_TEMPORARY, NULL, NULL);
    /* A pack without an index was never published, so no ref needs it. */
    for (guint i = 0; i < packs->len; i++)
        if (!g_array_index(packs, pack_file, i).indexed)
            remove_members(repo->pack_folder, g_array_index(packs, pack_file, i).name, NULL, NULL);
}

/* Takes as many of the smallest packs as leaves each of the others twice the size of all below it.
 * An object is then copied only a logarithmic number of times in the archive's life. */
static guint count_to_merge(const GArray *packs)
{
    guint count = 0;
    goffset below = 0;
    for (guint i = 0; i < packs->len; i++) {
        goffset size = g_array_index(packs, pack_file, i).size;
        if (size < 2 * below)
            count = i + 1;
        below += size;
    }
    return count;
}

static bool copy_pack(mc_repo *repo, const pack_file *from, mc_pack *to, GError **error)
{
    g_autofree char *path = index_path(repo, from);
    g_autoptr(GArray) ids = mc_pack_list(path, error);
    for (guint i = 0; ids && i < ids->len; i++)
        if (!copy_object(repo, to, &g_array_index(ids, git_oid, i), error))
            return false;
    return ids != NULL;
}

bool mc_repo_consolidate(mc_repo *repo, GError **error)
{
    g_autoptr(GArray) packs = list_packs(repo);
    guint count = packs->len > MANY_PACKS ? count_to_merge(packs) : 0;
    if (count == 0)
        return true;

    g_autoptr(mc_pack) merged = mc_pack_new(repo->pack_folder, error);
    if (!merged)
        return false;
    for (guint i = 0; i < count; i++)
        if (!copy_pack(repo, &g_array_index(packs, pack_file, i), merged, error))
            return false;
    if (!mc_pack_finish(merged, error) ||
        !remove_members(repo->pack_folder, "multi-pack-index", NULL, error))
        return false;
    for (guint i = 0; i < count; i++)
        if (!remove_members(repo->pack_folder, g_array_index(packs, pack_file, i).name,
                            mc_pack_name(merged), error))
            return false;
    return mc_repo_reopen(repo, error);
}
