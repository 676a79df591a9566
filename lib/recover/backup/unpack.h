/* A backup unpacked in private, nested archives and all, where it can be checked and cleaned. */
#pragma once
#include "format/bundle.h"
#include "os/scratch.h"
#include "store/estate.h"

/* One archive's members, in a folder of their own. */
typedef struct mc_layer mc_layer;
struct mc_layer {
    char *folder;
    char *label;       /* what its paths start with: "a.zip!b.tar!" */
    mc_bundle *bundle; /* its `format` is 0 for a copy of plain files */
    mc_layer *parent;  /* NULL for the outermost */
    char *file;        /* where it lies in the parent's folder */
    bool changed;
};

typedef struct {
    mc_importers importers;
    const mc_map *map; /* may be NULL */
    /* Optional: registered stores, whose names, roles and maps their backups take. */
    const mc_estate *registered;
    const char *parent; /* of the private folder; NULL for $TMPDIR */
    /* The stores are to speak for the backup itself, and not only for what memcase unpacks. */
    bool as_packed;
} mc_stage_options;

typedef struct {
    mc_scratch *scratch;
    char *source;      /* the backup's file, or that into which a stream was spooled */
    GPtrArray *layers; /* of mc_layer, each before those within it */
    /* Of every layer, with paths that start with its label. What could not be unpacked is here
     * too, as MC_STATUS_UNREADABLE. */
    GPtrArray *stores;
    GPtrArray *skipped; /* text: members that were not unpacked or not read, and why */
    struct mc_stage_state *state;
} mc_stage;

/* `path` is an archive, a folder, any other file, or "-" for standard input. Damage is no failure.
 * `options` must outlive the stage. */
mc_stage *mc_stage_open(const char *path, const mc_stage_options *options, GError **error);
void mc_stage_free(mc_stage *stage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_stage, mc_stage_free)

/* Finds the stores anew, after edits. */
bool mc_stage_rescan(mc_stage *stage, GError **error);
/* Notes that `store` is about to be edited. */
void mc_stage_touch(mc_stage *stage, const mc_store *store);
