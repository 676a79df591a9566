/* A signed statement of what a check found in which bytes. memcase-archive(5) gives its format. */
#pragma once
#include "recover/backup/check.h"

/* `check` was made with digests, against `list`. */
bool mc_receipt_write(const char *path, const mc_check *check, const mc_list *list, bool strict,
                      const mc_key *key, GError **error);

/* States that the request with this reference was carried out. It holds only counts, and a salted
 * digest of the reference. */
bool mc_receipt_write_forgotten(const char *path, const char *reference, size_t unreached,
                                const mc_list *list, const mc_key *key, GError **error);

typedef struct {
    char *path, *verdict;
    const char *state; /* of its files now: "unchanged", "changed" or "absent" */
} mc_receipt_item;

typedef struct {
    mc_time time;
    mc_digest list_head;
    mc_public_key signer;
    bool authenticated; /* by a pinned key */
    GPtrArray *items;   /* of mc_receipt_item */
    GPtrArray *problems;
} mc_receipt;

/* Checks the signature as mc_signed_read() does, and hashes the files again, at the paths that were
 * given or else where they lay. One that has changed is a problem; one that is absent is not. */
mc_receipt *mc_receipt_verify(const char *path, const GArray *pinned, GError **error);
void mc_receipt_free(mc_receipt *receipt);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_receipt, mc_receipt_free)
