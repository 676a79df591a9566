#include "store/blob_check.h"
#include "format/rows.h"
#include "store/peel.h"
#include "store/reader_state.h"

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

void mc_blob_check_row(mc_reader *reader, mc_str container, const mc_value *row)
{
    mc_value_each (cell, row) {
        if (cell->type == MC_VALUE_BYTES && cell->text.len > MC_LONGEST_ID &&
            !mc_cell_is_types(cell) && !mc_blob_is_explained(cell, container))
            mc_blob_check(reader, container, cell->text);
    }
}
