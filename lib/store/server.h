/* What the importers of all servers share. */
#pragma once
#include "store/importer.h"

/* The importer that has the scheme of `url`, or NULL. */
const mc_importer *mc_server_importer(mc_importers importers, const char *url);

/* For whatever a user types. Fails with MC_ERROR_USAGE, without repeating it, if `word` is a
 * server's address with a password in it: that would go into the archive and into reports. */
bool mc_server_check_address(mc_importers importers, const char *word, GError **error);

/* How many seconds a server may stay silent: $MEMCASE_SERVER_TIMEOUT, or 60. */
int mc_server_timeout(void);

/* Waits until a server's `socket` can be read. Fails if the work is cancelled meanwhile or, unless
 * `patient`, after that time. */
bool mc_server_await(int socket, bool patient, GError **error);

/* Fails with MC_ERROR_USAGE if no importer reads addresses of that kind. */
bool mc_server_check_kind(mc_importers importers, const char *url, GError **error);
