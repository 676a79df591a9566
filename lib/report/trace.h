/* A trace as users and programs see it. Each function appends to `out`, escaped. */
#pragma once
#include "trace/trace.h"

typedef struct {
    bool reveal;  /* shows the text of invalidated records */
    bool all;     /* text: every review item, session and action, rather than the first few */
    size_t width; /* text: in cells; SIZE_MAX if there is no terminal */
} mc_trace_view;

/* The confirmed as a tree, then the items for review, the exposure and the blind spots. */
void mc_trace_text(GString *out, const mc_trace *trace, const mc_trace_view *view);
void mc_trace_json(GString *out, const mc_trace *trace, const mc_trace_view *view);
/* For Graphviz. */
void mc_trace_dot(GString *out, const mc_trace *trace, const mc_trace_view *view);

/* Why the trace reached it, as a sentence; not escaped. */
char *mc_lead_reason(const mc_lead *lead, bool reveal);
/* The number of the sentence that its passage is in its text, or 0. */
size_t mc_lead_sentence(const mc_lead *lead);
/* Its text, or a word on why that is not shown. */
mc_str mc_lead_text(const mc_lead *lead, bool reveal);

/* An action's arguments, or what stands for them if they hold an invalidated text. Never NULL. */
const char *mc_action_args(const mc_action *action, bool reveal);
