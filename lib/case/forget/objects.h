/* A store's rows and objects as its format has them, whatever an importer makes of them. Private to
 * lib/case/forget. */
#pragma once
#include "store/table/database.h"

/* Lent for one call. */
typedef struct {
    const mc_store *store;
    const mc_file *file;   /* NULL on a server */
    const mc_table *table; /* of a row; otherwise NULL */
    mc_str list;           /* the name of the table or of what holds it; may be empty */
    const mc_value *members;
    mc_str tenant; /* its own, or that of an object around it */
    mc_arena *arena;
} mc_object;

/* Returns whether the objects within it are wanted too. */
typedef bool (*mc_object_fn)(const mc_object *object, void *data);

/* Knows databases, JSON, JSON Lines, CSV and the syntaxes of format/tree_file.h. */
bool mc_objects_each(const mc_store *store, mc_object_fn take, void *data, GError **error);

/* Gives each member, and those of its wrappers, such as `metadata`, in their place. */
void mc_object_members(const mc_object *object, void (*take)(const mc_value *member, void *data),
                       void *data);

/* Adds to `parts` the hash of each value within a record that is a pair of a key and a value. A
 * snapshot has those as records of their own, with nothing to say whose they are. */
void mc_object_note_parts(const mc_record *record, mc_intmap *parts);

/* Equal for an object and the record that is just that object. */
uint64_t mc_object_hash(const mc_object *object);
uint64_t mc_object_hash_of_record(const mc_record *record);
