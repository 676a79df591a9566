#include "store/gridfs.h"
#include "store/reader_state.h"

static bool is_chunk(const mc_value *document)
{
    return mc_value_get(document, "files_id") && mc_value_get(document, "n") &&
           mc_value_get(document, "data");
}

bool mc_gridfs_is_part(const mc_value *document)
{
    return is_chunk(document) ||
           (mc_value_get(document, "chunkSize") && mc_value_get(document, "length") &&
            mc_value_get(document, "uploadDate"));
}

bool mc_gridfs_allows(const mc_value *before, const mc_value *after)
{
    static const char *const layout[] = {"_id", "files_id", "n", "data", "chunkSize", "length"};
    if (!mc_gridfs_is_part(before))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(layout); i++) {
        const mc_value *was = mc_value_get(before, layout[i]), *is = mc_value_get(after, layout[i]);
        if (was && !(is && mc_value_same(was, is)))
            return false;
    }
    return true;
}

void mc_gridfs_check(mc_reader *reader, mc_str container, const mc_value *document)
{
    if (!is_chunk(document))
        return;
    /* A canonical export has {"$numberInt": "0"}. */
    const mc_value *number = mc_value_get(document, "n");
    if (!mc_str_is(mc_value_text(number->first ?: number, reader->arena), "0") &&
        mc_tally_add(reader->state->noted,
                     mc_hash_chain(mc_hash(container), mc_hash(MC_STR("GridFS")))) == 1)
        mc_reader_problem(
            reader,
            "%.*s%sGridFS files of several chunks were not read as a whole, so a text "
            "that lies across two chunks is not seen; fetch them with mongofiles, and "
            "check the copies",
            MC_STR_ARG(container), container.len ? ": " : "");
}
