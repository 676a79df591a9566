/* Records with new numbers go straight to the sheet. One whose number falls in an existing chunk
 * may come at any time, so if it has changed its line waits in a spool until the store is read. */
#include "archive/archive_private.h"
#include "archive/ledger/record_line.h"
#include "archive/snapshot/frame.h"
#include "archive/snapshot/snapshot_private.h"
#include "base/limits.h"
#include "os/file.h"
#include "os/owner.h"

#include <fcntl.h>
#include <glib/gstdio.h>

enum { SPOOL_BUFFER = 8 * MC_MIB };

typedef struct {
    uint64_t json, binary; /* sizes */
} spooled;

struct mc_recorder {
    mc_archive *archive;
    mc_index *index;
    unsigned store;
    GHashTable *erased;
    uint64_t skipped;
    mc_known_owners *known_owners;
    mc_sheet_writer *writer;
    mc_baseline bases[MC_RECORDER_BASES];

    uint32_t old_end;  /* of the chunks that existed */
    uint32_t next;     /* for a record never seen before */
    uint32_t expected; /* stores mostly keep their order */
    GArray *stamps;    /* by line, as the store is now */
    GString *json, *binary;

    uint64_t *offsets; /* in the spool, by line */
    GString *spool;    /* its end, which is not yet in `spool_fd` */
    uint64_t spool_written;
    int spool_fd;
};

mc_recorder *mc_recorder_new(mc_archive *archive, mc_index *index, unsigned store,
                             const git_oid bases[MC_RECORDER_BASES], GError **error)
{
    g_autoptr(mc_recorder) recorder = g_new0(mc_recorder, 1);
    recorder->archive = archive;
    recorder->index = index;
    recorder->store = store;
    recorder->known_owners = mc_known_owners_new();
    recorder->writer = mc_sheet_writer_new(archive->repo, "");
    recorder->next = mc_index_end(index, store);
    recorder->old_end = (recorder->next + MC_CHUNK_LINES - 1) / MC_CHUNK_LINES * MC_CHUNK_LINES;
    recorder->stamps =
        g_array_set_size(g_array_new(FALSE, TRUE, sizeof(mc_stamp)), recorder->old_end);
    recorder->json = g_string_new(NULL);
    recorder->binary = g_string_new(NULL);
    recorder->offsets = g_new0(uint64_t, recorder->old_end + 1);
    recorder->spool = g_string_new(NULL);
    recorder->spool_fd = -1;

    if (!(recorder->erased = mc_erased_load(archive, error)))
        return NULL;
    for (size_t i = 0; i < MC_RECORDER_BASES; i++)
        if (!mc_baseline_load(&recorder->bases[i], archive, index, store, &bases[i], error))
            return NULL;
    return g_steal_pointer(&recorder);
}

void mc_recorder_free(mc_recorder *recorder)
{
    if (!recorder)
        return;
    for (size_t i = 0; i < MC_RECORDER_BASES; i++)
        mc_baseline_clear(&recorder->bases[i]);
    if (recorder->spool_fd >= 0)
        mc_fd_close(recorder->spool_fd);
    mc_known_owners_free(recorder->known_owners);
    mc_sheet_writer_free(recorder->writer);
    g_array_unref(recorder->stamps);
    g_string_free(recorder->json, TRUE);
    g_string_free(recorder->binary, TRUE);
    g_string_free(recorder->spool, TRUE);
    g_free(recorder->offsets);
    g_free(recorder);
}

uint64_t mc_recorder_skipped(const mc_recorder *recorder)
{
    return recorder->skipped;
}

bool mc_recorder_has_erasures(const mc_recorder *recorder)
{
    return g_hash_table_size(recorder->erased) > 0;
}

const mc_known_owners *mc_recorder_known_owners(const mc_recorder *recorder)
{
    return recorder->known_owners;
}

static mc_stamp *stamp_at(const mc_recorder *recorder, uint32_t line)
{
    return &g_array_index(recorder->stamps, mc_stamp, line);
}

static mc_baseline *base_with(mc_recorder *recorder, uint32_t line, mc_stamp stamp)
{
    for (size_t i = 0; line < recorder->old_end && i < MC_RECORDER_BASES; i++)
        if (recorder->bases[i].stamps[line] == stamp)
            return &recorder->bases[i];
    return NULL;
}

static bool is_free(const mc_recorder *recorder, uint32_t line)
{
    return line < recorder->old_end && *stamp_at(recorder, line) == MC_STAMP_ABSENT;
}

static void settle(mc_recorder *recorder, uint32_t line, mc_stamp stamp)
{
    if (line >= recorder->stamps->len)
        g_array_set_size(recorder->stamps, recorder->stamps->len + MC_CHUNK_LINES);
    *stamp_at(recorder, line) = stamp;
}

static void expect_after(mc_recorder *recorder, uint32_t line)
{
    /* Bounded, or a store in another order would walk its gaps again and again. */
    uint32_t limit = MIN(line + MC_CHUNK_LINES, recorder->old_end);
    do
        line++;
    while (line < limit && !recorder->bases[0].stamps[line] && !recorder->bases[1].stamps[line]);
    recorder->expected = line;
}

static bool spool_line(mc_recorder *recorder, uint32_t line, GError **error)
{
    GString *spool = recorder->spool;
    spooled sizes = {recorder->json->len, recorder->binary->len};
    recorder->offsets[line] = recorder->spool_written + spool->len;
    g_string_append_len(spool, (const char *)&sizes, sizeof sizes);
    mc_str_append(spool, mc_str_of_string(recorder->json));
    mc_str_append(spool, mc_str_of_string(recorder->binary));
    if (spool->len < SPOOL_BUFFER)
        return true;

    if (recorder->spool_fd < 0) {
        g_autofree char *path = mc_archive_file(recorder->archive, "spool");
        g_auto(mc_owner_rights) rights = mc_owner_rights_for(path);
        recorder->spool_fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
        if (recorder->spool_fd < 0 || g_unlink(path) < 0)
            return mc_fail_errno(error, "cannot create %s", path);
    }
    if (!mc_write_all(recorder->spool_fd, mc_str_of_string(spool)))
        return mc_fail_errno(error, "cannot write in %s", recorder->archive->path);
    recorder->spool_written += spool->len;
    g_string_truncate(spool, 0);
    return true;
}

static bool read_spool(mc_recorder *recorder, uint64_t offset, void *bytes, size_t size,
                       GError **error)
{
    if (offset < recorder->spool_written)
        return mc_read_at(recorder->spool_fd, bytes, size, offset) == (ssize_t)size ||
               mc_fail_errno(error, "cannot read the spool in %s", recorder->archive->path);
    memcpy(bytes, recorder->spool->str + (offset - recorder->spool_written), size);
    return true;
}

static bool unspool_line(mc_recorder *recorder, uint32_t number, mc_line *line, GError **error)
{
    spooled sizes;
    uint64_t offset = recorder->offsets[number];
    if (!read_spool(recorder, offset, &sizes, sizeof sizes, error))
        return false;
    GString *bytes = g_string_set_size(recorder->json, sizes.json + sizes.binary);
    *line = (mc_line){.number = number,
                      .erased = *stamp_at(recorder, number) == MC_STAMP_ERASED,
                      .json = {bytes->str, sizes.json},
                      .binary = {bytes->str + sizes.json, sizes.binary}};
    return read_spool(recorder, offset + sizeof sizes, bytes->str, bytes->len, error);
}

/* Its tombstone is carried on, so that nobody takes the record for deleted. */
static bool skip_erased(mc_recorder *recorder, const mc_erased *erased, bool own, GError **error)
{
    recorder->skipped++;
    if (!own || erased->store != recorder->store || !is_free(recorder, erased->line))
        return true;
    settle(recorder, erased->line, MC_STAMP_ERASED);
    mc_line_bury(recorder->json, erased->line, &erased->digest);
    g_string_truncate(recorder->binary, 0);
    return spool_line(recorder, erased->line, error);
}

bool mc_recorder_add(mc_recorder *recorder, const mc_record *record, uint32_t *placed,
                     GError **error)
{
    mc_stamp stamp = mc_index_stamp(recorder->index, record);
    uint32_t line = *placed = recorder->expected;
    if (base_with(recorder, line, stamp) && is_free(recorder, line)) {
        settle(recorder, line, stamp);
        mc_known_owners_add(recorder->known_owners, record, line);
        expect_after(recorder, line);
        return true;
    }

    bool own;
    const mc_erased *erased = mc_erased_find(recorder->archive, recorder->erased, record, &own);
    if (erased) {
        *placed = MC_FRAME_HOLE;
        return skip_erased(recorder, erased, own, error);
    }

    mc_identity identity = mc_record_identity(record);
    if (mc_index_line(recorder->index, recorder->store, &identity, &line) &&
        is_free(recorder, line))
        expect_after(recorder, line);
    else
        line = recorder->next++;
    settle(recorder, *placed = line, stamp);
    mc_known_owners_add(recorder->known_owners, record, line);
    if (base_with(recorder, line, stamp))
        return true;

    mc_index_note_record(recorder->index, recorder->store, line, record, &identity);
    mc_line_open(recorder->json, line);
    mc_record_line_put(recorder->json, recorder->binary, record);
    mc_line_close(recorder->json, recorder->binary->len);
    if (line < recorder->old_end)
        return spool_line(recorder, line, error);
    mc_line fresh = {.number = line,
                     .json = mc_str_of_string(recorder->json),
                     .binary = mc_str_of_string(recorder->binary)};
    return mc_sheet_writer_add(recorder->writer, &fresh, error);
}

/* The chunk of a base that has just these lines, or NULL. */
static const mc_sealed_chunk *unchanged_chunk(const mc_recorder *recorder, uint32_t index)
{
    uint32_t first = index * MC_CHUNK_LINES;
    for (size_t i = 0; first < recorder->old_end && i < MC_RECORDER_BASES; i++)
        if (!memcmp(recorder->bases[i].stamps + first, stamp_at(recorder, first),
                    MC_CHUNK_LINES * sizeof(mc_stamp)))
            return &recorder->bases[i].chunks[index];
    return NULL;
}

static bool write_old_line(mc_recorder *recorder, uint32_t number, GError **error)
{
    mc_baseline *from = base_with(recorder, number, *stamp_at(recorder, number));
    mc_line line;
    if (!from)
        return unspool_line(recorder, number, &line, error) &&
               mc_sheet_writer_add(recorder->writer, &line, error);
    const mc_line *kept = mc_baseline_line(from, recorder->archive, number, error);
    return kept && mc_sheet_writer_add(recorder->writer, kept, error);
}

static bool write_old_chunk(mc_recorder *recorder, uint32_t index, GError **error)
{
    const mc_sealed_chunk *same = unchanged_chunk(recorder, index);
    if (same && !git_oid_is_zero(&same->id.json))
        mc_sheet_writer_keep(recorder->writer, same);
    for (uint32_t line = index * MC_CHUNK_LINES; !same && line / MC_CHUNK_LINES == index; line++)
        if (*stamp_at(recorder, line) != MC_STAMP_ABSENT && !write_old_line(recorder, line, error))
            return false;
    return true;
}

static void count_changes(const mc_recorder *recorder, bool after_partial, mc_coverage *coverage)
{
    for (uint32_t line = 0; line < recorder->stamps->len; line++) {
        mc_stamp now = *stamp_at(recorder, line);
        mc_stamp then = line < recorder->old_end ? recorder->bases[0].stamps[line] : 0;
        if (after_partial && line < recorder->old_end)
            then = recorder->bases[1].stamps[line] ?: then;
        if (now == then || now == MC_STAMP_ERASED || then == MC_STAMP_ERASED)
            continue;
        if (now & MC_STAMP_LIVE)
            ++*(then & MC_STAMP_LIVE ? &coverage->changed : &coverage->added);
        else if (then & MC_STAMP_LIVE && coverage->status == MC_STATUS_OK)
            coverage->removed++;
    }
}

bool mc_recorder_finish(mc_recorder *recorder, bool after_partial, git_oid *tree,
                        mc_coverage *coverage, GError **error)
{
    mc_sealed_sheet sheet;
    for (uint32_t index = 0; index < recorder->old_end / MC_CHUNK_LINES; index++)
        if (!write_old_chunk(recorder, index, error))
            return false;
    if (!mc_sheet_writer_finish(recorder->writer, &sheet, error))
        return false;

    const GArray *chunks = mc_sheet_writer_chunks(recorder->writer);
    for (guint i = 0; i < chunks->len; i++) {
        const mc_sealed_chunk *chunk = &g_array_index(chunks, mc_sealed_chunk, i);
        if (unchanged_chunk(recorder, chunk->id.index))
            continue;
        mc_chunk_summary summary = {.digest = chunk->digest};
        memcpy(summary.stamps, stamp_at(recorder, chunk->id.index * MC_CHUNK_LINES),
               sizeof summary.stamps);
        mc_index_note_chunk(recorder->index, recorder->store, &chunk->id, &summary);
    }
    count_changes(recorder, after_partial, coverage);
    coverage->digest = sheet.digest;
    *tree = sheet.tree;
    return true;
}
