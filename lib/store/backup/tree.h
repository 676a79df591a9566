/* The stores of one scan, laid out as the folders that they lie in. Private to this folder. */
#pragma once
#include "store/backup/backup.h"
#include "store/backup/name.h"
#include "store/recognise.h"

typedef enum { MC_TAKEN_LIVE, MC_TAKEN_UNDECIDED, MC_TAKEN_BACKUP } mc_taken_for;

typedef struct mc_place mc_place;

typedef struct {
    mc_store *store;
    mc_place *place;
    const mc_root *root; /* the deepest above it that has a role or is all live; or NULL */
    /* What mc_signs_judge() makes of it, and the place whose sign decided that. */
    mc_taken_for taken_for;
    mc_place *decided_at;
} mc_placed;

/* A file or folder. */
struct mc_place {
    char *location;
    const char *name;
    mc_place *parent;
    GPtrArray *children;
    GPtrArray *below; /* of mc_placed: all that are here or further down */
    bool is_folder;
    bool is_scanned; /* it is one of the paths given, or below one */
    mc_name_reading reading;

    /* For mc_signs_judge(). */
    mc_hint weight; /* of its name, until that has proved harmless */
    mc_taken_for taken_for;
    char *sign;
    bool guessed;
};

typedef struct {
    const mc_backup_context *context;
    GArray *paths;      /* of mc_root, without roles: the local ones that were scanned */
    GPtrArray *placed;  /* of mc_placed: each store that is not in a server */
    GHashTable *places; /* by location */
    mc_place *top;      /* "/" */
} mc_tree;

mc_tree *mc_tree_new(const GPtrArray *stores, const char *const *paths,
                     const mc_backup_context *context);
void mc_tree_free(mc_tree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_tree, mc_tree_free)

/* How the user would reach `location` from the paths given; itself if it is below none. */
char *mc_tree_path(const mc_tree *tree, const char *location);

/* Whether it is a bundle or a dump, and so a backup wherever it lies. */
bool mc_placed_is_packed(const mc_placed *one);
/* Whether it only accompanies backups, as a checksum or an empty lock file does. */
bool mc_placed_is_sidecar(const mc_placed *one);
