/* How many records each rule flagged in earlier scheduled audits. */
#pragma once
#include "analyze/audit.h"

typedef struct {
    mc_time time;
    bool complete;
    const mc_value *flagged; /* an object of counts by rule, without the rules that did not run */
} mc_trend_point;

/* Of mc_trend_point, oldest first, and living in `arena`. It is no evidence, so what cannot be read
 * of it is passed over. */
GArray *mc_trend_load(const mc_archive *archive, mc_arena *arena);

/* Adds the audit, unless it is narrowed. Only the latest few hundred are kept. */
bool mc_trend_add(const mc_archive *archive, const mc_audit *audit, GError **error);
/* Adds the latest point once more. */
bool mc_trend_repeat(const mc_archive *archive, mc_time now, GError **error);
