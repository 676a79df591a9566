#include "store/leaves/layer.h"
#include "format/json.h"
#include "format/jsonb.h"
#include "format/msgpack.h"
#include "format/pickle.h"
#include "format/wrapping.h"

static bool found_tree(mc_layer *layer, const char *kind, const mc_value *tree)
{
    *layer = (mc_layer){.kind = kind, .tree = tree};
    return tree;
}

static bool found_bytes(mc_layer *layer, const char *kind, mc_str bytes)
{
    *layer = (mc_layer){.kind = kind, .bytes = bytes};
    return bytes.ptr;
}

static bool open_text(mc_str text, mc_arena *arena, mc_layer *layer)
{
    mc_str trimmed = mc_str_trim(text);
    if (trimmed.len && strchr("{[\"", trimmed.ptr[0]))
        return found_tree(layer, "json", mc_json_parse(text, arena, NULL));
    return found_bytes(layer, "base64", mc_base64_unwrap(trimmed, arena)) ||
           found_bytes(layer, "url", mc_url_unwrap(trimmed, arena));
}

bool mc_layer_open(mc_str bytes, size_t most, mc_arena *arena, mc_layer *layer)
{
    if (!bytes.len)
        return false;
    g_autoptr(GString) unpacked = g_string_new(NULL);
    mc_unpack_result result = mc_unpack(bytes, most, unpacked);
    if (result != MC_UNPACK_NONE) {
        found_bytes(layer, "compressed", mc_arena_copy(arena, mc_str_of_string(unpacked)));
        layer->is_partial = result == MC_UNPACK_PART;
        return true;
    }
    /* Short texts are JSONB by chance; anything longer starts with a byte beyond ASCII. */
    if (bytes.ptr[0] & 0x80 && found_tree(layer, "jsonb", mc_jsonb_parse(bytes, arena)))
        return true;
    if (strchr("\x80(V}]c", bytes.ptr[0]) && bytes.ptr[bytes.len - 1] == '.' &&
        found_tree(layer, "pickle", mc_pickle_parse(bytes, arena, NULL)))
        return true;
    if (g_utf8_validate_len(bytes.ptr, bytes.len, NULL))
        return open_text(bytes, arena, layer);
    return found_tree(layer, "msgpack", mc_msgpack_parse(bytes, arena, NULL));
}
