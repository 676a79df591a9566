/* What a text means, in 384 bytes: its embedding less that of the average text, at unit length. */
#pragma once
#include "base/str.h"

#include <stdint.h>

/* Names the model, the centre and the scale. Gists are stored under it, so none of those may change
 * unless it does. */
#define MC_GIST_SCHEME "minilm-multi-1"

/* The last layer says what a text is about. The middle one keeps more of how it is put, as an order
 * or as news, and takes half as long. Gists of different depths cannot be compared. */
typedef enum { MC_DEPTH_FULL, MC_DEPTH_MIDDLE } mc_depth;

static inline const char *mc_gist_scheme(mc_depth depth)
{
    return depth == MC_DEPTH_FULL ? MC_GIST_SCHEME : "minilm-multi-middle-1";
}

typedef struct {
    int8_t values[384];
} mc_gist;

/* `embedding` has as many floats. One of the middle layer is not centred. */
mc_gist mc_gist_of(const float *embedding, mc_depth depth);
/* About 0 for unrelated texts, and 1 for the same. */
float mc_gist_nearness(const mc_gist *a, const mc_gist *b);
