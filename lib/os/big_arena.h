/* Gigabytes that are written once and freed together. They lie in huge pages, which cost far fewer
 * faults. What is seldom read again can move to a nameless file in $TMPDIR, at the same addresses.
 */
#pragma once
#include <glib.h>
#include <stdint.h>

typedef struct mc_big_arena mc_big_arena;

/* Once more than `most` bytes are taken, all but the latest go to the file, for as long as its file
 * system has ample room. SIZE_MAX keeps everything in memory. */
mc_big_arena *mc_big_arena_new(size_t most);
void mc_big_arena_free(mc_big_arena *big_arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_big_arena, mc_big_arena_free)

/* Aligned to 8 bytes. Unless everything stays in memory, fill it before taking more. */
void *mc_big_arena_take(mc_big_arena *big_arena, size_t size) G_GNUC_MALLOC;

/* How many bytes are in the file. */
size_t mc_big_arena_moved(const mc_big_arena *big_arena);
/* Gives back the memory in which those have been read since. They stay readable. */
void mc_big_arena_let_go(const mc_big_arena *big_arena);
