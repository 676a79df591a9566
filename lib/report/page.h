/* A document that is written once, as Markdown or as one self-contained HTML page. Every text that
 * is given is untrusted, and stays text in either. */
#pragma once
#include "base/str.h"

typedef struct {
    GString *out;
    bool html;
} mc_page;

void mc_page_begin(mc_page *page, const char *title);
void mc_page_end(mc_page *page);
void mc_page_heading(mc_page *page, int level, const char *format, ...) G_GNUC_PRINTF(3, 4);
void mc_page_paragraph(mc_page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* `tone` is "good", "bad" or "unsure". */
void mc_page_banner(mc_page *page, const char *tone, const char *label, const char *text);
/* Of C strings. */
void mc_page_list(mc_page *page, const GPtrArray *items);

/* `headings` and `cells` end with NULL. A table whose headings are empty is one of labels and
 * values. */
void mc_page_begin_table(mc_page *page, const char *const *headings);
void mc_page_row(mc_page *page, const char *const *cells);
void mc_page_end_table(mc_page *page);
#define MC_CELLS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Appends `text`, cut to `cells`, for use inside an element. */
void mc_html_append(GString *out, const char *text, size_t cells);
