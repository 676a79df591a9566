#include "text/regex.h"

bool mc_regex_next(mc_regex *regex, mc_str text, size_t *offset, mc_str *match)
{
    if (g_once_init_enter(&regex->compiled)) {
        GRegex *made = g_regex_new(regex->expression, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
        g_assert(made);
        g_once_init_leave(&regex->compiled, GPOINTER_TO_SIZE(made));
    }
    g_autoptr(GMatchInfo) info = NULL;
    if (*offset >= text.len || !g_regex_match_full(GSIZE_TO_POINTER(regex->compiled), text.ptr,
                                                   (gssize)text.len, (gint)*offset, 0, &info, NULL))
        return false;

    gint start, end;
    g_match_info_fetch_pos(info, 0, &start, &end);
    *offset = (size_t)end;
    g_match_info_fetch_pos(info, g_match_info_get_match_count(info) - 1, &start, &end);
    *match = mc_str_between(text.ptr + start, text.ptr + end);
    return true;
}
