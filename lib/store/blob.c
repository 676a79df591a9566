#include "store/blob.h"
#include "format/bytes.h"
#include "format/msgpack.h"
#include "format/pickle.h"
#include "format/wrapping.h"
#include "store/names.h"

#include <math.h>

enum { SHA384_SIZE = 48, SHA512_SIZE = 64, LONGEST_KEY = 4096 };

static bool strings_are_utf8(const mc_value *value)
{
    mc_value_each (child, value) {
        if (!strings_are_utf8(child))
            return false;
    }
    return value->type != MC_VALUE_STRING ||
           g_utf8_validate_len(value->text.ptr, value->text.len, NULL);
}

mc_value *mc_blob_decode(mc_str bytes, mc_arena *arena)
{
    /* As msgpack, a pickle's first byte would be the whole of an empty map. */
    bool pickle = bytes.len > 1 && bytes.ptr[0] == '\x80';
    mc_value *value = pickle ? (mc_value *)mc_pickle_parse(bytes, arena, NULL)
                             : mc_msgpack_parse(bytes, arena, NULL);
    if (!value || (!value->first && value->type != MC_VALUE_STRING))
        return NULL;
    /* One digest in 256 is msgpack by chance. */
    return bytes.len > MC_LONGEST_ID || strings_are_utf8(value) ? value : NULL;
}

/* Of float32, or of float64, whose upper halves are modest float32 too. */
static bool is_vector(mc_str bytes)
{
    const float largest = 1e6f, smallest = 1e-20f;
    size_t step = bytes.len % sizeof(double) ? sizeof(float) : sizeof(double);

    for (size_t at = step; at <= bytes.len; at += step) {
        float size = fabsf(mc_get_float(bytes.ptr + at - sizeof(float)));
        if (size != 0 && !(size > smallest && size < largest))
            return false;
    }
    return bytes.len % sizeof(float) == 0;
}

bool mc_blob_is_opaque(mc_str bytes)
{
    return bytes.len > MC_LONGEST_ID && bytes.len != SHA512_SIZE && !is_vector(bytes) &&
           !g_utf8_validate_len(bytes.ptr, bytes.len, NULL);
}

/* Of float16 or bfloat16: all are below 4, and most are not tiny, as those of UTF-16 would be. */
static bool is_half_vector(mc_str bytes)
{
    enum { FOUR = 0x44, TINY = 0x10, NO_SIGN = 0x7f };
    size_t tiny = 0, negative = 0;
    for (size_t at = 1; at < bytes.len; at += 2) {
        int upper = bytes.ptr[at] & NO_SIGN;
        if (upper >= FOUR)
            return false;
        tiny += upper < TINY;
        negative += upper != (uint8_t)bytes.ptr[at];
    }
    return bytes.len % 2 == 0 && negative && tiny <= bytes.len / 8;
}

bool mc_blob_is_media(mc_str bytes)
{
    static const struct {
        size_t at;
        const char *magic;
    } media[] = {{0, "\x89PNG"},
                 {0, "\xff\xd8\xff"},
                 {0, "GIF87a"},
                 {0, "GIF89a"},
                 {8, "WEBP"},
                 {8, "WAVE"},
                 {8, "AVI "},
                 {8, "AIFF"},
                 {4, "ftyp"},
                 {0, "OggS"},
                 {0, "fLaC"},
                 {0, "ID3"},
                 {0, "\xff\xfb"},
                 {0, "\xff\xf3"},
                 {0, "II*"},
                 {0, "%PDF-"},
                 {0, "\x1a\x45\xdf\xa3"}};
    for (size_t i = 0; i < G_N_ELEMENTS(media); i++) {
        if (mc_str_has_prefix(mc_str_skip(bytes, media[i].at), mc_str_of(media[i].magic)))
            return true;
    }
    return false;
}

bool mc_blob_is_wordless(mc_str bytes)
{
    return mc_blob_is_media(bytes) || is_half_vector(bytes);
}

mc_str mc_blob_within(mc_str text, mc_arena *arena)
{
    enum { LONGEST_DIGEST = 64 };
    if (text.len <= LONGEST_DIGEST * 4 / 3 || memchr(text.ptr, ' ', LONGEST_DIGEST))
        return MC_STR_NONE;
    mc_str bytes = mc_hex_unwrap(text, arena);
    bytes = bytes.ptr || memchr(text.ptr, ':', text.len) ? bytes : mc_base64_unwrap(text, arena);
    return bytes.len > LONGEST_DIGEST ? bytes : MC_STR_NONE;
}

static bool mentions(mc_str name, const char *words)
{
    g_autofree char *lower = g_ascii_strdown(name.len ? name.ptr : "", (gssize)name.len);
    for (mc_str rest = mc_str_of(words), word; mc_str_next(&rest, ' ', &word);) {
        if (mc_str_find(mc_str_of(lower), word))
            return true;
    }
    return false;
}

bool mc_blob_is_explained(const mc_value *cell, mc_str container)
{
    const mc_name_sense *meaning = mc_name_meaning(cell->name);
    if (meaning->field == MC_FIELD_TEXT || meaning->lists)
        return false;
    return meaning->field == MC_FIELD_VECTOR || meaning->field == MC_FIELD_ID ||
           cell->text.len == SHA384_SIZE || mentions(cell->name, "vec embed centroid") ||
           (!meaning->wraps && mentions(container, "vec embed")) ||
           (cell->text.len <= LONGEST_KEY &&
            mentions(cell->name,
                     "hash digest checksum sha1 sha2 sha3 sha5 hmac signature fingerprint key salt "
                     "nonce token secret password credential cert"));
}
