/* A title is a JSON member's name that is prose. Where the member holds records, the title is one
 * more, so that either can go without the other. Taking it out renames the member to its label. */
#pragma once
#include "format/splice.h"

/* What a member is known by, with its title or without. Any other name is its own label. */
mc_str mc_title_label(mc_str name, mc_arena *arena);

/* The name of a member of parsed JSON as it is written there, in quotes. */
mc_str mc_title_quoted(const mc_value *member, mc_arena *arena);

/* The last member of `object` that has this label, or NULL. */
const mc_value *mc_title_find(const mc_value *object, mc_str label, mc_arena *arena);

/* Takes out of `object` the title that `quoted` starts with, or with `back` puts it back. Returns
 * false if no member is there to rename. */
bool mc_title_splice(mc_splices *splices, const mc_value *object, mc_str quoted, bool back);
