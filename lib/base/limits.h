/* Limits on what is read from a store, all far above real use. memcase(1) states them. */
#pragma once
#include <stddef.h>
#include <stdint.h>

#define MC_MIB ((size_t)1 << 20)

/* One row, line or value. */
#define MC_MAX_RECORD_SIZE (64 * MC_MIB)
/* A file that has to be held whole: a JSON document, Markdown, UTF-16 text. */
#define MC_MAX_DOCUMENT_SIZE (1024 * MC_MIB)
/* Arrays and objects within each other. */
#define MC_MAX_DEPTH 200
/* Archives within archives. */
#define MC_MAX_BUNDLE_DEPTH 8
/* Members of one archive, nested ones included. */
#define MC_MAX_BUNDLE_MEMBERS 1000000
/* An archive may unpack to this many times its size, or to the floor if that is more. */
#define MC_MAX_EXPANSION 200
#define MC_EXPANSION_FLOOR ((uint64_t)256 * MC_MIB)
/* Encodings within each other in one value, which may unpack as an archive may, with this floor. */
#define MC_MAX_LAYERS 12
#define MC_VALUE_EXPANSION_FLOOR (MC_MIB / 4)
/* How long to wait for another program's lock. */
#define MC_LOCK_WAIT_MS 2000
