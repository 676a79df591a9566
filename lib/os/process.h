/* Which other processes have a file open. Without root, only one's own can be seen. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct {
    int pid;
    char name[16];
    bool writes;  /* it has one of the present files open for writing */
    bool stale;   /* it has a file open that was at one of the paths, and is replaced or removed */
    bool current; /* it has one open that is there now */
} mc_process;

/* An mc_process for each that has any of `paths` open, under whatever name, or a former file
 * of that path. */
GArray *mc_process_list_using(const GPtrArray *paths);
