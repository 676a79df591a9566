#include "store/blob.h"
#include "format/bytes.h"
#include "format/msgpack.h"
#include "format/pickle.h"
#include "store/names.h"
#include "store/reader_state.h"

#include <math.h>

enum { LONGEST_ID = 32, SHA512_SIZE = 64 };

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

void mc_blob_check(mc_reader *reader, mc_str container, mc_str bytes)
{
    if (mc_blob_is_opaque(bytes) && !mc_blob_decode(bytes, reader->arena) &&
        mc_tally_add(reader->state->noted, mc_hash(container) + MC_FIELD_COUNT) == 1)
        mc_reader_problem(reader,
                          "%.*s%ssome values are not UTF-8, JSON, msgpack or pickles, and were not "
                          "read; they may be compressed, encrypted or nested beyond the limit",
                          MC_STR_ARG(container), container.len ? ": " : "");
}

/* A blob may be the memory if it has a name for that, or if the row has no other. */
void mc_blob_check_row(mc_reader *reader, const mc_value *row, const mc_record *record,
                       bool dependent)
{
    mc_value_each (cell, row) {
        if (cell->type != MC_VALUE_BYTES)
            continue;
        const mc_name_sense *meaning = mc_name_meaning(cell->name);
        if (meaning->field == MC_FIELD_TEXT || meaning->lists ||
            (meaning->field == MC_FIELD_COUNT && !record->text.len && !dependent))
            mc_blob_check(reader, record->container, cell->text);
    }
}
