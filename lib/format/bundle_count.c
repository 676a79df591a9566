#include "format/bundle_count.h"
#include "base/limits.h"
#include "base/progress.h"
#include "format/bundle.h"
#include "format/decompressor.h"
#include "os/file.h"

#include <archive_entry.h>
#include <fcntl.h>
#include <unistd.h>

enum { BUFFER_SIZE = 128 * 1024 };

static uint64_t number_at(const char *bytes)
{
    uint64_t number;
    memcpy(&number, bytes, sizeof number);
    return GUINT64_FROM_LE(number);
}

/* A zip ends with a record and a comment. Before them, zip64 says where its own record is. */
uint64_t mc_zip_declared_members(int fd)
{
    enum { LOCATOR_SIZE = 20, OFFSET_AT = 8, END_SIZE = 22, COUNT_AT = 32, RECORD_SIZE = 40 };
    struct stat info;
    char record[RECORD_SIZE];
    if (fstat(fd, &info) < 0 || mc_read_at(fd, record, 2, 0) != 2 || memcmp(record, "PK", 2) != 0)
        return 0;
    size_t size = (size_t)MIN(info.st_size, LOCATOR_SIZE + END_SIZE + UINT16_MAX);
    g_autofree char *tail = g_malloc(size);
    ssize_t end = mc_read_at(fd, tail, size, (uint64_t)info.st_size - size) - END_SIZE;
    while (end >= LOCATOR_SIZE && memcmp(tail + end, "PK\5\6", 4) != 0)
        end--;
    if (end < LOCATOR_SIZE || memcmp(tail + end - LOCATOR_SIZE, "PK\6\7", 4) != 0)
        return 0;
    uint64_t at = number_at(tail + end - LOCATOR_SIZE + OFFSET_AT);
    if (at > (uint64_t)info.st_size || mc_read_at(fd, record, sizeof record, at) != RECORD_SIZE ||
        memcmp(record, "PK\6\6", 4) != 0)
        return 0;
    return number_at(record + COUNT_AT);
}

typedef struct {
    const char *folder;
    uint64_t members; /* so far */
    uint64_t bytes;   /* of content that may still be passed */
    char *buffer;
    bool stopped;
} counting;

typedef struct {
    const counting *job;
    mc_decompressor *decompressor;
    uint64_t allowed, read;
} metering;

static la_ssize_t read_metered(struct archive *reader, void *data, const void **block)
{
    metering *m = data;
    if (mc_progress_cancelled() || m->read > m->allowed + m->job->members * MC_HEADER_ALLOWANCE)
        return -1;
    la_ssize_t got = mc_decompressor_read(reader, m->decompressor, block);
    m->read += (uint64_t)MAX(got, 0);
    return got;
}

static void spend(counting *job, uint64_t bytes)
{
    job->stopped |= bytes > job->bytes;
    job->bytes -= MIN(bytes, job->bytes);
}

/* A copy of the present member if that is a bundle, or -1. */
static int open_nested(counting *job, struct archive *reader, struct archive_entry *entry)
{
    uint64_t size = (uint64_t)MAX(archive_entry_size(entry), 0);
    spend(job, size);
    if (job->stopped || (archive_entry_size_is_set(entry) && !size))
        return -1;
    la_ssize_t got = archive_read_data(reader, job->buffer, MC_BUNDLE_HEAD_SIZE);
    if (got <= 0 || !mc_bundle_sniff((mc_str){job->buffer, (size_t)got}))
        return -1;
    int fd = open(job->folder, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    /* The size may be unknown, or untrue. */
    for (uint64_t paid = size; got > 0 && !job->stopped;) {
        uint64_t covered = MIN(paid, (uint64_t)got);
        paid -= covered;
        spend(job, (uint64_t)got - covered);
        job->stopped |= mc_progress_cancelled() || fd < 0 ||
                        !mc_write_all(fd, (mc_str){job->buffer, (size_t)got});
        got = archive_read_data(reader, job->buffer, BUFFER_SIZE);
    }
    return fd;
}

static void count_bundle(counting *job, int fd, int depth);

static void count_members(counting *job, struct archive *reader, int depth)
{
    /* A hard link is unpacked as a copy, with all that is nested in it. */
    g_autoptr(GHashTable) nested = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    while (!job->stopped) {
        struct archive_entry *entry;
        int status = archive_read_next_header(reader, &entry);
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
            return;
        uint64_t before = ++job->members;
        const char *link = archive_entry_hardlink(entry);
        g_auto(mc_fd) fd = link ? -1 : open_nested(job, reader, entry);
        if (link)
            job->members += GPOINTER_TO_SIZE(g_hash_table_lookup(nested, link));
        if (fd >= 0 && !job->stopped && before <= MC_MAX_BUNDLE_MEMBERS &&
            depth < MC_MAX_BUNDLE_DEPTH) {
            count_bundle(job, fd, depth + 1);
            g_hash_table_insert(nested, g_strdup(archive_entry_pathname(entry) ?: ""),
                                GSIZE_TO_POINTER(job->members - before));
        }
        job->stopped |= job->members > MC_MAX_BUNDLE_MEMBERS || mc_progress_cancelled();
    }
}

static void count_bundle(counting *job, int fd, int depth)
{
    ssize_t got = mc_read_at(fd, job->buffer, MC_BUNDLE_HEAD_SIZE, 0);
    if (got <= 0 || lseek(fd, 0, SEEK_SET) < 0)
        return;
    if (mc_zip_declared_members(fd) > MC_MAX_BUNDLE_MEMBERS - job->members) {
        job->members = MC_MAX_BUNDLE_MEMBERS + 1;
        return;
    }
    bool is_indexed = mc_bundle_is_indexed((mc_str){job->buffer, (size_t)got});
    g_autoptr(GArray) filters = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(mc_decompressor) decompressor = is_indexed ? NULL : mc_decompressor_new(fd, filters);
    metering meter = {.job = job, .decompressor = decompressor, .allowed = job->bytes};
    struct archive *reader = archive_read_new();
    mc_bundle_support_formats(reader, is_indexed);
    int status = is_indexed ? archive_read_open_fd(reader, fd, BUFFER_SIZE)
                            : archive_read_open(reader, &meter, NULL, read_metered, NULL);
    if (status == ARCHIVE_OK)
        count_members(job, reader, depth);
    archive_read_free(reader);
}

bool mc_bundle_has_too_many(const char *file, const char *folder)
{
    struct stat info;
    g_auto(mc_fd) fd = mc_file_open(file, &info, NULL);
    if (fd < 0)
        return false;
    g_autofree char *buffer = g_malloc(BUFFER_SIZE);
    counting job = {.folder = folder,
                    .bytes = mc_bundle_budget_for((uint64_t)info.st_size).bytes,
                    .buffer = buffer};
    count_bundle(&job, fd, 1);
    return job.members > MC_MAX_BUNDLE_MEMBERS;
}
