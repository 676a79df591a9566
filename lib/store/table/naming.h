/* What the names of tables and columns say. */
#pragma once
#include "store/table/database.h"

/* In lower case, and without "_". */
mc_str mc_table_name_plain(mc_arena *arena, mc_str name);
/* Takes one of `endings`, which are parted by spaces, off a plain name that has it. */
bool mc_table_name_cut(mc_str *name, const char *endings);
/* mc_table_name_stem() of a name that is plain already. */
mc_str mc_table_plain_stem(mc_str name);

/* What the forms of a name share: "Memories" and "memory" both give "memor". */
mc_str mc_table_name_stem(mc_str name, mc_arena *arena);

/* The first column that would be taken for `field`, or NULL. */
const mc_column *mc_table_column_for(const mc_table *table, mc_field field);
