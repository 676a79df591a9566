/* Rewrites every commit that reaches an erased line, and moves all refs together with the ledger's
 * entry. The old objects go afterwards; a mark in the folder sees that through a crash. */
#include "archive/archive_private.h"
#include "archive/erase/erase_private.h"
#include "archive/list/list.h"
#include "format/json_out.h"

/* Deeper than any archive's folders. */
enum { MOST_DEPTH = 8 };

typedef struct {
    const struct mc_erasure_work *work;
    mc_repo *repo;
    GHashTable *trees;  /* git_oid -> its replacement */
    GHashTable *chunks; /* the JSON blob's git_oid -> the mc_chunk_id of its replacement */
} rewriting;

static bool bury_chunk(rewriting *job, const mc_chunk_id *id, GError **error)
{
    g_auto(mc_chunk) chunk = {0};
    g_autoptr(GString) tombstone = g_string_new(NULL);
    g_autoptr(GString) json = g_string_new(NULL), binary = g_string_new(NULL);
    if (!mc_chunk_load(&chunk, job->repo, id, error))
        return false;
    for (const mc_line *line = chunk.lines; line < chunk.lines + chunk.count; line++) {
        mc_digest digest = mc_line_digest(line);
        if (g_hash_table_contains(job->work->lines, &digest)) {
            mc_line_bury(tombstone, line->number, &digest);
            mc_str_append(json, mc_str_of_string(tombstone));
        } else {
            mc_str_append(json, line->json);
            mc_str_append(binary, line->binary);
        }
        g_string_append_c(json, '\n');
    }

    mc_chunk_id *buried = g_new0(mc_chunk_id, 1);
    g_hash_table_insert(job->chunks, (gpointer)&id->json, buried);
    return mc_repo_put_blob(job->repo, json->str, json->len, &buried->json, error) &&
           (binary->len == 0 ||
            mc_repo_put_blob(job->repo, binary->str, binary->len, &buried->binary, error));
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MOST_DEPTH
static bool rewrite_folder(rewriting *job, git_oid tree, int depth, git_oid *result, GError **error)
{
    const git_oid *known = g_hash_table_lookup(job->trees, &tree);
    *result = known ? *known : tree;
    if (known || depth > MOST_DEPTH)
        return true;
    g_autoptr(GArray) nodes = mc_repo_list(job->repo, &tree, error);
    if (!nodes)
        return false;

    bool changed = false;
    for (guint i = 0; i < nodes->len; i++) {
        mc_node *node = &g_array_index(nodes, mc_node, i);
        git_oid was = node->id;
        const mc_chunk_id *buried = g_hash_table_lookup(job->chunks, &was);
        if (node->folder && !rewrite_folder(job, was, depth + 1, &node->id, error))
            return false;
        if (buried)
            node->id = buried->json;
        changed |= !git_oid_equal(&was, &node->id);
        /* A chunk's sidecar sorts just before it. */
        if (buried && i > 0 && g_str_has_suffix(node[-1].name, ".bin")) {
            node[-1].id = buried->binary;
            if (git_oid_is_zero(&buried->binary))
                g_array_remove_index(nodes, --i);
        }
    }
    if (changed && !mc_repo_put_tree(job->repo, nodes, result, error))
        return false;
    g_hash_table_insert(job->trees, g_memdup2(&tree, sizeof tree),
                        g_memdup2(result, sizeof *result));
    return true;
}

static bool rewrite_tree(void *job, const git_oid *tree, git_oid *replacement, GError **error)
{
    return rewrite_folder(job, *tree, 0, replacement, error);
}

static bool rewrite_history(const struct mc_erasure_work *work, GError **error)
{
    g_autoptr(GHashTable) trees = g_hash_table_new_full(mc_oid_hash, mc_oid_equal, g_free, g_free);
    g_autoptr(GHashTable) chunks = g_hash_table_new_full(mc_oid_hash, mc_oid_equal, NULL, g_free);
    rewriting job = {work, work->archive->repo, trees, chunks};
    GHashTableIter each;
    g_hash_table_iter_init(&each, work->chunks);
    for (gpointer id; g_hash_table_iter_next(&each, &id, NULL);)
        if (!bury_chunk(&job, id, error))
            return false;
    return mc_repo_rewrite(job.repo, rewrite_tree, &job, error) && mc_repo_flush(job.repo, error);
}

static bool list_lines(mc_change *change, GHashTable *lines, GError **error)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, lines);
    for (gpointer value; g_hash_table_iter_next(&each, NULL, &value);) {
        const mc_erased *erased = value;
        GString *line = mc_change_begin_line(change, MC_SHEET_ERASED);
        mc_json_put_digest(line, "digest", &erased->digest);
        if (!mc_digest_equal(&erased->mark, &(mc_digest){0})) {
            mc_json_put_digest(line, "mark", &erased->mark);
            mc_json_put_int(line, "store", erased->store);
            mc_json_put_int(line, "line", erased->line);
        }
        if (!mc_change_end_line(change, MC_STR_NONE, error))
            return false;
    }
    return true;
}

/* A backup may hold records of the owner that the archive never saw. */
static bool list_owner(const mc_erasure *erasure, mc_change *change, GError **error)
{
    g_autoptr(mc_list) list = mc_list_load(erasure->work->archive, error);
    GHashTableIter each;
    g_hash_table_iter_init(&each, erasure->tenants);
    for (gpointer tenant; list && g_hash_table_iter_next(&each, &tenant, NULL);)
        if (!mc_list_add_owner(list, change, mc_str_of(tenant), mc_str_of(erasure->work->owner),
                               error))
            return false;
    return list != NULL;
}

bool mc_erasure_apply(mc_erasure *erasure, const char *reason, GError **error)
{
    const struct mc_erasure_work *work = erasure->work;
    g_autoptr(mc_change) change = mc_change_new(work->archive, "erase", reason, error);
    if (!change)
        return false;
    mc_change_set_start(change, work->start);
    mc_change_set_count(change, (int64_t)erasure->erased.count);
    if (list_owner(erasure, change, error) && mc_archive_begin_purge(work->archive, error) &&
        rewrite_history(work, error) && list_lines(change, work->lines, error) &&
        mc_change_commit(change, error))
        return mc_archive_finish_purge(work->archive, error);
    return false;
}
