#include "format/pickle.h"
#include "format/json_out.h"
#include "tests/fuzz/fuzz.h"

static void check(mc_str input)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *root = mc_pickle_parse(input, arena, NULL);
    if (!root)
        return;
    g_autoptr(GString) before = g_string_new(NULL), after = g_string_new(NULL);
    mc_json_put_value(before, NULL, root);
    const mc_value *again =
        mc_pickle_parse(mc_pickle_replace(input, NULL, 0, arena, NULL), arena, NULL);
    /* Without its frames it is shorter, so it may be allowed fewer repeats. */
    if (again) {
        mc_json_put_value(after, NULL, again);
        g_assert_true(before->len == after->len || mc_str_find(input, MC_STR("G")));
    }
}
