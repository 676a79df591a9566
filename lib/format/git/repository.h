/* Someone's git repository or bundle, read as objects alone. Its configuration, hooks and
 * alternates are never followed, and nothing in it is written. */
#pragma once
#include "base/str.h"
#include "base/time.h"
#include "format/git/library.h"

/* Whether the folder is a bare repository, or the .git of a work tree. */
bool mc_git_is_repository(const char *folder);
/* Whether a file that starts with `head` is a bundle. */
bool mc_git_sniff_bundle(mc_str head);
/* Either of those. */
bool mc_git_is_at(const char *location);

typedef struct {
    git_oid id, tree;
    mc_time time; /* when it was committed */
} mc_git_commit;

typedef struct {
    char *location;
    bool is_bundle;
    uint64_t size; /* of a bundle */
    git_odb *odb;
    git_repository *objects;
    GArray *commits; /* of mc_git_commit, reachable or not, oldest first */
    GArray *others;  /* of git_oid: its blobs and tags */
    GPtrArray *refs; /* text: those that are listed, and so are no files of their own */
    /* HEAD, or where that names nothing the newest commit; NULL if there is none. */
    const mc_git_commit *tip;
    char *damage; /* why it is not whole, or NULL */
} mc_git;

/* `scratch` is an empty private folder, where a bundle is indexed. It must outlast the result. */
mc_git *mc_git_open(const char *location, const char *scratch, GError **error);
void mc_git_free(mc_git *git);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_git, mc_git_free)

/* The commits that lead to the tip by first parents, oldest first; of mc_git_commit, lent. */
GPtrArray *mc_git_main_line(const mc_git *git);
/* The one commit whose id starts so; else NULL. */
const mc_git_commit *mc_git_find(const mc_git *git, const char *prefix);

/* Keeps the first cause. */
void mc_git_note_damage(mc_git *git, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A set of `git_oid *`, which it frees. */
GHashTable *mc_git_set_new(void);
/* False if it was there already. */
bool mc_git_set_add(GHashTable *set, const git_oid *id);
