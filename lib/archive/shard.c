#include "archive/shard.h"
#include "archive/ledger/digest.h"
#include "format/json.h"
#include "format/json_out.h"
#include "os/file.h"
#include "os/seal.h"

#include <stdio.h>
#include <unistd.h>

#define KIND "memcase-part"
#define ENDING ".part"

enum { MOST_SHARDS = 100000, LONGEST_HEADER = 1024, MOST_NAMED = 20 };

bool mc_shard_parse(const char *text, mc_shard *shard, GError **error)
{
    g_auto(GStrv) halves = g_strsplit(text, "/", 2);
    guint64 number, count;
    if (g_strv_length(halves) != 2 ||
        !g_ascii_string_to_unsigned(halves[1], 10, 1, MOST_SHARDS, &count, NULL) ||
        !g_ascii_string_to_unsigned(halves[0], 10, 1, count, &number, NULL))
        return mc_fail(error, MC_ERROR_USAGE,
                       "--shard %s: give K/N, such as 2/8, with K from 1 to N and N up to %d", text,
                       MOST_SHARDS);
    *shard = (mc_shard){(unsigned)number, (unsigned)count};
    return true;
}

static size_t count_terms(const mc_shard_job *job)
{
    size_t count = 0;
    while (count < G_N_ELEMENTS(job->terms) && job->terms[count].key)
        count++;
    return count;
}

/* The header must not give the key away. */
static mc_digest shown(const mc_shard_term *term)
{
    return mc_digest_one("memcase part term", mc_digest_bytes(&term->digest));
}

/* No frame can pass for another, of this part or of any other. */
static mc_digest key_of(const mc_shard_job *job, mc_shard shard, uint64_t frame)
{
    mc_sha256 sha = mc_digest_start("memcase part key");
    for (size_t i = 0; i < count_terms(job); i++)
        mc_sha256_add(&sha, mc_digest_bytes(&job->terms[i].digest));
    g_autofree char *place =
        g_strdup_printf("%s %u/%u %" G_GUINT64_FORMAT, job->name, shard.number, shard.count, frame);
    mc_sha256_add(&sha, mc_str_of(place));
    return mc_sha256_finish(&sha);
}

struct mc_part_writer {
    mc_shard_job job;
    mc_shard shard;
    char *path;
    mc_draft *draft;
    uint64_t frames;
};

mc_part_writer *mc_part_writer_new(const char *folder, const mc_shard_job *job, mc_shard shard,
                                   GError **error)
{
    if (g_mkdir_with_parents(folder, 0700) < 0) {
        mc_fail_errno(error, "cannot make %s", folder);
        return NULL;
    }
    g_autoptr(mc_part_writer) writer = g_new(mc_part_writer, 1);
    *writer = (mc_part_writer){.job = *job,
                               .shard = shard,
                               .path = g_strdup_printf("%s/%s-%u-of-%u" ENDING, folder, job->name,
                                                       shard.number, shard.count)};
    /* A scheduler may start a shard again while the first attempt still runs. */
    mc_salt salt = mc_salt_new();
    g_autofree char *own = g_strconcat(writer->path, ".", salt.text, NULL);
    if (!(writer->draft = mc_draft_new(own, error)))
        return NULL;

    g_autoptr(GString) header = g_string_new(NULL);
    mc_json_begin_object(header, NULL);
    mc_json_put_text(header, "kind", KIND);
    mc_json_put_text(header, "job", job->name);
    mc_json_put_int(header, "shard", shard.number);
    mc_json_put_int(header, "shards", shard.count);
    for (size_t i = 0; i < count_terms(job); i++) {
        mc_digest digest = shown(&job->terms[i]);
        mc_json_put_digest(header, job->terms[i].key, &digest);
    }
    g_string_append(header, "}\n");
    return mc_draft_write(writer->draft, mc_str_of_string(header), error) ? g_steal_pointer(&writer)
                                                                          : NULL;
}

bool mc_part_writer_add(mc_part_writer *writer, mc_str frame, GError **error)
{
    mc_digest key = key_of(&writer->job, writer->shard, writer->frames++);
    g_autoptr(GBytes) sealed = mc_seal(&key, frame);
    if (!sealed)
        return mc_fail(error, MC_ERROR_LIMIT, "a result is too large for %s", writer->path);
    uint32_t len = GUINT32_TO_LE((uint32_t)g_bytes_get_size(sealed));
    return mc_draft_write(writer->draft, (mc_str){(const char *)&len, sizeof len}, error) &&
           mc_draft_write(writer->draft, mc_str_of_bytes(sealed), error);
}

char *mc_part_writer_commit(mc_part_writer *writer, GError **error)
{
    if (!mc_part_writer_add(writer, MC_STR(""), error) ||
        !mc_draft_commit(writer->draft, NULL, error))
        return NULL;
    if (rename(writer->draft->target, writer->path) == 0)
        return g_strdup(writer->path);
    mc_fail_errno(error, "cannot write %s", writer->path);
    unlink(writer->draft->target);
    return NULL;
}

void mc_part_writer_free(mc_part_writer *writer)
{
    if (!writer)
        return;
    mc_draft_free(writer->draft);
    g_free(writer->path);
    g_free(writer);
}

/* It is opened for each frame, since there may be more parts than descriptors. */
typedef struct {
    char *path; /* NULL while it is missing */
    uint64_t offset, frames;
} part;

struct mc_parts {
    mc_shard_job job;
    GArray *all; /* of part, by number */
};

static void clear_part(void *one)
{
    g_free(((part *)one)->path);
}

static bool check_terms(const mc_shard_job *job, const mc_value *header, const char *path,
                        GError **error)
{
    for (size_t i = 0; i < count_terms(job); i++) {
        mc_digest ours = shown(&job->terms[i]), theirs;
        if (!mc_value_get_digest(header, job->terms[i].key, &theirs) ||
            !mc_digest_equal(&ours, &theirs))
            return mc_fail(error, MC_ERROR_VERIFY, "%s used %s; run that shard again", path,
                           job->terms[i].other);
    }
    return true;
}

/* In a folder, the parts of another job are passed over. */
static bool add_part(mc_parts *parts, const char *path, bool is_named, GError **error)
{
    g_auto(mc_fd) fd = mc_file_open(path, NULL, error);
    if (fd < 0)
        return false;
    char start[LONGEST_HEADER];
    ssize_t got = mc_read_at(fd, start, sizeof start, 0);
    if (got < 0)
        return mc_fail_errno(error, "cannot read %s", path);
    const char *end = memchr(start, '\n', (size_t)got);
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *header = end ? mc_json_parse(mc_str_between(start, end), arena, NULL) : NULL;
    int64_t number = header ? mc_value_get_integer(header, "shard", 0) : 0;
    int64_t count = header ? mc_value_get_integer(header, "shards", 0) : 0;
    if (number < 1 || number > count || count > MOST_SHARDS ||
        !mc_str_is(mc_value_get_str(header, "kind"), KIND))
        return mc_fail(error, MC_ERROR_VERIFY, "%s is not a part that --shard wrote", path);
    if (!mc_str_is(mc_value_get_str(header, "job"), parts->job.name))
        return !is_named ||
               mc_fail(error, MC_ERROR_VERIFY, "%s is a part of another command", path);

    if (parts->all->len && parts->all->len != count)
        return mc_fail(error, MC_ERROR_VERIFY,
                       "%s is one of %d parts, and others are of %u; give each run its own folder",
                       path, (int)count, parts->all->len);
    g_array_set_size(parts->all, (guint)count);
    part *one = &g_array_index(parts->all, part, number - 1);
    if (one->path)
        return mc_fail(error, MC_ERROR_VERIFY, "part %d/%d is there twice, as %s and as %s",
                       (int)number, (int)count, one->path, path);
    *one = (part){.path = g_strdup(path), .offset = (uint64_t)(end + 1 - start)};
    return check_terms(&parts->job, header, path, error);
}

static bool add_folder(mc_parts *parts, const char *folder, GError **error)
{
    g_autoptr(GPtrArray) names = mc_file_list(folder, error);
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        if (g_str_has_suffix(path, ENDING) && !add_part(parts, path, false, error))
            return false;
    }
    return names != NULL;
}

static bool check_all_are_there(const mc_parts *parts, GError **error)
{
    if (parts->all->len == 0)
        return mc_fail(error, MC_ERROR_VERIFY, "all parts are missing; write them with --shard");
    g_autoptr(GString) names = g_string_new(NULL);
    unsigned missing = 0;
    for (guint i = 0; i < parts->all->len; i++)
        if (!g_array_index(parts->all, part, i).path && ++missing <= MOST_NAMED)
            g_string_append_printf(names, " %u/%u", i + 1, parts->all->len);
    return missing == 0 ||
           mc_fail(error, MC_ERROR_VERIFY, "%u of %u parts %s missing; run --shard%s%s", missing,
                   parts->all->len, missing == 1 ? "is" : "are", names->str,
                   missing > MOST_NAMED ? " and the others" : "");
}

mc_parts *mc_parts_open(const char *const *paths, const mc_shard_job *job, GError **error)
{
    g_autoptr(mc_parts) parts = g_new(mc_parts, 1);
    *parts = (mc_parts){.job = *job, .all = g_array_new(FALSE, TRUE, sizeof(part))};
    g_array_set_clear_func(parts->all, clear_part);
    bool done = true;
    for (; done && *paths; paths++)
        done = g_file_test(*paths, G_FILE_TEST_IS_DIR) ? add_folder(parts, *paths, error)
                                                       : add_part(parts, *paths, true, error);
    if (done && check_all_are_there(parts, error))
        return g_steal_pointer(&parts);
    mc_fail_in(error, "cannot merge");
    return NULL;
}

unsigned mc_parts_count(const mc_parts *parts)
{
    return parts->all->len;
}

static GBytes *read_frame(int fd, uint64_t size, part *one, const mc_digest *key)
{
    uint32_t len;
    if (mc_read_at(fd, &len, sizeof len, one->offset) != sizeof len)
        return NULL;
    len = GUINT32_FROM_LE(len);
    uint64_t start = one->offset + sizeof len;
    if (start + len > size)
        return NULL;
    g_autofree char *sealed = g_malloc(len);
    one->offset = start + len;
    return mc_read_at(fd, sealed, len, start) == len ? mc_unseal(key, (mc_str){sealed, len}) : NULL;
}

GBytes *mc_parts_next(mc_parts *parts, unsigned number, GError **error)
{
    part *one = &g_array_index(parts->all, part, number - 1);
    struct stat info;
    g_auto(mc_fd) fd = mc_file_open(one->path, &info, error);
    if (fd < 0)
        return NULL;
    mc_digest key = key_of(&parts->job, (mc_shard){number, parts->all->len}, one->frames++);
    GBytes *frame = read_frame(fd, (uint64_t)info.st_size, one, &key);
    if (!frame)
        mc_fail(error, MC_ERROR_VERIFY,
                "cannot merge: %s is damaged or cut short; run that shard again", one->path);
    return frame;
}

void mc_parts_free(mc_parts *parts)
{
    if (!parts)
        return;
    g_array_unref(parts->all);
    g_free(parts);
}
