/* What a reviewer reads of one record. */
#pragma once
#include "report/trace.h"

/* Appends its text by numbered sentences, and the conversation around it, escaped. Without
 * `view->all`, only the sentence that made the link. */
void mc_review_lines(GString *out, const mc_lead *lead, const mc_trace_view *view);
