/* Ed25519 keys and signatures in OpenSSH's forms, so that ssh-keygen makes and checks them too. */
#pragma once
#include "base/error.h"
#include "base/str.h"

/* Each kind of signed document has its own namespace, so one never passes for another. */
#define MC_NAMESPACE_LEDGER "memcase-ledger"
#define MC_NAMESPACE_LIST "memcase-list"
#define MC_NAMESPACE_RECEIPT "memcase-receipt"

typedef struct {
    uint8_t bytes[32];
} mc_public_key;

typedef struct mc_key mc_key;

mc_key *mc_key_generate(void);
/* Reads an OpenSSH private key that has no passphrase. */
mc_key *mc_key_load(const char *path, GError **error);
/* Writes the key to a new file of mode 0600. */
bool mc_key_save(const mc_key *key, const char *path, GError **error);
const mc_public_key *mc_key_public(const mc_key *key);
void mc_key_free(mc_key *key);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_key, mc_key_free)

/* Returns an armoured SSHSIG signature, as `ssh-keygen -Y sign` writes it. */
char *mc_key_sign(const mc_key *key, const char *name_space, mc_str message);

/* Checks an armoured signature and gives the key that made it. Whether that key deserves trust is
 * for the caller to decide. Fails with MC_ERROR_VERIFY. */
bool mc_signature_check(mc_str armour, const char *name_space, mc_str message,
                        mc_public_key *signer, GError **error);

/* "ssh-ed25519 AAAA...". */
char *mc_public_key_format(const mc_public_key *key);
/* "SHA256:...", as `ssh-keygen -l` prints it. */
char *mc_public_key_fingerprint(const mc_public_key *key);
/* Finds the first "ssh-ed25519 AAAA..." in `text`, which may be NULL. */
bool mc_public_key_parse(const char *text, mc_public_key *key);
bool mc_public_key_equal(const mc_public_key *a, const mc_public_key *b);
/* Reads what a user gave as --signer: a public key, or a file that holds one. */
bool mc_public_key_read(const char *key_or_path, mc_public_key *key, GError **error);
