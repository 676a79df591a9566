#include "archive/git/repo_private.h"
#include "format/git/library.h"
#include "os/file.h"
#include "os/owner.h"

#include <string.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_tree, git_tree_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_tree_entry, git_tree_entry_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_refdb, git_refdb_free)

bool mc_repo_create(const char *path, const char *head, GError **error)
{
    git_repository_init_options options = {
        .version = GIT_REPOSITORY_INIT_OPTIONS_VERSION,
        .flags = GIT_REPOSITORY_INIT_BARE | GIT_REPOSITORY_INIT_MKDIR,
        .initial_head = head,
        .description = "memcase archive; see memcase-archive(5)\n",
    };
    git_repository *git = NULL;
    mc_libgit2_start();
    if (git_repository_init_ext(&git, path, &options) < 0)
        return mc_fail(error, MC_ERROR_IO, "cannot create %s: %s", path, mc_libgit2_reason());
    git_repository_free(git);
    return true;
}

static int compare_names(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

static GTree *new_ref_table(void)
{
    return g_tree_new_full(compare_names, NULL, g_free, g_free);
}

static void set_ref(GTree *table, const char *name, const git_oid *id)
{
    g_tree_insert(table, g_strdup(name), g_memdup2(id, sizeof *id));
}

static int remember_ref(git_reference *ref, void *table)
{
    if (git_reference_type(ref) == GIT_REFERENCE_DIRECT)
        set_ref(table, git_reference_name(ref), git_reference_target(ref));
    git_reference_free(ref);
    return 0;
}

bool mc_repo_reopen(mc_repo *repo, GError **error)
{
    g_auto(mc_owner_rights) rights = mc_owner_rights_for(repo->path);
    g_clear_pointer(&repo->objects, git_odb_free);
    g_clear_pointer(&repo->git, git_repository_free);

    /* All refs are packed, so a copy that drops empty folders lacks one that git insists on. */
    g_autofree char *refs = g_build_filename(repo->path, "refs", NULL);
    mkdir(refs, 0700);

    unsigned flags =
        GIT_REPOSITORY_OPEN_NO_SEARCH | GIT_REPOSITORY_OPEN_BARE | GIT_REPOSITORY_OPEN_NO_DOTGIT;
    if (git_repository_open_ext(&repo->git, repo->path, flags, NULL) < 0 ||
        git_repository_odb(&repo->objects, repo->git) < 0)
        return mc_fail(error, MC_ERROR_CORRUPT, "cannot open %s: %s", repo->path,
                       mc_libgit2_reason());
    return true;
}

mc_repo *mc_repo_open(const char *path, GError **error)
{
    g_autoptr(mc_repo) repo = g_new0(mc_repo, 1);
    repo->path = g_strdup(path);
    repo->pack_folder = g_build_filename(path, "objects", "pack", NULL);
    repo->refs = new_ref_table();
    repo->staged = new_ref_table();

    mc_libgit2_start();
    if (!mc_repo_reopen(repo, error))
        return NULL;
    if (git_reference_foreach(repo->git, remember_ref, repo->refs) < 0) {
        mc_fail(error, MC_ERROR_CORRUPT, "cannot read the refs of %s: %s", path,
                mc_libgit2_reason());
        return NULL;
    }
    return g_steal_pointer(&repo);
}

void mc_repo_free(mc_repo *repo)
{
    if (!repo)
        return;
    mc_pack_free(repo->pack);
    git_odb_free(repo->objects);
    git_repository_free(repo->git);
    g_tree_unref(repo->refs);
    g_tree_unref(repo->staged);
    g_free(repo->pack_folder);
    g_free(repo->path);
    g_free(repo);
}

bool mc_repo_unreadable(const mc_repo *repo, const git_oid *id, GError **error)
{
    return mc_fail(error, MC_ERROR_CORRUPT, "%s: cannot read object %s: %s", repo->path,
                   git_oid_tostr_s(id), mc_libgit2_reason());
}

GBytes *mc_repo_read(mc_repo *repo, const git_oid *blob, GError **error)
{
    git_odb_object *object = NULL;
    if (git_oid_is_zero(blob))
        return g_bytes_new_static("", 0);
    if (git_odb_read(&object, repo->objects, blob) < 0) {
        mc_repo_unreadable(repo, blob, error);
        return NULL;
    }
    return g_bytes_new_with_free_func(git_odb_object_data(object), git_odb_object_size(object),
                                      (GDestroyNotify)git_odb_object_free, object);
}

GArray *mc_nodes_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(mc_node));
}

void mc_nodes_note(GArray *newer, const char *name, const git_oid *id, bool folder)
{
    mc_node node = {.id = *id, .folder = folder};
    g_strlcpy(node.name, name, sizeof node.name);
    g_array_append_val(newer, node);
}

void mc_nodes_add(GArray *nodes, const char *name, const git_oid *id, bool folder)
{
    if (!git_oid_is_zero(id))
        mc_nodes_note(nodes, name, id, folder);
}

static guint find_node(const GArray *nodes, const char *name)
{
    guint at = 0;
    while (at < nodes->len && strcmp(g_array_index(nodes, mc_node, at).name, name) != 0)
        at++;
    return at;
}

void mc_nodes_set(GArray *nodes, const char *name, const git_oid *id, bool folder)
{
    guint at = find_node(nodes, name);
    if (at < nodes->len)
        g_array_remove_index(nodes, at);
    mc_nodes_add(nodes, name, id, folder);
}

git_oid mc_nodes_get(const GArray *nodes, const char *name)
{
    guint at = find_node(nodes, name);
    return at < nodes->len ? g_array_index(nodes, mc_node, at).id : (git_oid){0};
}

GArray *mc_repo_list(mc_repo *repo, const git_oid *id, GError **error)
{
    g_autoptr(GArray) nodes = mc_nodes_new();
    g_autoptr(git_tree) tree = NULL;
    if (git_oid_is_zero(id))
        return g_steal_pointer(&nodes);
    if (git_tree_lookup(&tree, repo->git, id) < 0) {
        mc_repo_unreadable(repo, id, error);
        return NULL;
    }

    for (size_t i = 0; i < git_tree_entrycount(tree); i++) {
        const git_tree_entry *entry = git_tree_entry_byindex(tree, i);
        const char *name = git_tree_entry_name(entry);
        if (strlen(name) >= G_SIZEOF_MEMBER(mc_node, name)) {
            mc_fail(error, MC_ERROR_CORRUPT, "%s is no file of an archive", name);
            return NULL;
        }
        mc_nodes_add(nodes, name, git_tree_entry_id(entry),
                     git_tree_entry_type(entry) == GIT_OBJECT_TREE);
    }
    return g_steal_pointer(&nodes);
}

bool mc_repo_find(mc_repo *repo, const git_oid *root, const char *path, git_oid *id, GError **error)
{
    g_autoptr(git_tree) tree = NULL;
    g_autoptr(git_tree_entry) entry = NULL;
    git_oid start = *root;

    *id = (git_oid){0};
    if (git_oid_is_zero(&start))
        return true;
    if (git_tree_lookup(&tree, repo->git, &start) < 0)
        return mc_repo_unreadable(repo, &start, error);
    int rc = git_tree_entry_bypath(&entry, tree, path);
    if (rc == 0)
        *id = *git_tree_entry_id(entry);
    return rc == 0 || rc == GIT_ENOTFOUND || mc_repo_unreadable(repo, &start, error);
}

git_oid mc_repo_ref(const mc_repo *repo, const char *name)
{
    const git_oid *id = g_tree_lookup(repo->refs, name);
    return id ? *id : (git_oid){0};
}

bool mc_repo_ref_tree(mc_repo *repo, const char *name, git_oid *tree, GError **error)
{
    g_autoptr(git_commit) commit = NULL;
    const git_oid *staged = g_tree_lookup(repo->staged, name);
    git_oid id = staged ? *staged : mc_repo_ref(repo, name);

    *tree = (git_oid){0};
    if (git_oid_is_zero(&id))
        return true;
    if (git_commit_lookup(&commit, repo->git, &id) < 0)
        return mc_repo_unreadable(repo, &id, error);
    *tree = *git_commit_tree_id(commit);
    return true;
}

bool mc_repo_parent(mc_repo *repo, const git_oid *id, git_oid *parent, GError **error)
{
    g_autoptr(git_commit) commit = NULL;
    if (git_commit_lookup(&commit, repo->git, id) < 0)
        return mc_repo_unreadable(repo, id, error);
    *parent = git_commit_parentcount(commit) ? *git_commit_parent_id(commit, 0) : (git_oid){0};
    return git_commit_parentcount(commit) <= 1 ||
           mc_fail(error, MC_ERROR_CORRUPT, "commit %s is a merge", git_oid_tostr_s(id));
}

bool mc_repo_put(mc_repo *repo, git_object_t type, const void *bytes, size_t size, git_oid *id,
                 GError **error)
{
    if (!repo->pack)
        repo->pack = mc_pack_new(repo->pack_folder, error);
    return repo->pack && mc_pack_add(repo->pack, type, bytes, size, id, error);
}

bool mc_repo_put_blob(mc_repo *repo, const void *bytes, size_t size, git_oid *id, GError **error)
{
    return mc_repo_put(repo, GIT_OBJECT_BLOB, bytes, size, id, error);
}

/* Git sorts a folder as if its name ended in a slash. */
static int compare_nodes(const void *first, const void *second)
{
    const mc_node *a = first, *b = second;
    size_t at = 0;
    while (a->name[at] && a->name[at] == b->name[at])
        at++;
    int left = a->name[at] ? (guchar)a->name[at] : a->folder ? '/' : 0;
    int right = b->name[at] ? (guchar)b->name[at] : b->folder ? '/' : 0;
    return left - right;
}

git_oid mc_nodes_search(const GArray *listed, const char *name)
{
    mc_node sought = {.folder = true};
    g_strlcpy(sought.name, name, sizeof sought.name);
    const mc_node *found =
        listed->len ? bsearch(&sought, listed->data, listed->len, sizeof sought, compare_nodes)
                    : NULL;
    return found ? found->id : (git_oid){0};
}

void mc_nodes_merge(GArray *nodes, const GArray *newer)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < newer->len; i++)
        g_hash_table_add(names, g_array_index(newer, mc_node, i).name);
    guint kept = 0;
    for (guint i = 0; i < nodes->len; i++)
        if (!g_hash_table_contains(names, g_array_index(nodes, mc_node, i).name))
            g_array_index(nodes, mc_node, kept++) = g_array_index(nodes, mc_node, i);
    g_array_set_size(nodes, kept);
    for (guint i = 0; i < newer->len; i++) {
        const mc_node *node = &g_array_index(newer, mc_node, i);
        mc_nodes_add(nodes, node->name, &node->id, node->folder);
    }
}

bool mc_repo_put_tree(mc_repo *repo, GArray *nodes, git_oid *id, GError **error)
{
    *id = (git_oid){0};
    if (nodes->len == 0)
        return true;

    g_autoptr(GString) tree = g_string_new(NULL);
    g_array_sort(nodes, compare_nodes);
    for (guint i = 0; i < nodes->len; i++) {
        const mc_node *node = &g_array_index(nodes, mc_node, i);
        g_string_append(tree, node->folder ? "40000 " : "100644 ");
        g_string_append_len(tree, node->name, (gssize)strlen(node->name) + 1);
        g_string_append_len(tree, (const char *)node->id.id, GIT_OID_RAWSZ);
    }
    return mc_repo_put(repo, GIT_OBJECT_TREE, tree->str, tree->len, id, error);
}

bool mc_repo_put_commit(mc_repo *repo, const char *ref, const git_oid *tree, const char *message,
                        gint64 seconds, git_oid *id, GError **error)
{
    const git_oid *staged = g_tree_lookup(repo->staged, ref);
    git_oid parent = staged ? *staged : mc_repo_ref(repo, ref);
    git_oid root = *tree;
    if (git_oid_is_zero(&root) && !mc_repo_put(repo, GIT_OBJECT_TREE, "", 0, &root, error))
        return false;

    g_autofree char *person =
        g_strdup_printf("memcase <memcase@localhost> %" G_GINT64_FORMAT " +0000", MAX(seconds, 0));
    g_autoptr(GString) commit = g_string_new(NULL);
    g_string_append_printf(commit, "tree %s\n", git_oid_tostr_s(&root));
    if (!git_oid_is_zero(&parent))
        g_string_append_printf(commit, "parent %s\n", git_oid_tostr_s(&parent));
    g_string_append_printf(commit, "author %s\ncommitter %s\n\n%s\n", person, person, message);
    if (!mc_repo_put(repo, GIT_OBJECT_COMMIT, commit->str, commit->len, id, error))
        return false;
    mc_repo_put_ref(repo, ref, id);
    return true;
}

void mc_repo_put_ref(mc_repo *repo, const char *name, const git_oid *commit)
{
    set_ref(repo->staged, name, commit);
}

/* A loose ref, which stock git may have left, would hide its line in packed-refs. */
static bool pack_loose_refs(mc_repo *repo, GError **error)
{
    g_auto(mc_owner_rights) rights = mc_owner_rights_for(repo->path);
    for (GTreeNode *at = g_tree_node_first(repo->staged); at; at = g_tree_node_next(at)) {
        g_autofree char *path = g_build_filename(repo->path, g_tree_node_key(at), NULL);
        g_autoptr(git_refdb) refs = NULL;
        if (!g_file_test(path, G_FILE_TEST_EXISTS))
            continue;
        if (git_repository_refdb(&refs, repo->git) < 0 || git_refdb_compress(refs) < 0 ||
            g_file_test(path, G_FILE_TEST_EXISTS))
            return mc_fail(error, MC_ERROR_IO, "cannot pack %s: %s", path, mc_libgit2_reason());
    }
    return true;
}

static gboolean copy_ref(gpointer name, gpointer id, gpointer table)
{
    set_ref(table, name, id);
    return FALSE;
}

static gboolean print_ref(gpointer name, gpointer id, gpointer text)
{
    g_string_append_printf(text, "%s %s\n", git_oid_tostr_s(id), (const char *)name);
    return FALSE;
}

bool mc_repo_flush(mc_repo *repo, GError **error)
{
    g_autoptr(mc_pack) pack = g_steal_pointer(&repo->pack);
    if (pack && !mc_pack_finish(pack, error))
        return false;
    git_odb_refresh(repo->objects);
    return true;
}

bool mc_repo_publish(mc_repo *repo, GError **error)
{
    g_autoptr(GTree) refs = new_ref_table();
    g_autoptr(GString) text = g_string_new("# pack-refs with: sorted \n");
    g_autofree char *path = g_build_filename(repo->path, "packed-refs", NULL);
    g_tree_foreach(repo->refs, copy_ref, refs);
    g_tree_foreach(repo->staged, copy_ref, refs);
    g_tree_foreach(refs, print_ref, text);

    bool done = mc_repo_flush(repo, error) && pack_loose_refs(repo, error) &&
                mc_file_replace(path, mc_str_of_string(text), error);
    if (done)
        g_tree_foreach(repo->staged, copy_ref, repo->refs);
    mc_repo_abandon(repo);
    return done;
}

void mc_repo_abandon(mc_repo *repo)
{
    g_clear_pointer(&repo->pack, mc_pack_free);
    g_tree_remove_all(repo->staged);
}
