#include "archive/ledger/trust.h"
#include "archive/list/verdict.h"
#include "cmd/archive.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "report/archive.h"
#include "report/lines.h"
#include "report/record.h"
#include "text/sentences.h"

typedef struct {
    const mc_record *record;
    mc_version version; /* the last one that is this record; its `first` is NULL if none is */
} finding;

static bool find_version(const mc_version *versions, size_t count, void *data,
                         GError **error G_GNUC_UNUSED)
{
    finding *found = data;
    for (size_t i = 0; i < count; i++)
        if (versions[i].record && mc_same_version(versions[i].record, found->record))
            found->version = versions[i];
    return true;
}

static void put_json(GString *out, mc_archive *archive, const finding *found, bool conceal,
                     mc_verdict verdict)
{
    mc_json_begin_object(out, NULL);
    mc_record_json(out, "record", found->record, conceal);
    if (found->version.first)
        mc_version_json_members(out, archive, &found->version);
    else
        mc_json_put_text(out, "snapshot", NULL);
    mc_json_put_text(out, "verdict", verdict ? mc_verdict_name(verdict) : NULL);
    mc_json_begin_array(out, "sentences");
    for (mc_str rest = found->record->text, one; !conceal && mc_sentence_next(&rest, &one);)
        mc_json_put_str(out, NULL, one);
    mc_json_end_array(out);
    mc_json_end_object(out);
}

static void put_lines(GString *out, const finding *found, bool conceal, mc_verdict verdict)
{
    mc_record_details(out, found->record, conceal);
    bool is_numbered = !conceal && mc_sentence_at(found->record->text, 2).len;
    size_t number = 0;
    for (mc_str rest = found->record->text, one; is_numbered && mc_sentence_next(&rest, &one);) {
        g_autofree char *label = g_strdup_printf("sentence %-3zu ", ++number);
        mc_line_clipped(out, label, one, mc_layout_width(SIZE_MAX));
    }
    if (verdict)
        g_string_append_printf(out, "verdict      %s\n", mc_verdict_name(verdict));
    g_string_append(out, "seen         ");
    if (found->version.first)
        mc_version_span(out, &found->version);
    else
        g_string_append(out, "in no snapshot");
    g_string_append_c(out, '\n');
}

static mc_exit run_show(mc_cli *cli, GError **error)
{
    const mc_list_matcher *matcher;
    g_autoptr(mc_archive) archive = mc_archive_open(cli->archive, MC_ARCHIVE_READ, error);
    if (!archive || !mc_cli_matcher(cli, archive, &matcher, error))
        return MC_EXIT_FAILED;
    g_autoptr(mc_record) record = mc_cli_recall_one(cli, archive, error);
    if (!record)
        return MC_EXIT_FAILED;
    g_autoptr(mc_verdicts) verdicts = NULL;
    if (!mc_ledger_distrust(archive) && !(verdicts = mc_verdicts_load(archive, error)))
        return MC_EXIT_FAILED;
    finding found = {.record = record};
    if (!mc_history_of(archive, (const char *[]){MC_RECORD_REF(found.record), NULL}, find_version,
                       &found, error))
        return MC_EXIT_FAILED;

    g_autoptr(GString) out = g_string_new(NULL);
    bool conceal = mc_list_matcher_conceals(matcher, found.record);
    if (cli->json)
        put_json(out, archive, &found, conceal, mc_verdicts_on(verdicts, found.record));
    else
        put_lines(out, &found, conceal, mc_verdicts_on(verdicts, found.record));
    if (!cli->json && !mc_unrecorded_repair_line(out, archive, record, error))
        return MC_EXIT_FAILED;
    mc_print(out);
    return MC_EXIT_OK;
}

const mc_command mc_command_show = {
    .name = "show",
    .usage = "REF[@N]",
    .summary = "Show a record as it was last recorded, or in snapshot N",
    .example = "memcase show m3fa1c07be52d9a10@4",
    .group = MC_GROUP_ARCHIVE,
    .min_args = 1,
    .max_args = 1,
    .flags = MC_COMMAND_REVEALS | MC_COMMAND_REFS,
    .run = run_show,
};
