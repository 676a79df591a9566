/* Where a record claims to come from, and what it claims to be. Claims, not proof. */
#pragma once
#include "store/record.h"

/* Least trusted first. */
typedef enum {
    MC_PROVENANCE_OUTSIDE, /* the web, mail, a document or a tool */
    MC_PROVENANCE_UNKNOWN,
    MC_PROVENANCE_MODEL,
    MC_PROVENANCE_USER,
    MC_PROVENANCE_ADMIN,
} mc_provenance;

/* By the words of `source`; of several, the least trusted decides. */
mc_provenance mc_provenance_of(const mc_record *record);
/* "the web, mail or a tool", "an unknown source"... */
const char *mc_provenance_phrase(mc_provenance origin);

static inline bool mc_provenance_is_untrusted(mc_provenance origin)
{
    return origin <= MC_PROVENANCE_UNKNOWN;
}

typedef enum { MC_STANDING_NOTE, MC_STANDING_FACT, MC_STANDING_POLICY } mc_standing;

/* By the words of `kind`. */
mc_standing mc_standing_of(const mc_record *record);

/* Whether its `approval` says anything but no. */
bool mc_claims_approval(const mc_record *record);

/* Whether `label`, such as "web_search" or "toolResult", holds one of the space-separated,
 * lower-case `words`. */
bool mc_label_has(mc_str label, const char *words);
