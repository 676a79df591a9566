#include "text/fold.h"

#include "text/block.h"
#include "text/unescape.h"
#include "text/unicode.h"

/* A mark is normalised together with at most this many characters before it, which bounds the
 * work on a hostile pile of marks and is far beyond any language. */
#define MAX_CLUSTER 8
#define MAX_CODES ((MAX_CLUSTER + 1) * MC_UNICODE_MAX_FOLD)

/* Room that one step of the slow path may need. */
#define STEP_ROOM (4 * MAX_CODES + 2)

typedef struct {
    GString *out;
    size_t len; /* of the text so far; out->len is only the room made for it */
    unsigned flags;
    bool in_tags;
} folder;

static bool after_space(const folder *f)
{
    return f->len == 0 || f->out->str[f->len - 1] == ' ';
}

static void put(folder *f, int32_t code)
{
    if (code >= 0x80)
        f->len += (size_t)g_unichar_to_utf8((gunichar)code, f->out->str + f->len);
    else if (code != ' ' || !after_space(f))
        f->out->str[f->len++] = (char)code;
}

/* Takes back the last character with its marks, and returns them decomposed. */
static size_t reopen_cluster(folder *f, int32_t *codes)
{
    const char *text = f->out->str, *end = text + f->len, *start = end;
    size_t count = 0;

    for (int taken = 0; taken < MAX_CLUSTER && start > text; taken++) {
        start = g_utf8_prev_char(start);
        if (!mc_unicode_char((int32_t)g_utf8_get_char(start)).combines)
            break;
    }
    for (const char *p = start; p < end; p = g_utf8_next_char(p))
        count = mc_unicode_decompose((int32_t)g_utf8_get_char(p), codes, count);
    f->len = (size_t)(start - text);
    return count;
}

static void put_normalised(folder *f, int32_t code, bool combines)
{
    int32_t codes[MAX_CODES];
    size_t count = combines ? reopen_cluster(f, codes) : 0;

    count = mc_unicode_compose(codes, mc_unicode_decompose(code, codes, count));
    for (size_t i = 0; i < count; i++)
        put(f, codes[i]);
}

static void fold_char(folder *f, int32_t code)
{
    /* Text in tag characters is a passage of its own, even where it touches a visible word. */
    bool tag = code >= 0xe0020 && code <= 0xe007e;
    mc_char c = mc_unicode_char(tag ? code - 0xe0000 : code);

    if (code >= 0x80)
        f->flags |= MC_FOLD_NON_ASCII;
    if (tag || c.folded == 0)
        f->flags |= MC_FOLD_INVISIBLE;
    if (c.folded == 0)
        return;
    if (tag != f->in_tags)
        put(f, ' ');
    f->in_tags = tag;
    if (c.simple)
        put(f, c.folded);
    else
        put_normalised(f, code, c.combines);
}

/* Copies the leading bytes that need only lower-casing, and returns how many there were. */
static size_t fold_plain(folder *f, const char *bytes, size_t len)
{
    char *out = f->out->str + f->len;
    uint32_t space_before = after_space(f);
    size_t at = 0;

    while (at < len) {
        mc_block in = {0};
        if (len - at >= sizeof in)
            in = mc_block_load(bytes + at);
        else
            memcpy(&in, bytes + at, len - at);

        mc_block lower = in | ((in >= 'A') & (in <= 'Z') & 0x20);
        memcpy(out + at, &lower, sizeof lower);

        uint32_t spaces = mc_block_bits(in == ' ');
        uint32_t stops =
            mc_block_bits((in < ' ') | (in == 0x7f) | (in == '\\') | (in == '&') | (in == '%')) |
            (spaces & (spaces << 1 | space_before));
        if (stops) {
            at += (size_t)__builtin_ctz(stops);
            break;
        }
        space_before = spaces >> 15;
        at += sizeof in;
    }
    f->len += at;
    return at;
}

static void make_room(folder *f, size_t unread)
{
    size_t needed = f->len + unread + STEP_ROOM + MC_FOLD_PADDING;
    if (G_UNLIKELY(needed >= f->out->allocated_len))
        g_string_set_size(f->out, needed);
}

unsigned mc_fold(mc_str raw, GString *out)
{
    folder f = {.out = out};
    size_t at = 0;

    make_room(&f, raw.len);
    while (at < raw.len) {
        if ((int8_t)raw.ptr[at] >= ' ' && !f.in_tags)
            at += fold_plain(&f, raw.ptr + at, raw.len - at);
        if (at == raw.len)
            break;
        int32_t code;
        at += mc_unescape_next(raw.ptr + at, raw.len - at, &code);
        fold_char(&f, code);
        make_room(&f, raw.len - at);
    }
    if (f.len > 0 && after_space(&f))
        f.len--;
    out->len = f.len;
    memset(out->str + f.len, 0, MC_FOLD_PADDING);
    return f.flags;
}
