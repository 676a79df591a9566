#include "cmd/options.h"
#include "archive/archive.h"
#include "archive/find.h"
#include "cmd/terminal.h"
#include "report/lines.h"
#include "store/connector/connector.h"
#include "store/url.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

static struct {
    gboolean json, help, dry_run, yes, reveal, meaning, no_meaning;
    char *archive, *now, *color, *reason, *budget, **connectors;
    char **maps, **args;
} given;

static const struct {
    mc_command_flags needs;
    GOptionEntry entry;
} shared_options[] = {
    {MC_COMMAND_MAPS,
     {"map", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.maps,
      "Take a field from this column, JSON path or part of a key", "FIELD=WHERE"}},
    {MC_COMMAND_REVEALS,
     {"reveal", 0, 0, G_OPTION_ARG_NONE, &given.reveal, "Show the text of invalidated records too",
      NULL}},
    {MC_COMMAND_MEANING,
     {"meaning", 0, 0, G_OPTION_ARG_NONE, &given.meaning,
      "Compare by meaning too, with the language model", NULL}},
    {MC_COMMAND_MEANING,
     {"no-meaning", 0, 0, G_OPTION_ARG_NONE, &given.no_meaning,
      "Do not use the model, whatever the config says", NULL}},
    {MC_COMMAND_MEANING,
     {"budget", 0, 0, G_OPTION_ARG_FILENAME, &given.budget,
      "Give the model at most this long for new sentences", "TIME"}},
    {MC_COMMAND_WRITES,
     {"dry-run", 0, 0, G_OPTION_ARG_NONE, &given.dry_run, "Show the plan and change nothing",
      NULL}},
    {MC_COMMAND_WRITES,
     {"reason", 0, 0, G_OPTION_ARG_FILENAME, &given.reason, "Why, for the ledger", "TEXT"}},
    {MC_COMMAND_WRITES, {"yes", 0, 0, G_OPTION_ARG_NONE, &given.yes, "Do not ask first", NULL}},
    {0, {"json", 0, 0, G_OPTION_ARG_NONE, &given.json, "Print JSON", NULL}},
    {0,
     {"archive", 0, 0, G_OPTION_ARG_FILENAME, &given.archive,
      "The archive; else $MEMCASE_ARCHIVE or the nearest .memcase", "DIR"}},
    {0,
     {"connector", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.connectors,
      "Allow this connector to run; repeatable", "NAME"}},
    {0,
     {"now", 0, 0, G_OPTION_ARG_FILENAME, &given.now, "Judge expiry and age as of this time",
      "TIME"}},
    {0, {"color", 0, 0, G_OPTION_ARG_FILENAME, &given.color, "auto, always or never", "WHEN"}},
    {0, {"help", 'h', 0, G_OPTION_ARG_NONE, &given.help, "Show this help", NULL}},
};

GArray *mc_options_of(const mc_command *command)
{
    GArray *entries = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
    for (const GOptionEntry *own = command->options; own && own->long_name; own++)
        g_array_append_vals(entries, own, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(shared_options); i++) {
        if (!shared_options[i].needs || command->flags & shared_options[i].needs)
            g_array_append_vals(entries, &shared_options[i].entry, 1);
    }
    return entries;
}

static bool is_empty(const GOptionEntry *entry)
{
    if (entry->arg == G_OPTION_ARG_FILENAME)
        return g_strcmp0(*(char **)entry->arg_data, "") == 0;
    const char *const *values =
        entry->arg == G_OPTION_ARG_FILENAME_ARRAY ? *(const char ***)entry->arg_data : NULL;
    return values && g_strv_contains(values, "");
}

/* A shell's unset variable would otherwise mean the working folder, or as a filter every record
 * that lacks the field. */
static bool check_filled(const GOptionEntry *entries, GError **error)
{
    for (const GOptionEntry *entry = entries; entry->long_name; entry++) {
        if (!is_empty(entry) || strcmp(entry->long_name, "reason") == 0)
            continue;
        return *entry->long_name
                   ? mc_fail(error, MC_ERROR_USAGE, "--%s is empty; give a value", entry->long_name)
                   : mc_fail(error, MC_ERROR_USAGE, "an argument is empty; give a value");
    }
    return true;
}

static const char *const filters[] = {"store",  "tenant", "owner", "session",
                                      "source", "since",  "until"};

/* GLib keeps the last of a repeated option, so a filter is parsed as a list. */
typedef struct {
    char **place; /* of its one value */
    GStrv values;
} filter_list;

static void list_filters(GArray *entries, filter_list *lists)
{
    for (guint i = 0; i < entries->len; i++) {
        GOptionEntry *entry = &g_array_index(entries, GOptionEntry, i);
        for (size_t j = 0; j < G_N_ELEMENTS(filters); j++) {
            if (entry->arg != G_OPTION_ARG_FILENAME || strcmp(entry->long_name, filters[j]) != 0)
                continue;
            lists[j].place = entry->arg_data;
            entry->arg = G_OPTION_ARG_FILENAME_ARRAY;
            entry->arg_data = &lists[j].values;
        }
    }
}

/* Scripts of 0.1.0 may count on the last value. An audit had no filters then, and must not pass for
 * clean by dropping one. */
static bool take_filters(const mc_command *command, filter_list *lists, GError **error)
{
    const char *repeated = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
        g_auto(GStrv) values = g_steal_pointer(&lists[i].values);
        for (char **value = values; value && *value; value++)
            repeated = strcmp(*value, *values) != 0 ? filters[i] : repeated;
        if (values)
            *lists[i].place = g_strdup(values[g_strv_length(values) - 1]);
    }
    if (!repeated)
        return true;
    if (strcmp(command->name, "audit") == 0)
        return mc_fail(error, MC_ERROR_USAGE,
                       "--%s is given more than once, and takes one value; run the audit for each",
                       repeated);
    g_autoptr(GString) note = g_string_new(NULL);
    g_string_printf(note, "note: --%s is given more than once, and only the last counts", repeated);
    mc_print_aside(note);
    return true;
}

static bool parse_entries(const mc_command *command, char **argv, GError **error)
{
    g_autoptr(GArray) entries = mc_options_of(command);
    GOptionEntry rest = {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.args, 0, 0};
    g_array_append_val(entries, rest);
    static filter_list lists[G_N_ELEMENTS(filters)];
    list_filters(entries, lists);
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_add_main_entries(context, &g_array_index(entries, GOptionEntry, 0), NULL);
    g_auto(GStrv) words = g_strdupv(argv);
    g_autoptr(GError) mistake = NULL;
    if (g_option_context_parse_strv(context, &words, &mistake))
        return check_filled(&g_array_index(entries, GOptionEntry, 0), error) &&
               take_filters(command, lists, error);
    mistake->message[0] = g_ascii_tolower(mistake->message[0]);
    return mc_fail(error, MC_ERROR_USAGE, "%s; try 'memcase %s --help'", mistake->message,
                   command->name);
}

static void add_stdin_lines(GPtrArray *args)
{
    g_autofree char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) >= 0;) {
        if (*g_strstrip(line))
            g_ptr_array_add(args, g_strdup(line));
    }
}

static bool take_args(mc_cli *cli, GError **error)
{
    const mc_command *command = cli->command;
    GPtrArray *args = g_ptr_array_new();
    bool piped = false;
    for (char **arg = given.args; arg && *arg; arg++) {
        if (command->flags & MC_COMMAND_REFS && strcmp(*arg, "-") == 0) {
            add_stdin_lines(args);
            piped = true;
        } else {
            g_ptr_array_add(args, g_strdup(*arg));
        }
    }
    cli->count = (int)args->len;
    g_ptr_array_add(args, NULL);
    cli->args = (char **)g_ptr_array_free(args, FALSE);
    /* For some commands no refs means everything, which an empty pipe must never mean. */
    if (piped && !cli->count)
        return mc_fail(error, MC_ERROR_USAGE, "no refs on standard input");
    if (cli->count >= command->min_args && cli->count <= command->max_args)
        return true;
    return mc_fail(error, MC_ERROR_USAGE, "too %s arguments; usage: memcase %s %s",
                   cli->count < command->min_args ? "few" : "many", command->name,
                   command->usage ? command->usage : "");
}

static bool take_screen(mc_cli *cli, GError **error)
{
    struct winsize size;
    bool terminal = isatty(STDOUT_FILENO);
    cli->width = !terminal ? SIZE_MAX : 80;
    if (terminal && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col)
        cli->width = size.ws_col;

    const char *when = given.color ? given.color : "auto", *no_color = g_getenv("NO_COLOR");
    if (strcmp(when, "auto") == 0)
        cli->color =
            terminal && !(no_color && *no_color) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    else if (strcmp(when, "always") == 0)
        cli->color = true;
    else if (strcmp(when, "never") != 0)
        return mc_fail(error, MC_ERROR_USAGE, "--color %s: give auto, always or never", when);
    return true;
}

static bool take_meaning(mc_cli *cli, GError **error)
{
    if (given.no_meaning && (given.meaning || given.budget))
        return mc_fail(error, MC_ERROR_USAGE, "--no-meaning excludes --meaning and --budget");
    cli->meaning.use = given.no_meaning                ? MC_MEANING_OFF
                       : given.meaning || given.budget ? MC_MEANING_ON
                                                       : MC_MEANING_AS_CONFIGURED;
    return mc_option_budget(given.budget, &cli->meaning.budget, error);
}

/* To give a store's address is to name its connector. */
static bool take_connectors(GError **error)
{
    for (char **arg = given.args; arg && *arg; arg++) {
        g_autofree char *name = mc_connector_place(*arg) ? mc_connector_name(*arg) : NULL;
        if (name)
            mc_connector_allow(name, NULL);
    }
    for (char **name = given.connectors; name && *name; name++)
        if (!mc_connector_allow(*name, error))
            return false;
    return true;
}

static char *default_archive(const mc_command *command)
{
    if (command->flags & MC_COMMAND_CREATES)
        return g_strdup(MC_ARCHIVE_DEFAULT);
    g_autoptr(GPtrArray) refused = g_ptr_array_new_with_free_func(g_free);
    char *found = mc_archive_find(refused);
    for (guint i = 0; i < refused->len; i++)
        mc_say_aside("note: %s", (char *)refused->pdata[i]);
    return found ?: g_strdup(mc_archive_exists(MC_ARCHIVE_DEFAULT) ? "" : MC_ARCHIVE_DEFAULT);
}

bool mc_options_parse(mc_cli *cli, char **argv, bool *help, GError **error)
{
    cli->map = mc_map_new();
    if (!parse_entries(cli->command, argv, error))
        return false;
    if ((*help = given.help))
        return true;
    cli->json = given.json;
    cli->dry_run = given.dry_run;
    cli->yes = given.yes;
    cli->reveal = given.reveal;
    cli->reason = given.reason;
    const char *archive = given.archive ? given.archive : g_getenv("MEMCASE_ARCHIVE");
    cli->archive_named = archive && *archive;
    cli->archive = cli->archive_named ? g_strdup(archive) : default_archive(cli->command);
    mc_set_advised_archive(given.archive);
    for (char **spec = given.maps; spec && *spec; spec++) {
        if (!mc_map_add(cli->map, *spec, error))
            return false;
    }
    if (!mc_option_time("--now", given.now, &cli->now, error))
        return false;
    cli->now_named = given.now != NULL;
    if (!given.now)
        cli->now = g_get_real_time();
    return take_connectors(error) && take_meaning(cli, error) && take_screen(cli, error) &&
           take_args(cli, error);
}

void mc_options_clear(mc_cli *cli)
{
    g_strfreev(cli->args);
    g_free(cli->archive);
    mc_map_unref(cli->map);
}

bool mc_option_time(const char *option, const char *text, mc_time *time, GError **error)
{
    *time = MC_TIME_NONE;
    return !text || mc_time_read_typed(text, g_get_real_time(), time) == MC_TIME_OK ||
           mc_fail(error, MC_ERROR_USAGE,
                   "%s %s: give a time such as 2026-11-05, 2026-11-05T15:20:00Z, yesterday or 3d",
                   option, text);
}

bool mc_option_budget(const char *text, mc_time *budget, GError **error)
{
    *budget = 0;
    return !text || (mc_duration_parse(mc_str_of(text), MC_SECOND, budget) && *budget > 0) ||
           mc_fail(error, MC_ERROR_USAGE, "--budget %s: give a duration such as 90s or 10m", text);
}

int mc_option_format(const mc_cli *cli, const char *text, const char *const *formats,
                     GError **error)
{
    bool json = cli->json && g_strv_contains(formats, "json");
    const char *name = text ?: json ? "json" : formats[0];
    if (json && g_ascii_strcasecmp(name, "json") != 0) {
        mc_fail(error, MC_ERROR_USAGE, "--json does not go with another --format");
        return -1;
    }
    for (int i = 0; formats[i]; i++)
        if (g_ascii_strcasecmp(name, formats[i]) == 0)
            return i;
    g_autofree char *known = g_strjoinv(", ", (char **)formats);
    mc_fail(error, MC_ERROR_USAGE, "no format '%s'; try one of %s", name, known);
    return -1;
}
