#include "cmd/options.h"
#include "cmd/terminal.h"
#include "format/json_out.h"

typedef void (*option_writer)(GString *out, const mc_command *command, const GOptionEntry *entry);

static void each_option(GString *out, const mc_command *command, option_writer write)
{
    g_autoptr(GArray) entries = mc_options_of(command);
    for (guint i = 0; i < entries->len; i++)
        write(out, command, &g_array_index(entries, GOptionEntry, i));
}

/* The words that may follow the command's name, as its usage gives them: "a|b X" has a and b. */
static char *verbs_of(const mc_command *command)
{
    g_auto(GStrv) choices = g_strsplit(command->usage ? command->usage : "", "|", -1);
    GString *verbs = g_string_new(NULL);
    for (char **choice = choices; *choice; choice++) {
        int len = (int)strspn(g_strchug(*choice), G_CSET_a_2_z);
        if (len)
            g_string_append_printf(verbs, "%s%.*s", verbs->len ? " " : "", len, *choice);
    }
    return g_string_free(verbs, FALSE);
}

static void bash_option(GString *out, const mc_command *command G_GNUC_UNUSED,
                        const GOptionEntry *entry)
{
    g_string_append_printf(out, " --%s", entry->long_name);
}

static void write_bash(GString *out)
{
    g_string_append(out, "_memcase() {\n    local words= word=${COMP_WORDS[COMP_CWORD]}\n"
                         "    if [ \"$COMP_CWORD\" = 1 ]; then\n        words='--help --version");
    for (const mc_command *const *command = mc_commands; *command; command++)
        g_string_append_printf(out, " %s", (*command)->name);
    g_string_append(out, "'\n    elif [[ $word == -* ]]; then\n        case ${COMP_WORDS[1]} in\n");
    for (const mc_command *const *command = mc_commands; *command; command++) {
        g_string_append_printf(out, "        %s) words='", (*command)->name);
        each_option(out, *command, bash_option);
        g_string_append(out, "' ;;\n");
    }
    g_string_append(out, "        esac\n    elif [ \"$COMP_CWORD\" = 2 ]; then\n"
                         "        case ${COMP_WORDS[1]} in\n");
    for (const mc_command *const *command = mc_commands; *command; command++) {
        g_autofree char *verbs = verbs_of(*command);
        if (*verbs)
            g_string_append_printf(out, "        %s) words='%s' ;;\n", (*command)->name, verbs);
    }
    g_string_append(
        out,
        "        esac\n    fi\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
        "}\ncomplete -o default -F _memcase memcase\n");
}

/* All three shells read this way of quoting. */
static void append_quoted(GString *out, char *text)
{
    g_autofree char *own = text, *quoted = g_shell_quote(own);
    g_string_append(g_string_append_c(out, ' '), quoted);
}

static void zsh_option(GString *out, const mc_command *command G_GNUC_UNUSED,
                       const GOptionEntry *entry)
{
    append_quoted(out, g_strdup_printf("*--%s%s[%s]%s", entry->long_name,
                                       entry->arg_description ? "=" : "", entry->description,
                                       entry->arg_description ? ":value:_files" : ""));
}

static void write_zsh(GString *out)
{
    g_string_append(out, "#compdef memcase\nif (( CURRENT == 2 )); then\n    local -a commands=(");
    for (const mc_command *const *command = mc_commands; *command; command++)
        append_quoted(out, g_strconcat((*command)->name, ":", (*command)->summary, NULL));
    g_string_append(out, " )\n    _describe command commands\n    return\nfi\n"
                         "shift words\n(( CURRENT-- ))\ncase $words[1] in\n");
    for (const mc_command *const *command = mc_commands; *command; command++) {
        g_string_append_printf(out, "%s) _arguments", (*command)->name);
        each_option(out, *command, zsh_option);
        g_autofree char *verbs = verbs_of(*command);
        if (*verbs)
            g_string_append_printf(out, " '1:word:(%s)'", verbs);
        g_string_append(out, " '*:file:_files' ;;\n");
    }
    g_string_append(out, "esac\n");
}

static void fish_option(GString *out, const mc_command *command, const GOptionEntry *entry)
{
    g_string_append_printf(out,
                           "complete -c memcase -n '__fish_seen_subcommand_from %s' -l %s%s -d",
                           command->name, entry->long_name, entry->arg_description ? " -r" : "");
    append_quoted(out, g_strdup(entry->description));
    g_string_append_c(out, '\n');
}

static void write_fish(GString *out)
{
    for (const mc_command *const *command = mc_commands; *command; command++) {
        g_string_append_printf(out, "complete -c memcase -f -n __fish_use_subcommand -a %s -d",
                               (*command)->name);
        append_quoted(out, g_strdup((*command)->summary));
        each_option(g_string_append_c(out, '\n'), *command, fish_option);
        g_autofree char *verbs = verbs_of(*command);
        if (*verbs)
            g_string_append_printf(out,
                                   "complete -c memcase -f -n '__fish_seen_subcommand_from %s; "
                                   "and not __fish_seen_subcommand_from %s' -a '%s'\n",
                                   (*command)->name, verbs, verbs);
    }
}

static mc_exit run_completions(mc_cli *cli, GError **error)
{
    static const struct {
        const char *shell;
        void (*write)(GString *out);
    } writers[] = {{"bash", write_bash}, {"zsh", write_zsh}, {"fish", write_fish}};
    g_autoptr(GString) script = g_string_new(NULL), json = g_string_new("{");
    for (size_t i = 0; i < G_N_ELEMENTS(writers); i++) {
        if (strcmp(cli->args[0], writers[i].shell) == 0)
            writers[i].write(script);
    }
    if (!script->len) {
        mc_fail(error, MC_ERROR_USAGE, "no completions for '%s'; give bash, zsh or fish",
                cli->args[0]);
        return MC_EXIT_FAILED;
    }
    mc_json_put_text(json, "script", script->str);
    mc_json_end_object(json);
    mc_print(cli->json ? json : script);
    return MC_EXIT_OK;
}

const mc_command mc_command_completions = {
    .name = "completions",
    .usage = "bash|zsh|fish",
    .summary = "Print the script that completes memcase's commands in a shell",
    .example = "source <(memcase completions bash)",
    .group = MC_GROUP_OTHER,
    .min_args = 1,
    .max_args = 1,
    .run = run_completions,
};
