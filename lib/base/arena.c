#include "base/arena.h"

enum { BLOCK_SIZE = 64 * 1024 };

mc_arena *mc_arena_new(void)
{
    mc_arena *arena = g_malloc(sizeof *arena + BLOCK_SIZE);
    arena->blocks = NULL;
    mc_arena_reset(arena);
    return arena;
}

void mc_arena_free(mc_arena *arena)
{
    if (arena)
        mc_arena_reset(arena);
    g_free(arena);
}

void mc_arena_reset(mc_arena *arena)
{
    if (arena->blocks)
        g_slist_free_full(g_steal_pointer(&arena->blocks), g_free);
    arena->next = (char *)arena->first;
    arena->room = BLOCK_SIZE;
}

void *mc_arena_grow(mc_arena *arena, size_t size)
{
    /* A large piece gets a block of its own, so that the current one is not abandoned. */
    bool large = size > BLOCK_SIZE / 4;
    char *block = g_malloc(large ? size : BLOCK_SIZE);
    arena->blocks = g_slist_prepend(arena->blocks, block);
    if (!large) {
        arena->next = block + size;
        arena->room = BLOCK_SIZE - size;
    }
    return block;
}

mc_str mc_arena_copy(mc_arena *arena, mc_str s)
{
    if (!s.ptr)
        return s;
    char *copy = mc_arena_alloc(arena, s.len + 1);
    memcpy(copy, s.ptr, s.len);
    copy[s.len] = '\0';
    return (mc_str){copy, s.len};
}

mc_str mc_arena_printf(mc_arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return mc_arena_copy(arena, mc_str_of(text));
}

mc_str mc_arena_join(mc_arena *arena, mc_str a, char separator, mc_str b)
{
    if (!a.len || !b.len)
        return a.len ? a : b;
    char *joined = mc_arena_alloc(arena, a.len + 1 + b.len);
    memcpy(joined, a.ptr, a.len);
    joined[a.len] = separator;
    memcpy(joined + a.len + 1, b.ptr, b.len);
    return (mc_str){joined, a.len + 1 + b.len};
}
