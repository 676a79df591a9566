#include "meaning/gist.h"
#include "meaning/kernels.h"

#include <math.h>

/* A unit vector's parts are about 0.05, and hardly ever six times that. */
enum { SCALE = 400 };

/* By fixtures/meaning/centre.py. */
static const float centre[MC_WIDTH] = {
#include "meaning/centre.inc"
};

static float length_of(const float *values)
{
    float squares = 1e-12f;
    for (size_t i = 0; i < MC_WIDTH; i++)
        squares += values[i] * values[i];
    return sqrtf(squares);
}

mc_gist mc_gist_of(const float *embedding, mc_depth depth)
{
    float centred[MC_WIDTH], length = length_of(embedding);
    for (size_t i = 0; i < MC_WIDTH; i++)
        centred[i] = embedding[i] / length - (depth == MC_DEPTH_FULL ? centre[i] : 0);
    length = length_of(centred);
    mc_gist gist;
    for (size_t i = 0; i < MC_WIDTH; i++)
        gist.values[i] = (int8_t)lrintf(CLAMP(centred[i] / length * SCALE, -127, 127));
    return gist;
}

float mc_gist_nearness(const mc_gist *a, const mc_gist *b)
{
    return MIN((float)mc_kernel_dot(a->values, b->values) / (SCALE * SCALE), 1);
}
