#include "store/rewrite.h"
#include "base/limits.h"
#include "store/fields.h"
#include "store/peel.h"

typedef struct {
    mc_rewriter *rewriter;
    mc_arena *arena;
    size_t allowance;
} rewriting;

typedef struct {
    const mc_layer *layer;
    int depth;
    GHashTable *edits;
} tree;

static mc_rewritten rewrite(rewriting *r, mc_str bytes, bool is_string, int depth);

static mc_rewritten refuse(rewriting *r, const char *kind)
{
    r->rewriter->refused = r->rewriter->refused ?: kind;
    return (mc_rewritten){0};
}

static mc_node_edit *edit_of(const rewriting *r, const tree *t, const mc_value *node)
{
    mc_node_edit *edit = g_hash_table_lookup(t->edits, node);
    if (!edit) {
        edit = memset(mc_arena_alloc(r->arena, sizeof *edit), 0, sizeof *edit);
        g_hash_table_insert(t->edits, (void *)node, edit);
    }
    return edit;
}

static bool is_list_of_texts(const mc_value *value)
{
    mc_value_each (item, value) {
        if (item->type != value->first->type && item->type != MC_VALUE_NULL)
            return false;
    }
    return value->type == MC_VALUE_ARRAY;
}

static void rename_member(rewriting *r, const tree *t, const mc_value *object,
                          const mc_value *member)
{
    mc_str name = r->rewriter->change(member->name, r->arena, r->rewriter->data);
    if (!name.ptr)
        return;
    name = name.len ? name : mc_content_key(member->name, r->arena);
    mc_value_each (other, object) {
        const mc_node_edit *edit = g_hash_table_lookup(t->edits, other);
        if (mc_str_equal(edit && edit->name.ptr ? edit->name : other->name, name))
            refuse(r, "a map that has the new name already");
    }
    edit_of(r, t, member)->name = name;
}

/* Returns whether `node` is a text of which nothing is left. */
static bool rewrite_node(rewriting *r, const tree *t, const mc_value *node, bool in_list)
{
    if (!node->first && node->text.len &&
        (node->type == MC_VALUE_STRING || node->type == MC_VALUE_BYTES)) {
        /* Early msgpack has no other type for bytes than that for strings. */
        bool is_string =
            t->layer->is_plain || (node->type == MC_VALUE_STRING &&
                                   g_utf8_validate_len(node->text.ptr, node->text.len, NULL));
        mc_rewritten new = rewrite(r, node->text, is_string, t->depth);
        if (new.bytes.ptr)
            edit_of(r, t, node)->text = new.bytes;
        return new.is_empty;
    }
    bool can_shrink = !t->layer->is_fixed && !in_list && is_list_of_texts(node);
    mc_value_each (child, node) {
        if (mc_is_prose(child->name))
            rename_member(r, t, node, child);
        if (rewrite_node(r, t, child, node->type == MC_VALUE_ARRAY) && can_shrink)
            edit_of(r, t, child)->goes = true;
    }
    return false;
}

/* Bytes around a text may be its length, or a checksum. */
static mc_rewritten rewrite_text(rewriting *r, mc_str text, bool is_string)
{
    mc_str new = r->rewriter->change(text, r->arena, r->rewriter->data);
    if (new.ptr && !is_string && !mc_is_printable(text))
        return refuse(r, "binary of an unknown kind");
    return (mc_rewritten){new, new.ptr && !new.len};
}

static mc_rewritten rewrite(rewriting *r, mc_str bytes, bool is_string, int depth)
{
    mc_layer layer;
    if (depth > MC_MAX_LAYERS || bytes.len > r->allowance)
        return (mc_rewritten){0};
    r->allowance -= bytes.len;
    if (!mc_layer_open(bytes, MIN(r->allowance, MC_MAX_RECORD_SIZE), r->arena, &layer))
        return rewrite_text(r, bytes, is_string);

    mc_rewritten new = {0};
    if (layer.tree) {
        g_autoptr(GHashTable) edits = g_hash_table_new(NULL, NULL);
        new.is_empty = rewrite_node(r, &(tree){&layer, depth + 1, edits}, layer.tree, false);
        if (!g_hash_table_size(edits))
            return new;
        new.bytes = mc_layer_close_tree(&layer, bytes, edits, r->arena);
    } else {
        new = rewrite(r, layer.bytes, false, depth + 1);
        r->allowance -= layer.is_partial ? MIN(r->allowance, layer.bytes.len) : 0;
        if (!new.bytes.ptr)
            return new;
        new.bytes = mc_layer_close(&layer, bytes, new.bytes, r->arena);
    }
    return new.bytes.ptr ? new
                         : refuse(r, layer.is_partial ? "damaged compressed data" : layer.kind);
}

mc_rewritten mc_rewrite(mc_rewriter *rewriter, const mc_value *value, mc_arena *arena)
{
    rewriting r = {rewriter, arena, mc_peel_allowance(value->text.len)};
    if (!value->text.len || (value->type != MC_VALUE_STRING && value->type != MC_VALUE_BYTES))
        return (mc_rewritten){0};
    return rewrite(&r, value->text, value->type == MC_VALUE_STRING, 0);
}
