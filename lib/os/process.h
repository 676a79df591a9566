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

/* What is open at one moment, that of the first question. Finding that out is slow, so one serves
 * a whole pass over the stores. */
typedef struct mc_open_files mc_open_files;

mc_open_files *mc_open_files_new(void);
void mc_open_files_free(mc_open_files *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_open_files, mc_open_files_free)

/* An mc_process for each that has any of `paths` open, under whatever name, or a former file
 * of that path. */
GArray *mc_process_list_using(mc_open_files *files, const GPtrArray *paths);
