/* The stores that a command is about. */
#pragma once
#include "archive/archive.h"
#include "cmd/command.h"

/* Those at its arguments or, without any, the registered ones. `archive` may be NULL. A store that
 * is registered keeps its name either way, so that its refs stay the same. */
mc_estate *mc_cli_estate(const mc_cli *cli, mc_archive *archive, GError **error);
