#include "format/json.h"
#include "format/json_out.h"
#include "format/splice.h"
#include "tests/fuzz/fuzz.h"

static void check(mc_str input)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *root = mc_json_parse(input, arena, NULL);
    if (!root)
        return;
    g_assert_true(lies_in(root->raw, input));
    g_autoptr(GString) written = g_string_new(NULL);
    mc_json_put_value(written, NULL, root);
    g_assert_true(g_utf8_validate_len(written->str, written->len, NULL));
    g_assert_nonnull(mc_json_parse(mc_str_of_string(written), arena, NULL));
    if (!root->first)
        return;

    g_autoptr(mc_splices) splices = mc_splices_new(input);
    mc_splice_json_remove(splices, root, mc_value_at(root, input.len % root->count));
    mc_splices_write(splices, g_string_truncate(written, 0));
    const mc_value *less = mc_json_parse(mc_str_of_string(written), arena, NULL);
    g_assert_true(less && less->count == root->count - 1);
}
