/* Untrusted text laid out in lines. */
#pragma once
#include "base/str.h"

/* What stands in place of an invalidated text. It names --reveal, unless the program has another
 * way to show the text, and sets `note`, which must last, to say so. */
const char *mc_concealed(void);
void mc_set_concealed(const char *note);

/* The width to lay out for: that of the terminal, or a usual one where `width` is SIZE_MAX. */
size_t mc_layout_width(size_t width);

/* `format` is trusted, and all that it is given is not. */
void mc_put(GString *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The same, and then a line feed. */
void mc_put_line(GString *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Each appends whole lines, escaped. `lead` is trusted ASCII. */

/* One line, cut to `width` cells. */
void mc_line_clipped(GString *out, const char *lead, mc_str text, size_t width);
/* As many as it takes, broken at spaces, with the later ones indented as far as `lead` reaches. */
void mc_line_wrapped(GString *out, const char *lead, mc_str text, size_t width);

enum { MC_COUNT_SIZE = 64 };

/* "1 record" or "2 records". The macros' text lives to the end of the enclosing block. */
char *mc_count_format(uint64_t count, const char *one, const char *many, char out[MC_COUNT_SIZE]);
#define MC_COUNT_WORDS(count, one, many)                                                           \
    mc_count_format((count), one, many, (char[MC_COUNT_SIZE]){0})
#define MC_COUNT_TEXT(count, noun) MC_COUNT_WORDS((count), noun, noun "s")

/* "" for one, "s" for any other number. */
static inline const char *mc_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* For a command that the user may paste: each appends a space unless `command` is empty, and quotes
 * what the shell would not take as it is. Neither escapes. */
void mc_append_word(GString *command, const char *word);
void mc_append_option(GString *command, const char *option, const char *value);

/* A command that we advise must reach the archive in use: without its --archive, an advised undo
 * would reverse another case's operation. `archive` must last; NULL if none need be named. */
void mc_set_advised_archive(const char *archive);
/* The command with that option; not escaped. */
char *mc_advice(const char *command);
/* Appends `lead`, which is trusted, then the command with that option, escaped. */
void mc_advise(GString *out, const char *lead, const char *format, ...) G_GNUC_PRINTF(3, 4);
