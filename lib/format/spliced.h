/* A range of a file of any size, read with some of its bytes replaced. */
#pragma once
#include "os/file.h"

typedef struct {
    uint64_t start, end;
    mc_str text;
} mc_spliced_part;

typedef struct {
    int fd;
    uint64_t offset, end;
    const mc_spliced_part *parts; /* within that range, in order, and not overlapping */
    size_t count;
    char buffer[65536];
} mc_spliced;

/* Lends the next bytes until it is called again; none at the end. */
bool mc_spliced_next(mc_spliced *range, mc_str *bytes, GError **error);
