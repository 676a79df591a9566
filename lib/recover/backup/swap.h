/* Puts a folder in another's place in one step. The other is renamed, never removed. Paths are
 * absolute, and on one file system. */
#pragma once
#include "base/error.h"

#include <stdint.h>

/* 0 if there is nothing there. */
uint64_t mc_inode_of(const char *path);

/* The first free name of TARGET.WORD, TARGET.WORD-2 and so on. */
char *mc_swap_name(const char *target, const char *word);

#define MC_SWAP_REPLACED "before-restore"

/* `aside` is where the old `target` goes; without it, `target` must be absent or empty. */
bool mc_swap_in(const char *folder, const char *target, const char *aside, GError **error);
/* The reverse: `target` goes to `parked`, and `aside`, unless it is NULL, takes its place. */
bool mc_swap_out(const char *target, const char *aside, const char *parked, GError **error);

/* Tidies up after an interrupted mc_swap_in(), which has either happened or not. */
bool mc_swap_settle(const char *target, GError **error);
