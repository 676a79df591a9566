/* For the targets that take one file through recognition and whichever importer wins it. */
#pragma once
#include "importers/table.h"
#include "store/estate.h"
#include "tests/fuzz/fuzz.h"

static inline bool copy_record(const mc_record *record, void *data G_GNUC_UNUSED,
                               GError **error G_GNUC_UNUSED)
{
    g_assert_nonnull(record->key.ptr);
    mc_record_free(mc_record_copy(record));
    return true;
}

static inline void read_as_store(const char *name, mc_str content)
{
    g_autofree char *path = scratch_file(name, content);
    mc_estate_options options = {.importers = mc_importer_table, .set_backups_aside = true};
    g_autoptr(mc_estate) estate = mc_estate_scan((const char *[]){path, NULL}, &options, NULL);
    mc_want all = MC_WANT_COPIES | MC_WANT_DELETED | MC_WANT_VECTOR | MC_WANT_NATIVE;
    for (guint i = 0; i < estate->stores->len; i++)
        g_assert_true(mc_store_read(estate->stores->pdata[i], all, copy_record, NULL, NULL));
}
