#include "format/pgdump/archive.h"
#include "format/sqldump/dump.h"
#include "tests/fuzz/fuzz.h"

static const mc_value *drop_some(const mc_sql_row *row, void *data G_GNUC_UNUSED)
{
    return row->end % 3 ? row->values : NULL;
}

static bool check_row(const mc_sql_row *row, void *input, GError **error G_GNUC_UNUSED)
{
    g_assert_true(row->start <= row->end && (row->end <= ((const mc_str *)input)->len ||
                                             mc_pg_archive_sniff(*(const mc_str *)input)));
    mc_value_each (value, row->values) {
        touch(value->name);
        touch(value->text);
    }
    return true;
}

static void check(mc_str input)
{
    g_autofree char *path = scratch_file("dump.sql", input);
    g_auto(mc_fd) fd = mc_file_open(path, NULL, NULL);
    g_autoptr(mc_sql_dump) dump = mc_sql_dump_open(fd);
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_sql_dump_rows(dump, NULL, arena, check_row, &input, NULL);
    g_autoptr(mc_draft) draft = scratch_draft();
    mc_sql_dump_rewrite(dump, draft, drop_some, NULL, MC_STR("SELECT 1;\n"), NULL);
}
