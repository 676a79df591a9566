#include "format/decompressor.h"

#include <errno.h>
#include <stdbool.h>
#include <unistd.h>
#include <zlib.h>

enum { BUFFER_SIZE = 128 * 1024, GZIP_ONLY = 16 + MAX_WBITS, GZIP_FIRST_BYTE = 0x1f };

#define TRAILER "other data follows its end"

struct mc_inflow {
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
static ssize_t fill(mc_inflow *inflow)
{
    if (inflow->gzip.avail_in)
        return inflow->gzip.avail_in;
    ssize_t got = TEMP_FAILURE_RETRY(read(inflow->fd, inflow->input, BUFFER_SIZE));
    inflow->gzip.next_in = inflow->input;
    inflow->gzip.avail_in = (uInt)MAX(got, 0);
    return got;
}

static ssize_t without_padding(const Bytef *bytes, ssize_t len)
{
    while (len > 0 && !bytes[len - 1])
        len--;
    return len;
}

/* Members may follow each other, and zeros the last. gzread() would pass over anything else. */
static la_ssize_t read_gzip(struct archive *reader, mc_inflow *inflow)
{
    z_stream *gzip = &inflow->gzip;
    gzip->next_out = inflow->output;
    for (gzip->avail_out = BUFFER_SIZE; gzip->avail_out == BUFFER_SIZE;) {
        ssize_t got = fill(inflow);
        if (got < 0)
            return fail(reader, g_strerror(errno));
        if (!got && !inflow->within_member)
            return 0;
        if (!inflow->within_member && (inflow->padded || *gzip->next_in != GZIP_FIRST_BYTE)) {
            if (without_padding(gzip->next_in, got))
                return fail(reader, TRAILER);
            inflow->padded = true;
            gzip->avail_in = 0;
            continue;
        }
        int status = inflate(gzip, Z_NO_FLUSH);
        inflow->within_member = status != Z_STREAM_END;
        if (status == Z_STREAM_END)
            inflateReset(gzip);
        else if (status != Z_OK && gzip->avail_out == BUFFER_SIZE)
            return fail(reader, gzip->msg);
    }
    return BUFFER_SIZE - gzip->avail_out;
}

static la_ssize_t read_plain(struct archive *reader, mc_inflow *inflow)
{
    ssize_t got = fill(inflow);
    inflow->gzip.avail_in = 0;
    return got < 0 ? fail(reader, g_strerror(errno)) : got;
}

static la_ssize_t read_outermost(struct archive *reader, void *data, const void **block)
{
    mc_inflow *inflow = data;
    *block = inflow->is_gzip ? inflow->output : inflow->input;
    la_ssize_t got = inflow->is_gzip ? read_gzip(reader, inflow) : read_plain(reader, inflow);
    ssize_t filled = without_padding(*block, got);
    if (filled > 0)
        inflow->filled = inflow->given + filled;
    inflow->given += MAX(got, 0);
    return got;
}

/* libarchive's bzip2 stops without a word where it meets something else. */
static int check_end(mc_inflow *inflow)
{
    int64_t used = archive_filter_bytes(inflow->others, -1);
    la_ssize_t got = 1;
    for (const void *block; got > 0 && inflow->filled <= used;)
        got = read_outermost(inflow->others, inflow, &block);
    if (got > 0)
        fail(inflow->others, TRAILER);
    return got ? ARCHIVE_FATAL : ARCHIVE_EOF;
}

mc_inflow *mc_inflow_new(int fd, GArray *filters)
{
    mc_inflow *inflow = g_new0(mc_inflow, 1);
    inflow->fd = fd;
    inflateInit2(&inflow->gzip, GZIP_ONLY);
    inflow->is_gzip =
        fill(inflow) > 1 && inflow->input[0] == GZIP_FIRST_BYTE && inflow->input[1] == 0x8b;
    struct archive *others = inflow->others = archive_read_new();
    archive_read_support_filter_xz(others);
    archive_read_support_filter_zstd(others);
    archive_read_support_filter_bzip2(others);
    archive_read_support_format_raw(others);
    archive_read_support_format_empty(others);
    struct archive_entry *entry;
    inflow->status = archive_read_open(others, inflow, NULL, read_outermost, NULL);
    if (inflow->status == ARCHIVE_OK)
        inflow->status = archive_read_next_header(others, &entry);
    for (int i = 0; i < archive_filter_count(others) - 1; i++)
        g_array_append_vals(filters, &(int){archive_filter_code(others, i)}, 1);
    if (inflow->is_gzip)
        g_array_append_vals(filters, &(int){ARCHIVE_FILTER_GZIP}, 1);
    return inflow;
}

void mc_inflow_free(mc_inflow *inflow)
{
    archive_read_free(inflow->others);
    inflateEnd(&inflow->gzip);
    g_free(inflow);
}

la_ssize_t mc_inflow_read(struct archive *reader, void *data, const void **block)
{
    mc_inflow *inflow = data;
    size_t size = 0;
    la_int64_t offset;
    if (inflow->status == ARCHIVE_OK) {
        inflow->status = archive_read_data_block(inflow->others, block, &size, &offset);
        if (inflow->status == ARCHIVE_EOF)
            inflow->status = check_end(inflow);
    }
    return inflow->status >= ARCHIVE_OK ? (la_ssize_t)size
                                        : fail(reader, archive_error_string(inflow->others));
}
