#include "case/restore.h"
#include "case/copies.h"
#include "cmd/archive.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "report/archive.h"
#include "report/check.h"
#include "report/lines.h"
#include "report/losses.h"
#include "report/meaning.h"
#include "report/tables.h"
#include "text/escape.h"

static char *into, *output, *list_path, *withheld_path, **signers, **set_aside, **leave_out;
static gboolean all, no_history, replace, strict, excise, drop_expired, allow_unchecked;

static const GOptionEntry options[] = {
    {"into", 0, 0, G_OPTION_ARG_FILENAME, &into, "Unpack into this new or empty folder", "DIR"},
    {"output", 0, 0, G_OPTION_ARG_FILENAME, &output, "Write a cleaned backup instead", "FILE"},
    {"all", 0, 0, G_OPTION_ARG_NONE, &all,
     "Write a cleaned copy of each backup in a folder to the folder --output", NULL},
    {"replace", 0, 0, G_OPTION_ARG_NONE, &replace, "Rename aside what is there already", NULL},
    {"list", 0, 0, G_OPTION_ARG_FILENAME, &list_path,
     "Apply this exported list; no archive is needed", "FILE"},
    {"signer", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &signers,
     "Accept only a list signed by this public key", "KEY"},
    {"withheld", 0, 0, G_OPTION_ARG_FILENAME, &withheld_path,
     "Write the records that are taken out to this new file", "FILE"},
    {"set-aside", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &set_aside,
     "Pass over what cannot be read at this place", "PLACE"},
    {"leave-out", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &leave_out,
     "Restore all but this file or folder", "PATH"},
    {"no-history", 0, 0, G_OPTION_ARG_NONE, &no_history, "Restore files without git's history",
     NULL},
    {"strict", 0, 0, G_OPTION_ARG_NONE, &strict, "Also withhold what is for review", NULL},
    {"excise", 0, 0, G_OPTION_ARG_NONE, &excise, "Cut the listed passage from a longer record",
     NULL},
    {"drop-expired", 0, 0, G_OPTION_ARG_NONE, &drop_expired, "Also withhold what has expired",
     NULL},
    {"allow-unchecked", 0, 0, G_OPTION_ARG_NONE, &allow_unchecked,
     "Go on past members that cannot be checked", NULL},
    {0},
};

enum { MOST_LINES = 15 };

static void put_json_members(GString *out, const mc_cli *cli, const mc_restore *restore)
{
    mc_json_put_int_if(out, "operation", restore->operation, restore->operation);
    mc_json_put_bool(out, "dry_run", cli->dry_run);
    mc_json_put_text(out, "target", restore->target);
    mc_json_put_text(out, "aside", restore->aside);
    mc_json_put_int(out, "kept", (int64_t)restore->filtered->result->records);
    mc_sightings_json(out, "withheld", restore->filtered->withheld, cli->reveal);
    mc_table_counts_json(out, restore->filtered->tables);
    mc_scan_put_coverage(out, restore->filtered->result);
    mc_losses_json(out, restore->filtered->losses, false);
    mc_sightings_json(out, "review", restore->filtered->result->review, cli->reveal);
    mc_meaning_json(out, &restore->filtered->meaning);
    mc_json_put_texts(out, "unread", restore->filtered->result->unread);
    mc_json_put_texts(out, "skipped", restore->stage->skipped);
    mc_json_put_texts(out, "notes", restore->filtered->notes);
}

static void say_notes(const mc_restore *restore)
{
    mc_cli_say_each("skipped", restore->stage->skipped);
    mc_cli_say_each("note", restore->filtered->notes);
}

static void print_outcome(const mc_cli *cli, const mc_restore *restore)
{
    say_notes(restore);
    if (restore->holders)
        mc_say_aside("note: restart %s, which has the old stores open", restore->holders);
    if (!restore->request.archive && !withheld_path && restore->filtered->withheld->len > 0)
        mc_say_aside(
            "note: without an archive or --withheld, only the backup keeps what is withheld");
    if (cli->json) {
        g_autoptr(GString) out = g_string_new("{");
        put_json_members(out, cli, restore);
        mc_json_end_object(out);
        mc_print(out);
    } else if (cli->dry_run) {
        mc_say("Dry run: nothing was changed.");
    } else {
        g_autoptr(GString) out = g_string_new("Restored to ");
        mc_escape_append(out, mc_str_of(into ?: output));
        g_string_append_c(out, '.');
        if (restore->operation)
            mc_advise(out, " To reverse it: ", "memcase undo %u", restore->operation);
        mc_print(out);
    }
}

static bool carry_out(const mc_cli *cli, mc_restore *restore, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    mc_restore_lines(out, restore, cli->dry_run ? G_MAXUINT : MOST_LINES, cli->reveal, cli->width);
    if (!cli->json)
        mc_print(out);
    else if (!cli->yes && !cli->dry_run)
        mc_print_aside(out);
    if (!cli->dry_run && !(mc_confirm(cli, "Restore?", error) && mc_restore_apply(restore, error)))
        return false;
    print_outcome(cli, restore);
    return true;
}

static mc_exit exit_for(const GError *failure)
{
    return g_error_matches(failure, MC_ERROR, MC_ERROR_CORRUPT) ? MC_EXIT_UNREADABLE
                                                                : MC_EXIT_FAILED;
}

typedef struct {
    const mc_cli *cli;
    GString *json;
    guint written, failed;
    mc_exit status;
} batch;

static void tell_copy(const mc_copy_outcome *copy, void *data)
{
    batch *job = data;
    const mc_restore *restore = copy->restore;
    ++*(restore ? &job->written : &job->failed);
    if (!restore && job->status != MC_EXIT_FAILED)
        job->status = exit_for(copy->failure);
    if (restore)
        say_notes(restore);
    mc_json_begin_object(job->json, NULL);
    mc_json_put_text(job->json, "backup", copy->backup);
    mc_json_put_text(job->json, "error", restore ? NULL : copy->failure->message);
    if (restore)
        put_json_members(job->json, job->cli, restore);
    mc_json_end_object(job->json);

    g_autoptr(GString) line = g_string_new(NULL);
    if (restore)
        mc_put_line(line, "%s: kept %s, withheld %u", copy->target,
                    MC_COUNT_TEXT(restore->filtered->result->records, "record"),
                    restore->filtered->withheld->len);
    else
        mc_put_line(line, "%s: no copy: %s", copy->backup, copy->failure->message);
    if (restore)
        mc_losses_lines(line, restore->filtered->losses, job->cli->reveal, NULL);
    if (!job->cli->json)
        mc_print(line);
}

static mc_exit copy_all(const mc_cli *cli, const mc_restore_request *request,
                        const mc_list *exported, GError **error)
{
    g_autoptr(GString) out = g_string_new("{\"copies\":[");
    g_autoptr(GPtrArray) passed = g_ptr_array_new_with_free_func(g_free);
    batch job = {.cli = cli, .json = out};
    if ((!cli->dry_run && !mc_confirm(cli, "Write a cleaned copy of each backup?", error)) ||
        !mc_case_copy_backups(request, exported, tell_copy, &job, passed, error))
        return MC_EXIT_FAILED;
    mc_cli_say_each("not copied", passed);
    mc_json_end_array(out);
    mc_json_put_texts(out, "not_copied", passed);
    mc_json_put_bool(out, "dry_run", cli->dry_run);
    mc_json_end_object(out);
    if (cli->json)
        mc_print(out);
    else if (cli->dry_run)
        mc_say("Dry run: nothing was changed.");
    else
        mc_say("Wrote cleaned copies of %u of %s. The backups themselves are as they were.",
               job.written, MC_COUNT_TEXT(job.written + job.failed, "backup"));
    return job.status;
}

static mc_exit run_restore(mc_cli *cli, GError **error)
{
    bool has_archive = cli->archive_named || mc_archive_exists(cli->archive);
    const char *mistake = all && (into || !output || withheld_path)
                              ? "--all goes with --output DIR, and not with --into or --withheld"
                          : !into == !output ? "give either --into DIR or --output FILE"
                          : !has_archive && !list_path
                              ? "there is no archive here; give --list FILE, or --archive DIR"
                          : signers && !list_path ? "--signer pins the key of --list"
                                                  : NULL;
    if (mistake) {
        mc_fail(error, MC_ERROR_USAGE, "%s", mistake);
        return MC_EXIT_FAILED;
    }
    g_autoptr(mc_archive) archive = NULL;
    mc_archive_mode mode = cli->dry_run ? MC_ARCHIVE_READ : MC_ARCHIVE_WRITE;
    if (has_archive && !(archive = mc_archive_open(cli->archive, mode, error)))
        return MC_EXIT_FAILED;
    g_autoptr(mc_list) exported = NULL;
    if (list_path && !(exported = mc_cli_read_list(list_path, signers, error)))
        return MC_EXIT_FAILED;
    g_autoptr(mc_meaning) meaning = NULL;
    if (!mc_case_open_meaning(archive, cli->meaning, &meaning, error))
        return MC_EXIT_FAILED;

    mc_restore_request request = {.backup = cli->args[0],
                                  .into = into,
                                  .output = output,
                                  .replace = replace,
                                  .dry_run = cli->dry_run,
                                  .withheld = withheld_path,
                                  .reason = cli->reason,
                                  .archive = archive,
                                  .stage = {.leave_out = (const char *const *)leave_out,
                                            .no_history = no_history,
                                            .importers = cli->importers,
                                            .map = cli->map},
                                  .filter = {.set_aside = (const char *const *)set_aside,
                                             .meaning = meaning,
                                             .strict = strict,
                                             .excise = excise,
                                             .allow_unchecked = allow_unchecked,
                                             .expired_by = drop_expired ? cli->now : MC_TIME_NONE}};
    if (all)
        return copy_all(cli, &request, exported, error);
    g_autoptr(mc_prepared_restore) prepared = mc_case_prepare_restore(request, exported, error);
    if (!prepared)
        return exit_for(*error);
    return carry_out(cli, prepared->restore, error) ? MC_EXIT_OK : MC_EXIT_FAILED;
}

const mc_command mc_command_restore = {
    .name = "restore",
    .usage = "BACKUP --into DIR",
    .summary = "Unpack a backup without what has been invalidated",
    .example = "memcase restore nightly.tar.gz --into /srv/agent --replace\n"
               "memcase restore nightly.tar.gz --output clean.tar.gz --list poison.list\n"
               "memcase restore /backups --all --output /cleaned",
    .group = MC_GROUP_BACKUPS,
    .min_args = 1,
    .max_args = 1,
    .flags = MC_COMMAND_WRITES | MC_COMMAND_MAPS | MC_COMMAND_REVEALS | MC_COMMAND_MEANING,
    .options = options,
    .run = run_restore,
};
