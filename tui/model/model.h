/* The state of the interface. It knows no curses. */
#pragma once
#include "tui/model/panel.h"
#include "tui/model/request.h"

typedef enum { MC_JOB_ACTION, MC_JOB_LOAD, MC_JOB_FOLLOW, MC_JOB_SLOTS } mc_job_slot;

typedef struct mc_model mc_model;

/* A line being typed. */
typedef struct {
    const char *label; /* NULL while there is none */
    GString *text;
    void (*done)(mc_model *model, const char *text);
    void (*dropped)(mc_model *model); /* may be NULL */
} mc_prompt;

struct mc_model {
    mc_tui_options options;
    mc_panel panels[MC_VIEWS];
    mc_view stack[MC_VIEWS]; /* the last is on the screen */
    int depth;
    mc_request *openers[MC_VIEWS]; /* of the views over a tab that are kept up to date */
    bool shows_check; /* the backups are those that the user named, which no refresh replaces */
    int columns;      /* of the screen */
    int rows;         /* that a list may take of it */

    mc_job *jobs[MC_JOB_SLOTS];
    GQueue requests; /* of mc_request; the first is that of the running action, if there is one */
    bool stale;      /* the views must be loaded again */
    gint64 retry_at; /* for a verdict that could not be saved */
    /* Monotonic times: of a change that the views lack, or 0; of the last load's start; and before
     * which neither a change starts another, nor a follower that has failed is replaced. */
    gint64 changed_at, loaded_at, rest_until, follow_at;
    bool loads_unasked;
    unsigned reloading;       /* the set of views over a tab that the running load is to fill */
    char *alert, *alert_line; /* the name and line of the worst new finding, until it is seen */

    mc_prompt prompt;
    bool question_waits; /* until the line that is being typed is done */
    char *reason;        /* set while the last question, "Go ahead?", is open */
    char *sought;
    char *judged;             /* the ref whose sentences were last asked for */
    char *message, *progress; /* escaped; either may be NULL */
    mc_tone message_tone;
    bool quit;
};

mc_model *mc_model_new(const mc_tui_options *options);
/* Stops all work but the saving of verdicts, and frees the model. Returns the commands for those
 * that could not be saved, or NULL. */
char *mc_model_finish(mc_model *model);

mc_view mc_model_view(const mc_model *model);
mc_panel *mc_model_panel(mc_model *model);
const char *mc_view_title(mc_view view);
/* Whether work is running or due that the user may be waiting for. */
bool mc_model_is_busy(const mc_model *model);
/* The mc_traits of the whole case. */
unsigned mc_model_traits(const mc_model *model);
void mc_model_drop_alert(mc_model *model);
/* Whether it is one text rather than a list. */
bool mc_view_is_page(mc_view view);

void mc_model_show(mc_model *model, mc_view view);
/* Closes the view on top. False if it is the last. */
bool mc_model_back(mc_model *model);
/* Shows rows that the interface has made itself. */
void mc_model_show_text(mc_model *model, mc_view view, const char *text);

/* `text` is escaped here. */
void mc_model_say(mc_model *model, mc_tone tone, const char *text);
void mc_model_prompt(mc_model *model, const char *label, const char *start,
                     void (*done)(mc_model *model, const char *text));

/* Queues a request, which is then the model's. */
mc_request *mc_model_request(mc_model *model, mc_task task, char **names);
/* The request that is running or next to run, or NULL. */
const mc_request *mc_model_pending(const mc_model *model);
/* Answers "Go ahead?". */
void mc_model_decide(mc_model *model, bool yes);
/* Returns false if no action that can be cancelled is running. */
bool mc_model_cancel(mc_model *model);

/* Takes the jobs' news, and starts what is due. */
void mc_model_advance(mc_model *model);
