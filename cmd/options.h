/* Turns a command line into an mc_cli. */
#pragma once
#include "cmd/command.h"

/* All the options of `command`, its own first: a GArray of GOptionEntry, ended by an empty one. */
GArray *mc_options_of(const mc_command *command);

/* `argv` starts with the command's name. With --help, only `help` is set.
 * Fails with MC_ERROR_USAGE. Either way, `cli` must be cleared afterwards. */
bool mc_options_parse(mc_cli *cli, char **argv, bool *help, GError **error);
void mc_options_clear(mc_cli *cli);

/* Reads the value of a time option; NULL gives MC_TIME_NONE. Fails with MC_ERROR_USAGE. */
bool mc_option_time(const char *option, const char *text, mc_time *time, GError **error);

/* The same for --budget, of which NULL gives 0. */
bool mc_option_budget(const char *text, mc_time *budget, GError **error);

/* Finds the value of --format among `formats`, whose first is the default unless --json picks one
 * named "json". Gives its index, or -1 with MC_ERROR_USAGE. */
int mc_option_format(const mc_cli *cli, const char *text, const char *const *formats,
                     GError **error);
