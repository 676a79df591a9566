#include "format/tree_edit.h"

bool mc_tree_write(GString *out, const mc_tree_format *format, const mc_value *root,
                   GHashTable *edits)
{
    const mc_node_edit *own = g_hash_table_lookup(edits, root);
    if (own && own->text.ptr)
        return format->put_string(out, root, own->text);
    if (!root->first)
        return mc_str_append(out, root->raw);

    g_autoptr(GString) body = g_string_new(NULL);
    size_t count = 0, index = 0;
    const char *end = NULL;
    mc_value_each (child, root) {
        const mc_node_edit *edit = g_hash_table_lookup(edits, child);
        mc_str name = edit ? edit->name : MC_STR_NONE;
        bool has_moved = index++ != count;
        end = mc_str_end(child->raw);
        if (edit && edit->goes)
            continue;
        if (!name.ptr && !has_moved)
            mc_str_append(body, mc_str_between(child->key, child->raw.ptr));
        else if (!format->put_label(body, child, name, count))
            return false;
        if (!mc_tree_write(body, format, child, edits))
            return false;
        count++;
    }
    if (mc_str_equal(mc_str_of_string(body), mc_str_between(root->first->key, end)))
        return mc_str_append(out, root->raw);
    return format->put_container(out, root, count, mc_str_of_string(body));
}
