/* Runs another program to its end. No shell is involved, and it has no terminal to prompt on. */
#pragma once
#include "base/error.h"

typedef struct {
    const char *const *argv; /* the first is looked for on PATH */
    const char *const *environment;
    const char *input;  /* a file for its standard input, or NULL for none */
    const char *output; /* a new private file for its standard output */
    int seconds;        /* after which it is ended; 0 for no limit */
} mc_child;

/* Adds the start of its standard error to `said`. Fails with MC_ERROR_NOT_FOUND if there is no
 * such program, and with MC_ERROR_FAILED if it does not exit with 0. */
bool mc_child_run(const mc_child *child, GString *said, GError **error);
