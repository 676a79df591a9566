#include "format/markdown.h"
#include "tests/fuzz/fuzz.h"

static void assert_no_words(mc_str gap)
{
    for (size_t i = 0; i < gap.len; i++)
        g_assert_false(g_ascii_isalpha(gap.ptr[i]));
}

static void check(mc_str input)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GArray) blocks = mc_markdown_blocks(input, input.len % 2);
    const char *covered = input.ptr;
    for (guint i = 0; i < blocks->len; i++) {
        const mc_block *block = &g_array_index(blocks, mc_block, i);
        g_assert_true(lies_in(block->span, mc_str_between(covered, mc_str_end(input))));
        g_assert_true(lies_in(block->body, block->span));
        assert_no_words(mc_str_between(covered, block->span.ptr));
        touch(mc_block_text(block, arena));
        covered = mc_str_end(block->span);
    }
    assert_no_words(mc_str_between(covered, mc_str_end(input)));
}
