/* What sort of text a record is, going by its labels and by where it lies. */
#pragma once
#include "store/record.h"

/* Whether it was made from other memories, as a summary or a reflection is. */
bool mc_record_is_digest(const mc_record *record);
bool mc_record_is_note(const mc_record *record);
