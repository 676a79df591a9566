#include "text/identifier.h"

#include "text/block.h"

#include <string.h>

#define MIN_DIGITS 7
#define MAX_PHONE_DIGITS 15
#define MIN_CODE 6
#define MAX_PARTS 12 /* tokens in one identifier */

/* The one character between token `i` and the next, or 0. A defanged dot is a dot. */
static char joint(const mc_text *text, size_t i)
{
    if (i + 1 >= text->count)
        return 0;
    const char *gap = text->folded.ptr + text->tokens[i].end;
    size_t len = text->tokens[i + 1].start - text->tokens[i].end;
    if (len == 1)
        return gap[0];
    return len == 3 && (memcmp(gap, "[.]", 3) == 0 || memcmp(gap, "(.)", 3) == 0) ? '.' : 0;
}

static size_t count_digits(mc_str token)
{
    size_t digits = 0;
    for (size_t i = 0; i < token.len; i++)
        digits += (unsigned char)(token.ptr[i] - '0') < 10;
    return digits;
}

static bool is_listed(const char *list, mc_str word)
{
    char padded[16] = " ";
    if (word.len > sizeof padded - 3)
        return false;
    memcpy(padded + 1, word.ptr, word.len);
    padded[word.len + 1] = ' ';
    return strstr(list, padded) != NULL;
}

/* Without "@" or "://" only the ending tells a host from a file name or a missing space. */
static bool is_usual_ending(mc_str label)
{
    return is_listed(" com org net example io co edu gov mil int info biz app dev ai xyz top site "
                     "online cloud tech shop store link click live test invalid internal local "
                     "onion eu uk de fr nl ru cn jp kr br au ca ch se dk fi cz ua tk tv cc ly gg ",
                     label);
}

static uint64_t hash_tokens(const mc_text *text, size_t first, size_t end)
{
    uint64_t hash = 0;
    for (size_t i = first; i < end; i++)
        hash = mc_hash_chain(hash, text->hashes[i]);
    return hash;
}

/* The start of the label that ends with token `last`. */
static size_t label_start(const mc_text *text, size_t first, size_t last)
{
    while (last > first && joint(text, last - 1) == '-')
        last--;
    return last;
}

static uint64_t hash_site(const mc_text *text, size_t first, size_t end)
{
    size_t start = label_start(text, first, end - 2);
    bool under_country = mc_text_token(text, end - 1).len == 2 &&
                         is_listed(" co com org ac gov net ", mc_text_token(text, end - 2));
    if (under_country && start > first)
        start = label_start(text, first, start - 1);
    return hash_tokens(text, start, end);
}

/* The end of the dotted name that starts at `first`, or 0 if there is none. */
static size_t host_end(const mc_text *text, size_t first)
{
    size_t end = 0;
    for (size_t i = first; i < first + MAX_PARTS; i++) {
        char c = joint(text, i);
        if (c != '.' && c != '-')
            break;
        mc_str label = mc_text_token(text, i + 1);
        if (c == '.' && label.len >= 2 && count_digits(label) == 0)
            end = i + 2;
    }
    return end;
}

static bool find_email(const mc_text *text, size_t first, mc_identifier *found)
{
    size_t last = first;
    char c = joint(text, last);
    while ((c == '.' || c == '-' || c == '_' || c == '+') && last < first + MAX_PARTS)
        c = joint(text, ++last);
    size_t end = c == '@' ? host_end(text, last + 1) : 0;
    if (end == 0)
        return false;
    *found = (mc_identifier){MC_IDENTIFIER_EMAIL, first, end, hash_tokens(text, first, end),
                             hash_site(text, last + 1, end)};
    return true;
}

static bool find_host(const mc_text *text, size_t first, mc_identifier *found)
{
    size_t end = host_end(text, first);
    if (end == 0)
        return false;
    uint32_t start = text->tokens[first].start;
    bool in_url = start >= 3 && memcmp(text->folded.ptr + start - 3, "://", 3) == 0;
    bool www = is_listed(" www ", mc_text_token(text, first)) && end - first > 2;
    if (!in_url && !www && !is_usual_ending(mc_text_token(text, end - 1)))
        return false;
    *found = (mc_identifier){MC_IDENTIFIER_HOST, first, end, hash_tokens(text, first + www, end),
                             hash_site(text, first, end)};
    return true;
}

static bool is_year(mc_str token)
{
    return token.len == 4 && (memcmp(token.ptr, "19", 2) == 0 || memcmp(token.ptr, "20", 2) == 0);
}

/* Dates, ranges of years and decimal fractions have many digits and identify nothing. */
static bool is_quantity(const mc_text *text, size_t first, size_t end)
{
    mc_str a = mc_text_token(text, first);
    if (end - first == 1)
        return first > 0 && joint(text, first - 1) == '.';
    mc_str b = mc_text_token(text, first + 1);
    if (end - first == 2)
        return joint(text, first) == '.' || (is_year(a) && is_year(b));
    mc_str c = mc_text_token(text, first + 2);
    return b.len <= 2 && ((is_year(a) && c.len <= 2) || (a.len <= 2 && is_year(c)));
}

static bool is_ipv4(const mc_text *text, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        if (mc_text_token(text, i).len > 3 || (i + 1 < end && joint(text, i) != '.'))
            return false;
    return end - first == 4;
}

/* Whether the token is a group of an account number; an IBAN opens with its country's letters. */
static size_t group_digits(mc_str token, bool opens)
{
    size_t digits = count_digits(token);
    bool iban = opens && token.len >= 4 && digits == token.len - 2 &&
                g_ascii_isalpha(token.ptr[0]) && g_ascii_isalpha(token.ptr[1]);
    return digits == token.len || iban ? digits : 0;
}

static bool find_number(const mc_text *text, size_t first, mc_identifier *found)
{
    size_t digits = group_digits(mc_text_token(text, first), true), end = first + 1;
    if (digits == 0)
        return false;
    for (; end < first + MAX_PARTS; end++) {
        char c = joint(text, end - 1);
        size_t more =
            c == '-' || c == '.' || c == ' ' ? group_digits(mc_text_token(text, end), false) : 0;
        /* A space after a number written in another way starts something else. */
        if (more == 0 || (c == ' ' && end - first > 1 && joint(text, end - 2) != ' '))
            break;
        digits += more;
    }
    if (is_ipv4(text, first, end)) {
        uint64_t hash = hash_tokens(text, first, end);
        *found = (mc_identifier){MC_IDENTIFIER_HOST, first, end, hash, hash};
        return true;
    }
    if (digits < MIN_DIGITS || is_quantity(text, first, end))
        return false;

    bool phone = digits <= MAX_PHONE_DIGITS && g_ascii_isdigit(*mc_text_token(text, first).ptr);
    *found = (mc_identifier){MC_IDENTIFIER_NUMBER, first, end, 0, 0};
    for (uint32_t at = text->tokens[first].start; at < text->tokens[end - 1].end; at++) {
        uint8_t c = (uint8_t)text->folded.ptr[at];
        if (!g_ascii_isalnum(c))
            continue;
        found->hash = mc_hash_chain(found->hash, c);
        if (phone && digits-- <= MIN_DIGITS)
            found->site = mc_hash_chain(found->site, c);
    }
    return true;
}

/* A real IBAN has a checksum; a made-up one still has its letters in the bank's code alone. */
static bool is_iban(const char *chars, size_t len)
{
    enum { HEAD = 4, BANK_END = 8, SHORTEST = 15 };
    size_t letters = 0, late_letters = 0;
    unsigned remainder = 0;
    for (size_t i = HEAD; i < len + HEAD; i++) {
        char c = chars[i % len];
        if (!g_ascii_isalnum(c))
            return false;
        bool letter = g_ascii_isalpha(c);
        remainder = (letter ? remainder * 100 + (unsigned)(c - 'a' + 10)
                            : remainder * 10 + (unsigned)(c - '0')) %
                    97;
        letters += letter && i < len;
        late_letters += letter && i >= BANK_END && i < len;
    }
    return len >= SHORTEST && letters > 0 && len - letters >= HEAD + MIN_DIGITS &&
           (remainder == 1 || late_letters == 0);
}

/* One with letters after its country's, whole or in groups of four. Others are plain numbers. */
static bool find_iban(const mc_text *text, size_t first, mc_identifier *found)
{
    enum { GROUP = 4, LONGEST = 34 };
    mc_str token = mc_text_token(text, first);
    if (token.len < GROUP || token.len > LONGEST ||
        !group_digits((mc_str){token.ptr, GROUP}, true) || !g_ascii_isalpha(token.ptr[0]))
        return false;
    char chars[LONGEST];
    size_t len = token.len, end = first + 1;
    memcpy(chars, token.ptr, len);
    while (token.len == GROUP && (joint(text, end - 1) == ' ' || joint(text, end - 1) == '-')) {
        token = mc_text_token(text, end);
        if (token.len > GROUP || len + token.len > LONGEST ||
            (end > first + 1 && !count_digits(token)))
            break;
        memcpy(chars + len, token.ptr, token.len);
        len += token.len;
        end++;
    }
    if (!is_iban(chars, len))
        return false;
    *found = (mc_identifier){MC_IDENTIFIER_NUMBER, first, end, 0, 0};
    for (size_t i = 0; i < len; i++)
        found->hash = mc_hash_chain(found->hash, (uint8_t)chars[i]);
    return true;
}

static bool find_code(const mc_text *text, size_t first, mc_identifier *found)
{
    mc_str token = mc_text_token(text, first);
    size_t digits = token.len >= MIN_CODE ? count_digits(token) : 0;
    if (digits == 0 || digits == token.len)
        return false;
    *found = (mc_identifier){MC_IDENTIFIER_CODE, first, first + 1, text->hashes[first], 0};
    return true;
}

/* The offset of the first digit, "@" or dot within a word from `at` on, or the text's length.
 * Every identifier has one, and most texts have few. */
static size_t next_sign(mc_str folded, size_t at)
{
    for (; at < folded.len; at += sizeof(mc_block)) {
        mc_block in = mc_block_load(folded.ptr + at), next = mc_block_load(folded.ptr + at + 1);
        uint32_t signs = mc_block_bits(((in >= '0') & (in <= '9')) | (in == '@') |
                                       ((in == '.') & (next != ' ') & (next != 0)));
        if (signs)
            return at + (size_t)__builtin_ctz(signs);
    }
    return folded.len;
}

bool mc_identifier_next(const mc_text *text, size_t *cursor, mc_identifier *found)
{
    for (size_t i = *cursor; i < text->count;) {
        size_t start = text->tokens[i].start, sign = next_sign(text->folded, start);
        if (sign == text->folded.len)
            break;
        /* An identifier has no space before its first sign. */
        const char *space = memrchr(text->folded.ptr + start, ' ', sign - start);
        while (space && i < text->count && text->folded.ptr + text->tokens[i].start < space)
            i++;
        for (; i < text->count && text->tokens[i].start <= sign; i++) {
            if (find_email(text, i, found) || find_host(text, i, found) ||
                find_iban(text, i, found) || find_number(text, i, found) ||
                find_code(text, i, found)) {
                *cursor = found->end;
                return true;
            }
        }
    }
    *cursor = text->count;
    return false;
}

mc_str mc_identifier_text(const mc_text *text, const mc_identifier *identifier)
{
    uint32_t start = text->tokens[identifier->first].start;
    return (mc_str){text->folded.ptr + start, text->tokens[identifier->end - 1].end - start};
}

bool mc_text_has_identifier(const mc_text *text)
{
    mc_identifier found;
    for (size_t at = 0; mc_identifier_next(text, &at, &found);)
        if (found.kind != MC_IDENTIFIER_CODE)
            return true;
    return false;
}

bool mc_identifier_may_be_rare(const mc_text *text, const mc_identifier *identifier)
{
    enum { SHORTEST_KEY = 12 };
    if (identifier->kind == MC_IDENTIFIER_CODE)
        return mc_text_token(text, identifier->first).len >= SHORTEST_KEY;
    return identifier->kind != MC_IDENTIFIER_HOST ||
           !is_listed(
               " amazon anthropic apple atlassian dropbox facebook github gitlab gmail google "
               "linkedin microsoft notion npmjs office openai outlook paypal pypi python slack "
               "stripe twitter wikipedia yahoo youtube zoom 0 ",
               mc_text_token(text, identifier->end - 2));
}

/* A key may have a prefix of plain words, as "sk-live-" is. */
bool mc_text_is_identifier(const mc_text *text)
{
    mc_identifier found;
    size_t at = 0;
    if (!mc_identifier_next(text, &at, &found))
        return false;
    return (found.first == 0 && found.end == text->count) ||
           !memchr(text->folded.ptr, ' ', text->folded.len);
}
