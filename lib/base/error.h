/* The one error domain. A message has our words, the path, then the cause. */
#pragma once
#include <glib.h>
#include <stdbool.h>

#define MC_ERROR (mc_error_quark())
GQuark mc_error_quark(void);

typedef enum {
    MC_ERROR_FAILED,
    MC_ERROR_USAGE, /* the user's mistake; the message says what to try */
    MC_ERROR_NOT_FOUND,
    MC_ERROR_IO,
    MC_ERROR_CORRUPT,     /* damaged, truncated or encrypted input */
    MC_ERROR_UNSUPPORTED, /* a format, version or operation that we do not handle */
    MC_ERROR_LIMIT,       /* past a limit in base/limits.h */
    MC_ERROR_CONFLICT,    /* changed since it was read */
    MC_ERROR_LOCKED,
    MC_ERROR_VERIFY, /* a signature, chain or digest does not hold */
    MC_ERROR_CANCELLED,
    MC_ERROR_NO_SPACE, /* a full disk or quota, as mc_fail_errno() finds it */
} mc_error_code;

/* Sets `error` and returns false, for `return mc_fail(...)`. */
bool mc_fail(GError **error, mc_error_code code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The same, with the code and the closing ": <cause>" taken from errno. */
bool mc_fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Puts "<step>: " before the message of an error already set, and returns false. */
bool mc_fail_in(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
