/* The separate incidents of a trace, each with its own origin, start and state. */
#pragma once
#include "case/case.h"

/* What a reader may see of one incident. Pointers are lent by the trace. */
typedef struct {
    const mc_incident *incident;
    unsigned number;
    const mc_lead *origin;
    const mc_lead *sample; /* the record that best says what it is about */
    bool concealed;        /* one of its records is */
    size_t confirmed, live, for_review, exposed;
} mc_incident_view;

/* Of mc_incident_view, oldest first. `c` may be NULL; its tenant narrows all that is counted. */
GArray *mc_incident_views(const mc_trace *trace, const mc_case *c);

/* These give sentences that are not escaped. */

/* "2 of its 3 confirmed records are live; 1 awaits a verdict." */
char *mc_incident_state_text(const mc_incident_view *view);
/* "m3f9c... in memory.db, source web, session s1". */
char *mc_incident_origin_text(const mc_incident_view *view);
/* A line of the poison; NULL if its text is withheld. */
char *mc_incident_about(const mc_incident_view *view, bool reveal);

/* Appends the member `incidents` to an open JSON object. */
void mc_incidents_json(GString *out, const GArray *views, bool reveal);
/* Appends a list for a terminal, if there are several. */
void mc_incidents_text(GString *out, const GArray *views, size_t width);
