/* Whether an incident is over: the one answer of status, the report and the terminal interface. */
#pragma once
#include "case/case.h"

/* Whether anything is marked poison or invalidated. */
bool mc_case_has_incident(const mc_overview *overview);

/* Fills in what `summary` says of the review, the sweep and the check of the stores. */
void mc_case_count_closure(const mc_case *c, mc_case_summary *summary);

/* What keeps the case from being contained. */
typedef struct {
    const char *kind; /* "live", "review", "sweep"... */
    char *what;       /* a clause; not escaped */
    const char *command;
} mc_open_point;

/* Of mc_open_point, the most urgent first. */
GArray *mc_case_open_points(const mc_case *c, const mc_case_summary *summary);

/* Waives all that the sweep of the traced case lists; or else `files`, which end with NULL, of its
 * strays. */
bool mc_case_waive(const mc_case *c, const char *const *files, const char *reason, bool dry_run,
                   GError **error);
