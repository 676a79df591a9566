/* The leaves of a value: all that it holds, each with its place, after wrappings are peeled off.
 * This view knows no product and no field name, so what is proved on it does not rest on an
 * importer's guess. */
#pragma once
#include "format/value.h"

typedef enum {
    MC_LEAF_TEXT,
    MC_LEAF_NAME,      /* of a member, whose place it has */
    MC_LEAF_DATA,      /* a number or a truth value */
    MC_LEAF_VECTOR,    /* a list of numbers; `value` is a hash of them */
    MC_LEAF_BYTES,     /* no text, and no wrapping that we know */
    MC_LEAF_STRUCTURE, /* bytes here parse as an object or a list; `value` names the format */
    MC_LEAF_UNREAD,    /* damaged or past a limit; `value` says which */
} mc_leaf_kind;

/* Lent for one call. */
typedef struct {
    mc_leaf_kind kind;
    mc_str place; /* such as "runs.messages[].content"; all items of a list have the same */
    mc_str value;
    bool is_encoded; /* it cannot be read in the bytes of the value that it came from */
    bool is_bare;    /* known to be a line of printable ASCII without tags or escapes */
} mc_leaf;

typedef void (*mc_leaf_fn)(const mc_leaf *leaf, void *data);

/* Gives the leaves of one value after another to `take`, and reuses its memory. */
typedef struct mc_leaves mc_leaves;

mc_leaves *mc_leaves_new(mc_leaf_fn take, void *data);
void mc_leaves_free(mc_leaves *leaves);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_leaves, mc_leaves_free)

/* Nulls and empty values are no leaves. Peeling stops at the limits in base/limits.h. */
void mc_leaves_of(mc_leaves *leaves, const mc_value *value, mc_str place);
/* The same, but the names of the members of `row` are no leaves. */
void mc_leaves_of_row(mc_leaves *leaves, const mc_value *row, mc_str place);
/* Gives one leaf for a part that cannot be read. */
void mc_leaves_unread(mc_leaves *leaves, mc_str why, mc_str place);

/* Places are shown, so a name that could be a record's text is not spelled out in them. */
bool mc_place_hides(mc_str name);

/* Extends the place of a list or object to that of its `child`. */
void mc_place_enter(GString *place, const mc_value *parent, const mc_value *child);
