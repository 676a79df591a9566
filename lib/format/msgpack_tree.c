#include "format/msgpack_tree.h"

void mc_msgpack_replace(GString *out, const mc_value *root, const mc_value *node, mc_str bytes)
{
    const mc_value *way = root->first;
    while (way && mc_str_end(way->raw) <= node->raw.ptr)
        way = way->next;
    if (root == node || !way) {
        mc_str_append(out, bytes);
    } else if (root->type == MC_VALUE_BYTES) {
        g_autoptr(GString) body = g_string_new(NULL);
        mc_msgpack_replace(body, way, node, bytes);
        mc_msgpack_append(out, &(mc_value){.type = MC_VALUE_BYTES,
                                           .integer = root->integer,
                                           .text = mc_str_of_string(body)});
    } else {
        mc_str_append(out, mc_str_between(root->raw.ptr, way->raw.ptr));
        mc_msgpack_replace(out, way, node, bytes);
        mc_str_append(out, mc_str_between(mc_str_end(way->raw), mc_str_end(root->raw)));
    }
}

/* Without `bytes` it removes. */
static void change_array(GString *out, const mc_value *root, const mc_value *array, size_t index,
                         mc_str bytes)
{
    g_autoptr(GString) changed = g_string_new(NULL);
    mc_msgpack_begin_array(changed, bytes.ptr ? array->count + 1 : array->count - 1);
    size_t at = 0;
    mc_value_each (child, array) {
        if (at == index)
            mc_str_append(changed, bytes);
        if (at++ != index || bytes.ptr)
            mc_str_append(changed, child->raw);
    }
    if (index >= at)
        mc_str_append(changed, bytes);
    mc_msgpack_replace(out, root, array, mc_str_of_string(changed));
}

void mc_msgpack_remove(GString *out, const mc_value *root, const mc_value *array, size_t index)
{
    change_array(out, root, array, index, MC_STR_NONE);
}

void mc_msgpack_insert(GString *out, const mc_value *root, const mc_value *array, size_t index,
                       mc_str bytes)
{
    change_array(out, root, array, index, bytes);
}
