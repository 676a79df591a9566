/* Nearly every command comes through here, so the cost must not grow with the size of operations.
 * An entry signs one root over all its sheets. The file `checked` therefore remembers the digest of
 * each sheet, and the entry that each signature fits, by git object. It needs no trust: the sheets
 * that decide anything are always hashed anew, the last signature is always checked, and no wrong
 * digest of another sheet can make up the signed root. */
#include "archive/ledger/trust.h"
#include "archive/archive_private.h"
#include "os/file.h"

#define MEMO_FILE "checked"
#define DISTRUST "the archive's list is not trusted"

enum {
    MAX_MEMO_SIZE = 256 << 20,
    /* The memo is rewritten once that would spare this much work, counted in chunks hashed. */
    WORTH_SAVING = 16,
};

typedef struct {
    git_oid object;
    mc_digest digest;
} memo_row;

typedef struct {
    mc_archive *archive;
    GHashTable *remembered; /* git_oid -> mc_digest, both within the file's bytes */
    GArray *rows;           /* of memo_row, for the file's next version */
    GHashTable *chunks;     /* those that were hashed for want of a row */
    unsigned signatures;    /* the same */
    GPtrArray *erasures;    /* of mc_entry: later ones, whose digests are not in `erased` yet */
    GHashTable *erased;
} checking;

static GBytes *load_memo(checking *job)
{
    g_autofree char *path = mc_archive_file(job->archive, MEMO_FILE);
    GBytes *bytes = mc_file_read(path, MAX_MEMO_SIZE, NULL);
    gsize size = 0;
    const memo_row *rows = bytes ? g_bytes_get_data(bytes, &size) : NULL;
    for (size_t i = 0; i < size / sizeof *rows; i++)
        g_hash_table_insert(job->remembered, (void *)&rows[i].object, (void *)&rows[i].digest);
    return bytes;
}

/* A failure only costs time. */
static void save_memo(const checking *job)
{
    if (job->archive->clone || g_hash_table_size(job->chunks) + job->signatures < WORTH_SAVING)
        return;
    g_autofree char *path = mc_archive_file(job->archive, MEMO_FILE);
    mc_file_replace(path, (mc_str){job->rows->data, job->rows->len * sizeof(memo_row)}, NULL);
}

static void remember(checking *job, const git_oid *object, const mc_digest *digest)
{
    memo_row row = {.object = *object, .digest = *digest};
    g_array_append_val(job->rows, row);
}

static bool check_signature(checking *job, const mc_entry *entry, GError **error)
{
    const mc_digest *fits = g_hash_table_lookup(job->remembered, &entry->signature);
    bool known = fits && mc_digest_equal(fits, &entry->hash);
    mc_public_key signer;
    job->signatures += !known;
    remember(job, &entry->signature, &entry->hash);
    return (known && entry != mc_ledger_head(job->archive)) ||
           mc_entry_signer(job->archive, entry, &signer, error);
}

/* An erasure can list very many lines, so they are read only once a tombstone is met. */
static bool check_tombstone(void *data, const mc_line *line, GError **error)
{
    checking *job = data;
    while (job->erasures->len > 0) {
        const mc_entry *erasure = g_ptr_array_steal_index(job->erasures, job->erasures->len - 1);
        if (!mc_entry_check(job->archive, erasure, NULL, NULL, error) ||
            !mc_entry_add_erased(job->archive, erasure, job->erased, error))
            return false;
    }
    return mc_tombstone_check(line, job->erased, error);
}

static bool decides(const char *sheet)
{
    return strcmp(sheet, MC_SHEET_LIST) == 0 || strcmp(sheet, MC_SHEET_VERDICTS) == 0 ||
           strcmp(sheet, MC_SHEET_REGISTRY) == 0 || strcmp(sheet, MC_SHEET_SIGNS) == 0;
}

static bool find_digest(checking *job, mc_sealed_sheet *sheet, bool afresh, GError **error)
{
    mc_repo *repo = job->archive->repo;
    if (decides(sheet->name))
        return mc_sheet_measure(repo, &sheet->tree, NULL, check_tombstone, job, &sheet->digest,
                                error);
    const mc_digest *known = afresh ? NULL : g_hash_table_lookup(job->remembered, &sheet->tree);
    if (known)
        sheet->digest = *known;
    else if (!mc_sheet_measure(repo, &sheet->tree, job->chunks, check_tombstone, job,
                               &sheet->digest, error))
        return false;
    remember(job, &sheet->tree, &sheet->digest);
    return true;
}

static bool check_sheets(checking *job, const mc_entry *entry, bool afresh, GError **error)
{
    g_autoptr(GArray) sheets = mc_entry_sheets(job->archive, entry, error);
    if (!sheets)
        return false;
    for (guint i = 0; i < sheets->len; i++)
        if (!find_digest(job, &g_array_index(sheets, mc_sealed_sheet, i), afresh, error))
            return false;
    return mc_entry_check_root(entry, sheets, error);
}

static bool check_entry(checking *job, guint index, GError **error)
{
    const mc_entry *entry = job->archive->entries->pdata[index];
    if (!mc_ledger_check_link(job->archive, index, error))
        return false;
    /* It may be the memo that is damaged. */
    bool sound = check_signature(job, entry, error) &&
                 (check_sheets(job, entry, false, NULL) || check_sheets(job, entry, true, error));
    if (!sound)
        return mc_fail_in(error, "entry %u", index + 1);
    if (mc_entry_is_erasure(entry))
        g_ptr_array_add(job->erasures, (void *)entry);
    return true;
}

/* Newest first, since an erasure accounts for tombstones in earlier entries. */
static bool check_entries(mc_archive *archive, GError **error)
{
    g_autoptr(GHashTable) remembered = g_hash_table_new(mc_oid_hash, mc_oid_equal);
    g_autoptr(GHashTable) chunks = mc_sheet_seen_new(), erased = mc_digest_set_new();
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(memo_row));
    g_autoptr(GPtrArray) erasures = g_ptr_array_new();
    checking job = {.archive = archive,
                    .remembered = remembered,
                    .rows = rows,
                    .chunks = chunks,
                    .erasures = erasures,
                    .erased = erased};
    G_GNUC_UNUSED g_autoptr(GBytes) memo = load_memo(&job);
    for (guint i = archive->entries->len; i-- > 0;)
        if (!check_entry(&job, i, error))
            return false;
    save_memo(&job);
    return true;
}

/* The archive's own later changes leave the answer as it is. */
bool mc_ledger_check(mc_archive *archive, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (archive->trusted)
        return true;
    if (!archive->distrust && check_entries(archive, &cause))
        return archive->trusted = true;
    if (g_error_matches(cause, MC_ERROR, MC_ERROR_CANCELLED)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (cause)
        archive->distrust = g_strdup_printf(DISTRUST ": %s; see 'memcase verify'", cause->message);
    return mc_fail(error, MC_ERROR_VERIFY, "%s", archive->distrust);
}

const char *mc_ledger_distrust(mc_archive *archive)
{
    if (mc_ledger_check(archive, NULL))
        return NULL;
    return archive->distrust ?: DISTRUST ": its check was interrupted";
}
