/* Private folders for unpacked backups and staged copies. SQLite finds a database's WAL by its
 * name, so unlinked files would not do.
 *
 * A scratch folder has mode 0700 and is locked while its process lives. It goes when it is freed;
 * after a crash, the next one made in the same place removes it. */
#pragma once
#include "base/error.h"

#define MC_SCRATCH_PREFIX ".memcase-scratch-"
/* How the name starts of what a repair or restore has set aside within a store's folder. */
#define MC_ASIDE_PREFIX ".memcase-aside."

typedef struct {
    char *path;
    int lock;
} mc_scratch;

/* In `parent`, or in $TMPDIR if that is NULL. */
mc_scratch *mc_scratch_new(const char *parent, GError **error);
void mc_scratch_free(mc_scratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_scratch, mc_scratch_free)
