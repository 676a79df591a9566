/* A document that is written once, as Markdown or as one self-contained HTML page. Every text that
 * is given is untrusted, and stays text in either. */
#pragma once
#include "base/str.h"

typedef struct {
    GString *out;
    bool html;
} mc_markup;

void mc_markup_begin(mc_markup *page, const char *title);
void mc_markup_end(mc_markup *page);
void mc_markup_heading(mc_markup *page, int level, const char *format, ...) G_GNUC_PRINTF(3, 4);
void mc_markup_paragraph(mc_markup *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* `tone` is "good", "bad" or "unsure". */
void mc_markup_banner(mc_markup *page, const char *tone, const char *label, const char *text);
/* Of C strings. */
void mc_markup_list(mc_markup *page, const GPtrArray *items);

/* `headings` and `cells` end with NULL. A table whose headings are empty is one of labels and
 * values. */
void mc_markup_begin_table(mc_markup *page, const char *const *headings);
void mc_markup_row(mc_markup *page, const char *const *cells);
void mc_markup_end_table(mc_markup *page);
#define MC_CELLS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Appends `text`, cut to `cells`, for use inside an element. */
void mc_html_append(GString *out, const char *text, size_t cells);
