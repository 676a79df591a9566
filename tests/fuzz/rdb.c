#include "format/rdb.h"
#include "tests/fuzz/fuzz.h"

static void check(mc_str input)
{
    FILE *file = fmemopen((char *)input.ptr, input.len, "rb");
    mc_rdb *rdb = file ? mc_rdb_open(file, NULL) : NULL;
    for (const mc_rdb_key *key; rdb && (key = mc_rdb_next(rdb, NULL));) {
        g_assert_true(key->start <= key->body && key->body < key->end && key->end <= input.len);
        touch(key->name);
        for (size_t i = 0; i < key->count; i++) {
            touch(key->items[i].field);
            touch(key->items[i].value);
        }
    }
    mc_rdb_free(rdb);
    if (file)
        fclose(file);
}
