/* Which connectors the user has named for an archive. Anybody can make an archive that registers
 * one, so this is kept in the user's own settings, by the archive's id and place. */
#pragma once
#include "archive/archive.h"

/* Allows those that were remembered for it. */
void mc_archive_allow_connectors(const mc_archive *archive);
/* `address` is one that the user is registering. */
bool mc_archive_remember_connector(const mc_archive *archive, const char *address, GError **error);
