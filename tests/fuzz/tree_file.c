#include "format/tree_file.h"
#include "tests/fuzz/fuzz.h"

/* Takes out each child in turn, and adds it once more. */
static void change(const mc_tree_syntax *syntax, const mc_value *root, const mc_value *parent,
                   mc_arena *arena, int *budget)
{
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(mc_tree_part));
    g_autoptr(GString) out = g_string_new(NULL);
    mc_value_each (child, parent)
        g_array_append_vals(parts,
                            &(mc_tree_part){.old = child, .bytes = mc_json_member_bytes(child)}, 1);
    for (guint i = 0; i < parts->len && (*budget)-- > 0; i++) {
        mc_tree_part was = g_array_index(parts, mc_tree_part, i);
        mc_str lead = syntax->lead_of(root, was.old, parent == root), bytes = was.bytes;
        touch(bytes);
        syntax->parse_part(lead, &bytes, arena);
        g_array_index(parts, mc_tree_part, i).bytes = MC_STR_NONE;
        syntax->join(root, parent, parts, g_string_truncate(out, 0));
        g_array_append_vals(parts, &(mc_tree_part){.lead = lead, .bytes = was.bytes}, 1);
        syntax->join(root, parent, parts, g_string_truncate(out, 0));
        g_array_set_size(parts, parts->len - 1);
        g_array_index(parts, mc_tree_part, i) = was;
        change(syntax, root, was.old, arena, budget);
    }
}

static void check(mc_str input)
{
    const mc_tree_syntax *const all[] = {&mc_msgpack_syntax, &mc_yaml_syntax, &mc_xml_syntax};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        g_autoptr(mc_arena) arena = mc_arena_new();
        const mc_value *root = all[i]->parse(input, arena, NULL);
        change(all[i], root, root, arena, &(int){50});
    }
}
