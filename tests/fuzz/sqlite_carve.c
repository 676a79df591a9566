#include "format/sqlite/carve.h"
#include "tests/fuzz/fuzz.h"

static bool take(const char *table G_GNUC_UNUSED, const mc_value *row, const char *where,
                 void *data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    g_assert_true(where && *where);
    touch(row->text);
    mc_value_each (cell, row)
        touch(cell->text);
    return true;
}

static void check(mc_str input)
{
    g_autofree char *path = scratch_file("fuzzed.db", input);
    g_autoptr(GError) error = NULL;
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_open(path, &error);
    if (sqlite)
        mc_sqlite_carve(sqlite, true, take, NULL, &error);
}
