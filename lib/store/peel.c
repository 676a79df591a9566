#include "store/peel.h"
#include "base/limits.h"
#include "format/json.h"
#include "format/jsonb.h"
#include "format/msgpack.h"
#include "format/pickle.h"
#include "store/blob.h"
#include "store/prose.h"

typedef struct {
    mc_arena *scratch;
    GString *prose;
    size_t allowance; /* of bytes to look at, over all layers */
    bool is_partial;
} peeling;

static bool peel_bytes(peeling *p, mc_str bytes, int layer);

static void add_prose(peeling *p, mc_str text)
{
    if (mc_prose_words(text) >= MC_OTHER_WORDS)
        mc_str_append(p->prose->len ? g_string_append_c(p->prose, '\n') : p->prose, text);
}

static bool spend(peeling *p, size_t size, int layer)
{
    bool allowed = size <= p->allowance && layer <= MC_MAX_LAYERS;
    p->allowance -= allowed ? size : 0;
    p->is_partial |= !allowed;
    return allowed;
}

static void peel_tree(peeling *p, const mc_value *value, int layer)
{
    if (spend(p, value->name.len, layer) && mc_is_sentence(value->name) &&
        g_utf8_validate_len(value->name.ptr, value->name.len, NULL))
        add_prose(p, value->name);
    size_t before = p->prose->len;
    if (!value->first && (value->type == MC_VALUE_STRING || value->type == MC_VALUE_BYTES))
        peel_bytes(p, value->text, layer);
    /* A string of JSON is text even with a NUL or half a surrogate pair in it. */
    if (value->key && value->type == MC_VALUE_STRING && p->prose->len == before &&
        !g_utf8_validate_len(value->text.ptr, value->text.len, NULL))
        add_prose(p, value->text);
    mc_value_each (child, value)
        peel_tree(p, child, layer);
}

static void peel_text(peeling *p, mc_str text, int layer)
{
    mc_str trimmed = mc_str_trim(text), bytes = mc_base64_unwrap(trimmed, p->scratch);
    bytes = bytes.ptr ? bytes : mc_url_unwrap(trimmed, p->scratch);
    bool may_be_json = layer && trimmed.len && strchr("{[\"", trimmed.ptr[0]);
    const mc_value *json = may_be_json ? mc_json_parse(text, p->scratch, NULL) : NULL;
    size_t before = p->prose->len;
    /* Base64 of unknown bytes is a token or a key, and so is not opaque. */
    if (bytes.ptr)
        peel_bytes(p, bytes, layer + 1);
    if (json)
        peel_tree(p, json, layer + 1);
    else if (layer && p->prose->len == before)
        add_prose(p, text);
}

/* A pickle of protocol 0 has each string on a line, after the opcode V, and then its number. */
static bool peel_text_pickle(peeling *p, mc_str bytes)
{
    size_t before = p->prose->len;
    for (mc_str line; mc_str_next(&bytes, '\n', &line);) {
        while (line.len && line.ptr[0] && strchr("(abdlstR", line.ptr[0]))
            line = mc_str_skip(line, 1);
        if (line.len && line.ptr[0] == 'V' && mc_str_has_prefix(bytes, MC_STR("p")))
            add_prose(p, mc_str_skip(line, 1));
    }
    return p->prose->len > before;
}

/* Returns whether they are opaque. */
static bool peel_bytes(peeling *p, mc_str bytes, int layer)
{
    if (!bytes.len || !spend(p, bytes.len, layer))
        return false;
    g_autoptr(GString) unpacked = g_string_new(NULL);
    mc_unpack_result result = mc_unpack(bytes, MIN(p->allowance, MC_MAX_RECORD_SIZE), unpacked);
    if (result != MC_UNPACK_NONE) {
        p->is_partial |= result == MC_UNPACK_PART;
        bool opaque = peel_bytes(p, mc_str_of_string(unpacked), layer + 1);
        /* What was unpacked in vain counts too. */
        p->allowance -= result == MC_UNPACK_PART ? MIN(p->allowance, unpacked->len) : 0;
        return opaque;
    }
    p->allowance -= MIN(p->allowance, unpacked->len);

    bool is_text = g_utf8_validate_len(bytes.ptr, bytes.len, NULL);
    /* Short texts are JSONB by chance; anything longer starts with a byte beyond ASCII. */
    const mc_value *tree = bytes.ptr[0] & 0x80 ? mc_jsonb_parse(bytes, p->scratch) : NULL;
    if (!tree && strchr("(V}]c", bytes.ptr[0]) && bytes.ptr[bytes.len - 1] == '.') {
        tree = mc_pickle_parse(bytes, p->scratch, NULL);
        if (!tree && peel_text_pickle(p, bytes))
            return false;
    }
    if (!tree && is_text) {
        peel_text(p, bytes, layer);
        return false;
    }
    if (!tree)
        tree = bytes.ptr[0] == '\x80' ? mc_pickle_parse(bytes, p->scratch, NULL)
                                      : mc_msgpack_parse(bytes, p->scratch, NULL);
    if (!tree)
        return mc_blob_is_opaque(bytes) && !mc_blob_is_wordless(bytes);
    if (!tree->first)
        return peel_bytes(p, tree->text, layer + 1);
    peel_tree(p, tree, layer + 1);
    return false;
}

mc_peeled mc_peel(const mc_value *value, mc_arena *arena)
{
    g_autoptr(mc_arena) scratch = mc_arena_new();
    g_autoptr(GString) prose = g_string_new(NULL);
    peeling p = {.scratch = scratch,
                 .prose = prose,
                 .allowance = CLAMP(value->text.len * MC_MAX_EXPANSION, MC_VALUE_EXPANSION_FLOOR,
                                    MC_EXPANSION_FLOOR)};
    bool opaque = peel_bytes(&p, value->text, 0);
    return (mc_peeled){.prose =
                           prose->len ? mc_arena_copy(arena, mc_str_of_string(prose)) : MC_STR_NONE,
                       .is_partial = p.is_partial,
                       .is_opaque = opaque};
}
