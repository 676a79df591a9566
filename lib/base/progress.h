/* How long work reports itself and learns that it should stop. A process does one job at a time,
 * so this state is global. Every call is safe from any thread. */
#pragma once
#include "base/error.h"

#include <stdint.h>

/* Called at most ten times a second, from any working thread but one at a time. `total` is 0
 * where unknown; `step` is untrusted text, and NULL once the work is over. */
typedef void (*mc_progress_hook)(const char *step, uint64_t done, uint64_t total, void *data);
void mc_progress_watch(mc_progress_hook hook, void *data);

void mc_progress_step(uint64_t total, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Counts `count` more as done. Takes a lock, so call it for batches.
 * Fails with MC_ERROR_CANCELLED after mc_progress_cancel(). */
bool mc_progress_add(uint64_t count, GError **error);
void mc_progress_end(void);

/* Safe in a signal handler. */
void mc_progress_cancel(bool cancelled);
bool mc_progress_cancelled(void);
