/* Edit N is lines 2N and 2N + 1 of its sheet, before and after. A side that it lacks is an empty
 * line, so a tombstone tells which edit it belonged to. */
#include "archive/ledger/operation.h"
#include "archive/archive_private.h"
#include "archive/ledger/record_line.h"
#include "format/json.h"
#include "format/json_out.h"

#define SHEET "operation"

static const char *const state_names[] = {"pending", "done", "abandoned"};

typedef struct {
    GPtrArray *operations;
    guint entries; /* looked at so far */
} catalog;

const char *mc_operation_state_name(mc_operation_state state)
{
    return state_names[state];
}

static void free_catalog(gpointer data)
{
    g_ptr_array_unref(((catalog *)data)->operations);
    g_free(data);
}

typedef struct {
    mc_arena *arena;
    const mc_value **details;
} details_load;

static bool load_details(void *data, const mc_entry *entry G_GNUC_UNUSED, const mc_line *line,
                         const mc_value *value G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    details_load *load = data;
    *load->details = mc_value_get(
        mc_json_parse(mc_arena_copy(load->arena, line->json), load->arena, NULL), "details");
    return true;
}

static bool load_step(mc_archive *archive, GPtrArray *operations, const mc_entry *entry,
                      GError **error)
{
    int64_t number = mc_value_get_integer(entry->value, "operation", 0);
    mc_str state = mc_value_get_str(entry->value, "state");
    bool begins = mc_str_is(state, state_names[MC_OPERATION_PENDING]);
    const mc_value *details = NULL;
    if (number <= 0)
        return true;
    if (begins ? number != operations->len + 1 : number > operations->len)
        return mc_fail(error, MC_ERROR_CORRUPT,
                       "ledger entry %u is out of order; see 'memcase verify'", entry->number);
    if (!mc_entry_each(archive, entry, SHEET, load_details,
                       &(details_load){archive->arena, &details}, error))
        return false;

    if (begins) {
        mc_operation begun = {.number = (unsigned)number,
                              .kind = entry->action,
                              .begun = entry,
                              .edit_count = (size_t)mc_value_get_integer(entry->value, "edits", 0),
                              .details = details};
        g_ptr_array_add(operations, g_memdup2(&begun, sizeof begun));
        return true;
    }
    mc_operation *operation = operations->pdata[number - 1];
    operation->state = mc_str_is(state, state_names[MC_OPERATION_DONE]) ? MC_OPERATION_DONE
                                                                        : MC_OPERATION_ABANDONED;
    operation->ended = entry;
    operation->outcome = details;
    return true;
}

const GPtrArray *mc_operations(mc_archive *archive, GError **error)
{
    catalog *all = g_datalist_get_data(&archive->parts, "operations");
    if (!all) {
        all = g_new0(catalog, 1);
        all->operations = g_ptr_array_new_with_free_func(g_free);
        g_datalist_set_data_full(&archive->parts, "operations", all, free_catalog);
    }
    for (; all->entries < archive->entries->len; all->entries++)
        if (!load_step(archive, all->operations, archive->entries->pdata[all->entries], error))
            return NULL;
    return all->operations;
}

const mc_operation *mc_operation_find(mc_archive *archive, unsigned number, GError **error)
{
    const GPtrArray *operations = mc_operations(archive, error);
    if (operations && number >= 1 && number <= operations->len)
        return operations->pdata[number - 1];
    if (operations)
        mc_fail(error, MC_ERROR_NOT_FOUND, "there is no operation %u; see 'memcase log'", number);
    return NULL;
}

static bool put_step(mc_change *change, unsigned number, mc_operation_state state,
                     const char *details, GError **error)
{
    mc_json_put_int(mc_change_members(change), "operation", number);
    mc_json_put_text(mc_change_members(change), "state", state_names[state]);
    if (!details)
        return true;
    GString *line = mc_change_begin_line(change, SHEET);
    mc_json_put_raw(line, "details", mc_str_of(details));
    g_strdelimit(line->str, "\n", ' ');
    return mc_change_end_line(change, MC_STR_NONE, error);
}

static bool put_side(mc_change *change, const mc_record *record, GError **error)
{
    GString *line = mc_change_begin_line(change, MC_SHEET_EDITS);
    return record ? mc_change_save_record(change, line, record, error)
                  : mc_change_end_line(change, MC_STR_NONE, error);
}

unsigned mc_operation_begin(mc_change *change, const char *details, const mc_edit *edits,
                            size_t count, GError **error)
{
    const GPtrArray *operations = mc_operations(mc_change_archive(change), error);
    if (!operations || !put_step(change, operations->len + 1, MC_OPERATION_PENDING, details, error))
        return 0;
    mc_json_put_int(mc_change_members(change), "edits", (int64_t)count);
    mc_change_set_count(change, (int64_t)count);
    for (size_t i = 0; i < count; i++)
        if (!put_side(change, edits[i].before, error) || !put_side(change, edits[i].after, error))
            return 0;
    return operations->len + 1;
}

bool mc_operation_end(mc_change *change, unsigned number, mc_operation_state state,
                      const char *outcome, GError **error)
{
    const mc_operation *operation = mc_operation_find(mc_change_archive(change), number, error);
    if (!operation)
        return false;
    mc_change_set_start(change, operation->begun->time - operation->begun->duration);
    mc_change_set_count(change, operation->begun->count);
    return put_step(change, number, state, outcome, error);
}

typedef struct {
    mc_saved_edits *saved;
    mc_saved_stores *stores;
    mc_edit edit;
    bool erased;
} edits_load;

static bool load_side(void *data, const mc_entry *entry G_GNUC_UNUSED, const mc_line *line,
                      const mc_value *value, GError **error)
{
    edits_load *load = data;
    mc_record *record = NULL;
    if (mc_value_get(value, "store")) {
        if (!(record = mc_saved_record(line, load->stores, error)))
            return false;
        g_ptr_array_add(load->saved->records, record);
    }
    if (line->number % 2 == 0) {
        load->edit.before = record;
        load->erased = line->erased;
        return true;
    }
    load->edit.after = record;
    if (load->erased || line->erased)
        load->saved->unrecoverable++;
    else if (mc_edit_subject(&load->edit))
        g_array_append_val(load->saved->edits, load->edit);
    return true;
}

mc_saved_edits *mc_operation_edits(mc_archive *archive, const mc_operation *operation,
                                   const mc_estate *estate, GError **error)
{
    g_auto(mc_saved_stores) stores = {estate, NULL};
    g_autoptr(mc_saved_edits) saved = g_new0(mc_saved_edits, 1);
    saved->edits = g_array_new(FALSE, FALSE, sizeof(mc_edit));
    saved->records = mc_record_array_new();
    edits_load load = {.saved = saved, .stores = &stores};
    if (!mc_entry_check(archive, operation->begun, NULL, NULL, error) ||
        !mc_entry_each(archive, operation->begun, MC_SHEET_EDITS, load_side, &load, error))
        return NULL;
    return g_steal_pointer(&saved);
}

void mc_saved_edits_free(mc_saved_edits *saved)
{
    if (!saved)
        return;
    g_array_unref(saved->edits);
    g_ptr_array_unref(saved->records);
    g_free(saved);
}

bool mc_operations_each_edit(mc_archive *archive, const char *kind, mc_edit_visitor visit,
                             void *data, GError **error)
{
    const GPtrArray *operations = mc_operations(archive, error);
    for (guint i = 0; operations && i < operations->len; i++) {
        const mc_operation *operation = operations->pdata[i];
        if (kind && strcmp(operation->kind, kind) != 0)
            continue;
        g_autoptr(mc_saved_edits) saved = mc_operation_edits(archive, operation, NULL, error);
        if (!saved)
            return false;
        for (guint k = 0; k < saved->edits->len; k++)
            visit(&g_array_index(saved->edits, mc_edit, k), data);
    }
    return operations != NULL;
}

bool mc_entry_is_quarantine(mc_archive *archive, const mc_entry *entry)
{
    const GPtrArray *all =
        strcmp(entry->action, "quarantine") == 0 ? mc_operations(archive, NULL) : NULL;
    for (guint i = 0; all && i < all->len; i++) {
        const mc_operation *operation = all->pdata[i];
        if (operation->begun->number == entry->number)
            return !mc_value_get(operation->details, "housekeeping");
    }
    return false;
}
