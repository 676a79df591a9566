#include "case/forget/person.h"
#include "cmd/plan.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "os/file.h"
#include "recover/backup/receipt.h"
#include "report/lines.h"

static char **owners, *tenant, **values, **keys, *export_path, *receipt_path, *reference;
static gboolean force;

static const GOptionEntry options[] = {
    {"owner", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &owners, "Remove all of this owner's records",
     "ID"},
    {"key", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &keys,
     "Also remove what is under this key of theirs", "KEY"},
    {"tenant", 0, 0, G_OPTION_ARG_FILENAME, &tenant, "The owner's tenant", "ID"},
    {"value", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &values, "Mask this name, address or key", "TEXT"},
    {"force", 0, 0, G_OPTION_ARG_NONE, &force, "Go ahead despite doubts; doubtful keys stay", NULL},
    {"export", 0, 0, G_OPTION_ARG_FILENAME, &export_path, "First write the owner's records as JSON",
     "FILE"},
    {"receipt", 0, 0, G_OPTION_ARG_FILENAME, &receipt_path, "Write a signed receipt", "FILE"},
    {"reference", 0, 0, G_OPTION_ARG_FILENAME, &reference,
     "The requester's reference, for the receipt", "TEXT"},
    {0},
};

/* Afterwards it would be too late to learn that there will be no receipt. */
static bool check_receipt_path(GError **error)
{
    if (g_file_test(receipt_path, G_FILE_TEST_IS_DIR))
        return mc_fail(error, MC_ERROR_USAGE, "--receipt names a file, and %s is a folder",
                       receipt_path);
    g_autoptr(mc_draft) trial = mc_draft_new(receipt_path, error);
    return trial != NULL;
}

static bool check_options(const mc_cli *cli, GError **error)
{
    if (!owners && !values)
        return mc_fail(error, MC_ERROR_USAGE, "say what to forget: --owner, --value or both");
    if (!owners && (tenant || keys || export_path))
        return mc_fail(error, MC_ERROR_USAGE, "--tenant, --key and --export need --owner");
    if (!receipt_path != !reference)
        return mc_fail(error, MC_ERROR_USAGE, "--receipt and --reference go together");
    for (char **owner = owners; cli->reason && owner && *owner; owner++) {
        if (strlen(*owner) >= MC_IMPRINT_SHORTEST && strstr(cli->reason, *owner))
            return mc_fail(error, MC_ERROR_USAGE,
                           "the ledger keeps --reason, which names the owner; give a case number");
    }
    return !receipt_path || check_receipt_path(error);
}

/* A second run has less to export, and must not replace what the first one wrote. */
static bool write_export(const GPtrArray *jobs, GError **error)
{
    const mc_forgetting *job = jobs->pdata[0];
    if (job->was_listed && g_file_test(export_path, G_FILE_TEST_EXISTS)) {
        mc_say_aside("%s is kept as it is.", export_path);
        return true;
    }
    return mc_forget_export(jobs, export_path, error);
}

static bool write_receipt(const mc_forgetting *job, GError **error)
{
    const mc_key *key = mc_archive_key(job->context.archive, error);
    g_autoptr(mc_list) list = key ? mc_list_load(job->context.archive, error) : NULL;
    return list &&
           mc_receipt_write_forgotten(receipt_path, reference,
                                      job->unreached->len + job->spared->len, list, key, error);
}

static void say_each(void (*say)(const char *, ...), const char *label, const GPtrArray *texts)
{
    for (guint i = 0; i < texts->len; i++)
        say("%s%s", label, (const char *)texts->pdata[i]);
}

/* The owner's texts are not printed: they would outlive their erasure in logs and scrollback. */
static void print_plan(const mc_cli *cli, const mc_forgetting *job)
{
    void (*say)(const char *, ...) = cli->json ? mc_say_aside : mc_say;
    if (owners && owners[1])
        say("For --owner %s:", job->request.owner);
    say("To be removed from the stores: %s, copies included. To be masked: %s.",
        MC_COUNT_TEXT(job->removed, "record"), MC_COUNT_TEXT(job->masked, "record"));
    say("Free space is scrubbed, and the archive loses every version concerned. This cannot be "
        "undone.");
    say_each(say, "", job->plan->notes);
    if (cli->dry_run && !cli->json)
        say_each(say, "Proposed from the owner's row: --value ", job->proposed);
}

static void print_result(const mc_cli *cli, const mc_forgetting *job)
{
    if (cli->json) {
        g_autoptr(GString) out = g_string_new("{");
        mc_json_put_bool(out, "done", !cli->dry_run && !job->left->len);
        mc_json_put_bool(out, "dry_run", cli->dry_run);
        mc_json_put_int(out, "removed", (int64_t)job->removed);
        mc_json_put_int(out, "masked", (int64_t)job->masked);
        mc_json_put_int(out, "erased", (int64_t)job->erased);
        mc_json_put_texts(out, "proposed", cli->dry_run ? job->proposed : NULL);
        mc_json_put_texts(out, "left", job->left);
        mc_json_put_texts(out, "left_by_force", job->spared);
        mc_json_put_texts(out, "out_of_reach", job->unreached);
        mc_json_end_object(out);
        mc_print(out);
        return;
    }
    say_each(mc_say, "Out of reach: ", job->unreached);
    say_each(mc_say, "Left in place by --force: ", job->spared);
    say_each(mc_say, "Left: ", job->left);
    if (cli->dry_run)
        mc_say("This was a dry run: nothing was changed.");
    else if (job->left->len)
        mc_say("Not finished: see what is left above.%s",
               receipt_path ? " No receipt was written." : "");
    else
        mc_say("Done in the stores and the archive%s. Clones of the archive still hold it; see "
               "memcase-forget(1).",
               job->spared->len ? ", except for what --force left in place" : "");
}

static mc_exit run_forget(mc_cli *cli, GError **error)
{
    mc_plan_context context;
    if (!check_options(cli, error))
        return MC_EXIT_FAILED;
    g_autoptr(mc_archive) archive = mc_cli_begin_plan(cli, &context, error);
    if (!archive || (!cli->dry_run && !mc_forget_resume(&context, error)))
        return MC_EXIT_FAILED;
    mc_forget_request request = {.tenant = tenant,
                                 .values = (const char *const *)values,
                                 .keys = (const char *const *)keys,
                                 .ids = (const char *const *)owners,
                                 .force = force};
    g_autoptr(GPtrArray) jobs = mc_forget_plan_all(&context, &request, error);
    if (!jobs || (export_path && !write_export(jobs, error)))
        return MC_EXIT_FAILED;
    for (guint i = 0; i < jobs->len; i++)
        print_plan(cli, jobs->pdata[i]);
    if (!cli->dry_run && !(mc_confirm(cli, "Forget? This cannot be undone.", error) &&
                           mc_forget_apply_all(jobs, error)))
        return MC_EXIT_FAILED;
    const mc_forgetting *job = mc_forget_sum_up(jobs);
    if (receipt_path && !cli->dry_run && !job->left->len && !write_receipt(job, error))
        return MC_EXIT_FAILED;
    print_result(cli, job);
    if (cli->dry_run)
        return mc_print_trouble(job->plan->estate->stores, NULL);
    return job->left->len ? MC_EXIT_FINDINGS : MC_EXIT_OK;
}

const mc_command mc_command_forget = {
    .name = "forget",
    .summary = "Remove a person or a secret from stores and archive, for good",
    .example = "memcase forget --owner u-4711 --export u-4711.json --dry-run\n"
               "memcase forget --owner u-4711 --value 'Ines Varga' --reason 'request 88'",
    .group = MC_GROUP_RECOVER,
    .flags = MC_COMMAND_WRITES,
    .options = options,
    .run = run_forget,
};
