/* A BSON document as a row of flat cells, one for each field, and back again byte for byte.
 *
 * An ObjectId and a date are their usual text, and an embedding is float32. What is nested, and any
 * rare type, is JSON: see extended_json.h. The last cell has the types: see format/rows.h. */
#pragma once
#include "format/value.h"

/* NULL if `document` is damaged. The row lives as long as `document` and `arena`. */
mc_value *mc_mongo_row(mc_str document, mc_arena *arena);

/* Appends the document. A cell that no longer fits its type, as a masked date does not, is written
 * as what it now is. False if cells have come or gone. */
bool mc_mongo_document(const mc_value *row, GString *out);
