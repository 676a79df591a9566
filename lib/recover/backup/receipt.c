#include "recover/backup/receipt.h"
#include "archive/ledger/record_line.h"
#include "archive/ledger/signed.h"
#include "format/json.h"
#include "format/json_out.h"
#include "os/file.h"

static const mc_signed_kind receipt_kind = {"receipt", MC_NAMESPACE_RECEIPT, 1};

static void put_result(GString *out, const mc_check_result *result)
{
    mc_json_begin_object(out, NULL);
    mc_json_put_text(out, "path", result->path);
    mc_json_put_text(out, "verdict", mc_check_verdict_name(result->found->verdict));
    mc_json_put_time(out, "reused", result->reused);
    mc_json_put_int(out, "records", (int64_t)result->found->records);
    mc_json_put_int(out, "live", (int64_t)result->found->live);
    mc_json_put_int(out, "residue", (int64_t)result->found->residue);
    mc_json_put_int(out, "review", (int64_t)result->found->for_review);
    mc_json_put_texts(out, "unread", result->found->unread);
    mc_scan_put_coverage(out, result->found);
    mc_json_put_texts(out, "skipped", result->skipped);
    mc_json_begin_array(out, "files");
    for (guint i = 0; i < result->files->len; i++) {
        const mc_checked_file *file = result->files->pdata[i];
        if (!file->has_digest)
            continue;
        mc_json_begin_object(out, NULL);
        mc_line_put_str(out, "path", mc_str_of(file->path));
        mc_line_put_str(out, "location", mc_str_of(file->location));
        mc_json_put_digest(out, "sha256", &file->sha256);
        mc_json_end_object(out);
    }
    g_string_append(out, "]}\n");
}

bool mc_receipt_write(const char *path, const mc_check *check, const mc_list *list, bool strict,
                      const mc_key *key, GError **error)
{
    g_autoptr(GString) out = mc_signed_begin(&receipt_kind);
    mc_digest head = mc_list_head(list);
    mc_json_put_text(out, "memcase", MC_VERSION);
    mc_json_put_digest(out, "list_head", &head);
    mc_json_put_int(out, "list_entries", mc_list_entries(list)->len);
    mc_json_put_text(out, "list_signer", mc_list_signer(list));
    mc_json_put_bool(out, "list_authenticated", mc_list_is_authenticated(list));
    mc_json_put_bool(out, "strict", strict);
    mc_json_put_bool(out, "meaning",
                     check->meaning.checked && !check->meaning.unknown &&
                         check->meaning.covered == check->meaning.texts);
    if (check->merged)
        mc_json_put_int(out, "shards", check->merged);
    mc_json_put_texts(out, "skipped", check->skipped);
    g_string_append(out, "}\n");
    g_autoptr(GPtrArray) parts = mc_check_parts(check);
    for (guint i = 0; i < parts->len; i++)
        put_result(out, parts->pdata[i]);
    mc_signed_seal(out, &receipt_kind, key);
    return mc_file_replace(path, mc_str_of_string(out), error);
}

bool mc_receipt_write_forgotten(const char *path, const char *reference, size_t unreached,
                                const mc_list *list, const mc_key *key, GError **error)
{
    g_autoptr(GString) out = mc_signed_begin(&receipt_kind);
    mc_digest head = mc_list_head(list);
    mc_salt salt = mc_salt_new();
    g_autofree char *salted = g_strconcat(salt.text, reference, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, salted, -1);
    mc_json_put_text(out, "memcase", MC_VERSION);
    mc_json_put_text(out, "action", "forget");
    mc_json_put_text(out, "reference_salt", salt.text);
    mc_json_put_text(out, "reference_sha256", digest);
    mc_json_put_int(out, "out_of_reach", (int64_t)unreached);
    mc_json_put_digest(out, "list_head", &head);
    mc_json_put_int(out, "list_entries", mc_list_entries(list)->len);
    g_string_append(out, "}\n");
    mc_signed_seal(out, &receipt_kind, key);
    return mc_file_replace(path, mc_str_of_string(out), error);
}

static void free_item(gpointer data)
{
    mc_receipt_item *item = data;
    g_free(item->path);
    g_free(item->verdict);
    g_free(item);
}

static const char *state_of(const mc_value *files, mc_arena *arena, GPtrArray *problems)
{
    bool changed = false, absent = !mc_value_first(files);
    mc_value_each (file, files) {
        const char *path = mc_line_get_text(file, "path", arena);
        const char *location = mc_line_get_text(file, "location", arena);
        mc_digest then, now;
        if (!path || !location ||
            !(mc_file_digest(path, &now, NULL) || mc_file_digest(location, &now, NULL))) {
            absent = true;
        } else if (!mc_value_get_digest(file, "sha256", &then) || !mc_digest_equal(&then, &now)) {
            g_ptr_array_add(problems, g_strconcat(path, " has changed since it was checked", NULL));
            changed = true;
        }
    }
    return changed ? "changed" : absent ? "absent" : "unchanged";
}

mc_receipt *mc_receipt_verify(const char *path, const GArray *pinned, GError **error)
{
    g_autoptr(mc_signed) file = mc_signed_read(path, &receipt_kind, pinned, error);
    if (!file)
        return NULL;
    g_autoptr(mc_receipt) receipt = g_new0(mc_receipt, 1);
    receipt->time = mc_value_time(mc_value_get(file->header, "time"));
    mc_value_get_digest(file->header, "list_head", &receipt->list_head);
    receipt->signer = file->signer;
    receipt->authenticated = file->authenticated;
    receipt->items = g_ptr_array_new_with_free_func(free_item);
    receipt->problems = g_ptr_array_new_with_free_func(g_free);
    if (mc_str_trim(file->trailer).len > 0)
        g_ptr_array_add(receipt->problems, g_strdup("text was added after the signature"));

    for (mc_str rest = file->lines, line; mc_str_next(&rest, '\n', &line) && line.len;) {
        const mc_value *value = mc_json_parse(line, file->arena, error);
        if (!value)
            return NULL;
        mc_receipt_item item = {
            .path = g_strdup(mc_line_get_text(value, "path", file->arena) ?: ""),
            .verdict = g_strdup(mc_line_get_text(value, "verdict", file->arena) ?: ""),
            .state = state_of(mc_value_get(value, "files"), file->arena, receipt->problems)};
        g_ptr_array_add(receipt->items, g_memdup2(&item, sizeof item));
    }
    return g_steal_pointer(&receipt);
}

void mc_receipt_free(mc_receipt *receipt)
{
    if (!receipt)
        return;
    g_ptr_array_unref(receipt->items);
    g_ptr_array_unref(receipt->problems);
    g_free(receipt);
}
