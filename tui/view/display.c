#include "tui/view/display.h"
#include "text/escape.h"
#include "tui/model/keys.h"
#include "tui/view/pane.h"

enum { LEAST_COLUMNS = 40, LEAST_LINES = 10, WIDE = 150, MOST_MESSAGE_LINES = 4 };

static const mmask_t PRESSES = BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED;

static SCREEN *terminal;

/* Where things were last drawn, for the mouse. */
static struct {
    mc_pane list, detail, tabs[MC_VIEW_LAST_TAB + 1];
} drawn;

static mc_pane rectangle(int y, int x, int height, int width)
{
    return (mc_pane){.y = y, .x = x, .height = height, .width = width};
}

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
    mousemask(PRESSES | BUTTON1_RELEASED, NULL);
    mouseinterval(0);
    if (color && start_color() == OK && use_default_colors() == OK) {
        init_pair(MC_TONE_BAD, COLOR_RED, -1);
        init_pair(MC_TONE_WARN, COLOR_YELLOW, -1);
        init_pair(MC_TONE_GOOD, COLOR_GREEN, -1);
        init_pair(MC_TONE_HEADING, COLOR_CYAN, -1);
    }
    return true;
}

void mc_display_close(void)
{
    endwin();
    delscreen(g_steal_pointer(&terminal));
}

static bool is_within(MEVENT event, mc_pane pane)
{
    return event.y >= pane.y && event.y < pane.y + pane.height && event.x >= pane.x &&
           event.x < pane.x + pane.width;
}

/* Events that arrive together, as a tap's press and release do, make one KEY_MOUSE. They are handed
 * out newest first. */
static MEVENT last_press(void)
{
    MEVENT press = {0};
    for (MEVENT event; getmouse(&event) == OK;)
        if (!press.bstate && event.bstate & PRESSES)
            press = event;
    return press;
}

static int mouse_key(void)
{
    MEVENT event = last_press();
    if (event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
        return (is_within(event, drawn.detail) ? MC_KEY_DETAIL_UP : MC_KEY_LIST_UP) +
               !(event.bstate & BUTTON4_PRESSED);
    if (!(event.bstate & BUTTON1_PRESSED))
        return MC_KEY_OTHER;
    for (int tab = 0; tab <= MC_VIEW_LAST_TAB; tab++)
        if (is_within(event, drawn.tabs[tab]))
            return MC_KEY_TAB + tab;
    return is_within(event, drawn.list) ? MC_KEY_ROW + event.y - drawn.list.y : MC_KEY_OTHER;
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
    if (status == KEY_CODE_YES && key == KEY_MOUSE)
        return mouse_key();
    for (size_t i = 0; status == KEY_CODE_YES && i < G_N_ELEMENTS(named); i++) {
        if (named[i][0] == (int)key)
            return named[i][1];
    }
    return status == ERR ? 0 : MC_KEY_OTHER;
}

/* The views' names, with the open one in brackets. The first `cuts` of these are made to them, and
 * past those only their numbers are left. */
static const struct {
    mc_view view;
    const char *name;
} short_names[] = {{MC_VIEW_QUARANTINE, "Quar"}, {MC_VIEW_TIMELINE, "Time"},
                   {MC_VIEW_OVERVIEW, "Over"},   {MC_VIEW_BACKUPS, "Back"},
                   {MC_VIEW_LEDGER, "Ledg"},     {MC_VIEW_REVIEW, "Rev"}};

static void put_tabs(GString *title, mc_view open, size_t cuts)
{
    g_string_assign(title, COLS >= 110 ? " memcase " : "");
    for (mc_view tab = 0; tab <= MC_VIEW_LAST_TAB; tab++) {
        const char *name =
            tab == open || cuts <= G_N_ELEMENTS(short_names) ? mc_view_title(tab) : "";
        for (size_t i = 0; *name && tab != open && i < cuts; i++)
            name = short_names[i].view == tab ? short_names[i].name : name;
        int x = (int)title->len;
        const char *gap = tab == open ? "[" : tab == open + 1 && COLS < 110 ? "" : " ";
        g_string_append_printf(title, "%s%d%s%s%s", gap, tab + 1, *name ? " " : "", name,
                               tab == open   ? "]"
                               : COLS >= 110 ? " "
                                             : "");
        drawn.tabs[tab] = rectangle(0, x, 1, (int)title->len - x);
    }
}

/* The tabs, or the way to a view that was opened over them. */
static void draw_title(const mc_model *model)
{
    mc_view view = mc_model_view(model);
    g_autoptr(GString) title = g_string_new(" memcase ");
    for (size_t cuts = 0; view <= MC_VIEW_LAST_TAB && cuts <= G_N_ELEMENTS(short_names) + 1;
         cuts++) {
        put_tabs(title, view, cuts);
        if ((int)title->len <= COLS)
            break;
    }
    for (int i = model->depth > 2; view > MC_VIEW_LAST_TAB && i < model->depth; i++)
        g_string_append_printf(title, i + 1 < model->depth ? " %s >" : " [%s]",
                               mc_view_title(model->stack[i]));
    mc_pane_line(rectangle(0, 0, 1, COLS), 0, A_REVERSE, title->str);
}

static void draw_list(mc_model *model, mc_pane pane)
{
    mc_panel *panel = mc_model_panel(model);
    if (*panel->heading) {
        mc_pane_line(rectangle(pane.y, 2, 1, pane.width - 2), 0, mc_tone_style(MC_TONE_HEADING),
                     panel->heading);
        pane = rectangle(pane.y + 1, 0, pane.height - 1, pane.width);
    }
    drawn.list = pane;
    panel->height = MAX(pane.height, 1);
    mc_panel_move(panel, 0);
    mc_pane lines = {.y = pane.y, .x = 2, .width = pane.width - 2, .sought = model->sought};
    for (int i = panel->top; i < MIN(mc_panel_count(panel), panel->top + pane.height); i++) {
        mc_row row = mc_panel_row(panel, i);
        bool selected = i == panel->cursor;
        attr_t style = mc_tone_style(row.tone);
        if (selected)
            style = (style & ~A_DIM) | (panel->in_detail ? A_UNDERLINE : A_REVERSE);
        char margin[] = {selected ? '>' : ' ',
                         g_hash_table_contains(panel->marked, row.name) ? '*' : ' ', 0};
        mc_pane_line(rectangle(pane.y, 0, 1, 2), i - panel->top, style, margin);
        mc_pane_line(lines, i - panel->top, style, row.line);
        if (mc_model_view(model) == MC_VIEW_FINDINGS && g_strcmp0(row.name, model->alert) == 0)
            mc_model_drop_alert(model);
    }
}

/* The most lines that a list takes above its detail. */
static int list_room(int height, mc_view view)
{
    return MAX(
        view == MC_VIEW_FINDINGS || view == MC_VIEW_REVIEW ? height * 9 / 20 : height * 3 / 5, 2);
}

static int list_height(mc_model *model, mc_pane body)
{
    const mc_panel *panel = mc_model_panel(model);
    int heading = *panel->heading != 0;
    int rows = panel->in_detail ? heading + 3 : list_room(body.height, mc_model_view(model));
    /* In an incident, the answers about it matter more than the list. */
    mc_row row = mc_panel_current(panel);
    if (row.traits & MC_CASE_HAS_POISON)
        rows = MIN(
            rows, MAX(body.height - 1 - mc_wrapped_height(row.detail, body.width, body.height), 1));
    return MIN(MIN(rows, heading + mc_panel_count(panel)), body.height - 2);
}

/* Returns whether the detail goes on below. */
static bool draw_body(mc_model *model, mc_pane body)
{
    mc_panel *panel = mc_model_panel(model);
    bool is_page = mc_view_is_page(mc_model_view(model));
    mc_pane detail = rectangle(body.y, 1, body.height, body.width - 1);
    if (!mc_panel_count(panel)) {
        const char *why = panel->filter ? "No row has those words. Press f to change them."
                          : mc_model_is_busy(model) ? "Reading..."
                          : panel->grid             ? panel->empty
                                        : "This could not be read. Press R to try again.";
        return mc_pane_text(rectangle(body.y + 1, 2, body.height - 1, body.width - 4), why,
                            &(int){0});
    }
    if (!is_page && body.width >= WIDE) {
        int left = body.width * 5 / 8;
        draw_list(model, rectangle(body.y, 0, body.height, left));
        mvvline(body.y, left, ACS_VLINE, body.height);
        detail = rectangle(body.y, left + 2, body.height, body.width - left - 2);
    } else if (!is_page) {
        int rows = list_height(model, body);
        draw_list(model, rectangle(body.y, 0, rows, body.width));
        mvhline(body.y + rows, 0, ACS_HLINE, body.width);
        detail = rectangle(body.y + rows + 1, 0, body.height - rows - 1, body.width);
    }
    const char *text = mc_panel_current(panel).detail;
    detail.sought = model->sought;
    detail.breaks = !is_page;
    drawn.detail = detail;
    panel->detail_height = detail.height;
    if (panel->seek && model->sought)
        panel->scroll = mc_pane_find(detail, text, panel->scroll, panel->seek);
    panel->seek = 0;
    return mc_pane_text(detail, text, &panel->scroll);
}

static bool draw_body_and_alert(mc_model *model, mc_pane body)
{
    bool had_alert = model->alert && body.height > LEAST_LINES / 2;
    bool more = draw_body(model, rectangle(body.y + had_alert, 0, body.height - had_alert, COLS));
    if (had_alert && model->alert) {
        g_autoptr(GString) line = g_string_new("! New finding, key 2: ");
        for (const char *at = model->alert_line; *at; at++)
            if (strncmp(at, "   ", 3) != 0)
                g_string_append_c(line, *at);
        mc_pane_line(body, 0, mc_tone_style(MC_TONE_BAD) | A_BOLD, line->str);
    } else if (had_alert) {
        /* The list has turned out to show it. */
        for (int row = 0; row < body.height; row++)
            mc_pane_line(body, row, A_NORMAL, "");
        more = draw_body(model, body);
    }
    return more;
}

static void draw_prompt(const mc_model *model, mc_pane line)
{
    g_autofree char *typed = mc_escape(mc_str_of_string(model->prompt.text));
    const char *label = model->prompt.label ?: "Go ahead? [y/N] ",
               *shown = model->prompt.label ? typed : "";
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
    mc_view view = mc_model_view(model);
    if (!mc_view_is_page(view) && view != MC_VIEW_OVERVIEW && mc_panel_count(panel))
        g_string_printf(status, "%d of %d  ", panel->cursor + 1, mc_panel_count(panel));
    int below = mc_panel_count(panel) - panel->top - panel->height;
    if (view == MC_VIEW_OVERVIEW && below > 0)
        g_string_append(status, "the list goes on  ");
    if (g_hash_table_size(panel->marked))
        g_string_append_printf(status, "%u marked  ", g_hash_table_size(panel->marked));
    if (panel->filter)
        g_string_append(status, "filtered  ");
    g_string_append(status, more ? "more below  " : "");
    g_string_append(status, model->options.read_only ? "read-only  " : "");
    if (mc_model_is_busy(model))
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
    memset(&drawn, 0, sizeof drawn);
    model->columns = COLS;
    model->rows = COLS >= WIDE ? LINES - 3 : list_room(LINES - 3, MC_VIEW_OVERVIEW);
    bool asking = model->prompt.label || model->reason;
    if (COLS < LEAST_COLUMNS || LINES < LEAST_LINES) {
        mc_pane_text(rectangle(0, 0, LINES, MAX(COLS, 4)),
                     "The window is too small: memcase needs 40 by 10.", &(int){0});
        refresh();
        return;
    }
    int message = model->message ? mc_wrapped_height(model->message, COLS, MOST_MESSAGE_LINES) : 0;
    draw_title(model);
    bool more = draw_body_and_alert(model, rectangle(1, 0, LINES - 3 - message, COLS));
    if (message) {
        mc_pane_text(rectangle(LINES - 2 - message, 0, message, COLS), model->message, &(int){0});
        for (int row = 0; row < message; row++)
            mvchgat(LINES - 2 - message + row, 0, -1, A_BOLD,
                    COLOR_PAIRS > 0 ? (short)(model->message_tone % MC_TONE_DIM) : 0, NULL);
    }
    g_autofree char *bar = mc_keys_bar(model, (size_t)COLS);
    g_autofree char *keys = g_strconcat(bar, asking && more ? "  (more below)" : "", NULL);
    mc_pane_line(rectangle(LINES - 1, 0, 1, COLS), 0, A_REVERSE, keys);
    mc_pane status = rectangle(LINES - 2, 0, 1, COLS);
    if (asking)
        draw_prompt(model, status);
    else
        draw_status(model, status, more);
    curs_set(asking);
    refresh();
}
