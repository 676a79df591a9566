/* --help, written from the command table. */
#pragma once
#include "cmd/command.h"

void mc_help_overview(GString *out);
void mc_help_command(GString *out, const mc_command *command);
