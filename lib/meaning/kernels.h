/* The encoder's arithmetic between its matrix products. Private to lib/meaning. */
#pragma once
#include <stddef.h>
#include <stdint.h>

enum { MC_WIDTH = 384, MC_INNER_WIDTH = 1536, MC_HEADS = 12 };

/* Adds `bias`, which may be NULL, to each row, and then normalises the row. */
void mc_kernel_normalise(float *rows, size_t count, const float *bias, const float *scale,
                         const float *shift);
/* Adds `bias` to each row of MC_INNER_WIDTH, and applies the Gaussian error linear unit. */
void mc_kernel_activate(float *rows, size_t count, const float *bias);
/* Attention among the `count` tokens of one text, 128 at most. Each row of `qkv` has a query, a key
 * and a value, still without their biases. That of the keys would change nothing. */
void mc_kernel_attend(const float *qkv, size_t count, const float *query_bias,
                      const float *value_bias, float *out);

int32_t mc_kernel_dot(const int8_t a[MC_WIDTH], const int8_t b[MC_WIDTH]);
