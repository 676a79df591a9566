#include "analyze/stock.h"

/* The first 16 bytes of each SHA-256, in order. fixtures/stock.py writes the file. */
static const char *const hashes[] = {
#include "analyze/stock_hashes.inc"
};

static int compare(const void *hex, const void *known)
{
    return strcmp(hex, *(const char *const *)known);
}

bool mc_record_is_stock(const mc_record *record)
{
    enum { BYTES = 16 };
    mc_str ending = MC_STR(".md");
    if (record->file.len < ending.len || record->other_text.len ||
        !mc_str_equal(mc_str_skip(record->file, record->file.len - ending.len), ending))
        return false;
    const char *hex = mc_hex(mc_sha256_of(record->text).bytes, BYTES, (char[2 * BYTES + 1]){0});
    return bsearch(hex, hashes, G_N_ELEMENTS(hashes), sizeof *hashes, compare);
}
