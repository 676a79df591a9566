#include "base/fault.h"
#include "base/rehearsal.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

bool mc_fault_point(const char *step, GError **error)
{
    static atomic_long passed;
    const char *fault = g_getenv("MEMCASE_FAULT");
    const char *number = fault ? strchr(fault, ':') : NULL;
    if (!number || mc_rehearsal_is_on() || ++passed < g_ascii_strtoll(number + 1, NULL, 10))
        return true;
    if (g_str_has_prefix(fault, "kill:"))
        raise(SIGKILL);
    errno = ENOSPC;
    return mc_fail_errno(error, "cannot %s", step);
}
