/* Which other processes have a store open. Without root, only one's own can be seen. */
#pragma once
#include "os/process.h"
#include "store/store.h"

/* Of mc_process. */
GArray *mc_processes_using(mc_open_files *files, const mc_store *store);

typedef enum {
    MC_HOLDERS_ANY,
    MC_HOLDERS_CURRENT, /* of a file that is there now */
    MC_HOLDERS_WRITING, /* those of them that can write to it */
    MC_HOLDERS_STALE,   /* of a file that has been replaced */
} mc_holders;

/* "python3 (pid 71), node (pid 80)"; NULL if there are none. */
char *mc_processes_name(const GArray *processes, mc_holders which);
char *mc_processes_describe(const mc_store *store, mc_holders which);

/* The same for all that hold a file at or below `path`, or a former one. */
char *mc_processes_describe_below(const char *path);
/* Those that write a file which a repair replaces. A database beside it is edited in place. */
char *mc_processes_describe_text_writers(mc_open_files *files, const mc_store *store);
