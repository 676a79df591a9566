/* Whether a row's text is a piece of the row that it refers to. Private to lib/store/table. */
#pragma once
#include "store/table/links.h"

/* The last row that was referred to, since its pieces mostly follow each other. All zeros is none.
 */
typedef struct {
    const mc_table_link *link;
    GString *key, *strings;
    size_t at; /* where in those the last piece began */
} mc_pieces;

void mc_pieces_clear(mc_pieces *pieces);

/* `key` is the value by which `row` refers through `link`. */
bool mc_pieces_has(mc_pieces *pieces, mc_database *database, const mc_table_link *link,
                   const mc_row *row, mc_str key, mc_str text);
