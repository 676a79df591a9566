#include "archive/verify.h"
#include "archive/archive_private.h"
#include "archive/ledger/signed.h"
#include "archive/ledger/trust.h"
#include "archive/snapshot/snapshot_private.h"
#include "base/progress.h"

enum { MOST_PROBLEMS = 100 };

typedef struct {
    mc_archive *archive;
    const mc_verify_options *options;
    mc_verification *result;
    GHashTable *erased;     /* the digests that signed erasures list */
    GHashTable *tombstones; /* those met */
    GHashTable *chunks;     /* as measured */
    GHashTable *sheets;     /* git_oid -> mc_digest */
} audit;

static void G_GNUC_PRINTF(2, 3) complain(audit *run, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (run->result->problems->len < MOST_PROBLEMS)
        g_ptr_array_add(run->result->problems, g_strdup_vprintf(format, args));
    va_end(args);
}

/* An entry is authentic if its key is pinned, or was appointed by an authentic entry. Through the
 * chain, the last entry vouches for all before it. */
static void check_signatures(audit *run)
{
    const GPtrArray *entries = run->archive->entries;
    mc_public_key expected = {0}, signer;
    bool authentic = false;
    unsigned usurped = 0;
    for (guint i = 0; i < entries->len; i++) {
        const mc_entry *entry = entries->pdata[i];
        g_autoptr(GError) error = NULL;
        if (!mc_ledger_check_link(run->archive, i, &error))
            complain(run, "%s", error->message);
        g_clear_error(&error);
        if (!mc_entry_signer(run->archive, entry, &signer, &error)) {
            complain(run, "entry %u: %s", i + 1, error->message);
            continue;
        }
        bool appointed = i == 0 || mc_public_key_equal(&signer, &expected);
        authentic = (authentic && appointed) || mc_pinned_holds(run->options->pinned, &signer);
        usurped = authentic ? 0 : appointed ? usurped : i + 1;
        if (!mc_public_key_parse(entry->key, &expected))
            expected = signer;
    }
    run->result->authenticated = authentic;
    if (usurped)
        complain(run,
                 "entry %u is signed by a key that no earlier entry appointed; if the old key "
                 "was lost, vouch for the new one with --signer",
                 usurped);
    else if (!authentic && run->options->pinned && run->options->pinned->len > 0)
        complain(run, "the ledger is not signed by the key given");
}

static void check_head(audit *run)
{
    const GPtrArray *entries = run->archive->entries;
    for (guint i = 0; i < entries->len; i++) {
        if (mc_digest_equal(&((const mc_entry *)entries->pdata[i])->hash, run->options->head)) {
            run->result->since_head = entries->len - i - 1;
            return;
        }
    }
    complain(run,
             "the ledger has no entry with the head given: its history was cut off or replaced");
}

static bool check_tombstone(void *data, const mc_line *line, GError **error)
{
    audit *run = data;
    mc_digest digest = mc_line_digest(line);
    mc_digest_set_add(run->tombstones, &digest);
    return mc_tombstone_check(line, run->erased, error);
}

/* Newest first, since an erasure accounts for tombstones in earlier entries. */
static void check_roots(audit *run)
{
    for (guint i = run->archive->entries->len; i-- > 0;) {
        const mc_entry *entry = run->archive->entries->pdata[i];
        g_autoptr(GError) error = NULL;
        if (!mc_entry_check(run->archive, entry, check_tombstone, run, &error) ||
            (mc_entry_is_erasure(entry) &&
             !mc_entry_add_erased(run->archive, entry, run->erased, &error)))
            complain(run, "entry %u: %s", i + 1, error->message);
    }
}

static bool check_sheet(audit *run, const git_oid *tree, const mc_coverage *coverage,
                        GError **error)
{
    mc_digest digest, *known = g_hash_table_lookup(run->sheets, tree);
    if (!known) {
        if (!mc_sheet_measure(run->archive->repo, tree, run->chunks, check_tombstone, run, &digest,
                              error))
            return mc_fail_in(error, "%s", coverage->name);
        known = g_memdup2(&digest, sizeof digest);
        g_hash_table_insert(run->sheets, g_memdup2(tree, sizeof *tree), known);
    }
    return mc_digest_equal(known, &coverage->digest) ||
           mc_fail(error, MC_ERROR_VERIFY, "the records of %s are not those that the ledger signed",
                   coverage->name);
}

/* `tip` is the last commit on the snapshot's branch, and `carried` has that commit's sheets. */
static bool check_snapshot(audit *run, const mc_snapshot *snapshot, git_oid *tip, GArray **carried,
                           GError **error)
{
    mc_repo *repo = run->archive->repo;
    g_autofree char *tag = g_strdup_printf(MC_REF_SNAPSHOT_FORMAT, snapshot->number);
    git_oid tree, parent, previous = *tip;
    g_autoptr(GArray) expected = *carried ? g_steal_pointer(carried) : mc_nodes_new();
    g_autoptr(GArray) own = mc_nodes_new();
    *tip = mc_repo_ref(repo, tag);
    const GPtrArray *stores = mc_snapshot_stores(run->archive, snapshot, error);
    if (!stores || !mc_snapshot_tree(run->archive, snapshot, &tree, error) ||
        !(*carried = mc_repo_list(repo, &tree, error)) ||
        !mc_repo_parent(repo, tip, &parent, error))
        return false;

    for (guint i = 0; i < stores->len; i++) {
        const mc_coverage *coverage = stores->pdata[i];
        g_autofree char *name = g_strdup_printf(MC_STORE_SHEET_FORMAT, coverage->number);
        git_oid sheet = mc_nodes_search(*carried, name);
        if (!mc_coverage_holds(coverage))
            continue;
        if (!check_sheet(run, &sheet, coverage, error))
            return false;
        if (coverage->read_by == snapshot)
            mc_nodes_note(own, name, &sheet, true);
    }
    mc_nodes_merge(expected, own);
    bool same = expected->len == (*carried)->len;
    for (guint i = 0; same && i < expected->len; i++) {
        const mc_node *node = &g_array_index(expected, mc_node, i);
        git_oid found = mc_nodes_search(*carried, node->name);
        same = git_oid_equal(&found, &node->id);
    }
    if (!same)
        return mc_fail(error, MC_ERROR_VERIFY, "it has files that the ledger did not sign");
    return git_oid_equal(&parent, &previous) ||
           mc_fail(error, MC_ERROR_VERIFY, "its commit does not follow the snapshot before it");
}

static void check_branch(audit *run, const char *branch, bool backups)
{
    g_autoptr(GArray) carried = NULL;
    git_oid tip = {0}, named = mc_repo_ref(run->archive->repo, branch);
    for (unsigned number = 1; number <= run->result->snapshots && !mc_progress_cancelled();
         number++) {
        const mc_snapshot *snapshot = mc_snapshot_numbered(run->archive, number);
        g_autoptr(GError) error = NULL;
        if (!snapshot || snapshot->is_backup != backups)
            continue;
        mc_progress_step(0, "verifying snapshot %u", number);
        if (!check_snapshot(run, snapshot, &tip, &carried, &error))
            complain(run, "snapshot %u: %s", number, error->message);
    }
    if (!git_oid_equal(&tip, &named))
        complain(run, "%s does not end at the last snapshot that the ledger lists", branch);
}

mc_verification *mc_verify(mc_archive *archive, const mc_verify_options *options, GError **error)
{
    g_autoptr(mc_verification) result = g_new0(mc_verification, 1);
    result->problems = g_ptr_array_new_with_free_func(g_free);
    result->head = mc_ledger_head(archive)->hash;
    result->entries = archive->entries->len;
    result->snapshots = mc_snapshot_count(archive);
    result->signer = g_strdup(mc_ledger_signer(archive));

    g_autoptr(GHashTable) erased = mc_digest_set_new(), tombstones = mc_digest_set_new();
    g_autoptr(GHashTable) chunks = mc_sheet_seen_new();
    g_autoptr(GHashTable) sheets = g_hash_table_new_full(mc_oid_hash, mc_oid_equal, g_free, g_free);
    audit run = {.archive = archive,
                 .options = options,
                 .result = result,
                 .erased = erased,
                 .tombstones = tombstones,
                 .chunks = chunks,
                 .sheets = sheets};
    check_signatures(&run);
    if (options->head)
        check_head(&run);
    check_roots(&run);
    result->list_trusted = mc_ledger_check(archive, NULL);
    check_branch(&run, MC_REF_SNAPSHOTS, false);
    check_branch(&run, MC_REF_BACKUPS, true);
    if (mc_archive_purge_is_due(archive))
        complain(&run, "an erasure was cut short, and erased bytes may still be on disk; the next "
                       "command that can write to the archive removes them");
    result->tombstones = g_hash_table_size(tombstones);
    return mc_progress_add(0, error) ? g_steal_pointer(&result) : NULL;
}

void mc_verification_free(mc_verification *result)
{
    if (!result)
        return;
    g_ptr_array_unref(result->problems);
    g_free(result->signer);
    g_free(result);
}
