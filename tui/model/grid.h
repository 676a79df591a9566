/* A view's rows, written by a job and mapped by the interface. Opening one costs the same however
 * many rows it has. */
#pragma once
#include "base/error.h"

#include <stdint.h>
#include <stdio.h>

typedef enum { MC_TONE_PLAIN, MC_TONE_BAD, MC_TONE_WARN, MC_TONE_GOOD, MC_TONE_DIM } mc_tone;

/* NULL is written as "", and never read. */
typedef struct {
    mc_tone tone;
    const char *line, *detail; /* escaped already; `detail` may have several lines */
    const char *name;          /* the same for the same thing in every loading */
    const char *refs;          /* of its records, parted by spaces */
    const char *point;         /* in time: a snapshot's number, a time, or a backup's path */
} mc_row;

/* The `point` of a finding whose records are rivals, and so take no one verdict. */
#define MC_POINT_SIDES "sides"

typedef struct {
    FILE *file;
    uint64_t start;
    GArray *offsets;
    uint64_t size; /* so far */
} mc_grid_writer;

mc_grid_writer mc_grid_begin(FILE *file);
void mc_grid_add(mc_grid_writer *writer, mc_row row);
/* Returns its size. */
uint64_t mc_grid_end(mc_grid_writer *writer);

typedef struct mc_grid mc_grid;

/* NULL if it cannot be mapped. */
mc_grid *mc_grid_map(int fd, uint64_t start, uint64_t size);
void mc_grid_free(mc_grid *rows);

/* Takes NULL. */
int mc_grid_count(const mc_grid *rows);
mc_row mc_grid_at(const mc_grid *rows, int index);
