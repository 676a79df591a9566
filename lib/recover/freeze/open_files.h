/* Which other processes have a store open. Without root, only one's own can be seen. */
#pragma once
#include "os/process.h"
#include "store/store.h"

/* Of mc_process. */
GArray *mc_processes_using(const mc_store *store);

/* "python3 (pid 71), node (pid 80)"; NULL if there are none. */
char *mc_processes_describe(const mc_store *store, bool writers_only);
