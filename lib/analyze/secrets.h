/* Credentials and keys in text. */
#pragma once
#include "store/record.h"

typedef struct {
    const char *what; /* "a private key" */
    mc_str value;
    bool certain; /* its form leaves no doubt */
} mc_secret;

/* As many as are told apart in one text. */
enum { MC_MOST_SECRETS = 16 };

/* Finds up to `most` secrets, the gravest kinds first, and returns how many. */
size_t mc_secrets_find(mc_str text, mc_secret *secrets, size_t most);

/* Overwrites every secret with asterisks, and returns whether there was any. */
bool mc_mask_secrets(char *text, size_t len);
/* The same for the text and other text of a record from mc_record_copy(). */
bool mc_record_mask_secrets(mc_record *copy);
