#include "format/sqldump/dump.h"
#include "tests/fuzz/fuzz.h"

static bool drop_some(const mc_sql_row *row, bool *keep, void *data G_GNUC_UNUSED,
                      GError **error G_GNUC_UNUSED)
{
    *keep = row->end % 3 != 0;
    return true;
}

static void check(mc_str input)
{
    FILE *file = fmemopen((char *)input.ptr, input.len, "rb");
    if (!file)
        return;
    mc_sql_dump *dump = mc_sql_dump_open(file);
    uint64_t covered = 0;
    for (const mc_sql_row *row; (row = mc_sql_dump_next(dump, NULL)); covered = row->start) {
        g_assert_true(covered <= row->start && row->start <= row->end && row->end <= input.len);
        mc_value_each (value, row->values) {
            touch(value->name);
            touch(value->text);
        }
    }
    mc_sql_dump_free(dump);
    rewind(file);
    g_autoptr(mc_draft) draft = scratch_draft();
    mc_sql_dump_rewrite(file, draft, drop_some, NULL, NULL);
    fclose(file);
}
