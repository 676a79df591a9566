#include "store/leaves/leaves.h"
#include "base/hash.h"
#include "base/limits.h"
#include "format/bytes.h"
#include "format/msgpack.h"
#include "format/rows.h"
#include "store/blob.h"
#include "store/leaves/layer.h"
#include "store/prose.h"
#include "text/block.h"

enum { SHORTEST_VECTOR = 8, SHORTEST_TEXT = 12, LONGEST_STEP = 80 };

struct mc_leaves {
    GString *place;
    mc_arena *arena;
    size_t allowance; /* of bytes that may still be unwrapped */
    mc_leaf_fn take;
    void *data;
    bool is_encoded;
};

static void visit(mc_leaves *w, const mc_value *value, int layers);

static bool is_bare(mc_str text)
{
    mc_block faults = {0}, b = (mc_block){0} + ' ';
    for (size_t at = 0; at < text.len; at += sizeof b) {
        if (text.len >= sizeof b)
            b = mc_block_load(text.ptr + MIN(at, text.len - sizeof b));
        else
            memcpy(&b, text.ptr, text.len);
        faults |= (b < ' ') | (b == '<') | (b == '&') | (b == '=') | (b == '\\');
    }
    return !mc_block_bits(faults);
}

static void give(const mc_leaves *w, mc_leaf_kind kind, mc_str value)
{
    if (value.len)
        w->take(&(mc_leaf){kind, mc_str_of_string(w->place), value, w->is_encoded, is_bare(value)},
                w->data);
}

static void add_step(GString *place, mc_str name)
{
    if (place->len)
        g_string_append_c(place, '.');
    mc_str_append(place, (mc_str){name.ptr, MIN(name.len, LONGEST_STEP)});
}

bool mc_place_hides(mc_str name)
{
    return name.len > SHORTEST_TEXT && mc_prose_words(name) >= MC_OTHER_WORDS;
}

void mc_place_enter(GString *place, const mc_value *parent, const mc_value *child)
{
    if (parent->type != MC_VALUE_OBJECT)
        g_string_append(place, "[]");
    else
        add_step(place, mc_place_hides(child->name) ? MC_STR("*") : child->name);
}

/* UTF-8, or another 8-bit encoding. */
static bool is_text(mc_str bytes)
{
    for (size_t i = 0; i < bytes.len; i++) {
        if ((uint8_t)bytes.ptr[i] < ' ' && !g_ascii_isspace(bytes.ptr[i]))
            return g_utf8_validate_len(bytes.ptr, bytes.len, NULL);
    }
    return true;
}

/* A few bytes of msgpack are not told from a digest. Here they are opened all the same, so that an
 * item has the same leaves alone as within its list. */
static bool open_layer(const mc_leaves *w, mc_str bytes, mc_layer *layer)
{
    size_t most = CLAMP(bytes.len * MC_MAX_EXPANSION, MC_VALUE_EXPANSION_FLOOR, MC_MAX_RECORD_SIZE);
    if (mc_layer_open(bytes, MIN(w->allowance, most), w->arena, layer))
        return true;
    bool may_be = bytes.len <= MC_LONGEST_ID && !g_utf8_validate_len(bytes.ptr, bytes.len, NULL);
    *layer = (mc_layer){.kind = "msgpack",
                        .tree = may_be ? mc_msgpack_tree(bytes, w->arena, NULL) : NULL};
    return layer->tree;
}

static void visit_bytes(mc_leaves *w, mc_str bytes, int layers)
{
    mc_layer layer;
    bool is_plain = mc_layer_is_plain(bytes);
    if (is_plain || !open_layer(w, bytes, &layer)) {
        give(w, is_plain || is_text(bytes) ? MC_LEAF_TEXT : MC_LEAF_BYTES, bytes);
        return;
    }
    w->allowance -= MIN(w->allowance, layer.bytes.len);
    bool was_encoded = w->is_encoded;
    w->is_encoded |= !layer.is_plain;
    if (layer.is_partial || layers >= MC_MAX_LAYERS) {
        give(w, MC_LEAF_UNREAD, MC_STR("a wrapping is damaged or past a limit"));
        give(w, MC_LEAF_BYTES, bytes);
        if (layers < MC_MAX_LAYERS)
            give(w, MC_LEAF_BYTES, layer.bytes);
    } else if (!layer.tree) {
        visit_bytes(w, layer.bytes, layers + 1);
    } else {
        if (layer.tree->type >= MC_VALUE_ARRAY)
            give(w, MC_LEAF_STRUCTURE, mc_str_of(layer.kind));
        visit(w, layer.tree, layers + 1);
    }
    w->is_encoded = was_encoded;
}

static bool is_vector(const mc_value *value)
{
    if (value->type < MC_VALUE_ARRAY || value->type == MC_VALUE_NUMBERS ||
        value->count < SHORTEST_VECTOR)
        return value->type == MC_VALUE_NUMBERS;
    /* JavaScript writes a typed array as an object, whose names count from 0. */
    size_t index = 0;
    mc_value_each (item, value) {
        char name[24];
        if (item->type < MC_VALUE_INTEGER || item->type > MC_VALUE_NUMBER ||
            (value->type == MC_VALUE_OBJECT &&
             !mc_str_equal(item->name,
                           (mc_str){name, (size_t)g_snprintf(name, sizeof name, "%zu", index++)})))
            return false;
    }
    return true;
}

/* Node writes a Buffer as the list of its bytes. Unknown unless those are a text or a wrapping. */
static mc_str bytes_listed(const mc_leaves *w, mc_str floats)
{
    size_t count = floats.len / sizeof(float);
    char *bytes = mc_arena_alloc(w->arena, count);
    for (size_t i = 0; i < count; i++) {
        float number = mc_get_float(floats.ptr + i * sizeof(float));
        if (!(number >= 0 && number <= UINT8_MAX) || number != (float)(uint8_t)number)
            return MC_STR_NONE;
        bytes[i] = (char)(uint8_t)number;
    }
    mc_str all = {bytes, count};
    mc_layer layer;
    return count >= MC_SHORTEST_BASE64 &&
                   (mc_is_printable(all) || (open_layer(w, all, &layer) && !layer.is_partial))
               ? all
               : MC_STR_NONE;
}

static void visit_numbers(mc_leaves *w, const mc_value *value, int layers)
{
    mc_value list = *value;
    list.type = list.type == MC_VALUE_OBJECT ? MC_VALUE_ARRAY : list.type;
    mc_str floats = mc_value_vector(&list, w->arena), bytes = bytes_listed(w, floats);
    uint64_t hash = mc_hash(floats);
    if (!bytes.ptr) {
        give(w, MC_LEAF_VECTOR, (mc_str){(const char *)&hash, sizeof hash});
        return;
    }
    bool was_encoded = w->is_encoded;
    w->is_encoded = true;
    visit_bytes(w, bytes, layers + 1);
    w->is_encoded = was_encoded;
}

static void visit(mc_leaves *w, const mc_value *value, int layers)
{
    if (value->type == MC_VALUE_BYTES && value->first) {
        visit(w, value->first, layers);
    } else if (value->type == MC_VALUE_STRING || value->type == MC_VALUE_BYTES) {
        visit_bytes(w, value->text, layers);
    } else if (is_vector(value)) {
        visit_numbers(w, value, layers);
    } else if (value->type < MC_VALUE_ARRAY) {
        give(w, MC_LEAF_DATA, mc_value_text(value, w->arena));
    } else {
        gsize outer = w->place->len;
        mc_value_each (child, value) {
            if (mc_cell_is_types(child))
                continue;
            mc_place_enter(w->place, value, child);
            give(w, MC_LEAF_NAME, child->name);
            visit(w, child, layers);
            g_string_truncate(w->place, outer);
        }
    }
}

mc_leaves *mc_leaves_new(mc_leaf_fn take, void *data)
{
    mc_leaves *leaves = g_new(mc_leaves, 1);
    *leaves = (mc_leaves){
        .place = g_string_new(NULL), .arena = mc_arena_new(), .take = take, .data = data};
    return leaves;
}

void mc_leaves_free(mc_leaves *leaves)
{
    if (!leaves)
        return;
    g_string_free(leaves->place, TRUE);
    mc_arena_free(leaves->arena);
    g_free(leaves);
}

static void start(mc_leaves *leaves, mc_str place)
{
    mc_str_append(g_string_truncate(leaves->place, 0), place);
    mc_arena_reset(leaves->arena);
    leaves->allowance = MC_EXPANSION_FLOOR;
}

void mc_leaves_of(mc_leaves *leaves, const mc_value *value, mc_str place)
{
    start(leaves, place);
    visit(leaves, value, 0);
}

void mc_leaves_of_row(mc_leaves *leaves, const mc_value *row, mc_str place)
{
    start(leaves, place);
    mc_value_each (cell, row) {
        if (cell->type == MC_VALUE_NULL || mc_cell_is_types(cell))
            continue;
        add_step(g_string_truncate(leaves->place, place.len), cell->name);
        visit(leaves, cell, 0);
    }
}

void mc_leaves_unread(mc_leaves *leaves, mc_str why, mc_str place)
{
    start(leaves, place);
    give(leaves, MC_LEAF_UNREAD, why);
}
