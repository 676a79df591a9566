#include "format/csv.h"
#include "tests/fuzz/fuzz.h"

static void check(mc_str input)
{
    char separator = ",;\t|"[input.len % 4];
    g_autoptr(mc_csv) csv = mc_csv_new(mc_lines_of(input), separator);
    g_autoptr(GError) error = NULL;
    for (mc_csv_row row; mc_csv_next(csv, &row, &error);) {
        g_assert_true(mc_str_has_prefix(mc_str_skip(input, row.offset), row.raw));
        mc_value_each (cell, row.cells)
            touch(cell->text);
        g_autoptr(GString) changed = g_string_new(NULL);
        mc_csv_set(changed, row.raw, separator, 0, MC_STR("a \"new\",;|\ntext"));
    }
}
