#include "format/decompressor.h"

#include <errno.h>
#include <stdbool.h>
#include <unistd.h>
#include <zlib.h>

enum { BUFFER_SIZE = 128 * 1024, GZIP_ONLY = 16 + MAX_WBITS, GZIP_FIRST_BYTE = 0x1f };

#define TRAILER "other data follows its end"

struct mc_decompressor {
    int fd;
    bool is_gzip, within_member, padded;
    z_stream gzip; /* holds what has been read, of any stream */
    struct archive *others;
    int status;            /* of reading `others` */
    int64_t given, filled; /* to `others`: all bytes, and those up to the last that is not zero */
    Bytef input[BUFFER_SIZE], output[BUFFER_SIZE];
};

static la_ssize_t fail(struct archive *reader, const char *cause)
{
    archive_set_error(reader, EILSEQ, "%s", cause ? cause : "it ends too soon");
    return -1;
}

/* Returns how much input is in hand, which is 0 only at the end. */
static ssize_t fill(mc_decompressor *decompressor)
{
    if (decompressor->gzip.avail_in)
        return decompressor->gzip.avail_in;
    ssize_t got = TEMP_FAILURE_RETRY(read(decompressor->fd, decompressor->input, BUFFER_SIZE));
    decompressor->gzip.next_in = decompressor->input;
    decompressor->gzip.avail_in = (uInt)MAX(got, 0);
    return got;
}

static ssize_t without_padding(const Bytef *bytes, ssize_t len)
{
    while (len > 0 && !bytes[len - 1])
        len--;
    return len;
}

/* Members may follow each other, and zeros the last. gzread() would pass over anything else. */
static la_ssize_t read_gzip(struct archive *reader, mc_decompressor *decompressor)
{
    z_stream *gzip = &decompressor->gzip;
    gzip->next_out = decompressor->output;
    for (gzip->avail_out = BUFFER_SIZE; gzip->avail_out == BUFFER_SIZE;) {
        ssize_t got = fill(decompressor);
        if (got < 0)
            return fail(reader, g_strerror(errno));
        if (!got && !decompressor->within_member)
            return 0;
        if (!decompressor->within_member &&
            (decompressor->padded || *gzip->next_in != GZIP_FIRST_BYTE)) {
            if (without_padding(gzip->next_in, got))
                return fail(reader, TRAILER);
            decompressor->padded = true;
            gzip->avail_in = 0;
            continue;
        }
        int status = inflate(gzip, Z_NO_FLUSH);
        decompressor->within_member = status != Z_STREAM_END;
        if (status == Z_STREAM_END)
            inflateReset(gzip);
        else if (status != Z_OK && gzip->avail_out == BUFFER_SIZE)
            return fail(reader, gzip->msg);
    }
    return BUFFER_SIZE - gzip->avail_out;
}

static la_ssize_t read_plain(struct archive *reader, mc_decompressor *decompressor)
{
    ssize_t got = fill(decompressor);
    decompressor->gzip.avail_in = 0;
    return got < 0 ? fail(reader, g_strerror(errno)) : got;
}

static la_ssize_t read_outermost(struct archive *reader, void *data, const void **block)
{
    mc_decompressor *decompressor = data;
    *block = decompressor->is_gzip ? decompressor->output : decompressor->input;
    la_ssize_t got =
        decompressor->is_gzip ? read_gzip(reader, decompressor) : read_plain(reader, decompressor);
    ssize_t filled = without_padding(*block, got);
    if (filled > 0)
        decompressor->filled = decompressor->given + filled;
    decompressor->given += MAX(got, 0);
    return got;
}

/* libarchive's bzip2 stops without a word where it meets something else. */
static int check_end(mc_decompressor *decompressor)
{
    int64_t used = archive_filter_bytes(decompressor->others, -1);
    la_ssize_t got = 1;
    for (const void *block; got > 0 && decompressor->filled <= used;)
        got = read_outermost(decompressor->others, decompressor, &block);
    if (got > 0)
        fail(decompressor->others, TRAILER);
    return got ? ARCHIVE_FATAL : ARCHIVE_EOF;
}

mc_decompressor *mc_decompressor_new(int fd, GArray *filters)
{
    mc_decompressor *decompressor = g_new0(mc_decompressor, 1);
    decompressor->fd = fd;
    inflateInit2(&decompressor->gzip, GZIP_ONLY);
    decompressor->is_gzip = fill(decompressor) > 1 && decompressor->input[0] == GZIP_FIRST_BYTE &&
                            decompressor->input[1] == 0x8b;
    struct archive *others = decompressor->others = archive_read_new();
    archive_read_support_filter_xz(others);
    archive_read_support_filter_zstd(others);
    archive_read_support_filter_bzip2(others);
    archive_read_support_filter_lz4(others);
    archive_read_support_format_raw(others);
    archive_read_support_format_empty(others);
    struct archive_entry *entry;
    decompressor->status = archive_read_open(others, decompressor, NULL, read_outermost, NULL);
    if (decompressor->status == ARCHIVE_OK)
        decompressor->status = archive_read_next_header(others, &entry);
    for (int i = 0; i < archive_filter_count(others) - 1; i++)
        g_array_append_vals(filters, &(int){archive_filter_code(others, i)}, 1);
    if (decompressor->is_gzip)
        g_array_append_vals(filters, &(int){ARCHIVE_FILTER_GZIP}, 1);
    return decompressor;
}

void mc_decompressor_free(mc_decompressor *decompressor)
{
    archive_read_free(decompressor->others);
    inflateEnd(&decompressor->gzip);
    g_free(decompressor);
}

la_ssize_t mc_decompressor_read(struct archive *reader, void *data, const void **block)
{
    mc_decompressor *decompressor = data;
    size_t size = 0;
    la_int64_t offset;
    if (decompressor->status == ARCHIVE_OK) {
        decompressor->status = archive_read_data_block(decompressor->others, block, &size, &offset);
        if (decompressor->status == ARCHIVE_EOF)
            decompressor->status = check_end(decompressor);
    }
    return decompressor->status >= ARCHIVE_OK
               ? (la_ssize_t)size
               : fail(reader, archive_error_string(decompressor->others));
}
