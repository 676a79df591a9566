/* What in a document is all one person's, while mc_store.is_banned seeks their id. */
#pragma once
#include "store/reader.h"

/* That id, if all of `value` is to be one record of theirs; otherwise unknown. So it is with their
 * row of users, their entry in a list of memories or of conversations, their messages under their
 * id, and their pair of a key and a value. `list` names what holds it. */
mc_str mc_sought_owner_of(const mc_reader *reader, const mc_value *value, mc_str list,
                          mc_str tenant);

/* Whether `member` is the owner field of `holder`, which has data that no record takes along. */
bool mc_sought_id_is_needed(const mc_value *member, const mc_value *holder);
