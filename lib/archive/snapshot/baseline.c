#include "archive/archive_private.h"
#include "archive/snapshot/snapshot_private.h"

bool mc_baseline_load(mc_baseline *baseline, mc_archive *archive, mc_index *index, unsigned store,
                      const git_oid *sheet, GError **error)
{
    size_t count = ((size_t)mc_index_end(index, store) + MC_CHUNK_LINES - 1) / MC_CHUNK_LINES;
    baseline->chunks = g_new0(mc_sealed_chunk, count + 1);
    baseline->stamps = g_new0(mc_stamp, count * MC_CHUNK_LINES + 1);
    g_autoptr(GArray) chunks = mc_sheet_chunks(archive->repo, sheet, error);
    for (guint i = 0; chunks && i < chunks->len; i++) {
        const mc_chunk_id *id = &g_array_index(chunks, mc_chunk_id, i);
        mc_chunk_summary summary;
        if (!mc_index_chunk(index, store, id, &summary, error))
            return false;
        if (id->index >= count)
            return mc_fail(error, MC_ERROR_VERIFY, "a chunk is out of place; see 'memcase verify'");
        baseline->chunks[id->index] = (mc_sealed_chunk){*id, summary.digest};
        memcpy(baseline->stamps + (size_t)id->index * MC_CHUNK_LINES, summary.stamps,
               sizeof summary.stamps);
    }
    return chunks != NULL;
}

const mc_line *mc_baseline_line(mc_baseline *baseline, mc_archive *archive, uint32_t number,
                                GError **error)
{
    if (!mc_chunk_load(&baseline->loaded, archive->repo,
                       &baseline->chunks[number / MC_CHUNK_LINES].id, error))
        return NULL;
    const mc_line *line = mc_chunk_line(&baseline->loaded, number);
    if (!line)
        mc_fail(error, MC_ERROR_CORRUPT, "the index is damaged; remove %s/index", archive->path);
    return line;
}

void mc_baseline_clear(mc_baseline *baseline)
{
    g_free(baseline->chunks);
    g_free(baseline->stamps);
    mc_chunk_clear(&baseline->loaded);
}
