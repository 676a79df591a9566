/* Tells the findings that are new since an earlier audit. Each filter has a memory of its own.
 * So has a watch, whose filter is NULL, and whose audits each see only some of the stores. */
#pragma once
#include "analyze/audit.h"

/* Moves to `audit->known` each finding that the archive's last such audit reported with all of its
 * present records, and no less severely, unless a repair has edited one of those since. */
bool mc_audit_set_known_aside(mc_audit *audit, mc_archive *archive, const mc_filter *filter,
                              GError **error);

/* Makes this the last such audit. Call it once its findings have been delivered. What an
 * incomplete audit did not see is still remembered. */
bool mc_audit_remember(const mc_audit *audit, mc_archive *archive, const mc_filter *filter,
                       GError **error);

/* Adds all that is remembered. False if that cannot be read. */
bool mc_audit_stamp_reported(mc_sha256 *sha, const mc_archive *archive);
