/* Which registered server a dump was taken of. */
#pragma once
#include "store/store.h"

/* NULL if none of `stores` fits, or several fit equally well. Where names do not settle it, the
 * servers are asked for their tables, and then for their records. */
const mc_store *mc_dump_origin(mc_store *dump, const GPtrArray *stores);
