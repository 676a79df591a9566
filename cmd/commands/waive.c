#include "case/closure.h"
#include "cmd/archive.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "importers/places.h"
#include "report/lines.h"

static char **files;

static const GOptionEntry options[] = {
    {"file", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &files,
     "Instead, waive the poison in this unregistered file", "FILE"},
    {0},
};

static mc_exit run_waive(mc_cli *cli, GError **error)
{
    g_autoptr(mc_archive) archive = mc_cli_open_to_write(cli, error);
    if (!archive)
        return MC_EXIT_FAILED;
    g_autoptr(mc_case) c = mc_case_open(archive, cli->importers, &mc_places, cli->now, error);
    if (!c || !mc_archive_matcher(archive, error) || !mc_case_use_meaning(c, cli->meaning, error) ||
        !mc_case_trace(c, error) ||
        !mc_case_waive(c, (const char *const *)files, cli->reason, cli->dry_run, error))
        return MC_EXIT_FAILED;

    guint count = files ? g_strv_length(files) : c->trace->sweep.listed->len;
    g_autoptr(GString) out = g_string_new(NULL);
    if (cli->json) {
        mc_json_begin_object(out, NULL);
        mc_json_put_bool(out, "dry_run", cli->dry_run);
        mc_json_put_int(out, "waived", count);
        mc_json_end_object(out);
    } else {
        g_string_printf(out, "%s %s%s.", cli->dry_run ? "Would waive" : "Waived",
                        files ? "" : "the sweep of ",
                        MC_COUNT_TEXT(count, files ? "file" : "record"));
        mc_advise(out, "\nNext: ", cli->dry_run ? "memcase trace --sweep" : "memcase status");
    }
    mc_print(out);
    return mc_print_trouble(c->estate->stores, NULL);
}

const mc_command mc_command_waive = {
    .name = "waive",
    .summary = "Skip the rest of 'trace --sweep', and record why",
    .example = "memcase waive --reason 'the summaries are rebuilt tonight'",
    .group = MC_GROUP_INVESTIGATE,
    .flags = MC_COMMAND_WRITES | MC_COMMAND_MEANING,
    .options = options,
    .run = run_waive,
};
