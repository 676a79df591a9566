/* What a program may make of leaves besides their own text: an encoded run within one, a text
 * without its tags, or one that is put together from lines or chunks. Each is only a guess, to be
 * searched and never edited. */
#pragma once
#include "store/leaves/units.h"

/* With `is_wrapped`, `bytes` may have leaves of their own. */
typedef void (*mc_reading_fn)(mc_str place, mc_str bytes, bool is_wrapped, void *data);

typedef struct mc_readings mc_readings;

mc_readings *mc_readings_new(mc_reading_fn take, void *data);
void mc_readings_free(mc_readings *readings);

/* With `in_order`, the leaf is the next of its file, and so may continue those before it. Without,
 * `take` may be the caller. */
void mc_readings_of(mc_readings *readings, const mc_leaf *leaf, bool in_order);
void mc_readings_next_unit(mc_readings *readings, const mc_unit *unit);
/* Gives what was still being put together. */
void mc_readings_finish(mc_readings *readings);

/* Takes the next run that could be base64 or hex of a sentence off `rest`; unknown at the end. */
mc_str mc_next_encoded_run(mc_str *rest);
