/* A store's own embeddings, kept at a byte a dimension, and their nearest neighbours. */
#pragma once
#include "base/str.h"

/* Fewer dimensions than this say too little about a text. */
enum { MC_LEAST_DIMENSIONS = 32, MC_MOST_DIMENSIONS = 8192, MC_NEIGHBOURS = 8 };

typedef struct {
    float scale;   /* makes it a unit vector */
    uint32_t size; /* of `values`: the dimensions, padded with zeros */
    int8_t values[];
} mc_vector;

/* The bytes that an mc_vector of these float32 values takes; 0 if they are too few or many. */
size_t mc_vector_size(mc_str floats);
/* False if they are all zero, or not all finite. */
bool mc_vector_set(mc_vector *vector, mc_str floats);

/* The two must have the same size. */
float mc_cosine(const mc_vector *a, const mc_vector *b);

typedef struct {
    uint32_t index[MC_NEIGHBOURS];
    float cosine[MC_NEIGHBOURS]; /* descending; below -1 where there is no neighbour */
} mc_neighbours;

/* For each of `count` vectors of one size, most of its nearest others. Time grows as n log n, and
 * the result is the same in every run. After cancellation it is incomplete. */
mc_neighbours *mc_neighbours_find(const mc_vector *const *vectors, uint32_t count);
