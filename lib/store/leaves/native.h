/* The values that a record's native bytes hold, to be seen as leaves. */
#pragma once
#include "store/importer.h"

/* The native bytes must not be empty. `importer` may be NULL. */
const mc_value *mc_native_open(const mc_importer *importer, const mc_record *record,
                               mc_arena *arena);
