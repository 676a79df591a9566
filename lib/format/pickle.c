#include "format/pickle.h"

#include "base/limits.h"
#include "format/pickle_ops.h"

enum { FLOAT_SIZE = 9, SHORTEST_VECTOR = 8 };

typedef struct {
    mc_value *value; /* NULL for a mark */
    unsigned depth;
} slot;

typedef struct {
    slot *slots;
    size_t len, capacity;
} slot_list;

typedef struct {
    mc_cursor in;
    mc_arena *arena;
    slot_list stack, memo;
    /* A few bytes can ask for copies of copies, so these say how much more we will make. */
    size_t spare_nodes, spare_bytes;
    const char *limit; /* the one that was passed */
} machine;

static void append_slot(machine *m, slot_list *list, slot item)
{
    if (list->len == list->capacity) {
        list->capacity = MAX(64, 2 * list->capacity);
        slot *grown = mc_arena_alloc(m->arena, list->capacity * sizeof *grown);
        list->slots = list->len ? memcpy(grown, list->slots, list->len * sizeof *grown) : grown;
    }
    list->slots[list->len++] = item;
}

static mc_value *push(machine *m, mc_value_type type)
{
    mc_value *value = mc_value_new(m->arena, type);
    append_slot(m, &m->stack, (slot){value, 1});
    return value;
}

/* The first of the top `count` slots, if they are all values. */
static slot *top(machine *m, size_t count)
{
    if (m->stack.len < count)
        return NULL;
    slot *first = &m->stack.slots[m->stack.len - count];
    for (size_t i = 0; i < count; i++) {
        if (!first[i].value)
            return NULL;
    }
    return first;
}

/* Takes the last mark out of the stack, and counts the values that were above it. */
static bool unmark(machine *m, size_t *count)
{
    size_t above = m->stack.len;
    while (above && m->stack.slots[above - 1].value)
        above--;
    if (!above)
        return false;
    *count = m->stack.len-- - above;
    memmove(&m->stack.slots[above - 1], &m->stack.slots[above], *count * sizeof(slot));
    return true;
}

static bool adopt(machine *m, slot *parent, mc_str name, slot child)
{
    mc_value_add(parent->value, name, child.value);
    parent->depth = MAX(parent->depth, child.depth + 1);
    if (parent->depth > MC_MAX_DEPTH)
        m->limit = "is nested too deeply";
    return !m->limit;
}

static slot copy_tree(machine *m, const mc_value *from)
{
    slot copy = {mc_value_new(m->arena, from->type), 1};
    size_t bytes = from->name.len + from->text.len;
    if (!m->spare_nodes || m->spare_bytes < bytes) {
        m->limit = "repeats its values too often";
        return copy;
    }
    m->spare_nodes--;
    m->spare_bytes -= bytes;
    if (!from->first)
        *copy.value = *from;
    for (const mc_value *child = from->first; child && !m->limit; child = child->next)
        adopt(m, &copy, child->name, copy_tree(m, child));
    return copy;
}

static bool push_copy(machine *m, const mc_value *value)
{
    if (value)
        append_slot(m, &m->stack, copy_tree(m, value));
    return value && !m->limit;
}

static bool remember(machine *m, uint64_t index)
{
    /* Python numbers the memo in order, from 0 or, in version 2, from 1. */
    const slot *item = top(m, 1);
    if (!item || index > m->memo.len + 1)
        return false;
    while (m->memo.len <= index)
        append_slot(m, &m->memo, (slot){0});
    m->memo.slots[index] = *item;
    return true;
}

static bool is_vector(const mc_value *value)
{
    return mc_value_is(value, MC_VALUE_BYTES) && value->integer == MC_PICKLE_VECTOR;
}

static double big_endian_double(const char *bytes)
{
    uint64_t bits;
    double real;
    memcpy(&bits, bytes, sizeof bits);
    bits = GUINT64_FROM_BE(bits);
    memcpy(&real, &bits, sizeof real);
    return real;
}

/* Walks whole batches of MARK, BINFLOAT..., APPENDS. Returns the floats in them and where they
 * end, and with `out` also converts them. */
static size_t float_batches(mc_str code, char *out, const char **after)
{
    const char *at = code.ptr, *end = mc_str_end(code);
    size_t whole = 0, count = 0;
    for (*after = at; at < end && *at == MARK; *after = ++at, whole = count) {
        for (at++; end - at > FLOAT_SIZE && *at == BINFLOAT; at += FLOAT_SIZE, count++) {
            if (out)
                mc_put_float(out + count * sizeof(float), (float)big_endian_double(at + 1));
        }
        if (count == whole || at == end || *at != APPENDS)
            break;
    }
    return whole;
}

/* Embeddings are most of a store's bytes, and a node for each float would be most of our time. */
static bool pack_floats(machine *m, const instruction *mark)
{
    slot *list = top(m, 1);
    if (!list || list->value->type != MC_VALUE_ARRAY || list->value->count)
        return false;
    const char *after;
    size_t count =
        float_batches(mc_str_between(mark->raw.ptr, mc_str_end(m->in.rest)), NULL, &after);
    if (count < SHORTEST_VECTOR)
        return false;
    char *floats = mc_arena_alloc(m->arena, count * sizeof(float));
    float_batches(mc_str_between(mark->raw.ptr, after), floats, &after);
    *list->value = (mc_value){.type = MC_VALUE_BYTES,
                              .text = {floats, count * sizeof(float)},
                              .raw = mc_str_between(mark->raw.ptr, after),
                              .integer = MC_PICKLE_VECTOR};
    m->in.rest = mc_str_between(after, mc_str_end(m->in.rest));
    return true;
}

/* For a list that turns out to hold more than its first floats. */
static void unpack_floats(machine *m, slot *list)
{
    mc_str floats = list->value->text;
    *list->value = (mc_value){.type = MC_VALUE_ARRAY};
    for (size_t at = 0; at < floats.len; at += sizeof(float)) {
        slot item = {mc_value_new(m->arena, MC_VALUE_REAL), 1};
        item.value->real = mc_get_float(floats.ptr + at);
        adopt(m, list, MC_STR_NONE, item);
    }
}

/* Moves the top `count` values into the container below them. */
static bool fill(machine *m, size_t count, bool pairs)
{
    slot *parent = top(m, count + 1);
    if (!parent || (pairs && count % 2))
        return false;
    if (is_vector(parent->value))
        unpack_floats(m, parent);
    mc_value_type type = parent->value->type;
    if (type != MC_VALUE_OBJECT && (pairs || type != MC_VALUE_ARRAY))
        return false;
    for (size_t i = 1; i <= count; i++) {
        mc_str name = pairs ? mc_value_text(parent[i++].value, m->arena) : MC_STR_NONE;
        if (!adopt(m, parent, name.ptr || type == MC_VALUE_ARRAY ? name : MC_STR(""), parent[i]))
            return false;
    }
    m->stack.len -= count;
    return true;
}

static bool make_tuple(machine *m, size_t count)
{
    slot tuple = {mc_value_new(m->arena, MC_VALUE_ARRAY), 1};
    const slot *items = count ? top(m, count) : NULL;
    for (size_t i = 0; i < count; i++) {
        if (!items || !adopt(m, &tuple, MC_STR_NONE, items[i]))
            return false;
    }
    m->stack.len -= count;
    append_slot(m, &m->stack, tuple);
    return true;
}

/* Replaces a class and its `count` groups of arguments by an object. */
static bool make_instance(machine *m, size_t count)
{
    slot *call = top(m, count + 1);
    if (!call)
        return false;
    *call = (slot){mc_value_new(m->arena, MC_VALUE_OBJECT), 1};
    m->stack.len -= count;
    for (size_t i = 1; i <= count; i++) {
        if (call[i].value->count &&
            !adopt(m, call, i == 1 ? MC_STR("args") : MC_STR("kwargs"), call[i]))
            return false;
    }
    return true;
}

static bool set_state(machine *m)
{
    slot *instance = top(m, 2);
    if (!instance || instance->value->type != MC_VALUE_OBJECT)
        return false;
    slot state = instance[1];
    m->stack.len--;
    if (state.value->type != MC_VALUE_OBJECT)
        return adopt(m, instance, MC_STR("state"), state);
    /* The members are moved, so the memo must not lead to them through their old parent. */
    mc_value *member = state.value->first;
    *state.value = (mc_value){.type = MC_VALUE_OBJECT};
    for (mc_value *next; member; member = next) {
        next = member->next;
        if (!adopt(m, instance, member->name, (slot){member, state.depth - 1}))
            return false;
    }
    return true;
}

static bool push_text(machine *m, mc_value_type type, const instruction *op)
{
    mc_value *value = push(m, type);
    value->text = op->bytes;
    value->raw = op->raw;
    return true;
}

static bool push_integer(machine *m, mc_value_type type, int64_t integer)
{
    push(m, type)->integer = integer;
    return true;
}

static bool push_long(machine *m, const instruction *op)
{
    mc_cursor digits = {.rest = op->bytes};
    if (op->bytes.len > sizeof(int64_t))
        return push_text(m, MC_VALUE_BYTES, op);
    return push_integer(m, MC_VALUE_INTEGER, mc_take_signed_le(&digits, op->bytes.len));
}

static bool drop(machine *m, size_t count)
{
    if (m->stack.len < count)
        return false;
    m->stack.len -= count;
    return true;
}

static bool push_plain(machine *m, const instruction *op)
{
    switch (op->code) {
    case NONE:
    case GLOBAL:
        return push(m, MC_VALUE_NULL);
    case STACK_GLOBAL:
        return top(m, 2) && drop(m, 2) && push(m, MC_VALUE_NULL);
    case NEWTRUE:
    case NEWFALSE:
        return push_integer(m, MC_VALUE_BOOL, op->code == NEWTRUE);
    case BININT:
        return push_integer(m, MC_VALUE_INTEGER, (int32_t)op->number);
    case BININT1:
    case BININT2:
        return push_integer(m, MC_VALUE_INTEGER, (int64_t)op->number);
    case LONG1:
    case LONG4:
        return push_long(m, op);
    case BINFLOAT:
        push(m, MC_VALUE_REAL)->real = big_endian_double(op->raw.ptr + 1);
        return true;
    case SHORT_BINUNICODE:
    case BINUNICODE:
    case BINUNICODE8:
    case SHORT_BINSTRING:
    case BINSTRING:
        return push_text(m, MC_VALUE_STRING, op);
    case SHORT_BINBYTES:
    case BINBYTES:
    case BINBYTES8:
    case BYTEARRAY8:
        return push_text(m, MC_VALUE_BYTES, op);
    case EMPTY_LIST:
    case EMPTY_TUPLE:
    case EMPTY_SET:
        return push(m, MC_VALUE_ARRAY);
    case EMPTY_DICT:
        return push(m, MC_VALUE_OBJECT);
    default:
        return false;
    }
}

static bool step(machine *m, const instruction *op)
{
    size_t count;
    switch (op->code) {
    case PROTO:
    case FRAME:
        return true;
    case MARK:
        if (!pack_floats(m, op))
            append_slot(m, &m->stack, (slot){0});
        return true;
    case TUPLE1:
    case TUPLE2:
    case TUPLE3:
        return make_tuple(m, op->code - TUPLE1 + 1u);
    case TUPLE:
    case FROZENSET:
        return unmark(m, &count) && make_tuple(m, count);
    case APPEND:
        return fill(m, 1, false);
    case SETITEM:
        return fill(m, 2, true);
    case APPENDS:
    case ADDITEMS:
    case SETITEMS:
        return unmark(m, &count) && fill(m, count, op->code == SETITEMS);
    case REDUCE:
    case NEWOBJ:
    case NEWOBJ_EX:
        return make_instance(m, op->code == NEWOBJ_EX ? 2 : 1);
    case BUILD:
        return set_state(m);
    case MEMOIZE:
        return remember(m, m->memo.len);
    case BINPUT:
    case LONG_BINPUT:
        return remember(m, op->number);
    case BINGET:
    case LONG_BINGET:
        return op->number < m->memo.len && push_copy(m, m->memo.slots[op->number].value);
    case DUP:
        return top(m, 1) && push_copy(m, top(m, 1)->value);
    case POP:
        return drop(m, 1);
    case POP_MARK:
        return unmark(m, &count) && drop(m, count);
    default:
        return push_plain(m, op);
    }
}

mc_value *mc_pickle_parse(mc_str pickle, mc_arena *arena, GError **error)
{
    machine m = {
        .in = {.rest = pickle},
        .arena = arena,
        .spare_nodes = 4 * pickle.len,
        .spare_bytes = MC_MAX_EXPANSION * pickle.len,
    };
    instruction op;
    while (mc_pickle_decode(&m.in, &op) && step(&m, &op))
        continue;
    if (m.in.failed)
        mc_fail(error, MC_ERROR_CORRUPT, "the pickle is cut short");
    else if (m.limit)
        mc_fail(error, MC_ERROR_LIMIT, "the pickle %s", m.limit);
    else if (op.code != STOP || !top(&m, 1))
        mc_fail(error, MC_ERROR_CORRUPT, "the pickle is damaged at byte %td (opcode 0x%02x)",
                op.raw.ptr - pickle.ptr, op.code);
    else
        return top(&m, 1)->value;
    return NULL;
}

/* Each is on a line, after the opcode V, and the next line has its number. */
mc_value *mc_pickle_text_strings(mc_str pickle, mc_arena *arena)
{
    mc_value *strings = mc_value_new(arena, MC_VALUE_ARRAY);
    for (mc_str line; mc_str_next(&pickle, '\n', &line);) {
        while (line.len && line.ptr[0] && strchr("(abdlstR", line.ptr[0]))
            line = mc_str_skip(line, 1);
        if (line.len && line.ptr[0] == 'V' && pickle.len > 1 && pickle.ptr[0] == 'p' &&
            g_ascii_isdigit(pickle.ptr[1]))
            mc_value_add(strings, MC_STR_NONE, mc_value_new_string(arena, mc_str_skip(line, 1)));
    }
    return strings->first ? strings : NULL;
}

mc_str mc_pickle_vector(const mc_value *value, mc_arena *arena)
{
    return is_vector(value) ? value->text : mc_value_vector(value, arena);
}

/* Of the same type in Python as what `old` made. */
static void append_string(GString *out, opcode old, mc_str text)
{
    opcode code = old == SHORT_BINBYTES     ? BINBYTES
                  : old == SHORT_BINSTRING  ? BINSTRING
                  : old == SHORT_BINUNICODE ? BINUNICODE
                                            : old;
    g_string_append_c(out, (char)code);
    mc_append_le(out, text.len, mc_pickle_operand_width(code));
    mc_str_append(out, text);
}

static void append_floats(GString *out, mc_str floats)
{
    g_string_append_c(out, MARK);
    for (size_t at = 0; at + sizeof(float) <= floats.len; at += sizeof(float)) {
        double real = mc_get_float(floats.ptr + at);
        uint64_t bits;
        memcpy(&bits, &real, sizeof bits);
        mc_append_be(g_string_append_c(out, BINFLOAT), bits, sizeof bits);
    }
    g_string_append_c(out, APPENDS);
}

mc_str mc_pickle_replace(mc_str pickle, const mc_pickle_edit *edits, size_t count, mc_arena *arena,
                         GError **error)
{
    g_autoptr(GString) out = g_string_sized_new(pickle.len);
    mc_cursor in = {.rest = pickle};
    instruction op;
    while (mc_pickle_decode(&in, &op)) {
        size_t i = 0;
        while (i < count && edits[i].value->raw.ptr != op.raw.ptr)
            i++;
        if (i < count && is_vector(edits[i].value)) {
            append_floats(out, edits[i].text);
            mc_take(&in, edits[i].value->raw.len - op.raw.len);
        } else if (i < count) {
            append_string(out, op.code, edits[i].text);
        } else if (op.code != FRAME) {
            mc_str_append(out, op.raw);
        }
        if (op.code == STOP)
            return mc_arena_copy(arena, mc_str_of_string(mc_str_append(out, in.rest)));
    }
    mc_fail(error, MC_ERROR_CORRUPT, "the pickle is cut short");
    return MC_STR_NONE;
}

bool mc_pickle_edit_all(mc_str pickle, const mc_value *root G_GNUC_UNUSED, GHashTable *edits,
                        GString *out)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(mc_pickle_edit));
    GHashTableIter each;
    g_hash_table_iter_init(&each, edits);
    for (void *node, *data; g_hash_table_iter_next(&each, &node, &data);) {
        const mc_node_edit *edit = data;
        if (edit->name.ptr || edit->goes)
            return false;
        g_array_append_vals(list, &(mc_pickle_edit){node, edit->text}, 1);
    }
    mc_str changed = mc_pickle_replace(pickle, (void *)list->data, list->len, arena, NULL);
    return changed.ptr && mc_str_append(out, changed);
}
