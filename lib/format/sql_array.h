/* PostgreSQL's arrays of one dimension in their text form, {a,"b c",NULL}, as JSON and back. */
#pragma once
#include "format/value.h"

/* A JSON array of strings and nulls or, with `numbers`, of numbers. Unknown if `text` is no such
 * array. */
mc_str mc_sql_array_to_json(mc_str text, bool numbers, mc_arena *arena);

/* Appends a JSON array of scalars as the server spells it. False if `json` is not one. */
bool mc_sql_array_from_json(mc_str json, GString *out);
