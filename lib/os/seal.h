/* Authenticated encryption of a small file's content, by AES-256-GCM. */
#pragma once
#include "base/hash.h"

/* NULL if it is 2 GiB or more. */
GBytes *mc_seal(const mc_digest *key, mc_str plain);
/* NULL if it was sealed with another key, or has been altered. */
GBytes *mc_unseal(const mc_digest *key, mc_str sealed);
