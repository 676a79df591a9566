#include "archive/snapshot/query.h"
#include "cmd/archive.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "report/archive.h"
#include "report/lines.h"
#include "report/meaning.h"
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
    const mc_ranked *near; /* while versions are listed for their meaning */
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
        mc_json_put_text(out, "match", list->near ? MC_MATCH_MEANING : "text");
        if (list->near) {
            mc_json_put_int(out, "score", (int64_t)(100 * list->near->nearness));
            mc_json_put_str(out, "passage", conceal ? MC_STR_NONE : list->near->passage);
        }
        mc_json_end_object(out);
        return true;
    }
    mc_record shown = *version->record;
    shown.text = list->near ? list->near->passage : shown.text;
    mc_record_line(out, &shown, conceal, list->cli->width);
    g_string_append_printf(out, "\n    @%u  ", version->first->number);
    mc_version_span(out, version);
    g_string_append(out, current || version->gone ? "" : ", since changed");
    if (list->near)
        g_string_append_printf(out, "; by meaning, score %d", (int)(100 * list->near->nearness));
    mc_print(out);
    return true;
}

static bool show_near(listing *list, mc_meaning *meaning, GError **error)
{
    const char *query = list->cli->args[0];
    mc_str text = mc_str_of(query);
    mc_gist gist;
    if (!mc_meaning_gists(meaning, &text, 1, &gist, error))
        return false;
    g_autoptr(mc_ranking) ranking =
        mc_search_meaning(list->archive, query, &gist, &filter, meaning, error);
    const GPtrArray *all = ranking ? mc_ranking_finish(ranking, error) : NULL;
    for (guint i = 0; all && i < all->len; i++) {
        list->near = all->pdata[i];
        mc_near_version own = *(const mc_near_version *)list->near->tag;
        own.version.record = list->near->record;
        show_version(&own.version, own.current, list, error);
    }
    list->near = NULL;
    return all != NULL;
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
    if (regex && cli->meaning.use == MC_MEANING_ON) {
        mc_fail(error, MC_ERROR_USAGE, "--regex does not go with --meaning");
        return MC_EXIT_FAILED;
    }
    g_autoptr(mc_meaning) meaning = NULL;
    if ((!regex && !mc_case_open_meaning(archive, cli->meaning, &meaning, error)) ||
        !mc_search(archive, cli->args[0], regex, &filter, show_version, &list, error) ||
        (meaning && !show_near(&list, meaning, error)))
        return MC_EXIT_FAILED;
    mc_meaning_progress progress = mc_meaning_so_far(meaning);
    g_autofree char *caveat = regex ? NULL : mc_meaning_caveat(&progress);
    if (cli->json) {
        mc_json_end_array(out);
        mc_meaning_json(out, &progress);
        mc_print(g_string_append_c(out, '}'));
    } else {
        mc_say_aside("%s in %s%s%s", MC_COUNT_TEXT(list.count, "version"),
                     MC_COUNT_TEXT(snapshots, "snapshot"), caveat ? ". " : "", caveat ?: "");
    }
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
    .flags = MC_COMMAND_REVEALS | MC_COMMAND_MEANING,
    .options = options,
    .run = run_search,
};
