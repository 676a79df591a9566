/* Tells, without reading a store, that a scheduled audit would find nothing new. */
#pragma once
#include "analyze/audit.h"

/* Whether the latest snapshot, the ledger, the config, the filter and the program are as they were
 * for the audit last noted, and no record has expired since. */
bool mc_lull_holds(const mc_audit_options *options);

/* Notes an audit of the latest snapshot's stores, once mc_audit_remember() has. */
bool mc_lull_note(const mc_audit_options *options, const mc_audit *audit, GError **error);
