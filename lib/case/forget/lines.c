/* The lines in which a forget reports. */
#include "case/forget/forget_private.h"

void mc_forget_note_once(mc_forgetting *job, GPtrArray *lines, char *line)
{
    if (g_hash_table_contains(job->noted, line)) {
        g_free(line);
        return;
    }
    g_hash_table_add(job->noted, line);
    g_ptr_array_add(lines, line);
}
