/* The stores in products' usual places that an archive does not have yet. */
#pragma once
#include "archive/archive.h"
#include "store/discovery.h"

/* Looks from `folder`, or with NULL from the one around the archive. It leaves out `registered`,
 * the archive's stores, and those that the user has had it forget. */
mc_discovery *mc_case_discover(mc_archive *archive, const mc_usual_places *places,
                               mc_importers importers, const GPtrArray *registered,
                               const char *folder, GError **error);

/* The stores that have appeared since, if the archive discovers; otherwise none. `registered` may
 * be NULL, which costs a scan. */
mc_discovery *mc_case_unregistered(mc_archive *archive, const mc_usual_places *places,
                                   mc_importers importers, const GPtrArray *registered,
                                   GError **error);

/* Registers what was found, if anything. The archive must be open for writing. */
bool mc_case_register_found(mc_archive *archive, mc_importers importers, const mc_discovery *found,
                            const char *reason, GError **error);
