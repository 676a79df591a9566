#include "store/blob_check.h"
#include "store/names.h"
#include "store/peel.h"
#include "store/reader_state.h"

enum { SHA384_SIZE = 48, LONGEST_KEY = 4096 };

void mc_blob_report(mc_reader *reader, mc_str container)
{
    if (!reader->store->is_covered &&
        mc_tally_add(reader->state->noted, mc_hash(container) + MC_FIELD_COUNT) == 1)
        mc_reader_problem(reader,
                          "%.*s%ssome values are not UTF-8, JSON, msgpack or pickles, and were not "
                          "read; they may be encrypted, damaged, or packed or nested beyond the "
                          "limit",
                          MC_STR_ARG(container), container.len ? ": " : "");
}

void mc_blob_count(mc_reader *reader, mc_str bytes)
{
    /* An importer may look at a value more than once. */
    reader->store->opaque += mc_tally_add(reader->state->noted, mc_hash(bytes)) == 1;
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

void mc_blob_check(mc_reader *reader, mc_str container, mc_str bytes)
{
    if (!mc_blob_is_opaque(bytes) || mc_blob_decode(bytes, reader->arena))
        return;
    mc_peeled peeled = mc_peel(&(mc_value){.type = MC_VALUE_BYTES, .text = bytes}, reader->arena);
    if (!peeled.is_opaque && !peeled.is_partial)
        return;
    mc_blob_count(reader, bytes);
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

void mc_blob_check_row(mc_reader *reader, mc_str container, const mc_value *row)
{
    mc_value_each (cell, row) {
        if (cell->type == MC_VALUE_BYTES && cell->text.len > MC_LONGEST_ID &&
            !mc_blob_is_explained(cell, container))
            mc_blob_check(reader, container, cell->text);
    }
}
