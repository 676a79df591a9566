#include "format/inflow.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <zlib.h>

enum { BUFFER_SIZE = 128 * 1024 };

struct mc_inflow {
    gzFile gzip; /* passes anything else through */
    struct archive *others;
    int status; /* of opening `others` */
    char buffer[BUFFER_SIZE];
};

static la_ssize_t read_gzip(struct archive *reader, void *data, const void **block)
{
    mc_inflow *inflow = data;
    *block = inflow->buffer;
    int got = gzread(inflow->gzip, inflow->buffer, BUFFER_SIZE), code = Z_ERRNO;
    const char *cause = gzerror(inflow->gzip, &code);
    if (got > 0 || code == Z_OK)
        return got;
    /* zlib's message starts with its own name for the descriptor. */
    const char *words = cause ? strstr(cause, ": ") : NULL;
    archive_set_error(reader, EILSEQ, "gzip: %s", words ? words + 2 : "cannot be read");
    return -1;
}

mc_inflow *mc_inflow_new(int fd, GArray *filters)
{
    mc_inflow *inflow = g_new(mc_inflow, 1);
    inflow->gzip = gzdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "rb");
    gzbuffer(inflow->gzip, BUFFER_SIZE / 2);
    struct archive *others = inflow->others = archive_read_new();
    archive_read_support_filter_xz(others);
    archive_read_support_filter_zstd(others);
    archive_read_support_filter_bzip2(others);
    archive_read_support_format_raw(others);
    archive_read_support_format_empty(others);
    struct archive_entry *entry;
    inflow->status = archive_read_open(others, inflow, NULL, read_gzip, NULL);
    if (inflow->status == ARCHIVE_OK)
        inflow->status = archive_read_next_header(others, &entry);
    for (int i = 0; i < archive_filter_count(others) - 1; i++)
        g_array_append_vals(filters, &(int){archive_filter_code(others, i)}, 1);
    if (inflow->gzip && !gzdirect(inflow->gzip))
        g_array_append_vals(filters, &(int){ARCHIVE_FILTER_GZIP}, 1);
    return inflow;
}

void mc_inflow_free(mc_inflow *inflow)
{
    archive_read_free(inflow->others);
    gzclose(inflow->gzip);
    g_free(inflow);
}

la_ssize_t mc_inflow_read(struct archive *reader, void *data, const void **block)
{
    mc_inflow *inflow = data;
    size_t size = 0;
    la_int64_t offset;
    if (inflow->status == ARCHIVE_OK)
        inflow->status = archive_read_data_block(inflow->others, block, &size, &offset);
    if (inflow->status >= ARCHIVE_OK)
        return (la_ssize_t)size;
    const char *cause = archive_error_string(inflow->others);
    archive_set_error(reader, EILSEQ, "%s", cause ? cause : "it ends too soon");
    return -1;
}
