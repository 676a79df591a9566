#include "base/error.h"

#include <errno.h>

G_DEFINE_QUARK(memcase, mc_error)

bool mc_fail(GError **error, mc_error_code code, const char *format, ...)
{
    if (!error)
        return false;
    va_list args;
    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(MC_ERROR, (int)code, format, args));
    va_end(args);
    return false;
}

bool mc_fail_errno(GError **error, const char *format, ...)
{
    int cause = errno;
    va_list args;
    va_start(args, format);
    g_autofree char *what = g_strdup_vprintf(format, args);
    va_end(args);
    mc_error_code code = cause == ENOSPC || cause == EDQUOT ? MC_ERROR_NO_SPACE : MC_ERROR_IO;
    return mc_fail(error, cause == ENOENT ? MC_ERROR_NOT_FOUND : code, "%s: %s", what,
                   g_strerror(cause));
}

bool mc_fail_in(GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *step = g_strdup_vprintf(format, args);
    va_end(args);
    g_prefix_error(error, "%s: ", step);
    return false;
}
