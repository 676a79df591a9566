#include "os/seal.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

/* They come in this order, before the content. */
enum { NONCE = 12, TAG = 16 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_CIPHER_CTX, EVP_CIPHER_CTX_free)

static bool run_cipher(const mc_digest *key, uint8_t head[NONCE + TAG], mc_str in, uint8_t *out,
                       bool seals)
{
    g_autoptr(EVP_CIPHER_CTX) cipher = EVP_CIPHER_CTX_new();
    int len = 0;
    return in.len <= INT_MAX &&
           EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), NULL, key->bytes, head, seals) &&
           EVP_CipherUpdate(cipher, out, &len, (const uint8_t *)in.ptr, (int)in.len) &&
           (seals || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, TAG, head + NONCE)) &&
           EVP_CipherFinal_ex(cipher, out + len, &len) &&
           (!seals || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG, TAG, head + NONCE));
}

GBytes *mc_seal(const mc_digest *key, mc_str plain)
{
    size_t size = NONCE + TAG + plain.len;
    g_autofree uint8_t *out = g_malloc(size);
    if (RAND_bytes(out, NONCE) != 1 || !run_cipher(key, out, plain, out + NONCE + TAG, true))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&out), size);
}

GBytes *mc_unseal(const mc_digest *key, mc_str sealed)
{
    uint8_t head[NONCE + TAG];
    if (sealed.len < sizeof head)
        return NULL;
    memcpy(head, sealed.ptr, sizeof head);
    mc_str content = mc_str_skip(sealed, sizeof head);
    g_autofree uint8_t *out = g_malloc(content.len);
    if (!run_cipher(key, head, content, out, false))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&out), content.len);
}
