/* Runs another program to its end. No shell is involved, and it has no terminal to prompt on. */
#pragma once
#include "base/error.h"
#include "base/str.h"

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

/* Takes one line of its standard output, without the line feed. */
typedef bool (*mc_child_listener)(mc_str line, void *data, GError **error);

/* The same for one whose output is read as it comes, and not put in a file. `argv` starts with a
 * path, and `seconds` is how long it may stay silent. `said` gets the end of its standard error.
 * An exit with another status than 0 sets `*has_failed`, and is no failure of this call. */
bool mc_child_stream(const mc_child *child, mc_child_listener listen, void *data, GString *said,
                     bool *has_failed, GError **error);
