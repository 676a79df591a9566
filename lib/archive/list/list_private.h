/* What the list's files and erasure share. In the ledger's sheets and in an export alike, an
 * entry is a head line and a line for each of its parts. */
#pragma once
#include "archive/list/list.h"

struct mc_list {
    mc_arena *arena;
    GPtrArray *entries;
    GHashTable *by_id;
    GHashTable *by_ref;     /* -> GPtrArray */
    GHashTable *exceptions; /* exact digest -> GPtrArray */
    mc_meaning *meaning;    /* for new entries; NULL until it is needed, or without the model */
    bool sought_model;
    char *signer;
    bool authenticated;
};

extern const char *const mc_part_names[MC_PARTS];

/* Adds a copy of an entry's head, whose id must be new. */
mc_invalidation *mc_list_insert(mc_list *list, const mc_invalidation *head);
/* Lends its strings from `value`'s arena. */
bool mc_list_parse_head(const mc_value *value, mc_arena *arena, mc_invalidation *head,
                        GError **error);
/* Gives an entry a part, from its JSON. */
bool mc_list_set_part(mc_list *list, mc_invalidation *entry, mc_part part, const mc_value *value,
                      GError **error);
bool mc_list_set_part_json(mc_list *list, mc_invalidation *entry, mc_part part, mc_str json,
                           GError **error);
bool mc_list_read_marks(mc_list *list, mc_str hex, mc_invalidation *entry);
/* The entry and part that a part line is for; NULL if either is unknown. */
mc_invalidation *mc_list_find_part(const mc_list *list, const mc_value *line, mc_part *part);

/* Members of an open object. */
void mc_list_put_head(GString *out, const mc_invalidation *entry);
void mc_list_put_part(GString *out, const mc_invalidation *entry, mc_part part);
/* Writes a whole entry into `change`, which may be NULL. */
bool mc_list_record(mc_change *change, const mc_invalidation *entry, GError **error);

/* Entries of release 0.1.0 know a row of PostgreSQL or of a dump whose key has several columns by
 * another id. Gives its holder at MC_SCOPE_RECORD by that id, or false if it has no other. */
bool mc_former_holder(const mc_record *record, mc_digest *holder);

/* The exact fingerprint. */
mc_digest mc_list_digest_of(mc_str text);
