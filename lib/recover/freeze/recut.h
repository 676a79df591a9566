/* A repair can change how the rest of a document is read: its neighbours move up, and a value that
 * has lost its prose is no record, or a part of another. Neither is a write. */
#pragma once
#include "store/importer.h"

/* `missing` are the records that a repaired store should have and a read did not give, and
 * `unexpected` those that it gave instead. Takes out of both what is only read differently. */
bool mc_recut_excuse(mc_store *store, GPtrArray *missing, GPtrArray *unexpected, GError **error);
