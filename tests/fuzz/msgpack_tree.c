#include "format/msgpack_tree.h"
#include "tests/fuzz/fuzz.h"

static const mc_value *last_list(const mc_value *value)
{
    const mc_value *found = value->type == MC_VALUE_ARRAY && value->count ? value : NULL;
    mc_value_each (child, value) {
        const mc_value *inner = last_list(child);
        found = inner ? inner : found;
    }
    return found;
}

static void check(mc_str input)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *root = mc_msgpack_tree(input, arena, NULL),
                   *list = root ? last_list(root) : NULL;
    if (!list)
        return;
    g_autoptr(GString) longer = g_string_new(NULL), shorter = g_string_new(NULL);
    mc_msgpack_insert(longer, root, list, 0, MC_STR("\xa3new"));
    mc_msgpack_remove(shorter, root, list, 0);
    g_assert_nonnull(mc_msgpack_tree(mc_str_of_string(shorter), arena, NULL));
    const mc_value *grown = last_list(mc_msgpack_tree(mc_str_of_string(longer), arena, NULL));
    g_assert_true(grown->count == list->count + 1 && mc_str_is(grown->first->text, "new"));
}
