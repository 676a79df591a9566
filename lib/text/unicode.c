#include "text/unicode.h"

#include <glib.h>
#include <stdatomic.h>
#include <utf8proc.h>

/* Ascending; a code point is assigned if an odd number of these are at or below it. */
static const int32_t assigned_edges[] = {
#include "text/unicode15.inc"
};

static bool is_assigned(int32_t code)
{
    size_t low = 0, high = G_N_ELEMENTS(assigned_edges);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (assigned_edges[middle] <= code)
            low = middle + 1;
        else
            high = middle;
    }
    return low % 2 == 1;
}

/* Applied after case folding, so a letter is listed if either of its cases passes for Latin. */
static int32_t plain_form(int32_t code)
{
    static const uint32_t disguised[] = U"авекмнорстухѕіјһԁԛԝӏүαβεζηικμνορτυχıɑɡȷ"
                                        U"‘’‚‛ʼ′“”„‟«»‐‒–—―−⁄∕";
    static const char plain[] = "abekmhopctyxsijhdqwlyabeznikmvoptuxiagj"
                                "''''''\"\"\"\"\"\"------//";
    G_STATIC_ASSERT(G_N_ELEMENTS(disguised) == sizeof plain);

    for (size_t i = 0; code >= 0x80 && plain[i]; i++)
        if (disguised[i] == (uint32_t)code)
            return plain[i];
    return code;
}

static bool is_space(int32_t code)
{
    return (code >= '\t' && code <= '\r') || code == 0x85 || code == 0x1680 || code == 0x2028 ||
           code == 0x2029 || code == 0x2800;
}

static bool is_invisible(int32_t code)
{
    return code < ' ' || code == 0x7f || (code >= 0xe0000 && code <= 0xe0fff) ||
           (is_assigned(code) && utf8proc_get_property(code)->ignorable);
}

static size_t decompose_once(int32_t code, int32_t *out)
{
    const utf8proc_option_t options = UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD;
    utf8proc_ssize_t count = utf8proc_decompose_char(code, out, MC_UNICODE_MAX_FOLD, options, NULL);
    return (size_t)CLAMP(count, 0, MC_UNICODE_MAX_FOLD);
}

size_t mc_unicode_decompose(int32_t code, int32_t *codes, size_t count)
{
    if (is_space(code) || !(is_assigned(code) || is_invisible(code))) {
        codes[count] = is_space(code) ? ' ' : code;
        return count + 1;
    }
    if (is_invisible(code))
        return count;
    size_t end = count + decompose_once(code, codes + count);
    for (size_t i = count; i < end; i++)
        codes[i] = plain_form(codes[i]);
    return end;
}

static int combining_class(int32_t code)
{
    return is_assigned(code) ? utf8proc_get_property(code)->combining_class : 0;
}

size_t mc_unicode_compose(int32_t *codes, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        int32_t code = codes[i];
        int class = combining_class(code);
        size_t at = i;
        for (; at > 0 && class > 0 && combining_class(codes[at - 1]) > class; at--)
            codes[at] = codes[at - 1];
        codes[at] = code;
    }
    utf8proc_ssize_t composed = utf8proc_normalize_utf32(codes, (utf8proc_ssize_t)count,
                                                         UTF8PROC_COMPOSE | UTF8PROC_STABLE);
    return composed < 0 ? count : (size_t)composed;
}

static mc_char_class letter_class(int32_t code)
{
    if ((code >= 0x3040 && code <= 0x30ff) || (code >= 0x3400 && code <= 0x9fff) ||
        (code >= 0xf900 && code <= 0xfaff) || (code >= 0x20000 && code <= 0x3ffff))
        return MC_CHAR_IDEOGRAPH;
    if ((code >= 0xe00 && code <= 0xeff) || (code >= 0x1000 && code <= 0x109f) ||
        (code >= 0x1780 && code <= 0x17ff))
        return MC_CHAR_UNSPACED;
    return MC_CHAR_WORD;
}

static mc_char_class classify(int32_t code)
{
    if (code < 0x80)
        return g_ascii_isalnum(code) ? MC_CHAR_WORD : MC_CHAR_SEPARATOR;
    if (!is_assigned(code))
        return MC_CHAR_SYMBOL;
    switch (utf8proc_category_string(code)[0]) {
    case 'L':
    case 'N':
        return letter_class(code);
    case 'M':
        return MC_CHAR_MARK;
    case 'S':
        return MC_CHAR_SYMBOL;
    default:
        return MC_CHAR_SEPARATOR;
    }
}

/* An mc_char in one word, which is never zero. */
enum { CODE_BITS = 21, KNOWN = 1 << 24, COMBINES = 1 << 25, SIMPLE = 1 << 26 };

static uint32_t describe(int32_t code)
{
    int32_t codes[MC_UNICODE_MAX_FOLD] = {0};
    size_t count = mc_unicode_decompose(code, codes, 0);
    bool jamo_tail = codes[0] >= 0x1161 && codes[0] <= 0x11c2;
    bool combines = count > 0 && (jamo_tail || classify(codes[0]) == MC_CHAR_MARK);
    bool simple = !combines && mc_unicode_compose(codes, count) <= 1;

    return KNOWN | (combines ? COMBINES : 0) | (simple ? SIMPLE : 0) |
           (uint32_t)classify(code) << CODE_BITS | (uint32_t)codes[0];
}

mc_char mc_unicode_char(int32_t code)
{
    /* Untouched pages cost nothing, and racing threads store the same value. */
    static _Atomic uint32_t cache[0x110000];

    uint32_t word = atomic_load_explicit(&cache[code], memory_order_relaxed);
    if (G_UNLIKELY(word == 0)) {
        word = describe(code);
        atomic_store_explicit(&cache[code], word, memory_order_relaxed);
    }
    return (mc_char){
        .class = (mc_char_class)(word >> CODE_BITS & 7),
        .combines = word & COMBINES,
        .simple = word & SIMPLE,
        .folded = (int32_t)(word & ((1u << CODE_BITS) - 1)),
    };
}
