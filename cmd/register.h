/* What `init` and `add` share. */
#pragma once
#include "case/add.h"
#include "cmd/command.h"

/* Carries out the request, and prints what was found. `reason` may be NULL. */
mc_exit mc_cli_register(const mc_cli *cli, mc_archive *archive, const mc_add_request *request,
                        const char *reason, GError **error);

/* The same with the stores that memcase-discover(1) finds, now and later. It takes a snapshot. */
mc_exit mc_cli_register_found(const mc_cli *cli, mc_archive *archive, const mc_add_request *request,
                              const char *reason, GError **error);

#define MC_DISCOVER_OPTION(flag)                                                                   \
    {                                                                                              \
        "discover", 0, 0, G_OPTION_ARG_NONE, &(flag),                                              \
            "Register what 'memcase discover' finds, and take a snapshot", NULL                    \
    }
