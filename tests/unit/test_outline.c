/* With --judge, says of each NUL-ended text on standard input whether it parses as TOML, and how
 * many scalars it has. tests/e2e/test_outlines.py compares that with tomllib. */
#include "format/outline/outline.h"

#include <stdio.h>

static int judge(void)
{
    char *text = NULL;
    size_t room = 0;
    for (ssize_t got; (got = getdelim(&text, &room, '\0', stdin)) > 0;) {
        g_autoptr(mc_outline) outline = mc_outline_of("a.toml", (mc_str){text, (size_t)got - 1});
        printf("%d\n", outline->parses ? (int)outline->scalars->len : -1);
    }
    free(text);
    return 0;
}

static void test_xml_needs_a_root(void)
{
    g_autoptr(mc_outline) bare = mc_outline_of("a", MC_STR("<?xml version='1.0'?>\n"));
    g_autoptr(mc_outline) whole = mc_outline_of("a.xml", MC_STR("<a b='>'><!-- c -->d<e/></a>"));
    g_assert_false(bare->parses);
    g_assert_true(whole->parses);
    g_assert_cmpuint(whole->scalars->len, ==, 2);
}

static void test_yaml_is_placed_by_bytes(void)
{
    g_autoptr(mc_outline) outline = mc_outline_of("a.yml", MC_STR("é: 大\r\nb: &x 'c'\nd: *x\n"));
    g_assert_cmpuint(outline->scalars->len, ==, 3);
    g_assert_true(mc_str_is(((mc_node *)outline->scalars->pdata[1])->raw, "'c'"));
}

static void test_nesting_is_limited(void)
{
    g_autofree char *brackets = g_strnfill(1000000, '['), *pair = g_strconcat("a=", brackets, NULL);
    g_autoptr(mc_outline) yaml = mc_outline_of("a.yaml", mc_str_of(brackets));
    g_autoptr(mc_outline) toml = mc_outline_of("a.toml", mc_str_of(pair));
    g_assert_true(yaml->is_too_deep && toml->is_too_deep);
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--judge") == 0)
        return judge();
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/outline/xml-needs-a-root", test_xml_needs_a_root);
    g_test_add_func("/outline/yaml-is-placed-by-bytes", test_yaml_is_placed_by_bytes);
    g_test_add_func("/outline/nesting-is-limited", test_nesting_is_limited);
    return g_test_run();
}
