/* A store in a server is named by a URL wherever a path goes. */
#pragma once
#include "base/error.h"

#define MC_CONNECTOR_PREFIX "connector:"

/* The address of a connector's store, connector:NAME:PLACE, counts as one. */
bool mc_is_url(const char *path);
/* The PLACE of such an address; NULL for anything else. */
const char *mc_connector_place(const char *path);
/* What follows "://", or that PLACE. */
const char *mc_url_after_scheme(const char *url);

/* What follows "restic:" or "borg:" in a repository's address; NULL for anything else. */
const char *mc_after_program(const char *path);
/* Whether that is a path on this machine. */
bool mc_place_is_local(const char *place);

/* A path made absolute, also in such an address; or a URL as it is. */
char *mc_location_of(const char *path);

/* A short name for the store: that of its database, or else the scheme. */
char *mc_url_name(const char *url);
