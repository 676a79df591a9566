/* Whether the ledger is as it was signed, and so whether the list and the verdicts in it may be
 * trusted. Their accessors ask; nothing else needs to before it uses them. */
#pragma once
#include "archive/archive.h"

/* Checks the chain, the signatures and the sheets, once for each open archive. Fails with
 * MC_ERROR_VERIFY. Unlike mc_verify(), it passes over the snapshots, and accepts a key that has
 * replaced a lost one. */
bool mc_ledger_check(mc_archive *archive, GError **error);

/* For what only shows an archive, and goes on if it is damaged: the message with which
 * mc_ledger_check() fails, or NULL. It is lent for as long as the archive is open. */
const char *mc_ledger_distrust(mc_archive *archive);
