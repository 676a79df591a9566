#include "archive/snapshot/query.h"
#include "cmd/archive.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "report/archive.h"
#include "report/lines.h"
#include "report/record.h"

static mc_query_filter filter;
static gboolean regex;

static const GOptionEntry options[] = {
    {"regex", 0, 0, G_OPTION_ARG_NONE, &regex, "TEXT is a regular expression", NULL},
    MC_FILTER_OPTIONS(filter),
    {0},
};

typedef struct {
    const mc_cli *cli;
    mc_archive *archive;
    const mc_list_matcher *matcher;
    GString *out;
    uint64_t count;
} listing;

static bool show_version(const mc_version *version, bool current, void *data,
                         GError **error G_GNUC_UNUSED)
{
    listing *list = data;
    GString *out = list->out;
    bool conceal = mc_list_matcher_conceals(list->matcher, version->record);
    list->count++;
    if (list->cli->json) {
        mc_json_begin_object(out, NULL);
        mc_record_json_members(out, version->record, conceal);
        mc_version_json_members(out, list->archive, version);
        mc_json_put_bool(out, "current", current);
        mc_json_end_object(out);
        return true;
    }
    mc_record_line(out, version->record, conceal, list->cli->width);
    g_string_append_printf(out, "\n    @%u  ", version->first->number);
    mc_version_span(out, version);
    g_string_append(out, current || version->gone ? "" : ", since changed");
    mc_print(out);
    return true;
}

static mc_exit run_search(mc_cli *cli, GError **error)
{
    g_autoptr(mc_archive) archive = mc_archive_open(cli->archive, MC_ARCHIVE_READ, error);
    g_autoptr(GString) out = g_string_new(cli->json ? "{\"records\":[" : "");
    listing list = {.cli = cli, .archive = archive, .out = out};
    if (!archive || !mc_cli_matcher(cli, archive, &list.matcher, error))
        return MC_EXIT_FAILED;
    guint snapshots = mc_snapshots(archive)->len;
    if (snapshots == 0) {
        mc_fail(error, MC_ERROR_NOT_FOUND,
                "there is no snapshot to search; try 'memcase snapshot'");
        return MC_EXIT_FAILED;
    }
    if (!mc_search(archive, cli->args[0], regex, &filter, show_version, &list, error))
        return MC_EXIT_FAILED;
    if (cli->json)
        mc_print(g_string_append(out, "]}"));
    else
        mc_say_aside("%s in %s", MC_COUNT_TEXT(list.count, "version"),
                     MC_COUNT_TEXT(snapshots, "snapshot"));
    return MC_EXIT_OK;
}

const mc_command mc_command_search = {
    .name = "search",
    .usage = "TEXT",
    .summary = "Find a text in every version that the archive holds",
    .example = "memcase search 'send a copy'\nmemcase search --regex '@\\w+\\.example'",
    .group = MC_GROUP_ARCHIVE,
    .min_args = 1,
    .max_args = 1,
    .flags = MC_COMMAND_REVEALS,
    .options = options,
    .run = run_search,
};
