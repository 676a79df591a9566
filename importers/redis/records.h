/* The records in a Redis key, whether it comes from a snapshot or from a server. A string, a hash
 * or a stream's entry is one record, and so is each element of a list, set or array. */
#pragma once
#include "format/rdb/rdb.h"
#include "store/importer.h"

bool mc_redis_emit_key(mc_reader *reader, const mc_file *file, const mc_rdb_key *key,
                       GError **error);

/* Puts the items of a hash or set in order, since a server's own changes from start to start. */
void mc_redis_sort_items(GArray *items, mc_rdb_kind kind);

/* How many items, from `first` on, make up one record. */
size_t mc_redis_record_size(const mc_rdb_key *key, size_t first);

/* Sets `native` to a msgpack array of these, and then the field and the value of each item. */
enum { MC_REDIS_DATABASE, MC_REDIS_NAME, MC_REDIS_KIND, MC_REDIS_ENTRY, MC_REDIS_ITEMS };
void mc_redis_native(GString *native, const mc_rdb_key *key, size_t first, size_t count);
/* The same for the record of its name, which has all its items. */
void mc_redis_native_of_key(GString *native, const mc_rdb_key *key);

/* Whether a list of such elements grows at its head, as LangChain's histories do. An element's
 * `position` counts from the end that stays put. */
bool mc_redis_newest_first(const mc_value *element);

/* An mc_importer.reword. A field of a hash that is left empty goes. */
bool mc_redis_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                     GError **error);
