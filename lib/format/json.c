#include "format/json.h"
#include "base/limits.h"

/* Shorter arrays of numbers get a node for each. */
enum { LONG_NUMBERS = 8 };

typedef struct {
    const char *at, *end;
    mc_arena *arena;
    int depth;
    const char *fault;
} parser;

static mc_value *parse_value(parser *p);

static void *refuse(parser *p, const char *fault)
{
    p->fault = p->at >= p->end ? "cut short" : fault;
    return NULL;
}

static inline void skip_space(parser *p)
{
    while (p->at < p->end && (*p->at == ' ' || *p->at == '\n' || *p->at == '\r' || *p->at == '\t'))
        p->at++;
}

static inline bool take(parser *p, char c)
{
    if (p->at == p->end || *p->at != c)
        return false;
    p->at++;
    return true;
}

static bool take_word(parser *p, mc_str word)
{
    if (!mc_str_has_prefix(mc_str_between(p->at, p->end), word))
        return false;
    p->at += word.len;
    return true;
}

/* The first quote, backslash or line feed, looked for eight bytes at a time. */
static inline const char *string_stop(const char *at, const char *end)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    for (uint64_t word; end - at >= 8; at += 8) {
        memcpy(&word, at, 8);
        word = GUINT64_FROM_LE(word);
        uint64_t a = word ^ (ones * '"'), b = word ^ (ones * '\\'), c = word ^ (ones * '\n');
        uint64_t hits = (((a - ones) & ~a) | ((b - ones) & ~b) | ((c - ones) & ~c)) & (ones << 7);
        if (hits)
            return at + __builtin_ctzll(hits) / 8;
    }
    while (at < end && *at != '"' && *at != '\\' && *at != '\n')
        at++;
    return at;
}

static bool take_code_unit(parser *p, gunichar *unit)
{
    if (p->end - p->at < 6 || p->at[0] != '\\' || p->at[1] != 'u')
        return false;
    *unit = 0;
    for (int i = 2; i < 6; i++) {
        int digit = g_ascii_xdigit_value(p->at[i]);
        if (digit < 0)
            return false;
        *unit = *unit << 4 | (gunichar)digit;
    }
    p->at += 6;
    return true;
}

/* Decodes the escape at `p`, which is known to have a second byte. Returns its length, or 0. */
static int take_escape(parser *p, char *out)
{
    static const char names[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *name = memchr(names, p->at[1], sizeof names - 1);
    if (name) {
        p->at += 2;
        *out = meanings[name - names];
        return 1;
    }
    gunichar c, low;
    if (!take_code_unit(p, &c))
        return 0;
    parser ahead = *p;
    if (c >> 10 == 0x36 && take_code_unit(&ahead, &low) && low >> 10 == 0x37) {
        c = 0x10000 + ((c & 0x3ff) << 10 | (low & 0x3ff));
        *p = ahead;
    }
    return g_unichar_to_utf8(c, out);
}

static bool decode_string(parser *p, const char *close, mc_str *text)
{
    char *start = mc_arena_alloc(p->arena, (size_t)(close - p->at)), *out = start;
    for (;;) {
        const char *stop = string_stop(p->at, close);
        out = mempcpy(out, p->at, (size_t)(stop - p->at));
        p->at = stop;
        if (stop == close)
            break;
        int len = take_escape(p, out);
        if (!len)
            return refuse(p, "bad escape");
        out += len;
    }
    *text = mc_str_between(start, out);
    return true;
}

static bool parse_string(parser *p, mc_str *text)
{
    if (!take(p, '"'))
        return refuse(p, "expected a quoted name");
    const char *close = string_stop(p->at, p->end);
    bool escaped = false;
    for (; p->end - close >= 2 && *close == '\\' && close[1] != '\n'; escaped = true)
        close = string_stop(close + 2, p->end);
    if (close == p->end || *close != '"') {
        p->at = close;
        return refuse(p, "unclosed string");
    }
    if (!escaped)
        *text = mc_str_between(p->at, close);
    else if (!decode_string(p, close, text))
        return false;
    p->at = close + 1;
    return true;
}

static inline bool take_digits(parser *p)
{
    const char *start = p->at;
    while (p->at < p->end && *p->at >= '0' && *p->at <= '9')
        p->at++;
    return p->at > start;
}

static bool take_number(parser *p)
{
    take(p, '-');
    if (!take_digits(p))
        return take_word(p, MC_STR("NaN")) || take_word(p, MC_STR("Infinity"));
    if (take(p, '.') && !take_digits(p))
        return false;
    if (!take(p, 'e') && !take(p, 'E'))
        return true;
    if (!take(p, '+'))
        take(p, '-');
    return take_digits(p);
}

/* An embedding would cost a node for each number, so it is passed over whole. */
static mc_value *parse_numbers(parser *p)
{
    parser ahead = *p;
    uint32_t count = 0;
    do {
        skip_space(&ahead);
        if (!take_number(&ahead))
            return NULL;
        count++;
        skip_space(&ahead);
    } while (take(&ahead, ','));
    if (count < LONG_NUMBERS || !take(&ahead, ']'))
        return NULL;
    *p = ahead;
    mc_value *numbers = mc_value_new(p->arena, MC_VALUE_NUMBERS);
    numbers->count = count;
    return numbers;
}

static bool parse_child(parser *p, mc_value *parent)
{
    skip_space(p);
    const char *key = p->at;
    mc_str name = MC_STR_NONE;
    if (parent->type == MC_VALUE_OBJECT) {
        if (!parse_string(p, &name))
            return false;
        skip_space(p);
        if (!take(p, ':'))
            return refuse(p, "expected a colon");
    }
    mc_value *child = parse_value(p);
    if (!child)
        return false;
    mc_value_add(parent, name, child)->key = key;
    skip_space(p);
    return true;
}

static mc_value *parse_children(parser *p, mc_value_type type, char close)
{
    if (++p->depth > MC_MAX_DEPTH)
        return NULL;
    mc_value *parent = mc_value_new(p->arena, type);
    skip_space(p);
    if (!take(p, close)) {
        do {
            if (!parse_child(p, parent))
                return NULL;
        } while (take(p, ','));
        if (!take(p, close))
            return refuse(p, "expected a comma or a closing bracket");
    }
    p->depth--;
    return parent;
}

static mc_value *parse_scalar(parser *p)
{
    mc_value *value = mc_value_new(p->arena, MC_VALUE_STRING);
    const char *start = p->at;
    if (p->at < p->end && *p->at == '"')
        return parse_string(p, &value->text) ? value : NULL;
    if (take_word(p, MC_STR("null"))) {
        value->type = MC_VALUE_NULL;
    } else if (take_word(p, MC_STR("true")) || take_word(p, MC_STR("false"))) {
        value->type = MC_VALUE_BOOL;
        value->integer = *start == 't';
    } else if (take_number(p)) {
        value->type = MC_VALUE_NUMBER;
        value->text = mc_str_between(start, p->at);
    } else {
        return refuse(p, "expected a value");
    }
    return value;
}

static mc_value *parse_value(parser *p)
{
    skip_space(p);
    const char *start = p->at;
    mc_value *value;
    if (take(p, '{'))
        value = parse_children(p, MC_VALUE_OBJECT, '}');
    else if (!take(p, '['))
        value = parse_scalar(p);
    else if (!(value = parse_numbers(p)))
        value = parse_children(p, MC_VALUE_ARRAY, ']');
    if (value) {
        value->raw = mc_str_between(start, p->at);
        value->key = start;
    }
    return value;
}

mc_value *mc_json_parse_first(mc_str text, mc_arena *arena, size_t *stopped, GError **error)
{
    if (!text.ptr)
        text = MC_STR("");
    parser p = {.at = text.ptr, .end = mc_str_end(text), .arena = arena};
    mc_value *value = parse_value(&p);
    size_t offset = (size_t)(p.at - text.ptr);
    if (stopped)
        *stopped = offset;
    if (p.depth > MC_MAX_DEPTH)
        mc_fail(error, MC_ERROR_LIMIT, "JSON nested deeper than the limit of %d", MC_MAX_DEPTH);
    else if (!value)
        mc_fail(error, MC_ERROR_CORRUPT, "damaged JSON at byte %zu: %s", offset, p.fault);
    return value;
}

mc_value *mc_json_parse(mc_str text, mc_arena *arena, GError **error)
{
    size_t end;
    mc_value *value = mc_json_parse_first(text, arena, &end, error);
    if (!value || !mc_str_trim(mc_str_skip(text, end)).len)
        return value;
    mc_fail(error, MC_ERROR_CORRUPT, "damaged JSON at byte %zu: more after the value", end);
    return NULL;
}

const mc_value *mc_json_open(const mc_value *value, mc_arena *arena)
{
    mc_str text = mc_str_trim(mc_value_str(value));
    if (!text.len || (text.ptr[0] != '{' && text.ptr[0] != '['))
        return value;
    const mc_value *inner = mc_json_parse(text, arena, NULL);
    return inner ? inner : value;
}

const mc_value *mc_json_path(const mc_value *value, const char *path, mc_arena *arena)
{
    for (path += *path == '$'; value && *(path += strspn(path, ".[]"));) {
        value = mc_json_open(value, arena);
        /* A name may itself hold dots. */
        const mc_value *whole = mc_value_get(value, path);
        if (whole)
            return whole;
        mc_str step = {path, strcspn(path, ".[]")};
        if (value->type == MC_VALUE_ARRAY && g_ascii_isdigit(*path))
            value = mc_value_at(value, (size_t)g_ascii_strtoull(path, NULL, 10));
        else
            value = mc_value_find(value, step);
        path += step.len;
    }
    return value;
}
