#include "recover/drill.h"
#include "case/records.h"
#include "cmd/archive.h"
#include "cmd/estate.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "report/lines.h"

static char *skip;

static const GOptionEntry options[] = {
    {"skip", 0, 0, G_OPTION_ARG_FILENAME, &skip, "Leave this step out, to see the drill fail",
     "STEP"},
    {0},
};

static double seconds(int64_t duration)
{
    return (double)duration / MC_SECOND;
}

static void print_json(const mc_drill *drill)
{
    g_autoptr(GString) out = g_string_new("{");
    mc_json_put_bool(out, "ok", drill->ok);
    mc_json_begin_array(out, "steps");
    for (guint i = 0; i < drill->steps->len; i++) {
        const mc_drill_step *step = &g_array_index(drill->steps, mc_drill_step, i);
        mc_json_begin_object(out, NULL);
        mc_json_put_text(out, "name", step->name);
        mc_json_put_bool(out, "ok", step->ok);
        mc_json_put_real(out, "seconds", seconds(step->duration));
        mc_json_put_text(out, "detail", step->detail);
        mc_json_end_object(out);
    }
    mc_json_end_array(out);
    if (drill->to_invalidation >= 0)
        mc_json_put_real(out, "seconds_to_invalidation", seconds(drill->to_invalidation));
    else
        mc_json_put_text(out, "seconds_to_invalidation", NULL);
    mc_json_put_texts(out, "tested", drill->tested);
    mc_json_put_texts(out, "untested", drill->untested);
    mc_json_end_object(out);
    mc_print(out);
}

static void print_lines(const mc_drill *drill)
{
    for (guint i = 0; i < drill->steps->len; i++) {
        const mc_drill_step *step = &g_array_index(drill->steps, mc_drill_step, i);
        mc_say("%-6s %-10s %6.2f s  %s", step->ok ? "ok" : "FAILED", step->name,
               seconds(step->duration), step->detail);
    }
    if (drill->to_invalidation >= 0)
        mc_say("Time from the first report to invalidation: %.2f s.",
               seconds(drill->to_invalidation));
    if (drill->ok)
        mc_say("Recovery held within the tested scope: copies of %s, a verbatim derived copy and a "
               "tar backup.",
               MC_COUNT_TEXT(drill->tested->len, "store"));
    else
        mc_say(drill->tested->len ? "Recovery did not hold." : "Recovery was not tested.");
    mc_cli_say_each("not tested", drill->untested);
}

static mc_exit run_drill(mc_cli *cli, GError **error)
{
    g_autoptr(mc_archive) archive = NULL;
    if (!mc_cli_archive_if_any(cli, &archive, error))
        return MC_EXIT_FAILED;
    g_autoptr(mc_estate) estate = mc_cli_estate(cli, archive, error);
    if (!estate || !mc_case_count_records(estate, error))
        return MC_EXIT_FAILED;
    g_autoptr(mc_drill) drill = mc_drill_run(estate->stores, cli->importers, skip, error);
    if (!drill)
        return MC_EXIT_FAILED;
    (cli->json ? print_json : print_lines)(drill);
    mc_exit status = mc_print_trouble(estate->stores, NULL);
    return drill->ok ? status : MC_EXIT_FAILED;
}

const mc_command mc_command_drill = {
    .name = "drill",
    .usage = "[PATH...]",
    .summary = "Rehearse a recovery on copies of the stores",
    .example = "memcase drill",
    .group = MC_GROUP_BACKUPS,
    .max_args = MC_ANY_ARGS,
    .flags = MC_COMMAND_MAPS,
    .options = options,
    .run = run_drill,
};
