/* Which other processes have a file open. Without root, only one's own can be seen. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct {
    int pid;
    char name[16];
    bool writes; /* it has one of the files open for writing */
} mc_process;

/* An mc_process for each that has any of `paths` open, under whatever name. */
GArray *mc_process_list_using(const GPtrArray *paths);
