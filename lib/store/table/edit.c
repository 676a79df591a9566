#include "store/table/edit.h"
#include "base/error.h"
#include "format/rows.h"
#include "store/table/cells.h"
#include "store/table/follow.h"

/* A store of one database takes its records whatever that file was called in a backup. */
static bool lies_in(const mc_store *store, const mc_record *record, const mc_file *file)
{
    if (strcmp(record->store->name, store->name) != 0)
        return false;
    const mc_file *named = mc_store_file(store, record->file);
    return !file || (named ? named == file : strcmp(store->location, file->location) == 0);
}

/* Is given the items that concern one database, which is NULL if the file is none. */
typedef bool (*database_fn)(mc_database *database, GPtrArray *items, void *data, GError **error);

typedef struct {
    bool are_edits; /* or records */
    bool to_change;
    database_fn act;
    void *data;
} work;

static bool in_each_database(mc_store *store, const GPtrArray *items, const work *w, GError **error)
{
    if (!store->importer || !store->importer->open_database)
        return true;
    for (guint i = 0; i < MAX(store->files->len, 1); i++) {
        const mc_file *file = store->files->len ? store->files->pdata[i] : NULL;
        g_autoptr(GPtrArray) own = g_ptr_array_new();
        for (guint k = 0; k < items->len; k++) {
            if (lies_in(store, w->are_edits ? mc_edit_subject(items->pdata[k]) : items->pdata[k],
                        file))
                g_ptr_array_add(own, items->pdata[k]);
        }
        GError *failure = NULL;
        g_autoptr(mc_database) database =
            own->len ? store->importer->open_database(store, file, w->to_change, &failure) : NULL;
        if (failure) {
            g_propagate_error(error, failure);
            return false;
        }
        if (database && !w->act(database, own, w->data, error))
            return false;
    }
    return true;
}

static GPtrArray *pointers_to(const mc_edit *edits, size_t count)
{
    GPtrArray *pointers = g_ptr_array_sized_new((guint)count);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(pointers, (void *)&edits[i]);
    return pointers;
}

static bool apply(mc_database *database, GPtrArray *edits, void *data G_GNUC_UNUSED, GError **error)
{
    g_autoptr(mc_row_changes) changes = mc_row_changes_of(database, edits, error);
    if (!changes)
        return false;
    size_t circle;
    g_autoptr(GArray) order = mc_row_changes_in_order(changes, &circle);
    return database->engine->change(database, (const mc_row_change *)(void *)order->data,
                                    order->len, circle, error);
}

bool mc_tables_apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    g_autoptr(GPtrArray) all = pointers_to(edits, count);
    return in_each_database(store, all, &(work){.are_edits = true, .to_change = true, .act = apply},
                            error);
}

typedef bool (*revise_fn)(mc_database *database, GPtrArray *edits, const mc_follow_output *out,
                          GError **error);

typedef struct {
    revise_fn revise;
    const mc_follow_output *out;
    GArray *added;
} revision;

static bool revise(mc_database *database, GPtrArray *edits, void *data, GError **error)
{
    const revision *r = data;
    guint given = edits->len;
    bool done = r->revise(database, edits, r->out, error);
    for (guint i = given; i < edits->len; i++) {
        g_array_append_vals(r->added, edits->pdata[i], 1);
        g_free(edits->pdata[i]);
    }
    return done;
}

static bool revise_edits(mc_store *store, GArray *edits, revise_fn how, const mc_follow_output *out,
                         GError **error)
{
    if (!store->importer || !store->importer->open_database)
        return true;
    g_autoptr(GPtrArray) all = pointers_to((const mc_edit *)(void *)edits->data, edits->len);
    g_autoptr(GArray) added = g_array_new(FALSE, FALSE, sizeof(mc_edit));
    work w = {.are_edits = true, .act = revise, .data = &(revision){how, out, added}};
    bool done = in_each_database(store, all, &w, error);
    g_array_append_vals(edits, added->data, added->len);
    guint kept = 0;
    for (guint i = 0; i < edits->len; i++) {
        if (mc_edit_subject(&g_array_index(edits, mc_edit, i)))
            g_array_index(edits, mc_edit, kept++) = g_array_index(edits, mc_edit, i);
    }
    g_array_set_size(edits, kept);
    return done;
}

bool mc_tables_follow(mc_store *store, GArray *edits, const mc_follow_output *out, GError **error)
{
    return revise_edits(store, edits, mc_database_follow, out, error);
}

bool mc_tables_regroup(mc_store *store, GArray *edits, const mc_follow_output *out, GError **error)
{
    return revise_edits(store, edits, mc_database_regroup, out, error);
}

typedef struct {
    mc_sink sink;
    void *data;
    const mc_record *record;
    const mc_value *saved;
    mc_arena *arena;
} search;

static bool give_row(const mc_row *row, void *data, GError **error)
{
    const search *s = data;
    mc_value *cells = mc_value_new(s->arena, MC_VALUE_OBJECT);
    bool only_some = s->record->flags & MC_RECORD_REFERENCES;
    mc_value_each (cell, row->cells) {
        if (!only_some || mc_value_find(s->saved, cell->name))
            mc_value_share(cells, cell->name, cell, s->arena);
    }
    g_autoptr(GString) native = g_string_new(NULL);
    mc_rows_append(native, s->saved->name, cells);
    mc_record found = *s->record;
    found.native = mc_str_of_string(native);
    found.position = row->position;
    return s->sink(&found, s->data, error);
}

static bool find_saved(mc_database *database, GPtrArray *records, void *data, GError **error)
{
    search *s = data;
    g_autoptr(mc_tally) asked = mc_tally_new();
    for (guint i = 0; i < records->len; i++, mc_arena_reset(s->arena)) {
        s->record = records->pdata[i];
        const mc_value *saved = mc_rows_parse(s->record->native, s->arena, NULL);
        s->saved = saved && saved->count == 1 ? saved->first : NULL;
        const mc_table *table = s->saved ? mc_schema_table(database->schema, s->saved->name) : NULL;
        if (!table || mc_cell_parts_of(database->products, saved))
            continue;
        /* The row's name is a saved row too: its key, or all of it. */
        mc_str name = mc_row_name(table, s->saved, s->arena);
        if (mc_tally_add(asked, mc_hash(name) + s->saved->count) == 1 &&
            !mc_database_find_like(database, table, mc_rows_parse(name, s->arena, NULL)->first,
                                   give_row, s, error))
            return false;
    }
    return true;
}

bool mc_tables_find_saved(mc_store *store, const GPtrArray *records, mc_sink sink, void *data,
                          GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    search s = {.sink = sink, .data = data, .arena = arena};
    return in_each_database(store, records, &(work){.act = find_saved, .data = &s}, error);
}
