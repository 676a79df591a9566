#include "tui/view/display.h"
#include "text/escape.h"
#include "tui/model/keys.h"
#include "tui/view/pane.h"

enum { LEAST_COLUMNS = 40, LEAST_LINES = 10, WIDE = 150, MOST_MESSAGE_LINES = 4 };

static SCREEN *terminal;

bool mc_display_open(bool color, GError **error)
{
    if (!(terminal = newterm(NULL, stdout, stdin)) || !tigetstr("cup")) {
        if (terminal)
            mc_display_close();
        return mc_fail(error, MC_ERROR_USAGE,
                       "tui needs a terminal that can move its cursor; set TERM");
    }
    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(25);
    if (color && start_color() == OK && use_default_colors() == OK) {
        init_pair(MC_TONE_BAD, COLOR_RED, -1);
        init_pair(MC_TONE_WARN, COLOR_YELLOW, -1);
        init_pair(MC_TONE_GOOD, COLOR_GREEN, -1);
    }
    return true;
}

void mc_display_close(void)
{
    endwin();
    delscreen(g_steal_pointer(&terminal));
}

int mc_display_key(void)
{
    static const int named[][2] = {{KEY_UP, MC_KEY_UP},           {KEY_DOWN, MC_KEY_DOWN},
                                   {KEY_PPAGE, MC_KEY_PAGE_UP},   {KEY_NPAGE, MC_KEY_PAGE_DOWN},
                                   {KEY_HOME, MC_KEY_HOME},       {KEY_END, MC_KEY_END},
                                   {KEY_BACKSPACE, MC_KEY_ERASE}, {KEY_ENTER, '\n'}};
    wint_t key;
    int status = get_wch(&key);
    if (status == OK)
        return key == 127 || key == '\b' ? MC_KEY_ERASE : key ? (int)key : MC_KEY_OTHER;
    for (size_t i = 0; status == KEY_CODE_YES && i < G_N_ELEMENTS(named); i++) {
        if (named[i][0] == (int)key)
            return named[i][1];
    }
    return status == ERR ? 0 : MC_KEY_OTHER;
}

/* The views' names, as far as there is room, with the open one in brackets; or the way to a view
 * that was opened over them. */
static void draw_title(const mc_model *model)
{
    static const char *const short_titles[] = {"Over", "Findings", "Review", "Trace",
                                               "Time", "Backups",  "Quar",   "Ledger"};
    mc_view view = mc_model_view(model);
    g_autoptr(GString) title =
        g_string_new(COLS >= 110 || view > MC_VIEW_LEDGER ? " memcase " : "");
    for (mc_view tab = 0; view <= MC_VIEW_LEDGER && tab <= MC_VIEW_LEDGER; tab++) {
        const char *name = tab == view || COLS >= 100 ? mc_view_title(tab)
                           : COLS >= 80               ? short_titles[tab]
                                                      : "";
        g_string_append_printf(title, tab == view ? "[%d %s]" : " %d %s ", tab + 1, name);
        g_string_truncate(title, title->len - (tab != view && COLS < 100));
    }
    for (int i = model->depth > 2; view > MC_VIEW_LEDGER && i < model->depth; i++)
        g_string_append_printf(title, i + 1 < model->depth ? " %s >" : " [%s]",
                               mc_view_title(model->stack[i]));
    mc_pane_line((mc_pane){0, 0, 1, COLS}, 0, A_REVERSE, title->str);
}

static void draw_list(mc_panel *panel, mc_pane pane)
{
    panel->height = pane.height;
    mc_panel_move(panel, 0);
    for (int i = panel->top; i < MIN(mc_panel_count(panel), panel->top + pane.height); i++) {
        mc_row row = mc_panel_row(panel, i);
        bool selected = i == panel->cursor;
        attr_t style = !selected          ? mc_tone_style(row.tone)
                       : panel->in_detail ? A_UNDERLINE
                                          : A_REVERSE;
        char margin[] = {selected ? '>' : ' ',
                         g_hash_table_contains(panel->marked, row.name) ? '*' : ' ', 0};
        mc_pane_line((mc_pane){pane.y, pane.x, 1, 2}, i - panel->top, style, margin);
        mc_pane_line((mc_pane){pane.y, pane.x + 2, 1, pane.width - 2}, i - panel->top, style,
                     row.line);
    }
}

/* Returns whether the detail goes on below. */
static bool draw_body(mc_model *model, mc_pane body)
{
    mc_panel *panel = mc_model_panel(model);
    mc_pane detail = body;
    if (!mc_panel_count(panel)) {
        bool busy = model->stale || model->jobs[MC_JOB_LOAD] || mc_model_pending(model);
        const char *why = panel->filter ? "No row has those words. Press f to change them."
                          : busy        ? "Reading..."
                          : panel->grid ? panel->empty
                                        : "This could not be read. Press R to try again.";
        return mc_pane_text((mc_pane){body.y + 1, 2, body.height - 1, body.width - 4}, why,
                            &(int){0});
    }
    if (mc_view_is_page(mc_model_view(model))) {
        detail = (mc_pane){body.y, 1, body.height, body.width - 1};
    } else if (body.width >= WIDE) {
        int half = body.width / 2;
        draw_list(panel, (mc_pane){body.y, 0, body.height, half});
        mvvline(body.y, half, ACS_VLINE, body.height);
        detail = (mc_pane){body.y, half + 2, body.height, body.width - half - 2};
    } else {
        int rows = MIN(mc_panel_count(panel), panel->in_detail ? 3 : body.height * 9 / 20);
        draw_list(panel, (mc_pane){body.y, 0, rows, body.width});
        mvhline(body.y + rows, 0, ACS_HLINE, body.width);
        detail = (mc_pane){body.y + rows + 1, 0, body.height - rows - 1, body.width};
    }
    panel->detail_height = detail.height;
    return mc_pane_text(detail, mc_panel_current(panel).detail, &panel->scroll);
}

static void draw_prompt(const mc_model *model, mc_pane line)
{
    g_autofree char *typed = mc_escape(mc_str_of_string(model->prompt.text));
    const char *label = model->reason ? "Go ahead? [y/N] " : model->prompt.label,
               *shown = model->reason ? "" : typed;
    while (*shown && mc_wrapped_height(shown, MAX(line.width - (int)strlen(label) - 1, 8), 2) > 1)
        shown = g_utf8_next_char(shown);
    g_autofree char *text = g_strconcat(label, shown, NULL);
    int used = mc_pane_line(line, 0, A_BOLD, text);
    move(line.y, MIN(used, line.width - 1));
}

static void draw_status(mc_model *model, mc_pane line, bool more)
{
    const mc_panel *panel = mc_model_panel(model);
    g_autoptr(GString) status = g_string_new(NULL);
    if (!mc_view_is_page(mc_model_view(model)) && mc_panel_count(panel))
        g_string_printf(status, "%d of %d  ", panel->cursor + 1, mc_panel_count(panel));
    if (g_hash_table_size(panel->marked))
        g_string_append_printf(status, "%u marked  ", g_hash_table_size(panel->marked));
    if (panel->filter)
        g_string_append(status, "filtered  ");
    g_string_append(status, more ? "more below  " : "");
    g_string_append(status, model->options.read_only ? "read-only  " : "");
    if (model->jobs[MC_JOB_ACTION] || model->jobs[MC_JOB_LOAD] || mc_model_pending(model) ||
        model->stale)
        g_string_append_printf(
            status, "working %c %s%s", "|/-\\"[g_get_monotonic_time() / 250000 % 4],
            model -> jobs[MC_JOB_ACTION] &&
                         mc_model_pending(model) -> task != MC_DO_MARK ? "(Esc cancels) " : "",
            model->progress ? model->progress : "");
    mc_pane_line(line, 0, A_DIM, status->str);
}

void mc_display_draw(mc_model *model)
{
    erase();
    model->columns = COLS;
    bool asking = model->prompt.label || model->reason;
    if (COLS < LEAST_COLUMNS || LINES < LEAST_LINES) {
        mc_pane_text((mc_pane){0, 0, LINES, MAX(COLS, 4)},
                     "The window is too small: memcase needs 40 by 10.", &(int){0});
        refresh();
        return;
    }
    int message = model->message ? mc_wrapped_height(model->message, COLS, MOST_MESSAGE_LINES) : 0;
    draw_title(model);
    bool more = draw_body(model, (mc_pane){1, 0, LINES - 3 - message, COLS});
    if (message) {
        mc_pane_text((mc_pane){LINES - 2 - message, 0, message, COLS}, model->message, &(int){0});
        for (int row = 0; row < message; row++)
            mvchgat(LINES - 2 - message + row, 0, -1, A_BOLD,
                    COLOR_PAIRS > 0 ? (short)(model->message_tone % MC_TONE_DIM) : 0, NULL);
    }
    g_autofree char *bar = mc_keys_bar(model, (size_t)COLS);
    g_autofree char *keys = g_strconcat(bar, asking && more ? "  (more below)" : "", NULL);
    mc_pane_line((mc_pane){LINES - 1, 0, 1, COLS}, 0, A_REVERSE, keys);
    mc_pane status = {LINES - 2, 0, 1, COLS};
    if (asking)
        draw_prompt(model, status);
    else
        draw_status(model, status, more);
    curs_set(asking);
    refresh();
}
