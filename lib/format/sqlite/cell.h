/* Recognising what is left of a row in free space. Private to sqlite_*.c. */
#pragma once
#include "format/sqlite/pages.h"

/* How a table's rows look on a page. */
typedef struct {
    const char *name;
    GPtrArray *columns;   /* their names, in stored order */
    GByteArray *seen;     /* for each, a bit for every class of value that live rows have there */
    GByteArray *banned;   /* and for every class that its declaration rules out */
    int alias;            /* the column that is the rowid, or -1 */
    bool in_index;        /* WITHOUT ROWID */
    bool is_internal;     /* one of SQLite's own */
    bool leading[2][129]; /* the types that live rows have in their first two columns */
    uint32_t root;
    uint64_t rows;
} mc_shape;

/* Of mc_shape: every stored table, the schema's own included. */
GPtrArray *mc_shapes_of(mc_sqlite *sqlite);
/* Learns from a live row, and returns the bytes of its values. */
mc_str mc_shape_learn(mc_shape *shape, mc_str payload);

/* Lends those of `shapes` that a cell could tell apart, the first of each kind. Call it once they
 * have learned. Thousands of tables mostly have a few shapes, and each is tried on every cell. */
GPtrArray *mc_shapes_distinct(const GPtrArray *shapes);

enum { MC_MOST_COLUMNS = 256 };

typedef struct {
    const mc_shape *shape; /* NULL if it is of no table that exists now */
    bool has_rowid;
    int64_t rowid;
    uint64_t types[MC_MOST_COLUMNS];
    guint count;
    uint64_t header_size, size;   /* of the payload */
    uint32_t start, payload, end; /* offsets in the page; the payload's first bytes may be lost */
    bool cut;                     /* what lay after `end` has been written over */
} mc_cell;

typedef struct {
    const mc_pages *pages;
    const GPtrArray *shapes; /* need not have `owner` */
    const mc_shape *owner;   /* of the page, if it is known */
    const uint8_t *page;
    uint32_t end; /* of the free space being searched */
} mc_cell_search;

/* Whether a cell starts at `at`: whole, or with a free block's header over its first four bytes. */
bool mc_cell_at(const mc_cell_search *search, uint32_t at, mc_cell *cell);

/* The same for a cell of a known table whose end is lost. */
bool mc_cut_cell_at(const mc_cell_search *search, uint32_t at, mc_cell *cell);

/* The bytes of column `index`, as far as `values` reaches; unknown unless it is text. */
mc_str mc_cell_text(const mc_cell *cell, mc_str values, guint index);

/* An object of its columns, given the bytes of its values. NULL if any text in it is not text, as
 * happens where something else has been written over a part. */
mc_value *mc_cell_row(const mc_cell *cell, mc_str values, const char *encoding, mc_arena *arena);
