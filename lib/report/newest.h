/* The newest clean backups, in the same words for every front end. Only JSON is escaped. */
#pragma once
#include "recover/backup/newest.h"

/* Adds "newest_clean" and "newest_clean_by_store" to an open object. */
void mc_newest_json(GString *out, const mc_newest *newest);

/* Lines such as "a.db, b.db: monday.tar". There are none if one backup is the answer for every
 * store that it should hold, or if no backup is clean. `only` is a set of stores' names, or NULL
 * for all. With `by_time`, backups go by their times and not their paths. */
GPtrArray *mc_newest_apart(const mc_newest *newest, GHashTable *only, bool by_time);

/* The stores of which `backup` is the newest clean one, as "a.db, b.db"; NULL if there are none. */
char *mc_newest_stores_of(const mc_newest *newest, const mc_check_result *backup);
