/* Which other processes have a store open. Without root, only one's own can be seen. */
#pragma once
#include "store/store.h"

typedef struct {
    int pid;
    char name[16];
    bool writes; /* it has a file open for writing */
} mc_process;

/* Of mc_process. */
GArray *mc_processes_using(const mc_store *store);

/* "python3 (pid 71), node (pid 80)"; NULL if there are none. */
char *mc_processes_describe(const mc_store *store, bool writers_only);
