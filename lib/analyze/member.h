/* Short digests of one record, with its text, as a member of a finding. They are stored, to tell
 * whether the finding has changed. */
#pragma once
#include "analyze/finding.h"

enum { MC_MEMBER_SIZE = 17 };

/* `record` has its secrets unmasked, and the digest covers them; hence the salt. */
char *mc_member_digest(const mc_finding *finding, const mc_record *record, const char *salt,
                       char out[MC_MEMBER_SIZE]);

/* As release 0.1.0 stored it: of the masked text, and so blind to a secret's change. */
char *mc_member_released_digest(const mc_finding *finding, const mc_record *record,
                                char out[MC_MEMBER_SIZE]);
