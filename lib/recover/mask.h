/* Masking the forgotten values of the list. Nothing here touches a store. */
#pragma once
#include "archive/list/matcher.h"

bool mc_mask_is_due_in(const mc_list_matcher *matcher, mc_str text);
/* Whether one lies anywhere in the record, in whatever wrapping. It need have no store. */
bool mc_mask_is_due(const mc_list_matcher *matcher, const mc_record *record);

/* `record` with MC_MASK for each such value. NULL if it has none, or cannot be rid of them so. */
mc_record *mc_mask_record(const mc_list_matcher *matcher, const mc_record *record);
