#include "format/lmdb_file.h"
#include "tests/fuzz/fuzz.h"

static bool take(const mc_lmdb_entry *entry, void *data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    touch(entry->database);
    touch(entry->key);
    touch(entry->value);
    return true;
}

static void check(mc_str input)
{
    g_autofree char *path = scratch_file("data.mdb", input);
    g_autoptr(GError) error = NULL;
    g_autoptr(mc_lmdb) lmdb = mc_lmdb_open(path, &error);
    if (lmdb && mc_lmdb_each(lmdb, take, NULL, &error) &&
        mc_lmdb_each_freed(lmdb, take, NULL, &error))
        mc_lmdb_finish(lmdb, &error);
}
