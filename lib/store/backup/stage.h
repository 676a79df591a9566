/* The private folder of a stage, and the layers in it. Private to this folder. */
#pragma once
#include "store/backup/counterpart.h"
#include "store/backup/unpack.h"

struct mc_stage_state {
    mc_stage_options options;
    char *path;           /* as the user gave it */
    char *fetched;        /* where its bytes were put, or NULL */
    GHashTable *unpacked; /* the files that have become layers */
    GPtrArray *git_tips;  /* the layers that are MC_GIT_TIP */
    mc_counterparts counterparts;
    bool wants_whole; /* it is one tar, and not read for its own members alone */
};

mc_stage *mc_stage_new(const char *path, const mc_stage_options *options);
/* Makes a new folder in the private one. */
char *mc_stage_make_folder(mc_stage *stage, const char *name, GError **error);
/* Its label is `path` and `ending`, and its folder is named for its place in `layers`. */
mc_layer *mc_stage_add_layer(mc_stage *stage, const char *path, const char *ending, GError **error);
