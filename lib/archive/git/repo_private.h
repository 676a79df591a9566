/* What repo.c and repo_upkeep.c share. */
#pragma once
#include "archive/git/pack.h"
#include "archive/git/repo.h"

struct mc_repo {
    char *path;
    char *pack_folder;
    git_repository *git;
    git_odb *objects;
    GTree *refs;   /* name -> git_oid, as published */
    GTree *staged; /* those that will move */
    mc_pack *pack; /* NULL while nothing is put */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_odb_object, git_odb_object_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_commit, git_commit_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_revwalk, git_revwalk_free)

/* Fails with libgit2's reason for not reading `id`. */
bool mc_repo_unreadable(const mc_repo *repo, const git_oid *id, GError **error);
bool mc_repo_put(mc_repo *repo, git_object_t type, const void *bytes, size_t size, git_oid *id,
                 GError **error);
/* Makes libgit2 forget packs that were removed. */
bool mc_repo_reopen(mc_repo *repo, GError **error);
