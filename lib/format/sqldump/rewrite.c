/* Writes a dump less some of its rows, by leaving their bytes out. */
#include "format/sqldump/dump.h"

typedef struct {
    int source;
    uint64_t copied; /* the source is dealt with up to here */
    mc_draft *out;
    /* Of the statement in hand: */
    uint64_t first_row, previous_end;
    bool any_kept;
} writer;

/* Copies what comes before `start`, and resumes at `end`. */
static bool leave_out(writer *w, uint64_t start, uint64_t end, GError **error)
{
    char buffer[65536];
    while (w->copied < start) {
        ssize_t len =
            mc_read_at(w->source, buffer, MIN(sizeof buffer, start - w->copied), w->copied);
        if (len < 0)
            return mc_fail_errno(error, "cannot read the dump");
        if (!len)
            break;
        if (!mc_draft_write(w->out, (mc_str){buffer, (size_t)len}, error))
            return false;
        w->copied += (size_t)len;
    }
    w->copied = end;
    return true;
}

static bool place_row(writer *w, const mc_sql_row *row, bool keep, GError **error)
{
    if (w->previous_end <= row->statement) {
        w->first_row = row->start;
        w->any_kept = false;
    }
    uint64_t previous_end = w->previous_end;
    w->previous_end = row->end;
    /* After a row that stays, one goes with the comma before it. */
    if (w->any_kept)
        return keep || leave_out(w, previous_end, row->end, error);
    /* The rows before the first that stays go with the commas after them. */
    if ((w->any_kept = keep))
        return row->start == w->first_row || leave_out(w, w->first_row, row->start, error);
    return !row->statement_end || leave_out(w, row->statement, row->statement_end, error);
}

bool mc_sql_dump_rewrite(FILE *in, mc_draft *out, mc_sql_filter filter, void *data, GError **error)
{
    g_autoptr(mc_sql_dump) dump = mc_sql_dump_open(in);
    writer w = {.source = fileno(in), .out = out};
    GError *cause = NULL;
    for (const mc_sql_row *row; (row = mc_sql_dump_next(dump, &cause));) {
        bool keep = true;
        if (!filter(row, &keep, data, error) || !place_row(&w, row, keep, error))
            return false;
    }
    if (cause) {
        g_propagate_error(error, cause);
        return false;
    }
    return leave_out(&w, UINT64_MAX, UINT64_MAX, error);
}
