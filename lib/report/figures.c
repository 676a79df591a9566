#include "report/figures.h"
#include "report/lines.h"
#include "text/escape.h"

enum { WIDTH = 960, LABELS = 80, MARGIN = 12, LANE = 26, COLUMNS = 64, TICKS = 4 };
enum { MOST_BRANCHES = 80, DEEPEST = 10, STEP = 24, LINE = 22 };

typedef struct {
    mc_time start, span;
} axis;

static int place(axis a, mc_time time, int width)
{
    return (int)((double)(time - a.start) / (double)a.span * (width - 1) + 0.5);
}

static void put_day(GString *out, axis a, int tick)
{
    /* Within days, the minute matters. */
    g_string_append_len(out, MC_TIME_TEXT(a.start + a.span / TICKS * tick),
                        a.span < 4 * MC_DAY ? 16 : 10);
}

static void draw_lane(GString *out, const GArray *moments, axis a, mc_moment_kind kind, int y)
{
    g_string_append_printf(out, "<text y=\"%d\">%ss</text><path d=\"M%d %dH%d\"/>\n", y + 4,
                           mc_moment_name(kind), LABELS, y, WIDTH - MARGIN);
    uint8_t drawn[WIDTH] = {0};
    for (uint8_t alarming = 0; alarming <= 1; alarming++) {
        for (guint i = 0; i < moments->len; i++) {
            const mc_moment *moment = &g_array_index(moments, mc_moment, i);
            int x = LABELS + place(a, moment->time, WIDTH - LABELS - MARGIN);
            if (moment->kind != kind || moment->alarming != alarming || drawn[x] > alarming)
                continue;
            drawn[x] = alarming + 1;
            g_string_append_printf(out,
                                   "<circle class=\"%s\" cx=\"%d\" cy=\"%d\" r=\"%d\"><title>%s ",
                                   alarming             ? "bad"
                                   : moment->is_unknown ? "unsure"
                                                        : "soft",
                                   x, y, 3 + 2 * alarming, MC_TIME_TEXT(moment->time));
            mc_html_append(out, moment->what, 160);
            g_string_append(out, "</title></circle>\n");
        }
    }
}

static void type_lane(GString *out, const GArray *moments, axis a, mc_moment_kind kind)
{
    char lane[COLUMNS];
    memset(lane, '.', sizeof lane);
    for (guint i = 0; i < moments->len; i++) {
        const mc_moment *moment = &g_array_index(moments, mc_moment, i);
        char *cell = &lane[place(a, moment->time, COLUMNS)];
        if (moment->kind == kind && *cell != '#')
            *cell = moment->alarming ? '#' : moment->is_unknown || *cell == '?' ? '?' : 'o';
    }
    g_string_append_printf(out, "    %-9s %.*s\n", mc_moment_name(kind), COLUMNS, lane);
}

void mc_figure_timeline(mc_markup *page, const GArray *moments)
{
    GString *out = page->out;
    axis a = {g_array_index(moments, mc_moment, 0).time, 0};
    a.span = MAX(g_array_index(moments, mc_moment, moments->len - 1).time - a.start, MC_MINUTE);
    if (page->html)
        g_string_append_printf(out,
                               "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Timeline\">\n",
                               WIDTH, LANE * (MC_MOMENT_KINDS + 1));
    for (mc_moment_kind kind = 0; kind < MC_MOMENT_KINDS; kind++) {
        if (page->html)
            draw_lane(out, moments, a, kind, LANE / 2 + LANE * (int)kind);
        else
            type_lane(out, moments, a, kind);
    }
    for (int tick = 0; page->html && tick <= TICKS; tick++) {
        g_string_append_printf(out, "<text class=\"soft\" x=\"%d\" y=\"%d\" text-anchor=\"%s\">",
                               LABELS + (WIDTH - LABELS - MARGIN) * tick / TICKS,
                               LANE * MC_MOMENT_KINDS + LANE / 2,
                               tick == 0       ? "start"
                               : tick == TICKS ? "end"
                                               : "middle");
        put_day(out, a, tick);
        g_string_append(out, "</text>\n");
    }
    if (!page->html) {
        g_string_append_printf(out, "%14s", "");
        put_day(out, a, 0);
        put_day(g_string_append(out, " to "), a, TICKS);
    }
    g_string_append(out, page->html ? "</svg>\n" : "\n\n");
    mc_markup_paragraph(
        page, "%s poison, a read of it, an action that carries it, or a backup that holds it.",
        page->html ? "A large red dot is" : "A hash sign is");
    for (guint i = 0; i < moments->len; i++) {
        if (!g_array_index(moments, mc_moment, i).is_unknown)
            continue;
        mc_markup_paragraph(page, "%s a backup that could not be checked in full.",
                            page->html ? "An amber dot is" : "A question mark is");
        break;
    }
}

static char *label_of(const mc_branch *branch)
{
    const mc_lead *lead = branch->lead;
    GString *label = g_string_new(NULL);
    g_string_printf(label, "%s  %s  (%s%s)", lead->ref, lead->record->store->name,
                    branch->parent < 0 ? "start" : mc_link_name(lead->link),
                    lead->present ? ", still there" : "");
    if (lead->since != MC_TIME_NONE)
        g_string_append_printf(label, "  %.10s", MC_TIME_TEXT(lead->since));
    if (branch->sessions)
        g_string_append_printf(label, "  read by %s", MC_COUNT_TEXT(branch->sessions, "session"));
    return g_string_free(label, FALSE);
}

void mc_figure_tree(mc_markup *page, const GArray *tree)
{
    GString *out = page->out;
    int count = (int)MIN(tree->len, MOST_BRANCHES);
    if (page->html)
        g_string_append_printf(out,
                               "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Trace\">\n",
                               WIDTH, LINE * count);
    for (int i = 0; i < count; i++) {
        const mc_branch *branch = &g_array_index(tree, mc_branch, i);
        g_autofree char *label = label_of(branch);
        int depth = (int)MIN(branch->depth, DEEPEST), x = MARGIN + STEP * depth,
            y = LINE / 2 + LINE * i;
        if (!page->html) {
            g_string_append_printf(out, "    %*s%s", depth ? 3 * (depth - 1) : 0, "",
                                   depth ? "+- " : "");
            mc_escape_append_clipped(out, mc_str_of(label), 140);
            g_string_append_c(out, '\n');
            continue;
        }
        if (branch->parent >= 0)
            g_string_append_printf(out, "<path d=\"M%d %dV%dH%d\"/>", x - STEP,
                                   LINE / 2 + LINE * branch->parent + 6, y, x);
        g_string_append_printf(out,
                               "<circle class=\"%s\" cx=\"%d\" cy=\"%d\" r=\"5\"/><text x=\"%d\" "
                               "y=\"%d\" xml:space=\"preserve\">",
                               branch->lead->present ? "bad" : "soft", x, y, x + 10, y + 4);
        mc_html_append(out, label, 120);
        g_string_append(out, "</text>\n");
    }
    g_string_append(out, page->html ? "</svg>\n" : "\n");
    if (tree->len > MOST_BRANCHES)
        mc_markup_paragraph(page, "And %u more; 'memcase trace --dot' draws them all.",
                            tree->len - MOST_BRANCHES);
}
