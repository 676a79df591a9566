/* Memory for one record at a time: taken piece by piece, given back all at once. */
#pragma once
#include "base/str.h"

/* Its members are here only so that taking a piece costs no call. */
typedef struct mc_arena {
    char *next;
    size_t room;
    GSList *blocks; /* all but `first` */
    uint64_t first[];
} mc_arena;

mc_arena *mc_arena_new(void);
void mc_arena_free(mc_arena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_arena, mc_arena_free)

/* Ends the life of everything taken from `arena`. */
void mc_arena_reset(mc_arena *arena);

/* For mc_arena_alloc(), when the block is full. */
void *mc_arena_grow(mc_arena *arena, size_t size) G_GNUC_MALLOC;

/* Uninitialised, and aligned to 8 bytes. */
static inline void *mc_arena_alloc(mc_arena *arena, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    if (size > arena->room)
        return mc_arena_grow(arena, size);
    void *piece = arena->next;
    arena->next += size;
    arena->room -= size;
    return piece;
}

/* Both results are followed by a NUL. Unknown stays unknown. */
mc_str mc_arena_copy(mc_arena *arena, mc_str s);
mc_str mc_arena_printf(mc_arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* `a`, `separator` and `b` in a row; just the other one where either is empty. */
mc_str mc_arena_join(mc_arena *arena, mc_str a, char separator, mc_str b);
