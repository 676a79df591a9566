#include "format/hnsw.h"

#include "base/limits.h"
#include "base/path.h"
#include "format/bytes.h"
#include "format/pickle.h"
#include "os/file.h"

#include <inttypes.h>
#include <unistd.h>

enum { HEADER_VERSION = 1, LINKS_SIZE = 4, FLAGS_OFFSET = 2, DELETED = 1, LABEL_SIZE = 8 };

struct mc_hnsw {
    int data;
    GBytes *lengths;
    uint64_t count, slot_size, label_offset, vector_offset;
    int64_t sequence;
    mc_hnsw_entry *entries;
    GHashTable *by_id; /* keys and values point into `entries` */
    mc_arena *ids;
};

typedef struct {
    uint64_t label, slot;
} labelled_slot;

static GBytes *read_part(const char *folder, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return mc_file_read(path, MC_MAX_DOCUMENT_SIZE, error);
}

static bool read_header(mc_hnsw *index, const char *folder, GError **error)
{
    g_autoptr(GBytes) header = read_part(folder, "header.bin", error);
    if (!header)
        return false;
    mc_cursor in = {.rest = mc_str_of_bytes(header)};
    uint64_t version = mc_take_le(&in, 4);
    mc_take(&in, 16); /* the offset of level 0, and the capacity */
    index->count = mc_take_le(&in, 8);
    index->slot_size = mc_take_le(&in, 8);
    index->label_offset = mc_take_le(&in, 8);
    index->vector_offset = mc_take_le(&in, 8);
    if (!in.failed && version != HEADER_VERSION)
        return mc_fail(error, MC_ERROR_UNSUPPORTED, "header.bin is of unknown version %" PRIu64,
                       version);
    if (in.failed || index->slot_size > MC_MAX_RECORD_SIZE || index->vector_offset < LINKS_SIZE ||
        index->vector_offset >= index->label_offset || index->label_offset > index->slot_size ||
        index->slot_size - index->label_offset < LABEL_SIZE ||
        (index->label_offset - index->vector_offset) % sizeof(float))
        return mc_fail(error, MC_ERROR_CORRUPT, "header.bin is damaged");
    return true;
}

static bool open_data(mc_hnsw *index, const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "data_level0.bin", NULL);
    struct stat info;
    if ((index->data = mc_file_open(path, &info, error)) < 0 ||
        !(index->lengths = read_part(folder, "length.bin", error)))
        return false;
    if (index->count > (uint64_t)info.st_size / index->slot_size ||
        index->count > g_bytes_get_size(index->lengths) / sizeof(float))
        return mc_fail(error, MC_ERROR_CORRUPT, "its files are too short for %" PRIu64 " vectors",
                       index->count);
    return true;
}

static bool read_data(const mc_hnsw *index, char *buffer, size_t len, uint64_t offset,
                      GError **error)
{
    ssize_t got = mc_read_at(index->data, buffer, len, offset);
    if (got < 0)
        return mc_fail_errno(error, "cannot read data_level0.bin");
    return (size_t)got == len || mc_fail(error, MC_ERROR_CORRUPT, "data_level0.bin is cut short");
}

static int compare_labels(const void *a, const void *b)
{
    uint64_t left = ((const labelled_slot *)a)->label, right = ((const labelled_slot *)b)->label;
    return MC_ORDER(left, right);
}

static bool read_slots(mc_hnsw *index, labelled_slot *labels, GError **error)
{
    size_t batch = MAX(1, MC_MIB / 4 / index->slot_size);
    g_autofree char *buffer = g_malloc(batch * index->slot_size);
    for (uint64_t slot = 0; slot < index->count; slot++) {
        size_t len = MIN(batch, index->count - slot) * index->slot_size;
        if (slot % batch == 0 && !read_data(index, buffer, len, slot * index->slot_size, error))
            return false;
        const char *bytes = buffer + slot % batch * index->slot_size;
        mc_cursor label = {.rest = {bytes + index->label_offset, LABEL_SIZE}};
        labels[slot] = (labelled_slot){mc_take_le(&label, LABEL_SIZE), slot};
        index->entries[slot] =
            (mc_hnsw_entry){.slot = slot, .deleted = bytes[FLAGS_OFFSET] & DELETED};
    }
    qsort(labels, index->count, sizeof *labels, compare_labels);
    return true;
}

static bool read_ids(mc_hnsw *index, const char *folder, const labelled_slot *labels,
                     GError **error)
{
    g_autoptr(GBytes) pickle = read_part(folder, "index_metadata.pickle", error);
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *root = pickle ? mc_pickle_parse(mc_str_of_bytes(pickle), arena, error) : NULL;
    if (!root)
        return mc_fail_in(error, "index_metadata.pickle");
    const mc_value *ids = mc_value_get(root, "id_to_label");
    if (!mc_value_is(ids, MC_VALUE_OBJECT))
        return mc_fail(error, MC_ERROR_CORRUPT, "index_metadata.pickle lists no ids");
    index->sequence = mc_value_get_integer(root, "max_seq_id", 0);
    mc_value_each (id, ids) {
        labelled_slot wanted = {.label = id->type == MC_VALUE_INTEGER ? (uint64_t)id->integer : 0};
        const labelled_slot *found =
            bsearch(&wanted, labels, index->count, sizeof *labels, compare_labels);
        mc_hnsw_entry *entry = found ? &index->entries[found->slot] : NULL;
        if (!entry || entry->deleted || entry->id.ptr)
            continue;
        entry->id = mc_arena_copy(index->ids, id->name);
        g_hash_table_replace(index->by_id, &entry->id, entry);
    }
    return true;
}

static bool load(mc_hnsw *index, const char *folder, GError **error)
{
    if (!mc_folder_has(folder, "header.bin") && !mc_folder_has(folder, "index_metadata.pickle"))
        return true;
    if (!read_header(index, folder, error) || !open_data(index, folder, error))
        return false;
    if (!index->count && !mc_folder_has(folder, "index_metadata.pickle"))
        return true;
    g_autofree labelled_slot *labels = g_new(labelled_slot, index->count + 1);
    index->entries = g_new(mc_hnsw_entry, index->count);
    return read_slots(index, labels, error) && read_ids(index, folder, labels, error);
}

mc_hnsw *mc_hnsw_open(const char *folder, GError **error)
{
    g_autoptr(mc_hnsw) index = g_new(mc_hnsw, 1);
    *index = (mc_hnsw){.data = -1,
                       .by_id = g_hash_table_new(mc_str_key_hash, mc_str_key_equal),
                       .ids = mc_arena_new()};
    if (load(index, folder, error))
        return g_steal_pointer(&index);
    mc_fail_in(error, "vector index %s", folder);
    return NULL;
}

void mc_hnsw_free(mc_hnsw *index)
{
    if (!index)
        return;
    if (index->data >= 0)
        close(index->data);
    g_clear_pointer(&index->lengths, g_bytes_unref);
    g_hash_table_unref(index->by_id);
    mc_arena_free(index->ids);
    g_free(index->entries);
    g_free(index);
}

const mc_hnsw_entry *mc_hnsw_entries(const mc_hnsw *index, size_t *count)
{
    *count = index->count;
    return index->entries;
}

const mc_hnsw_entry *mc_hnsw_find(const mc_hnsw *index, mc_str id)
{
    return g_hash_table_lookup(index->by_id, &id);
}

int64_t mc_hnsw_sequence(const mc_hnsw *index)
{
    return index->sequence;
}

mc_str mc_hnsw_vector(const mc_hnsw *index, const mc_hnsw_entry *entry, bool cosine,
                      mc_arena *arena, GError **error)
{
    size_t len = index->label_offset - index->vector_offset;
    char *floats = mc_arena_alloc(arena, len);
    if (!read_data(index, floats, len, entry->slot * index->slot_size + index->vector_offset,
                   error))
        return MC_STR_NONE;
    float length = mc_get_float(mc_str_of_bytes(index->lengths).ptr + entry->slot * sizeof(float));
    for (size_t at = 0; cosine && at < len; at += sizeof(float))
        mc_put_float(floats + at, mc_get_float(floats + at) * length);
    return (mc_str){floats, len};
}
