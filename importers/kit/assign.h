/* Giving a record an owner, at the place where the other records of its container have theirs. */
#pragma once
#include "store/importer.h"

/* Appends `json`, the record's object, with that owner. */
bool mc_assign_json(const mc_record *record, mc_str json, mc_str owner, GString *out,
                    GError **error);

/* A ready mc_importer.assign, for a store of tables. */
bool mc_tables_assign(const mc_record *record, mc_str owner, GString *native, GError **error);
