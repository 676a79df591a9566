/* Reading the ledger. */
#include "archive/ledger/ledger_private.h"
#include "format/json.h"

static bool refuse_newer(const mc_archive *archive, int64_t format, GError **error)
{
    return format <= MC_ARCHIVE_FORMAT ||
           mc_fail(error, MC_ERROR_UNSUPPORTED,
                   "%s has format %" G_GINT64_FORMAT ", which is for a newer memcase; upgrade",
                   archive->path, format);
}

static bool check_format(mc_archive *archive, const git_oid *file, GError **error)
{
    g_autoptr(GBytes) bytes = mc_repo_read(archive->repo, file, error);
    if (!bytes)
        return false;
    g_autofree char *text = mc_str_dup(mc_str_of_bytes(bytes));
    if (!g_str_has_prefix(text, MC_FORMAT_PREFIX))
        return mc_fail(error, MC_ERROR_CORRUPT, "%s is not a memcase archive", archive->path);
    return refuse_newer(archive, g_ascii_strtoll(text + strlen(MC_FORMAT_PREFIX), NULL, 10), error);
}

static const char *get_text(mc_archive *archive, const mc_value *object, const char *name)
{
    return mc_arena_copy(archive->arena, mc_value_get_str(object, name)).ptr ?: "";
}

static mc_entry *parse_entry(mc_archive *archive, mc_str text, GError **error)
{
    mc_str json = mc_arena_copy(archive->arena, text);
    const mc_value *value = mc_json_parse(json, archive->arena, error);
    if (!value) {
        mc_fail_in(error, "ledger entry %u", archive->entries->len + 1);
        return NULL;
    }
    if (!refuse_newer(archive, mc_value_get_integer(value, "format", 0), error))
        return NULL;

    mc_entry *entry = mc_arena_alloc(archive->arena, sizeof *entry);
    *entry = (mc_entry){
        .number = (unsigned)mc_value_get_integer(value, "number", 0),
        .time = mc_value_time(mc_value_get(value, "time")),
        .duration = (uint32_t)mc_value_get_integer(value, "milliseconds", 0) * INT64_C(1000),
        .actor = get_text(archive, value, "actor"),
        .action = get_text(archive, value, "action"),
        .count = mc_value_get_integer(value, "count", 0),
        .archive = get_text(archive, value, "archive"),
        .signer = get_text(archive, value, "signer"),
        .key = get_text(archive, value, "key"),
        .json = json,
        .value = value,
        .hash = mc_sha256_of(json),
    };
    return entry;
}

static bool load_entry(mc_archive *archive, const git_oid *file, GError **error)
{
    g_autoptr(GBytes) bytes = mc_repo_read(archive->repo, file, error);
    if (!bytes)
        return false;
    mc_entry *entry = parse_entry(archive, mc_str_of_bytes(bytes), error);
    if (!entry)
        return false;
    g_ptr_array_add(archive->entries, entry);
    return true;
}

/* Git lists N.json, N.json.sig and N/ in that order. `seen` counts the entries so far. */
static bool load_folder(mc_archive *archive, const git_oid *folder, guint *seen, GError **error)
{
    g_autoptr(GArray) nodes = mc_repo_list(archive->repo, folder, error);
    for (guint i = 0; nodes && i < nodes->len; i++) {
        const mc_node *node = &g_array_index(nodes, mc_node, i);
        if (g_str_has_suffix(node->name, ".json")) {
            if (++*seen > archive->entries->len && !load_entry(archive, &node->id, error))
                return false;
        } else if (*seen > 0) {
            mc_entry *entry = archive->entries->pdata[*seen - 1];
            *(node->folder ? &entry->sheets : &entry->signature) = node->id;
        }
    }
    return nodes != NULL;
}

bool mc_ledger_load(mc_archive *archive, GError **error)
{
    git_oid root;
    if (!mc_repo_ref_tree(archive->repo, MC_REF_LEDGER, &root, error))
        return false;
    if (git_oid_is_zero(&root))
        return true;
    g_autoptr(GArray) nodes = mc_repo_list(archive->repo, &root, error);
    if (!nodes)
        return false;
    git_oid format = mc_nodes_get(nodes, MC_FORMAT_FILE);
    if (!check_format(archive, &format, error))
        return false;

    for (guint i = 0, seen = 0; i < nodes->len; i++) {
        const mc_node *node = &g_array_index(nodes, mc_node, i);
        if (node->folder && !load_folder(archive, &node->id, &seen, error))
            return false;
    }
    return true;
}

const GPtrArray *mc_ledger_entries(const mc_archive *archive)
{
    return archive->entries;
}

const mc_entry *mc_ledger_head(const mc_archive *archive)
{
    return archive->entries->pdata[archive->entries->len - 1];
}

const char *mc_ledger_signer(const mc_archive *archive)
{
    const mc_entry *head = mc_ledger_head(archive);
    return *head->key ? head->key : head->signer;
}

static bool is_linked(const mc_archive *archive, guint index)
{
    const mc_entry *entry = archive->entries->pdata[index];
    mc_digest previous;
    if (entry->number != index + 1 || strcmp(entry->archive, archive->id) != 0)
        return false;
    if (index == 0)
        return true;
    const mc_entry *before = archive->entries->pdata[index - 1];
    return mc_value_get_digest(entry->value, "previous", &previous) &&
           mc_digest_equal(&previous, &before->hash);
}

bool mc_ledger_check_link(const mc_archive *archive, guint index, GError **error)
{
    return is_linked(archive, index) ||
           mc_fail(error, MC_ERROR_VERIFY,
                   "entry %u does not follow from the one before: entries were dropped, "
                   "reordered or edited",
                   index + 1);
}

typedef struct {
    const mc_entry *entry;
    mc_entry_visitor visit;
    void *data;
    mc_arena *arena;
} entry_walk;

static bool parse_and_visit(void *data, const mc_line *line, GError **error)
{
    entry_walk *walk = data;
    const mc_value *value = NULL;
    mc_arena_reset(walk->arena);
    if (!line->erased && !(value = mc_json_parse(line->json, walk->arena, error)))
        return mc_fail_in(error, "ledger entry %u", walk->entry->number);
    return walk->visit(walk->data, walk->entry, line, value, error);
}

bool mc_entry_each(mc_archive *archive, const mc_entry *entry, const char *sheet,
                   mc_entry_visitor visit, void *data, GError **error)
{
    git_oid tree;
    if (!mc_repo_find(archive->repo, &entry->sheets, sheet, &tree, error))
        return false;
    if (git_oid_is_zero(&tree))
        return true;
    g_autoptr(mc_arena) arena = mc_arena_new();
    entry_walk walk = {.entry = entry, .visit = visit, .data = data, .arena = arena};
    return mc_sheet_each(archive->repo, &tree, parse_and_visit, &walk, error);
}

bool mc_ledger_each(mc_archive *archive, const char *sheet, mc_entry_visitor visit, void *data,
                    GError **error)
{
    for (guint i = 0; i < archive->entries->len; i++)
        if (!mc_entry_each(archive, archive->entries->pdata[i], sheet, visit, data, error))
            return false;
    return true;
}

bool mc_entry_signer(const mc_archive *archive, const mc_entry *entry, mc_public_key *signer,
                     GError **error)
{
    mc_public_key claimed;
    g_autoptr(GBytes) armour = mc_repo_read(archive->repo, &entry->signature, error);
    if (!armour || !mc_signature_check(mc_str_of_bytes(armour), MC_NAMESPACE_LEDGER, entry->json,
                                       signer, error))
        return false;
    return (mc_public_key_parse(entry->signer, &claimed) &&
            mc_public_key_equal(&claimed, signer)) ||
           mc_fail(error, MC_ERROR_VERIFY, "it is not signed by the key that it names");
}

GArray *mc_entry_sheets(mc_archive *archive, const mc_entry *entry, GError **error)
{
    g_autoptr(GArray) nodes = mc_repo_list(archive->repo, &entry->sheets, error);
    if (!nodes)
        return NULL;
    GArray *sheets = g_array_new(FALSE, FALSE, sizeof(mc_sealed_sheet));
    for (guint i = 0; i < nodes->len; i++) {
        const mc_node *node = &g_array_index(nodes, mc_node, i);
        mc_sealed_sheet sheet = {.tree = node->id};
        g_strlcpy(sheet.name, node->name, sizeof sheet.name);
        g_array_append_val(sheets, sheet);
    }
    return sheets;
}

bool mc_entry_check_root(const mc_entry *entry, GArray *sheets, GError **error)
{
    mc_digest root = mc_root_digest(sheets), signed_root;
    return (mc_value_get_digest(entry->value, "root", &signed_root) &&
            mc_digest_equal(&root, &signed_root)) ||
           mc_fail(error, MC_ERROR_VERIFY, "what ledger entry %u recorded has been altered",
                   entry->number);
}

bool mc_entry_check(mc_archive *archive, const mc_entry *entry, mc_line_visitor visit, void *data,
                    GError **error)
{
    g_autoptr(GArray) sheets = mc_entry_sheets(archive, entry, error);
    if (!sheets)
        return false;
    for (guint i = 0; i < sheets->len; i++) {
        mc_sealed_sheet *sheet = &g_array_index(sheets, mc_sealed_sheet, i);
        if (!mc_sheet_measure(archive->repo, &sheet->tree, NULL, visit, data, &sheet->digest,
                              error))
            return false;
    }
    return mc_entry_check_root(entry, sheets, error);
}

bool mc_entry_is_erasure(const mc_entry *entry)
{
    return strcmp(entry->action, "erase") == 0;
}

static bool add_erased(void *set, const mc_entry *entry G_GNUC_UNUSED,
                       const mc_line *line G_GNUC_UNUSED, const mc_value *value,
                       GError **error G_GNUC_UNUSED)
{
    mc_digest digest;
    if (mc_value_get_digest(value, "digest", &digest))
        mc_digest_set_add(set, &digest);
    return true;
}

bool mc_entry_add_erased(mc_archive *archive, const mc_entry *erasure, GHashTable *erased,
                         GError **error)
{
    return mc_entry_each(archive, erasure, MC_SHEET_ERASED, add_erased, erased, error);
}

bool mc_tombstone_check(const mc_line *line, GHashTable *erased, GError **error)
{
    mc_digest digest = mc_line_digest(line);
    return g_hash_table_contains(erased, &digest) ||
           mc_fail(error, MC_ERROR_VERIFY, "line %u is a forged tombstone: no erasure lists it",
                   line->number);
}

static bool take_reason(void *data, G_GNUC_UNUSED const mc_entry *entry,
                        G_GNUC_UNUSED const mc_line *line, const mc_value *value,
                        G_GNUC_UNUSED GError **error)
{
    char **reason = data;
    if (!*reason)
        *reason = mc_str_dup(mc_value_get_str(value, "reason"));
    return true;
}

bool mc_entry_reason(mc_archive *archive, const mc_entry *entry, char **reason, GError **error)
{
    *reason = NULL;
    return mc_entry_each(archive, entry, "reason", take_reason, reason, error);
}
