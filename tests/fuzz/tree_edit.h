/* For the formats of format/tree_edit.h: what was changed must parse, and have that change. */
#pragma once
#include "format/tree_edit.h"
#include "tests/fuzz/fuzz.h"

static const mc_value *last_string(const mc_value *value)
{
    const mc_value *found = mc_value_is(value, MC_VALUE_STRING) ? value : NULL;
    mc_value_each (child, value)
        found = last_string(child) ?: found;
    return found;
}

static void check_tree(mc_str input, mc_value *(*parse)(mc_str, mc_arena *),
                       const mc_tree_format *format)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *root = parse(input, arena), *string = last_string(root);
    if (!string)
        return;
    g_assert_true(lies_in(string->raw, input));
    touch(string->text);
    g_autoptr(GHashTable) edits = g_hash_table_new(NULL, NULL);
    mc_node_edit new_text = {.text = MC_STR("a \"new\" text, of some length")};
    mc_node_edit removal = {.goes = true};
    g_hash_table_insert(edits, (void *)string, &new_text);
    if (root->type == MC_VALUE_ARRAY && !last_string(root->first))
        g_hash_table_insert(edits, root->first, &removal);
    g_autoptr(GString) out = g_string_new(NULL);
    if (!mc_tree_write(out, format, root, edits))
        return;
    const mc_value *changed = parse(mc_str_of_string(out), arena);
    g_assert_nonnull(changed);
    g_assert_true(mc_str_equal(last_string(changed)->text, new_text.text));
    g_assert_cmpuint(changed->count, ==, root->count + 1 - g_hash_table_size(edits));
}
