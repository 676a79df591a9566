/* Memory for one record at a time: taken piece by piece, given back all at once. */
#pragma once
#include "base/str.h"

typedef struct mc_arena mc_arena;

mc_arena *mc_arena_new(void);
void mc_arena_free(mc_arena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_arena, mc_arena_free)

/* Ends the life of everything taken from `arena`. */
void mc_arena_reset(mc_arena *arena);

/* Uninitialised, and aligned to 8 bytes. */
void *mc_arena_alloc(mc_arena *arena, size_t size) G_GNUC_MALLOC;

/* Both results are followed by a NUL. Unknown stays unknown. */
mc_str mc_arena_copy(mc_arena *arena, mc_str s);
mc_str mc_arena_printf(mc_arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* `a`, `separator` and `b` in a row; just the other one where either is empty. */
mc_str mc_arena_join(mc_arena *arena, mc_str a, char separator, mc_str b);
