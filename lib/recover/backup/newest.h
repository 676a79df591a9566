/* Which backup is the newest clean one: for each store, and for all of them at once. */
#pragma once
#include "recover/backup/result.h"
#include "store/estate.h"

typedef struct {
    char *store;                   /* its registered name, or else its path in its newest backup */
    const mc_check_result *backup; /* whole and clean; NULL if none that holds the store is */
    bool is_backed_up;             /* some backup holds it, clean or not */
    bool is_note;
} mc_newest_clean;

typedef struct {
    GArray *by_store;               /* of mc_newest_clean, by name */
    const mc_check_result *for_all; /* or NULL */
} mc_newest;

/* `results` (mc_check_result) has the backups oldest first. `registered` may be NULL; of its stores
 * those are read that some clean backup lacks. Fails only on cancellation. */
bool mc_newest_find(mc_newest *newest, const GPtrArray *results, const mc_estate *registered,
                    GError **error);
void mc_newest_clear(mc_newest *newest);

/* The registered stores (mc_store, lent) of which `backup` has a copy. */
GPtrArray *mc_newest_copied(const mc_check_result *backup, const mc_estate *registered);
