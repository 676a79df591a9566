/* Masks the secrets in records. */
#pragma once
#include "store/record.h"
#include "text/secrets.h"

/* The secrets of some records, so that one is masked even where it stands without its label. */
typedef struct mc_secret_set mc_secret_set;

mc_secret_set *mc_secret_set_new(void);
void mc_secret_set_free(mc_secret_set *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_secret_set, mc_secret_set_free)

void mc_secret_set_add(mc_secret_set *set, const mc_record *record);
/* Overwrites the set's secrets and any others with asterisks. True if there was one. */
bool mc_secret_set_mask_text(const mc_secret_set *set, char *text, size_t len);
/* The same for a record from mc_record_copy(). What its ref is made of stays, as does its tenant,
 * by which reports are parted. */
bool mc_secret_set_mask(const mc_secret_set *set, mc_record *copy);

/* The same, with only the record's own secrets. */
bool mc_record_mask_secrets(mc_record *copy);
