/* New vectors from an OpenAI-compatible embeddings endpoint. */
#pragma once
#include "base/error.h"
#include "base/str.h"

/* Gives a GBytes of little-endian float32 for each of `texts` (mc_str *). `url` is the endpoint, or
 * the base that /embeddings is added to; `model` may be NULL. The key is taken from
 * $MEMCASE_EMBED_KEY. Redirects are not followed. */
GPtrArray *mc_embed(const char *url, const char *model, const GPtrArray *texts, GError **error);
