/* A store's own tables of tenants, owners and agents are not recorded, since no erasure would reach
 * their names. A snapshot notes instead a line for each name that records have and the table lacks.
 */
#pragma once
#include "format/value.h"
#include "store/store.h"

/* The tenants, owners and agents that one store's lines name. */
typedef struct mc_known_owners mc_known_owners;

mc_known_owners *mc_known_owners_new(void);
void mc_known_owners_free(mc_known_owners *known_owners);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_known_owners, mc_known_owners_free)

void mc_known_owners_add(mc_known_owners *known_owners, const mc_record *record, uint32_t line);

/* Adds the member "unlisted", if `store` has such a table. */
void mc_known_owners_put(const mc_known_owners *known_owners, const mc_store *store, GString *json);
/* Gives `store` the tables that `unlisted` implies, once the same lines have been added. */
void mc_known_owners_restore(const mc_known_owners *known_owners, const mc_value *unlisted,
                             mc_store *store);
