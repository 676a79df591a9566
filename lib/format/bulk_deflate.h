/* Compresses many like pieces with ISA-L, which takes under half of libdeflate's time for 5% more
 * bytes. It is optional, so callers need another way. */
#pragma once
#include "base/str.h"

/* Keeps the Huffman codes that suited earlier pieces, so use one for each kind of content. */
typedef struct mc_bulk_deflate mc_bulk_deflate;

/* NULL in a build without ISA-L. Free it with g_free(). */
mc_bulk_deflate *mc_bulk_deflate_new(void);

/* Writes `bytes` as a zlib stream and returns its size. Returns 0 if `bulk` is NULL, if the stream
 * does not fit, or if there are no codes and this piece is too small to learn them from. */
size_t mc_bulk_deflate_compress(mc_bulk_deflate *bulk, mc_str bytes, char *out, size_t room);
