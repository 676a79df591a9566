#include "tui/model/panel.h"

#include <string.h>

enum { FURTHEST_SCROLL = 1 << 24 };

void mc_panel_init(mc_panel *panel)
{
    *panel = (mc_panel){.marked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        .hidden = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        .height = 1};
}

void mc_panel_clear(mc_panel *panel)
{
    mc_grid_free(panel->grid);
    g_free(panel->empty);
    g_free(panel->heading);
    g_free(panel->filter);
    g_clear_pointer(&panel->shown, g_array_unref);
    g_hash_table_unref(panel->marked);
    g_hash_table_unref(panel->hidden);
}

int mc_panel_count(const mc_panel *panel)
{
    return panel->shown ? (int)panel->shown->len : mc_grid_count(panel->grid);
}

mc_row mc_panel_row(const mc_panel *panel, int index)
{
    return mc_grid_at(panel->grid, panel->shown ? g_array_index(panel->shown, int, index) : index);
}

mc_row mc_panel_current(const mc_panel *panel)
{
    return mc_panel_count(panel)
               ? mc_panel_row(panel, panel->cursor)
               : (mc_row){.line = "", .detail = "", .name = "", .refs = "", .point = ""};
}

static bool is_heading(const mc_panel *panel, int index)
{
    return index >= 0 && index < mc_panel_count(panel) &&
           mc_panel_row(panel, index).tone == MC_TONE_HEADING;
}

/* No row is scrolled off while there is room for it. */
static void place_cursor(mc_panel *panel, int cursor)
{
    int count = mc_panel_count(panel), step = cursor < panel->cursor ? -1 : 1;
    cursor = CLAMP(cursor, 0, MAX(count - 1, 0));
    while (is_heading(panel, cursor))
        cursor += step;
    if (cursor < 0 || cursor >= count)
        for (cursor -= step; is_heading(panel, cursor);)
            cursor -= step;
    panel->cursor = CLAMP(cursor, 0, MAX(count - 1, 0));
    int highest = panel->cursor - (panel->height > 1 && is_heading(panel, panel->cursor - 1));
    panel->top = MIN(panel->top, MAX(count - panel->height, 0));
    panel->top = CLAMP(panel->top, MAX(panel->cursor - panel->height + 1, 0), highest);
}

bool mc_panel_go_to(mc_panel *panel, int index)
{
    if (index >= mc_panel_count(panel) || is_heading(panel, index))
        return false;
    panel->scroll = index == panel->cursor ? panel->scroll : 0;
    place_cursor(panel, index);
    return true;
}

bool mc_panel_go_to_name(mc_panel *panel, const char *name)
{
    for (int i = 0; i < mc_panel_count(panel); i++) {
        if (strcmp(mc_panel_row(panel, i).name, name) == 0) {
            place_cursor(panel, i);
            return true;
        }
    }
    return false;
}

static bool has(mc_row row, const char *text)
{
    return row.tone != MC_TONE_HEADING &&
           (strcasestr(row.line, text) || strcasestr(row.detail, text));
}

static void choose_rows(mc_panel *panel, const char *selected)
{
    g_clear_pointer(&panel->shown, g_array_unref);
    g_auto(GStrv) words = g_strsplit(panel->filter ? panel->filter : "", " ", -1);
    if (panel->filter || g_hash_table_size(panel->hidden))
        panel->shown = g_array_new(FALSE, FALSE, sizeof(int));
    for (int i = 0; panel->shown && i < mc_grid_count(panel->grid); i++) {
        mc_row row = mc_grid_at(panel->grid, i);
        bool passes = !g_hash_table_contains(panel->hidden, row.name);
        for (char **word = words; passes && *word; word++)
            passes = has(row, *word);
        if (passes)
            g_array_append_val(panel->shown, i);
    }
    place_cursor(panel, panel->cursor);
    if (*selected && strcmp(mc_panel_current(panel).name, selected) != 0 &&
        !mc_panel_go_to_name(panel, selected))
        panel->scroll = 0;
}

void mc_panel_set(mc_panel *panel, mc_grid *grid, const char *heading, const char *empty)
{
    g_autofree char *selected = g_strdup(mc_panel_current(panel).name);
    mc_grid_free(panel->grid);
    panel->grid = grid;
    g_free(panel->empty);
    panel->empty = g_strdup(empty);
    g_free(panel->heading);
    panel->heading = g_strdup(heading);
    choose_rows(panel, selected);
}

void mc_panel_filter(mc_panel *panel, const char *words)
{
    g_free(panel->filter);
    panel->filter = *words ? g_strdup(words) : NULL;
    g_hash_table_remove_all(panel->marked);
    choose_rows(panel, mc_panel_current(panel).name);
}

void mc_panel_hide(mc_panel *panel, const char *name)
{
    g_hash_table_add(panel->hidden, g_strdup(name));
    panel->scroll = 0;
    choose_rows(panel, "");
}

GArray *mc_panel_chosen(const mc_panel *panel)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(mc_row));
    for (int i = 0; g_hash_table_size(panel->marked) && i < mc_panel_count(panel); i++) {
        mc_row row = mc_panel_row(panel, i);
        if (g_hash_table_contains(panel->marked, row.name))
            g_array_append_val(rows, row);
    }
    if (!rows->len && mc_panel_count(panel)) {
        mc_row row = mc_panel_current(panel);
        g_array_append_val(rows, row);
    }
    return rows;
}

void mc_panel_move(mc_panel *panel, int delta)
{
    delta = CLAMP(delta, -FURTHEST_SCROLL, FURTHEST_SCROLL);
    int before = panel->cursor;
    if (panel->in_detail)
        panel->scroll = CLAMP(panel->scroll + delta, 0, FURTHEST_SCROLL);
    place_cursor(panel, panel->cursor + (panel->in_detail ? 0 : delta));
    if (panel->cursor != before)
        panel->scroll = 0;
}

void mc_panel_toggle_mark(mc_panel *panel)
{
    const char *name = mc_panel_current(panel).name;
    if (*name && !g_hash_table_remove(panel->marked, name))
        g_hash_table_add(panel->marked, g_strdup(name));
    if (!panel->in_detail)
        mc_panel_move(panel, 1);
}

bool mc_panel_search(mc_panel *panel, const char *text, int step)
{
    int count = mc_panel_count(panel);
    for (int distance = 1; distance <= count; distance++) {
        int index = (panel->cursor + step * distance + count) % count;
        if (has(mc_panel_row(panel, index), text)) {
            place_cursor(panel, index);
            panel->scroll = 0;
            return true;
        }
    }
    return false;
}
