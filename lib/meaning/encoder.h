/* The model itself: BERT with twelve layers, run on its mapped weights. */
#pragma once
#include "meaning/gist.h"
#include "meaning/kernels.h"
#include "meaning/tokenizer.h"

typedef struct mc_encoder mc_encoder;

/* The files in `folder` must have passed mc_model_verify(). */
mc_encoder *mc_encoder_load(const char *folder, GError **error);
void mc_encoder_free(mc_encoder *encoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_encoder, mc_encoder_free)

const mc_tokenizer *mc_encoder_tokenizer(const mc_encoder *encoder);

/* The mean of a layer over a text's tokens. */
typedef struct {
    float values[MC_WIDTH];
} mc_embedding;

/* Embeds `count` texts of valid UTF-8, on all cores. */
void mc_encode(const mc_encoder *encoder, mc_depth depth, const mc_str *texts, size_t count,
               mc_embedding *out);
