/* Parts that the jobs make rows of. All that is appended is escaped. */
#pragma once
#include "archive/list/matcher.h"
#include "case/case.h"
#include "report/lines.h"
#include "tui/model/request.h"

/* A record's text, cut to `cells`, or a word on why it is not shown. */
void mc_put_text(GString *out, const mc_record *record, bool conceal, size_t cells);
/* Its store, whose it is, its source and its time, on one line without an ending. */
void mc_put_provenance(GString *out, const mc_record *record);

/* To the minute; lives to the end of the enclosing block. */
char *mc_minute_format(mc_time time, char out[MC_TIME_SIZE]);
#define MC_MINUTE_TEXT(time) mc_minute_format((time), (char[MC_TIME_SIZE]){0})

/* Builds rows one after another. */
typedef struct {
    mc_job_process *worker;
    mc_grid_writer writer;
    GString *line, *detail, *refs;
} mc_lister;

mc_lister mc_lister_begin(mc_job_process *worker);
/* Adds a row of what the three strings hold, and empties them. */
void mc_lister_add(mc_lister *lister, mc_tone tone, const char *name, const char *point);
/* A row for one record. `ref` may be NULL for its own. */
void mc_lister_add_record(mc_lister *lister, const mc_record *record, const char *ref,
                          bool conceal);
void mc_lister_end(mc_lister *lister, mc_view view, const char *empty);

/* The views of a case. Each needs the step that gives its content. */
void mc_send_overview(mc_job_process *worker, const mc_case *c);
void mc_send_findings(mc_job_process *worker, const mc_case *c, bool reveal);
void mc_send_review(mc_job_process *worker, const mc_case *c, bool reveal);
void mc_send_trace(mc_job_process *worker, const mc_case *c, bool reveal);
void mc_send_timeline(mc_job_process *worker, const mc_case *c, bool reveal);
void mc_send_backups(mc_job_process *worker, const mc_case *c, const mc_check *check, bool reveal);
void mc_send_quarantine(mc_job_process *worker, const mc_case *c, bool reveal);
void mc_send_ledger(mc_job_process *worker, const mc_case *c);
