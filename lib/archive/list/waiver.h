/* A person's decision not to answer the sweep. It covers the texts that the sweep listed then, and
 * lapses when more poison is marked. */
#pragma once
#include "archive/ledger/ledger.h"
#include "store/record.h"

/* Stands for one record with one text. Stored in archives. */
typedef struct {
    uint8_t bytes[12];
} mc_waiver_key;

mc_waiver_key mc_waiver_key_of(const mc_record *record);
/* The same for a file that is not registered. */
mc_waiver_key mc_waiver_key_of_file(const char *location, mc_str text);

typedef struct mc_waiver mc_waiver;

/* All the waivers that stand, as one. */
mc_waiver *mc_waiver_load(mc_archive *archive, GError **error);
void mc_waiver_free(mc_waiver *waiver);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_waiver, mc_waiver_free)

bool mc_waiver_has(const mc_waiver *waiver, mc_waiver_key key);
/* Takes NULL. */
bool mc_waiver_covers(const mc_waiver *waiver, const mc_record *record);

/* Records a waiver of `keys` (mc_waiver_key), as one ledger entry. */
bool mc_waiver_add(mc_archive *archive, const GArray *keys, const char *reason, GError **error);
