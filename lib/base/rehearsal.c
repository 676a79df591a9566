#include "base/rehearsal.h"

#include <string.h>

static _Thread_local const char *stage;

const char *mc_rehearsal_set(const char *folder)
{
    const char *outer = stage;
    stage = folder;
    return outer;
}

bool mc_rehearsal_is_on(void)
{
    return stage;
}

bool mc_rehearsal_admits(const char *path, GError **error)
{
    return !stage || (g_str_has_prefix(path, stage) && path[strlen(stage)] == '/') ||
           mc_fail(error, MC_ERROR_FAILED, "the repair would write to %s, outside its store", path);
}
