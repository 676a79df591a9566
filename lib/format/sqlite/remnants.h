/* Stretches of prose in free space that belong to no row that could be rebuilt. Free space is full
 * of stale pieces of live rows too, so those are struck off before any is reported. */
#pragma once
#include "base/str.h"

typedef struct mc_remnants mc_remnants;

mc_remnants *mc_remnants_new(void);
void mc_remnants_free(mc_remnants *remnants);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_remnants, mc_remnants_free)

/* Keeps each stretch of prose in `bytes`, once. */
void mc_remnants_add(mc_remnants *remnants, mc_str bytes, const char *where);
void mc_remnants_clear(mc_remnants *remnants);
bool mc_remnants_any(const mc_remnants *remnants);

/* Strikes off those that are part of `live`. */
void mc_remnants_strike(mc_remnants *remnants, mc_str live);

/* Steps through those that are left; `cursor` starts at 0. */
bool mc_remnants_next(const mc_remnants *remnants, guint *cursor, mc_str *text, const char **where);
