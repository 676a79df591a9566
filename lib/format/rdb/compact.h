/* The compact lists in which Redis keeps small values. For rdb.c. */
#pragma once
#include "base/arena.h"

typedef enum { MC_RDB_ZIPLIST, MC_RDB_LISTPACK, MC_RDB_INTSET, MC_RDB_ZIPMAP } mc_rdb_pack;

/* Appends each element to `elements` as an mc_str, integers in decimal. False if the list is
 * damaged, in which case the elements before the damage are there. */
bool mc_rdb_unpack(mc_rdb_pack pack, mc_str bytes, GArray *elements, mc_arena *arena);

/* Continues Redis's CRC-64, which starts from 0. */
uint64_t mc_rdb_checksum(uint64_t crc, mc_str bytes);
