#include "store/blob.h"
#include "format/bytes.h"
#include "format/msgpack.h"
#include "format/pickle.h"
#include "store/names.h"
#include "store/peel.h"
#include "store/reader_state.h"

#include <math.h>

enum { LONGEST_ID = 32, SHA384_SIZE = 48, SHA512_SIZE = 64, LONGEST_KEY = 4096 };

mc_value *mc_blob_decode(mc_str bytes, mc_arena *arena)
{
    /* As msgpack, a pickle's first byte would be the whole of an empty map. */
    bool pickle = bytes.len > 1 && bytes.ptr[0] == '\x80';
    mc_value *value = pickle ? (mc_value *)mc_pickle_parse(bytes, arena, NULL)
                             : mc_msgpack_parse(bytes, arena, NULL);
    return value && (value->first || value->type == MC_VALUE_STRING) ? value : NULL;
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
    return bytes.len > LONGEST_ID && bytes.len != SHA512_SIZE && !is_vector(bytes) &&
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

bool mc_blob_is_wordless(mc_str bytes)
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
    return is_half_vector(bytes);
}

void mc_blob_report(mc_reader *reader, mc_str container)
{
    if (mc_tally_add(reader->state->noted, mc_hash(container) + MC_FIELD_COUNT) == 1)
        mc_reader_problem(reader,
                          "%.*s%ssome values are not UTF-8, JSON, msgpack or pickles, and were not "
                          "read; they may be encrypted, damaged, or packed or nested beyond the "
                          "limit",
                          MC_STR_ARG(container), container.len ? ": " : "");
}

void mc_blob_check(mc_reader *reader, mc_str container, mc_str bytes)
{
    if (!mc_blob_is_opaque(bytes) || mc_blob_decode(bytes, reader->arena))
        return;
    mc_peeled peeled = mc_peel(&(mc_value){.type = MC_VALUE_BYTES, .text = bytes}, reader->arena);
    if (peeled.is_opaque || peeled.is_partial)
        mc_blob_report(reader, container);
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

/* Quantised vectors, digests and keys look like any other bytes. */
static bool is_explained(const mc_value *cell, mc_str container)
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

void mc_blob_check_row(mc_reader *reader, mc_str container, const mc_value *row)
{
    mc_value_each (cell, row) {
        if (cell->type == MC_VALUE_BYTES && cell->text.len > LONGEST_ID &&
            !is_explained(cell, container))
            mc_blob_check(reader, container, cell->text);
    }
}
