/* A file that carries its own signature: a body of JSON lines, the armoured signature of that
 * body, and then any lines that the body vouches for by their digests. */
#pragma once
#include "archive/ledger/key.h"
#include "format/value.h"

typedef struct {
    const char *name;       /* "list": the header's `kind` is "memcase-list" */
    const char *name_space; /* MC_NAMESPACE_... */
    int format;
} mc_signed_kind;

/* Starts a body with its header line, and leaves that object open for more members. */
GString *mc_signed_begin(const mc_signed_kind *kind);
/* Appends the signature of all that `body` holds. */
void mc_signed_seal(GString *body, const mc_signed_kind *kind, const mc_key *key);

typedef struct {
    const mc_value *header;
    mc_str lines;   /* the rest of the body */
    mc_str trailer; /* what follows the signature */
    mc_public_key signer;
    bool authenticated; /* by a pinned key */
    mc_arena *arena;    /* holds all of the above */
} mc_signed;

/* `pinned` (mc_public_key) may be NULL or empty; if not, any other signer is refused. Fails with
 * MC_ERROR_VERIFY if the file was altered, and MC_ERROR_UNSUPPORTED if its format is newer. */
mc_signed *mc_signed_read(const char *path, const mc_signed_kind *kind, const GArray *pinned,
                          GError **error);
void mc_signed_free(mc_signed *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_signed, mc_signed_free)

/* Reads each of a NULL-terminated list, which may be NULL, with mc_public_key_read(). */
GArray *mc_pinned_read(char *const *keys_or_paths, GError **error);
bool mc_pinned_holds(const GArray *pinned, const mc_public_key *key);
