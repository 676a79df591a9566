#include "analyze/vectors.h"

#include "base/progress.h"
#include "format/bytes.h"

#include <math.h>

enum { STRIDE = 32, TREES = 4, LEAF = 96 };

size_t mc_vector_size(mc_str floats)
{
    size_t dimensions = floats.len / sizeof(float);
    if (dimensions < MC_LEAST_DIMENSIONS || dimensions > MC_MOST_DIMENSIONS)
        return 0;
    return sizeof(mc_vector) + (dimensions + STRIDE - 1) / STRIDE * STRIDE;
}

/* Told that the length is a multiple, the compiler uses vector instructions at -O2. */
static int32_t dot(const mc_vector *a, const mc_vector *b)
{
    int32_t sum = 0;
    size_t size = a->size / STRIDE * STRIDE;
    for (size_t i = 0; i < size; i++)
        sum += a->values[i] * b->values[i];
    return sum;
}

bool mc_vector_set(mc_vector *vector, mc_str floats)
{
    size_t dimensions = floats.len / sizeof(float);
    float largest = 0;

    for (size_t i = 0; i < dimensions; i++) {
        float value = fabsf(mc_float_at(floats, i));
        if (!isfinite(value))
            return false;
        largest = MAX(largest, value);
    }
    if (!isnormal(largest))
        return false;
    vector->size = (uint32_t)(mc_vector_size(floats) - sizeof *vector);
    memset(vector->values, 0, vector->size);
    for (size_t i = 0; i < dimensions; i++)
        vector->values[i] =
            (int8_t)((int)(mc_float_at(floats, i) / largest * INT8_MAX + 128.5f) - 128);
    vector->scale = 1 / sqrtf((float)dot(vector, vector));
    return true;
}

float mc_cosine(const mc_vector *a, const mc_vector *b)
{
    return (float)dot(a, b) * a->scale * b->scale;
}

typedef struct {
    uint32_t index;
    float side;
} point;

typedef struct {
    const mc_vector *const *vectors;
    mc_neighbours *neighbours;
    GRand *random;
} forest;

static void offer(mc_neighbours *list, uint32_t index, float cosine)
{
    size_t at = MC_NEIGHBOURS - 1;
    if (cosine <= list->cosine[at])
        return;
    for (size_t i = 0; i < MC_NEIGHBOURS; i++)
        if (list->index[i] == index)
            return;
    for (; at > 0 && list->cosine[at - 1] < cosine; at--) {
        list->cosine[at] = list->cosine[at - 1];
        list->index[at] = list->index[at - 1];
    }
    list->cosine[at] = cosine;
    list->index[at] = index;
}

static void compare(forest *f, uint32_t a, uint32_t b)
{
    float cosine = mc_cosine(f->vectors[a], f->vectors[b]);
    offer(&f->neighbours[a], b, cosine);
    offer(&f->neighbours[b], a, cosine);
}

static int compare_sides(const void *a, const void *b)
{
    const point *x = a, *y = b;
    if (x->side != y->side)
        return x->side < y->side ? -1 : 1;
    return MC_ORDER(x->index, y->index);
}

/* Halves the points by which of two of them they lean to, until few enough are left to compare. */
static void divide(forest *f, point *points, uint32_t count)
{
    if (mc_progress_cancelled())
        return;
    if (count <= LEAF) {
        mc_progress_add(count, NULL);
        for (uint32_t i = 0; i < count; i++)
            for (uint32_t j = 0; j < i; j++)
                compare(f, points[i].index, points[j].index);
        return;
    }
    const mc_vector *left = f->vectors[points[g_rand_int(f->random) % count].index];
    const mc_vector *right = f->vectors[points[g_rand_int(f->random) % count].index];
    for (uint32_t i = 0; i < count; i++) {
        const mc_vector *vector = f->vectors[points[i].index];
        points[i].side = mc_cosine(vector, left) - mc_cosine(vector, right);
    }
    qsort(points, count, sizeof *points, compare_sides);
    divide(f, points, count / 2);
    divide(f, points + count / 2, count - count / 2);
}

/* A neighbour's neighbours are likely neighbours too. */
static void widen(forest *f, uint32_t index)
{
    mc_neighbours own = f->neighbours[index];
    for (size_t i = 0; i < MC_NEIGHBOURS && own.index[i] != UINT32_MAX; i++) {
        mc_neighbours theirs = f->neighbours[own.index[i]];
        for (size_t j = 0; j < MC_NEIGHBOURS && theirs.index[j] != UINT32_MAX; j++)
            if (theirs.index[j] != index)
                compare(f, index, theirs.index[j]);
    }
}

mc_neighbours *mc_neighbours_find(const mc_vector *const *vectors, uint32_t count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree point *points = g_new(point, count);
    forest f = {vectors, g_new(mc_neighbours, count), random};

    for (uint32_t i = 0; i < count; i++) {
        points[i].index = i;
        for (size_t j = 0; j < MC_NEIGHBOURS; j++) {
            f.neighbours[i].index[j] = UINT32_MAX;
            f.neighbours[i].cosine[j] = -2;
        }
    }
    mc_progress_step((uint64_t)TREES * count, "comparing vectors");
    for (int tree = 0; tree < (count > LEAF ? TREES : 1); tree++)
        divide(&f, points, count);
    for (uint32_t i = 0; count > LEAF && i < count; i++)
        widen(&f, points[i].index);
    return f.neighbours;
}
