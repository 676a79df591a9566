#include "report/archive.h"
#include "archive/ledger/operation.h"
#include "format/json_out.h"
#include "report/lines.h"
#include "text/escape.h"

static const mc_snapshot *snapshot_of(mc_archive *archive, const mc_entry *entry)
{
    return mc_snapshot_numbered(archive,
                                (unsigned)mc_value_get_integer(entry->value, "snapshot", 0));
}

static void put_member(GString *out, const mc_value *object, const char *name)
{
    mc_json_put_value(out, name, mc_value_get(object, name));
}

static bool put_stores(GString *out, mc_archive *archive, const mc_snapshot *snapshot,
                       GError **error)
{
    static const char *const shown[] = {"name",    "path",     "format", "role",
                                        "status",  "records",  "added",  "changed",
                                        "removed", "problems", "files"};
    static const char *const changes[] = {"added", "changed", "removed", NULL};
    const GPtrArray *stores = mc_snapshot_stores(archive, snapshot, error);
    mc_json_begin_array(out, "stores");
    for (guint i = 0; stores && i < stores->len; i++) {
        mc_json_begin_object(out, NULL);
        const mc_coverage *store = stores->pdata[i];
        g_autoptr(mc_arena) arena = mc_arena_new();
        const mc_value *line = mc_coverage_value(store, arena);
        for (size_t k = 0; k < G_N_ELEMENTS(shown); k++) {
            if (store->read_by != snapshot && store->status != MC_STATUS_UNREADABLE &&
                g_strv_contains(changes, shown[k]))
                mc_json_put_int(out, shown[k], 0);
            else
                put_member(out, line, shown[k]);
        }
        mc_json_end_object(out);
    }
    mc_json_end_array(out);
    return stores != NULL;
}

bool mc_entry_json(GString *out, mc_archive *archive, const mc_entry *entry, GError **error)
{
    static const char *const shown[] = {"number",    "time",   "actor",    "action", "milliseconds",
                                        "count",     "signer", "snapshot", "as_of",  "replaces",
                                        "operation", "state",  "verdict"};
    const mc_snapshot *snapshot = snapshot_of(archive, entry);
    g_autofree char *reason = NULL;
    if (!mc_entry_reason(archive, entry, &reason, error))
        return false;
    mc_json_begin_object(out, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(shown); i++)
        put_member(out, entry->value, shown[i]);
    mc_json_put_text(out, "reason", reason);
    mc_json_put_text(out, "backup", snapshot ? mc_snapshot_backup_path(archive, snapshot) : NULL);
    mc_json_put_digest(out, "hash", &entry->hash);
    if (snapshot && !put_stores(out, archive, snapshot, error))
        return false;
    mc_json_end_object(out);
    return true;
}

bool mc_snapshot_summary(GString *out, mc_archive *archive, const mc_snapshot *snapshot,
                         GError **error)
{
    const GPtrArray *stores = mc_snapshot_stores(archive, snapshot, error);
    mc_coverage sum = {0};
    unsigned troubled = 0;
    if (!stores)
        return false;
    for (guint i = 0; i < stores->len; i++) {
        const mc_coverage *store = stores->pdata[i];
        sum.records += store->records;
        sum.added += store->added;
        sum.changed += store->changed;
        sum.removed += store->removed;
        troubled += store->status != MC_STATUS_OK;
    }
    g_string_append_printf(out, "%s in %s", MC_COUNT_TEXT(sum.records, "record"),
                           MC_COUNT_TEXT(stores->len, "store"));
    if (troubled)
        g_string_append_printf(out, " (%u not read in full)", troubled);
    g_string_append_printf(out,
                           ": %" G_GUINT64_FORMAT " added, %" G_GUINT64_FORMAT
                           " changed, %" G_GUINT64_FORMAT " removed",
                           sum.added, sum.changed, sum.removed);
    return true;
}

static void put_note(GString *out, const char *label, mc_str text)
{
    if (!text.ptr)
        return;
    mc_escape_append(g_string_append(out, label), text);
    g_string_append_c(out, '\n');
}

static mc_time whole_seconds(mc_time time)
{
    return time == MC_TIME_NONE ? time : time - time % MC_SECOND;
}

bool mc_entry_lines(GString *out, mc_archive *archive, const mc_entry *entry, GError **error)
{
    const mc_snapshot *snapshot = snapshot_of(archive, entry);
    int64_t operation = mc_value_get_integer(entry->value, "operation", 0);
    mc_str state = mc_value_get_str(entry->value, "state");
    g_autofree char *reason = NULL;
    if (!mc_entry_reason(archive, entry, &reason, error))
        return false;

    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%3u  %s  %s", entry->number, MC_TIME_TEXT(whole_seconds(entry->time)),
                    entry->action);
    if (mc_value_get(entry->value, "verdict"))
        g_string_append_printf(line, " %.*s",
                               MC_STR_ARG(mc_value_get_str(entry->value, "verdict")));
    if (operation)
        g_string_append_printf(line, ", operation %" G_GINT64_FORMAT " %.*s", operation,
                               MC_STR_ARG(mc_str_is(state, "pending") ? MC_STR("begun") : state));
    if (!snapshot && entry->count)
        g_string_append_printf(line, " (%" G_GINT64_FORMAT ")", entry->count);
    g_string_append_printf(line, "  by %s in %.2f s", entry->actor,
                           (double)entry->duration / MC_SECOND);
    put_note(out, "", mc_str_of_string(line));

    if (snapshot) {
        g_string_append_printf(out, "     snapshot %u, ", snapshot->number);
        if (!mc_snapshot_summary(out, archive, snapshot, error))
            return false;
        g_string_append_c(out, '\n');
    }
    if (snapshot && snapshot->is_backup) {
        g_string_append_printf(out, "     as of %s", MC_TIME_TEXT(whole_seconds(snapshot->as_of)));
        put_note(out, ", from ",
                 mc_str_of(mc_snapshot_backup_path(archive, snapshot) ?: "a backup"));
    }
    put_note(out, "     reason: ", mc_str_of(reason));
    return true;
}

void mc_version_json_members(GString *out, mc_archive *archive, const mc_version *version)
{
    mc_json_put_int(out, "snapshot", version->first->number);
    mc_json_put_time(out, "as_of", version->first->as_of);
    mc_json_put_text(out, "backup", mc_snapshot_backup_path(archive, version->first));
    mc_json_put_int(out, "last_snapshot", version->last->number);
    mc_json_put_time(out, "last_seen", version->last->as_of);
    mc_json_put_time(out, "not_before", version->before ? version->before->as_of : MC_TIME_NONE);
    mc_json_put_time(out, "gone_by", version->gone ? version->gone->as_of : MC_TIME_NONE);
}

static void put_snapshot(GString *out, const char *lead, const mc_snapshot *snapshot)
{
    g_string_append_printf(out, "%s%s (%s %u)", lead, MC_TIME_TEXT(whole_seconds(snapshot->as_of)),
                           snapshot->is_backup ? "backup" : "snapshot", snapshot->number);
}

void mc_version_span(GString *out, const mc_version *version)
{
    put_snapshot(out, "", version->first);
    if (version->last != version->first)
        put_snapshot(out, " to ", version->last);
    if (version->gone)
        put_snapshot(out, ", gone by ", version->gone);
}

/* What the edits did to the record; NULL for nothing. */
static const char *effect_on(const mc_saved_edits *saved, const mc_record *record)
{
    for (guint i = 0; i < saved->edits->len; i++) {
        mc_edit edit = g_array_index(saved->edits, mc_edit, i);
        const mc_record *edited = edit.before ?: edit.after;
        if (mc_str_equal(edited->key, record->key) &&
            mc_str_equal(edited->container, record->container) &&
            strcmp(edited->store->name, record->store->name) == 0)
            return !edit.after ? "removed it" : edit.before ? "changed it" : "put it back";
    }
    return NULL;
}

bool mc_unrecorded_repair_line(GString *out, mc_archive *archive, const mc_record *record,
                               GError **error)
{
    const GPtrArray *operations = mc_operations(archive, error);
    const mc_snapshot *latest = mc_snapshot_latest(archive);

    for (guint i = operations && latest ? operations->len : 0; i-- > 0;) {
        const mc_operation *operation = operations->pdata[i];
        if (operation->begun->number < latest->entry->number)
            break;
        g_autoptr(mc_saved_edits) saved = mc_operation_edits(archive, operation, NULL, error);
        if (!saved)
            return false;
        const char *effect = effect_on(saved, record);
        if (effect && operation->state == MC_OPERATION_DONE) {
            g_string_append_printf(out, "Since the last snapshot, operation %u has %s.\n",
                                   operation->number, effect);
            break;
        }
    }
    return operations != NULL;
}

static void put_detail(GString *out, const char *name, mc_str value)
{
    g_autofree char *label = g_strdup_printf("%-13s", name);
    if (value.len)
        put_note(out, label, value);
}

void mc_record_details(GString *out, const mc_record *record, bool conceal)
{
#define DETAIL(field) put_detail(out, #field, record->field)
#define TIME_DETAIL(field) put_detail(out, #field, mc_str_of(MC_TIME_TEXT(record->field)))
    put_detail(out, "ref", mc_str_of(MC_RECORD_REF(record)));
    put_detail(out, "store", mc_str_of(record->store->name));
    DETAIL(path);
    DETAIL(container);
    DETAIL(id);
    put_detail(out, "state", mc_str_of(mc_state_name(record->state)));
    DETAIL(where);
    DETAIL(tenant);
    DETAIL(owner);
    DETAIL(agent);
    DETAIL(session);
    DETAIL(kind);
    DETAIL(source);
    DETAIL(approval);
    DETAIL(derived_from);
    TIME_DETAIL(created);
    TIME_DETAIL(updated);
    TIME_DETAIL(expires);
    if (record->vector.len)
        put_detail(out, "vector",
                   mc_str_of(MC_COUNT_TEXT(record->vector.len / sizeof(float), "dimension")));
    put_detail(out, "text", conceal ? mc_str_of(mc_concealed()) : record->text);
    if (!conceal)
        DETAIL(other_text);
}
