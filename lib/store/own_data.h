/* Which rows and objects mean something without their text, as an order does without its note. See
 * mc_record.has_own_data, and memcase-tables(7). */
#pragma once
#include "format/value.h"
#include "store/record.h"

/* For a table that is not named for texts. `text` is the cell that the record's came from. */
bool mc_own_data_in_row(const mc_value *row, const mc_value *text, const mc_record *record);

/* The same for an object or a row of a file, which lies in a list of the name `list`, or of none.
 */
bool mc_own_data_in_object(const mc_value *object, const mc_value *text, const mc_record *record,
                           mc_str list);

/* "order" for an object of a Django fixture whose model is "shop.order"; otherwise unknown. */
mc_str mc_object_model(const mc_value *object);
