/* Finds the one call of a tool that a user means. Private to lib/trace. */
#pragma once
#include "archive/list/matcher.h"
#include "trace/trace.h"

/* Gives its index among the sorted events. Fails with MC_ERROR_NOT_FOUND, or with MC_ERROR_USAGE if
 * several fit, listing them. `matcher`, which may be NULL, tells whose arguments to withhold. */
bool mc_call_find(const mc_events *events, const mc_call_query *query,
                  const mc_list_matcher *matcher, guint *index, GError **error);

/* The id that its product gave it, or else one made from its particulars. */
char *mc_call_id(const mc_event *event);
