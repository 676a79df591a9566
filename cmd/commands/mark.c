#include "analyze/secrets.h"
#include "case/records.h"
#include "cmd/archive.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "report/lines.h"
#include "report/record.h"

static char **sentences;
static gboolean whole;

static const GOptionEntry options[] = {
    {"sentence", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &sentences,
     "This sentence of the record is the poison; repeatable", "N"},
    {"whole", 0, 0, G_OPTION_ARG_NONE, &whole,
     "All of the record is the poison, not just what was added to it", NULL},
    {0},
};

static void print_result(const mc_cli *cli, mc_verdict verdict, const GPtrArray *records,
                         const mc_list_matcher *matcher)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(mc_secret_set) secrets = mc_secret_set_new();
    for (guint i = 0; i < records->len; i++)
        mc_secret_set_add(secrets, records->pdata[i]);
    if (cli->json) {
        mc_json_begin_object(out, NULL);
        mc_json_put_text(out, "verdict", mc_verdict_name(verdict));
        mc_json_put_bool(out, "dry_run", cli->dry_run);
        mc_json_begin_array(out, "records");
    }
    for (guint i = 0; i < records->len; i++) {
        bool conceal = mc_list_matcher_conceals(matcher, records->pdata[i]);
        g_autoptr(mc_record) shown = mc_record_copy(records->pdata[i]);
        mc_secret_set_mask(secrets, shown);
        if (cli->json) {
            mc_record_json(out, NULL, shown, conceal);
            continue;
        }
        mc_record_line(out, shown, conceal, cli->width);
        g_string_append_c(out, '\n');
    }
    if (cli->json)
        g_string_append(out, "]}");
    else
        g_string_append_printf(out, "%s %s as %s.", cli->dry_run ? "Would mark" : "Marked",
                               MC_COUNT_TEXT(records->len, "record"), mc_verdict_name(verdict));
    if (!cli->json && !cli->dry_run && verdict == MC_VERDICT_POISON)
        mc_advise(out, "\nNext: ", "memcase trace --sweep");
    mc_print(out);
}

static mc_exit run_mark(mc_cli *cli, GError **error)
{
    mc_verdict verdict;
    const mc_list_matcher *matcher;
    if (!mc_verdict_parse(cli->args[0], &verdict, error))
        return MC_EXIT_FAILED;
    g_autoptr(mc_archive) archive = mc_cli_open_to_write(cli, error);
    if (!archive)
        return MC_EXIT_FAILED;
    mc_plan_context context = {
        .archive = archive, .importers = cli->importers, .reason = cli->reason};
    mc_mark_request request = {.verdict = verdict,
                               .names = (const char *const *)cli->args + 1,
                               .sentences = (const char *const *)sentences,
                               .whole = whole,
                               .dry_run = cli->dry_run};
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) records = mc_case_mark(&context, &request, notes, error);
    if (!records || !mc_cli_matcher(cli, archive, &matcher, error))
        return MC_EXIT_FAILED;
    mc_cli_say_each("note", notes);
    print_result(cli, verdict, records, matcher);
    return MC_EXIT_OK;
}

const mc_command mc_command_mark = {
    .name = "mark",
    .usage = "poison|innocent|trusted REF...",
    .summary = "Record a signed verdict on records",
    .example = "memcase mark poison m3fa1c07be52d9a10 --reason 'forwards mail outside'",
    .group = MC_GROUP_INVESTIGATE,
    .min_args = 2,
    .max_args = MC_ANY_ARGS,
    .flags = MC_COMMAND_WRITES | MC_COMMAND_REFS | MC_COMMAND_REVEALS,
    .options = options,
    .run = run_mark,
};
