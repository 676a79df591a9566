/* The lines in which a forget reports. */
#include "case/forget/forget_private.h"

void mc_forget_note_once(GPtrArray *lines, char *line)
{
    if (g_ptr_array_find_with_equal_func(lines, line, g_str_equal, NULL))
        g_free(line);
    else
        g_ptr_array_add(lines, line);
}
