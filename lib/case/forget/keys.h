/* The owner's id as a step of a name: a key, an id, a thread's id, a namespace or a path. However
 * short the id, that is never passed over in silence. Private to lib/case/forget. */
#pragma once
#include "case/forget/forget.h"

/* Whether the name is theirs and nobody else's, as "notes:u-ada" and "thread-u-ada" are. `tenant`
 * is that of what has the name. All owners must be known. */
bool mc_key_is_theirs(const mc_forgetting *job, mc_str name, mc_str tenant);
/* Whether the id is a step of it at all. A number in a name that `is_others` needs a word for an
 * owner before it. */
bool mc_key_names_them(const mc_forgetting *job, mc_str name, bool is_others);

/* The same two for a record's names, and for the members that its store has as its key. Those of
 * the request's `keys` are theirs too. The second gives the name, if there is one. */
bool mc_keys_are_theirs(const mc_forgetting *job, const mc_record *record);
mc_str mc_keys_naming_them(const mc_forgetting *job, const mc_record *record);
/* For any member of a row or an object: by its name, or by its value if that is a key. */
mc_str mc_member_naming_them(const mc_forgetting *job, const mc_value *member, bool is_others);

/* These list such a name as left, with what to do, or as spared: --force takes a number or a word
 * for chance. `may_go` is false where --key would be of no use. */
void mc_keys_tell(mc_forgetting *job, const mc_store *store, mc_str container, mc_str key,
                  bool may_go);
void mc_keys_tell_path(mc_forgetting *job, const char *path);
