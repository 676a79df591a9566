#include "cmd/archive.h"
#include "cmd/options.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "importers/places.h"
#include "report/closure.h"
#include "report/incident.h"

static const char *const formats[] = {"markdown", "html", NULL};
static char *format, *tenant;

static const GOptionEntry options[] = {
    {"format", 0, 0, G_OPTION_ARG_FILENAME, &format, "markdown or html", "FORMAT"},
    {"tenant", 0, 0, G_OPTION_ARG_FILENAME, &tenant, "An extract with nothing of any other tenant",
     "ID"},
    {0},
};

static mc_exit run_report(mc_cli *cli, GError **error)
{
    int chosen = mc_option_format(cli, format, formats, error);
    if (chosen < 0)
        return MC_EXIT_FAILED;
    g_autoptr(GString) document = g_string_new(NULL);
    mc_markup page = {.out = document, .html = chosen == 1};
    g_autoptr(mc_archive) archive = mc_archive_open(cli->archive, MC_ARCHIVE_READ, error);
    if (!archive)
        return MC_EXIT_FAILED;
    g_autoptr(mc_case) c = mc_case_open(archive, cli->importers, &mc_places, cli->now, error);
    if (!c || !mc_case_use_meaning(c, cli->meaning, error) ||
        (tenant && !mc_case_narrow(c, tenant, error)) || !mc_case_check(c, error) ||
        !mc_case_trace(c, error) || !mc_case_audit(c, error))
        return MC_EXIT_FAILED;
    mc_incident_page(&page, c, cli->reveal);
    g_autoptr(GString) json = g_string_new("{");
    if (cli->json) {
        g_auto(mc_case_summary) summary = mc_case_summarise(c);
        mc_incident_json_members(json, c, cli->reveal);
        mc_closure_json_members(json, c, &summary);
        mc_json_put_text(json, "format", formats[chosen]);
        mc_json_put_str(json, "document", mc_str_of_string(document));
        mc_json_end_object(json);
    }
    mc_print(cli->json ? json : document);
    mc_exit status = mc_print_trouble(c->estate->stores, NULL);
    return mc_cli_warn_of_list(archive) ?: status;
}

const mc_command mc_command_report = {
    .name = "report",
    .summary = "Print the report on the case, as Markdown or one HTML page",
    .example = "memcase report --format html > incident.html\nmemcase report --tenant acme",
    .group = MC_GROUP_INVESTIGATE,
    .flags = MC_COMMAND_REVEALS | MC_COMMAND_MEANING,
    .options = options,
    .run = run_report,
};
