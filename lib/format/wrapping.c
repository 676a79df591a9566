#include "format/wrapping.h"

#include <archive.h>
#include <zlib.h>

enum { BLOCK_SIZE = 16 * 1024, ZLIB_OR_GZIP = 32 + MAX_WBITS };

static bool is_base64_digit(char c)
{
    return g_ascii_isalnum(c) || c == '+' || c == '/' || c == '-' || c == '_';
}

bool mc_base64_may_be(mc_str text)
{
    if (text.len < MC_SHORTEST_BASE64)
        return false;
    /* Ids mostly have one letter case, and only one in 130,000 random starts of base64 does. */
    bool has_upper = false, has_lower = false;
    for (size_t i = text.ptr[0] == '.'; i < MC_SHORTEST_BASE64; i++) {
        char c = text.ptr[i];
        bool upper = c >= 'A' && c <= 'Z', lower = c >= 'a' && c <= 'z';
        if (!upper && !lower && !is_base64_digit(c))
            return false;
        has_upper |= upper;
        has_lower |= lower;
    }
    return has_upper && has_lower;
}

mc_str mc_base64_unwrap(mc_str text, mc_arena *arena)
{
    if (!mc_base64_may_be(text))
        return MC_STR_NONE;
    text = mc_str_skip(text, text.ptr[0] == '.');
    char *digits = mc_arena_alloc(arena, text.len + 4);
    size_t count = 0;
    bool ended = false;
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (c == '=' || c == ':')
            ended = true;
        else if (!is_base64_digit(c) && c != '\n' && c != '\r')
            return MC_STR_NONE;
        else if (!ended && is_base64_digit(c))
            digits[count++] = (char)(c == '-' ? '+' : c == '_' ? '/' : c);
    }
    count -= count % 4 == 1;
    while (count % 4)
        digits[count++] = '=';
    digits[count] = '\0';
    gsize len;
    g_base64_decode_inplace(digits, &len);
    return (mc_str){digits, len};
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
    bool whole;
    if (bytes.len > 2 && bytes.ptr[0] == 0x78 && (0x7800 + (uint8_t)bytes.ptr[1]) % 31 == 0) {
        /* Two bytes are too few to be sure by. */
        whole = inflate_all(bytes, most, out);
        if (!whole && out->len <= most &&
            !(out->len >= MC_SHORTEST_BASE64 &&
              g_utf8_validate_len(out->str, MC_SHORTEST_BASE64, NULL)))
            return MC_UNPACK_NONE;
    } else if (mc_str_has_prefix(bytes, MC_STR("\x1f\x8b\x08"))) {
        whole = inflate_all(bytes, most, out);
    } else if (mc_str_has_prefix(bytes, MC_STR("\x28\xb5\x2f\xfd"))) {
        whole = unpack_with(archive_read_support_filter_zstd, bytes, most, out);
    } else if (mc_str_has_prefix(bytes, MC_STR("\3757zXZ"))) {
        whole = unpack_with(archive_read_support_filter_xz, bytes, most, out);
    } else if (mc_str_has_prefix(bytes, MC_STR("BZh")) &&
               mc_str_has_prefix(mc_str_skip(bytes, 4), MC_STR("1AY&SY"))) {
        whole = unpack_with(archive_read_support_filter_bzip2, bytes, most, out);
    } else {
        return MC_UNPACK_NONE;
    }
    return whole ? MC_UNPACK_WHOLE : MC_UNPACK_PART;
}

mc_str mc_url_unwrap(mc_str text, mc_arena *arena)
{
    if (!text.len || !mc_url_may_wrap(text) || memchr(text.ptr, ' ', text.len))
        return MC_STR_NONE;
    const char *mark = mc_str_find(text, MC_STR(";base64,"));
    if (mark)
        return mc_base64_unwrap(mc_str_between(mark + strlen(";base64,"), mc_str_end(text)), arena);
    g_autofree char *plain = mc_str_find(text, MC_STR("%20"))
                                 ? g_uri_unescape_segment(text.ptr, mc_str_end(text), NULL)
                                 : NULL;
    return mc_arena_copy(arena, mc_str_of(plain));
}
