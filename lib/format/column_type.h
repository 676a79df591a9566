/* Which values the declared type of a column accepts. */
#pragma once
#include "format/schema.h"

#define MC_ZERO_DATE "1970-01-01"
#define MC_ZERO_ADDRESS "0.0.0.0"

/* Sets `holds`, `most_chars` and `is_padded` from a type as it is declared: "character
 * varying(20)[]". */
void mc_column_set_type(mc_column *column, const char *type, mc_dialect dialect);

/* Whether the engine would load `cell`, where that is a stored value whose text has been edited. */
bool mc_column_accepts(const mc_column *column, mc_dialect dialect, const mc_value *cell);

/* What stands for no value in a column that cannot hold an empty text: null or, where that is
 * forbidden, the type's zero. NULL if the column takes text, or has no such value. */
const mc_value *mc_column_nothing(const mc_column *column, mc_arena *arena);
