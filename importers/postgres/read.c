#include "modules.h"
#ifdef MC_HAVE_libpq
#include "format/sqldump/token.h"
#include "importers/mem0/mem0.h"
#include "importers/postgres/postgres.h"
#include "store/blob.h"
#include "store/fields.h"
#include "store/names.h"

typedef struct {
    mc_reader *reader;
    mc_pg *pg;
    mc_file file;
    mc_mem0_links *links;
    GString *native, *scratch;
    /* Of the table in hand: */
    const mc_pg_table *table;
    const mc_layout *layout;
    GHashTable *roster; /* takes the keys, if it lists the owners or tenants */
    bool has_said_unread;
} reading;

static mc_value *take_cell(reading *r, const mc_pg_column *column, mc_str text)
{
    mc_arena *arena = r->reader->arena;
    if (!memchr(text.ptr, '\\', text.len))
        return mc_value_new_string(arena, text);
    if (mc_str_is(text, "\\N"))
        return mc_value_new(arena, MC_VALUE_NULL);
    bool is_bytes = column->is_bytes;
    if (column->is_bytes_array && !r->has_said_unread) {
        r->has_said_unread = true;
        mc_reader_problem(r->reader, "%s: the arrays of bytea in %s were not read", r->table->name,
                          column->name);
    }
    g_string_truncate(r->scratch, 0);
    if (is_bytes)
        mc_sql_unhex(r->scratch, mc_str_skip(text, strlen("\\\\x")));
    else
        mc_sql_unescape(r->scratch, text);
    mc_value *value =
        mc_value_new_string(arena, mc_arena_copy(arena, mc_str_of_string(r->scratch)));
    value->type = is_bytes ? MC_VALUE_BYTES : MC_VALUE_STRING;
    return value;
}

/* Also sets the record's key, its native bytes, and a vector that follows the table's columns. */
static mc_value *take_row(reading *r, mc_str line, mc_record *record)
{
    mc_arena *arena = r->reader->arena;
    mc_value *row = mc_value_new(arena, MC_VALUE_OBJECT);
    for (guint i = 0; i < r->table->columns->len; i++) {
        const mc_pg_column *column = &g_array_index(r->table->columns, mc_pg_column, i);
        const char *tab = memchr(line.ptr, '\t', line.len);
        mc_str text = tab ? mc_str_between(line.ptr, tab) : line;
        const mc_value *value =
            mc_value_add(row, mc_str_of(column->name), take_cell(r, column, text));
        if (column->is_key)
            record->key = mc_arena_join(arena, record->key, '/',
                                        value->type == MC_VALUE_BYTES ? text : value->text);
        line = mc_str_skip(line, text.len + 1);
    }
    if (line.len)
        record->vector = mc_fields_vector(mc_value_new_string(arena, line), arena);
    if (r->reader->want & MC_WANT_NATIVE) {
        mc_rows_append(g_string_truncate(r->native, 0), record->container, row);
        record->native = mc_str_of_string(r->native);
    }
    /* Numbers are saved as text, but must not be taken for a record's text. */
    const mc_pg_column *column = (const mc_pg_column *)r->table->columns->data;
    for (mc_value *value = row->first; value; value = value->next, column++) {
        if (column->is_number && value->text.ptr)
            value->type = MC_VALUE_NUMBER;
    }
    return row;
}

/* A row without text, such as a vector, that a delete would take along has to be saved with it. */
static void tie_to_parent(const reading *r, const mc_value *row, mc_record *record)
{
    record->state = MC_STATE_COPY;
    record->where = MC_STR("a dependent row");
    record->of_container = mc_str_of(r->table->parent);
    for (mc_str rest = mc_str_of(r->table->parent_key), name; mc_str_next(&rest, '\n', &name);)
        record->of_key = mc_arena_join(r->reader->arena, record->of_key, '/',
                                       mc_value_str(mc_value_find(row, name)));
}

static bool emit_row(reading *r, mc_str line, GError **error)
{
    mc_reader *reader = r->reader;
    mc_arena_reset(reader->arena);
    mc_record record = mc_reader_record(reader, &r->file, mc_str_of(r->table->name));
    const mc_value *row = take_row(r, line, &record), *payload = row;
    if (r->roster && record.key.ptr)
        g_hash_table_add(r->roster, mc_str_key(record.key));
    if (r->layout) {
        record.key = MC_STR_NONE;
        if (!(payload = r->layout->take(reader, row, &record, error)))
            return !*error ||
                   (mc_fail_in(error, "%s", r->table->name), mc_reader_survive(reader, error));
        if (r->layout == &mc_layout_mem0_vectors)
            mc_mem0_link(r->links, payload, &record);
    } else {
        bool has_text = mc_fields_take_any(reader, row, &record);
        mc_blob_check_row(reader, row, &record, r->table->parent);
        if (!has_text && !r->table->parent)
            return true;
        if (!has_text)
            tie_to_parent(r, row, &record);
    }
    return mc_reader_emit(reader, &record, payload, error);
}

static void learn_table(reading *r, const mc_pg_table *table, GString *names)
{
    mc_store *store = r->reader->store;
    mc_value *row = mc_value_new(r->reader->arena, MC_VALUE_OBJECT);
    guint keys = 0;
    for (guint i = 0; i < table->columns->len; i++) {
        const mc_pg_column *column = &g_array_index(table->columns, mc_pg_column, i);
        g_string_append_printf(names, "%s%s", i ? ", " : "", column->quoted);
        mc_value_add(row, mc_str_of(column->name), mc_value_new(r->reader->arena, MC_VALUE_NULL));
        keys += column->is_key;
    }
    mc_str base = mc_map_part(mc_str_of(table->name), -1);
    mc_field listed = keys == 1 ? mc_name_of_roster(base) : MC_FIELD_COUNT;
    GHashTable **roster = listed == MC_FIELD_OWNER    ? &store->known_owners
                          : listed == MC_FIELD_TENANT ? &store->known_tenants
                                                      : NULL;
    if (roster && !*roster)
        *roster = mc_str_table_new(NULL);
    r->roster = roster ? *roster : NULL;
    r->table = table;
    r->has_said_unread = false;
    r->layout = mc_layout_of(base, row);
    r->reader->unique_keys = keys == 1 && !r->layout;
}

/* LangGraph keeps an item's vectors in a table of their own. */
static void select_vector(const reading *r, GString *names)
{
    g_autofree char *name = g_strconcat(r->table->name, "_vectors", NULL);
    const mc_pg_table *vectors = mc_pg_table_named(r->pg, mc_str_of(name));
    const char *scope = mc_pg_has_column(r->table, "prefix") ? "prefix" : "namespace_path";
    if (r->reader->want & MC_WANT_VECTOR && r->layout && vectors &&
        mc_pg_has_column(vectors, scope) && mc_pg_has_column(vectors, "embedding"))
        g_string_append_printf(
            names,
            ", (SELECT min(v.embedding::text) FROM %s v WHERE v.%s = t.%s AND v.key = t.key)",
            vectors->quoted, scope, scope);
}

/* TRUNCATE, REFRESH and some forms of ALTER TABLE give a table a new file, which looks empty to a
 * transaction that began before them. The catalogue, as we see it, still names the old file. */
static bool check_same_file(mc_pg *pg, const mc_pg_table *table, GError **error)
{
    g_autoptr(GPtrArray) name = g_ptr_array_new();
    g_ptr_array_add(name, table->quoted);
    g_autoptr(PGresult) same = mc_pg_query(
        pg,
        "SELECT FROM pg_class WHERE oid = $1::regclass AND relfilenode = pg_relation_filenode(oid)",
        name, error);
    return same && (PQntuples(same) || mc_fail(error, MC_ERROR_CONFLICT,
                                               "it was rewritten while it was read; try again"));
}

static bool read_table(reading *r, const mc_pg_table *table, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    learn_table(r, table, names);
    select_vector(r, names);
    bool ok =
        mc_pg_exec(r->pg, error, "SAVEPOINT before; COPY (SELECT %s FROM ONLY %s t) TO STDOUT",
                   names->str, table->quoted);
    size_t len;
    for (char *line; ok && (line = mc_pg_copy_line(r->pg, &len, error));) {
        bool emitted = emit_row(r, (mc_str){line, len - 1}, error);
        PQfreemem(line);
        if (!emitted)
            return false;
    }
    if (!*error && check_same_file(r->pg, table, error))
        return true;
    /* A table that is barred to us costs that table; a lost connection costs the store. */
    mc_fail_in(error, "%s", table->name);
    return (*error)->code != MC_ERROR_IO && mc_reader_survive(r->reader, error) &&
           mc_pg_exec(r->pg, error, "ROLLBACK TO before");
}

bool mc_pg_read(mc_reader *reader, GError **error)
{
    g_autoptr(mc_pg) pg =
        mc_pg_open(reader->store, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", error);
    if (!pg)
        return false;
    g_autoptr(GString) native = g_string_new(NULL), scratch = g_string_new(NULL);
    g_autoptr(mc_mem0_links) links = mc_mem0_links_new(reader, NULL, true);
    reading r = {reader, pg,     {.name = "", .path = reader->store->path},
                 links,  native, .scratch = scratch};
    for (guint i = 0; i < pg->tables->len; i++) {
        const mc_pg_table *table = pg->tables->pdata[i];
        if (!table->partitioned && !read_table(&r, table, error))
            return false;
    }
    int64_t large =
        pg->narrowed ? 0 : mc_pg_number(pg, "SELECT count(*) FROM pg_largeobject_metadata", error);
    if (large > 0)
        mc_reader_problem(reader,
                          "its large objects (%" G_GINT64_FORMAT
                          ") were not read; end the URL with #TABLE,TABLE to mean only those",
                          large);
    return large >= 0 && mc_pg_exec(pg, error, "COMMIT");
}
#endif
