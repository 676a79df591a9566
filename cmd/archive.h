/* What commands that use the archive share. */
#pragma once
#include "archive/screen.h"
#include "cmd/command.h"

/* For commands that also work without one: `*archive` is NULL if there is none at the default
 * place. One that the user named must exist. Opens it for reading. */
bool mc_cli_archive_if_any(const mc_cli *cli, mc_archive **archive, GError **error);

/* Gives what to pass to mc_screen_conceals(): NULL with --reveal, or without an archive. */
bool mc_cli_screen(const mc_cli *cli, mc_archive *archive, const mc_screen **screen,
                   GError **error);
