/* The encodings in which pg_dump can write. Private to format/sqldump. */
#pragma once
#include "base/str.h"

/* iconv's name for what PostgreSQL calls `name`; NULL where the bytes are taken as they are. */
const char *mc_sql_encoding_named(const char *name);

/* Both change `text` in place, or leave it and return false. `encoding` may be NULL. */
bool mc_sql_to_utf8(GString *text, const char *encoding);
bool mc_sql_from_utf8(GString *text, const char *encoding);
