/* One person may have several ids, such as a login and the key of their row of users. Each is a
 * forget of its own, and all are judged before any is carried out. */
#pragma once
#include "case/forget/forget.h"

/* An mc_forgetting for each of the request's `ids`, or one for its values alone. */
GPtrArray *mc_forget_plan_all(const mc_plan_context *context, const mc_forget_request *request,
                              GError **error);
/* Lists, edits, scrubs, erases and checks. It is done only if each `left` is then empty. */
bool mc_forget_apply_all(GPtrArray *jobs, GError **error);
/* Adds the counts and the lines of the others to the first, which it returns. */
const mc_forgetting *mc_forget_sum_up(GPtrArray *jobs);
