#include "base/progress.h"

#include <stdatomic.h>

#define INTERVAL (100 * G_TIME_SPAN_MILLISECOND)
/* Quick work shows nothing. */
#define QUIET_START (400 * G_TIME_SPAN_MILLISECOND)

static atomic_bool cancelled;
static GMutex lock;
static struct {
    mc_progress_hook hook;
    void *data;
    char step[256];
    uint64_t done, total;
    gint64 due;
} state;

void mc_progress_watch(mc_progress_hook hook, void *data)
{
    g_mutex_lock(&lock);
    state.hook = hook;
    state.data = data;
    state.due = g_get_monotonic_time() + QUIET_START;
    g_mutex_unlock(&lock);
}

static void report_if_due(void)
{
    if (!state.hook || g_get_monotonic_time() < state.due)
        return;
    state.due = g_get_monotonic_time() + INTERVAL;
    state.hook(state.step, state.done, state.total, state.data);
}

void mc_progress_step(uint64_t total, const char *format, ...)
{
    g_mutex_lock(&lock);
    va_list args;
    va_start(args, format);
    g_vsnprintf(state.step, sizeof state.step, format, args);
    va_end(args);
    state.done = 0;
    state.total = total;
    report_if_due();
    g_mutex_unlock(&lock);
}

bool mc_progress_add(uint64_t count, GError **error)
{
    g_mutex_lock(&lock);
    state.done += count;
    report_if_due();
    g_mutex_unlock(&lock);
    return !cancelled || mc_fail(error, MC_ERROR_CANCELLED, "interrupted");
}

void mc_progress_end(void)
{
    g_mutex_lock(&lock);
    if (state.hook)
        state.hook(NULL, 0, 0, state.data);
    g_mutex_unlock(&lock);
}

void mc_progress_cancel(bool now_cancelled)
{
    cancelled = now_cancelled;
}

bool mc_progress_cancelled(void)
{
    return cancelled;
}
