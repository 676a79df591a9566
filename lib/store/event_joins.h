/* Steps of mc_events_sort(). */
#pragma once
#include "store/event.h"

/* Gives an event that knows only its trace the session that another of that trace names. */
void mc_events_join_traces(mc_events *events);
/* Drops each request for a call whose run, or an earlier request, is among the sorted events. */
void mc_events_join_calls(mc_events *events);
