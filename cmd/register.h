/* What `init` and `add` share. */
#pragma once
#include "case/add.h"
#include "cmd/command.h"

/* Carries out the request, and prints what was found. `reason` may be NULL. */
mc_exit mc_cli_register(const mc_cli *cli, mc_archive *archive, const mc_add_request *request,
                        const char *reason, GError **error);
