#include "format/outline/write.h"
#include "tests/fuzz/fuzz.h"

static void check(mc_str input)
{
    static const char *const names[] = {"a.toml", "a.yaml", "a.xml", "a.md"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(mc_outline) outline = mc_outline_of(names[i], input);
        for (guint k = 0; mc_outline_has_structure(outline) && k < outline->scalars->len; k++) {
            const mc_node *node = outline->scalars->pdata[k];
            g_autoptr(GString) written = g_string_new(NULL);
            touch(node->raw);
            touch(node->inner);
            touch(mc_outline_own_lines(outline, node));
            mc_outline_write(outline, node, node->value, written);
        }
    }
}
