/* What MariaDB and MySQL have in common with their dumps. */
#pragma once
#include "format/schema.h"

/* Whether a database of this name holds the server's users, settings or statistics. */
bool mc_mysql_is_servers_own(const char *database);

/* Gives a cell, which is text or a number as it was written, the type of its column. A DECIMAL, and
 * an integer that needs all 64 bits, stay text, so that no digit is lost. */
void mc_mysql_give_type(mc_value *cell, const mc_column *column);
