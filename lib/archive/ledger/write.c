/* Appending a signed entry to the ledger. */
#include "archive/ledger/ledger_private.h"
#include "format/json_out.h"

enum { MAX_REASON_SIZE = 64 * 1024 };

struct mc_change {
    mc_archive *archive;
    bool open;
    char *action;
    mc_time start;
    int64_t count;
    GString *members;
    GHashTable *writers; /* sheet name -> mc_sheet_writer */
    mc_sheet_writer *writer;
    GString *line;
};

mc_change *mc_change_new(mc_archive *archive, const char *action, const char *reason,
                         GError **error)
{
    g_assert(archive->lock >= 0 && !archive->changing);
    g_autoptr(mc_change) change = g_new0(mc_change, 1);
    change->archive = archive;
    change->open = archive->changing = true;
    change->action = g_strdup(action);
    change->start = g_get_real_time();
    change->members = g_string_new("{");
    change->writers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                            (GDestroyNotify)mc_sheet_writer_free);
    change->line = g_string_new(NULL);
    if (!reason || !*reason)
        return g_steal_pointer(&change);

    if (strlen(reason) > MAX_REASON_SIZE) {
        mc_fail(error, MC_ERROR_LIMIT, "a reason may be at most %d bytes long", MAX_REASON_SIZE);
        return NULL;
    }
    GString *line = mc_change_begin_line(change, "reason");
    mc_line_add_salt(line);
    mc_json_put_text(line, "reason", reason);
    return mc_change_end_line(change, MC_STR_NONE, error) ? g_steal_pointer(&change) : NULL;
}

static void close_change(mc_change *change)
{
    if (!change->open)
        return;
    mc_repo_abandon(change->archive->repo);
    change->open = change->archive->changing = false;
}

void mc_change_free(mc_change *change)
{
    if (!change)
        return;
    close_change(change);
    g_hash_table_unref(change->writers);
    g_string_free(change->members, TRUE);
    g_string_free(change->line, TRUE);
    g_free(change->action);
    g_free(change);
}

mc_archive *mc_change_archive(const mc_change *change)
{
    return change->archive;
}

void mc_change_set_count(mc_change *change, int64_t count)
{
    change->count = count;
}

void mc_change_set_start(mc_change *change, mc_time start)
{
    change->start = start;
}

GString *mc_change_members(mc_change *change)
{
    return change->members;
}

GString *mc_change_begin_line(mc_change *change, const char *sheet)
{
    change->writer = g_hash_table_lookup(change->writers, sheet);
    if (!change->writer) {
        change->writer = mc_sheet_writer_new(change->archive->repo, sheet);
        g_hash_table_insert(change->writers, g_strdup(sheet), change->writer);
    }
    mc_line_open(change->line, mc_sheet_writer_next(change->writer));
    return change->line;
}

bool mc_change_end_line(mc_change *change, mc_str binary, GError **error)
{
    mc_line_close(change->line, binary.len);
    mc_line line = {.number = mc_sheet_writer_next(change->writer),
                    .json = mc_str_of_string(change->line),
                    .binary = binary};
    return mc_sheet_writer_add(change->writer, &line, error);
}

static bool put_sheets(mc_change *change, git_oid *tree, mc_digest *root, GError **error)
{
    g_autoptr(GArray) sheets = g_array_new(FALSE, FALSE, sizeof(mc_sealed_sheet));
    GHashTableIter writers;
    g_hash_table_iter_init(&writers, change->writers);
    for (gpointer writer; g_hash_table_iter_next(&writers, NULL, &writer);) {
        mc_sealed_sheet sheet;
        if (!mc_sheet_writer_finish(writer, &sheet, error))
            return false;
        g_array_append_val(sheets, sheet);
    }
    *root = mc_root_digest(sheets);
    return mc_root_put(change->archive->repo, sheets, tree, error);
}

static char *describe_actor(void)
{
    const char *behind = g_getenv("SUDO_USER");
    if (behind && *behind)
        return g_strdup_printf("%s as %s@%s", behind, g_get_user_name(), g_get_host_name());
    return g_strdup_printf("%s@%s", g_get_user_name(), g_get_host_name());
}

static GString *format_entry(const mc_change *change, mc_time now, const mc_digest *root)
{
    const mc_archive *archive = change->archive;
    g_autofree char *actor = describe_actor();
    g_autofree char *signer = mc_public_key_format(mc_key_public(archive->key));
    GString *json = g_string_new(NULL);

    mc_json_begin_object(json, NULL);
    mc_json_put_int(json, "format", MC_ARCHIVE_FORMAT);
    mc_json_put_text(json, "archive", archive->id);
    mc_json_put_int(json, "number", archive->entries->len + 1);
    if (archive->entries->len > 0)
        mc_json_put_digest(json, "previous", &mc_ledger_head(archive)->hash);
    mc_json_put_time(json, "time", now);
    mc_json_put_int(json, "milliseconds", MAX(now - change->start, 0) / 1000);
    mc_json_put_text(json, "actor", actor);
    mc_json_put_text(json, "signer", signer);
    mc_json_put_text(json, "action", change->action);
    mc_json_put_int(json, "count", change->count);
    mc_json_put_digest(json, "root", root);
    if (change->members->len > 1)
        mc_json_put_raw(json, NULL, mc_str_skip(mc_str_of_string(change->members), 1));
    return g_string_append(json, "}\n");
}

static bool put_file(mc_repo *repo, GArray *nodes, const char *stem, const char *suffix,
                     const char *text, GError **error)
{
    g_autofree char *name = g_strconcat(stem, suffix, NULL);
    git_oid id;
    if (!mc_repo_put_blob(repo, text, strlen(text), &id, error))
        return false;
    mc_nodes_set(nodes, name, &id, false);
    return true;
}

/* Puts the ledger's tree with one more entry. */
static bool put_entry(mc_archive *archive, const GString *json, const git_oid *sheets,
                      git_oid *tree, GError **error)
{
    mc_repo *repo = archive->repo;
    char folder_name[16], name[16];
    guint number = archive->entries->len + 1;
    g_snprintf(folder_name, sizeof folder_name, "%06u", number / MC_FOLDER_ENTRIES);
    g_snprintf(name, sizeof name, "%03u", number % MC_FOLDER_ENTRIES);

    g_autoptr(GArray) top = NULL;
    g_autoptr(GArray) files = NULL;
    if (!mc_repo_ref_tree(repo, MC_REF_LEDGER, tree, error) ||
        !(top = mc_repo_list(repo, tree, error)))
        return false;
    git_oid folder = mc_nodes_get(top, folder_name);
    if (!(files = mc_repo_list(repo, &folder, error)))
        return false;

    g_autofree char *signature =
        mc_key_sign(archive->key, MC_NAMESPACE_LEDGER, mc_str_of_string(json));
    mc_nodes_set(files, name, sheets, true);
    if (!put_file(repo, files, name, ".json", json->str, error) ||
        !put_file(repo, files, name, ".json.sig", signature, error) ||
        !mc_repo_put_tree(repo, files, &folder, error))
        return false;
    mc_nodes_set(top, folder_name, &folder, true);
    return put_file(repo, top, MC_FORMAT_FILE, "",
                    MC_FORMAT_PREFIX G_STRINGIFY(MC_ARCHIVE_FORMAT) "\n", error) &&
           mc_repo_put_tree(repo, top, tree, error);
}

static bool publish(mc_change *change, GError **error)
{
    mc_archive *archive = change->archive;
    git_oid sheets, tree, commit;
    mc_digest root;
    if (!put_sheets(change, &sheets, &root, error))
        return false;

    mc_time now = g_get_real_time();
    g_autoptr(GString) json = format_entry(change, now, &root);
    g_autofree char *message =
        g_strdup_printf("Entry %u: %s", archive->entries->len + 1, change->action);
    return put_entry(archive, json, &sheets, &tree, error) &&
           mc_repo_put_commit(archive->repo, MC_REF_LEDGER, &tree, message, now / MC_SECOND,
                              &commit, error) &&
           mc_repo_publish(archive->repo, error) && mc_ledger_load(archive, error);
}

bool mc_change_commit(mc_change *change, GError **error)
{
    g_assert(change->open);
    bool done = publish(change, error);
    close_change(change);
    g_datalist_clear(&change->archive->derived);
    /* The change stands even if there is no room to tidy up; the next one tries again. */
    if (done)
        mc_repo_consolidate(change->archive->repo, NULL);
    return done;
}
