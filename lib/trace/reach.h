/* Where and when the confirmed poison could have spread. Private to lib/trace. */
#pragma once
#include "trace/tracer.h"

typedef struct {
    mc_intmap affected, others; /* the names of tenants and owners */
    bool has_tenant, has_lone_owner;
    bool is_everyones; /* some of the poison was shared, or none of it names a holder */
    mc_time start, end;
} mc_reach;

mc_reach mc_reach_of(const mc_tracer *tracer);
void mc_reach_clear(mc_reach *reach);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mc_reach, mc_reach_clear)

typedef enum {
    MC_HOLDER_OTHER,
    MC_HOLDER_UNKNOWN, /* it has a holder, who may or may not be of an affected tenant */
    MC_HOLDER_NONE,
    MC_HOLDER_SHARED, /* it says so */
    MC_HOLDER_AFFECTED,
} mc_holder;

mc_holder mc_reach_holder(const mc_reach *reach, const mc_record *record);

typedef enum { MC_PERIOD_OUTSIDE, MC_PERIOD_UNKNOWN, MC_PERIOD_WITHIN } mc_period;

mc_period mc_reach_period(const mc_reach *reach, const mc_vertex *node, const mc_record *record);
