#include "os/big_arena.h"

#include <string.h>

enum { PIECES = 40, MOST = 4 << 20 };

static size_t size_of(int piece)
{
    return piece == PIECES / 2 ? 5 << 20 : 1 + (size_t)piece * 20011;
}

static size_t moved_after_filling(size_t most)
{
    g_autoptr(mc_big_arena) big_arena = mc_big_arena_new(most);
    const char *pieces[PIECES];
    for (int i = 0; i < PIECES; i++)
        pieces[i] = memset(mc_big_arena_take(big_arena, size_of(i)), i + 1, size_of(i));
    for (int i = 0; i < PIECES; i++) {
        mc_big_arena_let_go(big_arena);
        g_autofree char *expected = g_strnfill(size_of(i), (char)(i + 1));
        g_assert_true(memcmp(pieces[i], expected, size_of(i)) == 0);
    }
    return mc_big_arena_moved(big_arena);
}

static void test_pieces_keep_their_place_and_bytes_in_the_file(void)
{
    g_assert_cmpuint(moved_after_filling(MOST), >, MOST);
}

static void test_nothing_moves_below_the_limit(void)
{
    g_assert_cmpuint(moved_after_filling(SIZE_MAX), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/slabs/moved", test_pieces_keep_their_place_and_bytes_in_the_file);
    g_test_add_func("/slabs/kept", test_nothing_moves_below_the_limit);
    return g_test_run();
}
