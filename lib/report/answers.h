/* The questions that are asked first of a case, answered in sentences. None is escaped. */
#pragma once
#include "case/case.h"

typedef enum {
    MC_ASK_OVER,
    MC_ASK_SINCE,
    MC_ASK_ENTRY,
    MC_ASK_TENANTS,
    MC_ASK_ACTIONS,
    MC_ASK_CONTAINMENT,
    MC_ASK_BACKUP,
    MC_QUESTIONS,
} mc_question;

const char *mc_question_text(mc_question question);
char *mc_answer(const mc_case *c, const mc_case_summary *summary, mc_question question);

/* Text: what could not be checked, and the trace's blind spots. */
GPtrArray *mc_case_blind_spots(const mc_case *c);
