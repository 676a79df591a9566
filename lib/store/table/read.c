#include "store/table/read.h"
#include "base/error.h"
#include "format/rows.h"
#include "store/blob_check.h"
#include "store/fields.h"
#include "store/gridfs.h"
#include "store/items.h"
#include "store/message.h"
#include "store/names.h"
#include "store/own_data.h"
#include "store/peel.h"
#include "store/table/cells.h"
#include "store/table/copies.h"
#include "store/table/list_items.h"
#include "store/table/naming.h"
#include "store/table/user_row.h"

struct mc_tables_state {
    GArray *facts;
    mc_copies *copies;
    bool *done; /* for each table */
    bool as_unknown;
    GString *native;
    mc_tally *sought; /* hashes of the only saved rows that are of interest; NULL for all */
};

/* One table in hand. */
typedef struct {
    mc_tables *tables;
    const mc_table_job *job;
    const mc_table_facts *facts;
    const mc_table_hint *hint; /* may be NULL */
    mc_record blank;           /* what its records start from */
    mc_locator locator;
    bool noted;                      /* other rows may be copies of these */
    bool is_for_texts, is_for_tools; /* by the table's name */
} reading;

/* An item of a list cannot be told from its row's bytes. */
static mc_tally *sought_rows(const mc_database *database, const GPtrArray *records)
{
    g_autoptr(mc_tally) hashes = records ? mc_tally_new() : NULL;
    g_autoptr(mc_arena) arena = mc_arena_new();
    for (guint i = 0; records && i < records->len; i++, mc_arena_reset(arena)) {
        const mc_record *record = records->pdata[i];
        if (mc_cell_parts_of(database->products, mc_rows_parse(record->native, arena, NULL)))
            return NULL;
        mc_tally_add(hashes, mc_hash(record->native));
    }
    return g_steal_pointer(&hashes);
}

mc_tables *mc_tables_new(mc_reader *reader, const mc_file *file, mc_database *database)
{
    database->reader = reader;
    struct mc_tables_state *state = g_new0(struct mc_tables_state, 1);
    state->facts = mc_table_facts_of(database);
    state->copies = mc_copies_new(database, state->facts);
    state->done = g_new0(bool, database->schema->tables->len);
    state->native = g_string_new(NULL);
    state->sought = sought_rows(database, reader->store->sought);
    return g_memdup2(&(mc_tables){reader, file, database, .state = state}, sizeof(mc_tables));
}

void mc_tables_free(mc_tables *tables)
{
    if (!tables)
        return;
    struct mc_tables_state *state = tables->state;
    mc_copies_free(state->copies);
    g_array_unref(state->facts);
    g_string_free(state->native, TRUE);
    mc_tally_free(state->sought);
    g_free(state->done);
    g_free(state);
    mc_database_close(tables->database);
    g_free(tables);
}

bool mc_tables_is_due(const mc_tables *tables, const mc_table *table)
{
    return table && !tables->state->done[table->number] && !table->left_out &&
           table->kind != MC_TABLE_INTERNAL;
}

void mc_tables_pass_over(mc_tables *tables, const mc_table *table)
{
    if (table)
        tables->state->done[table->number] = true;
    for (guint i = 0; table && i < table->parts->len; i++)
        mc_tables_pass_over(tables, table->parts->pdata[i]);
}

const mc_table *mc_tables_named(const mc_tables *tables, const char *name)
{
    return mc_schema_table(tables->database->schema, mc_str_of(name));
}

bool mc_tables_survive(mc_tables *tables, GError **error)
{
    return !tables->database->lost && mc_reader_survive(tables->reader, error);
}

static mc_record record_of(const reading *r, const mc_row *row)
{
    mc_record record = r->blank;
    record.extent.offset = row->offset;
    return record;
}

static mc_str native_of(const reading *r, const mc_row *row)
{
    GString *native = r->tables->state->native;
    mc_rows_append(g_string_truncate(native, 0), row->table->name, row->cells);
    return mc_str_of_string(native);
}

static const mc_value *view_of(const reading *r, const mc_row *row)
{
    return mc_cells_view(row->table, row->cells, r->tables->database->schema->dialect,
                         r->tables->reader->arena);
}

/* `record` may be NULL. Returns true, for `return note(...)`. */
static bool note(const reading *r, const mc_row *row, const mc_record *record)
{
    if (r->noted)
        mc_copies_note(r->tables->state->copies, row, record);
    return true;
}

static bool take_product_row(const mc_row *row, void *data, GError **error)
{
    reading *r = data;
    const mc_table_job *job = r->job;
    mc_reader *reader = r->tables->reader;
    if (job->wants && !job->wants(row->cells, job->data))
        return true;
    mc_record record = record_of(r, row);
    record.position = row->position;
    const mc_value *view = view_of(r, row);
    mc_reader_show(reader, r->blank.container, view);
    const mc_value *payload = job->layout->take(reader, view, &record, error);
    if (*error) {
        if (row->position >= 0)
            mc_fail_in(error, "%s, row %" G_GINT64_FORMAT, row->table->name.ptr, row->position);
        else
            mc_fail_in(error, "%s", row->table->name.ptr);
        return note(r, row, NULL) && mc_reader_survive(reader, error);
    }
    if (!payload)
        return note(r, row, NULL);
    GString *native = reader->want & MC_WANT_NATIVE ? r->tables->state->native : NULL;
    if (native)
        native_of(r, row);
    if (job->finish && !job->finish(reader, payload, &record, native, job->data, error))
        return false;
    const mc_value *located =
        job->by_cell ? mc_locator_cells(&r->locator, row, reader->arena) : NULL;
    if (located)
        return mc_list_items_emit(reader, row->table, located, payload, &record, error) &&
               note(r, row, NULL);
    if (job->by_cell)
        mc_fields_take_any(reader, payload, &record);
    if (native)
        record.native = mc_str_of_string(native);
    return mc_reader_emit(reader, &record, payload, error) && note(r, row, &record);
}

/* Any of its columns may be what records refer to: a number, a login, an address. */
static void note_listed(const reading *r, const mc_row *row)
{
    mc_reader *reader = r->tables->reader;
    GHashTable **known = mc_store_known(reader->store, r->facts->lists);
    if (!*known)
        *known = mc_str_table_new(NULL);
    mc_value_each (cell, row->cells) {
        mc_field meaning = mc_fields_classify(cell->name);
        mc_str name = mc_cell_spelling(cell, reader->arena);
        if (name.len && !mc_fields_is_speech(cell) &&
            (meaning == r->facts->lists || meaning == MC_FIELD_ID || meaning == MC_FIELD_COUNT))
            g_hash_table_add(*known, mc_str_key(name));
    }
}

/* Two words are a name or a label. */
static bool says_something(const mc_value *cell, mc_arena *arena)
{
    g_autofree char *column = g_ascii_strdown(cell->name.ptr, (gssize)cell->name.len);
    const char *space = cell->text.len ? memchr(cell->text.ptr, ' ', cell->text.len) : NULL;
    return mc_fields_is_speech(cell) || mc_peel_prose(cell, arena).len ||
           (space && space != memrchr(cell->text.ptr, ' ', cell->text.len) &&
            !strstr(column, "name") && mc_holds_prose(mc_fields_open(cell, arena)));
}

/* A login that is to be blanked or masked cannot be what the row is found by. */
static const mc_value *less_logins(const mc_table *table, const mc_value *located, mc_arena *arena)
{
    mc_value *rest = mc_value_new(arena, MC_VALUE_OBJECT);
    mc_value_each (cell, located) {
        if (!mc_user_cell_is_login(table, cell))
            mc_value_share(rest, cell->name, cell, arena);
    }
    return rest;
}

/* A user's row is no memory, and must stay; but a sentence in it may be one. */
static bool emit_sentences(reading *r, const mc_row *row, const mc_value *view, GError **error)
{
    mc_reader *reader = r->tables->reader;
    mc_value *sentences = mc_value_new(reader->arena, MC_VALUE_OBJECT);
    mc_record whole = record_of(r, row);
    whole.key = mc_cells_id(row->table, row->cells, reader->arena);
    *(r->facts->lists == MC_FIELD_OWNER ? &whole.owner : &whole.tenant) = whole.key;
    /* Of a user whose id is banned, every text counts. */
    bool is_sought = r->facts->lists == MC_FIELD_OWNER &&
                     mc_user_row_is_sought(reader, row->table, row->cells, &whole);
    bool has_banned = is_sought;
    mc_value_each (cell, view) {
        bool is_banned = mc_fields_banned_in(reader, cell);
        if (says_something(cell, reader->arena) || is_banned ||
            (is_sought && mc_user_cell_is_personal(row->table, cell)))
            mc_value_share(sentences, cell->name, cell, reader->arena);
        has_banned |= is_banned;
    }
    const mc_value *located =
        sentences->count ? mc_locator_cells(&r->locator, row, reader->arena) : NULL;
    if (!located)
        return true;
    if (has_banned)
        located = less_logins(row->table, located, reader->arena);
    if (is_sought && reader->want & MC_WANT_NATIVE)
        whole.native = native_of(r, row);
    reader->all_is_banned = is_sought;
    bool emitted = mc_list_items_emit(reader, row->table, located, sentences, &whole, error);
    reader->all_is_banned = false;
    return emitted;
}

/* A name is a record only while it is banned, and must still be one to be read back once masked. */
static bool emit_listed(reading *r, const mc_row *row, const mc_value *view, GError **error)
{
    mc_reader *reader = r->tables->reader;
    reader->mask_is_banned = reader->store->is_banned || reader->store->rereads_banned;
    bool emitted = emit_sentences(r, row, view, error);
    reader->mask_is_banned = false;
    return emitted;
}

static bool only_lists(const reading *r, const mc_table *table)
{
    return r->facts->is_named_list && r->facts->lists != MC_FIELD_AGENT &&
           !mc_table_column_for(table, MC_FIELD_TEXT);
}

static bool may_have_items(const reading *r, const mc_table *table)
{
    const GPtrArray *links = r->facts->links;
    return table->kind != MC_TABLE_FULL_TEXT &&
           !(links->len && ((const mc_table_link *)links->pdata[0])->is_history);
}

static bool emit_whole(const reading *r, const mc_row *row, const mc_value *view, mc_record *record,
                       GError **error)
{
    mc_reader *reader = r->tables->reader;
    mc_dialect dialect = r->tables->database->schema->dialect;
    mc_str id = record->id;
    record->key = mc_cells_record_key(row->table, row->cells, dialect, reader->arena);
    if (!row->table->key->len && dialect == MC_DIALECT_SQLITE)
        record->key = id;
    if (!id.ptr && dialect != MC_DIALECT_SQLITE)
        record->id = mc_cells_id(row->table, row->cells, reader->arena);
    record->position = row->position;
    record->is_loose = true;
    if (r->facts->vector && r->facts->vector->is_floats && reader->want & MC_WANT_VECTOR)
        record->vector = mc_value_str(mc_cell_of(row->cells, r->facts->vector));
    if (record->state == MC_STATE_LIVE)
        mc_copies_add_vector(r->tables->state->copies, row, record);
    if (reader->want & MC_WANT_NATIVE)
        record->native = native_of(r, row);
    return mc_reader_emit(reader, record, view, error) && note(r, row, record);
}

typedef struct {
    mc_record *record;
    mc_arena *arena;
} heir;

static void inherit(const mc_row *row, mc_field field, mc_str *party, mc_arena *arena)
{
    const mc_column *column = mc_table_column_for(row->table, field);
    const mc_value *cell = column ? mc_cell_of(row->cells, column) : NULL;
    mc_str name = cell ? mc_cell_spelling(cell, arena) : MC_STR_NONE;
    if (name.len && !party->len)
        *party = mc_arena_copy(arena, name);
}

static bool take_session(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    const heir *h = data;
    inherit(row, MC_FIELD_OWNER, &h->record->owner, h->arena);
    inherit(row, MC_FIELD_TENANT, &h->record->tenant, h->arena);
    return true;
}

/* A message that names no owner belongs to the owner of its conversation. */
static bool take_owner_of_session(const reading *r, const mc_row *row, mc_record *record,
                                  GError **error)
{
    const mc_table_link *link = &r->facts->session;
    if (!link->parent || record->owner.len || link->parent->unread || link->parent->left_out)
        return true;
    mc_row_index index = {
        .table = link->parent, .columns = link->parent_columns, .for_each_row = true};
    return mc_database_find(r->tables->database, &index, row->cells, link->columns, take_session,
                            &(heir){record, r->tables->reader->arena}, error);
}

static bool take_row(const mc_row *row, void *data, GError **error)
{
    reading *r = data;
    mc_reader *reader = r->tables->reader;
    if (r->tables->database->schema->dialect == MC_DIALECT_DOCUMENTS)
        mc_gridfs_check(reader, row->table->name, row->cells);
    const mc_tally *sought = r->noted ? NULL : r->tables->state->sought;
    if (sought && !mc_tally_get(sought, mc_hash(native_of(r, row))))
        return true;
    const mc_value *view = view_of(r, row), *text = NULL, *located = NULL;
    mc_reader_show(reader, r->blank.container, view);
    if (r->facts->lists != MC_FIELD_COUNT)
        note_listed(r, row);
    if (r->facts->is_named_list && only_lists(r, row->table))
        return emit_listed(r, row, view, error);

    mc_record record = record_of(r, row);
    view = r->hint ? mc_hint_view(r->hint, view, reader->arena) : view;
    bool has_items =
        mc_items_take(reader, view, &record, &text) || (r->hint && r->hint->has_members);
    if (has_items && may_have_items(r, row->table))
        located = mc_locator_cells(&r->locator, row, reader->arena);
    if (r->hint)
        mc_hint_take(r->hint, reader, view, &record);
    if (!take_owner_of_session(r, row, &record, error))
        return false;
    mc_database *database = r->tables->database;
    if (database->engine->must_stay && reader->want & (MC_WANT_NATIVE | MC_WANT_COPIES) &&
        !database->engine->must_stay(database, row, &record.is_positional, error))
        return false;
    /* What must stay, and has no text, does not go with a record. */
    bool is_copy = !located && !(r->hint && r->hint->is_recalled) &&
                   !(record.is_positional && !record.text.len) &&
                   mc_copies_tie(r->tables->state->copies, row, text, &record);
    mc_blob_check_row(reader, record.container, view);
    if (located) {
        record.key =
            row->table->key->len ? mc_cells_id(row->table, row->cells, reader->arena) : record.id;
        reader->idle_members = r->hint ? r->hint->idle : NULL;
        bool emitted = mc_list_items_emit(reader, row->table, located, view, &record, error);
        reader->idle_members = NULL;
        return emitted && note(r, row, NULL);
    }
    if (r->hint && r->hint->adjust && !r->hint->adjust(r->tables, row, view, &record, error))
        return false;
    record.is_paired |= r->is_for_tools;
    if (!is_copy && !record.text.len)
        text = mc_fields_take_banned(reader, view, &record);
    record.has_own_data = reader->want & MC_WANT_NATIVE && !r->is_for_texts &&
                          mc_own_data_in_row(view, text, &record);
    if (row->table->is_for_vectors && !is_copy && !record.text.len) {
        mc_store_warn(reader->store,
                      "table %s has vectors of no known record, which no repair takes",
                      row->table->name.ptr);
        /* It is still saved and read back, as the evidence for whose it is may come and go. */
        is_copy = true;
        record.state = MC_STATE_COPY;
        record.where = row->table->name;
        record.text = MC_STR("");
    }
    if (is_copy || record.text.len)
        return emit_whole(r, row, view, &record, error);
    return mc_fields_pass_over(reader, view, &record, error) && note(r, row, NULL);
}

static void report_unread_columns(mc_reader *reader, const mc_table *table)
{
    for (guint i = 0; i < table->columns->len; i++) {
        const mc_column *column = table->columns->pdata[i];
        if (column->is_array && column->kind == MC_COLUMN_BYTES && !reader->store->is_covered)
            mc_reader_problem(reader, "%s: the arrays of bytea in %s were not read",
                              table->name.ptr, column->name.ptr);
    }
}

/* Reads the rows that lie in `table` itself. Without a `job` it is an unknown table. */
static bool read_rows(mc_tables *tables, const mc_table *table, const mc_table_job *job,
                      GError **error)
{
    mc_reader *reader = tables->reader;
    mc_copies *copies = tables->state->copies;
    reading r = {
        .tables = tables,
        .job = job,
        .facts = &g_array_index(tables->state->facts, mc_table_facts, table->number),
        .hint = tables->state->as_unknown ? NULL : mc_hint_of_table(tables->database, table),
        .blank = mc_reader_record(reader, tables->file,
                                  job && job->container.ptr ? job->container : table->name),
        .locator = {.database = tables->database, .table = table},
        .is_for_texts = mc_name_is_for_texts(table->name) || reader->store->role == MC_ROLE_CACHE,
        .is_for_tools = mc_message_is_tool_table(table->name),
        .noted = mc_copies_needs(copies, table)};
    if (!job)
        mc_copies_begin(copies, table);
    report_unread_columns(reader, table);
    reader->unique_keys = !job && table->unique_key;
    reader->whole_table = mc_table_root(table)->name;
    mc_row_query query = {.take = job ? take_product_row : take_row,
                          .data = &r,
                          .arena = reader->arena,
                          .skims = reader->unique_keys && !r.noted && mc_reader_skims(reader),
                          .where = job ? job->where : NULL,
                          .reports = true};
    guint problems = reader->store->problems->len;
    bool read = tables->database->engine->rows(tables->database, table, &query, error);
    reader->unique_keys = false;
    reader->whole_table = MC_STR_NONE;
    mc_locator_clear(&r.locator);
    if (read && !tables->is_partial && problems == reader->store->problems->len)
        mc_copies_complete(copies, table);
    return read || mc_tables_survive(tables, error);
}

static bool read_job_in(mc_tables *tables, const mc_table *table, const mc_table_job *job,
                        GError **error)
{
    tables->state->done[table->number] = true;
    if (!table->is_partitioned && !table->left_out && !read_rows(tables, table, job, error))
        return false;
    for (guint i = 0; i < table->parts->len; i++) {
        if (!read_job_in(tables, table->parts->pdata[i], job, error))
            return false;
    }
    return true;
}

bool mc_tables_read_job(mc_tables *tables, const mc_table_job *job, GError **error)
{
    return !job->table || read_job_in(tables, job->table, job, error);
}

static bool read_table(mc_tables *tables, const mc_table *table, GError **error)
{
    const mc_table_facts *facts =
        &g_array_index(tables->state->facts, mc_table_facts, table->number);
    if (table->unread) {
        mc_reader_problem(tables->reader, "table %s %s", table->name.ptr, table->unread);
        return true;
    }
    if (table->is_partitioned ||
        (!mc_table_may_hold_text(table) && !facts->links->len && facts->lists == MC_FIELD_COUNT &&
         tables->database->schema->dialect == MC_DIALECT_POSTGRES &&
         !mc_copies_needs(tables->state->copies, table)))
        return true;
    mc_table_job job = {.table = table};
    if (!tables->state->as_unknown)
        job.layout = mc_layout_of_table(tables->database->products, table);
    return read_rows(tables, table, job.layout ? &job : NULL, error);
}

/* Adds `table` to `order` after the tables that its rows may be copies of, unless that is a circle.
 * The chain is followed on a stack of its own, since a schema can make it as long as it likes. */
static void add_in_order(mc_tables *tables, const mc_table *table, GPtrArray *order)
{
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_autoptr(GHashTable) opened = g_hash_table_new(NULL, NULL);
    for (g_ptr_array_add(stack, (void *)table); stack->len;) {
        table = stack->pdata[stack->len - 1];
        if (!mc_tables_is_due(tables, table)) {
            g_ptr_array_set_size(stack, (int)stack->len - 1);
        } else if (!g_hash_table_add(opened, (void *)table)) {
            tables->state->done[table->number] = true;
            g_ptr_array_add(order, (void *)table);
        } else {
            const GPtrArray *links =
                g_array_index(tables->state->facts, mc_table_facts, table->number).links;
            for (guint i = table->parts->len + links->len; i-- > 0;) {
                const mc_table *first = i < links->len
                                            ? ((const mc_table_link *)links->pdata[i])->parent
                                            : table->parts->pdata[i - links->len];
                if (!g_hash_table_contains(opened, first))
                    g_ptr_array_add(stack, (void *)first);
            }
        }
    }
}

static bool read_in_order(mc_tables *tables, GError **error)
{
    const GPtrArray *all = tables->database->schema->tables;
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    for (int full_text = 0; full_text <= 1; full_text++) {
        for (guint i = 0; i < all->len; i++) {
            const mc_table *table = all->pdata[i];
            if ((table->kind == MC_TABLE_FULL_TEXT) == full_text)
                add_in_order(tables, table, order);
        }
    }
    for (guint i = 0; i < order->len; i++) {
        if (!read_table(tables, order->pdata[i], error))
            return false;
    }
    return true;
}

static void pass_over_housekeeping(mc_tables *tables)
{
    const GPtrArray *all = tables->database->schema->tables;
    g_autofree bool *housekeeping = mc_layout_housekeeping(tables->database);
    for (guint i = 0; i < all->len; i++)
        mc_tables_pass_over(tables, housekeeping[i] ? all->pdata[i] : NULL);
}

bool mc_tables_read_rest(mc_tables *tables, GError **error)
{
    pass_over_housekeeping(tables);
    for (const mc_product_read_fn *read = tables->database->products->readers; *read; read++) {
        if (!(*read)(tables, error))
            return false;
    }
    return read_in_order(tables, error);
}

bool mc_tables_read_as_unknown(mc_tables *tables, GError **error)
{
    tables->state->as_unknown = true;
    return read_in_order(tables, error);
}
