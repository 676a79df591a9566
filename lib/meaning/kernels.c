/* Plain loops, which the compiler turns into vector code for each kind of processor: see the
 * Makefile for this file's flags. */
#include "meaning/kernels.h"

#include <math.h>
#include <string.h>

/* The resolver of clones runs before ThreadSanitizer has started. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__) &&                  \
    !defined(__clang__)
#define FOR_EACH_CPU __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define FOR_EACH_CPU
#endif

enum { HEAD = MC_WIDTH / MC_HEADS, LONGEST = 128, LANES = 16 };

/* For x <= 0, within 3 parts in a million: a power of two, times Taylor's series for the rest. */
static inline __attribute__((always_inline)) float exponential(float x)
{
    x = x < -80.0f ? -80.0f : x;
    int32_t whole = (int32_t)(x * 1.44269504f - 0.5f);
    float r = x - (float)whole * 0.693147181f, power;
    int32_t bits = (whole + 127) * (1 << 23);
    memcpy(&power, &bits, sizeof power);
    return power * (1 + r * (1 + r * (1.0f / 2 + r * (1.0f / 6 + r * (1.0f / 24 + r / 120)))));
}

FOR_EACH_CPU void mc_kernel_normalise(float *restrict rows, size_t count, const float *bias,
                                      const float *scale, const float *shift)
{
    for (float *row = rows; row < rows + count * MC_WIDTH; row += MC_WIDTH) {
        float sum = 0, squares = 0;
        for (size_t i = 0; bias && i < MC_WIDTH; i++)
            row[i] += bias[i];
        for (size_t i = 0; i < MC_WIDTH; i++)
            sum += row[i];
        float mean = sum / MC_WIDTH;
        for (size_t i = 0; i < MC_WIDTH; i++)
            squares += (row[i] - mean) * (row[i] - mean);
        float factor = 1 / sqrtf(squares / MC_WIDTH + 1e-12f);
        for (size_t i = 0; i < MC_WIDTH; i++)
            row[i] = (row[i] - mean) * factor * scale[i] + shift[i];
    }
}

/* The error function is by Abramowitz and Stegun's formula 7.1.26. */
FOR_EACH_CPU void mc_kernel_activate(float *restrict rows, size_t count, const float *bias)
{
    for (float *row = rows; row < rows + count * MC_INNER_WIDTH; row += MC_INNER_WIDTH) {
        for (size_t i = 0; i < MC_INNER_WIDTH; i++) {
            float x = row[i] + bias[i], size = fabsf(x), z = size * 0.707106781f;
            float t = 1 / (1 + 0.3275911f * z);
            float tail =
                t *
                (0.254829592f +
                 t * (-0.284496736f + t * (1.421413741f + t * (-1.453152027f + t * 1.061405429f))));
            row[i] = 0.5f * (x + size - size * tail * exponential(-z * z));
        }
    }
}

FOR_EACH_CPU void mc_kernel_attend(const float *qkv, size_t count, const float *query_bias,
                                   const float *value_bias, float *restrict out)
{
    enum { STRIDE = 3 * MC_WIDTH };
    size_t padded = (count + LANES - 1) / LANES * LANES;
    float keys[HEAD][LONGEST] = {{0}}, weights[LONGEST];
    for (size_t head = 0; head < MC_WIDTH; head += HEAD) {
        for (size_t j = 0; j < count; j++)
            for (size_t d = 0; d < HEAD; d++)
                keys[d][j] = qkv[j * STRIDE + MC_WIDTH + head + d];
        for (size_t i = 0; i < count; i++) {
            float query[HEAD], mixed[HEAD] = {0}, most = -1e30f, sum = 0;
            for (size_t d = 0; d < HEAD; d++)
                query[d] = (qkv[i * STRIDE + head + d] + query_bias[head + d]) / sqrtf(HEAD);
            for (size_t block = 0; block < padded; block += LANES) {
                for (size_t j = block; j < block + LANES; j++) {
                    float score = 0;
#pragma GCC unroll 32
                    for (size_t d = 0; d < HEAD; d++)
                        score += query[d] * keys[d][j];
                    weights[j] = score;
                }
            }
            for (size_t j = count; j < padded; j++)
                weights[j] = -1e30f;
            for (size_t j = 0; j < padded; j++)
                most = weights[j] > most ? weights[j] : most;
            for (size_t j = 0; j < padded; j++)
                sum += weights[j] = exponential(weights[j] - most);
            for (size_t j = 0; j < count; j++)
                for (size_t d = 0; d < HEAD; d++)
                    mixed[d] += weights[j] * qkv[j * STRIDE + 2 * MC_WIDTH + head + d];
            for (size_t d = 0; d < HEAD; d++)
                out[i * MC_WIDTH + head + d] = mixed[d] / sum + value_bias[head + d];
        }
    }
}

FOR_EACH_CPU int32_t mc_kernel_dot(const int8_t a[MC_WIDTH], const int8_t b[MC_WIDTH])
{
    int32_t sum = 0;
    for (size_t i = 0; i < MC_WIDTH; i++)
        sum += a[i] * b[i];
    return sum;
}
