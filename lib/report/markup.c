#include "report/markup.h"
#include "text/escape.h"

enum { MOST_CELLS = 2000 };

static const char head[] =
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<link rel=\"icon\" href=\"data:,\">\n<style>\n"
    ":root{color-scheme:light dark;--ink:#1d232a;--soft:#5b6673;--line:#d8dde3;--paper:#fff;"
    "--bad:#b3261e;--good:#1b6e3c;--unsure:#8a5a00}\n"
    "@media(prefers-color-scheme:dark){:root{--ink:#e4e8ec;--soft:#9aa5b1;--line:#39424c;"
    "--paper:#171b20;--bad:#ff8a80;--good:#7bd99a;--unsure:#ffc960}}\n"
    "body{font:15px/1.45 system-ui,sans-serif;color:var(--ink);background:var(--paper);"
    "max-width:62rem;margin:1.5rem auto;padding:0 1rem}\n"
    "h1{font-size:1.6rem;margin:0}h2{font-size:1.2rem;margin:2rem 0 .5rem}"
    "h3{font-size:1rem;margin:1.2rem 0 .2rem}p{margin:.5rem 0}\n"
    "table{border-collapse:collapse;width:100%;margin:.5rem 0}\n"
    "th,td{text-align:left;vertical-align:top;padding:.3rem .8rem .3rem 0;"
    "border-bottom:1px solid var(--line)}\n"
    "th{color:var(--soft);font-weight:600;white-space:nowrap}\n"
    "p,li,td:last-child{overflow-wrap:anywhere}\n"
    ".banner{border-left:5px solid;padding:.6rem 1rem;margin:1rem 0;font-size:1.15rem}\n"
    ".bad{color:var(--bad)}.good{color:var(--good)}.unsure{color:var(--unsure)}"
    ".soft{color:var(--soft)}\n"
    "svg{width:100%;height:auto;font:12px system-ui,sans-serif}svg text,svg "
    "circle{fill:currentColor}"
    "svg path{fill:none;stroke:var(--line);stroke-width:1.5}\n"
    "</style>\n";

void mc_html_append(GString *out, const char *text, size_t cells)
{
    g_autofree char *visible = mc_escape_clipped(mc_str_of(text), cells);
    g_autofree char *safe = g_markup_escape_text(visible, -1);
    g_string_append(out, safe);
}

/* Besides markup, what would make a link of an address is escaped. Our own escapes are doubled, so
 * that they show. */
static void append_markdown(GString *out, const char *text)
{
    g_autofree char *visible = mc_escape_clipped(mc_str_of(text), MOST_CELLS);
    for (const char *at = visible; *at; at++) {
        bool links =
            *at == '@' || g_str_has_prefix(at, "://") ||
            (*at == '.' && at - visible >= 3 && g_ascii_strncasecmp(at - 3, "www", 3) == 0);
        if (links || strchr("\\`*_[]<>|~&$#", *at))
            g_string_append_c(out, '\\');
        g_string_append_c(out, *at);
    }
}

static void put(mc_markup *page, const char *html_before, const char *markdown_before,
                const char *text, const char *html_after, const char *markdown_after)
{
    g_string_append(page->out, page->html ? html_before : markdown_before);
    if (page->html)
        mc_html_append(page->out, text, MOST_CELLS);
    else
        append_markdown(page->out, text);
    g_string_append(page->out, page->html ? html_after : markdown_after);
}

void mc_markup_begin(mc_markup *page, const char *title)
{
    if (page->html) {
        g_string_append(page->out, head);
        put(page, "<title>", "", title, "</title>\n", "");
    }
    mc_markup_heading(page, 1, "%s", title);
}

void mc_markup_end(mc_markup *page)
{
    if (page->html)
        g_string_append(page->out, "</html>\n");
    else
        g_string_truncate(page->out, page->out->len - 1);
}

void mc_markup_heading(mc_markup *page, int level, const char *format, ...)
{
    static const char *const marks[][3] = {
        {"<h1>", "</h1>\n", "# "}, {"<h2>", "</h2>\n", "## "}, {"<h3>", "</h3>\n", "### "}};
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    put(page, marks[level - 1][0], marks[level - 1][2], text, marks[level - 1][1], "\n\n");
}

void mc_markup_paragraph(mc_markup *page, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    put(page, "<p>", "", text, "</p>\n", "\n\n");
}

void mc_markup_banner(mc_markup *page, const char *tone, const char *label, const char *text)
{
    g_autofree char *opening = g_strdup_printf("<p class=\"banner %s\"><b>", tone);
    put(page, opening, "**", label, "</b> ", "** ");
    put(page, "", "", text, "</p>\n", "\n\n");
}

void mc_markup_list(mc_markup *page, const GPtrArray *items)
{
    g_string_append(page->out, page->html ? "<ul>\n" : "");
    for (guint i = 0; i < items->len; i++)
        put(page, "<li>", "- ", items->pdata[i], "</li>\n", "\n");
    g_string_append(page->out, page->html ? "</ul>\n" : "\n");
}

void mc_markup_begin_table(mc_markup *page, const char *const *headings)
{
    g_string_append(page->out, page->html ? "<table>\n" : "");
    if (page->html && !**headings)
        return;
    g_string_append(page->out, page->html ? "<tr>" : "|");
    for (const char *const *heading = headings; *heading; heading++)
        put(page, "<th>", " ", *heading, "</th>", " |");
    g_string_append(page->out, page->html ? "</tr>" : "\n|");
    for (; !page->html && *headings; headings++)
        g_string_append(page->out, "---|");
    g_string_append_c(page->out, '\n');
}

void mc_markup_row(mc_markup *page, const char *const *cells)
{
    bool labelled = cells[1] && !cells[2];
    g_string_append(page->out, page->html ? "<tr>" : "|");
    for (size_t i = 0; cells[i]; i++)
        put(page, labelled && !i ? "<th>" : "<td>", " ", cells[i],
            labelled && !i ? "</th>" : "</td>", " |");
    g_string_append(page->out, page->html ? "</tr>\n" : "\n");
}

void mc_markup_end_table(mc_markup *page)
{
    g_string_append(page->out, page->html ? "</table>\n" : "\n");
}
