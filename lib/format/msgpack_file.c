#include "format/bytes.h"
#include "format/msgpack.h"
#include "format/tree_file.h"

/* The second letter of a record's lead. */
enum { BARE = '-', BIG_ENDIAN_32 = 'B', LITTLE_ENDIAN_32 = 'L', VARINT = 'V' };
/* Bare comes last: a length of 130 as a varint also opens a map of two, which the records fill. */
static const char *const leads[] = {"dB", "dL", "dV", "d-"};

#define ITEM "l"
#define MEMBER "m"

static uint64_t take_length(mc_cursor *in, char framing)
{
    if (framing != VARINT)
        return framing == BIG_ENDIAN_32 ? mc_take_be(in, 4) : mc_take_le(in, 4);
    uint64_t length = 0, byte = 0x80;
    for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7) {
        byte = mc_take_le(in, 1);
        length |= (byte & 0x7f) << shift;
    }
    return length;
}

static void append_length(GString *out, char framing, uint64_t length)
{
    if (framing == BIG_ENDIAN_32)
        mc_append_be(out, length, 4);
    if (framing == LITTLE_ENDIAN_32)
        mc_append_le(out, length, 4);
    for (bool more = framing == VARINT; more; length >>= 7) {
        more = length > 0x7f;
        g_string_append_c(out, (char)((length & 0x7f) | (more ? 0x80 : 0)));
    }
}

/* Most bytes are a value of some kind, so a record must start as a list, map, string or extension
 * does. */
static bool opens_record(mc_str bytes)
{
    uint8_t code = bytes.len ? (uint8_t)*bytes.ptr : 0;
    return (code >= 0x80 && code < 0xc0) || (code >= 0xc7 && code <= 0xc9) ||
           (code >= 0xd9 && code <= 0xdf);
}

bool mc_msgpack_may_be_file(mc_str head, uint64_t size)
{
    for (size_t i = 0; leads[i][1] != BARE; i++) {
        mc_cursor in = {.rest = head};
        if (take_length(&in, leads[i][1]) < size && !in.failed && opens_record(in.rest))
            return true;
    }
    return opens_record(head);
}

/* Takes one whole record off `rest`, and gives it without its length; unknown if there is none. */
static mc_str take_record(mc_str *rest, char framing, mc_arena *scratch)
{
    mc_cursor in = {.rest = *rest};
    mc_str body = framing == BARE ? *rest : mc_take(&in, take_length(&in, framing)), left = body;
    mc_arena_reset(scratch);
    if (in.failed || !opens_record(body) || !mc_msgpack_take(&left, scratch, NULL) ||
        (framing != BARE && left.len))
        return MC_STR_NONE;
    *rest = mc_str_between(left.ptr, mc_str_end(*rest));
    return mc_str_between(body.ptr, left.ptr);
}

/* The one with which most of the file can be read. */
static const char *find_framing(mc_str text, mc_arena *scratch)
{
    const char *best = NULL;
    size_t least = text.len;
    for (size_t i = 0; i < G_N_ELEMENTS(leads) && least; i++) {
        mc_str rest = text;
        while (take_record(&rest, leads[i][1], scratch).ptr)
            continue;
        best = rest.len < least ? leads[i] : best;
        least = MIN(least, rest.len);
    }
    return text.len ? best : "d-";
}

/* A timestamp is read as its date, and bytes that are text as a string. */
static const mc_value *interpret(const mc_value *parsed, mc_arena *arena)
{
    mc_value *value = (mc_value *)parsed;
    if (mc_value_is(value, MC_VALUE_BYTES) && value->integer == MC_MSGPACK_EXT(-1)) {
        const mc_value *date = mc_msgpack_parse(value->raw, arena, NULL);
        value->type = date->type;
        value->text = date->text;
        value->first = NULL;
    } else if (mc_value_is(value, MC_VALUE_BYTES) && !value->integer &&
               g_utf8_validate_len(value->text.ptr, value->text.len, NULL)) {
        value->type = MC_VALUE_STRING;
    }
    mc_value_each (child, value)
        interpret(child, arena);
    return value;
}

static const mc_value *parse(mc_str text, mc_arena *arena, GError **damage)
{
    g_autoptr(mc_arena) scratch = mc_arena_new();
    const char *lead = find_framing(text, scratch);
    mc_value *root = mc_value_new(arena, MC_VALUE_ARRAY);
    root->raw = text;
    root->text = mc_str_of(lead);
    mc_str rest = text;
    for (mc_str body; lead && (body = take_record(&rest, lead[1], scratch)).ptr;) {
        const mc_value *record = interpret(mc_msgpack_tree(body, arena, NULL), arena);
        if (!record) {
            rest = mc_str_between(body.ptr, mc_str_end(text));
            break;
        }
        mc_value_add(root, MC_STR_NONE, (mc_value *)record);
    }
    if (rest.len)
        mc_fail(damage, MC_ERROR_CORRUPT, "the msgpack is damaged or cut short from offset %zu",
                text.len - rest.len);
    return lead ? root : NULL;
}

static mc_str lead_of(const mc_value *root, const mc_value *value, bool is_top)
{
    return is_top ? root->text : value->key == value->raw.ptr ? MC_STR(ITEM) : MC_STR(MEMBER);
}

static const mc_value *parse_part(mc_str lead, mc_str *bytes, mc_arena *arena)
{
    char *whole = mc_arena_alloc(arena, bytes->len + 1);
    whole[0] = mc_str_is(lead, MEMBER) ? '\x81' : '\x91';
    bytes->ptr = memcpy(whole + 1, bytes->ptr, bytes->len);
    return interpret(mc_value_first(mc_msgpack_tree((mc_str){whole, bytes->len + 1}, arena, NULL)),
                     arena);
}

static void join_records(const mc_value *root, const GArray *parts, GString *out)
{
    const char *reached = root->raw.ptr;
    for (guint i = 0; i < parts->len; i++) {
        const mc_tree_part *part = &g_array_index(parts, mc_tree_part, i);
        /* A file that has lost all its records no longer shows its framing. */
        mc_str lead = root->first || part->lead.len < 2 ? root->text : part->lead;
        if (part->old && part->bytes.len == part->old->raw.len)
            mc_str_append(out, mc_str_between(reached, part->old->raw.ptr));
        else if (part->bytes.ptr)
            append_length(out, lead.ptr[1], part->bytes.len);
        mc_str_append(out, part->bytes);
        reached = part->old ? mc_str_end(part->old->raw) : reached;
    }
    mc_str_append(out, mc_str_between(reached, mc_str_end(root->raw)));
}

static void join(const mc_value *root, const mc_value *parent, const GArray *parts, GString *out)
{
    if (parent == root) {
        join_records(root, parts, out);
        return;
    }
    g_autoptr(GString) children = g_string_new(NULL);
    size_t count = 0;
    for (guint i = 0; i < parts->len; i++) {
        mc_str bytes = g_array_index(parts, mc_tree_part, i).bytes;
        mc_str_append(children, bytes);
        count += bytes.ptr != NULL;
    }
    mc_str_append(out, mc_str_between(parent->key ?: parent->raw.ptr, parent->raw.ptr));
    mc_msgpack_format.put_container(out, parent, count, mc_str_of_string(children));
}

static void edit(mc_str bytes, const mc_value *part, GHashTable *edits, GString *out)
{
    /* Each is written with the type that it had. */
    GHashTableIter each;
    g_hash_table_iter_init(&each, edits);
    for (mc_value *node; g_hash_table_iter_next(&each, (void **)&node, NULL);) {
        uint8_t code = (uint8_t)*node->raw.ptr;
        node->type = code >= 0xc4 && code <= 0xc6 ? MC_VALUE_BYTES : node->type;
    }
    mc_str_append(out, mc_str_between(bytes.ptr, part->raw.ptr));
    mc_tree_write(out, &mc_msgpack_format, part, edits);
}

const mc_tree_syntax mc_msgpack_syntax = {
    .parse = parse, .lead_of = lead_of, .parse_part = parse_part, .join = join, .edit = edit};
