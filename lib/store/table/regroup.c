/* Edits that lead back to a snapshot in which a row was split into records another way. */
#include "format/rows.h"
#include "store/prose.h"
#include "store/relation.h"
#include "store/table/cells.h"
#include "store/table/follow.h"
#include "store/table/row_record.h"

static bool is_part(const mc_database *database, const mc_record *record)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    return mc_cell_parts_of(database->products, mc_rows_parse(record->native, arena, NULL));
}

/* A whole row of then and a part of a cell of now may have the same key. */
static void part_mixed_edits(const mc_database *database, GPtrArray *edits)
{
    for (guint i = edits->len; i-- > 0;) {
        mc_edit *edit = edits->pdata[i];
        if (edit->before && edit->after &&
            is_part(database, edit->before) != is_part(database, edit->after))
            g_ptr_array_add(
                edits, g_memdup2(&(mc_edit){.after = g_steal_pointer(&edit->after)}, sizeof *edit));
    }
}

/* Adds each line of the record's text to `lines`, or else says whether all are there. */
static bool has_lines(mc_tally *lines, const mc_record *record, bool adding)
{
    for (mc_str rest = record->text, line; mc_str_next(&rest, '\n', &line);) {
        uint64_t hash = mc_hash(record->session) * 31 + mc_hash(line);
        if (!(adding ? mc_tally_add(lines, hash) : mc_tally_get(lines, hash)))
            return false;
    }
    return true;
}

/* A conversation carries what was said into ever new rows. What it held then stays in those. */
static void keep_what_was_said(const mc_database *database, GPtrArray *edits)
{
    g_autoptr(mc_tally) lines = mc_tally_new();
    for (guint i = 0; i < edits->len; i++) {
        const mc_edit *edit = edits->pdata[i];
        if (!edit->before && edit->after->session.len && edit->after->state == MC_STATE_LIVE &&
            !is_part(database, edit->after))
            has_lines(lines, edit->after, true);
    }
    for (guint i = 0; lines->map.count && i < edits->len; i++) {
        mc_edit *edit = edits->pdata[i];
        if (!edit->after && is_part(database, edit->before) &&
            has_lines(lines, edit->before, false))
            edit->before = NULL;
    }
}

static bool regroup_row(const mc_row_changes *changes, const mc_planned_row *planned,
                        const mc_follow_output *out, GError **error)
{
    const mc_table *table = planned->change.table;
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_value *key = mc_value_new(arena, MC_VALUE_OBJECT);
    for (guint i = 0; i < table->key->len; i++) {
        const mc_value *cell = mc_cell_of(planned->change.after, table->key->pdata[i]);
        if (cell)
            mc_value_share(key, cell->name, cell, arena);
    }
    mc_row there;
    if (!key->count)
        return true;
    if (!mc_database_find_one(changes->database, table, key, arena, &there, error))
        return false;
    mc_edit *edit = planned->whole;
    if (!there.cells)
        return true;
    for (guint i = 0; planned->parts && i < planned->parts->len; i++)
        *(mc_edit *)planned->parts->pdata[i] = (mc_edit){0};
    if ((!planned->parts && edit->after->state != MC_STATE_LIVE) ||
        mc_cells_hold(there.cells, planned->change.after)) {
        *edit = (mc_edit){0};
        return true;
    }
    mc_record before = mc_row_record(changes->database, &there, there.cells, edit->after, arena);
    before.state = edit->after->state;
    before.key = edit->after->key;
    g_ptr_array_add(out->records, (void *)(edit->before = mc_record_copy(&before)));
    return true;
}

static const mc_table *table_of(const mc_database *database, const mc_record *record)
{
    return record ? mc_schema_table(database->schema, record->container) : NULL;
}

/* A snapshot of an earlier release has only the longer texts of a vec0 table, as records of the
 * tables that hold them. That tells which rows have come since, and is too little to put one back.
 */
static bool regroup_texts(mc_database *database, GPtrArray *edits, const mc_follow_output *out,
                          GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(mc_tally) known = mc_tally_new();
    g_autoptr(GHashTable) tables = g_hash_table_new(NULL, NULL);
    size_t lost = 0;
    for (guint i = 0; i < edits->len; i++, mc_arena_reset(arena)) {
        mc_edit *edit = edits->pdata[i];
        const mc_table *table = table_of(database, edit->after);
        if (!table || !table->texts_of)
            continue;
        const mc_value *cells = mc_value_first(mc_rows_parse(edit->after->native, arena, NULL));
        mc_row same, whole;
        if (!mc_database_find_one(database, table, cells, arena, &same, error) ||
            !mc_row_of_text(database, table, cells, arena, &whole, error))
            return false;
        lost += !same.cells;
        if (same.cells && whole.cells)
            mc_tally_add(known, mc_hash(whole.table->name) + (uint64_t)whole.position);
        g_hash_table_add(tables, (void *)table->texts_of);
        *edit = (mc_edit){0};
    }
    for (guint i = 0; i < edits->len; i++) {
        mc_edit *edit = edits->pdata[i];
        const mc_record *now = edit->before;
        if (now && now->state == MC_STATE_LIVE &&
            g_hash_table_contains(tables, table_of(database, now)) &&
            (now->text.len <= MC_TEXT_IN_SLOT || !mc_is_prose(now->text) ||
             mc_tally_get(known, mc_hash(now->container) + (uint64_t)now->position)))
            *edit = (mc_edit){0};
    }
    if (lost)
        g_ptr_array_add(out->notes,
                        g_strdup_printf("Texts of sqlite-vec that cannot come back, since the "
                                        "release that took the snapshot kept no vectors: %zu.",
                                        lost));
    return true;
}

/* Nor has such a snapshot the vectors of other tables' records. Those go only with their records.
 */
static void keep_vectors(const mc_database *database, GPtrArray *edits)
{
    g_autoptr(mc_family) going = mc_family_new();
    for (guint i = 0; i < edits->len; i++) {
        const mc_edit *edit = edits->pdata[i];
        if (edit->before && !edit->after && edit->before->state == MC_STATE_LIVE)
            mc_family_add(going, edit->before, edit);
    }
    for (guint i = 0; i < edits->len; i++) {
        mc_edit *edit = edits->pdata[i];
        const mc_table *table = edit->after ? NULL : table_of(database, edit->before);
        if (table && table->is_for_vectors && !(edit->before->flags & MC_RECORD_ORPHAN) &&
            !mc_family_of(going, edit->before))
            *edit = (mc_edit){0};
    }
}

bool mc_database_regroup(mc_database *database, GPtrArray *edits, const mc_follow_output *out,
                         GError **error)
{
    part_mixed_edits(database, edits);
    keep_what_was_said(database, edits);
    if (!regroup_texts(database, edits, out, error))
        return false;
    keep_vectors(database, edits);
    g_autoptr(GPtrArray) rest = g_ptr_array_new();
    for (guint i = 0; i < edits->len; i++) {
        if (mc_edit_subject(edits->pdata[i]))
            g_ptr_array_add(rest, edits->pdata[i]);
    }
    g_autoptr(mc_row_changes) changes = mc_row_changes_of(database, rest, error);
    for (guint i = 0; changes && i < changes->rows->len; i++) {
        const mc_planned_row *planned = changes->rows->pdata[i];
        if (planned->whole && planned->change.leads && !planned->change.before &&
            planned->whole->after && !regroup_row(changes, planned, out, error))
            return false;
    }
    return changes;
}
