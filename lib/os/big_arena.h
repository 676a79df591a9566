/* Gigabytes that are written once and freed together. They lie in huge pages, which cost far fewer
 * faults. What is seldom read again can move to a nameless file in $TMPDIR, at the same addresses.
 */
#pragma once
#include <glib.h>
#include <stdint.h>

typedef struct mc_slabs mc_slabs;

/* Once more than `most` bytes are taken, all but the latest go to the file, for as long as its file
 * system has ample room. SIZE_MAX keeps everything in memory. */
mc_slabs *mc_slabs_new(size_t most);
void mc_slabs_free(mc_slabs *slabs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_slabs, mc_slabs_free)

/* Aligned to 8 bytes. Unless everything stays in memory, fill it before taking more. */
void *mc_slabs_take(mc_slabs *slabs, size_t size) G_GNUC_MALLOC;

/* How many bytes are in the file. */
size_t mc_slabs_moved(const mc_slabs *slabs);
