#include "archive/archive_private.h"
#include "archive/snapshot/snapshot_private.h"
#include "store/relation.h"

mc_digest mc_erased_mark(const mc_archive *archive, const mc_identity *identity, mc_str text)
{
    mc_sha256 sha = mc_digest_start("memcase erased 1");
    mc_sha256_add_part(&sha, mc_str_of(archive->id));
    mc_sha256_add_part(&sha, (mc_str){(const char *)identity->bytes, sizeof identity->bytes});
    mc_sha256_add_part(&sha, text);
    return mc_sha256_finish(&sha);
}

static bool load_line(void *table, const mc_entry *entry G_GNUC_UNUSED,
                      const mc_line *line G_GNUC_UNUSED, const mc_value *value,
                      GError **error G_GNUC_UNUSED)
{
    mc_erased erased = {.store = (unsigned)mc_value_get_integer(value, "store", 0),
                        .line = (uint32_t)mc_value_get_integer(value, "line", 0)};
    /* A saved copy has no place in a store's sheet, and must not displace a line that has. */
    if (mc_value_get_digest(value, "mark", &erased.mark) &&
        mc_value_get_digest(value, "digest", &erased.digest) &&
        (erased.store || !g_hash_table_contains(table, &erased.mark)))
        g_hash_table_add(table, g_memdup2(&erased, sizeof erased));
    return true;
}

GHashTable *mc_erased_load(mc_archive *archive, GError **error)
{
    GHashTable *known = g_datalist_get_data(&archive->derived, "erased");
    if (known)
        return known;
    g_autoptr(GHashTable) table = mc_digest_set_new();
    for (guint i = 0; i < archive->entries->len; i++) {
        const mc_entry *entry = archive->entries->pdata[i];
        if (strcmp(entry->action, "erase") == 0 &&
            !mc_entry_each(archive, entry, MC_SHEET_ERASED, load_line, table, error))
            return NULL;
    }
    g_datalist_set_data_full(&archive->derived, "erased", table,
                             (GDestroyNotify)g_hash_table_unref);
    return g_steal_pointer(&table);
}

static const mc_erased *find(const mc_archive *archive, GHashTable *erased, mc_identity identity,
                             mc_str text)
{
    mc_digest mark = mc_erased_mark(archive, &identity, text);
    return g_hash_table_lookup(erased, &mark);
}

const mc_erased *mc_erased_find(const mc_archive *archive, GHashTable *erased,
                                const mc_record *record, bool *own)
{
    if (g_hash_table_size(erased) == 0)
        return NULL;
    const mc_erased *found = find(archive, erased, mc_record_identity(record), record->text);
    *own = found != NULL;
    mc_original original;
    for (mc_originals each = mc_originals_of(record);
         !found && mc_originals_next(&each, &original);)
        found = find(archive, erased, mc_original_identity(record, original), record->text);
    return found;
}

bool mc_snapshot_was_erased(mc_archive *archive, const mc_record *record, bool *erased,
                            GError **error)
{
    bool own;
    GHashTable *table = mc_erased_load(archive, error);
    *erased = table && mc_erased_find(archive, table, record, &own);
    return table != NULL;
}
