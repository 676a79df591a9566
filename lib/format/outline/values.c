#include "format/outline/values.h"

mc_outline_value *mc_outline_value_new(mc_arena *arena, mc_value_type type, mc_str bytes)
{
    mc_outline_value *made = mc_arena_alloc(arena, sizeof *made);
    *made = (mc_outline_value){.value = {.type = type, .raw = bytes, .key = bytes.ptr}};
    return made;
}

mc_outline_value *mc_outline_value_scalar(mc_arena *arena, mc_str bytes, mc_str text,
                                          bool may_be_number)
{
    mc_outline_value *made = mc_outline_value_new(arena, MC_VALUE_STRING, bytes);
    made->value.text = mc_arena_copy(arena, text.ptr ? text : MC_STR(""));
    if (may_be_number && text.len && g_ascii_isdigit(text.ptr[text.len - 1]) &&
        mc_value_real(&made->value, &(double){0}))
        made->value.type = MC_VALUE_NUMBER;
    return made;
}

mc_str mc_conversion_comment(mc_conversion *c, const char *end)
{
    const GArray *all = c->outline->comments;
    return c->comments < all->len && g_array_index(all, mc_str, c->comments).ptr < end
               ? g_array_index(all, mc_str, c->comments++)
               : MC_STR_NONE;
}

mc_str mc_outline_value_lead(const mc_value *root G_GNUC_UNUSED, const mc_value *value, bool is_top)
{
    return is_top ? MC_STR("d") : mc_outline_value_of(value)->lead;
}

bool mc_outline_value_is_fixed(const mc_value *value)
{
    return mc_outline_value_of(value)->is_fixed;
}

bool mc_outline_value_is_comment(const mc_value *value)
{
    return mc_outline_value_of(value)->is_comment;
}

void mc_outline_values_edit(mc_str bytes, GHashTable *edits,
                            void (*write)(const mc_outline_value *, mc_str, GString *),
                            GString *out)
{
    g_autoptr(mc_splices) splices = mc_splices_new(bytes);
    g_autoptr(GString) written = g_string_new(NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, edits);
    const mc_outline_value *node;
    for (const mc_node_edit *edit; g_hash_table_iter_next(&each, (void **)&node, (void **)&edit);) {
        write(node, edit->text, g_string_truncate(written, 0));
        mc_splice(splices, node->written, mc_str_of_string(written));
    }
    mc_splices_write(splices, out);
}

mc_str mc_space_before(mc_str text, const char *place)
{
    const char *start = place;
    while (start > text.ptr && g_ascii_isspace(start[-1]))
        start--;
    return mc_str_between(start, place);
}

const char *mc_newline_of(const mc_value *root)
{
    enum { LOOKED_AT = 4096 };
    return mc_str_find((mc_str){root->raw.ptr, MIN(root->raw.len, LOOKED_AT)}, MC_STR("\r\n"))
               ? "\r\n"
               : "\n";
}

mc_str mc_part_within(mc_str before, mc_str *bytes, const char *after, mc_arena *arena)
{
    size_t size = before.len + bytes->len + strlen(after);
    char *text = mc_arena_alloc(arena, size + 1), *start = mempcpy(text, before.ptr, before.len);
    memcpy(mempcpy(start, bytes->ptr, bytes->len), after, strlen(after) + 1);
    bytes->ptr = start;
    return (mc_str){text, size};
}
