/* Any LMDB environment. A record's `native` is three msgpack strings: database, key and value. */
#pragma once
#include "store/importer.h"

bool mc_lmdb_apply(mc_store *store, const mc_edit *edits, size_t count, GError **error);
bool mc_lmdb_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                    GError **error);
bool mc_lmdb_reindex(mc_store *store, GError **error);
