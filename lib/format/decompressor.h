/* A stream with its compression taken off, which can be read to its very end so that its checksum
 * is tested, and anything that follows it is an error. gzip goes through zlib, since libarchive
 * does not test gzip's checksum. */
#pragma once
#include <archive.h>
#include <glib.h>

typedef struct mc_decompressor mc_decompressor;

/* Reads from `fd` and leaves it open. Adds libarchive's code of each compression, innermost first,
 * to the array of int `filters`. */
mc_decompressor *mc_decompressor_new(int fd, GArray *filters);
void mc_decompressor_free(mc_decompressor *decompressor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_decompressor, mc_decompressor_free)

/* An archive_read_callback whose data is an mc_decompressor: a failure's cause is set on `reader`.
 */
la_ssize_t mc_decompressor_read(struct archive *reader, void *data, const void **block);
