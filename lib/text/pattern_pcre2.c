/* PCRE2 is the engine under GLib's GRegex, so every build has it. It is called directly because
 * GRegex always gives \w, \b and letter case their Unicode meanings, even in raw bytes, and cannot
 * limit the work on a whole text.
 *
 * It backtracks, so each step of a match is charged to a budget that grows with the text. */
#include "text/pattern_engine.h"
#include "text/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { STEPS_PER_BYTE = 1000, MOST_STEPS = 1000000000, MOST_HEAP_KIB = 64 * 1024 };

/* One item of an expression that Vectorscan refuses. Refusing it here too keeps a config that works
 * with one build working with the other. */
static mc_regex needs_backtracking = {
    .expression = "^\\(\\?(?:<?[=!]|[>(R&|C]|P[=>]|[-+]?\\d)|^\\(\\*|^\\\\[GKRXgk]|"
                  "^(?>\\\\[xopP]\\{[^}]*\\}|\\\\.|\\[.*\\]|.)\\w*(?:[*+?]|\\{[\\d,]+\\})\\+",
};

static int is_refused(pcre2_callout_enumerate_block *item, void *expression)
{
    mc_str text = {(const char *)expression + item->pattern_position, item->next_item_length};
    return mc_regex_find(&needs_backtracking, text, &(mc_str){0});
}

typedef struct {
    int64_t left;
    size_t position;
} budget;

/* A repeat may run far in one step, so the distance counts too. */
static int charge_step(pcre2_callout_block *step, void *data)
{
    budget *b = data;
    bool restarted = step->callout_flags & PCRE2_CALLOUT_STARTMATCH;
    if (!restarted && step->current_position > b->position)
        b->left -= (int64_t)(step->current_position - b->position) / 16;
    b->position = step->current_position;
    return --b->left < 0 ? PCRE2_ERROR_CALLOUT : 0;
}

static mc_pattern_result match(const pcre2_code *code, mc_str text, uint32_t flags)
{
    budget b = {.left = (int64_t)MIN((text.len + 64) * STEPS_PER_BYTE, MOST_STEPS)};
    pcre2_match_context *context = pcre2_match_context_create(NULL);
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    if (!context || !data)
        g_error("out of memory for matching patterns");
    pcre2_set_callout(context, charge_step, &b);
    pcre2_set_match_limit(context, UINT32_MAX);
    pcre2_set_heap_limit(context, MOST_HEAP_KIB);
    int status = pcre2_match(code, (PCRE2_SPTR)text.ptr, text.len, 0, flags, data, context);
    pcre2_match_data_free(data);
    pcre2_match_context_free(context);
    if (status >= 0)
        return MC_PATTERN_FOUND;
    return status == PCRE2_ERROR_NOMATCH ? MC_PATTERN_ABSENT : MC_PATTERN_GAVE_UP;
}

/* Whether it needs no character, and no anchor that makes its place matter. */
static bool matches_anywhere(const pcre2_code *code, const char *expression)
{
    static mc_regex anchor = {.expression = "\\\\[ABZz]"};
    return match(code, MC_STR(""), PCRE2_NOTBOL | PCRE2_NOTEOL) == MC_PATTERN_FOUND &&
           !mc_regex_find(&anchor, mc_str_of(expression), &(mc_str){0});
}

/* NULL if there is nothing wrong with it. */
static const char *fault_of(const pcre2_code *code, const char *expression, bool allow_empty)
{
    uint32_t back_references = 0;
    pcre2_pattern_info(code, PCRE2_INFO_BACKREFMAX, &back_references);
    if (back_references || pcre2_callout_enumerate(code, is_refused, (void *)expression))
        return "back-references, look-around, recursion and atomic matching are not supported";
    if (!allow_empty && matches_anywhere(code, expression))
        return "it matches every text";
    return NULL;
}

static void free_code(void *code)
{
    pcre2_code_free(code);
}

static void *compile(const char *const *expressions, unsigned count, mc_patterns_options options,
                     GError **error)
{
    uint32_t flags = PCRE2_CASELESS | PCRE2_AUTO_CALLOUT | (options.utf8 ? PCRE2_UTF : 0) |
                     (options.dot_all ? PCRE2_DOTALL : 0);
    g_autoptr(GPtrArray) codes = g_ptr_array_new_with_free_func(free_code);
    for (unsigned i = 0; i < count; i++) {
        int status;
        char cause[128];
        const char *fault = cause;
        pcre2_code *code = pcre2_compile((PCRE2_SPTR)expressions[i], PCRE2_ZERO_TERMINATED, flags,
                                         &status, &(PCRE2_SIZE){0}, NULL);
        g_ptr_array_add(codes, code);
        if (code)
            fault = fault_of(code, expressions[i], options.allow_empty);
        else
            pcre2_get_error_message(status, (PCRE2_UCHAR *)cause, sizeof cause);
        if (fault) {
            mc_fail(error, MC_ERROR_USAGE, MC_PATTERN_MISTAKE, expressions[i], fault);
            return NULL;
        }
    }
    return g_steal_pointer(&codes);
}

static void scan(const void *compiled, mc_str text, mc_pattern_result *results)
{
    const GPtrArray *codes = compiled;
    for (guint i = 0; i < codes->len; i++)
        results[i] = match(codes->pdata[i], text, 0);
}

const mc_pattern_engine mc_pattern_engine_pcre2 = {
    .compile = compile,
    .scan = scan,
    .free = (GDestroyNotify)g_ptr_array_unref,
};
