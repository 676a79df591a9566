/* A user's row, when the user is to be forgotten. Private to lib/store/table. */
#pragma once
#include "format/schema.h"
#include "store/reader.h"

/* Whether the user with these cells is sought. If so, gives `whole` their owner id and tenant. */
bool mc_user_row_is_sought(mc_reader *reader, const mc_table *table, const mc_value *cells,
                           mc_record *whole);

/* Whether the cell says something of the person, and its column can do without that. */
bool mc_user_cell_is_personal(const mc_table *table, const mc_value *cell);

/* Whether it is a name to log in with, and neither a part of the key nor referred to. */
bool mc_user_cell_is_login(const mc_table *table, const mc_value *cell);
