/* A view's rows, written by a job and mapped by the interface. Opening one costs the same however
 * many rows it has. */
#pragma once
#include "base/error.h"

#include <stdint.h>
#include <stdio.h>

typedef enum {
    MC_TONE_PLAIN,
    MC_TONE_BAD,
    MC_TONE_WARN,
    MC_TONE_GOOD,
    MC_TONE_HEADING, /* the cursor passes over such a row */
    MC_TONE_DIM,
} mc_tone;

/* What decides which keys apply. */
typedef enum {
    MC_ROW_STORE = 1 << 0,  /* its `point` is a store's name */
    MC_ROW_STORES = 1 << 1, /* it stands for the stores that have no row */
    MC_ROW_CHANGE = 1 << 2, /* its `point`, if it can be reverted, is a snapshot and then refs */
    MC_ROW_SIDES = 1 << 3,  /* a finding whose records are rivals, and so take no one verdict */
    MC_ROW_JUNK = 1 << 4,   /* a finding that can be tidied */
    MC_ROW_PAST = 1 << 5,   /* its record is not, or no longer so, in a store */
    /* The first row of the overview has those of the whole case. */
    MC_CASE_HAS_POISON = 1 << 6, /* or had */
    MC_CASE_TO_FREEZE = 1 << 7,
    MC_CASE_TO_THAW = 1 << 8,
    MC_CASE_TO_QUARANTINE = 1 << 9,
    MC_CASE_TO_WAIVE = 1 << 10,
    MC_CASE_TO_REINDEX = 1 << 11,
    MC_CASE_TO_FINISH = 1 << 12,
    MC_CASE_TO_UNDO = 1 << 13,
    MC_CASE_TO_SNAPSHOT = 1 << 14,
} mc_traits;

/* NULL is written as "", and never read. */
typedef struct {
    mc_tone tone;
    uint16_t traits;           /* mc_traits */
    const char *line, *detail; /* escaped already; `detail` may have several lines */
    const char *name;          /* the same for the same thing in every loading */
    const char *refs;          /* of its records, parted by spaces */
    /* A snapshot's number, a time or a backup's path; for a finding, its ids. See mc_traits too. */
    const char *point;
} mc_row;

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
