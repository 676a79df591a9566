/* A title is a JSON member's name that is prose. Where the member holds records, the title is one
 * more, so that either can go without the other. Taking it out renames the member to its label. */
#pragma once
#include "base/error.h"
#include "format/splice.h"

/* What a member is known by, with its title or without. Any other name is its own label. */
mc_str mc_title_label(mc_str name, mc_arena *arena);

/* The name of a member of parsed JSON as it is written there, in quotes. */
mc_str mc_title_quoted(const mc_value *member, mc_arena *arena);

/* The members of a parsed `object` by name; of several, the last. Empty for any other value. */
GHashTable *mc_members_of(const mc_value *object);

/* Takes the title that `quoted` starts with out of an object with these `members`, or with `back`
 * puts it back. Returns false if no member is there to rename. Fails with MC_ERROR_CONFLICT if the
 * new name is taken, since a program would then see only one of the two. */
bool mc_title_splice(mc_splices *splices, GHashTable *members, mc_str quoted, bool back,
                     GError **error);
