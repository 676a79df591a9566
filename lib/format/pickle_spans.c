#include "format/pickle_spans.h"
#include "format/pickle_ops.h"

/* A few bytes can ask for copies of copies. */
enum { MOST_GROWTH = 64, LEAST_ROOM = 1 << 20 };

typedef struct {
    mc_value shown;
    size_t start, end;
    bool is_mark, is_repeated;
} span;

typedef struct {
    mc_arena *arena;
    GString *out;
    GPtrArray *stack, *memo, *all;
} machine;

static span *push(machine *m, size_t start)
{
    span *made = mc_arena_alloc(m->arena, sizeof *made);
    *made = (span){.shown.type = MC_VALUE_ARRAY, .start = start, .end = m->out->len};
    g_ptr_array_add(m->stack, made);
    g_ptr_array_add(m->all, made);
    return made;
}

static span *at(const machine *m, guint index)
{
    return m->stack->pdata[index];
}

/* Takes the values from `first` up into a new one, or with `extends` into the one below them. If
 * that was repeated already, it would come to hold itself. */
static bool gather(machine *m, guint first, bool extends)
{
    if (first > m->stack->len ||
        (extends && (first == 0 || at(m, first - 1)->is_mark || at(m, first - 1)->is_repeated)) ||
        first == m->stack->len)
        return false;
    guint end = m->stack->len;
    span *whole = extends ? at(m, first - 1) : push(m, at(m, first)->start);
    for (guint i = first; i < end; i++) {
        if (at(m, i)->is_mark && i > first)
            return false;
        if (!at(m, i)->is_mark)
            mc_value_add(&whole->shown, MC_STR_NONE, &at(m, i)->shown);
    }
    whole->end = m->out->len;
    g_ptr_array_set_size(m->stack, (int)(first - extends));
    g_ptr_array_add(m->stack, whole);
    return true;
}

static guint last_mark(const machine *m)
{
    guint index = m->stack->len;
    while (index-- > 0 && !at(m, index)->is_mark)
        ;
    return index;
}

static bool repeat(machine *m, uint64_t number)
{
    span *known = number < m->memo->len ? m->memo->pdata[number] : NULL;
    if (!known || known->is_mark)
        return false;
    size_t start = m->out->len, size = known->end - known->start;
    g_string_set_size(m->out, start + size);
    memcpy(m->out->str + start, m->out->str + known->start, size);
    span *copy = push(m, start);
    copy->shown.text = known->shown.text;
    known->is_repeated = true;
    return true;
}

static bool remember(machine *m, uint64_t number)
{
    if (!m->stack->len || number > m->memo->len + 1)
        return false;
    g_ptr_array_set_size(m->memo, (int)MAX(m->memo->len, number + 1));
    m->memo->pdata[number] = at(m, m->stack->len - 1);
    return true;
}

static bool step(machine *m, const instruction *op)
{
    size_t start = m->out->len;
    guint depth = m->stack->len;
    if (op->code == PROTO || op->code == FRAME)
        return true;
    if (op->code == MEMOIZE || op->code == BINPUT || op->code == LONG_BINPUT)
        return remember(m, op->code == MEMOIZE ? m->memo->len : op->number);
    if (op->code == BINGET || op->code == LONG_BINGET)
        return repeat(m, op->number);
    mc_str_append(m->out, op->raw);
    switch (op->code) {
    case TUPLE:
    case FROZENSET:
        return gather(m, last_mark(m), false);
    case APPENDS:
    case SETITEMS:
    case ADDITEMS:
        return gather(m, last_mark(m), true);
    case APPEND:
    case BUILD:
        return gather(m, depth - 1, true);
    case SETITEM:
        return gather(m, depth - 2, true);
    case TUPLE1:
        return gather(m, depth - 1, false);
    case TUPLE2:
    case REDUCE:
    case NEWOBJ:
    case STACK_GLOBAL:
        return gather(m, depth - 2, false);
    case TUPLE3:
    case NEWOBJ_EX:
        return gather(m, depth - 3, false);
    case MARK:
        return push(m, start)->is_mark = true;
    case SHORT_BINUNICODE:
    case BINUNICODE:
    case BINUNICODE8:
        push(m, start)->shown.text = op->bytes;
        return true;
    default:
        return op->code && strchr(")BCGJKMNTU]c}\x88\x89\x8a\x8b\x8e\x8f\x96", (int)op->code) &&
               push(m, start);
    }
}

const mc_value *mc_pickle_spans(mc_str pickle, mc_arena *arena, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GPtrArray) stack = g_ptr_array_new(), memo = g_ptr_array_new(),
                         all = g_ptr_array_new();
    machine m = {.arena = arena, .out = out, .stack = stack, .memo = memo, .all = all};
    mc_cursor in = {.rest = pickle};
    instruction op = {0};
    while (mc_pickle_decode(&in, &op) && op.code != STOP && step(&m, &op)) {
        if (out->len > MOST_GROWTH * pickle.len + LEAST_ROOM) {
            mc_fail(error, MC_ERROR_LIMIT, "the pickle repeats its values too often");
            return NULL;
        }
    }
    if (in.failed || op.code != STOP || stack->len != 1) {
        mc_fail(error, MC_ERROR_CORRUPT, "the pickle is damaged, or holds itself, at byte %zu",
                pickle.len - in.rest.len);
        return NULL;
    }
    mc_str kept = mc_arena_copy(arena, mc_str_of_string(out));
    for (guint i = 0; i < all->len; i++) {
        span *one = all->pdata[i];
        one->shown.raw = (mc_str){kept.ptr + one->start, one->end - one->start};
    }
    return &at(&m, 0)->shown;
}

mc_str mc_pickle_of_span(mc_str run, mc_arena *arena)
{
    char *bytes = mc_arena_alloc(arena, run.len + 3);
    bytes[0] = (char)PROTO;
    bytes[1] = 4;
    memcpy(bytes + 2, run.ptr, run.len);
    bytes[run.len + 2] = STOP;
    return (mc_str){bytes, run.len + 3};
}

void mc_pickle_put_dict(GString *out, mc_str items)
{
    g_string_append_c(g_string_append_c(out, EMPTY_DICT), MARK);
    g_string_append_c(mc_str_append(out, items), SETITEMS);
}

void mc_pickle_put_number(GString *out, uint32_t number)
{
    uint32_t little = GUINT32_TO_LE(number);
    g_string_append_len(g_string_append_c(out, BININT), (const char *)&little, sizeof little);
}
