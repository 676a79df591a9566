/* The archive's git repository: objects, and refs that move together or not at all.
 *
 * Refs are read once, on opening, so a reader sees one state whatever a writer does meanwhile.
 * An id of all zeros stands for "none": an absent file, an empty folder, no parent. */
#pragma once
#include "base/error.h"

#include <git2.h>

typedef struct mc_repo mc_repo;

/* A member of a tree. */
typedef struct {
    char name[32];
    git_oid id;
    bool folder;
} mc_node;

/* Makes an empty bare repository whose HEAD names `head`. */
bool mc_repo_create(const char *path, const char *head, GError **error);
mc_repo *mc_repo_open(const char *path, GError **error);
void mc_repo_free(mc_repo *repo);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_repo, mc_repo_free)

/* Reading. Whatever is named yet cannot be read is MC_ERROR_CORRUPT. */

GBytes *mc_repo_read(mc_repo *repo, const git_oid *blob, GError **error);
/* Returns the mc_node members of the tree `id`, in git's order. */
GArray *mc_repo_list(mc_repo *repo, const git_oid *id, GError **error);
/* Gives what lies at `path` below `tree`, or zeros. */
bool mc_repo_find(mc_repo *repo, const git_oid *tree, const char *path, git_oid *id,
                  GError **error);
/* The commit that a ref names, or zeros. */
git_oid mc_repo_ref(const mc_repo *repo, const char *name);
/* Gives that commit's tree, or zeros. */
bool mc_repo_ref_tree(mc_repo *repo, const char *name, git_oid *tree, GError **error);

/* Gives the commit before `commit`, or zeros. Fails if it has several. */
bool mc_repo_parent(mc_repo *repo, const git_oid *commit, git_oid *parent, GError **error);

/* For tables keyed by `git_oid *`. */
guint mc_oid_hash(gconstpointer id);
gboolean mc_oid_equal(gconstpointer a, gconstpointer b);

GArray *mc_nodes_new(void);
/* Adds or replaces a member; an id of zeros removes it. */
void mc_nodes_set(GArray *nodes, const char *name, const git_oid *id, bool folder);
/* Adds a member whose name is new, unless `id` is zeros. */
void mc_nodes_add(GArray *nodes, const char *name, const git_oid *id, bool folder);
/* The id of the member so named, or zeros. */
git_oid mc_nodes_get(const GArray *nodes, const char *name);
/* The same, and quicker, for a folder among what mc_repo_list() gave. */
git_oid mc_nodes_search(const GArray *listed, const char *name);
/* mc_nodes_set() for many members: note each in `newer`, and then merge them all. */
void mc_nodes_note(GArray *newer, const char *name, const git_oid *id, bool folder);
void mc_nodes_merge(GArray *nodes, const GArray *newer);

/* Writing, for whoever holds the archive's lock. Nothing can be read back, by this process or
 * another, before mc_repo_publish(). */

bool mc_repo_put_blob(mc_repo *repo, const void *bytes, size_t size, git_oid *id, GError **error);
/* Sorts `nodes`. Gives zeros if there are none. */
bool mc_repo_put_tree(mc_repo *repo, GArray *nodes, git_oid *id, GError **error);
/* Commits `tree` on top of the branch `ref`, and gives the commit. */
bool mc_repo_put_commit(mc_repo *repo, const char *ref, const git_oid *tree, const char *message,
                        gint64 seconds, git_oid *id, GError **error);
void mc_repo_put_ref(mc_repo *repo, const char *name, const git_oid *commit);

/* Lets this process read what was put, and the trees of refs that will move. */
bool mc_repo_flush(mc_repo *repo, GError **error);
/* Makes all that was put durable, then moves every ref with one rename. */
bool mc_repo_publish(mc_repo *repo, GError **error);
/* Forgets all that was put. */
void mc_repo_abandon(mc_repo *repo);

/* Gives the tree to stand in place of a commit's `tree`. */
typedef bool (*mc_tree_rewriter)(void *data, const git_oid *tree, git_oid *replacement,
                                 GError **error);

/* Puts a new history under every ref, with each commit's tree replaced. */
bool mc_repo_rewrite(mc_repo *repo, mc_tree_rewriter rewrite, void *data, GError **error);

/* Upkeep, with nothing put. Each leaves a sound repository wherever it is stopped. */

/* Removes what an interrupted writer left. */
void mc_repo_sweep(mc_repo *repo);
/* Merges the small packs if there are many. */
bool mc_repo_consolidate(mc_repo *repo, GError **error);
/* Leaves on disk only the objects that a ref reaches, and no reflog. */
bool mc_repo_purge(mc_repo *repo, GError **error);
