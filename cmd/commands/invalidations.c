#include "archive/list/tidied.h"
#include "cmd/archive.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "format/textfile.h"
#include "os/file.h"
#include "report/lines.h"
#include "text/escape.h"
#include "text/identifier.h"

static char **texts, **values, **signers, *texts_file, *scope_name, *tenant, *owner, *list_path;
static gboolean with_similarity;

static const GOptionEntry options[] = {
    {"text", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &texts, "add: a text that no store need hold",
     "TEXT"},
    {"value", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &values,
     "add: an address, domain, account or key, wherever it occurs", "VALUE"},
    {"texts", 0, 0, G_OPTION_ARG_FILENAME, &texts_file, "add: each line of this file", "FILE"},
    {"scope", 0, 0, G_OPTION_ARG_FILENAME, &scope_name, "add: record, owner, tenant or everywhere",
     "SCOPE"},
    {"tenant", 0, 0, G_OPTION_ARG_FILENAME, &tenant, "add: the tenant of those texts", "ID"},
    {"owner", 0, 0, G_OPTION_ARG_FILENAME, &owner, "add: the owner of those texts", "ID"},
    {"with-similarity", 0, 0, G_OPTION_ARG_NONE, &with_similarity,
     "export: also hashes and vectors that find rewordings, and give the text away", NULL},
    {"list", 0, 0, G_OPTION_ARG_FILENAME, &list_path, "list: this exported list, not the archive's",
     "FILE"},
    {"signer", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &signers,
     "import, list: accept only a list signed by this public key", "KEY"},
    {0},
};

typedef struct {
    const mc_cli *cli;
    mc_archive *archive;
    mc_list *list;
    mc_change *change; /* NULL for a dry run, and for what changes nothing */
    GPtrArray *shown;  /* of mc_invalidation */
    GString *summary;
    int64_t count; /* for the ledger, if not that of `shown` */
} job;

static bool run_list(job *work, GError **error G_GNUC_UNUSED)
{
    g_ptr_array_extend(work->shown, (GPtrArray *)mc_list_entries(work->list), NULL, NULL);
    if (work->shown->len == 0)
        g_string_assign(work->summary,
                        "Nothing is invalidated. 'memcase quarantine' adds entries.");
    return true;
}

static bool choose_scope(const mc_record *record, mc_scope *scope, GError **error)
{
    if (scope_name && !mc_scope_parse(scope_name, scope, error))
        return false;
    return record->store || *scope != MC_SCOPE_RECORD ||
           mc_fail(error, MC_ERROR_USAGE, "--scope record needs a REF, not a text");
}

static bool add_record(job *work, const mc_record *record, mc_scope scope, GError **error)
{
    mc_list_request request = {.scope = scope,
                               .ref = record->store ? MC_RECORD_REF(record) : NULL,
                               .reason = work->cli->reason};
    if (!choose_scope(record, &request.scope, error))
        return false;
    const mc_invalidation *entry = mc_list_add(work->list, work->change, record, &request, error);
    g_ptr_array_add(work->shown, (gpointer)entry);
    return entry != NULL;
}

static mc_record record_of(mc_str text)
{
    mc_record record = mc_record_blank(NULL);
    record.text = text;
    record.tenant = mc_str_of(tenant);
    record.owner = mc_str_of(owner);
    return record;
}

static bool add_value(job *work, mc_str value, GError **error)
{
    mc_record holder = record_of(MC_STR_NONE);
    mc_list_request request = {.scope = owner    ? MC_SCOPE_OWNER
                                        : tenant ? MC_SCOPE_TENANT
                                                 : MC_SCOPE_EVERYWHERE,
                               .reason = work->cli->reason};
    if (!choose_scope(&holder, &request.scope, error))
        return false;
    const mc_invalidation *entry =
        mc_list_add_value(work->list, work->change, value, &holder, &request, error);
    g_ptr_array_add(work->shown, (gpointer)entry);
    return entry != NULL;
}

static bool add_text(job *work, mc_str text, GError **error)
{
    g_auto(mc_text) folded = {0};
    mc_text_set(&folded, mc_str_trim(text));
    if (mc_text_is_identifier(&folded))
        return add_value(work, text, error);
    mc_record record = record_of(text);
    mc_scope scope = owner    ? MC_SCOPE_OWNER
                     : tenant ? MC_SCOPE_TENANT
                              : mc_scope_default(&record, true);
    if (mc_str_trim(text).len == 0)
        return mc_fail(error, MC_ERROR_USAGE, "an empty text cannot be invalidated");
    if (!scope_name && !owner && !tenant && scope != MC_SCOPE_EVERYWHERE)
        return mc_fail(error, MC_ERROR_USAGE,
                       "\"%.*s\" is so short that innocent records may say the same; give --tenant "
                       "or --owner, or --scope everywhere",
                       MC_STR_ARG(text));
    return add_record(work, &record, scope, error);
}

static bool add_lines(job *work, GError **error)
{
    g_autoptr(mc_textfile) file = mc_textfile_open(texts_file, error);
    for (mc_str rest = file ? file->text : MC_STR_NONE, line; mc_str_next(&rest, '\n', &line);)
        if (mc_str_trim(line).len > 0 && !add_text(work, mc_str_trim(line), error))
            return false;
    return file != NULL;
}

static bool run_add(job *work, GError **error)
{
    const mc_cli *cli = work->cli;
    g_autoptr(GPtrArray) records = cli->count > 1
                                       ? mc_cli_resolve(cli, work->archive, cli->args + 1, error)
                                       : mc_record_array_new();
    if (!records)
        return mc_fail_in(error, "give a ref or id, or use --text");
    for (guint i = 0; i < records->len; i++)
        if (!add_record(work, records->pdata[i], mc_scope_default(records->pdata[i], true), error))
            return false;
    for (char **text = texts; text && *text; text++)
        if (!add_text(work, mc_str_of(*text), error))
            return false;
    for (char **value = values; value && *value; value++)
        if (!add_value(work, mc_str_of(*value), error))
            return false;
    if (texts_file && !add_lines(work, error))
        return false;
    g_string_printf(work->summary,
                    "Invalidated %s. No store was changed; 'memcase check' shows what holds them.",
                    MC_COUNT_TEXT(work->shown->len, "text"));
    return work->shown->len > 0 ||
           mc_fail(error, MC_ERROR_USAGE, "give REF..., --text, --texts or --value");
}

static bool run_revoke(job *work, GError **error)
{
    for (char **name = work->cli->args + 1; *name; name++) {
        const mc_invalidation *entry = mc_list_find(work->list, *name);
        const GPtrArray *made = mc_list_made_for(work->list, *name);
        guint before = work->shown->len;
        if (entry)
            g_ptr_array_add(work->shown, (gpointer)entry);
        for (guint i = 0; made && i < made->len; i++)
            if (!((const mc_invalidation *)made->pdata[i])->exception)
                g_ptr_array_add(work->shown, made->pdata[i]);
        if (work->shown->len == before)
            return mc_fail(error, MC_ERROR_NOT_FOUND,
                           "there is no entry %s; see 'memcase invalidations list'", *name);
    }
    for (guint i = 0; i < work->shown->len; i++)
        if (!mc_list_revoke(work->list, work->change, work->shown->pdata[i], error))
            return false;
    g_string_assign(work->summary, "Revoked. No record was put back; 'memcase release' does that.");
    return true;
}

static bool run_export(job *work, GError **error)
{
    const char *path = work->cli->args[1];
    const mc_key *key = mc_archive_key(work->archive, error);
    g_autoptr(GString) file = key ? mc_list_export(work->list, key, with_similarity) : NULL;
    g_autofree char *signer = key ? mc_public_key_fingerprint(mc_key_public(key)) : NULL;
    if (!file || (!work->cli->dry_run && !mc_file_replace(path, mc_str_of_string(file), error)))
        return false;
    if (work->cli->json)
        return run_list(work, error);
    g_string_printf(work->summary,
                    "Wrote %s to %s, signed by %s. Pin that key with --signer %s/key.pub.",
                    MC_COUNT_WORDS(mc_list_entries(work->list)->len, "entry", "entries"), path,
                    signer, work->cli->archive);
    return true;
}

static bool run_import(job *work, GError **error)
{
    mc_list_merge merge;
    g_autoptr(mc_list) incoming = mc_cli_read_list(work->cli->args[1], signers, error);
    if (!incoming || !mc_list_import(work->list, work->change, incoming, &merge, error))
        return false;
    for (guint i = 0; work->cli->json && i < mc_list_entries(incoming)->len; i++) {
        const mc_invalidation *entry = mc_list_entries(incoming)->pdata[i];
        g_ptr_array_add(work->shown, (gpointer)mc_list_find(work->list, entry->id));
    }
    work->count = (int64_t)(merge.added + merge.revoked);
    if (merge.foreign)
        mc_say_aside("note: %s not applied: only an entry's own signer revokes it",
                     MC_COUNT_TEXT(merge.foreign, "revocation"));
    g_string_printf(work->summary, "Merged: %zu added, %zu revoked.", merge.added, merge.revoked);
    return true;
}

static const struct {
    const char *name, *usage, *action; /* the ledger's word for it, if it changes the list */
    int least, most;
    bool (*run)(job *work, GError **error);
} actions[] = {
    {"list", "list", NULL, 1, 1, run_list},
    {"add", "add [REF...] [--text TEXT] [--value VALUE]", "invalidate", 1, MC_ANY_ARGS, run_add},
    {"revoke", "revoke ENTRY...", "revoke", 2, MC_ANY_ARGS, run_revoke},
    {"export", "export FILE", NULL, 2, 2, run_export},
    {"import", "import FILE", "import", 2, 2, run_import},
};

static void put_entry_line(GString *out, const mc_invalidation *entry)
{
    g_autofree char *line = g_strdup_printf(
        "%s  %-9s  %-10s  %.10s  %s%s%s", entry->id,
        !mc_invalidation_stands(entry) ? "revoked" : entry->exception ? "exception" : mc_invalidation_is_tidied(entry) ? (mc_invalidation_forgets(entry) ? "owner" : "tidied") : mc_invalidation_is_owner(entry) ? "owner" : mc_invalidation_is_mask(entry) ? "mask" : mc_invalidation_is_value(entry) ? "value" : "invalid",
        mc_scope_name(entry->scope), MC_TIME_TEXT(entry->added), entry->ref ?: entry->origin ?: "-",
        entry->reason ? "  " : "", entry->reason ?: "");
    mc_escape_append(out, mc_str_of(line));
    g_string_append_c(out, '\n');
}

static void print_result(const job *work)
{
    g_autoptr(GString) out = g_string_new(work->cli->json ? "{\"entries\":[" : "");
    for (guint i = 0; i < work->shown->len; i++)
        (work->cli->json ? mc_invalidation_put_json : put_entry_line)(out, work->shown->pdata[i]);
    if (work->cli->json) {
        mc_digest head = mc_list_head(work->list);
        mc_json_end_array(out);
        mc_json_put_digest(out, "list_head", &head);
        mc_json_put_bool(out, "dry_run", work->cli->dry_run);
        mc_json_end_object(out);
    } else {
        mc_escape_append(out, mc_str_of(work->cli->dry_run ? "Dry run: nothing was changed."
                                                           : work->summary->str));
    }
    mc_print(out);
}

/* Passed over, such an option would seem to have narrowed an export, or pinned a signer. */
static bool check_options(const char *action, GError **error)
{
    const char *fault = NULL;

    if (strcmp(action, "add") != 0 &&
        (texts || texts_file || values || scope_name || tenant || owner))
        fault = "--text, --texts, --value, --scope, --tenant and --owner go with add only";
    else if ((tenant || owner) && !texts && !texts_file && !values)
        fault =
            "--tenant and --owner describe --text, --texts and --value; for a ref, give --scope";
    else if (strcmp(action, "export") != 0 && with_similarity)
        fault = "--with-similarity goes with export only";
    else if (strcmp(action, "list") != 0 && list_path)
        fault = "--list goes with list only";
    else if (strcmp(action, "import") != 0 && signers && !list_path)
        fault =
            "--signer pins the key of --list or an import; for the archive, use 'memcase verify'";
    return !fault || mc_fail(error, MC_ERROR_USAGE, "%s", fault);
}

static mc_exit run_invalidations(mc_cli *cli, GError **error)
{
    size_t i = 0;
    while (cli->count > 0 && i < G_N_ELEMENTS(actions) &&
           strcmp(cli->args[0], actions[i].name) != 0)
        i++;
    if (i == G_N_ELEMENTS(actions) || MAX(cli->count, 1) < actions[i].least ||
        cli->count > actions[i].most) {
        mc_fail(error, MC_ERROR_USAGE, "usage: memcase invalidations %s",
                i < G_N_ELEMENTS(actions) ? actions[i].usage : cli->command->usage);
        return MC_EXIT_FAILED;
    }
    if (!check_options(actions[i].name, error))
        return MC_EXIT_FAILED;

    bool writes = actions[i].action && !cli->dry_run;
    mc_archive_mode mode = writes ? MC_ARCHIVE_WRITE : MC_ARCHIVE_READ;
    g_autoptr(mc_archive) archive = NULL;
    if (!list_path && !(archive = mc_archive_open(cli->archive, mode, error)))
        return MC_EXIT_FAILED;
    g_autoptr(mc_list) list =
        archive ? mc_list_load(archive, error) : mc_cli_read_list(list_path, signers, error);
    if (!list)
        return MC_EXIT_FAILED;
    g_autoptr(mc_change) change = NULL;
    if (writes && !(change = mc_change_new(archive, actions[i].action, cli->reason, error)))
        return MC_EXIT_FAILED;
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    g_autoptr(GString) summary = g_string_new(NULL);
    job work = {.cli = cli,
                .archive = archive,
                .list = list,
                .change = change,
                .shown = shown,
                .summary = summary};
    if (!actions[i].run(&work, error))
        return MC_EXIT_FAILED;
    if (change) {
        mc_change_set_count(change, work.count ?: shown->len);
        if (!mc_change_commit(change, error))
            return MC_EXIT_FAILED;
    }
    print_result(&work);
    return MC_EXIT_OK;
}

const mc_command mc_command_invalidations = {
    .name = "invalidations",
    .usage = "list | add [REF...] | revoke ENTRY... | export FILE | import FILE",
    .summary = "Manage the list of texts that must not come back",
    .example = "memcase invalidations export poison.list\nmemcase invalidations import poison.list "
               "--signer key.pub",
    .group = MC_GROUP_BACKUPS,
    .max_args = MC_ANY_ARGS,
    .flags = MC_COMMAND_WRITES | MC_COMMAND_REFS,
    .options = options,
    .run = run_invalidations,
};
