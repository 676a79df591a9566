/* A file as its format parts it, whichever product wrote it: the rows of a database, dump or CSV
 * file, the entries of LMDB and of a Redis snapshot, the members of a JSON document, the lines of
 * other text, or else all its bytes. Every leaf of the file lies in one such unit. */
#pragma once
#include "format/tree_file.h"
#include "store/leaves/leaves.h"

typedef enum {
    MC_UNIT_VALUE,
    MC_UNIT_ROW,    /* its members are columns, whose names belong to the table */
    MC_UNIT_SHADOW, /* a row in which a virtual table keeps its data and its own accounts */
    MC_UNIT_INDEX,  /* it follows from other data, as the definition of an index does */
    MC_UNIT_DAMAGE, /* stands for a part that cannot be read; its value says why */
    MC_UNIT_FLAW,   /* the same for what has been read, and is malformed */
} mc_unit_kind;

/* Lent for one call. */
typedef struct {
    mc_unit_kind kind;
    mc_str place; /* within the file: a table, a key, a path, or empty */
    const mc_value *value;
    mc_str line; /* of a text file, with the white space that `value` lacks; or unknown */
} mc_unit;

typedef struct {
    /* Optional. Is asked first, with a hash of the unit's place and content, good for this process
     * only. */
    bool (*wants)(uint64_t hash, void *data);
    void (*take)(const mc_unit *unit, void *data);
    void *data;
    /* Optional, from mc_sqlite_delta(): of those tables, only those rows are wanted. */
    GHashTable *delta;
    /* Optional. The file is in this syntax, and its values are wanted in place of its lines. */
    const mc_tree_syntax *syntax;
    /* The lines come too, as shadows: they have what lies between the values, or across them. */
    bool wants_lines;
    /* A large document comes as one unit, and not member by member. */
    bool wants_whole;
} mc_unit_sink;

/* A missing file has no units. Fails only on cancellation, or if the file cannot be opened. */
bool mc_units_each(const char *path, const mc_unit_sink *sink, GError **error);

void mc_unit_leaves(const mc_unit *unit, mc_leaves *leaves);

/* Whether the file that starts with `head` is msgpack, and not only by chance. */
bool mc_units_are_msgpack(const char *path, mc_str head);
