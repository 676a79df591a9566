/* A store in a server is named by a URL wherever a path goes. */
#pragma once
#include "base/error.h"

bool mc_is_url(const char *path);
/* What follows "://". */
const char *mc_url_after_scheme(const char *url);

/* What follows "restic:" or "borg:" in a repository's address; NULL for anything else. */
const char *mc_after_program(const char *path);
/* Whether that is a path on this machine. */
bool mc_place_is_local(const char *place);

/* A path made absolute, also in such an address; or a URL as it is. */
char *mc_location_of(const char *path);

/* A short name for the store: that of its database, or else the scheme. */
char *mc_url_name(const char *url);
