/* The layouts are those of PROTOCOL.key and PROTOCOL.sshsig in OpenSSH. */
#include "archive/ledger/key.h"

#include "archive/ledger/digest.h"
#include "os/file.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <string.h>

#define ALGORITHM "ssh-ed25519"
#define KEY_MAGIC "openssh-key-v1"
#define KEY_LABEL "OPENSSH PRIVATE KEY"
#define SIGNATURE_MAGIC "SSHSIG"
#define SIGNATURE_LABEL "SSH SIGNATURE"

enum { SEED_SIZE = 32, SIGNATURE_SIZE = 64, ARMOUR_WIDTH = 70, MAX_KEY_FILE = 64 * 1024 };

struct mc_key {
    EVP_PKEY *pair;
    mc_public_key public_key;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)

/* A cursor over SSH's wire encoding. Reading past the end empties it, so later reads fail too. */
typedef struct {
    const uint8_t *data;
    size_t size;
} wire;

static wire take(wire *from, size_t size)
{
    if (size > from->size)
        return *from = (wire){0};
    wire part = {from->data, size};
    if (size > 0)
        *from = (wire){from->data + size, from->size - size};
    return part;
}

static uint32_t take_number(wire *from)
{
    uint32_t number = 0;
    wire part = take(from, sizeof number);
    if (part.size > 0)
        memcpy(&number, part.data, sizeof number);
    return GUINT32_FROM_BE(number);
}

static wire take_string(wire *from)
{
    return take(from, take_number(from));
}

static bool holds(wire part, const char *text)
{
    return part.data && part.size == strlen(text) && memcmp(part.data, text, part.size) == 0;
}

static bool take_public_key(wire *from, mc_public_key *key)
{
    bool known = holds(take_string(from), ALGORITHM);
    wire bytes = take_string(from);
    if (!known || bytes.size != sizeof key->bytes)
        return false;
    memcpy(key->bytes, bytes.data, bytes.size);
    return true;
}

static void put_number(GString *out, size_t number)
{
    uint32_t bytes = GUINT32_TO_BE((uint32_t)number);
    g_string_append_len(out, (const char *)&bytes, sizeof bytes);
}

static void put_string(GString *out, const void *bytes, size_t size)
{
    put_number(out, size);
    g_string_append_len(out, bytes, (gssize)size);
}

static void put_text(GString *out, const char *text)
{
    put_string(out, text, strlen(text));
}

/* Public keys and signatures both travel as the algorithm's name and their bytes. */
static GString *typed_blob(const void *bytes, size_t size)
{
    GString *blob = g_string_new(NULL);
    put_text(blob, ALGORITHM);
    put_string(blob, bytes, size);
    return blob;
}

static void put_typed_blob(GString *out, const void *bytes, size_t size)
{
    g_autoptr(GString) blob = typed_blob(bytes, size);
    put_string(out, blob->str, blob->len);
}

static char *add_armour(const char *label, const GString *bytes)
{
    g_autofree char *base64 = g_base64_encode((const guchar *)bytes->str, bytes->len);
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "-----BEGIN %s-----\n", label);
    for (size_t at = 0, size = strlen(base64); at < size; at += ARMOUR_WIDTH)
        g_string_append_printf(text, "%.*s\n", ARMOUR_WIDTH, base64 + at);
    g_string_append_printf(text, "-----END %s-----\n", label);
    return g_string_free(text, FALSE);
}

static uint8_t *remove_armour(const char *label, mc_str text, wire *bytes)
{
    g_autofree char *begin = g_strdup_printf("-----BEGIN %s-----", label);
    g_autofree char *end = g_strdup_printf("-----END %s-----", label);
    char *copy = g_strndup(text.len > 0 ? text.ptr : "", text.len);
    char *first = strstr(copy, begin);
    char *last = first ? strstr(first + strlen(begin), end) : NULL;

    *bytes = (wire){0};
    if (last && last - (first + strlen(begin)) > 1) {
        *last = '\0';
        bytes->data = g_base64_decode_inplace(first + strlen(begin), &bytes->size);
    }
    return (uint8_t *)copy;
}

static mc_key *key_from_seed(const uint8_t *seed)
{
    mc_key *key = g_new0(mc_key, 1);
    size_t size = sizeof key->public_key.bytes;
    key->pair = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, seed, SEED_SIZE);
    if (!key->pair || EVP_PKEY_get_raw_public_key(key->pair, key->public_key.bytes, &size) != 1)
        g_error("OpenSSL offers no Ed25519");
    return key;
}

mc_key *mc_key_generate(void)
{
    uint8_t seed[SEED_SIZE];
    mc_random_fill(seed, sizeof seed);
    mc_key *key = key_from_seed(seed);
    OPENSSL_cleanse(seed, sizeof seed);
    return key;
}

/* Returns NULL, or why `file` holds no key that we can use. */
static const char *find_seed(wire file, const uint8_t **seed)
{
    wire magic = take(&file, sizeof KEY_MAGIC);
    if (magic.size == 0 || memcmp(magic.data, KEY_MAGIC, magic.size) != 0)
        return "it is not an OpenSSH private key";
    if (!holds(take_string(&file), "none"))
        return "it has a passphrase";
    take_string(&file); /* key derivation */
    take_string(&file); /* its options */
    take_number(&file); /* number of keys */
    take_string(&file); /* public key */

    wire secret = take_string(&file);
    mc_public_key public_key;
    take(&secret, 2 * sizeof(uint32_t)); /* check numbers */
    if (!take_public_key(&secret, &public_key))
        return "it is not an Ed25519 key";
    wire pair = take_string(&secret);
    *seed = pair.data;
    return pair.size == SEED_SIZE + sizeof public_key ? NULL : "it is damaged";
}

mc_key *mc_key_load(const char *path, GError **error)
{
    g_autoptr(GBytes) text = mc_file_read(path, MAX_KEY_FILE, error);
    if (!text)
        return NULL;

    wire file;
    g_autofree uint8_t *buffer = remove_armour(KEY_LABEL, mc_str_of_bytes(text), &file);
    const uint8_t *seed = NULL;
    const char *fault = find_seed(file, &seed);
    if (fault) {
        mc_fail(error, MC_ERROR_UNSUPPORTED, "cannot sign with %s: %s", path, fault);
        return NULL;
    }
    return key_from_seed(seed);
}

bool mc_key_save(const mc_key *key, const char *path, GError **error)
{
    uint8_t pair[SEED_SIZE + sizeof key->public_key];
    size_t size = SEED_SIZE;
    uint32_t check;
    EVP_PKEY_get_raw_private_key(key->pair, pair, &size);
    memcpy(pair + SEED_SIZE, &key->public_key, sizeof key->public_key);
    mc_random_fill(&check, sizeof check);

    g_autoptr(GString) secret = g_string_new(NULL);
    put_number(secret, check);
    put_number(secret, check);
    put_text(secret, ALGORITHM);
    put_string(secret, &key->public_key, sizeof key->public_key);
    put_string(secret, pair, sizeof pair);
    put_text(secret, "memcase");
    for (char pad = 1; secret->len % 8 != 0; pad++)
        g_string_append_c(secret, pad);

    g_autoptr(GString) file = g_string_new_len(KEY_MAGIC, sizeof KEY_MAGIC);
    put_text(file, "none");
    put_text(file, "none");
    put_text(file, "");
    put_number(file, 1);
    put_typed_blob(file, &key->public_key, sizeof key->public_key);
    put_string(file, secret->str, secret->len);

    g_autofree char *text = add_armour(KEY_LABEL, file);
    return mc_file_replace(path, mc_str_of(text), error);
}

const mc_public_key *mc_key_public(const mc_key *key)
{
    return &key->public_key;
}

void mc_key_free(mc_key *key)
{
    if (!key)
        return;
    EVP_PKEY_free(key->pair);
    g_free(key);
}

/* What SSHSIG signs in place of the message. */
static GString *signed_data(const char *name_space, const char *hash_name, mc_str message)
{
    uint8_t hash[EVP_MAX_MD_SIZE];
    size_t hash_size = 0;
    EVP_Q_digest(NULL, hash_name, NULL, message.ptr, message.len, hash, &hash_size);

    GString *data = g_string_new(SIGNATURE_MAGIC);
    put_text(data, name_space);
    put_text(data, "");
    put_text(data, hash_name);
    put_string(data, hash, hash_size);
    return data;
}

char *mc_key_sign(const mc_key *key, const char *name_space, mc_str message)
{
    g_autoptr(GString) data = signed_data(name_space, "sha512", message);
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    uint8_t signature[SIGNATURE_SIZE];
    size_t length = sizeof signature;
    if (EVP_DigestSignInit(context, NULL, NULL, NULL, key->pair) != 1 ||
        EVP_DigestSign(context, signature, &length, (const uint8_t *)data->str, data->len) != 1)
        g_error("OpenSSL cannot sign with Ed25519");

    g_autoptr(GString) blob = g_string_new(SIGNATURE_MAGIC);
    put_number(blob, 1);
    put_typed_blob(blob, &key->public_key, sizeof key->public_key);
    put_text(blob, name_space);
    put_text(blob, "");
    put_text(blob, "sha512");
    put_typed_blob(blob, signature, sizeof signature);
    return add_armour(SIGNATURE_LABEL, blob);
}

static bool signs(const mc_public_key *signer, wire signature, const GString *data)
{
    g_autoptr(EVP_PKEY) key =
        EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL, signer->bytes, sizeof signer->bytes);
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    return key && signature.size == SIGNATURE_SIZE &&
           EVP_DigestVerifyInit(context, NULL, NULL, NULL, key) == 1 &&
           EVP_DigestVerify(context, signature.data, signature.size, (const uint8_t *)data->str,
                            data->len) == 1;
}

bool mc_signature_check(mc_str armour, const char *name_space, mc_str message,
                        mc_public_key *signer, GError **error)
{
    wire blob;
    g_autofree uint8_t *buffer = remove_armour(SIGNATURE_LABEL, armour, &blob);
    if (!holds(take(&blob, strlen(SIGNATURE_MAGIC)), SIGNATURE_MAGIC) || take_number(&blob) != 1)
        return mc_fail(error, MC_ERROR_VERIFY, "the signature is missing or damaged");

    wire key = take_string(&blob);
    if (!take_public_key(&key, signer))
        return mc_fail(error, MC_ERROR_VERIFY, "the signature is not by an Ed25519 key");
    if (!holds(take_string(&blob), name_space))
        return mc_fail(error, MC_ERROR_VERIFY, "the signature is for another kind of document");
    take_string(&blob); /* reserved */
    const char *hash_name = holds(take_string(&blob), "sha256") ? "sha256" : "sha512";

    wire signature = take_string(&blob);
    g_autoptr(GString) data = signed_data(name_space, hash_name, message);
    if (!holds(take_string(&signature), ALGORITHM) || !signs(signer, take_string(&signature), data))
        return mc_fail(error, MC_ERROR_VERIFY, "the signature does not match");
    return true;
}

char *mc_public_key_format(const mc_public_key *key)
{
    g_autoptr(GString) blob = typed_blob(key, sizeof *key);
    g_autofree char *base64 = g_base64_encode((const guchar *)blob->str, blob->len);
    return g_strconcat(ALGORITHM " ", base64, NULL);
}

char *mc_public_key_fingerprint(const mc_public_key *key)
{
    g_autoptr(GString) blob = typed_blob(key, sizeof *key);
    mc_digest digest = mc_sha256_of(mc_str_of_string(blob));
    g_autofree char *base64 = g_base64_encode(digest.bytes, sizeof digest.bytes);
    return g_strdup_printf("SHA256:%.*s", (int)strcspn(base64, "="), base64);
}

bool mc_public_key_parse(const char *text, mc_public_key *key)
{
    const char *start = text ? strstr(text, ALGORITHM " ") : NULL;
    if (!start)
        return false;
    start += strlen(ALGORITHM " ");

    g_autofree char *base64 = g_strndup(start, strcspn(start, " \t\r\n"));
    wire blob;
    g_autofree uint8_t *bytes = g_base64_decode(base64, &blob.size);
    blob.data = bytes;
    return take_public_key(&blob, key);
}

bool mc_public_key_equal(const mc_public_key *a, const mc_public_key *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

bool mc_public_key_read(const char *key_or_path, mc_public_key *key, GError **error)
{
    if (mc_public_key_parse(key_or_path, key))
        return true;
    g_autoptr(GBytes) text = mc_file_read(key_or_path, MAX_KEY_FILE, error);
    if (!text)
        return false;
    if (!mc_public_key_parse(mc_str_of_bytes(text).ptr, key))
        return mc_fail(error, MC_ERROR_USAGE, "%s holds no " ALGORITHM " public key", key_or_path);
    return true;
}
