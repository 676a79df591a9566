#include "cmd/terminal.h"
#include "base/progress.h"
#include "report/record.h"
#include "store/feed.h"
#include "text/escape.h"

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum { STEP_CELLS = 56 };

static atomic_bool progress_shown;

static void clear_progress(void)
{
    if (atomic_exchange(&progress_shown, false))
        fputs("\r\033[K", stderr);
}

static void show_progress(const char *step, uint64_t done, uint64_t total, void *data G_GNUC_UNUSED)
{
    clear_progress();
    if (!step)
        return;
    g_autofree char *safe = mc_escape_clipped(mc_str_of(step), STEP_CELLS);
    if (total)
        fprintf(stderr, "%s: %d%%", safe, (int)(MIN(done, total) * 100 / total));
    else if (done)
        fprintf(stderr, "%s: %" G_GUINT64_FORMAT, safe, done);
    else
        fputs(safe, stderr);
    progress_shown = true;
}

void mc_terminal_watch_progress(void)
{
    if (isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0)
        mc_progress_watch(show_progress, NULL);
}

static void write_lines(FILE *stream, GString *text)
{
    if (!text->len)
        return;
    clear_progress();
    if (stream == stderr)
        fflush(stdout);
    if (text->str[text->len - 1] != '\n')
        g_string_append_c(text, '\n');
    fwrite(text->str, 1, text->len, stream);
    g_string_truncate(text, 0);
}

void mc_print(GString *text)
{
    write_lines(stdout, text);
}

void mc_print_aside(GString *text)
{
    write_lines(stderr, text);
}

G_GNUC_PRINTF(2, 0) static void say(FILE *stream, const char *format, va_list args)
{
    g_autofree char *line = g_strdup_vprintf(format, args);
    g_autoptr(GString) safe = g_string_new(NULL);
    mc_escape_append(safe, mc_str_of(line));
    write_lines(stream, g_string_append_c(safe, '\n'));
}

void mc_say(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say(stdout, format, args);
    va_end(args);
}

void mc_say_aside(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say(stderr, format, args);
    va_end(args);
}

mc_exit mc_print_trouble(const GPtrArray *stores, const GPtrArray *skipped)
{
    g_autoptr(GString) text = g_string_new(NULL);
    mc_stores_trouble(text, stores, skipped);
    mc_print_aside(text);
    return mc_stores_complete(stores) ? MC_EXIT_OK : MC_EXIT_UNREADABLE;
}

bool mc_confirm(const mc_cli *cli, const char *question, GError **error)
{
    if (cli->yes)
        return true;
    if (!isatty(STDIN_FILENO) || !isatty(STDERR_FILENO))
        return mc_fail(error, MC_ERROR_USAGE,
                       "there is no terminal to ask at; add --yes, or --dry-run to see the plan");
    clear_progress();
    fflush(stdout);
    fprintf(stderr, "%s [y/N] ", question);
    char answer[16] = "";
    if (!fgets(answer, sizeof answer, stdin))
        fputc('\n', stderr);
    g_strstrip(answer);
    if (g_ascii_strcasecmp(answer, "y") == 0 || g_ascii_strcasecmp(answer, "yes") == 0)
        return true;
    return mc_fail(error, mc_progress_cancelled() ? MC_ERROR_CANCELLED : MC_ERROR_FAILED,
                   "nothing was changed");
}
