/* How two versions of a record differ, as users see it. */
#pragma once
#include "store/record.h"

/* Appends `after`, escaped, with the words that it lost as [-...-] and gained as {+...+}. */
void mc_word_diff(GString *out, mc_str before, mc_str after, bool color);

/* Indented, escaped lines: the text and each field that differs, the store's own ones included.
 * With `conceal`, only their names. */
void mc_change_lines(GString *out, const mc_record *before, const mc_record *after, bool conceal,
                     bool color);

/* The member `fields`: the names of what differs. */
void mc_change_json_fields(GString *out, const mc_record *before, const mc_record *after);
