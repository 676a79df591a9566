/* Released archives hold rows in these very encodings. */
#include "base/hash.h"
#include "format/msgpack_tree.h"

static mc_arena *arena;

static mc_str from_hex(const char *hex)
{
    size_t len = strlen(hex) / 2;
    char *bytes = mc_arena_alloc(arena, len);
    g_assert_true(mc_unhex(mc_str_of(hex), bytes, len));
    return (mc_str){bytes, len};
}

/* Writes `value`, which must give `head` and `rest` more bytes, and reads it back. */
static const mc_value *round_trip(const mc_value *value, const char *head, size_t rest)
{
    g_autoptr(GString) out = g_string_new(NULL);
    mc_msgpack_append(out, value);
    mc_str expected = from_hex(head), written = mc_arena_copy(arena, mc_str_of_string(out));
    g_assert_cmpuint(written.len, ==, expected.len + rest);
    g_assert_true(mc_str_has_prefix(written, expected));
    g_assert_null(mc_msgpack_parse((mc_str){written.ptr, written.len - 1}, arena, NULL));
    const mc_value *read = mc_msgpack_parse(written, arena, NULL);
    g_assert_true(mc_value_is(read, value->type));
    return read;
}

static void test_numbers(void)
{
    static const struct {
        int64_t integer;
        const char *hex;
    } cases[] = {
        {0, "00"},
        {127, "7f"},
        {128, "cc80"},
        {255, "ccff"},
        {256, "cd0100"},
        {65535, "cdffff"},
        {65536, "ce00010000"},
        {UINT32_MAX, "ceffffffff"},
        {UINT32_MAX + INT64_C(1), "cf0000000100000000"},
        {INT64_MAX, "cf7fffffffffffffff"},
        {-1, "ff"},
        {-32, "e0"},
        {-33, "d0df"},
        {-128, "d080"},
        {-129, "d1ff7f"},
        {-32768, "d18000"},
        {-32769, "d2ffff7fff"},
        {INT32_MIN, "d280000000"},
        {INT32_MIN - INT64_C(1), "d3ffffffff7fffffff"},
        {INT64_MIN, "d38000000000000000"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        mc_value value = {.type = MC_VALUE_INTEGER, .integer = cases[i].integer};
        g_assert_cmpint(round_trip(&value, cases[i].hex, 0)->integer, ==, value.integer);
    }
    mc_value real = {.type = MC_VALUE_REAL, .real = 1};
    g_assert_cmpfloat(round_trip(&real, "cb3ff0000000000000", 0)->real, ==, 1);
    round_trip(&(mc_value){.type = MC_VALUE_NULL}, "c0", 0);
    g_assert_false(round_trip(&(mc_value){.type = MC_VALUE_BOOL}, "c2", 0)->integer);
    g_assert_true(round_trip(&(mc_value){.type = MC_VALUE_BOOL, .integer = 1}, "c3", 0)->integer);
}

static void test_lengths(void)
{
    static const struct {
        size_t len;
        const char *string, *bytes, *extension, *array, *map;
    } cases[] = {
        {0, "a0", "c400", "c70005", "90", "80"},
        {1, "a1", "c401", "d405", "91", "81"},
        {2, "a2", "c402", "d505", "92", "82"},
        {3, "a3", "c403", "c70305", "93", "83"},
        {4, "a4", "c404", "d605", "94", "84"},
        {8, "a8", "c408", "d705", "98", "88"},
        {15, "af", "c40f", "c70f05", "9f", "8f"},
        {16, "b0", "c410", "d805", "dc0010", "de0010"},
        {31, "bf", "c41f", "c71f05", "dc001f", "de001f"},
        {32, "d920", "c420", "c72005", "dc0020", "de0020"},
        {255, "d9ff", "c4ff", "c7ff05", "dc00ff", "de00ff"},
        {256, "da0100", "c50100", "c8010005", "dc0100", "de0100"},
        {65535, "daffff", "c5ffff", "c8ffff05", "dcffff", "deffff"},
        {65536, "db00010000", "c600010000", "c90001000005", "dd00010000", "df00010000"},
    };
    g_autofree char *filler = g_strnfill(65536, 'x');
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        size_t len = cases[i].len;
        mc_value text = {.type = MC_VALUE_STRING, .text = {filler, len}};
        g_assert_true(mc_str_equal(round_trip(&text, cases[i].string, len)->text, text.text));
        text.type = MC_VALUE_BYTES;
        g_assert_true(mc_str_equal(round_trip(&text, cases[i].bytes, len)->text, text.text));
        text.integer = MC_MSGPACK_EXT(5);
        g_assert_cmpint(round_trip(&text, cases[i].extension, len)->integer, ==, text.integer);

        mc_value list = {.type = MC_VALUE_ARRAY};
        while (list.count < len)
            mc_value_add(&list, MC_STR("k"), mc_value_new(arena, MC_VALUE_NULL));
        g_assert_cmpuint(round_trip(&list, cases[i].array, len)->count, ==, len);
        list.type = MC_VALUE_OBJECT;
        g_assert_cmpuint(round_trip(&list, cases[i].map, 3 * len)->count, ==, len);
    }
}

static void test_what_only_others_write(void)
{
    static const char *const cases[][2] = {
        {"ca3fc00000", "1.5"},
        {"d001", "1"},
        {"cfffffffffffffffff", "18446744073709551615"},
        {"d6ff00015180", "1970-01-02T00:00:00Z"},
        {"d7ff00000fa000015180", "1970-01-02T00:00:00.000001Z"},
        {"c70cff000003e80000000000015180", "1970-01-02T00:00:00.000001Z"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const mc_value *value = mc_msgpack_parse(from_hex(cases[i][0]), arena, NULL);
        g_assert_cmpstr(mc_value_text(value, arena).ptr, ==, cases[i][1]);
    }
    static const char *const damaged[] = {"", "c1", "0000", "ddffffffff00", "dbffffffff00", "81a0"};
    for (size_t i = 0; i < G_N_ELEMENTS(damaged); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(mc_msgpack_parse(from_hex(damaged[i]), arena, &error));
        g_assert_error(error, MC_ERROR, MC_ERROR_CORRUPT);
    }
}

static void test_a_repair_keeps_the_other_bytes(void)
{
    /* [1 as a uint16, an extension that holds ["a", 2, 3]] */
    const mc_value *root = mc_msgpack_tree(from_hex("92cd0001c7050593a1610203"), arena, NULL);
    g_autoptr(GString) out = g_string_new(NULL);
    mc_msgpack_remove(out, root, mc_value_at(root, 1)->first, 0);
    g_assert_true(mc_str_equal(mc_str_of_string(out), from_hex("92cd0001c70305920203")));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_autoptr(mc_arena) owned = arena = mc_arena_new();
    g_test_add_func("/msgpack/numbers", test_numbers);
    g_test_add_func("/msgpack/lengths", test_lengths);
    g_test_add_func("/msgpack/what-only-others-write", test_what_only_others_write);
    g_test_add_func("/msgpack/a-repair-keeps-the-other-bytes", test_a_repair_keeps_the_other_bytes);
    return g_test_run();
}
