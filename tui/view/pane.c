#include "tui/view/pane.h"

#include <string.h>
#include <wchar.h>

enum { FURTHEST_HANG = 26, LEAST_HANG = 2 };

attr_t mc_tone_style(mc_tone tone)
{
    if (tone == MC_TONE_PLAIN || tone == MC_TONE_DIM)
        return tone == MC_TONE_DIM ? A_DIM : A_NORMAL;
    if (tone == MC_TONE_HEADING)
        return A_BOLD | (COLOR_PAIRS > 0 ? (attr_t)COLOR_PAIR((int)tone) : 0);
    return COLOR_PAIRS > 0       ? (attr_t)COLOR_PAIR((int)tone)
           : tone == MC_TONE_BAD ? A_BOLD
                                 : A_NORMAL;
}

/* Where the most of a line ends that fits in `*cells`, which becomes what that takes. A mark has
 * no width, so it always stays with its base. */
static const char *fit(const char *text, int *cells)
{
    int used = 0;
    for (; *text && *text != '\n'; text = g_utf8_next_char(text)) {
        int width = (uint8_t)*text < 0x80 ? 1 : wcwidth((wchar_t)g_utf8_get_char(text));
        if (used + ABS(width) > *cells)
            break;
        used += ABS(width);
    }
    *cells = used;
    return text;
}

static void draw(const char *text, const char *end, attr_t style)
{
    attr_set(style, (short)PAIR_NUMBER((int)style), NULL);
    for (; text < end; text = g_utf8_next_char(text)) {
        wchar_t c = (wchar_t)g_utf8_get_char(text);
        addnwstr(wcwidth(c) < 0 ? L"?" : &c, 1);
    }
    standend();
}

/* Turns round the colours of what is sought in a piece of text that was drawn from (y, x). */
static void highlight(const char *sought, const char *start, const char *end, int y, int x,
                      attr_t style)
{
    size_t length = sought ? strlen(sought) : 0;
    for (const char *at = start; length && at < end; at = g_utf8_next_char(at)) {
        if (g_ascii_strncasecmp(at, sought, length) != 0)
            continue;
        g_autofree char *before = g_strndup(start, (size_t)(at - start));
        g_autofree char *found = g_strndup(at, MIN(length, (size_t)(end - at)));
        int offset = G_MAXINT / 2, cells = G_MAXINT / 2;
        fit(before, &offset);
        fit(found, &cells);
        mvchgat(y, x + offset, cells, (style & A_REVERSE ? A_UNDERLINE : A_REVERSE) | A_BOLD,
                COLOR_PAIRS > 0 ? MC_TONE_WARN : 0, NULL);
    }
}

int mc_pane_line(mc_pane pane, int row, attr_t style, const char *text)
{
    int cells = pane.width;
    const char *end = fit(text, &cells);
    bool cut = *end && *end != '\n';
    if (cut) {
        cells = pane.width - 1;
        end = fit(text, &cells);
    }
    move(pane.y + row, pane.x);
    draw(text, end, style);
    for (int x = cells; x < pane.width; x++)
        mvaddch(pane.y + row, pane.x + x, ' ' | style);
    highlight(pane.sought, text, end, pane.y + row, pane.x, style);
    if (cut)
        mvaddch(pane.y + row, pane.x + pane.width - 1, '>' | style);
    return cells;
}

typedef struct {
    const char *next; /* NULL at the end */
    int width, hang;
    bool continued, breaks;
} wrapping;

static int hang_of(const char *line, int width)
{
    int cells = MIN(FURTHEST_HANG, width / 3);
    const char *gap = memmem(line, (size_t)(fit(line, &cells) - line), "  ", 2);
    int hang = gap ? (int)(gap - line) + (int)strspn(gap, " ") : 0;
    return hang <= MIN(FURTHEST_HANG, width / 3) ? hang : 0;
}

/* Where an escaped line feed starts, up to `end`; or NULL. Moves `end` off the middle of one, or of
 * a doubled backslash, whose second half would pass for the start of one. */
static const char *find_break(const char *start, const char **end)
{
    for (const char *at = start; at <= *end && *at; at++) {
        if (*at != '\\')
            continue;
        if (at[1] == 'n')
            return at;
        if (at[1] == '\\' && ++at == *end && at - 1 > start)
            *end = at - 1;
    }
    return NULL;
}

/* Gives the next wrapped line and its indentation. */
static bool wrap(wrapping *w, const char **start, const char **end, int *indent)
{
    if (!w->next || !*w->next)
        return false;
    if (!w->continued)
        w->hang = hang_of(w->next, w->width);
    *indent = w->continued ? w->hang : 0;
    int cells = w->width - *indent;
    *start = w->next;
    *end = fit(*start, &cells);
    const char *feed = w->breaks ? find_break(*start, end) : NULL;
    if (feed) {
        *end = feed;
        w->next = feed + 2;
        w->hang = MAX(w->hang, LEAST_HANG);
        return (w->continued = true);
    }
    w->continued = **end && **end != '\n';
    const char *space = w->continued ? memrchr(*start, ' ', (size_t)(*end - *start) + 1) : NULL;
    if (space && space - *start > (*end - *start) / 2)
        *end = space;
    w->next = *end + (**end == ' ' || **end == '\n');
    return true;
}

static int height_of(wrapping w, int most)
{
    const char *start, *end;
    int height = 0;
    for (int indent; height < most && wrap(&w, &start, &end, &indent);)
        height++;
    return height;
}

int mc_wrapped_height(const char *text, int width, int most)
{
    return height_of((wrapping){.next = text, .width = width}, most);
}

int mc_pane_find(mc_pane pane, const char *text, int scroll, int step)
{
    wrapping w = {.next = text, .width = pane.width, .breaks = pane.breaks};
    const char *start, *end, *found = strcasestr(text, pane.sought);
    int first = -1, last = -1, before = -1;
    for (int row = 0, indent; found && wrap(&w, &start, &end, &indent); row++) {
        if (found >= w.next)
            continue;
        if (step > 0 && row > scroll)
            return row;
        first = first < 0 ? row : first;
        before = row < scroll ? row : before;
        last = row;
        found = strcasestr(w.next, pane.sought);
    }
    return first < 0 ? scroll : step > 0 ? first : before >= 0 ? before : last;
}

/* The words that a comparison marks as lost or gained stand out. */
static void draw_marked(const char *start, const char *end, mc_tone *tone)
{
    for (const char *at = start; at < end;) {
        bool opens = !*tone && (!strncmp(at, "[-", 2) || !strncmp(at, "{+", 2));
        bool closes = *tone && at + 1 < end && (!strncmp(at, "-]", 2) || !strncmp(at, "+}", 2));
        const char *next = closes ? at + 2 : g_utf8_next_char(at);
        if (opens)
            *tone = *at == '[' ? MC_TONE_BAD : MC_TONE_GOOD;
        draw(at, next, mc_tone_style(*tone));
        *tone = closes ? MC_TONE_PLAIN : *tone;
        at = next;
    }
}

bool mc_pane_text(mc_pane pane, const char *text, int *scroll)
{
    wrapping w = {.next = text, .width = pane.width, .breaks = pane.breaks};
    int height = height_of(w, *scroll + pane.height + 1);
    *scroll = CLAMP(*scroll, 0, MAX(height - pane.height, 0));
    mc_tone tone = MC_TONE_PLAIN;
    const char *start, *end;
    for (int row = -*scroll, indent; row < pane.height && wrap(&w, &start, &end, &indent); row++) {
        if (row < 0)
            continue;
        move(pane.y + row, pane.x + indent);
        draw_marked(start, end, &tone);
        highlight(pane.sought, start, end, pane.y + row, pane.x + indent, A_NORMAL);
        tone = w.continued ? tone : MC_TONE_PLAIN;
    }
    return height > *scroll + pane.height;
}
