#include "format/compressed.h"

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

enum { BLOCK_SIZE = 16 * 1024, GZIP = 16 + MAX_WBITS, ZLIB_OR_GZIP = 32 + MAX_WBITS };
/* So much text from a damaged stream shows that it was zlib. */
enum { TELLING_TEXT = 24 };

/* zlib and gzip have no filters. */
typedef struct {
    const char *magic;
    int (*reads)(struct archive *), (*writes)(struct archive *);
} method;

static const method METHODS[] = {
    {"\x78", NULL, NULL},
    {"\x1f\x8b\x08", NULL, NULL},
    {"\x28\xb5\x2f\xfd", archive_read_support_filter_zstd, archive_write_add_filter_zstd},
    {"BZh", archive_read_support_filter_bzip2, archive_write_add_filter_bzip2},
    {"\3757zXZ", archive_read_support_filter_xz, archive_write_add_filter_xz},
    {"\x04\x22\x4d\x18", archive_read_support_filter_lz4, archive_write_add_filter_lz4},
};
static const method *const ZLIB = &METHODS[0], *const ZSTD = &METHODS[2],
                           *const BZIP2 = &METHODS[3], *const LZ4 = &METHODS[5];

static const method *method_of(mc_str bytes)
{
    for (const method *m = METHODS; bytes.len > 4 && m < METHODS + G_N_ELEMENTS(METHODS); m++) {
        if (bytes.ptr[0] != m->magic[0] || !mc_str_has_prefix(bytes, mc_str_of(m->magic)))
            continue;
        if (m == ZLIB)
            return (0x7800 + (uint8_t)bytes.ptr[1]) % 31 ? NULL : m;
        /* The second starts a block, and the third ends a stream that has none. */
        mc_str block = mc_str_skip(bytes, 4);
        return m != BZIP2 || mc_str_has_prefix(block, MC_STR("1AY&SY")) ||
                       mc_str_has_prefix(block, MC_STR("\x17rE8P\x90"))
                   ? m
                   : NULL;
    }
    return NULL;
}

bool mc_may_be_packed(mc_str bytes)
{
    return method_of(bytes);
}

static bool inflate_all(mc_str bytes, size_t most, GString *out)
{
    z_stream stream = {.next_in = (Bytef *)bytes.ptr, .avail_in = (uInt)bytes.len};
    Bytef block[BLOCK_SIZE];
    int status = inflateInit2(&stream, ZLIB_OR_GZIP);
    while (status == Z_OK && out->len <= most) {
        stream.next_out = block;
        stream.avail_out = sizeof block;
        status = inflate(&stream, Z_NO_FLUSH);
        g_string_append_len(out, (char *)block, stream.next_out - block);
        if (status == Z_STREAM_END && stream.avail_in)
            status = inflateReset(&stream);
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END;
}

static bool unpack_with(int (*support)(struct archive *), mc_str bytes, size_t most, GString *out)
{
    struct archive *reader = archive_read_new();
    struct archive_entry *entry;
    char block[BLOCK_SIZE];
    la_ssize_t got = -1;
    archive_read_support_format_raw(reader);
    archive_read_support_format_empty(reader);
    /* A warning means that it would start another program. */
    if (support(reader) == ARCHIVE_OK &&
        archive_read_open_memory(reader, bytes.ptr, bytes.len) == ARCHIVE_OK &&
        archive_filter_count(reader) > 1) {
        int status = archive_read_next_header(reader, &entry);
        got = status == ARCHIVE_EOF ? 0 : -1;
        while (status == ARCHIVE_OK && out->len <= most &&
               (got = archive_read_data(reader, block, sizeof block)) > 0)
            g_string_append_len(out, block, got);
    }
    bool whole = got == 0 && archive_filter_bytes(reader, -1) == (la_int64_t)bytes.len;
    archive_read_free(reader);
    return whole;
}

mc_unpack_result mc_unpack(mc_str bytes, size_t most, GString *out)
{
    const method *m = method_of(bytes);
    if (!m)
        return MC_UNPACK_NONE;
    if (m->reads ? unpack_with(m->reads, bytes, most, out) : inflate_all(bytes, most, out))
        return MC_UNPACK_WHOLE;
    /* Two bytes are too few to be sure by. */
    bool is_sure = m != ZLIB || out->len > most ||
                   (out->len >= TELLING_TEXT && g_utf8_validate_len(out->str, TELLING_TEXT, NULL));
    return is_sure ? MC_UNPACK_PART : MC_UNPACK_NONE;
}

static bool deflate_all(mc_str bytes, int level, int window, GString *out)
{
    enum { MEMORY_LEVEL = 8 };
    z_stream stream = {.next_in = (Bytef *)bytes.ptr, .avail_in = (uInt)bytes.len};
    if (deflateInit2(&stream, level, Z_DEFLATED, window, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    g_string_set_size(out, deflateBound(&stream, bytes.len));
    stream.next_out = (Bytef *)out->str;
    stream.avail_out = (uInt)out->len;
    bool done = deflate(&stream, Z_FINISH) == Z_STREAM_END;
    g_string_truncate(out, stream.total_out);
    deflateEnd(&stream);
    return done;
}

static la_ssize_t collect(struct archive *writer G_GNUC_UNUSED, void *out, const void *bytes,
                          size_t len)
{
    mc_str_append(out, (mc_str){bytes, len});
    return (la_ssize_t)len;
}

static bool pack_with(int (*add_filter)(struct archive *), mc_str bytes, GString *out)
{
    struct archive *writer = archive_write_new();
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_write_set_format_raw(writer);
    archive_write_set_bytes_per_block(writer, 0);
    bool done = add_filter(writer) == ARCHIVE_OK &&
                archive_write_open(writer, out, NULL, collect, NULL) == ARCHIVE_OK &&
                archive_write_header(writer, entry) == ARCHIVE_OK &&
                archive_write_data(writer, bytes.ptr, bytes.len) == (la_ssize_t)bytes.len &&
                archive_write_close(writer) == ARCHIVE_OK;
    archive_entry_free(entry);
    archive_write_free(writer);
    return done;
}

/* libarchive writes a stream of unknown size, which zstd's one-call readers refuse. The frame's
 * header is as in RFC 8878. */
static void state_zstd_size(GString *frame, size_t size)
{
    enum { DESCRIPTOR = 4, AFTER_WINDOW = 6, HAS_SIZE = 0xe0, SIZE_IN_FOUR_BYTES = 0x80 };
    uint32_t stated = GUINT32_TO_LE((uint32_t)size);
    if (frame->str[DESCRIPTOR] & HAS_SIZE)
        return;
    frame->str[DESCRIPTOR] = (char)(frame->str[DESCRIPTOR] | SIZE_IN_FOUR_BYTES);
    g_string_insert_len(frame, AFTER_WINDOW, (const char *)&stated, sizeof stated);
}

bool mc_pack_like(mc_str old, mc_str bytes, GString *out)
{
    /* Programs know zlib by its first two bytes, of which the second tells the level. */
    static const int levels[] = {1, 5, 6, 9};
    const method *m = method_of(old);
    if (m == ZLIB)
        return deflate_all(bytes, levels[(uint8_t)old.ptr[1] >> 6], MAX_WBITS, out);
    if (m && !m->writes)
        return deflate_all(bytes, Z_DEFAULT_COMPRESSION, GZIP, out);
    if (m == LZ4 && !bytes.len)
        return mc_str_append(out, MC_EMPTY_LZ4_FRAME);
    if (!m || !pack_with(m->writes, bytes, out))
        return false;
    if (m == ZSTD)
        state_zstd_size(out, bytes.len);
    return true;
}
