/* The one way into a backup: it is unpacked in private, nested archives and all, where it can be
 * read, checked and cleaned. Every command gets its stores, and what was not read, from here. */
#pragma once
#include "format/bundle.h"
#include "format/git/repository.h"
#include "os/scratch.h"
#include "store/estate.h"

/* Where a backup comes from. */
typedef struct {
    const char *path; /* as it is shown; without `fetch`, that of a local file or folder */
    /* For anything else, as in mc_backup_source. What is a single store is then called `name`. */
    bool (*fetch)(const void *data, const char *location, GError **error);
    const char *name;
    const void *data;
} mc_input;

/* The input that a user means by `path`: "-" is standard input, and an address leads into a vault.
 * It lends from `path`. */
mc_input mc_input_at(const char *path);

/* One archive's members, in a folder of their own. */
typedef struct mc_layer mc_layer;
struct mc_layer {
    char *folder;
    char *label;       /* what its paths start with: "a.zip!b.tar!" */
    mc_bundle *bundle; /* its `format` is 0 for a copy of plain files */
    mc_layer *parent;  /* NULL for an outermost one */
    char *file;        /* what was unpacked; NULL for a copy */
    bool changed;
    /* Of an incremental tar, which has the files that it takes from earlier ones; or NULL. */
    mc_increment *link;
    /* Of such an earlier one: the set of the files that the next one takes; otherwise NULL. */
    GHashTable *passed_on;
    enum { MC_GIT_NONE, MC_GIT_TIP, MC_GIT_PAST } git; /* such a layer is only ever read */
    mc_bundle_budget budget;                           /* of an outermost one, and all within it */
    mc_bundle_nest nest; /* of an outermost archive, which may lie in a copy or in git */
};

typedef struct {
    mc_importers importers;
    const mc_map *map; /* may be NULL */
    /* Optional: registered stores, whose names, roles and maps their copies take. */
    const mc_estate *registered;
    const char *parent; /* of the private folder; NULL for $TMPDIR */
    /* An increment is read for its own members, and is not unreadable for lack of the others. */
    bool as_it_is;
    /* Only what was unpacked will be handed on, so members that gave way to later ones of the same
     * name are skipped. Otherwise they are unreadable, since the backup still holds them. */
    bool to_restore;
    /* With that: patterns of members to leave out, ending with NULL; may be NULL. */
    const char *const *leave_out;
    bool no_history; /* .git folders are left out, and a repository gives the files of its tip */
} mc_stage_options;

typedef struct {
    mc_scratch *scratch; /* NULL until something is unpacked */
    GPtrArray *layers;   /* of mc_layer, each before those within it */
    /* Of every layer, with paths that start with its label. What could not be unpacked is here
     * too, as MC_STATUS_UNREADABLE. Never empty. */
    GPtrArray *stores;
    GPtrArray *skipped; /* text: members that were not unpacked or not read, and why */
    bool is_increment;  /* it is not whole without earlier backups, which were not found */
    struct mc_stage_state *state;
} mc_stage;

/* For reading: only what is packed or must be fetched goes to the private folder, and plain files
 * are read where they lie. Fails only on cancellation. */
mc_stage *mc_stage_read(const mc_backup *backup, const mc_stage_options *options, GError **error);

/* The same for one commit, which is shown as `path`. `only` is as for mc_git_export(). */
mc_stage *mc_stage_read_commit(mc_git *git, const mc_git_commit *commit, GHashTable *only,
                               const char *path, const mc_stage_options *options, GError **error);
/* Whether what is shown as `path` lies in one of the stage's git repositories. */
bool mc_stage_is_in_git(const mc_stage *stage, const char *path);

/* For editing: everything is copied. Damage is no failure. */
mc_stage *mc_stage_open(const mc_input *input, const mc_stage_options *options, GError **error);
/* Finds the stores of such a stage anew, after edits. */
bool mc_stage_rescan(mc_stage *stage, GError **error);
/* Notes that `store` is about to be edited. */
void mc_stage_touch(mc_stage *stage, const mc_store *store);

/* The local file that holds the bytes of the archive or stream at `path`, or NULL. */
const char *mc_stage_file(const mc_stage *stage, const char *path);

void mc_stage_free(mc_stage *stage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_stage, mc_stage_free)
