/* Puts together a text that a writer has spread over lines: folded, as in iCalendar, vCard and
 * LDIF, or in a cell of a table that is drawn with bars. Other lines cost one look each. */
#pragma once
#include "base/str.h"

/* Starts with all but `take` and `data` zero. */
typedef struct {
    void (*take)(mc_str text, void *data);
    void *data;
    GString *property; /* the lines of one, unfolded */
    bool is_folded;
    GString *above;  /* the last line, if it may start a row */
    GArray *columns; /* of the row that goes on below its first line */
    size_t row_size;
} mc_rejoiner;

/* `line` has its white space, and may have its ending. */
void mc_rejoiner_add(mc_rejoiner *rejoiner, mc_str line);
/* Gives what was still being put together. */
void mc_rejoiner_flush(mc_rejoiner *rejoiner);
void mc_rejoiner_clear(mc_rejoiner *rejoiner);
