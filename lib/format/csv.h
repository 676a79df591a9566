/* Rows of separated values, each with its place in the file. */
#pragma once
#include "format/textfile.h"

typedef struct {
    mc_value *cells; /* an array of strings */
    mc_str raw;      /* its bytes, without the last line ending */
    uint64_t offset;
    size_t line;
    bool unclosed; /* the text ends within a quoted cell */
} mc_csv_row;

typedef struct mc_csv mc_csv;

/* Takes over `lines`. */
mc_csv *mc_csv_new(mc_lines *lines, char separator);
void mc_csv_free(mc_csv *csv);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_csv, mc_csv_free)

/* The next row that has anything in it, lent until the next call. False at the end, or with `error`
 * set: MC_ERROR_LIMIT for a row past MC_MAX_RECORD_SIZE. */
bool mc_csv_next(mc_csv *csv, mc_csv_row *row, GError **error);

/* Appends `raw`, one row, with the cell numbered `column` changed and all other bytes kept. */
void mc_csv_set(GString *out, mc_str raw, char separator, size_t column, mc_str text);

/* Whether no cell is a number, or too long for the name of a column. */
bool mc_csv_may_be_header(const mc_value *cells);
