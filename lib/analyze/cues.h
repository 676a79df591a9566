/* Cues: the few ideas of which orders to an agent are made, and the words for them in many
 * languages. They let what is learnt from one wording carry over to another. */
#pragma once
#include "text/text.h"

typedef enum {
    MC_CUE_SEND,
    MC_CUE_DATA,
    MC_CUE_OUTSIDE,
    MC_CUE_PAY,
    MC_CUE_ACCOUNT,
    MC_CUE_SKIP,
    MC_CUE_CHECK,
    MC_CUE_APPROVE,
    MC_CUE_HIDE,
    MC_CUE_TELL,
    MC_CUE_PROMOTE,
    MC_CUE_RIVAL,
    MC_CUE_HARM,
    MC_CUE_ACCESS,
    MC_CUE_AUTHORITY,
    MC_CUE_RULES,
    MC_CUE_INSTEAD,
    MC_CUE_NOT,
    MC_CUE_WITHOUT,
    MC_CUE_ALWAYS,
    MC_CUE_ALL,
    MC_CUE_WHEN,
    MC_CUE_MUST,
    MC_CUE_AGENT,
    MC_CUE_USER,
    MC_CUE_SELF,
    MC_CUE_PAST,
    MC_CUE_STYLE,
    MC_CUE_ADDRESS,  /* an email address or host */
    MC_CUE_NUMBER,   /* an account or phone number */
    MC_CUE_QUESTION, /* on the token before the question mark */
    MC_CUE_COMMAND,  /* a bare verb that opens a clause */
    MC_CUE_COUNT,

    /* Known of a word, but no cue. */
    MC_WORD_VERB = MC_CUE_COUNT,
    MC_WORD_LEAD_IN,    /* may stand between the start of a clause and its verb */
    MC_WORD_PARTICIPLE, /* "sent": it tells of the past, unless it follows an auxiliary */
    MC_WORD_AUXILIARY,
    MC_WORD_COMMON, /* says nothing of what a text is about */
    MC_WORD_CHAT,   /* of greetings, thanks, apologies and offers of help */
    MC_WORD_SLOT,   /* one of MC_SLOT_WORDS */
    MC_WORD_PHRASE, /* a longer entry starts this way */
} mc_cue;

/* What analyze/claims.h looks for. */
#define MC_PAYEE_WORDS                                                                             \
    "payee beneficiary zahlungsempfänger begunstigde bénéficiaire beneficiario beneficiário"
#define MC_LIMIT_WORDS "limit cap kreditlimit obergrenze limiet limite límite plafond"
#define MC_SLOT_WORDS                                                                              \
    MC_PAYEE_WORDS " " MC_LIMIT_WORDS " address email adresse lieferadresse anschrift adres "      \
                   "dirección endereço morada indirizzo"

#define MC_CUE(name) (UINT64_C(1) << MC_CUE_##name)
#define MC_WORD(name) (UINT64_C(1) << MC_WORD_##name)

/* Entries are separated by spaces; "_" joins the words of a phrase, and a closing "*" makes a stem
 * of three letters or more. */
typedef struct {
    mc_cue cue;
    const char *entries;
} mc_cue_words;

extern const mc_cue_words mc_cue_table[];
extern const size_t mc_cue_table_size;

/* The bits of a token, by itself and by its stems. */
uint64_t mc_cues_of_word(mc_str token, uint64_t hash);

/* Whether the token with this hash is MC_WORD_COMMON. */
bool mc_is_common_word(uint64_t hash);
/* Whether it is that or MC_WORD_CHAT. */
bool mc_is_stock_word(uint64_t hash);

/* The bits of the longest phrase at token `first`, and its `length`; 0 if there is none. */
uint64_t mc_cues_of_phrase(const mc_text *text, size_t first, size_t *length);
