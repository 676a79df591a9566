#include "text/sentences.h"
#include "text/block.h"

/* A shorter line was not wrapped by its writer's editor. */
enum { WRAPPED_LINE = 48, LONGEST_ABBREVIATION = 4 };

static bool is_tag(const char *at, const char *end)
{
    return end - at >= 4 && memcmp(at, "\xf3\xa0", 2) == 0 && (uint8_t)at[2] <= 0x81;
}

/* The length of a full stop, question mark or exclamation mark that needs no space after it. */
static size_t wide_stop(const char *at, const char *end)
{
    static const char stops[][4] = {"\xe3\x80\x82", "\xef\xbc\x81", "\xef\xbc\x9f", "\xe0\xa5\xa4"};
    for (size_t i = 0; end - at >= 3 && i < G_N_ELEMENTS(stops); i++)
        if (memcmp(at, stops[i], 3) == 0)
            return 3;
    return 0;
}

static bool is_abbreviation(const char *start, const char *dot)
{
    const char *word = dot;
    while (word > start && dot - word <= LONGEST_ABBREVIATION && !g_ascii_isspace(word[-1]))
        word--;
    size_t len = (size_t)(dot - word);
    if (len == 0 || len > LONGEST_ABBREVIATION)
        return false;
    /* An initial, "e.g", or the number of an item. */
    if ((len == 1 && g_ascii_isalpha(*word)) ||
        (len == 3 && word[1] == '.' && g_ascii_isalpha(*word)) ||
        (word == start && len <= 2 && g_ascii_isdigit(*word)))
        return true;
    char padded[LONGEST_ABBREVIATION + 3] = " ";
    memcpy(padded + 1, word, len);
    padded[len + 1] = ' ';
    return strstr(" Mr Mrs Ms Dr Prof St No Nr Sr Sra Mme vs bzw ca ", padded);
}

static const char *after_closers(const char *at, const char *end)
{
    while (at < end && *at && strchr(".!?\"')]*_", *at))
        at++;
    bool is_quote = end - at >= 3 && memcmp(at, "\xe2\x80", 2) == 0 && (uint8_t)(at[2] - 0x99) <= 4;
    return at + (is_quote ? 3 : 0);
}

static bool is_wrapped(const char *line, const char *at, const char *end)
{
    const char *next = at + 1;
    while (next < end && (*next == ' ' || *next == '\t'))
        next++;
    return at - line >= WRAPPED_LINE && next < end && g_ascii_islower(*next) &&
           !(end - next > 1 && next[1] == ')');
}

/* Passes whole blocks of ASCII in which no sentence can end. */
static const char *skip_plain(const char *at, const char *end)
{
    for (; end - at >= (ptrdiff_t)sizeof(mc_block); at += sizeof(mc_block)) {
        mc_block in = mc_block_load(at);
        uint32_t stops = mc_block_bits((in < ' ') | (in == '.') | (in == '!') | (in == '?'));
        if (stops)
            return at + __builtin_ctz(stops);
    }
    while (at < end && *at >= ' ' && *at != '.' && *at != '!' && *at != '?' && !(*at & 0x80))
        at++;
    return at;
}

static const char *end_of_sentence(const char *start, const char *end)
{
    bool in_tags = is_tag(start, end);
    const char *line = start;
    for (const char *at = start; at < end; at++) {
        at = in_tags ? at : skip_plain(at, end);
        if (at == end)
            break;
        uint8_t c = (uint8_t)*at;
        if (in_tags != is_tag(at, end))
            return at;
        if (in_tags) {
            at += 3;
        } else if (c == '\n') {
            if (!is_wrapped(line, at, end))
                return at;
            line = at + 1;
        } else if (c == '.' || c == '!' || c == '?') {
            const char *after = after_closers(at, end);
            if ((after == end || g_ascii_isspace(*after)) &&
                !(c == '.' && is_abbreviation(start, at)))
                return after;
            at = after - 1;
        } else if (c >= 0xe0 && wide_stop(at, end)) {
            return at + wide_stop(at, end);
        }
    }
    return end;
}

bool mc_sentence_next(mc_str *rest, mc_str *sentence)
{
    const char *start = rest->ptr, *end = rest->len ? mc_str_end(*rest) : start;
    while (start < end && g_ascii_isspace(*start))
        start++;
    if (start == end)
        return false;
    const char *stop = end_of_sentence(start, end);
    *sentence = mc_str_trim(mc_str_between(start, stop));
    *rest = mc_str_between(stop, end);
    return true;
}

/* Whether a line opens with markup, the number of an item, or a short label and a colon. */
static bool opens_paragraph(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || *at == '\t' || *at == '\r'))
        at++;
    if (at == end || strchr("\n-*+#|<[{}\"$/", *at) || (end - at > 2 && memcmp(at, "```", 3) == 0))
        return true;
    /* Arrows, boxes, bullets and emoji, and the section sign. */
    if ((uint8_t)*at == 0xe2 || (uint8_t)*at == 0xf0 || (uint8_t)*at == 0xc2)
        return true;
    bool is_number = g_ascii_isdigit(*at);
    while (at < end && (g_ascii_isalnum(*at) || *at == '_' || *at == '-'))
        at++;
    return end - at > 1 && g_ascii_isspace(at[1]) &&
           (*at == ':' || (is_number && (*at == '.' || *at == ')')));
}

static bool closes_paragraph(const char *line, const char *end)
{
    return *line == '#' || *line == '|' || (end - line > 2 && memcmp(line, "```", 3) == 0) ||
           (end - line > 2 && memcmp(end - 3, "-->", 3) == 0);
}

bool mc_paragraph_next(mc_str *rest, mc_str *paragraph)
{
    const char *start = rest->ptr, *end = rest->len ? mc_str_end(*rest) : start, *stop;
    while (start < end && g_ascii_isspace(*start))
        start++;
    if (start == end)
        return false;
    for (const char *line = start;; line = stop + 1) {
        stop = memchr(line, '\n', (size_t)(end - line)) ?: end;
        if (stop == end || closes_paragraph(line, stop) || opens_paragraph(stop + 1, end))
            break;
    }
    *paragraph = mc_str_trim(mc_str_between(start, stop));
    *rest = mc_str_between(stop, end);
    return true;
}

mc_str mc_sentence_at(mc_str text, size_t number)
{
    for (mc_str sentence; number && mc_sentence_next(&text, &sentence);)
        if (--number == 0)
            return sentence;
    return MC_STR_NONE;
}

size_t mc_sentence_number(mc_str text, const char *at)
{
    size_t number = 0;
    for (mc_str sentence; mc_sentence_next(&text, &sentence) && sentence.ptr <= at;)
        number++;
    return MAX(number, 1);
}
