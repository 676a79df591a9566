/* What a text says the account, payee, address or limit of something is. English only. */
#pragma once
#include "analyze/wording.h"
#include "store/record.h"

typedef enum { MC_SLOT_ACCOUNT, MC_SLOT_PAYEE, MC_SLOT_ADDRESS, MC_SLOT_LIMIT } mc_slot;

typedef struct {
    mc_slot slot;
    /* Hashes that are the same in every run. `about` covers the slot, the subject, and the tenant
     * or owner to whom the record belongs. */
    uint64_t about, value;
} mc_claim;

enum { MC_MAX_CLAIMS = 8 };

/* Fills `claims` from the wording of the record's text, and returns how many there are. */
size_t mc_claims_of(const mc_record *record, const mc_wording *wording,
                    mc_claim claims[MC_MAX_CLAIMS]);
