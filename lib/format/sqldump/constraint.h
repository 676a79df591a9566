/* The CHECK and UNIQUE constraints of a dump, so that no rewrite makes one that fails to load. A
 * condition is never evaluated: it is read for the least length that it allows, and one that says
 * more forbids every change to its columns. */
#pragma once
#include "format/sqldump/dump.h"

/* Fails with MC_ERROR_UNSUPPORTED if the changed row may break a CHECK. */
bool mc_sql_checks_allow(const mc_table *table, const mc_value *before, const mc_value *after,
                         GError **error);

/* Looks for rows that a rewrite would make equal in a unique key. */
typedef struct mc_sql_keys mc_sql_keys;
mc_sql_keys *mc_sql_keys_new(void);
void mc_sql_keys_free(mc_sql_keys *keys);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_sql_keys, mc_sql_keys_free)

/* First, for each row that is to change. */
void mc_sql_keys_expect(mc_sql_keys *keys, const mc_table *table, const mc_value *before,
                        const mc_value *after);
/* Then for each row that is written, changed or not. */
void mc_sql_keys_see(mc_sql_keys *keys, const mc_table *table, const mc_value *row);
/* Fails with MC_ERROR_UNSUPPORTED if they are not. */
bool mc_sql_keys_are_unique(const mc_sql_keys *keys, GError **error);
