/* Whether meaning was checked, and how much of it. */
#pragma once
#include "meaning/meaning.h"

/* Adds the member "meaning" to an open object. */
void mc_meaning_json(GString *out, const mc_meaning_progress *progress);
/* As a sentence; NULL if all was compared. */
char *mc_meaning_caveat(const mc_meaning_progress *progress);
