#include "format/sql_dump.h"
#include "tests/fuzz/fuzz.h"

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
    fclose(file);
}
