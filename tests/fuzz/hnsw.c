/* The input is the four files in a row, each but the last after two bytes of length. */
#include "format/hnsw.h"
#include "format/bytes.h"
#include "tests/fuzz/fuzz.h"

static void check(mc_str input)
{
    static const char *const names[] = {"header.bin", "length.bin", "index_metadata.pickle"};
    mc_cursor in = {.rest = input};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        g_free(scratch_file(names[i], mc_take(&in, mc_take_le(&in, 2))));
    g_free(scratch_file("data_level0.bin", in.rest));

    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(mc_hnsw) index = mc_hnsw_open(scratch_folder(), NULL);
    size_t count = 0;
    const mc_hnsw_entry *entries = index ? mc_hnsw_entries(index, &count) : NULL;
    for (size_t i = 0; i < count; i++) {
        g_assert_true(!entries[i].id.ptr || mc_hnsw_find(index, entries[i].id));
        g_assert_nonnull(mc_hnsw_vector(index, &entries[i], true, arena, NULL).ptr);
    }
}
