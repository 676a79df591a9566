#include "store/table/idle_triggers.h"
#include "store/table/cells.h"

static mc_row_event event_of(const mc_row_change *change)
{
    return !change->after ? MC_ROW_DELETE : change->before ? MC_ROW_UPDATE : MC_ROW_INSERT;
}

static bool fires(const mc_trigger_write *write, const mc_row_change *change)
{
    if (write->on != event_of(change))
        return false;
    for (const mc_column **column = write->watched; column && *column; column++) {
        const mc_value *after = mc_cell_of(change->after, *column);
        if (after && !mc_value_same(after, mc_cell_of(change->before, *column)))
            return true;
    }
    return !write->watched;
}

void mc_idle_triggers_note(const mc_row_changes *changes, GPtrArray *notes)
{
    /* For each table, a bit for each mc_row_event that it has. */
    g_autofree guint *events = g_new0(guint, changes->database->schema->tables->len);
    for (guint i = 0; i < changes->rows->len; i++) {
        const mc_row_change *change = &((const mc_planned_row *)changes->rows->pdata[i])->change;
        if (mc_row_change_is_real(change))
            events[change->table->number] |= 1u << event_of(change);
    }
    for (guint i = 0; i < changes->rows->len; i++) {
        const mc_row_change *change = &((const mc_planned_row *)changes->rows->pdata[i])->change;
        for (const mc_trigger_write *write = change->table->trigger_writes; write;
             write = write->next) {
            const mc_table *target = write->target;
            bool is_done = write->does != MC_ROW_UPDATE && write->does == write->on &&
                           events[target->number] & 1u << write->does;
            if (is_done || target == change->table || target->kind != MC_TABLE_ORDINARY ||
                !mc_row_change_is_real(change) || !fires(write, change))
                continue;
            g_autofree char *note = g_strdup_printf(
                "The trigger %s on %s will not run, so what it keeps in %s may go stale; correct "
                "that through the application.",
                write->trigger.ptr, change->table->name.ptr, target->name.ptr);
            if (!g_ptr_array_find_with_equal_func(notes, note, g_str_equal, NULL))
                g_ptr_array_add(notes, g_steal_pointer(&note));
        }
    }
}
