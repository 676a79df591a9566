/* What the interface asks of a job, and the work that answers it. */
#pragma once
#include "archive/list/verdict.h"
#include "tui/model/job.h"
#include "tui/tui.h"

typedef enum {
    /* Those with a number key. */
    MC_VIEW_OVERVIEW,
    MC_VIEW_FINDINGS,
    MC_VIEW_REVIEW,
    MC_VIEW_TRACE,
    MC_VIEW_TIMELINE,
    MC_VIEW_BACKUPS,
    MC_VIEW_QUARANTINE,
    MC_VIEW_LEDGER,
    MC_VIEW_STORES,
    /* Those that open over them. */
    MC_VIEW_RECORDS,
    MC_VIEW_CLUSTER,
    MC_VIEW_RECORD,
    MC_VIEW_DIFF,
    MC_VIEW_HELP,
    MC_VIEW_PLAN,
    MC_VIEW_SETUP,
    MC_VIEWS,
} mc_view;

#define MC_VIEW_LAST_TAB MC_VIEW_STORES

typedef enum {
    MC_DO_LOAD,
    MC_DO_BROWSE, /* the store that `point` names */
    MC_DO_RECORD,
    MC_DO_DIFF,
    MC_DO_CHECK,
    /* These write. */
    MC_DO_MARK,
    /* These also show a plan and ask. */
    MC_DO_ADD,
    MC_DO_DISCOVER, /* the same, for all that was found */
    MC_DO_SNAPSHOT,
    MC_DO_ACCEPT, /* `names` are ids of findings */
    MC_DO_REVERT, /* one record: becomes a rollback or, with nothing to go back to, a quarantine */
    MC_DO_WAIVE,
    MC_DO_FREEZE,
    MC_DO_FORCE_FREEZE,
    MC_DO_THAW,
    MC_DO_QUARANTINE,
    MC_DO_EXCISE,
    MC_DO_TIDY, /* the finding that `point` names */
    MC_DO_RELEASE,
    MC_DO_ROLLBACK,
    MC_DO_REINDEX,
    MC_DO_RESTORE,
    MC_DO_UNDO,
    MC_DO_FINISH,
} mc_task;

typedef struct mc_request {
    mc_task task;
    const mc_tui_options *options;
    char **names;       /* refs, or paths; never NULL. No refs to quarantine means all confirmed. */
    char *point;        /* a snapshot, time, backup or operation; may be NULL */
    char *other;        /* a second one, or where to restore to; may be NULL */
    const char *scope;  /* of a quarantine; NULL for the default of each record */
    bool skips_changed; /* its plan leaves out records that have been written since */
    mc_verdict verdict;
    char **sentences; /* the numbers of those that it names, or NULL */
    size_t cells;     /* of a line of its plan */

    /* For a load. */
    mc_view view;                            /* the one that the user is waiting for */
    bool is_first;                           /* so the overview is empty */
    int rows;                                /* that the overview's list has room for */
    const struct mc_request *open[MC_VIEWS]; /* what filled each view that is open over a tab */
} mc_request;

/* Each is an mc_work whose data is an mc_request. */
char *mc_work_load(mc_job_process *worker, const void *data, GError **error);
/* Runs until it is cancelled, and tells of each change to the stores or the archive. */
char *mc_work_follow(mc_job_process *worker, const void *data, GError **error);
char *mc_work_browse(mc_job_process *worker, const void *data, GError **error);
char *mc_work_record(mc_job_process *worker, const void *data, GError **error);
char *mc_work_diff(mc_job_process *worker, const void *data, GError **error);
char *mc_work_check(mc_job_process *worker, const void *data, GError **error);
char *mc_work_mark(mc_job_process *worker, const void *data, GError **error);
char *mc_work_change(mc_job_process *worker, const void *data, GError **error);

/* The command that does the same. */
GString *mc_request_command(const mc_request *request);
