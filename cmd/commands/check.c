#include "report/check.h"
#include "case/check.h"
#include "cmd/archive.h"
#include "cmd/shard.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "recover/backup/receipt.h"
#include "report/lines.h"

static char *list_path, *receipt_path, *key_path, **signers, **set_aside;
static gboolean strict, all, full;
static mc_shard_flags split;

static const GOptionEntry options[] = {
    {"list", 0, 0, G_OPTION_ARG_FILENAME, &list_path,
     "Use this exported list; no archive is needed", "FILE"},
    {"signer", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &signers,
     "Accept only a list signed by this public key", "KEY"},
    {"strict", 0, 0, G_OPTION_ARG_NONE, &strict, "Count what is for review as a hit", NULL},
    {"set-aside", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &set_aside,
     "Pass over what cannot be read at this place", "PLACE"},
    {"all", 0, 0, G_OPTION_ARG_NONE, &all, "List each hit and each item for review", NULL},
    {"full", 0, 0, G_OPTION_ARG_NONE, &full, "Read unchanged backups again too", NULL},
    {"receipt", 0, 0, G_OPTION_ARG_FILENAME, &receipt_path,
     "Write a signed statement of the result", "FILE"},
    {"key", 0, 0, G_OPTION_ARG_FILENAME, &key_path,
     "Sign the receipt with this key, not the archive's", "FILE"},
    MC_SHARD_OPTIONS(split),
    {0},
};

static mc_list *load_list(const mc_cli *cli, mc_archive *archive, GError **error)
{
    if (!archive && (!list_path || cli->count == 0))
        mc_fail(error, MC_ERROR_USAGE,
                "there is no archive here; give PATH... and --list FILE, or --archive DIR");
    else if (signers && !list_path)
        mc_fail(error, MC_ERROR_USAGE,
                "--signer pins the key of --list; for the archive, use 'memcase verify'");
    else if (receipt_path && !key_path && !archive)
        mc_fail(error, MC_ERROR_USAGE,
                "a receipt is signed; give --key FILE, from 'ssh-keygen -t ed25519'");
    else if (list_path)
        return mc_cli_read_list(list_path, signers, error);
    else
        return mc_list_load(archive, error);
    return NULL;
}

static char *restore_options(const mc_cli *cli)
{
    GString *words = g_string_new(NULL);
    if (list_path)
        mc_append_option(words, "--list", list_path);
    for (char **signer = signers; signer && *signer; signer++)
        mc_append_option(words, "--signer", *signer);
    for (char **place = set_aside; place && *place; place++)
        mc_append_option(words, "--set-aside", *place);
    if (strict)
        mc_append_word(words, "--strict");
    for (guint i = 0; i < cli->map->specs->len; i++)
        mc_append_option(words, "--map", cli->map->specs->pdata[i]);
    return g_string_free(words, FALSE);
}

static void print_result(const mc_cli *cli, const mc_check *check, const mc_list *list,
                         const GPtrArray *unlisted)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autofree char *shared = restore_options(cli);
    if (cli->json)
        mc_check_json(out, check, list, unlisted, cli->reveal);
    else
        mc_check_lines(out, check, shared, all, cli->reveal, cli->width);
    mc_print(out);
    for (guint i = 0; i < check->results->len; i++) {
        const mc_check_result *result = check->results->pdata[i];
        mc_cli_say_each("not checked", result->found->unread);
        mc_cli_say_each("set aside", result->found->set_aside);
        mc_cli_say_each("skipped", result->skipped);
    }
    mc_cli_say_each("skipped", check->skipped);
    if (unlisted && unlisted->len)
        mc_say_aside("note: %s marked as poison %s still live and not on the list, so no verdict "
                     "here counts %s; run '" MC_UNLISTED_NEXT "'",
                     MC_COUNT_TEXT(unlisted->len, "record"), unlisted->len == 1 ? "is" : "are",
                     unlisted->len == 1 ? "it" : "them");
}

static mc_exit print_part(const mc_cli *cli, const mc_check *check, mc_shard shard)
{
    g_autoptr(GString) out = g_string_new(NULL);
    if (cli->json) {
        mc_json_begin_object(out, NULL);
        mc_shard_json(out, shard, check->part);
        mc_json_put_int(out, "backups_checked", check->results->len);
        mc_json_end_object(out);
    } else {
        mc_put_line(out, "Wrote %s, for %s. --merge gives the verdicts.", check->part,
                    MC_COUNT_TEXT(check->results->len, "backup"));
    }
    mc_print(out);
    return MC_EXIT_OK;
}

static mc_exit run_check(mc_cli *cli, GError **error)
{
    mc_shard shard;
    if (!mc_shard_flags_read(&split, &shard, error))
        return MC_EXIT_FAILED;
    if (shard.count && receipt_path) {
        mc_fail(error, MC_ERROR_USAGE, "a shard gives no verdict; give --receipt to --merge");
        return MC_EXIT_FAILED;
    }
    g_autoptr(mc_archive) archive = NULL;
    if (!mc_cli_archive_if_any(cli, &archive, error))
        return MC_EXIT_FAILED;
    g_autoptr(mc_list) list = load_list(cli, archive, error);
    if (!list)
        return MC_EXIT_FAILED;
    g_autoptr(mc_key) own_key = NULL;
    if (key_path && !(own_key = mc_key_load(key_path, error)))
        return MC_EXIT_FAILED;
    const mc_key *key = own_key;
    if (receipt_path && !key && !(key = mc_archive_key(archive, error)))
        return MC_EXIT_FAILED;
    g_autoptr(mc_meaning) meaning = NULL;
    size_t added = 0;
    if (!mc_case_open_meaning(archive, cli->meaning, &meaning, error) ||
        (meaning && !list_path &&
         !mc_case_complete_gists(archive, list, NULL, meaning, &added, error)))
        return MC_EXIT_FAILED;

    g_autoptr(mc_list_matcher) matcher = mc_list_matcher_new(list);
    mc_check_options how = {.importers = cli->importers,
                            .map = cli->map,
                            .matcher = matcher,
                            .set_aside = (const char *const *)set_aside,
                            .meaning = meaning,
                            .strict = strict,
                            .full = full,
                            .with_digests = receipt_path || shard.count,
                            .shard = shard,
                            .part_folder = split.folder,
                            .merge = (const char *const *)split.merge};
    g_autoptr(mc_check) check =
        mc_case_check_paths(archive, (const char *const *)cli->args, how, error);
    if (!check)
        return MC_EXIT_FAILED;
    if (shard.count)
        return print_part(cli, check, shard);
    g_autoptr(GPtrArray) unlisted = NULL;
    if (!list_path && !(unlisted = mc_case_unlisted_poison(archive, &how, error)))
        return MC_EXIT_FAILED;
    if (receipt_path && !mc_receipt_write(receipt_path, check, list, strict, key, error))
        return MC_EXIT_FAILED;
    print_result(cli, check, list, unlisted);
    if (mc_list_matcher_is_empty(matcher) && !mc_list_unknown(list))
        mc_say_aside("note: nothing is invalidated, so this shows only what can be read");
    mc_check_verdict worst = check->results->len ? mc_check_worst(check) : MC_CHECK_UNREADABLE;
    return worst == MC_CHECK_CLEAN        ? MC_EXIT_OK
           : worst == MC_CHECK_UNREADABLE ? MC_EXIT_UNREADABLE
                                          : MC_EXIT_FINDINGS;
}

const mc_command mc_command_check = {
    .name = "check",
    .usage = "[PATH...]",
    .summary = "Look for invalidated content in backups or stores",
    .example = "memcase check /backups/agent --receipt checked.txt\n"
               "borg export-tar repo::monday - | memcase check - --list poison.list",
    .group = MC_GROUP_BACKUPS,
    .max_args = MC_ANY_ARGS,
    .flags = MC_COMMAND_MAPS | MC_COMMAND_REVEALS | MC_COMMAND_MEANING,
    .options = options,
    .run = run_check,
};
