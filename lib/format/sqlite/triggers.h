/* What a database's triggers would write, told from their text. None of them is run. */
#pragma once
#include "format/sqlite/sqlite.h"

/* Gives each table of a finished `schema` its `trigger_writes`, but for those of a freeze. */
void mc_sqlite_describe_triggers(mc_sqlite *sqlite, mc_schema *schema);
