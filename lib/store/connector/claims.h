/* Gives the files that no importer reads to connectors. `stores` are those of one scan. */
#pragma once
#include "store/importer.h"

/* Drops the unreadable stores that lie where a connector's store among them does. */
void mc_connectors_take_named(GPtrArray *stores);

/* For a backup: asks each allowed connector which of the unreadable stores are its own, and puts
 * its stores in their place. They keep those files, for their bytes to be searched. None may lie
 * outside `folder`, unless that is NULL. Fails only on cancellation. */
bool mc_connectors_claim(GPtrArray *stores, mc_importers importers, const char *folder,
                         GError **error);
