/* A store in a server is named by a URL wherever a path goes. */
#pragma once
#include "base/error.h"

bool mc_is_url(const char *path);

/* For whatever a user types. Fails with MC_ERROR_USAGE, without repeating it, if `word` is a
 * server's address with a password in it: that would go into the archive and into reports. */
bool mc_url_check(const char *word, GError **error);

/* A path made absolute, or a URL as it is. */
char *mc_location_of(const char *path);

/* A short name for the store: that of its database, or else the scheme. */
char *mc_url_name(const char *url);

/* How many seconds a server may stay silent: $MEMCASE_SERVER_TIMEOUT, or 60. */
int mc_server_timeout(void);

/* Waits until a server's `socket` can be read. Fails if the work is cancelled meanwhile or, unless
 * `patient`, after that time. */
bool mc_server_await(int socket, bool patient, GError **error);
