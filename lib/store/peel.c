#include "store/peel.h"
#include "base/limits.h"
#include "store/blob.h"
#include "store/leaves/readings.h"
#include "store/prose.h"

typedef struct {
    mc_arena *scratch;
    GString *prose;
    size_t allowance; /* of bytes to look at, over all layers */
    bool is_partial, is_sealed;
    mc_str name; /* of the member being looked at */
} peeling;

typedef struct {
    int layers;
    bool is_hidden; /* one of them cannot be read as it stands */
} depth;

static bool peel_bytes(peeling *p, mc_str bytes, depth at);

static void add_prose(peeling *p, mc_str text, depth at)
{
    if (at.is_hidden && mc_prose_words(text) >= MC_OTHER_WORDS)
        mc_str_append(p->prose->len ? g_string_append_c(p->prose, '\n') : p->prose, text);
}

static bool spend(peeling *p, size_t size, int layer)
{
    bool allowed = size <= p->allowance && layer <= MC_MAX_LAYERS;
    p->allowance -= allowed ? size : 0;
    p->is_partial |= !allowed;
    return allowed;
}

static void peel_tree(peeling *p, const mc_value *value, depth at, bool is_json)
{
    if (spend(p, value->name.len, at.layers) && mc_is_sentence(value->name) &&
        g_utf8_validate_len(value->name.ptr, value->name.len, NULL))
        add_prose(p, value->name, at);
    size_t before = p->prose->len;
    p->name = value->name.len ? value->name : p->name;
    if (!value->first && (value->type == MC_VALUE_STRING || value->type == MC_VALUE_BYTES))
        peel_bytes(p, value->text, at);
    /* A string of JSON is text even with a NUL or half a surrogate pair in it. */
    if (is_json && value->type == MC_VALUE_STRING && p->prose->len == before &&
        !g_utf8_validate_len(value->text.ptr, value->text.len, NULL))
        add_prose(p, value->text, at);
    mc_value_each (child, value)
        peel_tree(p, child, at, is_json);
}

static bool is_sealed(const peeling *p, mc_str bytes)
{
    mc_str within = mc_blob_within(bytes, p->scratch);
    mc_value cell = {.name = p->name, .text = within.ptr ? within : bytes};
    return mc_blob_is_opaque(cell.text) && !mc_blob_is_wordless(cell.text) &&
           !mc_blob_is_explained(&cell, MC_STR(""));
}

/* Returns whether they are opaque. */
static bool peel_bytes(peeling *p, mc_str bytes, depth at)
{
    mc_layer layer;
    if (!bytes.len || !spend(p, bytes.len, at.layers))
        return false;
    if (!mc_layer_open(bytes, MIN(p->allowance, MC_MAX_RECORD_SIZE), p->scratch, &layer)) {
        if (g_utf8_validate_len(bytes.ptr, bytes.len, NULL))
            add_prose(p, bytes, at);
        p->is_sealed = p->is_sealed || is_sealed(p, bytes);
        return mc_blob_is_opaque(bytes) && !mc_blob_is_wordless(bytes);
    }
    depth inner = {at.layers + 1, at.is_hidden || !layer.is_plain};
    if (layer.tree && (layer.tree->first || layer.is_plain)) {
        peel_tree(p, layer.tree, inner, layer.is_plain);
        return false;
    }
    bool opaque = peel_bytes(p, layer.tree ? layer.tree->text : layer.bytes, inner);
    p->is_partial |= layer.is_partial;
    /* What was unpacked in vain counts too. */
    p->allowance -= layer.is_partial ? MIN(p->allowance, layer.bytes.len) : 0;
    return opaque && !g_utf8_validate_len(bytes.ptr, bytes.len, NULL);
}

size_t mc_peel_allowance(size_t size)
{
    return CLAMP(size * MC_MAX_EXPANSION, MC_VALUE_EXPANSION_FLOOR, MC_EXPANSION_FLOOR);
}

mc_peeled mc_peel(const mc_value *value, mc_arena *arena)
{
    g_autoptr(mc_arena) scratch = mc_arena_new();
    g_autoptr(GString) prose = g_string_new(NULL);
    peeling p = {.scratch = scratch,
                 .prose = prose,
                 .allowance = mc_peel_allowance(value->text.len),
                 .name = value->name};
    bool opaque = peel_bytes(&p, value->text, (depth){0});
    return (mc_peeled){.prose =
                           prose->len ? mc_arena_copy(arena, mc_str_of_string(prose)) : MC_STR_NONE,
                       .is_partial = p.is_partial,
                       .is_opaque = opaque,
                       .is_sealed = p.is_sealed};
}

mc_str mc_peel_within(mc_str text, mc_arena *arena)
{
    g_autoptr(GString) prose = NULL;
    mc_value whole = {.type = MC_VALUE_STRING, .text = text};
    mc_str found = mc_peel_prose(&whole, arena);
    if (found.len)
        return found;
    for (mc_str run; (run = mc_next_encoded_run(&text)).len;) {
        found = mc_peel_prose(&(mc_value){.type = MC_VALUE_STRING, .text = run}, arena);
        if (found.len)
            prose =
                mc_str_append(prose ? g_string_append_c(prose, '\n') : g_string_new(NULL), found);
    }
    return prose ? mc_arena_copy(arena, mc_str_of_string(prose)) : MC_STR_NONE;
}
