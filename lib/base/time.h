/* Instants and durations, in microseconds. Instants count from 1970 in UTC. */
#pragma once
#include "base/str.h"

typedef int64_t mc_time;

#define MC_TIME_NONE INT64_MIN
#define MC_SECOND G_TIME_SPAN_SECOND
#define MC_MINUTE G_TIME_SPAN_MINUTE
#define MC_HOUR G_TIME_SPAN_HOUR
#define MC_DAY G_TIME_SPAN_DAY

/* How to read 01/02/2026. */
typedef enum { MC_DATES_UNKNOWN, MC_DATES_DAY_FIRST, MC_DATES_MONTH_FIRST } mc_date_order;

typedef enum { MC_TIME_OK, MC_TIME_INVALID, MC_TIME_AMBIGUOUS } mc_time_status;

/* Reads ISO 8601 in its usual spellings, dates with a month name, dotted and slashed dates, and
 * epoch numbers. A time without a zone is UTC. */
mc_time_status mc_time_read(mc_str text, mc_date_order order, mc_time *time);

/* The same, giving MC_TIME_NONE for anything invalid or ambiguous. */
mc_time mc_time_parse(mc_str text);

/* As mc_time_read(), for what a user types: also "now", "today" for its midnight, "yesterday" for a
 * day ago, and a length of time before `now`, as in "3d" or "2 hours ago". */
mc_time_status mc_time_read_typed(const char *text, mc_time now, mc_time *time);

/* The only order in which `text` is a date, if it is valid in just one. */
mc_date_order mc_time_order(mc_str text);

/* Epoch seconds, milliseconds, microseconds or nanoseconds, told apart by size. */
mc_time mc_time_from_epoch(int64_t number);
mc_time mc_time_from_epoch_real(double number);

/* "90", "90s", "1.5 hours", "1h30m", "P1DT2H". A bare number counts `unit`s. */
bool mc_duration_parse(mc_str text, int64_t unit, int64_t *duration);

enum { MC_TIME_SIZE = 32 };

/* RFC 3339 in UTC, with a fraction only where there is one; "" for MC_TIME_NONE. Returns `out`. */
char *mc_time_format(mc_time time, char out[MC_TIME_SIZE]);
/* In its largest whole unit: "3 days". Returns `out`. */
char *mc_duration_format(int64_t duration, char out[MC_TIME_SIZE]);

/* Text that lives to the end of the enclosing block. */
#define MC_TIME_TEXT(time) mc_time_format((time), (char[MC_TIME_SIZE]){0})
#define MC_DURATION_TEXT(duration) mc_duration_format((duration), (char[MC_TIME_SIZE]){0})

/* One of the times that stat() gives. */
static inline mc_time mc_stat_time(struct timespec time)
{
    return time.tv_sec * MC_SECOND + time.tv_nsec / 1000;
}
