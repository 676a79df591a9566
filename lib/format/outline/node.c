#include "base/limits.h"
#include "format/outline/syntax.h"

mc_node *mc_outline_add(mc_outline *outline, mc_node *parent, mc_node_kind kind, mc_str name)
{
    if (parent && parent->depth >= MC_MAX_DEPTH) {
        outline->is_too_deep = true;
        return NULL;
    }
    mc_node *node = mc_arena_alloc(outline->arena, sizeof *node);
    *node = (mc_node){
        .kind = kind, .parent = parent, .depth = parent ? parent->depth + 1 : 0, .name = name};
    if (parent) {
        *(parent->last ? &parent->last->next : &parent->first) = node;
        parent->last = node;
    }
    if (kind == MC_NODE_SCALAR)
        g_ptr_array_add(outline->scalars, node);
    return node;
}
