#include "cmd/command.h"

#define MC_COMMAND(name) extern const mc_command mc_command_##name;
#include "commands.inc"
#undef MC_COMMAND

#define MC_COMMAND(name) &mc_command_##name,
const mc_command *const mc_commands[] = {
#include "commands.inc"
    NULL,
};
