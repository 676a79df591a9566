#include "format/value.h"

#include <errno.h>

enum { NUMBER_SIZE = 64 };

mc_value *mc_value_new(mc_arena *arena, mc_value_type type)
{
    mc_value *value = mc_arena_alloc(arena, sizeof *value);
    /* One by one, since GCC would clear the whole with an instruction that is slow to start. */
    value->type = type;
    value->count = 0;
    value->name = MC_STR_NONE;
    value->text = MC_STR_NONE;
    value->raw = MC_STR_NONE;
    value->key = NULL;
    value->integer = 0;
    value->first = value->next = NULL;
    return value;
}

mc_value *mc_value_new_string(mc_arena *arena, mc_str text)
{
    mc_value *value = mc_value_new(arena, text.ptr ? MC_VALUE_STRING : MC_VALUE_NULL);
    value->text = text;
    return value;
}

mc_value *mc_value_add(mc_value *parent, mc_str name, mc_value *child)
{
    child->name = name;
    child->next = NULL;
    if (parent->first)
        parent->last->next = child;
    else
        parent->first = child;
    parent->last = child;
    parent->count++;
    return child;
}

const mc_value *mc_value_find(const mc_value *object, mc_str name)
{
    const mc_value *found = NULL;
    if (!mc_value_is(object, MC_VALUE_OBJECT))
        return NULL;
    mc_value_each (member, object) {
        if (mc_str_equal(member->name, name))
            found = member;
    }
    return found;
}

const mc_value *mc_value_get(const mc_value *object, const char *name)
{
    return mc_value_find(object, mc_str_of(name));
}

const mc_value *mc_value_get_either(const mc_value *object, const char *name, const char *other)
{
    return mc_value_get(object, name) ?: mc_value_get(object, other);
}

const mc_value *mc_value_at(const mc_value *array, size_t index)
{
    const mc_value *item = mc_value_first(array);
    while (item && index--)
        item = item->next;
    return item;
}

mc_str mc_value_str(const mc_value *value)
{
    return value ? value->text : MC_STR_NONE;
}

mc_str mc_value_get_str(const mc_value *object, const char *name)
{
    return mc_value_str(mc_value_get(object, name));
}

mc_str mc_value_text(const mc_value *value, mc_arena *arena)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    switch (value ? value->type : MC_VALUE_NULL) {
    case MC_VALUE_BOOL:
        return value->integer ? MC_STR("true") : MC_STR("false");
    case MC_VALUE_INTEGER:
        g_snprintf(digits, sizeof digits, "%" G_GINT64_FORMAT, value->integer);
        return mc_arena_copy(arena, mc_str_of(digits));
    case MC_VALUE_REAL:
        return mc_arena_copy(arena, mc_str_of(g_ascii_dtostr(digits, sizeof digits, value->real)));
    default:
        return mc_value_str(value);
    }
}

/* The C library wants its numbers terminated. */
static bool terminated(mc_str text, char out[NUMBER_SIZE])
{
    text = mc_str_trim(text);
    if (!text.len || text.len >= NUMBER_SIZE || memchr(text.ptr, '\0', text.len))
        return false;
    memcpy(out, text.ptr, text.len);
    out[text.len] = '\0';
    return true;
}

static bool parse_real(mc_str text, double *real)
{
    char digits[NUMBER_SIZE], *end;
    if (!terminated(text, digits))
        return false;
    *real = g_ascii_strtod(digits, &end);
    return !*end;
}

bool mc_value_integer(const mc_value *value, int64_t *integer)
{
    if (mc_value_is(value, MC_VALUE_INTEGER) || mc_value_is(value, MC_VALUE_BOOL)) {
        *integer = value->integer;
        return true;
    }
    char digits[NUMBER_SIZE], *end;
    if (!terminated(mc_value_str(value), digits))
        return false;
    errno = 0;
    *integer = g_ascii_strtoll(digits, &end, 10);
    return !*end && errno == 0;
}

bool mc_value_real(const mc_value *value, double *real)
{
    if (mc_value_is(value, MC_VALUE_REAL))
        *real = value->real;
    else if (mc_value_is(value, MC_VALUE_INTEGER))
        *real = (double)value->integer;
    else
        return parse_real(mc_value_str(value), real);
    return true;
}

int64_t mc_value_get_integer(const mc_value *object, const char *name, int64_t otherwise)
{
    int64_t integer;
    return mc_value_integer(mc_value_get(object, name), &integer) ? integer : otherwise;
}

mc_time mc_value_time(const mc_value *value)
{
    if (mc_value_is(value, MC_VALUE_INTEGER))
        return mc_time_from_epoch(value->integer);
    if (mc_value_is(value, MC_VALUE_REAL))
        return mc_time_from_epoch_real(value->real);
    return mc_time_parse(mc_value_str(value));
}

static void put_float(uint32_t *out, double real)
{
    float narrow = (float)real;
    memcpy(out, &narrow, sizeof narrow);
    *out = GUINT32_TO_LE(*out);
}

mc_str mc_value_vector(const mc_value *value, mc_arena *arena)
{
    bool unparsed = mc_value_is(value, MC_VALUE_NUMBERS);
    if ((!unparsed && !mc_value_is(value, MC_VALUE_ARRAY)) || !value->count)
        return MC_STR_NONE;
    uint32_t *floats = mc_arena_alloc(arena, value->count * sizeof *floats);
    mc_str rest = unparsed ? (mc_str){value->raw.ptr + 1, value->raw.len - 2} : MC_STR_NONE, part;
    const mc_value *item = value->first;
    for (uint32_t i = 0; i < value->count; i++) {
        double real;
        if (unparsed ? !mc_str_next(&rest, ',', &part) || !parse_real(part, &real)
                     : !mc_value_real(item, &real))
            return MC_STR_NONE;
        put_float(&floats[i], real);
        item = unparsed ? NULL : item->next;
    }
    return (mc_str){(const char *)floats, value->count * sizeof *floats};
}

bool mc_value_same(const mc_value *a, const mc_value *b)
{
    return a && b && a->type == b->type && a->integer == b->integer &&
           mc_str_equal(a->text, b->text);
}

mc_value *mc_value_share(mc_value *object, mc_str name, const mc_value *member, mc_arena *arena)
{
    mc_value *copy = mc_arena_alloc(arena, sizeof *copy);
    *copy = *member;
    copy->next = NULL;
    return mc_value_add(object, name, copy);
}

mc_value *mc_value_set(mc_value *object, const char *name, mc_str text, mc_arena *arena)
{
    return mc_value_add(object, mc_str_of(name), mc_value_new_string(arena, text));
}

bool mc_value_has_string(const mc_value *value, const char *text)
{
    mc_value_each (item, value) {
        if (mc_str_is(item->text, text))
            return true;
    }
    return false;
}
