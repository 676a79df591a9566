/* Credentials and keys in text. */
#pragma once
#include "base/str.h"

typedef struct {
    const char *what; /* "a private key" */
    mc_str value;
    bool certain; /* its form leaves no doubt */
} mc_secret;

/* As many as are told apart in one text. */
enum { MC_MOST_SECRETS = 16 };

/* Finds up to `most` secrets, and returns how many. A placeholder is none. */
size_t mc_secrets_find(mc_str text, mc_secret *secrets, size_t most);
/* Whether a member, column or key of this name could make a secret of its value. */
bool mc_may_label_secret(mc_str name);
/* Finds the lines of the next private key at or after `*offset`, and moves that past them. */
bool mc_private_key_next(mc_str text, size_t *offset, mc_str *body);

/* Overwrites every secret with asterisks, and returns whether there was any. */
bool mc_mask_secrets(char *text, size_t len);
/* The same as release 0.1.0 did it, whose stored digests are of texts that were masked so. */
void mc_mask_secrets_as_released(char *text, size_t len);
