/* Matrix products, by OpenBLAS. It is loaded when first needed, so that memcase runs without it.
 * Private to lib/meaning. */
#pragma once
#include "base/error.h"

/* Call it from the main thread, before any product. Fails with MC_ERROR_UNSUPPORTED. */
bool mc_blas_load(GError **error);

typedef struct {
    const float *values; /* a row for each output */
    size_t outputs, inputs;
} mc_matrix;

/* Multiplies each of `count` rows of `in` by `matrix`, on this thread alone. The rows of `out` are
 * `stride` apart, and with `adds` the result is added to them. */
void mc_blas_apply(mc_matrix matrix, const float *in, size_t count, float *out, size_t stride,
                   bool adds);
