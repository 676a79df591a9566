#include "format/pgdump/codec.h"
#include "format/compressed.h"

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

enum { BLOCK_SIZE = 64 * 1024, GZIP = 16 + MAX_WBITS, MEMORY_LEVEL = 8 };

/* A pipe, as libarchive's callbacks see it. */
typedef struct {
    const mc_pg_pipe *pipe;
    GError *error;
    int64_t pulled;
} bridge;

static bool push(const mc_pg_pipe *pipe, const void *bytes, size_t len, GError **error)
{
    return !len || pipe->push((mc_str){bytes, len}, pipe->to, error);
}

static bool pass_on(const mc_pg_pipe *pipe, GError **error)
{
    for (mc_str bytes; pipe->pull(&bytes, pipe->from, error);) {
        if (!bytes.len)
            return true;
        if (!pipe->push(bytes, pipe->to, error))
            return false;
    }
    return false;
}

static bool fail_decoding(const char *cause, GError **error)
{
    return mc_fail(error, MC_ERROR_CORRUPT, "its compressed data is cut short or damaged%s%s",
                   cause ? ": " : "", cause ?: "");
}

static bool inflate_all(z_stream *stream, const mc_pg_pipe *pipe, GError **error)
{
    Bytef block[BLOCK_SIZE];
    int status = Z_OK;
    for (mc_str bytes; pipe->pull(&bytes, pipe->from, error);) {
        if (!bytes.len)
            return status == Z_STREAM_END || fail_decoding(NULL, error);
        stream->next_in = (Bytef *)bytes.ptr;
        stream->avail_in = (uInt)bytes.len;
        do {
            if (status == Z_STREAM_END)
                inflateReset(stream);
            stream->next_out = block;
            stream->avail_out = sizeof block;
            status = inflate(stream, Z_NO_FLUSH);
            if (!push(pipe, block, sizeof block - stream->avail_out, error))
                return false;
            if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
                return fail_decoding(stream->msg, error);
        } while (stream->avail_in || (!stream->avail_out && status != Z_STREAM_END));
    }
    return false;
}

static la_ssize_t pull_for(struct archive *reader G_GNUC_UNUSED, void *data, const void **block)
{
    bridge *b = data;
    mc_str bytes;
    if (b->error || !b->pipe->pull(&bytes, b->pipe->from, &b->error))
        return -1;
    *block = bytes.ptr;
    b->pulled += (int64_t)bytes.len;
    return (la_ssize_t)bytes.len;
}

static bool read_frames(struct archive *reader, bridge *b, GError **error)
{
    struct archive_entry *entry;
    int status = archive_read_open(reader, b, NULL, pull_for, NULL);
    if (status == ARCHIVE_OK && archive_filter_count(reader) < 2)
        return fail_decoding("it does not start as it should", error);
    if (status == ARCHIVE_OK)
        status = archive_read_next_header(reader, &entry);
    const void *block;
    size_t len;
    for (la_int64_t offset;
         status == ARCHIVE_OK &&
         (status = archive_read_data_block(reader, &block, &len, &offset)) == ARCHIVE_OK;) {
        if (!push(b->pipe, block, len, error))
            return false;
    }
    if (status != ARCHIVE_EOF)
        return fail_decoding(archive_error_string(reader), error);
    return (pull_for(reader, b, &block) == 0 && archive_filter_bytes(reader, -1) == b->pulled) ||
           fail_decoding("other data follows its end", error);
}

/* The pipe's own failure is the cause of whatever libarchive then says. */
static bool conclude(bool done, bridge *b, GError **error)
{
    if (!b->error)
        return done;
    g_clear_error(error);
    g_propagate_error(error, b->error);
    return false;
}

static bool fail_lacking(mc_pg_method method, GError **error)
{
    return mc_fail(error, MC_ERROR_UNSUPPORTED, "this libarchive was built without %s",
                   method == MC_PG_LZ4 ? "lz4" : "zstd");
}

bool mc_pg_decode(mc_pg_method method, const mc_pg_pipe *pipe, GError **error)
{
    if (method == MC_PG_PLAIN)
        return pass_on(pipe, error);
    if (method == MC_PG_ZLIB || method == MC_PG_GZIP) {
        z_stream stream = {0};
        inflateInit2(&stream, method == MC_PG_GZIP ? GZIP : MAX_WBITS);
        bool done = inflate_all(&stream, pipe, error);
        inflateEnd(&stream);
        return done;
    }
    bridge b = {.pipe = pipe};
    struct archive *reader = archive_read_new();
    archive_read_support_format_raw(reader);
    archive_read_support_format_empty(reader);
    /* A warning means that it would start another program. */
    int support = method == MC_PG_LZ4 ? archive_read_support_filter_lz4(reader)
                                      : archive_read_support_filter_zstd(reader);
    bool done =
        support == ARCHIVE_OK ? read_frames(reader, &b, error) : fail_lacking(method, error);
    archive_read_free(reader);
    return conclude(done, &b, error);
}

static bool deflate_all(z_stream *stream, const mc_pg_pipe *pipe, GError **error)
{
    Bytef block[BLOCK_SIZE];
    for (mc_str bytes; pipe->pull(&bytes, pipe->from, error);) {
        stream->next_in = (Bytef *)bytes.ptr;
        stream->avail_in = (uInt)bytes.len;
        do {
            stream->next_out = block;
            stream->avail_out = sizeof block;
            deflate(stream, bytes.len ? Z_NO_FLUSH : Z_FINISH);
            if (!push(pipe, block, sizeof block - stream->avail_out, error))
                return false;
        } while (!stream->avail_out);
        if (!bytes.len)
            return true;
    }
    return false;
}

static la_ssize_t push_for(struct archive *writer G_GNUC_UNUSED, void *data, const void *bytes,
                           size_t len)
{
    bridge *b = data;
    return !b->error && push(b->pipe, bytes, len, &b->error) ? (la_ssize_t)len : -1;
}

static bool write_frame(struct archive *writer, bridge *b, mc_str bytes, GError **error)
{
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_write_set_format_raw(writer);
    archive_write_set_bytes_per_block(writer, 0);
    bool done = archive_write_open(writer, b, NULL, push_for, NULL) == ARCHIVE_OK &&
                archive_write_header(writer, entry) == ARCHIVE_OK;
    archive_entry_free(entry);
    while (done && bytes.len)
        done = archive_write_data(writer, bytes.ptr, bytes.len) == (la_ssize_t)bytes.len &&
               b->pipe->pull(&bytes, b->pipe->from, &b->error);
    return (done && archive_write_close(writer) == ARCHIVE_OK) ||
           mc_fail(error, MC_ERROR_IO, "cannot compress: %s",
                   archive_error_string(writer) ?: "failed");
}

bool mc_pg_encode(mc_pg_method method, const mc_pg_pipe *pipe, GError **error)
{
    if (method == MC_PG_PLAIN)
        return pass_on(pipe, error);
    if (method == MC_PG_ZLIB || method == MC_PG_GZIP) {
        z_stream stream = {0};
        deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                     method == MC_PG_GZIP ? GZIP : MAX_WBITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
        bool done = deflate_all(&stream, pipe, error);
        deflateEnd(&stream);
        return done;
    }
    mc_str first;
    if (!pipe->pull(&first, pipe->from, error))
        return false;
    if (!first.len && method == MC_PG_LZ4)
        return pipe->push(MC_EMPTY_LZ4_FRAME, pipe->to, error);
    bridge b = {.pipe = pipe};
    struct archive *writer = archive_write_new();
    int support = method == MC_PG_LZ4 ? archive_write_add_filter_lz4(writer)
                                      : archive_write_add_filter_zstd(writer);
    /* Blocks of 64 KiB, as pg_dump's own are. */
    if (method == MC_PG_LZ4)
        archive_write_set_filter_option(writer, NULL, "block-size", "4");
    bool done =
        support == ARCHIVE_OK ? write_frame(writer, &b, first, error) : fail_lacking(method, error);
    archive_write_free(writer);
    return conclude(done, &b, error);
}
