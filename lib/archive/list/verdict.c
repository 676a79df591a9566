#include "archive/list/verdict.h"
#include "archive/ledger/record_line.h"
#include "archive/ledger/trust.h"
#include "format/json_out.h"

static const char *const names[] = {"none", "poison", "innocent", "trusted"};

struct mc_verdicts {
    GPtrArray *all;
    GHashTable *by_key; /* -> GPtrArray of mc_judgement */
    mc_saved_stores stores;
};

const char *mc_verdict_name(mc_verdict verdict)
{
    return names[verdict];
}

bool mc_verdict_parse(const char *name, mc_verdict *verdict, GError **error)
{
    for (*verdict = MC_VERDICT_POISON; *verdict <= MC_VERDICT_TRUSTED; ++*verdict)
        if (g_ascii_strcasecmp(name, names[*verdict]) == 0)
            return true;
    return mc_fail(error, MC_ERROR_USAGE,
                   "there is no verdict '%s'; use poison, innocent or trusted", name);
}

static mc_judgement *find(const mc_verdicts *verdicts, const mc_record *record)
{
    const GPtrArray *alike = g_hash_table_lookup(verdicts->by_key, &record->key);
    for (guint i = 0; alike && i < alike->len; i++) {
        mc_judgement *judgement = alike->pdata[i];
        const mc_record *judged = judgement->record;
        if (mc_str_equal(judged->text, record->text) &&
            mc_str_equal(judged->container, record->container) &&
            strcmp(judged->store->name, record->store->name) == 0)
            return judgement;
    }
    return NULL;
}

static bool load_line(void *data, const mc_entry *entry, const mc_line *line, const mc_value *value,
                      GError **error)
{
    mc_verdicts *verdicts = data;
    mc_verdict verdict;
    if (!value)
        return true;
    g_autofree char *name = mc_str_dup(mc_value_get_str(value, "verdict"));
    if (!mc_verdict_parse(name ?: "", &verdict, NULL))
        return mc_fail(error, MC_ERROR_CORRUPT, "ledger entry %u has no known verdict",
                       entry->number);
    mc_record *record = mc_saved_record(line, &verdicts->stores, error);
    if (!record)
        return false;

    mc_judgement *judgement = find(verdicts, record);
    if (!judgement) {
        GPtrArray *alike = g_hash_table_lookup(verdicts->by_key, &record->key);
        if (!alike)
            g_hash_table_insert(verdicts->by_key, mc_str_key(record->key),
                                alike = g_ptr_array_new());
        g_ptr_array_add(alike, judgement = g_new0(mc_judgement, 1));
        g_ptr_array_add(verdicts->all, judgement);
    }
    mc_record_free(judgement->record);
    *judgement = (mc_judgement){verdict, record, entry};
    return true;
}

static void free_judgement(gpointer data)
{
    mc_record_free(((mc_judgement *)data)->record);
    g_free(data);
}

mc_verdicts *mc_verdicts_load(mc_archive *archive, GError **error)
{
    g_autoptr(mc_verdicts) verdicts = g_new0(mc_verdicts, 1);
    verdicts->all = g_ptr_array_new_with_free_func(free_judgement);
    verdicts->by_key = mc_str_lists_new();
    if (!mc_ledger_check(archive, error) ||
        !mc_ledger_each(archive, MC_SHEET_VERDICTS, load_line, verdicts, error))
        return NULL;
    return g_steal_pointer(&verdicts);
}

void mc_verdicts_free(mc_verdicts *verdicts)
{
    if (!verdicts)
        return;
    g_hash_table_unref(verdicts->by_key);
    g_ptr_array_unref(verdicts->all);
    mc_saved_stores_clear(&verdicts->stores);
    g_free(verdicts);
}

const GPtrArray *mc_verdicts_all(const mc_verdicts *verdicts)
{
    return verdicts->all;
}

mc_verdict mc_verdicts_on(const mc_verdicts *verdicts, const mc_record *record)
{
    const mc_judgement *judgement = verdicts && verdicts->all->len ? find(verdicts, record) : NULL;
    return judgement ? judgement->verdict : MC_VERDICT_NONE;
}

/* Adds a verdict to `change`. Innocent and trusted go into `list` as exceptions, and poison
 * revokes those; none of them invalidates. */
static bool add_verdict(mc_change *change, mc_list *list, mc_verdict verdict,
                        const mc_record *record, GError **error)
{
    mc_record judged = *record;
    judged.vector = judged.native = MC_STR_NONE;
    GString *line = mc_change_begin_line(change, MC_SHEET_VERDICTS);
    mc_json_put_text(line, "verdict", names[verdict]);
    if (!mc_change_save_record(change, line, &judged, error))
        return false;
    return verdict == MC_VERDICT_POISON
               ? mc_list_revoke_exceptions(list, change, record, error)
               : mc_list_add_exception(list, change, record, MC_RECORD_REF(record), error);
}

bool mc_mark(mc_archive *archive, mc_verdict verdict, const GPtrArray *records, const char *reason,
             GError **error)
{
    g_autoptr(mc_list) list = mc_list_load(archive, error);
    g_autoptr(mc_change) change = list ? mc_change_new(archive, "mark", reason, error) : NULL;
    if (!change)
        return false;
    mc_json_put_text(mc_change_members(change), "verdict", names[verdict]);
    mc_change_set_count(change, records->len);
    for (guint i = 0; i < records->len; i++)
        if (!add_verdict(change, list, verdict, records->pdata[i], error))
            return false;
    return mc_change_commit(change, error);
}
