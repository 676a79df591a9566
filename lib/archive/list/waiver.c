#include "archive/list/waiver.h"
#include "format/json_out.h"

#define SHEET "waived"

struct mc_waiver {
    GHashTable *keys;
};

static mc_waiver_key key_of(mc_str name, mc_str text, mc_str other_text)
{
    mc_waiver_key key;
    mc_sha256 sha;

    mc_sha256_init(&sha);
    mc_sha256_add_part(&sha, name);
    mc_sha256_add_part(&sha, text);
    mc_sha256_add_part(&sha, other_text);
    mc_digest digest = mc_sha256_finish(&sha);
    memcpy(key.bytes, digest.bytes, sizeof key.bytes);
    return key;
}

mc_waiver_key mc_waiver_key_of(const mc_record *record)
{
    mc_identity identity = mc_record_identity(record);
    return key_of((mc_str){(const char *)identity.bytes, sizeof identity.bytes}, record->text,
                  record->other_text);
}

mc_waiver_key mc_waiver_key_of_file(const char *location, mc_str text)
{
    return key_of(mc_str_of(location), text, MC_STR_NONE);
}

static bool load_line(void *data, const mc_entry *entry G_GNUC_UNUSED,
                      const mc_line *line G_GNUC_UNUSED, const mc_value *value,
                      GError **error G_GNUC_UNUSED)
{
    mc_waiver_key key;
    if (value && mc_unhex(mc_value_get_str(value, "key"), key.bytes, sizeof key.bytes))
        g_hash_table_add(((mc_waiver *)data)->keys,
                         mc_str_key((mc_str){(const char *)key.bytes, sizeof key.bytes}));
    return true;
}

mc_waiver *mc_waiver_load(mc_archive *archive, GError **error)
{
    const GPtrArray *entries = mc_ledger_entries(archive);
    g_autoptr(mc_waiver) waiver = g_new(mc_waiver, 1);

    waiver->keys = mc_str_table_new(NULL);
    for (guint i = entries->len; i-- > 0;) {
        const mc_entry *entry = entries->pdata[i];
        if (mc_str_is(mc_value_get_str(entry->value, "verdict"), "poison"))
            break;
        if (strcmp(entry->action, "waive") == 0 &&
            !mc_entry_each(archive, entry, SHEET, load_line, waiver, error))
            return NULL;
    }
    return g_steal_pointer(&waiver);
}

void mc_waiver_free(mc_waiver *waiver)
{
    g_hash_table_unref(waiver->keys);
    g_free(waiver);
}

bool mc_waiver_has(const mc_waiver *waiver, mc_waiver_key key)
{
    return g_hash_table_contains(waiver->keys,
                                 &(mc_str){(const char *)key.bytes, sizeof key.bytes});
}

bool mc_waiver_covers(const mc_waiver *waiver, const mc_record *record)
{
    return waiver && g_hash_table_size(waiver->keys) &&
           mc_waiver_has(waiver, mc_waiver_key_of(record));
}

bool mc_waiver_add(mc_archive *archive, const GArray *keys, const char *reason, GError **error)
{
    g_autoptr(mc_change) change = mc_change_new(archive, "waive", reason, error);
    if (!change)
        return false;
    mc_change_set_count(change, keys->len);
    for (guint i = 0; i < keys->len; i++) {
        char hex[2 * sizeof(mc_waiver_key) + 1];
        mc_hex(&g_array_index(keys, mc_waiver_key, i), sizeof(mc_waiver_key), hex);
        mc_json_put_text(mc_change_begin_line(change, SHEET), "key", hex);
        if (!mc_change_end_line(change, MC_STR_NONE, error))
            return false;
    }
    return mc_change_commit(change, error);
}
