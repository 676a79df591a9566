/* All that commands print or ask. Results go to stdout, and everything else to stderr. */
#pragma once
#include "cmd/command.h"

/* Write `text`, which is already escaped, and empty it. A missing last line feed is added. */
void mc_print(GString *text);
void mc_print_aside(GString *text);

/* One line, all of which is escaped here. */
void mc_say(const char *format, ...) G_GNUC_PRINTF(1, 2);
void mc_say_aside(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Prints what could not be read of `stores`, and returns MC_EXIT_UNREADABLE if there was any. */
mc_exit mc_print_trouble(const GPtrArray *stores, const GPtrArray *skipped);

/* True with --yes, or if the user answers yes; No is the default. Without a terminal it fails with
 * MC_ERROR_USAGE, and on No with MC_ERROR_FAILED. */
bool mc_confirm(const mc_cli *cli, const char *question, GError **error);

/* Shows progress on stderr, if that is a terminal. */
void mc_terminal_watch_progress(void);
