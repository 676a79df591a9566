/* What the names of columns and members mean, however they are spelled. */
#pragma once
#include "store/store.h"

typedef struct mc_name_sense {
    mc_field field; /* MC_FIELD_COUNT for none */
    int rank;       /* of two names for one field, the lower is the surer */
    bool wraps;     /* an object of this name holds more of the same record */
    bool lists;     /* an array of this name holds a record in each string */
} mc_name_sense;

/* Letter case, spaces and punctuation do not count. Never NULL. */
const mc_name_sense *mc_name_meaning(mc_str name);

/* Whether a table of this name lists the tenants, owners or agents; otherwise MC_FIELD_COUNT. */
mc_field mc_name_lists(mc_str table);

/* How long one of a `ttl` field's numbers is, by how its name ends. */
int64_t mc_name_ttl_unit(mc_str name);

/* The role that a file or table of this name is likely to have. */
mc_role mc_name_role(mc_str name);

/* Whether a table is named as one whose rows are there for their texts: "user_facts". */
bool mc_name_is_for_texts(mc_str table);
/* Whether a table or list is named as one of conversations: "chats". */
bool mc_name_is_for_sessions(mc_str table);
/* Whether a list is named as one in which an entry counts each time that it occurs: "steps". */
bool mc_name_is_sequence(mc_str list);
/* Whether a member only numbers the rows of `table`, tracks their use or is computed from
 * their text: "fact_id", "hits", "hash". */
bool mc_name_is_bookkeeping(mc_str member, mc_str table);
/* Whether a column is named as a remark on the rest of its row: "comment". */
bool mc_name_is_remark(mc_str column);
/* Whether a member is named as what is said about a text: "importance", "access_count". */
bool mc_name_is_annotation(mc_str member);
