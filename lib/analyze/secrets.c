#include "analyze/secrets.h"

#include "text/regex.h"

#define LEAST_RUN 16

static struct {
    const char *what;
    bool certain;
    mc_regex regex;
} kinds[] = {
    {"a private key",
     true,
     {.expression = "-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----([^-]{16,}+)"}},
    {"an access key or token",
     true,
     {.expression = "\\b(?:(?:AKIA|ASIA)([A-Z0-9]{16})\\b|"
                    "(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|[sr]k_live_|npm_|hf_|pypi-|AIza|"
                    "sk-|SG\\.)(?=[\\w.-]{0,60}\\d)([\\w.-]{20,}+)|"
                    "eyJ([\\w-]{10,2000}+\\.eyJ[\\w-]{10,8000}+\\.[\\w-]{10,}+))"}},
    {"a password in a URL",
     true,
     {.expression = "://[^\\s:/@]{0,64}+:(?![$<{*%])([^\\s/@]{3,200}+)@\\w"}},
    {"a labelled key or token",
     false,
     {.expression = "(?i)(?:(?:secret|token|(?:api|access|private|secret)[ _-]?key)[\"']?"
                    "(?: is| ?[:=]) ?[\"']?|bearer )"
                    "(?=[\\w+/.-]{0,60}\\d)(?=[\\w+/.-]{0,60}[a-z])([\\w+/.=-]{16,}+)"}},
    {"a password",
     false,
     {.expression = "(?i)pass(?:word|wd|wort|phrase)(?: (?:for|of|to)(?: \\S{1,40}){1,4}?)?[\"']?"
                    "(?: is:?| ist| ?[:=]) ?[\"'`]?(?![$<{*%])"
                    "(?=\\S{0,60}[\\d@#$%^&*])(?=\\S{0,60}[a-z])([^\\s\"'`]{6,}+)"}},
};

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
static bool is_among(mc_str value, const mc_secret *secrets, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (value.ptr < mc_str_end(secrets[i].value) && secrets[i].value.ptr < mc_str_end(value))
            return true;
    return false;
}

size_t mc_secrets_find(mc_str text, mc_secret *secrets, size_t most)
{
    size_t count = 0;
    mc_str value;

    if (!may_hold_secret(text))
        return 0;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        for (size_t at = 0; count < most && mc_regex_next(&kinds[i].regex, text, &at, &value);) {
            while (value.len > 1 && strchr(".,;)", value.ptr[value.len - 1]))
                value.len--;
            if (!is_among(value, secrets, count))
                secrets[count++] = (mc_secret){kinds[i].what, value, kinds[i].certain};
        }
    }
    return count;
}

bool mc_mask_secrets(char *text, size_t len)
{
    mc_str whole = {text, len}, value;
    bool masked = false;

    if (!may_hold_secret(whole))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        for (size_t at = 0; mc_regex_next(&kinds[i].regex, whole, &at, &value); masked = true)
            memset(text + (value.ptr - text), '*', value.len);
    }
    return masked;
}

bool mc_record_mask_secrets(mc_record *copy)
{
    bool in_text = mc_mask_secrets((char *)copy->text.ptr, copy->text.len);
    return mc_mask_secrets((char *)copy->other_text.ptr, copy->other_text.len) || in_text;
}
