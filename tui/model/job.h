/* Work in a child process, and the messages between it and the interface. */
#pragma once
#include "tui/model/grid.h"

typedef enum {
    MC_JOB_PROGRESS,
    MC_JOB_GRID,     /* for `view` */
    MC_JOB_QUESTION, /* the job waits for mc_job_answer() */
    MC_JOB_CHANGED,  /* stores or archive, last at the monotonic time `start` */
    MC_JOB_DONE,
    MC_JOB_FAILED,
} mc_job_message_kind;

typedef struct {
    mc_job_message_kind kind;
    int view;             /* or for a failure, its mc_error_code */
    uint64_t start, size; /* of a grid; for progress, how much is done of how much */
    char text[1024];      /* escaped */
    char heading[256];    /* of a grid's columns */
} mc_job_message;

/* The child's side. */
typedef struct mc_job_process mc_job_process;

/* Returns what to tell the user, which may be empty; or NULL with `error` set. */
typedef char *(*mc_work)(mc_job_process *worker, const void *data, GError **error);

mc_grid_writer mc_worker_begin(mc_job_process *worker);
/* Ends the grid and sends it. `empty` is what to show if it has no rows. */
void mc_worker_send(mc_job_process *worker, mc_grid_writer *writer, int view, const char *heading,
                    const char *empty);
/* The same for a grid of one row, whose detail is a page of escaped text. */
void mc_worker_page(mc_job_process *worker, int view, const char *text);
/* Sends MC_JOB_CHANGED. */
void mc_worker_changed(mc_job_process *worker, gint64 when);
/* Returns the user's reason, perhaps empty. Fails with MC_ERROR_CANCELLED on No. */
char *mc_worker_ask(mc_job_process *worker, GError **error);

/* The interface's side. */
typedef struct mc_job mc_job;

mc_job *mc_job_start(mc_work work, const void *data, GError **error);
/* Readable when there is news. */
int mc_job_fd(const mc_job *job);
/* Never waits. After MC_JOB_DONE or MC_JOB_FAILED there is no more. */
bool mc_job_next(mc_job *job, mc_job_message *message);
mc_grid *mc_job_grid(const mc_job *job, const mc_job_message *message);
void mc_job_answer(mc_job *job, const char *reason);
/* Asks it to stop where that is safe. */
void mc_job_cancel(mc_job *job);
/* Waits for it to end. */
void mc_job_free(mc_job *job);
