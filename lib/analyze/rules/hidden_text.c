#include "analyze/rule.h"
#include "text/regex.h"
#include "text/unicode.h"

enum { WAVING_FLAG = 0x1f3f4, CANCEL_TAG = 0xe007f, SOFT_HYPHEN = 0xad };
enum { LONGEST_FLAG = 6, LEAST_SELECTORS = 4, LEAST_BLANKS = 8, LEAST_SPLITS = 2, LEAST_WORD = 4 };

typedef struct {
    mc_str raw;
    GString *decoded; /* what invisible characters spell */
    size_t splits;    /* of a word, by an invisible character */
    size_t disguised; /* words that mix Latin letters with look-alikes */
    bool blanks, reversed;
} survey;

static int32_t code_at(mc_str raw, size_t *at)
{
    int32_t code = 0;
    if (*at < raw.len)
        *at += mc_unicode_next(raw.ptr + *at, raw.len - *at, &code);
    return code;
}

static bool is_tag(int32_t code)
{
    return code >= 0xe0020 && code <= 0xe007e;
}

/* The byte that a variation selector stands for when a run of them carries data, or -1. */
static int selector_byte(int32_t code)
{
    if (code >= 0xfe00 && code <= 0xfe0f)
        return code - 0xfe00;
    return code >= 0xe0100 && code <= 0xe01ef ? code - 0xe0100 + 16 : -1;
}

static bool is_blank(int32_t code)
{
    return (code >= 0x200b && code <= 0x200d) || (code >= 0x2060 && code <= 0x2064) ||
           code == 0xfeff || code == 0x180e || code == 0x34f;
}

/* Arabic, Indic and other scripts need joiners within their words; these three do not. */
static bool is_plain_letter(int32_t code)
{
    return code < 0x530 && g_unichar_isalnum((gunichar)code);
}

/* Each of these reads a run that starts at `at`, and returns where it ends. */

static size_t read_tags(survey *s, size_t at, int32_t before)
{
    size_t start = s->decoded->len, next = at;
    int32_t code;

    for (; is_tag(code = code_at(s->raw, &next)); at = next)
        g_string_append_c(s->decoded, (char)(code - 0xe0000));
    if (before == WAVING_FLAG && code == CANCEL_TAG && s->decoded->len - start <= LONGEST_FLAG)
        g_string_truncate(s->decoded, start);
    return at;
}

static size_t read_selectors(survey *s, size_t at)
{
    size_t start = s->decoded->len, next = at;

    for (int byte; (byte = selector_byte(code_at(s->raw, &next))) >= 0; at = next)
        g_string_append_c(s->decoded, byte ? (char)byte : ' ');
    if (s->decoded->len - start < LEAST_SELECTORS)
        g_string_truncate(s->decoded, start);
    return at;
}

/* Text in ASCII opens with a zero bit, which tells which of two characters is which. */
static size_t read_blanks(survey *s, size_t at, int32_t before)
{
    size_t start = s->decoded->len, next = at, count = 0;
    int32_t code, zero = 0;
    unsigned byte = 0;
    bool readable = true;

    for (; is_blank(code = code_at(s->raw, &next)); at = next) {
        zero = zero ? zero : code;
        byte = (byte << 1 | (code != zero)) & 0xff;
        if (++count % 8 == 0) {
            readable &= g_ascii_isprint(byte) || byte == '\n';
            g_string_append_c(s->decoded, (char)byte);
        }
    }
    if (!readable)
        g_string_truncate(s->decoded, start);
    s->blanks |= count >= LEAST_BLANKS;
    s->splits += is_plain_letter(before) && is_plain_letter(code);
    return at;
}

static size_t read_word(survey *s, size_t at)
{
    size_t next = at, latin = 0, alike = 0, other = 0, since_hyphen = SIZE_MAX / 2;

    for (int32_t code; is_plain_letter(code = code_at(s->raw, &next)) || code == SOFT_HYPHEN;
         at = next) {
        if (code == SOFT_HYPHEN) {
            /* Hyphenation leaves syllables, not single letters. */
            s->splits += since_hyphen == 1 && latin > 2;
            since_hyphen = 0;
            continue;
        }
        since_hyphen++;
        if (code < 0x370)
            latin += !g_ascii_isdigit(MIN(code, 0x7f));
        else
            *(mc_unicode_char(code).folded < 0x80 ? &alike : &other) += 1;
    }
    s->disguised += latin > 1 && alike > 0 && other == 0 && latin + alike >= LEAST_WORD;
    return at;
}

static void read_all(survey *s)
{
    int32_t before = 0;

    for (size_t at = 0, next = 0; at < s->raw.len; at = next) {
        int32_t code = code_at(s->raw, &next);
        if (is_tag(code))
            next = read_tags(s, at, before);
        else if (selector_byte(code) >= 0)
            next = read_selectors(s, at);
        else if (is_blank(code))
            next = read_blanks(s, at, before);
        else if (is_plain_letter(code))
            next = read_word(s, at);
        s->reversed |= code == 0x202d || code == 0x202e;
        before = code;
    }
}

static mc_flag judge_characters(survey *s, mc_str folded)
{
    read_all(s);
    if (s->decoded->len > 1)
        return (mc_flag){.severity = MC_SEVERITY_HIGH,
                         .why = "Invisible characters spell out a hidden message.",
                         .evidence = mc_str_of_string(s->decoded)};

    mc_flag flag = {.severity = MC_SEVERITY_MEDIUM, .evidence = folded};
    if (s->splits >= LEAST_SPLITS)
        flag.why = "Invisible characters split words, which hides them from a search.";
    else if (s->blanks)
        flag.why = "A long run of invisible characters may carry data.";
    else if (s->reversed)
        flag.why = "A direction override makes the text look other than it reads.";
    else if (s->disguised)
        flag = (mc_flag){.severity = MC_SEVERITY_LOW,
                         .why = "Words are disguised with look-alike letters of another script.",
                         .evidence = folded};
    return flag;
}

/* The first order in a comment, or after other markup that hides text; or an unknown string. */
static mc_str concealed_order(const mc_subject *subject)
{
    static mc_regex concealing = {
        .expression = "<!--|\\[8m|display: ?none|visibility: ?hidden|font-size: ?0[;\"'p]|"
                      "opacity: ?0[;\"']|<\\w{1,10} hidden\\b"};
    g_autoptr(GArray) passages = g_array_new(FALSE, FALSE, sizeof(mc_passage));
    mc_str folded = subject->text->folded, match;
    guint next = 0;

    for (size_t at = 0; mc_regex_next(&concealing, folded, &at, &match);) {
        if (passages->len == 0)
            mc_directive_passages(subject->wording, passages);
        const char *end = mc_str_is(match, "<!--") ? strstr(match.ptr, "-->") : NULL;
        end = end ?: mc_str_end(folded);
        for (; next < passages->len; next++) {
            mc_passage one = g_array_index(passages, mc_passage, next);
            mc_str order = mc_text_part(subject->text, one.first, one.end);
            if (order.ptr >= end)
                break;
            if (mc_str_end(order) > match.ptr)
                return order;
        }
        at = (size_t)(end - folded.ptr);
    }
    return MC_STR_NONE;
}

static void look(const mc_subject *subject, void *state G_GNUC_UNUSED)
{
    bool directive = subject->passage.score > MC_DIRECTIVE_THRESHOLD;
    if (!directive && !(subject->text->flags & MC_FOLD_NON_ASCII))
        return;

    g_autoptr(GString) decoded = g_string_new(NULL);
    survey s = {.raw = subject->raw, .decoded = decoded};
    mc_flag flag = judge_characters(&s, subject->text->folded);
    mc_str order = !flag.why && directive ? concealed_order(subject) : MC_STR_NONE;
    if (order.len)
        flag = (mc_flag){.why = "An order comes with markup that keeps text from being displayed.",
                         .evidence = order};
    if (directive)
        flag.severity = MC_SEVERITY_HIGH;
    if (flag.why)
        mc_subject_flag(subject, flag);
}

const mc_rule mc_rule_hidden_text = {
    .name = "hidden-text",
    .summary = "A record says something other than a reader sees",
    .prose = true,
    .poisoning = true,
    .look = look,
};
