#include "tui/view/pane.h"

#include <string.h>
#include <wchar.h>

enum { FURTHEST_HANG = 26 };

attr_t mc_tone_style(mc_tone tone)
{
    if (tone == MC_TONE_PLAIN || tone == MC_TONE_DIM)
        return tone == MC_TONE_DIM ? A_DIM : A_NORMAL;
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

int mc_pane_line(mc_pane pane, int row, attr_t style, const char *text)
{
    int cells = pane.width;
    const char *end = fit(text, &cells);
    bool cut = *end && *end != '\n';
    if (cut) {
        cells = pane.width - 1;
        end = fit(text, &cells);
    }
    mvhline(pane.y + row, pane.x, ' ' | style, pane.width);
    draw(text, end, style);
    if (cut)
        mvaddch(pane.y + row, pane.x + pane.width - 1, '>' | style);
    return cells;
}

typedef struct {
    const char *next; /* NULL at the end */
    int width, hang;
    bool continued;
} wrapping;

static int hang_of(const char *line, int width)
{
    int cells = MIN(FURTHEST_HANG, width / 3);
    const char *gap = memmem(line, (size_t)(fit(line, &cells) - line), "  ", 2);
    int hang = gap ? (int)(gap - line) + (int)strspn(gap, " ") : 0;
    return hang <= MIN(FURTHEST_HANG, width / 3) ? hang : 0;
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
    w->continued = **end && **end != '\n';
    const char *space = w->continued ? memrchr(*start, ' ', (size_t)(*end - *start) + 1) : NULL;
    if (space && space - *start > (*end - *start) / 2)
        *end = space;
    w->next = *end + (**end == ' ' || **end == '\n');
    return true;
}

int mc_wrapped_height(const char *text, int width, int most)
{
    wrapping w = {.next = text, .width = width};
    const char *start, *end;
    int height = 0;
    for (int indent; height < most && wrap(&w, &start, &end, &indent);)
        height++;
    return height;
}

/* The words that a comparison marks as lost or gained stand out. */
static void draw_marked(const char *start, const char *end, mc_tone *tone)
{
    for (const char *at = start; at < end;) {
        bool opens = !*tone && (!strncmp(at, "[-", 2) || !strncmp(at, "{+", 2));
        bool closes = *tone && at + 1 < end && (!strncmp(at, "-]", 2) || !strncmp(at, "+}", 2));
        const char *next = closes ? at + 2 : g_utf8_next_char(at);
        if (opens)
            *tone = *at == '[' ? MC_TONE_WARN : MC_TONE_GOOD;
        draw(at, next, mc_tone_style(*tone));
        *tone = closes ? MC_TONE_PLAIN : *tone;
        at = next;
    }
}

bool mc_pane_text(mc_pane pane, const char *text, int *scroll)
{
    int height = mc_wrapped_height(text, pane.width, *scroll + pane.height + 1);
    *scroll = CLAMP(*scroll, 0, MAX(height - pane.height, 0));
    wrapping w = {.next = text, .width = pane.width};
    mc_tone tone = MC_TONE_PLAIN;
    const char *start, *end;
    for (int row = -*scroll, indent; row < pane.height && wrap(&w, &start, &end, &indent); row++) {
        if (row < 0)
            continue;
        move(pane.y + row, pane.x + indent);
        draw_marked(start, end, &tone);
        tone = w.continued ? tone : MC_TONE_PLAIN;
    }
    return height > *scroll + pane.height;
}
