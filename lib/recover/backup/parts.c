#include "recover/backup/parts.h"
#include "os/file.h"
#include "recover/backup/result_codec.h"
#include "recover/backup/terms.h"

bool mc_check_job(mc_shard_job *job, const GPtrArray *backups, const mc_check_options *options,
                  GError **error)
{
    for (guint i = 0; i < backups->len; i++)
        if (strcmp(((const mc_backup *)backups->pdata[i])->path, "-") == 0)
            return mc_fail(error, MC_ERROR_USAGE,
                           "a stream cannot be shared out; check it without --shard or --merge");
    /* Only the build that encoded a result can decode it. */
    mc_digest program;
    if (!mc_file_digest("/proc/self/exe", &program, error))
        return false;
    *job = (mc_shard_job){.name = "check",
                          .terms = {{"program", "another build of memcase", program},
                                    {"list", "another list", mc_check_list_digest(options)},
                                    {"options", "other options or registered stores",
                                     mc_check_options_digest(options)},
                                    {"backups", "another set of backups, or one has changed since",
                                     mc_check_backups_digest(backups)}}};
    return true;
}

static bool put_frame(mc_part_writer *writer, const void *bytes, size_t size, GError **error)
{
    return mc_part_writer_add(writer, (mc_str){bytes, size}, error);
}

/* A `size` of 0 is for the end of the part. */
static bool take_frame(mc_parts *parts, unsigned number, void *bytes, size_t size, GError **error)
{
    g_autoptr(GBytes) frame = mc_parts_next(parts, number, error);
    if (!frame)
        return false;
    if (g_bytes_get_size(frame) != size)
        return mc_fail(error, MC_ERROR_VERIFY, "cannot merge: part %u holds other results", number);
    memcpy(bytes, mc_str_of_bytes(frame).ptr, size);
    return true;
}

/* The codec is the cache's, to which every result that it decodes is a reused one. */
bool mc_check_part_put(mc_part_writer *writer, const mc_check_result *result,
                       const mc_census *census, GError **error)
{
    g_autoptr(GBytes) encoded = mc_result_encode(result, census);
    return put_frame(writer, &result->reused, sizeof result->reused, error) &&
           mc_part_writer_add(writer, mc_str_of_bytes(encoded), error);
}

bool mc_check_parts_take(mc_parts *parts, uint64_t item, const mc_list *list,
                         mc_check_result *result, mc_census *census, GError **error)
{
    unsigned number = mc_shard_of(item, mc_parts_count(parts));
    mc_time reused = MC_TIME_NONE;
    if (!take_frame(parts, number, &reused, sizeof reused, error))
        return false;
    g_autoptr(GBytes) encoded = mc_parts_next(parts, number, error);
    if (!encoded)
        return false;
    mc_result_decode(encoded, list, result, census);
    result->reused = reused;
    for (guint i = 0; i < result->parts->len; i++)
        ((mc_check_result *)result->parts->pdata[i])->reused = reused;
    return true;
}

char *mc_check_part_finish(mc_part_writer *writer, mc_meaning_progress meaning, GError **error)
{
    uint64_t counts[] = {meaning.texts, meaning.covered, meaning.embedded};
    return put_frame(writer, counts, sizeof counts, error) ? mc_part_writer_commit(writer, error)
                                                           : NULL;
}

bool mc_check_parts_finish(mc_parts *parts, mc_meaning_progress *meaning, GError **error)
{
    for (unsigned number = 1; number <= mc_parts_count(parts); number++) {
        uint64_t counts[3] = {0};
        if (!take_frame(parts, number, counts, sizeof counts, error) ||
            !take_frame(parts, number, counts, 0, error))
            return false;
        meaning->texts += counts[0];
        meaning->covered += counts[1];
        meaning->embedded += counts[2];
    }
    return true;
}
