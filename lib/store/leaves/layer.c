#include "store/leaves/layer.h"
#include "format/bson.h"
#include "format/cbor.h"
#include "format/compressed.h"
#include "format/json.h"
#include "format/jsonb.h"
#include "format/msgpack.h"
#include "format/pickle.h"
#include "format/splice.h"
#include "format/sql_array.h"
#include "store/prose.h"

/* A digest of up to this size may be msgpack or CBOR by chance. */
enum { LONGEST_DIGEST = 64, TELLING_TEXT = 8 };

/* It has one way to be written, or none. */
typedef struct mc_wrapping {
    const char *kind;
    bool (*wrap)(mc_str old, mc_str bytes, GString *out);
    const mc_tree_format *format;
    bool (*edit)(mc_str old, const mc_value *root, GHashTable *edits, GString *out);
    bool is_text; /* white space around it is no part of it */
} wrapping;

static bool wrap_sql_array(mc_str old G_GNUC_UNUSED, mc_str json, GString *out)
{
    return mc_sql_array_from_json(json, out);
}

static const wrapping BASE64 = {"base64", .wrap = mc_base64_wrap, .is_text = true},
                      SIGNED = {.kind = "signed base64"},
                      HEX = {"hex", .wrap = mc_hex_wrap, .is_text = true},
                      URL = {"url", .wrap = mc_url_wrap, .is_text = true},
                      UTF16 = {"UTF-16", .wrap = mc_utf16_wrap},
                      COMPRESSED = {"compressed", .wrap = mc_pack_like},
                      SQL_ARRAY = {"SQL array", .wrap = wrap_sql_array},
                      JSON = {"json", .edit = mc_json_edit},
                      JSONB = {"jsonb", .format = &mc_jsonb_format},
                      MSGPACK = {"msgpack", .format = &mc_msgpack_format},
                      CBOR = {"CBOR", .format = &mc_cbor_format},
                      BSON = {"BSON", .format = &mc_bson_format},
                      PICKLE = {"pickle", .edit = mc_pickle_edit_all},
                      TEXT_PICKLE = {.kind = "text pickle"};

static bool found(mc_layer *layer, const wrapping *w, const mc_value *tree, mc_str bytes)
{
    *layer = (mc_layer){.kind = w->kind,
                        .tree = tree,
                        .bytes = bytes,
                        .is_plain = w == &JSON || w == &SQL_ARRAY,
                        .is_fixed = w == &PICKLE,
                        .wrapping = w};
    return tree || bytes.ptr;
}

static bool found_tree(mc_layer *layer, const wrapping *w, const mc_value *tree)
{
    return found(layer, w, tree, MC_STR_NONE);
}

static bool shows_text(const mc_value *value)
{
    mc_value_each (child, value) {
        bool is_named = mc_str_end(child->name) == child->raw.ptr && mc_is_printable(child->name);
        if ((is_named && (child->name.len > 2 || !child->text.len)) || shows_text(child))
            return true;
    }
    return value->text.len >= TELLING_TEXT &&
           (mc_is_printable(value->text) || mc_may_be_packed(value->text));
}

/* For the formats that have no signature, and in which most bytes start something. */
static bool found_likely(mc_layer *layer, const wrapping *w, const mc_value *tree)
{
    return tree && (tree->raw.len > LONGEST_DIGEST || shows_text(tree)) &&
           found_tree(layer, w, tree);
}

/* A lone string of msgpack or CBOR can be UTF-8, length and all; and a text can start with what
 * happens to be its length, as "xylophone" or a word of Arabic. */
static bool may_be_lone_string(mc_str text)
{
    if (text.len <= MC_SHORTEST_BASE64)
        return false;
    char second = text.ptr[1], third = text.ptr[2];
    switch (text.ptr[0]) {
    case 'x':
        return !g_ascii_islower(second) || g_ascii_isupper(third);
    case 'X':
        return !g_ascii_isalpha(second) && second != ' ';
    case '\xd9':
        return third != '\xd8' && third != '\xd9' && third != ' ';
    default:
        return (text.ptr[0] == 'y' || text.ptr[0] == 'Y') && (uint8_t)second < ' ';
    }
}

/* Short texts are JSONB by chance; anything longer starts with a byte beyond ASCII. A lone string
 * or bytes of msgpack can be the very bytes of a raw text or a number of JSONB, which is rarer. */
static const mc_value *jsonb_of(mc_str bytes, mc_arena *arena)
{
    const mc_value *tree =
        bytes.ptr[0] & 0x80 && bytes.ptr[0] != '\xda' ? mc_jsonb_parse(bytes, arena) : NULL;
    return mc_value_is(tree, MC_VALUE_NUMBER) ? NULL : tree;
}

/* All but compression. */
static bool open_binary(mc_str bytes, bool is_utf8, mc_arena *arena, mc_layer *layer)
{
    if (found_likely(layer, &JSONB, jsonb_of(bytes, arena)))
        return true;
    if (bytes.ptr[bytes.len - 1] == '.' && bytes.ptr[0] && strchr("\x80(V}]c", bytes.ptr[0]) &&
        (found_tree(layer, &PICKLE, mc_pickle_parse(bytes, arena, NULL)) ||
         found_tree(layer, &TEXT_PICKLE, mc_pickle_text_strings(bytes, arena))))
        return true;
    if (is_utf8 && !may_be_lone_string(bytes))
        return false;
    return found_tree(layer, &BSON, mc_bson_parse(bytes, arena)) ||
           found_likely(layer, &MSGPACK, mc_msgpack_tree(bytes, arena, NULL)) ||
           found_likely(layer, &CBOR, mc_cbor_parse(bytes, arena)) ||
           found(layer, &UTF16, NULL, mc_utf16_unwrap(bytes, arena));
}

static bool found_known(mc_layer *layer, const wrapping *w, mc_str bytes, mc_arena *arena)
{
    if (!bytes.len)
        return false;
    bool is_utf8 = g_utf8_validate_len(bytes.ptr, bytes.len, NULL);
    g_autoptr(GString) start = g_string_new(NULL);
    /* One long decimal number in twenty is UTF-8 as hex. */
    return ((w == &HEX ? mc_is_printable(bytes) : is_utf8) ||
            mc_unpack(bytes, MC_SHORTEST_BASE64, start) != MC_UNPACK_NONE ||
            open_binary(bytes, is_utf8, arena, layer)) &&
           found(layer, w, NULL, bytes);
}

static bool open_text(mc_str text, mc_arena *arena, mc_layer *layer)
{
    mc_str trimmed = mc_str_trim(text);
    if (trimmed.len && strchr("{[\"", trimmed.ptr[0]))
        return found_tree(layer, &JSON, mc_json_parse(text, arena, NULL)) ||
               (memchr(text.ptr, '"', text.len) &&
                found(layer, &SQL_ARRAY, NULL, mc_sql_array_to_json(text, false, arena)));
    if (!mc_layer_may_be_encoded(trimmed))
        return false;
    bool is_signed = memchr(trimmed.ptr, ':', trimmed.len);
    return found_known(layer, &HEX, mc_hex_unwrap(trimmed, arena), arena) ||
           found_known(layer, is_signed ? &SIGNED : &BASE64, mc_base64_unwrap(trimmed, arena),
                       arena) ||
           found(layer, &URL, NULL, mc_url_unwrap(trimmed, arena));
}

static bool open_packed(mc_str bytes, size_t most, mc_arena *arena, mc_layer *layer)
{
    g_autoptr(GString) unpacked = g_string_new(NULL);
    mc_unpack_result result = mc_unpack(bytes, most, unpacked);
    if (result == MC_UNPACK_NONE)
        return false;
    found(layer, &COMPRESSED, NULL, mc_arena_copy(arena, mc_str_of_string(unpacked)));
    layer->is_partial = result == MC_UNPACK_PART;
    return true;
}

static bool is_printable_ascii(mc_str text)
{
    const uint64_t ones = UINT64_MAX / UINT8_MAX;
    uint64_t faults = 0, word;
    size_t at = 0;
    for (; at + sizeof word <= text.len; at += sizeof word) {
        memcpy(&word, text.ptr + at, sizeof word);
        faults |= word | (word - ones * ' ');
    }
    for (; at < text.len; at++)
        faults |= (uint8_t)text.ptr[at] | (uint8_t)(text.ptr[at] - ' ');
    return !(faults & ones * 0x80);
}

/* "V" and "c" may open a pickle. */
bool mc_layer_is_plain(mc_str text)
{
    return text.len && g_ascii_isalnum(text.ptr[0]) && text.ptr[0] != 'V' &&
           (text.ptr[0] != 'c' || mc_str_end(text)[-1] != '.') && is_printable_ascii(text) &&
           !may_be_lone_string(text) && !mc_may_be_packed(text) &&
           !mc_layer_may_be_encoded(mc_str_trim(text));
}

bool mc_layer_open(mc_str bytes, size_t most, mc_arena *arena, mc_layer *layer)
{
    if (!bytes.len)
        return false;
    if (mc_may_be_packed(bytes) && open_packed(bytes, most, arena, layer))
        return true;
    bool is_utf8 = g_utf8_validate_len(bytes.ptr, bytes.len, NULL);
    if (open_binary(bytes, is_utf8, arena, layer))
        return true;
    /* JSON is read even where a string of it is not UTF-8. */
    return (is_utf8 || bytes.ptr[0] == '{' || bytes.ptr[0] == '[') &&
           open_text(bytes, arena, layer);
}

mc_str mc_layer_close(const mc_layer *layer, mc_str old, mc_str bytes, mc_arena *arena)
{
    const wrapping *w = layer->wrapping;
    mc_str wrapped = w->is_text ? mc_str_trim(old) : old;
    g_autoptr(GString) out = g_string_new_len(old.ptr, wrapped.ptr - old.ptr);
    if (layer->is_partial || !w->wrap || !w->wrap(wrapped, bytes, out))
        return MC_STR_NONE;
    mc_str_append(out, mc_str_between(mc_str_end(wrapped), mc_str_end(old)));
    return mc_arena_copy(arena, mc_str_of_string(out));
}

mc_str mc_layer_close_tree(const mc_layer *layer, mc_str old, GHashTable *edits, mc_arena *arena)
{
    const wrapping *w = layer->wrapping;
    g_autoptr(GString) out = g_string_new(NULL);
    bool done = w->format ? mc_tree_write(out, w->format, layer->tree, edits)
                          : w->edit && w->edit(old, layer->tree, edits, out);
    return done ? mc_arena_copy(arena, mc_str_of_string(out)) : MC_STR_NONE;
}
