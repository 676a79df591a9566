#include "cmd/help.h"
#include "cmd/options.h"

enum { OPTION_COLUMN = 24 };

static const char exit_codes[] =
    "Exit: 0 done, 1 failed, 2 usage, 3 some input unreadable, 4 findings,\n"
    "      5 verification failed, 6 locked, 130 interrupted.\n";

void mc_help_overview(GString *out)
{
    static const char *const titles[MC_GROUP_COUNT] = {
        "Look at stores", "Keep evidence", "Investigate", "Recover", "Keep it out", "Other"};
    g_string_append(out, "Forensics and recovery for the long-term memory of AI agents.\n\n"
                         "Usage: memcase COMMAND [OPTION...] [ARGUMENT...]\n");
    for (mc_command_group group = 0; group < MC_GROUP_COUNT; group++) {
        g_string_append_printf(out, "\n%s:\n", titles[group]);
        for (const mc_command *const *command = mc_commands; *command; command++) {
            if ((*command)->group == group)
                g_string_append_printf(out, "  %-14s %s\n", (*command)->name, (*command)->summary);
        }
    }
    g_string_append_printf(out,
                           "\nStart with 'memcase audit PATH', which changes nothing.\n"
                           "'memcase COMMAND --help' and 'man memcase' say more.\n\n%s",
                           exit_codes);
}

static void append_option(GString *out, const GOptionEntry *entry)
{
    g_autofree char *form = g_strconcat("--", entry->long_name, entry->arg_description ? " " : NULL,
                                        entry->arg_description, NULL);
    g_string_append_printf(out, "  %-*s %s\n", OPTION_COLUMN - 3, form, entry->description);
}

void mc_help_command(GString *out, const mc_command *command)
{
    g_string_append_printf(out, "%s.\n\nUsage: memcase %s [OPTION...]%s%s\n\nOptions:\n",
                           command->summary, command->name, command->usage ? " " : "",
                           command->usage ? command->usage : "");
    g_autoptr(GArray) entries = mc_options_of(command);
    for (guint i = 0; i < entries->len; i++)
        append_option(out, &g_array_index(entries, GOptionEntry, i));
    g_string_append(out, "\nExample:\n");
    mc_str rest = mc_str_of(command->example), line;
    while (mc_str_next(&rest, '\n', &line))
        g_string_append_printf(out, "  %.*s\n", MC_STR_ARG(line));
    g_string_append_printf(out, "\n%sManual: man memcase-%s\n", exit_codes, command->name);
}
