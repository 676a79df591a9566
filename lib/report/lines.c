#include "report/lines.h"

#include "text/escape.h"

enum { USUAL_WIDTH = 100, LEAST_ROOM = 20 };

static const char *concealed = "(invalidated; --reveal shows it)";

const char *mc_concealed(void)
{
    return concealed;
}

void mc_set_concealed(const char *note)
{
    concealed = note;
}

size_t mc_layout_width(size_t width)
{
    return width == SIZE_MAX ? USUAL_WIDTH : width;
}

static size_t room_after(const char *lead, size_t width)
{
    return MAX(width, strlen(lead) + LEAST_ROOM) - strlen(lead);
}

void mc_line_clipped(GString *out, const char *lead, mc_str text, size_t width)
{
    g_string_append(out, lead);
    mc_escape_append_clipped(out, text, room_after(lead, width));
    g_string_append_c(out, '\n');
}

void mc_line_wrapped(GString *out, const char *lead, mc_str text, size_t width)
{
    g_autoptr(GString) shown = g_string_new(NULL);
    size_t room = room_after(lead, width), used = 0;

    g_string_append(out, lead);
    for (mc_str word; mc_str_next(&text, ' ', &word);) {
        size_t cells = mc_escape_append_clipped(g_string_truncate(shown, 0), word, SIZE_MAX);
        if (used > 0 && used + 1 + cells > room) {
            g_string_append_printf(out, "\n%*s", (int)strlen(lead), "");
            used = 0;
        } else if (used > 0) {
            g_string_append_c(out, ' ');
            used++;
        }
        mc_str_append(out, mc_str_of_string(shown));
        used += cells;
    }
    g_string_append_c(out, '\n');
}

void mc_append_word(GString *command, const char *word)
{
    bool plain = *word && !word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "%+,-./:=@_")];
    g_autofree char *quoted = plain ? g_strdup(word) : g_shell_quote(word);
    g_string_append_printf(command, "%s%s", command->len ? " " : "", quoted);
}

void mc_append_option(GString *command, const char *option, const char *value)
{
    mc_append_word(command, option);
    mc_append_word(command, value);
}

static const char *advised_archive;

void mc_set_advised_archive(const char *archive)
{
    advised_archive = archive;
}

char *mc_advice(const char *command)
{
    GString *whole = g_string_new(command);
    if (advised_archive)
        mc_append_option(whole, "--archive", advised_archive);
    return g_string_free(whole, FALSE);
}

void mc_advise(GString *out, const char *lead, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *command = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *whole = mc_advice(command);
    mc_escape_append(g_string_append(out, lead), mc_str_of(whole));
}

char *mc_count_format(uint64_t count, const char *one, const char *many, char out[MC_COUNT_SIZE])
{
    g_snprintf(out, MC_COUNT_SIZE, "%" G_GUINT64_FORMAT " %s", count, count == 1 ? one : many);
    return out;
}

G_GNUC_PRINTF(2, 0) static void put_list(GString *out, const char *format, va_list args)
{
    g_autofree char *text = g_strdup_vprintf(format, args);
    mc_escape_append(out, mc_str_of(text));
}

void mc_put(GString *out, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    put_list(out, format, args);
    va_end(args);
}

void mc_put_line(GString *out, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    put_list(out, format, args);
    va_end(args);
    g_string_append_c(out, '\n');
}
