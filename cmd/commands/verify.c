#include "archive/verify.h"
#include "archive/ledger/signed.h"
#include "archive/ledger/trust.h"
#include "cmd/archive.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "recover/backup/receipt.h"
#include "report/lines.h"

static char *head_text, *receipt_path, **signers;

static const GOptionEntry options[] = {
    {"head", 0, 0, G_OPTION_ARG_FILENAME, &head_text,
     "The ledger must hold the entry with this hash", "HASH"},
    {"signer", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &signers,
     "It must be signed by this public key, or the one in this file", "KEY"},
    {"receipt", 0, 0, G_OPTION_ARG_FILENAME, &receipt_path,
     "Check this receipt of 'check' or 'forget' instead", "FILE"},
    {0},
};

static void print_json(const mc_verification *result)
{
    g_autoptr(GString) out = g_string_new("{");
    mc_json_put_bool(out, "ok", result->problems->len == 0);
    mc_json_put_text(out, "head", result->entries ? MC_DIGEST_TEXT(&result->head) : NULL);
    mc_json_put_texts(out, "problems", result->problems);
    mc_json_put_text(out, "signer", result->signer);
    mc_json_put_bool(out, "authenticated", result->authenticated);
    mc_json_put_bool(out, "list_trusted", result->list_trusted);
    mc_json_put_int(out, "entries", result->entries);
    mc_json_put_int(out, "snapshots", result->snapshots);
    mc_json_put_int(out, "tombstones", (int64_t)result->tombstones);
    mc_json_end_object(out);
    mc_print(out);
}

static void print_lines(const mc_verification *result)
{
    for (guint i = 0; i < result->problems->len; i++)
        mc_say("problem: %s", (const char *)result->problems->pdata[i]);
    if (result->problems->len > 0) {
        mc_say("The archive does not verify%s.",
               result->list_trusted ? "" : ", and its list is not trusted");
        return;
    }
    mc_say("The archive verifies: %s, %s, %s.", MC_COUNT_WORDS(result->entries, "entry", "entries"),
           MC_COUNT_TEXT(result->snapshots, "snapshot"),
           MC_COUNT_TEXT(result->tombstones, "tombstone"));
    mc_say("Head:   %s", MC_DIGEST_TEXT(&result->head));
    mc_say("Signer: %s", result->signer);
    if (!result->authenticated)
        mc_say(
            "That key is unauthenticated: anyone could have signed another history with their own. "
            "Pin it with --signer.");
    if (!head_text)
        mc_say("Only --head, with a hash kept elsewhere, shows that no later entry was cut off.");
    else if (result->since_head)
        mc_say("Entries since the head given: %u.", result->since_head);
}

/* An archive too damaged to open has failed the check. */
static mc_verification *verify(const mc_cli *cli, const mc_verify_options *given, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(mc_archive) archive = mc_archive_open(cli->archive, MC_ARCHIVE_READ, &failure);
    if (archive)
        return mc_verify(archive, given, error);
    if (!g_error_matches(failure, MC_ERROR, MC_ERROR_CORRUPT)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    mc_verification *result = g_new0(mc_verification, 1);
    result->problems = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(result->problems, g_strdup(failure->message));
    return result;
}

static void print_receipt_json(const mc_receipt *receipt, const char *signer, bool stale)
{
    g_autoptr(GString) out = g_string_new("{");
    mc_json_put_bool(out, "ok", receipt->problems->len == 0);
    mc_json_put_text(out, "head", NULL);
    mc_json_put_digest(out, "list_head", &receipt->list_head);
    mc_json_put_texts(out, "problems", receipt->problems);
    mc_json_put_text(out, "signer", signer);
    mc_json_put_bool(out, "authenticated", receipt->authenticated);
    mc_json_put_bool(out, "list_changed", stale);
    mc_json_put_time(out, "time", receipt->time);
    mc_json_begin_array(out, "results");
    for (guint i = 0; i < receipt->items->len; i++) {
        const mc_receipt_item *item = receipt->items->pdata[i];
        mc_json_begin_object(out, NULL);
        mc_json_put_text(out, "path", item->path);
        mc_json_put_text(out, "verdict", item->verdict);
        mc_json_put_text(out, "state", item->state);
        mc_json_end_object(out);
    }
    mc_print(g_string_append(out, "]}"));
}

static void print_receipt_lines(const mc_receipt *receipt, const char *signer, bool stale)
{
    for (guint i = 0; i < receipt->items->len; i++) {
        const mc_receipt_item *item = receipt->items->pdata[i];
        mc_say("%-10s  %-9s  %s", item->verdict, item->state, item->path);
    }
    for (guint i = 0; i < receipt->problems->len; i++)
        mc_say("problem: %s", (const char *)receipt->problems->pdata[i]);
    mc_say("The receipt of %s %s.", MC_TIME_TEXT(receipt->time),
           receipt->problems->len ? "does not hold" : "holds");
    mc_say("Signer: %s%s", signer,
           receipt->authenticated ? "" : " (unauthenticated; pin it with --signer)");
    if (stale)
        mc_say("The archive's list is not the one that it was checked against; check again.");
}

static mc_exit verify_receipt(const mc_cli *cli, const GArray *pinned, GError **error)
{
    g_autoptr(mc_archive) archive = NULL;
    if (!mc_cli_archive_if_any(cli, &archive, error))
        return MC_EXIT_FAILED;
    g_autoptr(mc_receipt) receipt = mc_receipt_verify(receipt_path, pinned, error);
    if (!receipt)
        return MC_EXIT_FAILED;
    g_autoptr(mc_list) list = NULL;
    if (archive && mc_ledger_distrust(archive))
        g_ptr_array_add(receipt->problems, g_strdup(mc_ledger_distrust(archive)));
    else if (archive && !(list = mc_list_load(archive, error)))
        return MC_EXIT_FAILED;
    mc_digest head = list ? mc_list_head(list) : receipt->list_head;
    g_autofree char *signer = mc_public_key_format(&receipt->signer);
    (cli->json ? print_receipt_json : print_receipt_lines)(
        receipt, signer, !mc_digest_equal(&head, &receipt->list_head));
    return receipt->problems->len ? MC_EXIT_UNVERIFIED : MC_EXIT_OK;
}

static mc_exit run_verify(mc_cli *cli, GError **error)
{
    mc_digest head;
    g_autoptr(GArray) pinned = mc_pinned_read(signers, error);
    if (!pinned)
        return MC_EXIT_FAILED;
    if (receipt_path && head_text) {
        mc_fail(error, MC_ERROR_USAGE, "--head is for the archive; check it without --receipt");
        return MC_EXIT_FAILED;
    }
    if (receipt_path)
        return verify_receipt(cli, pinned, error);
    if (head_text && !mc_unhex(mc_str_trim(mc_str_of(head_text)), &head, sizeof head)) {
        mc_fail(error, MC_ERROR_USAGE, "--head takes the 64 digits that 'memcase verify' printed");
        return MC_EXIT_FAILED;
    }
    g_autoptr(mc_verification) result = verify(
        cli, &(mc_verify_options){.pinned = pinned, .head = head_text ? &head : NULL}, error);
    if (!result)
        return MC_EXIT_FAILED;
    (cli->json ? print_json : print_lines)(result);
    return result->problems->len ? MC_EXIT_UNVERIFIED : MC_EXIT_OK;
}

const mc_command mc_command_verify = {
    .name = "verify",
    .summary = "Check the archive against its signed ledger",
    .example = "memcase verify --signer /safe/key.pub --head \"$(cat /safe/head)\"",
    .group = MC_GROUP_ARCHIVE,
    .options = options,
    .run = run_verify,
};
