/* New vectors from an OpenAI-compatible embeddings endpoint. */
#pragma once
#include "base/error.h"
#include "base/str.h"

/* `url` is the endpoint, or the base that /embeddings is added to; `model` may be NULL. The key is
 * taken from $MEMCASE_EMBED_KEY. Returns little-endian float32. Redirects are not followed. */
GBytes *mc_embed(const char *url, const char *model, mc_str text, GError **error);
