/* The model's tokenizer: SentencePiece's unigram model, as its tokenizer.json gives it. Unlike the
 * reference, it takes "<s>" in a text for text. Any number of threads may use one at once. */
#pragma once
#include "base/error.h"
#include "base/str.h"

#include <stdint.h>

/* Of one text, the two that enclose it included. The rest is left out. */
enum { MC_MOST_TOKENS = 128 };

typedef struct mc_tokenizer mc_tokenizer;

/* The file's hash must have been checked. */
mc_tokenizer *mc_tokenizer_load(const char *path, GError **error);
void mc_tokenizer_free(mc_tokenizer *tokenizer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_tokenizer, mc_tokenizer_free)

/* `text` is valid UTF-8. Returns the number of ids. */
size_t mc_tokenize(const mc_tokenizer *tokenizer, mc_str text, uint32_t ids[MC_MOST_TOKENS]);
