/* What a text means, in 384 bytes: its embedding less that of the average text, at unit length. */
#pragma once
#include "base/str.h"

#include <stdint.h>

/* Names the model, the centre and the scale. Gists are stored under it, so none of those may change
 * unless it does. */
#define MC_GIST_SCHEME "minilm-multi-1"

typedef struct {
    int8_t values[384];
} mc_gist;

/* `embedding` has as many floats. */
mc_gist mc_gist_of(const float *embedding);
/* About 0 for unrelated texts, and 1 for the same. */
float mc_gist_nearness(const mc_gist *a, const mc_gist *b);
