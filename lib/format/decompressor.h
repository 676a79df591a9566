/* A stream with its compression taken off, which can be read to its very end so that its checksum
 * is tested, and anything that follows it is an error. gzip goes through zlib, since libarchive
 * does not test gzip's checksum. */
#pragma once
#include <archive.h>
#include <glib.h>

typedef struct mc_inflow mc_inflow;

/* Reads from `fd` and leaves it open. Adds libarchive's code of each compression, innermost first,
 * to the array of int `filters`. */
mc_inflow *mc_inflow_new(int fd, GArray *filters);
void mc_inflow_free(mc_inflow *inflow);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_inflow, mc_inflow_free)

/* An archive_read_callback whose data is an mc_inflow: a failure's cause is set on `reader`. */
la_ssize_t mc_inflow_read(struct archive *reader, void *data, const void **block);
