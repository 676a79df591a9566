/* The leaves that one state of a store has and another lacks. A text counts line by line, and
 * bytes are known by their hash. */
#pragma once
#include "base/intmap.h"
#include "store/importer.h"
#include "store/leaves/units.h"

typedef struct {
    mc_leaf leaf;
    mc_unit_kind unit;
    const char *file;
    uint64_t where;  /* a hash of the file and the place */
    bool is_excused; /* its file is proved in another way */
    int64_t count;   /* how many went; negative if they came */
} mc_leaf_change;

/* Whether someone wrote it, so that it is more than a name, a number or a hash. */
bool mc_change_is_prose(const mc_leaf_change *change);

typedef struct {
    GArray *changes; /* of mc_leaf_change; those that cancel out stay, with a count of 0 */
    mc_arena *arena;
    mc_intmap index;
    const mc_tree_syntax *syntax; /* optional: see mc_unit_sink */
} mc_difference;

mc_difference *mc_difference_new(void);
void mc_difference_free(mc_difference *difference);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_difference, mc_difference_free)

/* Adds what differs between two versions of the file `name`, either of which may be missing. */
bool mc_difference_add_files(mc_difference *difference, const char *name, const char *before,
                             const char *after, GError **error);

/* Adds what differs between the native bytes of an edit's records, whatever their places if
 * `placeless`. */
void mc_difference_add_edit(mc_difference *difference, const mc_importer *importer,
                            const mc_edit *edit, bool placeless);
