#include "case/forget/objects.h"
#include "format/json.h"
#include "format/rows.h"
#include "store/leaves/units.h"
#include "store/names.h"
#include "store/table/attached.h"
#include "store/table/cells.h"

/* JSON in a string may hold more of the same. */
enum { DEEPEST = 64 };

typedef struct {
    mc_object top;
    mc_object_fn take;
    void *data;
} walk;

static const mc_value *unwrapped(const mc_value *member, mc_arena *arena)
{
    const mc_value *value =
        mc_name_meaning(member->name)->wraps ? mc_json_open(member, arena) : NULL;
    return mc_value_is(value, MC_VALUE_OBJECT) ? value : NULL;
}

static void each_member(const mc_value *members, int depth, mc_arena *arena,
                        void (*take)(const mc_value *, void *), void *data)
{
    mc_value_each (member, members) {
        const mc_value *wrapped = depth < DEEPEST ? unwrapped(member, arena) : NULL;
        if (wrapped)
            each_member(wrapped, depth + 1, arena, take, data);
        else
            take(member, data);
    }
}

void mc_object_members(const mc_object *object, void (*take)(const mc_value *member, void *data),
                       void *data)
{
    each_member(object->members, 0, object->arena, take, data);
}

static void take_tenant(const mc_value *member, void *data)
{
    mc_object *object = data;
    mc_str tenant = mc_name_meaning(member->name)->field == MC_FIELD_TENANT
                        ? mc_value_text(member, object->arena)
                        : MC_STR_NONE;
    object->tenant = tenant.len ? tenant : object->tenant;
}

static void visit(const walk *w, mc_object object, const mc_value *value, int depth)
{
    object.members = mc_json_open(value, object.arena);
    if (!object.members->first || depth > DEEPEST)
        return;
    if (object.members->type == MC_VALUE_OBJECT) {
        mc_object_members(&object, take_tenant, &object);
        if (!w->take(&object, w->data))
            return;
    }
    object.table = NULL;
    object.list = value->name.len ? value->name : object.list;
    mc_value_each (child, object.members)
        visit(w, object, child, depth + 1);
}

static bool take_row(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    walk *w = data;
    w->top.table = row->table;
    w->top.list = mc_table_root(row->table)->name;
    visit(w, w->top, row->cells, 0);
    return true;
}

static bool walk_database(mc_database *database, const mc_file *file, void *data, GError **error)
{
    walk *w = data;
    w->top.file = file;
    mc_row_query query = {.take = take_row, .data = w, .arena = w->top.arena};
    for (guint i = 0; i < database->schema->tables->len; i++) {
        const mc_table *table = database->schema->tables->pdata[i];
        if (table->kind == MC_TABLE_ORDINARY && !table->unread && !table->left_out &&
            !table->is_partitioned && !database->engine->rows(database, table, &query, error))
            return false;
    }
    return true;
}

static void take_unit(const mc_unit *unit, void *data)
{
    const walk *w = data;
    if (unit->kind == MC_UNIT_VALUE || unit->kind == MC_UNIT_ROW)
        visit(w, w->top, unit->value, 0);
    mc_arena_reset(w->top.arena);
}

bool mc_objects_each(const mc_store *store, mc_object_fn take, void *data, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    walk w = {{.store = store, .list = MC_STR(""), .arena = arena}, take, data};
    if (!store->importer || store->status != MC_STATUS_OK)
        return true;
    if (store->importer->open_database)
        return mc_tables_each_database(store, walk_database, &w, error);
    mc_unit_sink sink = {.take = take_unit,
                         .data = &w,
                         .syntax = mc_tree_syntax_named(store->format),
                         .wants_whole = true};
    for (guint i = 0; i < store->files->len; i++) {
        w.top.file = store->files->pdata[i];
        if (!w.top.file->is_part && !mc_units_each(w.top.file->location, &sink, error))
            return false;
    }
    return true;
}

static uint64_t hash_in(const mc_store *store, mc_str bytes)
{
    return mc_hash_chain(mc_hash(mc_str_of(store->name)), bytes.len ? mc_hash(bytes) : 0);
}

/* JSON comes after the way to it, and a NUL. */
static mc_str bytes_of(const mc_record *record)
{
    mc_str native = record->native;
    bool is_json = native.len && g_str_has_prefix(record->store->format, "json");
    const char *end = is_json ? memchr(native.ptr, '\0', native.len) : NULL;
    return end ? mc_str_between(end + 1, mc_str_end(native)) : native;
}

uint64_t mc_object_hash(const mc_object *object)
{
    if (!object->table)
        return hash_in(object->store, object->members->raw.ptr
                                          ? mc_json_member_bytes(object->members)
                                          : MC_STR(""));
    g_autoptr(GString) native = g_string_new(NULL);
    mc_rows_append(native, object->table->name, object->members);
    return hash_in(object->store, mc_str_of_string(native));
}

uint64_t mc_object_hash_of_record(const mc_record *record)
{
    return record->native.len ? hash_in(record->store, bytes_of(record)) : 0;
}

static void note_within(const mc_store *store, const mc_value *value, mc_intmap *parts)
{
    mc_value_each (child, value) {
        mc_intmap_set(parts, hash_in(store, mc_json_member_bytes(child)), 1);
        note_within(store, child, parts);
    }
}

void mc_object_note_parts(const mc_record *record, mc_intmap *parts)
{
    if (!record->is_loose || !mc_str_has_prefix(bytes_of(record), MC_STR("[")))
        return;
    g_autoptr(mc_arena) arena = mc_arena_new();
    note_within(record->store, mc_json_parse(bytes_of(record), arena, NULL), parts);
}
