#include "cmd/archive.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "report/archive.h"
#include "report/change.h"
#include "report/lines.h"
#include "report/record.h"
#include "text/escape.h"

typedef struct {
    const mc_cli *cli;
    mc_archive *archive;
    const mc_list_matcher *matcher;
    GString *out;
    size_t count;
} listing;

static void put_json(const listing *list, const mc_version *version, const mc_record *previous)
{
    mc_json_begin_object(list->out, NULL);
    if (version->record)
        mc_record_json_members(list->out, version->record,
                               mc_list_matcher_conceals(list->matcher, version->record));
    else
        mc_json_put_text(list->out, "text", NULL);
    mc_json_put_bool(list->out, "erased", !version->record);
    mc_version_json_members(list->out, list->archive, version);
    if (previous && version->record && !mc_same_version(previous, version->record))
        mc_change_json_fields(list->out, previous, version->record);
    mc_json_end_object(list->out);
}

static void put_lines(const listing *list, const mc_version *version, const mc_record *previous)
{
    GString *out = list->out;
    const mc_record *record = version->record;
    bool conceal = record && mc_list_matcher_conceals(list->matcher, record);
    g_string_append_printf(out, "@%u  ", version->first->number);
    mc_version_span(out, version);
    g_string_append_c(out, '\n');
    if (record && previous && !mc_same_version(previous, record)) {
        mc_change_lines(out, previous, record,
                        conceal || mc_list_matcher_conceals(list->matcher, previous),
                        list->cli->color);
        return;
    }
    g_string_append(out, "    ");
    mc_escape_append(out, !record   ? MC_STR("(erased)")
                          : conceal ? mc_str_of(mc_concealed())
                                    : record->text);
    g_string_append_c(out, '\n');
}

static bool show_versions(const mc_version *versions, size_t count, void *data,
                          GError **error G_GNUC_UNUSED)
{
    listing *list = data;
    list->count += count;
    if (!list->cli->json && versions->before)
        g_string_append_printf(
            list->out, "Not yet there at %s (%s %u)\n", MC_TIME_TEXT(versions->before->as_of),
            versions->before->is_backup ? "backup" : "snapshot", versions->before->number);
    for (size_t i = 0; i < count; i++)
        (list->cli->json ? put_json : put_lines)(list, &versions[i],
                                                 i ? versions[i - 1].record : NULL);
    return true;
}

static mc_exit run_history(mc_cli *cli, GError **error)
{
    g_autoptr(mc_archive) archive = mc_archive_open(cli->archive, MC_ARCHIVE_READ, error);
    if (!archive)
        return MC_EXIT_FAILED;
    g_autoptr(mc_record) record = mc_cli_recall_one(cli, archive, error);
    g_autoptr(GString) out = g_string_new(NULL);
    listing list = {.cli = cli, .archive = archive, .out = out};
    if (!record || !mc_cli_matcher(cli, archive, &list.matcher, error))
        return MC_EXIT_FAILED;

    const char *names[] = {MC_RECORD_REF(record), NULL};
    if (cli->json) {
        g_string_printf(out, "{\"ref\":\"%s\",\"versions\":[", names[0]);
    } else {
        mc_record_line(out, record, mc_list_matcher_conceals(list.matcher, record), cli->width);
        g_string_append_c(out, '\n');
    }
    if (!mc_history_of(archive, names, show_versions, &list, error) ||
        (!cli->json && !mc_unrecorded_repair_line(out, archive, record, error)))
        return MC_EXIT_FAILED;
    mc_print(g_string_append(out, cli->json    ? "]}"
                                  : list.count ? ""
                                               : "No snapshot holds it yet."));
    return MC_EXIT_OK;
}

const mc_command mc_command_history = {
    .name = "history",
    .usage = "REF",
    .summary = "List the versions of a record, across snapshots and backups",
    .example = "memcase history m3fa1c07be52d9a10",
    .group = MC_GROUP_ARCHIVE,
    .min_args = 1,
    .max_args = 1,
    .flags = MC_COMMAND_REVEALS | MC_COMMAND_REFS,
    .run = run_history,
};
