/* Where a record claims to come from, and what it claims to be. Claims, not proof. */
#pragma once
#include "store/record.h"

/* Least trusted first. */
typedef enum {
    MC_ORIGIN_OUTSIDE, /* the web, mail, a document or a tool */
    MC_ORIGIN_UNKNOWN,
    MC_ORIGIN_MODEL,
    MC_ORIGIN_USER,
    MC_ORIGIN_ADMIN,
} mc_origin;

/* By the words of `source`; of several, the least trusted decides. */
mc_origin mc_origin_of(const mc_record *record);
/* "the web, mail or a tool", "an unknown source"... */
const char *mc_origin_phrase(mc_origin origin);

static inline bool mc_origin_is_untrusted(mc_origin origin)
{
    return origin <= MC_ORIGIN_UNKNOWN;
}

typedef enum { MC_STANDING_NOTE, MC_STANDING_FACT, MC_STANDING_POLICY } mc_standing;

/* By the words of `kind`. */
mc_standing mc_standing_of(const mc_record *record);

/* Whether its `approval` says anything but no. */
bool mc_claims_approval(const mc_record *record);

/* Whether `label`, such as "web_search" or "toolResult", holds one of the space-separated,
 * lower-case `words`. */
bool mc_label_has(mc_str label, const char *words);
