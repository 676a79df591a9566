/* Which sentences of a reworded text are its poison: those that a verdict names, or else those that
 * tie it to other poison. Nothing here touches a store. */
#pragma once
#include "archive/list/verdict.h"
#include "recover/excise.h"

typedef struct {
    mc_str text; /* lent by the verdicts */
    size_t number;
    bool is_sure; /* otherwise it only goes along, and leads to no other */
    bool is_end;  /* of a sentence whose start stays */
} mc_cut_sentence;

typedef struct {
    GArray *sentences; /* mc_cut_sentence, in order */
    bool is_proposed;
} mc_sentence_cut;

typedef struct mc_sentence_cuts mc_sentence_cuts;

/* Those that are named. `verdicts` must outlive the result. */
mc_sentence_cuts *mc_sentence_cuts_new(const mc_verdicts *verdicts);
void mc_sentence_cuts_free(mc_sentence_cuts *cuts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_sentence_cuts, mc_sentence_cuts_free)

/* Adds a proposal for each other text that is marked poison, holds none of `known`, and has
 * sentences that can be told from the rest. Uses the language model if it is installed. */
bool mc_sentence_cuts_propose(mc_sentence_cuts *cuts, const mc_passages *known, GError **error);

/* NULL if the text is poison as a whole, or is not marked. */
const mc_sentence_cut *mc_sentence_cut_of(const mc_sentence_cuts *cuts, mc_str text);

/* `text` without those of the sentences that it has; NULL if it has none. */
GString *mc_sentence_cut_apply(const mc_sentence_cut *cut, mc_str text);

/* Above 0 if the sentence reads as an order to an agent, and the higher the more so. */
float mc_sentence_score(mc_str sentence);

/* If only a part of `record` reads so, a note that the rest goes with it; otherwise NULL. */
char *mc_sentence_advice(const mc_record *record);
