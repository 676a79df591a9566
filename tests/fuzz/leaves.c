#include "recover/proof/difference.h"
#include "tests/fuzz/fuzz.h"

static void check(mc_str input)
{
    static const char *const names[] = {"store", "store.csv", "store.xml"};
    g_autofree char *path = scratch_file(names[input.len % G_N_ELEMENTS(names)], input);
    g_autoptr(mc_difference) same = mc_difference_new(), all = mc_difference_new();
    g_assert_true(mc_difference_add_files(same, "a", path, path, NULL));
    g_assert_cmpuint(same->changes->len, ==, 0);
    g_assert_true(mc_difference_add_files(all, "a", path, "", NULL));
    for (guint i = 0; i < all->changes->len; i++) {
        const mc_leaf_change *change = &g_array_index(all->changes, mc_leaf_change, i);
        g_assert_cmpint(change->count, >, 0);
        touch(change->leaf.place);
        touch(change->leaf.value);
    }
}
