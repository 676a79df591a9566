/* Edits of documents, whose records are known by their slots (document.h). A read need not give
 * back the record that an edit made: where one record ends depends on which strings are prose, and
 * an element without an id is known by its place, which moves when another goes. */
#pragma once
#include "store/importer.h"

/* An mc_importer.find_saved: gives a record once for each child of its slot that has its bytes. */
bool mc_slots_find_saved(mc_store *store, const GPtrArray *records, mc_sink sink, void *data,
                         GError **error);

/* An mc_importer.renumber. */
void mc_slots_renumber(const mc_edit *edits, size_t count, GPtrArray *records);

typedef bool (*mc_apply_fn)(mc_store *store, const mc_edit *edits, size_t count, GError **error);

/* `apply` finds each slot in the file as it is, but a record that comes has the slot that it is to
 * have. If other edits move that slot, they are made first. */
bool mc_slots_apply(mc_store *store, const mc_edit *edits, size_t count, mc_apply_fn apply,
                    GError **error);
