#include "store/table/follow.h"
#include "base/error.h"
#include "base/intmap.h"
#include "store/relation.h"
#include "store/table/cells.h"
#include "store/table/idle_triggers.h"
#include "store/table/row_record.h"

enum { MOST_NAMED = 5 };

typedef struct {
    mc_database *database;
    mc_row_changes *changes;
    GPtrArray *edits;
    const mc_follow_output *out;
    mc_arena *arena;
    mc_intmap staying; /* see stay_hash() */
    GPtrArray *due;    /* of mc_planned_row: those whose referrers are still to be seen to */
    GString *refusal;  /* the rows that stand in the way */
    size_t refusals;

    /* Of the search in hand: */
    mc_planned_row *parent;
    const mc_foreign_key *key;
    mc_tally *twins;
} following;

static mc_str parent_key(const following *f, const mc_foreign_key *key, const mc_value *cells)
{
    return mc_cells_key(cells, key->parent_columns, key->parent_columns, f->arena);
}

static mc_str child_key(const following *f, const mc_foreign_key *key, const mc_value *cells)
{
    return mc_cells_key(cells, key->columns, key->parent_columns, f->arena);
}

static bool same_key(mc_str a, mc_str b)
{
    return !a.ptr == !b.ptr && mc_str_equal(a, b);
}

/* For a value that some changed row will have in the columns that `key` refers to. */
static uint64_t stay_hash(const mc_foreign_key *key, mc_str value)
{
    return mc_hash(value) + GPOINTER_TO_SIZE(key);
}

static void count_staying(following *f, const mc_planned_row *planned, bool stays)
{
    for (const mc_table *table = planned->change.table; table; table = mc_table_above(table)) {
        for (guint i = 0; i < table->referrers->len; i++) {
            mc_str value = parent_key(f, table->referrers->pdata[i], planned->change.after);
            if (value.ptr)
                mc_intmap_set(&f->staying, stay_hash(table->referrers->pdata[i], value),
                              1u + stays);
        }
    }
}

static bool stays(const following *f, const mc_foreign_key *key, mc_str value)
{
    return mc_intmap_get(&f->staying, stay_hash(key, value)) == 2;
}

static mc_edit *add_edit(following *f, const mc_record *before, const mc_record *after)
{
    mc_edit *edit = g_memdup2(&(mc_edit){before, after}, sizeof *edit);
    g_ptr_array_add(f->edits, edit);
    return edit;
}

static mc_record *keep(const following *f, const mc_record *record)
{
    mc_record *kept = mc_record_copy(record);
    g_ptr_array_add(f->out->records, kept);
    return kept;
}

/* The record for a row, or some of its cells, that the parent in hand takes along. */
static mc_record *dependent(const following *f, const mc_row *row, const mc_value *cells)
{
    const mc_record *cause = f->parent->change.record;
    mc_record record = mc_row_record(f->database, row, cells, cause, f->arena);
    mc_copy_add_cause(&record, cause, f->arena);
    return keep(f, &record);
}

/* A row that goes with several records comes back with the last of them. */
static bool add_cause(const following *f, mc_edit *edit)
{
    mc_record record = *edit->before;
    if (!(record.flags & MC_RECORD_DEPENDENT) ||
        !mc_copy_add_cause(&record, f->parent->change.record, f->arena))
        return false;
    edit->before = keep(f, &record);
    return true;
}

static void cascade(following *f, const mc_row *row, mc_planned_row *planned)
{
    if (planned && !planned->change.after) {
        if (planned->whole && add_cause(f, planned->whole)) {
            planned->change.record = planned->whole->before;
            g_ptr_array_add(f->due, planned);
        }
        return;
    }
    planned = planned ?: mc_row_changes_add(f->changes, row);
    count_staying(f, planned, false);
    planned->change.after = NULL;
    /* What was only to be corrected goes too. */
    for (guint i = 0; planned->parts && i < planned->parts->len; i++)
        ((mc_edit *)planned->parts->pdata[i])->after = NULL;
    if (planned->whole)
        planned->whole->after = NULL;
    else
        planned->whole = add_edit(f, dependent(f, row, row->cells), NULL);
    planned->change.record = planned->whole->before ?: planned->change.record;
    g_ptr_array_add(f->due, planned);
}

static void refuse(following *f, const mc_row *row, const char *why)
{
    if (f->refusals++ >= MOST_NAMED)
        return;
    g_string_append_printf(f->refusal, "%s%s refers to %s%s", f->refusal->len ? "; " : "",
                           mc_row_describe(row, f->key->columns, f->arena),
                           MC_RECORD_REF(f->parent->change.record), why);
}

/* The cells that find the row, and those that `after` changes; all of them if it has no key. */
static mc_value *references_of(const following *f, const mc_row_change *change,
                               const mc_value *cells)
{
    const mc_table *table = change->table;
    bool keyed = mc_cells_id(table, change->before, f->arena).ptr;
    mc_value *some = mc_value_new(f->arena, MC_VALUE_OBJECT);
    mc_value_each (cell, cells) {
        if (!keyed || g_ptr_array_find(table->key, mc_table_column(table, cell->name), NULL) ||
            (!mc_value_same(mc_value_find(change->before, cell->name),
                            mc_value_find(change->after, cell->name)) &&
             mc_table_refers_by(table, cell->name)))
            mc_value_share(some, cell->name, cell, f->arena);
    }
    return some;
}

static void plan_clearing(following *f, const mc_row *row, mc_planned_row *planned)
{
    const mc_row_change *change = &planned->change;
    if (planned->whole && planned->whole->after) {
        mc_record after = *planned->whole->after;
        after.native = mc_row_saved_with(after.native, change->after, f->arena);
        planned->whole->after = keep(f, &after);
        return;
    }
    mc_record *before = dependent(f, row, references_of(f, change, change->before));
    mc_record *after = dependent(f, row, references_of(f, change, change->after));
    before->flags |= MC_RECORD_REFERENCES;
    after->flags |= MC_RECORD_REFERENCES;
    before->text = after->text = MC_STR("");
    if (planned->clears) {
        mc_record both = *before;
        mc_copy_add_cause(&both, planned->clears->before, f->arena);
        *planned->clears = (mc_edit){keep(f, &both), after};
    } else {
        planned->clears = add_edit(f, before, after);
    }
    planned->change.record = planned->change.record ?: before;
}

static void clear(following *f, const mc_row *row, mc_planned_row *planned)
{
    planned = planned ?: mc_row_changes_add(f->changes, row);
    for (guint i = 0; i < f->key->cleared->len; i++) {
        const mc_column *column = f->key->cleared->pdata[i];
        const mc_value *value =
            f->key->on_delete == MC_ON_DELETE_SET_NULL
                ? mc_value_new(f->changes->arena, MC_VALUE_NULL)
                : mc_column_default(column, f->database->schema->dialect, f->changes->arena);
        if (!value || (value->type == MC_VALUE_NULL && column->not_null)) {
            refuse(f, row, value ? ", and may not be null" : ", and its default is no constant");
            return;
        }
        mc_cells_set(planned->change.after, column->name, value);
    }
    if (same_key(child_key(f, f->key, planned->change.after), child_key(f, f->key, row->cells)))
        refuse(f, row, ", which is its default too");
    else
        plan_clearing(f, row, planned);
}

static bool see_to_child(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    following *f = data;
    guint twin = mc_tally_add(f->twins, mc_hash(mc_row_name(row->table, row->cells, f->arena))) - 1;
    mc_planned_row *planned = mc_row_changes_find(f->changes, row, twin);
    const mc_value *after = planned ? planned->change.after : row->cells;
    bool deleted = !f->parent->change.after;
    if (after && !same_key(child_key(f, f->key, after), child_key(f, f->key, row->cells)))
        return true;
    if (deleted && f->key->on_delete == MC_ON_DELETE_CASCADE)
        cascade(f, row, planned);
    else if (after && deleted && f->key->on_delete != MC_ON_DELETE_RESTRICT)
        clear(f, row, planned);
    else if (after)
        refuse(f, row, "");
    return true;
}

/* Sees to the rows that refer to one which goes or changes its key: with `cascades` those that go
 * with it, and otherwise the rest. */
static bool follow_row(following *f, mc_planned_row *planned, bool cascades, GError **error)
{
    const mc_row_change *change = &planned->change;
    for (const mc_table *table = change->table; table; table = mc_table_above(table)) {
        for (guint i = 0; i < table->referrers->len; i++) {
            const mc_foreign_key *key = table->referrers->pdata[i];
            mc_arena_reset(f->arena);
            mc_str value = parent_key(f, key, change->before);
            if (!value.ptr || stays(f, key, value) ||
                same_key(value, parent_key(f, key, change->after)) ||
                cascades != (!change->after && key->on_delete == MC_ON_DELETE_CASCADE))
                continue;
            g_autoptr(mc_tally) twins = mc_tally_new();
            f->parent = planned;
            f->key = key;
            f->twins = twins;
            mc_row_index index = {
                .table = key->child, .columns = key->columns, .compared_as = key->parent_columns};
            if (!mc_database_find(f->database, &index, change->before, key->parent_columns,
                                  see_to_child, f, error))
                return false;
        }
    }
    return true;
}

/* The one cell of `row` that shows a part which is now `was`, or is missing so that only the start
 * of `text` is left. NULL if there is none, or several. */
static const mc_value *cell_showing(const mc_row *row, const mc_value *was, const mc_value *text)
{
    const mc_value *found = NULL;
    mc_value_each (cell, row->cells) {
        bool shows = was ? mc_value_same(cell, was)
                         : cell->type == MC_VALUE_STRING && cell->text.len == MC_TEXT_IN_SLOT &&
                               text->text.len > MC_TEXT_IN_SLOT &&
                               memcmp(cell->text.ptr, text->text.ptr, MC_TEXT_IN_SLOT) == 0;
        if (shows && found)
            return NULL;
        found = shows ? cell : found;
    }
    return found;
}

/* A text that changes or comes back does so in its whole row, which keeps its slot true. */
static bool rewrite_row(following *f, const mc_row_change *change, const mc_row *row,
                        GError **error)
{
    mc_planned_row *planned = NULL;
    mc_value_each (text, change->after) {
        const mc_value *was = change->before ? mc_value_find(change->before, text->name) : NULL;
        if (text == change->after->first || (was && mc_value_same(was, text)))
            continue;
        const mc_value *cell = cell_showing(row, was, text);
        if (!cell && was)
            return mc_fail(error, MC_ERROR_UNSUPPORTED,
                           "%s is an earlier release's ref for a part of a row of %s; to change "
                           "the text, take the row's own ref from 'memcase records'",
                           MC_RECORD_REF(change->record), row->table->name.ptr);
        if (!cell)
            continue;
        planned = planned ?: mc_row_changes_add(f->changes, row);
        mc_cells_set(planned->change.after, cell->name, text);
    }
    if (!planned)
        return true;
    mc_row after = {row->table, planned->change.after, row->position, row->offset};
    planned->whole = add_edit(f, dependent(f, row, row->cells), dependent(f, &after, after.cells));
    planned->change.record = planned->whole->before;
    return true;
}

/* An earlier release took a text of sqlite-vec for a record. Its whole row follows it. */
static bool follow_text(following *f, mc_planned_row *planned, GError **error)
{
    const mc_row_change *change = &planned->change;
    mc_row row;
    if (!change->table->texts_of)
        return true;
    if (!mc_row_of_text(f->database, change->table, change->before ?: change->after, f->arena, &row,
                        error))
        return false;
    if (!row.cells)
        return true;
    mc_planned_row *whole = mc_row_changes_find(f->changes, &row, 0);
    f->parent = planned;
    if (!change->after)
        cascade(f, &row, whole);
    return !change->after || whole || rewrite_row(f, change, &row, error);
}

/* All that cascades goes first, since a row that goes needs no clearing and is in nobody's way. */
static bool follow_removals(following *f, GError **error)
{
    GPtrArray *rows = f->changes->rows;
    g_ptr_array_extend(f->due, rows, NULL, NULL);
    for (guint i = 0; i < f->due->len; i++) {
        if (!follow_text(f, f->due->pdata[i], error) ||
            !follow_row(f, f->due->pdata[i], true, error))
            return false;
    }
    for (guint i = 0; i < rows->len; i++) {
        if (!follow_row(f, rows->pdata[i], false, error))
            return false;
    }
    if (f->refusals > MOST_NAMED)
        g_string_append_printf(f->refusal, "; and %zu more rows do", f->refusals - MOST_NAMED);
    return !f->refusals ||
           mc_fail(error, MC_ERROR_CONFLICT,
                   "a foreign key forbids it: %s. Change those rows through the application, take "
                   "them out too, or correct the record's text and keep its row",
                   f->refusal->str);
}

typedef struct {
    const following *f;
    bool as_planned, found;
} parent_search;

static bool note_parent(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    parent_search *search = data;
    const mc_planned_row *planned = mc_row_changes_find(search->f->changes, row, 0);
    search->found |= !search->as_planned || !planned || planned->change.after;
    return true;
}

/* Sets `*broken` to a foreign key by which the row refers to none, now or, `as_planned`, once it
 * has come or changed; or to NULL. */
static bool find_broken(const following *f, const mc_row_change *change, bool as_planned,
                        const mc_foreign_key **broken, GError **error)
{
    const mc_value *cells = as_planned ? change->after : change->before;
    *broken = NULL;
    for (const mc_table *table = change->table; table; table = mc_table_above(table)) {
        for (guint i = 0; !*broken && i < table->references->len; i++) {
            const mc_foreign_key *key = table->references->pdata[i];
            mc_arena_reset(f->arena);
            mc_str value = child_key(f, key, cells);
            if (!value.ptr || (as_planned && (stays(f, key, value) ||
                                              same_key(value, child_key(f, key, change->before)))))
                continue;
            parent_search search = {.f = f, .as_planned = as_planned};
            mc_row_index index = {.table = key->parent, .columns = key->parent_columns};
            if (!mc_database_find(f->database, &index, cells, key->columns, note_parent, &search,
                                  error))
                return false;
            *broken = search.found ? NULL : key;
        }
    }
    return true;
}

/* SQLite lets a row refer to none. Such a row must be able to go back as it was. */
static bool mark_anchored(const following *f, GError **error)
{
    for (guint i = 0; i < f->changes->rows->len; i++) {
        const mc_planned_row *planned = f->changes->rows->pdata[i];
        const mc_foreign_key *broken;
        if (planned->change.after || !planned->whole || !planned->whole->before ||
            !planned->change.table->references->len)
            continue;
        if (!find_broken(f, &planned->change, false, &broken, error))
            return false;
        if (!broken)
            ((mc_record *)planned->whole->before)->flags |= MC_RECORD_ANCHORED;
    }
    return true;
}

/* Returns whether an edit was dropped, which may leave another row without its parent. */
static bool check_arrival(following *f, mc_planned_row *planned, bool is_new, GError **error)
{
    mc_edit *edit = planned->whole ?: planned->clears;
    const mc_record *record = edit ? edit->after : NULL;
    const mc_foreign_key *broken;
    bool must_hold = record && (f->database->schema->dialect != MC_DIALECT_SQLITE ||
                                record->flags & (MC_RECORD_ANCHORED | MC_RECORD_REFERENCES));
    if (!must_hold || !planned->change.after ||
        !find_broken(f, &planned->change, true, &broken, error) || !broken)
        return false;
    mc_row row = {planned->change.table, planned->change.after, -1, 0};
    if ((record->state == MC_STATE_LIVE && !f->out->leaves_out) || is_new)
        return mc_fail(error, MC_ERROR_CONFLICT,
                       "a foreign key forbids it: %s would refer to a row of %s that is not there",
                       mc_row_describe(&row, broken->columns, f->arena), broken->parent->name.ptr);
    count_staying(f, planned, false);
    planned->change.after = planned->change.before;
    *edit = (mc_edit){0};
    g_ptr_array_add(f->out->notes,
                    g_strdup_printf("Some rows of %s stay as they are: the rows of %s that they "
                                    "referred to are not there.",
                                    row.table->name.ptr, broken->parent->name.ptr));
    return true;
}

/* Edits from `first_new` on were added here. */
static bool check_arrivals(following *f, guint first_new, GError **error)
{
    g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
    for (guint i = first_new; i < f->edits->len; i++)
        g_hash_table_add(added, f->edits->pdata[i]);
    for (bool dropped = true; dropped;) {
        dropped = false;
        for (guint i = 0; i < f->changes->rows->len; i++) {
            mc_planned_row *planned = f->changes->rows->pdata[i];
            dropped |=
                check_arrival(f, planned, g_hash_table_contains(added, planned->clears), error);
            if (*error)
                return false;
        }
    }
    return true;
}

static bool check_changes(const following *f, GError **error)
{
    const mc_engine *engine = f->database->engine;
    for (guint i = 0; engine->can_change && i < f->changes->rows->len; i++) {
        const mc_row_change *change = &((const mc_planned_row *)f->changes->rows->pdata[i])->change;
        if (mc_row_change_is_real(change) && !engine->can_change(f->database, change, error))
            return false;
    }
    return true;
}

static void count_rows(const mc_row_changes *changes, const char *store, mc_table_counts *counts)
{
    for (guint i = 0; i < changes->rows->len; i++) {
        const mc_row_change *change = &((const mc_planned_row *)changes->rows->pdata[i])->change;
        if (!mc_row_change_is_real(change))
            continue;
        mc_table_count *count = mc_table_count_of(counts, store, change->table->name.ptr);
        ++*(!change->after ? &count->removed : change->before ? &count->changed : &count->added);
    }
}

static void note_return(const mc_row_changes *changes, GPtrArray *notes)
{
    const char *caveat = changes->database->engine->return_caveat;
    for (guint i = 0; caveat && i < changes->rows->len; i++) {
        const mc_row_change *change = &((const mc_planned_row *)changes->rows->pdata[i])->change;
        if (!change->before != !change->after) {
            g_ptr_array_add(notes, g_strdup(caveat));
            return;
        }
    }
}

bool mc_database_follow(mc_database *database, GPtrArray *edits, const mc_follow_output *out,
                        GError **error)
{
    g_autoptr(mc_row_changes) changes = mc_row_changes_of(database, edits, error);
    if (!changes)
        return false;
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    g_autoptr(GString) refusal = g_string_new(NULL);
    following f = {.database = database,
                   .changes = changes,
                   .edits = edits,
                   .out = out,
                   .arena = arena,
                   .due = due,
                   .refusal = refusal};
    for (guint i = 0; i < changes->rows->len; i++, mc_arena_reset(arena))
        count_staying(&f, changes->rows->pdata[i], true);
    guint given = edits->len;
    const char *store = mc_edit_subject(edits->pdata[0])->store->name;
    GError *failure = NULL;
    if (!follow_removals(&f, &failure) || !mark_anchored(&f, &failure) ||
        !check_arrivals(&f, given, &failure) || !check_changes(&f, &failure)) {
        g_propagate_error(error, failure);
    } else {
        count_rows(changes, store, out->tables);
        mc_idle_triggers_note(changes, out->notes);
        note_return(changes, out->notes);
    }
    mc_intmap_clear(&f.staying);
    return !failure;
}
