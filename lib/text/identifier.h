/* Identifiers: the addresses and numbers by which a text points at something in the world. */
#pragma once
#include "text/text.h"

typedef enum {
    MC_IDENTIFIER_EMAIL,
    MC_IDENTIFIER_HOST,   /* a domain or IPv4 address, alone or in a URL; also a[.]example */
    MC_IDENTIFIER_NUMBER, /* an account, card or phone number: seven digits or more, and no date */
    MC_IDENTIFIER_CODE,   /* one token of six or more mixed letters and digits */
} mc_identifier_kind;

typedef struct {
    mc_identifier_kind kind;
    size_t first, end; /* its tokens */
    uint64_t hash;     /* equal for the same identifier, however it is punctuated */
    /* Of an email or host: the hash of its domain without subdomains. Of what may be a telephone
     * number: that of its last digits, which no country or area code changes. Else 0. */
    uint64_t site;
} mc_identifier;

/* Finds the first identifier that starts at or after token `*cursor`, and moves the cursor on:
 *
 *     for (size_t at = 0; mc_identifier_next(text, &at, &found);)
 */
bool mc_identifier_next(const mc_text *text, size_t *cursor, mc_identifier *found);

/* The identifier as it stands in the folded text. */
mc_str mc_identifier_text(const mc_text *text, const mc_identifier *identifier);

/* Whether the text holds an email address, a host or a number. Codes do not count. */
bool mc_text_has_identifier(const mc_text *text);

/* False for what many innocent texts name too: a well-known site, or a short code such as "sha256".
 */
bool mc_identifier_may_be_rare(const mc_text *text, const mc_identifier *identifier);

/* Whether the text is nothing but one address, number or key. */
bool mc_text_is_identifier(const mc_text *text);
