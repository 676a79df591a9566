/* Checks that the archive is what its ledger signed. It needs no key, and trusts no index. */
#pragma once
#include "archive/ledger/ledger.h"

typedef struct {
    const GArray *pinned;  /* of mc_public_key; may be NULL */
    const mc_digest *head; /* of an entry, kept elsewhere; may be NULL */
} mc_verify_options;

typedef struct {
    GPtrArray *problems; /* text; none if all holds */
    mc_digest head;
    unsigned entries, snapshots;
    unsigned since_head; /* entries after the head that was given */
    uint64_t tombstones;
    char *signer;       /* the key that is to sign next */
    bool list_trusted;  /* as mc_ledger_check() has it */
    bool authenticated; /* a pinned key vouches for every entry */
} mc_verification;

/* Fails only on cancellation. */
mc_verification *mc_verify(mc_archive *archive, const mc_verify_options *options, GError **error);
void mc_verification_free(mc_verification *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_verification, mc_verification_free)
