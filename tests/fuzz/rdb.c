#include "format/rdb/rdb.h"
#include "tests/fuzz/fuzz.h"

static bool drop_some(const mc_rdb_key *key, bool *keep, mc_str *values, void *data G_GNUC_UNUSED,
                      GError **error G_GNUC_UNUSED)
{
    for (size_t i = 0; i < key->count; i++)
        keep[i] = key->items[i].value.len % 3 != 0;
    if (key->count && key->name.len % 2)
        values[0] = key->name;
    return true;
}

static void check(mc_str input)
{
    FILE *file = fmemopen((char *)input.ptr, input.len, "rb");
    mc_rdb *rdb = file ? mc_rdb_open(file, NULL) : NULL;
    for (const mc_rdb_key *key; rdb && (key = mc_rdb_next(rdb, NULL));) {
        g_assert_true(key->start <= key->body && key->body <= key->end && key->end <= input.len);
        touch(key->name);
        for (size_t i = 0; i < key->count; i++) {
            touch(key->items[i].field);
            touch(key->items[i].value);
        }
    }
    mc_rdb_free(rdb);
    if (!file)
        return;
    rewind(file);
    g_autoptr(mc_draft) draft = scratch_draft();
    mc_rdb_rewrite(file, draft, drop_some, NULL, NULL);
    fclose(file);
}
