#include "base/progress.h"
#include "cmd/help.h"
#include "cmd/options.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "importers/table.h"
#include "store/server.h"
#include "text/secrets.h"

#include <locale.h>
#include <signal.h>
#include <stdio.h>

static void on_signal(int number G_GNUC_UNUSED)
{
    mc_progress_cancel(true);
}

static volatile sig_atomic_t pipe_broke;

/* Dying on the spot would leave our slot in an LMDB, whose file then grows with every write. */
static void on_broken_pipe(int number)
{
    pipe_broke = true;
    on_signal(number);
}

/* The first signal lets the work stop where that is safe; a second ends the process. */
static void catch_signals(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, &action, NULL);
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = on_broken_pipe}, NULL);
    signal(SIGXFSZ, SIG_IGN);
}

static mc_exit status_of(const GError *error)
{
    switch (error->domain == MC_ERROR ? error->code : MC_ERROR_FAILED) {
    case MC_ERROR_USAGE:
        return MC_EXIT_USAGE;
    case MC_ERROR_VERIFY:
        return MC_EXIT_UNVERIFIED;
    case MC_ERROR_LOCKED:
        return MC_EXIT_LOCKED;
    case MC_ERROR_CANCELLED:
        return MC_EXIT_INTERRUPTED;
    default:
        return MC_EXIT_FAILED;
    }
}

static void report(const GError *error, mc_exit status, bool json)
{
    /* It may quote an id or a name from a store. */
    g_autofree char *message = g_strdup(error->message);
    mc_mask_secrets(message, strlen(message));
    mc_say_aside("memcase: %s", message);
    if (!json)
        return;
    g_autoptr(GString) out = g_string_new(NULL);
    mc_json_begin_object(out, NULL);
    mc_json_put_text(out, "error", message);
    mc_json_put_int(out, "exit", status);
    mc_json_end_object(out);
    mc_print(out);
}

static const mc_command *find_command(const char *name, GError **error)
{
    for (const mc_command *const *command = mc_commands; *command; command++) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
    }
    if (*name == '-')
        mc_fail(error, MC_ERROR_USAGE, "options go after the command; try 'memcase --help'");
    else
        mc_fail(error, MC_ERROR_USAGE, "no command '%s'; try 'memcase --help'", name);
    return NULL;
}

static mc_exit print_help(const mc_command *command)
{
    g_autoptr(GString) out = g_string_new(NULL);
    if (command)
        mc_help_command(out, command);
    else
        mc_help_overview(out);
    mc_print(out);
    return MC_EXIT_OK;
}

static mc_exit run(char **argv, GError **error)
{
    if (!argv[0]) {
        mc_fail(error, MC_ERROR_USAGE, "no command; try 'memcase audit PATH' or 'memcase --help'");
        return MC_EXIT_FAILED;
    }
    for (char **word = argv; *word; word++) {
        if (!mc_server_check_address(mc_importer_table, *word, error))
            return MC_EXIT_FAILED;
    }
    if (strcmp(argv[0], "--version") == 0) {
        mc_say("memcase %s", MC_VERSION);
        return MC_EXIT_OK;
    }
    bool help = g_strv_contains((const char *[]){"help", "--help", "-h", NULL}, argv[0]);
    if (help && !argv[1])
        return print_help(NULL);
    mc_cli cli = {.command = find_command(argv[help], error), .importers = mc_importer_table};
    if (!cli.command)
        return MC_EXIT_FAILED;

    mc_exit status = MC_EXIT_FAILED;
    if (help || mc_options_parse(&cli, argv, &help, error))
        status = help ? print_help(cli.command) : cli.command->run(&cli, error);
    mc_options_clear(&cli);
    return status;
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    /* libarchive drops names that the locale cannot spell, and all our text is UTF-8. */
    setlocale(LC_CTYPE, "C.UTF-8");
    catch_signals();
    mc_terminal_watch_progress();

    g_autoptr(GError) error = NULL;
    mc_exit status = run(argv + 1, &error);
    mc_progress_end();
    if (!error && (fflush(stdout) != 0 || ferror(stdout))) {
        mc_fail_errno(&error, "cannot write the result");
        status = MC_EXIT_FAILED;
    }
    signal(SIGPIPE, SIG_DFL);
    if (pipe_broke)
        raise(SIGPIPE);
    if (error) {
        status = status > MC_EXIT_FAILED ? status : status_of(error);
        report(error, status, g_strv_contains((const char *const *)argv, "--json"));
    }
    return (int)status;
}
