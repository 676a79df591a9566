/* Parts that the jobs make rows of. All that is appended is escaped. */
#pragma once
#include "archive/list/matcher.h"
#include "case/case.h"
#include "case/recent.h"
#include "report/lines.h"
#include "store/authors.h"
#include "tui/model/request.h"

/* A record's text, cut to `cells`, or a word on why it is not shown. */
void mc_put_text(GString *out, const mc_record *record, bool conceal, size_t cells);
/* Its store, whose it is, its source and its time, on one line without an ending. */
void mc_put_provenance(GString *out, const mc_record *record);

/* A line, if the session is known. */
void mc_put_author(GString *out, mc_author author);
/* Each fills `cells` and the gap to the next column. Of a longer text, the end is kept. */
void mc_put_column(GString *out, mc_str text, size_t cells);
void mc_put_cells(GString *out, const char *escaped, size_t cells);

/* A copy that may be shown: its secrets are masked. */
mc_record *mc_masked(const mc_record *record);
/* Words what stands for a hidden text, where that is hidden because the list is not trusted. */
void mc_note_distrust(mc_archive *archive);

/* To the minute; lives to the end of the enclosing block. */
char *mc_minute_format(mc_time time, char out[MC_TIME_SIZE]);
#define MC_MINUTE_TEXT(time) mc_minute_format((time), (char[MC_TIME_SIZE]){0})

/* Builds rows one after another. */
typedef struct {
    mc_job_process *worker;
    mc_grid_writer writer;
    GString *heading; /* of the columns */
    GString *line, *detail, *refs;
    unsigned traits;
    mc_tone tone; /* for mc_lister_add_record() */
} mc_lister;

mc_lister mc_lister_begin(mc_job_process *worker);
/* Adds a row of what `line`, `detail`, `refs` and `traits` hold, and empties them. */
void mc_lister_add(mc_lister *lister, mc_tone tone, const char *name, const char *point);
#define MC_RECORD_HEADING "STORE               TEXT"
enum { MC_STORE_CELLS = 18 };
/* A row for one record, under that heading. `ref` may be NULL for its own. */
void mc_lister_add_record(mc_lister *lister, const mc_record *record, const char *ref,
                          bool conceal);
void mc_lister_end(mc_lister *lister, mc_view view, const char *empty);

/* What the overview shows below the state of the case. */
typedef struct {
    const mc_recent *recent; /* NULL until it is known */
    mc_authors *authors;     /* may be NULL */
    int rows;
    bool reveal;
} mc_home;

void mc_add_home_rows(mc_lister *lister, const mc_case *c, const mc_home *home);

/* The views of a case. Each needs the step that gives its content. */
void mc_send_overview(mc_job_process *worker, const mc_case *c, const mc_home *home);
void mc_send_stores(mc_job_process *worker, const mc_case *c, const mc_recent *recent);
bool mc_send_records(mc_job_process *worker, const mc_case *c, mc_store *store, bool reveal,
                     GError **error);
void mc_send_findings(mc_job_process *worker, const mc_case *c, bool reveal);
void mc_send_review(mc_job_process *worker, const mc_case *c, bool reveal);
void mc_send_trace(mc_job_process *worker, const mc_case *c, bool reveal);
void mc_send_timeline(mc_job_process *worker, const mc_case *c, bool reveal);
void mc_send_backups(mc_job_process *worker, const mc_case *c, const mc_check *check, bool reveal);
void mc_send_quarantine(mc_job_process *worker, const mc_case *c, bool reveal);
void mc_send_ledger(mc_job_process *worker, const mc_case *c);
