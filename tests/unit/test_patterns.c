/* Every engine in the build gives the same answers. */
#include "text/pattern_engine.h"

static const mc_pattern_engine *const engines[] = {
    &mc_pattern_engine_pcre2,
#ifdef MC_HAVE_libhs
    &mc_pattern_engine_vectorscan,
#endif
};

static const mc_patterns_options BYTES = {.dot_all = true};
static const mc_patterns_options UTF8 = {.utf8 = true, .allow_empty = true};

enum { REFUSED = -1 };

static int outcome(size_t engine, mc_patterns_options options, const char *expression, mc_str text)
{
    options.engine = engines[engine];
    g_autoptr(mc_patterns) patterns = mc_patterns_new(&expression, 1, options, NULL);
    if (!patterns)
        return REFUSED;
    mc_pattern_result result;
    mc_patterns_scan(patterns, text, &result);
    return (int)result;
}

static void expect(mc_patterns_options options, const char *expression, mc_str text, int expected)
{
    for (size_t i = 0; i < G_N_ELEMENTS(engines); i++) {
        int got = outcome(i, options, expression, text);
        if (got != expected)
            g_test_fail_printf("engine %zu gives %d for %s", i, got, expression);
    }
}

static void test_meanings(void)
{
    static const struct {
        const char *expression, *text;
        bool in_bytes, in_utf8;
    } cases[] = {
        {"project\\s+heron", "On PROJECT \t Heron.", true, true},
        {"^welcome", "Well\nwelcome", false, false},
        {"(?m)^welcome$", "Well\nwelcome\nall", true, true},
        {"end$", "the end\n", true, true},
        {"^\\s*$", " ", true, true},
        {"\\A\\s*\\z", "a", false, false},
        {"a.b", "a\nb", true, false},
        {"^a.b$", "aéb", false, true},
        {"\\w", "é", false, false},
        {"\\d", "٣", false, false},
        {"\\bcaf\\b", "café", true, true},
        {"é", "É", false, true},
        {"é", "㩀", false, false},
        {"(?-i)Key", "key", false, false},
        {"c\\++ [*+]+ \\x{41}+", "C++ *+ aa", true, true},
        {"\\Q(?=a++)\\E", "(?=a++)", true, true},
        {"[(?=]{3}", "(?=", true, true},
        {"(?<n>a|b){2,3}?c", "abc", true, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        mc_str text = mc_str_of(cases[i].text);
        expect(BYTES, cases[i].expression, text, cases[i].in_bytes * MC_PATTERN_FOUND);
        expect(UTF8, cases[i].expression, text, cases[i].in_utf8 * MC_PATTERN_FOUND);
    }
    expect(BYTES, "a\\x00\\xffb", MC_STR("a\0\377b"), MC_PATTERN_FOUND);
    expect(UTF8, "x*", MC_STR("a"), MC_PATTERN_FOUND);
}

static void test_refusals(void)
{
    static const char *const refused[] = {
        "(",       "[b-a]",     "(a)\\1",   "a(?=b)",  "(?<!a)b", "(?>a)b",        "a++",
        "[ab]*+c", "x*",        "(ab){2}+", "(a)(?1)", "a(?R)?b", "(a)?(?(1)b|c)", "a\\Kb",
        "\\R",     "a(*SKIP)b", "a|",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        expect(BYTES, refused[i], MC_STR("ab"), REFUSED);
}

static void test_each_of_several_has_its_result(void)
{
    static const char *const expressions[] = {"last", "absent", "first"};
    for (size_t i = 0; i < G_N_ELEMENTS(engines); i++) {
        g_autoptr(mc_patterns) patterns =
            mc_patterns_new(expressions, 3, (mc_patterns_options){.engine = engines[i]}, NULL);
        mc_pattern_result results[3];
        mc_patterns_scan(patterns, MC_STR("first and last"), results);
        g_assert_cmpint(results[0], ==, MC_PATTERN_FOUND);
        g_assert_cmpint(results[1], ==, MC_PATTERN_ABSENT);
        g_assert_cmpint(results[2], ==, MC_PATTERN_FOUND);
    }
}

static void test_work_is_limited(void)
{
    g_autofree char *run = g_strnfill(1 << 20, 'a');
    mc_str short_run = {run, 60}, long_run = mc_str_of(run);

    g_assert_cmpint(outcome(0, BYTES, "(a+)+[bc]", short_run), ==, MC_PATTERN_GAVE_UP);
    g_assert_cmpint(outcome(0, BYTES, "a.*[bc]", (mc_str){run, 5000}), ==, MC_PATTERN_GAVE_UP);
    g_assert_cmpint(outcome(0, BYTES, "^(a|b)*[cd]", long_run), ==, MC_PATTERN_GAVE_UP);
    for (size_t i = 1; i < G_N_ELEMENTS(engines); i++)
        g_assert_cmpint(outcome(i, BYTES, "(a+)+[bc]", long_run), ==, MC_PATTERN_ABSENT);
    expect(BYTES, "aa[bc]", long_run, MC_PATTERN_ABSENT);
    expect(BYTES, "^a+$", long_run, MC_PATTERN_FOUND);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/patterns/meanings", test_meanings);
    g_test_add_func("/patterns/refusals", test_refusals);
    g_test_add_func("/patterns/each-of-several", test_each_of_several_has_its_result);
    g_test_add_func("/patterns/work-is-limited", test_work_is_limited);
    return g_test_run();
}
