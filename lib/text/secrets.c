#include "text/secrets.h"

#include "text/regex.h"

#define LEAST_RUN 16

/* What parts a label from its value in Markdown: emphasis, code marks or a table's bar. */
#define MARKED_UP                                                                                  \
    "[*_`\"']{0,3}+(?: is:?| ist| ?[:=]| {0,40}+\\|)[*_`\"']{0,3}+[ \\t]{0,40}+[*_`\"']{0,3}+"

#define PASSWORD_LABEL "(?i)pass(?:word|wd|wort|phrase)(?: (?:for|of|to)(?: \\S{1,40}){1,4}?)?"
/* The rest of a quotation that has just been opened. */
#define QUOTED                                                                                     \
    "(?:(?<=\")((?:[^\"\\\\\\n]|\\\\.){6,200}+)\"|(?<=')((?:[^'\\n]|'(?=\\w)){6,200}+)'|"          \
    "(?<=`)([^`\\n]{6,200}+)`|(?:“|„|«|「)([^\\n]{6,200}?)(?:”|“|»|」))"
/* What follows the "@" that ends a URL's password: an evident host, or no further "@". */
#define URL_HOST                                                                                   \
    "(?=(?:[\\w-]{1,63}+(?:[.:][\\w-]{1,63}+){1,9}+|localhost)[/?,;)|]|\\w{1,63}+/\\w{0,63}+\\?|"  \
    "[\\w\\[][^\\s@\"'`<>]{0,200}+(?!@))"

/* The kinds of release 0.1.0 come first, and must stay as they are. */
enum { RELEASED_KINDS = 5, PRIVATE_KEY_LINES = RELEASED_KINDS, CUE_SIZE = 3 };

static struct {
    const char *what;
    bool certain;
    const char *cues; /* every match has one of these, in either case */
    mc_regex regex;
} kinds[] = {
    {"a private key",
     true,
     "---",
     {.expression = "-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----([^-]{16,}+)"}},
    {"an access key or token",
     true,
     "aki asi ghp gho ghu ghs ghr b_p glp xox k_l npm hf_ pyp aiz sk- sg. eyj",
     {.expression = "\\b(?:(?:AKIA|ASIA)([A-Z0-9]{16})\\b|"
                    "(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|[sr]k_live_|npm_|hf_|pypi-|AIza|"
                    "sk-|SG\\.)(?=[\\w.-]{0,60}\\d)([\\w.-]{20,}+)|"
                    "eyJ([\\w-]{10,2000}+\\.eyJ[\\w-]{10,8000}+\\.[\\w-]{10,}+))"}},
    {"a password in a URL",
     true,
     "://",
     {.expression = "://[^\\s:/@]{0,64}+:(?![$<{*%])([^\\s/@]{3,200}+)@\\w"}},
    {"a labelled key or token",
     false,
     "ecr oke key bea",
     {.expression = "(?i)(?:(?:secret|token|(?:api|access|private|secret)[ _-]?key)[\"']?"
                    "(?: is| ?[:=]) ?[\"']?|bearer )"
                    "(?=[\\w+/.-]{0,60}\\d)(?=[\\w+/.-]{0,60}[a-z])([\\w+/.=-]{16,}+)"}},
    {"a password",
     false,
     "pas",
     {.expression = "(?i)pass(?:word|wd|wort|phrase)(?: (?:for|of|to)(?: \\S{1,40}){1,4}?)?[\"']?"
                    "(?: is:?| ist| ?[:=]) ?[\"'`]?(?![$<{*%])"
                    "(?=\\S{0,60}[\\d@#$%^&*])(?=\\S{0,60}[a-z])([^\\s\"'`]{6,}+)"}},
    {"a private key",
     true,
     "---",
     {.expression = "-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----"
                    "(?:\\s++[\\w-]{1,20}+: [^\\n]{0,200}+){0,4}+(?=\\s*+[A-Za-z0-9+/]{16})"
                    "((?:\\s++[A-Za-z0-9+/=]++(?=[ \\r]*+(?:\\n|$))){1,300}+\\s*+)"}},
    {"an access key or token",
     true,
     "hf_ ghp gho ghu ghs ghr npm gsk r8_ xai ppl nva tvl lsv ya2 xap whs _v1 shp goc dck hvs n_a "
     "ntn sbp pcs y-1 :aa ook",
     {.expression =
          "\\b(?:(?:hf|gh[pousr]|npm|gsk|r8|whsec|shp(?:at|ss|ca)|ntn|sbp|lin_api|do[por]_v1)_"
          "([A-Za-z0-9]{30,}+)\\b|"
          "(?:xai-|pplx-|nvapi-|tvly-|lsv2_|ya29\\.|xapp-|GOCSPX-|dckr_pat_|hvs\\.|pcsk_|"
          "AGE-SECRET-KEY-1|\\d{8,10}:AA)(?=[\\w-]{0,60}\\d)(?=[\\w-]{0,90}[A-Za-z0-9]{16})([\\w-]{"
          "24,}+)|"
          "(?:hooks\\.slack\\.com/services/\\w++/\\w++|discord\\.com/api/webhooks/\\d++)/"
          "([\\w-]{20,}+))"}},
    {"a labelled key or token",
     false,
     "ecr oke key",
     {.expression = "(?i)(?:secret|token|(?:api|access|private|secret)[ _-]?key)" MARKED_UP
                    "(?=[\\w+/.-]{0,60}\\d)(?=[\\w+/.-]{0,60}[a-z])([\\w+/.=-]{16,}+)"}},
    {"a password",
     false,
     "pas",
     {.expression = PASSWORD_LABEL MARKED_UP
      "(?![$<{*%])(?=[^\\s\"'`|]{0,60}[\\d@#$%^&])(?=[^\\s\"'`|]{0,60}[a-z])([^\\s\"'`|]{6,}+"
      ")"}},
    /* Without "is" or a colon, only what no word looks like. */
    {"a password",
     false,
     "pas",
     {.expression =
          "(?i:pass(?:word|wd|wort|phrase))[*_]{0,3}+ [*_`\"']{0,3}+"
          "(?![$<{%(\\[/~.]|(?i:argon2|pbkdf2|sha-?\\d|base64)|\\S{0,60}(?://|\\.[a-z]{2,4}\\b))"
          "(?=[!-~]{0,60}\\d)(?=[!-~]{0,60}[a-z])"
          "(?=[!-~]{0,60}(?:[A-Z@#$%^&]|\\d[a-z]++\\d))([!#-&(-_a-~]{8,}+)"}},
    {"a labelled key or token",
     false,
     "ecr oke key",
     {.expression = "(?i:secret|token|(?:api|access|private|secret)[ _-]?key) [*_`\"']{0,3}+(?!0x)"
                    "(?=\\w{0,60}\\d[A-Za-z]++\\d)(?=\\w{0,60}[a-z])([\\w+/=-]{16,}+)"}},
    /* The widening kinds start here. */
    {"a password in a URL",
     true,
     "://",
     {.expression = "://(?![A-Za-z]:[/\\\\])[^\\s:/@\\[]{0,64}+:"
                    "(?![$<{*%]|(?:\\d{1,5}|(?i:port))[/?#,;)\\]|])"
                    "((?:(?!://)[^\\s\"`<>]){3,200}?)@" URL_HOST}},
    {"a password",
     false,
     "pas",
     {.expression =
          PASSWORD_LABEL "(?:" MARKED_UP "| [\"'`]?+)(?![$<{*%\\s])"
                         "(?=[^\"`\\n]{0,200}[a-z])(?=[^\"`\\n]{0,200}[ '\\\\])"
                         "(?=(?=\\S{6})[^\\s\"`]{0,60}[\\d@#$%^&*]|"
                         "[^\"`\\n]{0,200}(?:[a-z][\\d@#$%^&*]|[\\d@#$%^&*][a-z]))" QUOTED}},
    {"a password",
     false,
     "pas",
     {.expression = "(?i)passphrase" MARKED_UP "(?![$<{*%\\s])" QUOTED}},
    {"a password",
     false,
     "pas",
     {.expression =
          PASSWORD_LABEL MARKED_UP "(?![$<{*%])(?=\\S{0,60}[\\d@#$%^&])"
                                   "([^\\s\"'`|]{6,200}+(?:[\"'`]\\w[^\\s\"'`|]{0,200}+){1,9}+)"}},
};

/* The last kinds find the whole of a password of which an earlier one may have found a part. */
enum { WIDENING_KINDS = 4 };

static mc_regex placeholder = {
    .expression = "(?i)^(?:(?:my|db|the|your)?[_-]?(?:pass(?:word|wd)?|pwd?|secret|token)|"
                  "change[_-]?me|[x.]++|\\[.*\\])$|^(?:[a-z]++[_-]){0,3}your[_-]|"
                  "placeholder|redacted|x{8}|\\*{4}"};

enum { CUE_SLOTS = 1 << 12 };

/* An open-addressed table of the cues, each with a bit for every kind that has it. */
typedef struct {
    uint32_t cue, kinds;
} cue_slot;

static uint32_t roll(uint32_t cue, char next)
{
    return (cue << 8 | (uint8_t)next | 0x20) & 0xffffff;
}

static cue_slot *slot_of(cue_slot *slots, uint32_t cue)
{
    uint32_t at = (cue * 2654435761u >> 20) % CUE_SLOTS;
    while (slots[at].cue && slots[at].cue != cue)
        at = (at + 1) % CUE_SLOTS;
    return &slots[at];
}

static cue_slot *cue_table(void)
{
    static cue_slot slots[CUE_SLOTS];
    static gsize made;
    if (g_once_init_enter(&made)) {
        for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
            for (size_t at = 0; at < strlen(kinds[i].cues); at += CUE_SIZE + 1) {
                const char *text = kinds[i].cues + at;
                uint32_t cue = roll(roll(roll(0, text[0]), text[1]), text[2]);
                cue_slot *slot = slot_of(slots, cue);
                *slot = (cue_slot){cue, slot->kinds | 1u << i};
            }
        }
        g_once_init_leave(&made, 1);
    }
    return slots;
}

/* A bit for each kind that has a cue in the text. */
static uint32_t cued_kinds(mc_str text)
{
    cue_slot *slots = cue_table();
    uint32_t found = 0, cue = 0;
    for (size_t i = 0; i < text.len; i++)
        found |= slot_of(slots, cue = roll(cue, text.ptr[i]))->kinds;
    return found;
}

static bool is_suspect_run(mc_str run)
{
    for (size_t i = 0; i < run.len; i++)
        if (g_ascii_isdigit(run.ptr[i]) || run.ptr[i] == '/' || g_ascii_isupper(run.ptr[i]))
            return true;
    return false;
}

/* Spares nearly every text the expressions: a secret is a long run without spaces, or is called a
 * password. */
static bool may_hold_secret(mc_str text)
{
    for (size_t start = 0; start + LEAST_RUN <= text.len;) {
        const char *space = memrchr(text.ptr + start, ' ', LEAST_RUN);
        if (!space) {
            space = memchr(text.ptr + start, ' ', text.len - start);
            space = space ? space : mc_str_end(text);
            if (is_suspect_run(mc_str_between(text.ptr + start, space)))
                return true;
        }
        start = (size_t)(space - text.ptr) + 1;
    }
    for (const char *p = text.ptr, *end = mc_str_end(text);
         p && (p = memchr(p, 's', (size_t)(end - p))) && end - p > 2; p++)
        if (p[1] == 's' && (p[2] == 'w' || p[2] == 'p' || p[2] == 'W'))
            return true;
    const char *capital = text.len ? memchr(text.ptr, 'W', text.len) : NULL;
    return capital && mc_str_find(text, MC_STR("PASSW"));
}

/* A key may be found by its form and by its label too. */
static mc_secret *overlapped(mc_str value, mc_secret *secrets, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (value.ptr < mc_str_end(secrets[i].value) && secrets[i].value.ptr < mc_str_end(value))
            return &secrets[i];
    return NULL;
}

static uint32_t likely_kinds(mc_str text)
{
    return may_hold_secret(text) ? cued_kinds(text) : 0;
}

bool mc_may_label_secret(mc_str name)
{
    return cued_kinds(name);
}

bool mc_private_key_next(mc_str text, size_t *offset, mc_str *body)
{
    return mc_regex_next(&kinds[PRIVATE_KEY_LINES].regex, text, offset, body);
}

size_t mc_secrets_find(mc_str text, mc_secret *secrets, size_t most)
{
    uint32_t likely = likely_kinds(text);
    size_t count = 0;
    mc_str value;

    for (size_t i = 0; likely >> i; i++) {
        for (size_t at = 0; likely >> i & 1 && count < most &&
                            mc_regex_next(&kinds[i].regex, text, &at, &value);) {
            while (value.len > 1 && strchr(".,;)*", value.ptr[value.len - 1]))
                value.len--;
            if (mc_regex_find(&placeholder, value, &(mc_str){0}))
                continue;
            mc_secret *known = overlapped(value, secrets, count);
            if (!known)
                secrets[count++] = (mc_secret){kinds[i].what, value, kinds[i].certain};
            else if (i >= G_N_ELEMENTS(kinds) - WIDENING_KINDS && value.ptr == known->value.ptr)
                known->value.len = MAX(known->value.len, value.len);
        }
    }
    return count;
}

/* Masks in `text` what the `likely` kinds find in `whole`, which is that text or a copy. */
static bool mask(char *text, mc_str whole, uint32_t likely)
{
    mc_str value;
    bool masked = false;

    for (size_t i = 0; likely >> i; i++) {
        for (size_t at = 0; likely >> i & 1 && mc_regex_next(&kinds[i].regex, whole, &at, &value);
             masked = true)
            memset(text + (value.ptr - whole.ptr), '*', value.len);
    }
    return masked;
}

bool mc_mask_secrets(char *text, size_t len)
{
    uint32_t likely = likely_kinds((mc_str){text, len});
    /* Asterisks over a part of a secret would hide the rest from a later kind. */
    g_autofree char *copy = likely ? g_memdup2(text, len) : NULL;
    return mask(text, (mc_str){copy, len}, likely);
}

void mc_mask_secrets_as_released(char *text, size_t len)
{
    mc_str whole = {text, len};
    mask(text, whole, likely_kinds(whole) & ((1u << RELEASED_KINDS) - 1));
}
