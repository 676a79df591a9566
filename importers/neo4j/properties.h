/* Properties in typed JSON as flat cells, and back. A time or a point is its text, an embedding is
 * float32, and any other list is JSON. The last cell has the types: see format/rows.h. */
#pragma once
#include "format/value.h"

static inline const mc_value *mc_typed_value(const mc_value *typed)
{
    return mc_value_get(typed, "_value");
}

/* Adds a cell for each member of a typed map, by name, and then the types. The cells that `row` has
 * already are no properties. */
void mc_properties_add(mc_value *row, const mc_value *map, mc_arena *arena);

/* Puts a typed map of the properties in `row`, less those that are the same in `unless`, which may
 * be NULL. Those that only `unless` has are null. */
void mc_properties_put(GString *out, const char *name, const mc_value *row, const mc_value *unless);

void mc_typed_put_string(GString *out, const char *name, mc_str text);
