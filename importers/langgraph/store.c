/* The store: JSON values under a namespace and a key, and a vector for each indexed field. */
#include "format/json.h"
#include "importers/kit/payload.h"
#include "importers/kit/scope.h"
#include "importers/langgraph/langgraph.h"
#include "store/fields.h"
#include "store/table/cells.h"

#define STORE "store"
#define MIGRATIONS "store_migrations vector_migrations"

/* Python joins a namespace with dots in `prefix`, and JavaScript with colons in `namespace_path`.
 */
static mc_str take_key(mc_reader *reader, const mc_value *row, mc_record *record)
{
    bool python = mc_value_get(row, "prefix");
    const char *column = python ? "prefix" : "namespace_path";
    mc_str namespace = mc_value_get_str(row, column);
    mc_scope_take(reader, record, namespace, python ? "." : ":", MC_SCOPE_NAMESPACE, column);
    record->id = mc_value_get_str(row, "key");
    record->created = mc_value_time(mc_value_get(row, "created_at"));
    record->updated = mc_value_time(mc_value_get(row, "updated_at"));
    return mc_arena_join(reader->arena, namespace, '/', record->id);
}

static const mc_value *take_item(mc_reader *reader, const mc_value *row, mc_record *record,
                                 GError **error)
{
    mc_str json = mc_value_get_str(row, "value");
    const mc_value *value = mc_json_parse(json, reader->arena, error);
    if (!value)
        return NULL;
    mc_reader_field(reader, record->container, MC_FIELD_CREATED, "created_at");
    mc_reader_field(reader, record->container, MC_FIELD_EXPIRES, "expires_at");
    mc_value *wrapped = mc_value_new(reader->arena, MC_VALUE_OBJECT);
    mc_value_share(wrapped, MC_STR("value"), value, reader->arena);
    if (!mc_fields_take(reader, wrapped, record))
        record->text = json;
    record->key = take_key(reader, row, record);
    /* Python serves an expired item until a sweep, and reading it may even renew it. */
    mc_time expires = mc_value_time(mc_value_get(row, "expires_at"));
    if (expires != MC_TIME_NONE) {
        record->expires = expires;
        record->flags |= mc_value_get(row, "prefix") ? 0 : MC_RECORD_HIDES;
    }
    return row;
}

const mc_layout mc_layout_langgraph_store = {
    .table = STORE,
    .columns = "prefix key value created_at updated_at",
    .take = take_item,
    .housekeeping = MIGRATIONS,
    .updates_on_read = true, /* to renew a TTL */
};

const mc_layout mc_layout_langgraph_js_store = {
    .columns = "namespace_path key value created_at updated_at",
    .take = take_item,
    .housekeeping = MIGRATIONS,
};

static const mc_value *take_vector(mc_reader *reader, const mc_value *row, mc_record *record,
                                   GError **error G_GNUC_UNUSED)
{
    const mc_value *field = mc_value_get(row, "field_name");
    record->state = MC_STATE_COPY;
    record->where = MC_STR("vector index");
    const char *suffix = mc_str_find(record->container, MC_STR("_vectors"));
    record->of_container = suffix ? mc_str_between(record->container.ptr, suffix) : MC_STR(STORE);
    record->of_key = take_key(reader, row, record);
    record->key = mc_arena_join(reader->arena, record->of_key, '/',
                                mc_value_str(field ? field : mc_value_get(row, "field_path")));
    record->id = MC_STR_NONE;
    record->text = mc_value_get_str(row, "text_content");
    if (reader->want & MC_WANT_VECTOR)
        record->vector = mc_fields_vector(mc_value_get(row, "embedding"), reader->arena);
    return row;
}

const mc_layout mc_layout_langgraph_vectors = {
    .columns = "prefix key field_name embedding",
    .take = take_vector,
};

const mc_layout mc_layout_langgraph_js_vectors = {
    .columns = "namespace_path key field_path embedding",
    .take = take_vector,
};

typedef struct {
    mc_tables *tables;
    mc_row_index vectors;
    const char *scope; /* the column with the namespace */
    mc_tally *indexed; /* the namespaces and the items that have a vector */
    mc_tally *items;
    GPtrArray *found;      /* the vectors of the item in hand, as cells */
    bool saves_with_items; /* a vector is a part of its item, and no copy of it */
} reading;

static uint64_t scope_hash(const reading *r, const mc_value *row)
{
    return mc_hash(mc_value_get_str(row, r->scope));
}

static uint64_t item_hash(const reading *r, const mc_value *row)
{
    return scope_hash(r, row) * 31 + mc_hash(mc_value_get_str(row, "key"));
}

static bool note_vector(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    const reading *r = data;
    mc_tally_add(r->indexed, scope_hash(r, row->cells));
    mc_tally_add(r->indexed, item_hash(r, row->cells));
    return true;
}

static bool note_item(const mc_value *cells, void *data)
{
    const reading *r = data;
    mc_tally_add(r->items, item_hash(r, cells));
    return true;
}

static bool keep_vector(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    const reading *r = data;
    g_ptr_array_add(r->found, mc_cells_copy(row->cells, r->tables->reader->arena));
    return true;
}

static mc_str field_of(const mc_value *vector)
{
    return mc_value_str(mc_value_get_either(vector, "field_name", "field_path"));
}

static int compare_fields(gconstpointer a, gconstpointer b)
{
    return mc_str_compare(field_of(*(mc_value *const *)a), field_of(*(mc_value *const *)b));
}

static bool add_vectors(mc_reader *reader, const mc_value *row, mc_record *record, GString *native,
                        void *data, GError **error)
{
    reading *r = data;
    if (!mc_tally_get(r->indexed, item_hash(r, row))) {
        /* An application may leave a whole namespace out of the index. */
        record->flags |= mc_tally_get(r->indexed, scope_hash(r, row)) ? MC_RECORD_UNINDEXED : 0;
        return true;
    }
    bool saved = native && r->saves_with_items;
    g_ptr_array_set_size(r->found, 0);
    if ((saved || reader->want & MC_WANT_VECTOR) &&
        !mc_database_find(r->tables->database, &r->vectors, row, r->vectors.columns, keep_vector, r,
                          error))
        return false;
    g_ptr_array_sort(r->found, compare_fields);
    for (guint i = 0; saved && i < r->found->len; i++)
        mc_rows_append(native, r->vectors.table->name, r->found->pdata[i]);
    if (r->found->len && reader->want & MC_WANT_VECTOR)
        record->vector =
            mc_fields_vector(mc_value_get(r->found->pdata[0], "embedding"), reader->arena);
    return true;
}

static bool is_own_record(const mc_value *cells, void *data)
{
    const reading *r = data;
    return !r->saves_with_items || !mc_tally_get(r->items, item_hash(r, cells));
}

/* A delete leaves the vector behind, and a later item under the same key inherits it. */
static bool mark_orphan(mc_reader *reader, const mc_value *row, mc_record *record,
                        GString *native G_GNUC_UNUSED, void *data, GError **error G_GNUC_UNUSED)
{
    const reading *r = data;
    if (!mc_tally_get(r->items, item_hash(r, row)) && !r->tables->is_partial &&
        reader->store->status == MC_STATUS_OK)
        record->flags |= MC_RECORD_ORPHAN;
    return true;
}

static bool read_store(mc_tables *tables, const mc_table *items, const mc_table *vectors,
                       GError **error)
{
    mc_reader *reader = tables->reader;
    bool python = mc_layout_fits(&mc_layout_langgraph_store, items);
    g_autoptr(GPtrArray) key =
        mc_table_columns(vectors, python ? "prefix key" : "namespace_path key");
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    g_autoptr(mc_tally) indexed = mc_tally_new(), seen = mc_tally_new();
    reading r = {.tables = tables,
                 .vectors = {.table = vectors, .columns = key, .for_each_row = true},
                 .scope = python ? "prefix" : "namespace_path",
                 .indexed = indexed,
                 .items = seen,
                 .found = found,
                 /* Archives hold them so. */
                 .saves_with_items = tables->database->schema->dialect == MC_DIALECT_SQLITE};
    /* Damage to the vectors is reported when their own turn comes. */
    mc_row_query keys = {.take = note_vector, .data = &r, .arena = reader->arena, .columns = key};
    bool readable = mc_database_rows(tables->database, vectors, &keys, NULL) &&
                    (!(reader->want & MC_WANT_VECTOR) ||
                     mc_database_prepare(tables->database, &r.vectors, NULL));
    mc_table_job item_job = {.table = items,
                             .layout = python ? &mc_layout_langgraph_store
                                              : &mc_layout_langgraph_js_store,
                             .wants = note_item,
                             .finish = readable ? add_vectors : NULL,
                             .data = &r};
    mc_table_job vector_job = {.table = vectors,
                               .layout = python ? &mc_layout_langgraph_vectors
                                                : &mc_layout_langgraph_js_vectors,
                               .wants = is_own_record,
                               .finish = mark_orphan,
                               .data = &r};
    mc_tables_pass_over(tables, vectors);
    return mc_tables_read_job(tables, &item_job, error) &&
           ((readable && !(reader->want & MC_WANT_COPIES)) ||
            mc_tables_read_job(tables, &vector_job, error));
}

bool mc_langgraph_read_stores(mc_tables *tables, GError **error)
{
    const mc_schema *schema = tables->database->schema;
    for (guint i = 0; i < schema->tables->len; i++) {
        const mc_table *items = schema->tables->pdata[i];
        bool python = mc_layout_fits(&mc_layout_langgraph_store, items);
        if (!mc_tables_is_due(tables, items) ||
            (!python && !mc_layout_fits(&mc_layout_langgraph_js_store, items)))
            continue;
        g_autofree char *name = g_strconcat(items->base.ptr, "_vectors", NULL);
        const mc_table *vectors = mc_schema_beside(schema, items, name);
        if (mc_layout_fits(python ? &mc_layout_langgraph_vectors : &mc_layout_langgraph_js_vectors,
                           vectors) &&
            !read_store(tables, items, vectors, error))
            return false;
    }
    return true;
}
