#include "modules.h"
#ifdef MC_HAVE_libpq
#include "base/fault.h"
#include "importers/kit/payload.h"
#include "importers/postgres/postgres.h"
#include "store/fields.h"

/* For work that runs the database's own code in any case: the "=" of a key's type, and functions in
 * indexes and checks, which may name others without their schema. */
#define OWN_SEARCH_PATH "RESET search_path"

/* A statement and the values of its parameters. */
typedef struct {
    GString *sql;
    GPtrArray *values;
} statement;

static void statement_clear(statement *s)
{
    g_string_free(s->sql, TRUE);
    g_ptr_array_unref(s->values);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(statement, statement_clear)

static statement statement_new(void)
{
    return (statement){g_string_new(NULL), g_ptr_array_new_with_free_func(g_free)};
}

/* Returns the parameter's number. */
static guint add_value(statement *s, const mc_value *value)
{
    char *text;
    if (mc_value_is(value, MC_VALUE_BYTES)) {
        text = g_malloc(2 * value->text.len + sizeof "\\x");
        mc_hex(value->text.ptr, value->text.len, g_stpcpy(text, "\\x"));
    } else {
        text = mc_str_dup(mc_value_str(value));
    }
    g_ptr_array_add(s->values, text);
    return s->values->len;
}

static const mc_pg_column *first_column(const mc_pg_table *table)
{
    return (const mc_pg_column *)table->columns->data;
}

static const mc_pg_column *columns_end(const mc_pg_table *table)
{
    return first_column(table) + table->columns->len;
}

/* One row with just these values. They are compared as text, since not every type has an "=". */
static void add_where(statement *s, const mc_pg_table *table, const mc_value *row)
{
    g_string_append_printf(s->sql, " WHERE ctid = (SELECT ctid FROM ONLY %s WHERE true",
                           table->quoted);
    for (const mc_pg_column *column = first_column(table); column < columns_end(table); column++) {
        const mc_value *value = mc_value_get(row, column->name);
        if (column->is_key)
            g_string_append_printf(s->sql, " AND %s = $%u", column->quoted, add_value(s, value));
        else if (mc_value_is(value, MC_VALUE_NULL))
            g_string_append_printf(s->sql, " AND %s IS NULL", column->quoted);
        else
            g_string_append_printf(
                s->sql, " AND %s IS DISTINCT FROM NULL AND pg_catalog.format('%%s', %s) = $%u",
                column->quoted, column->quoted, add_value(s, value));
    }
    g_string_append(s->sql, " LIMIT 1)");
}

static void build_insert(statement *s, const mc_pg_table *table, const mc_value *row)
{
    g_autoptr(GString) values = g_string_new(NULL);
    g_string_printf(s->sql, "INSERT INTO %s (", table->quoted);
    for (const mc_pg_column *column = first_column(table); column < columns_end(table); column++) {
        const char *comma = values->len ? ", " : "";
        g_string_append_printf(s->sql, "%s%s", comma, column->quoted);
        g_string_append_printf(values, "%s$%u", comma,
                               add_value(s, mc_value_get(row, column->name)));
    }
    g_string_append_printf(s->sql, ") OVERRIDING SYSTEM VALUE VALUES (%s)", values->str);
}

static bool same_cell(const mc_value *a, const mc_value *b)
{
    return a && b && a->type == b->type && mc_str_equal(a->text, b->text);
}

static void build_update(statement *s, const mc_pg_table *table, const mc_value *before,
                         const mc_value *after)
{
    g_string_printf(s->sql, "UPDATE ONLY %s SET ", table->quoted);
    for (const mc_pg_column *column = first_column(table); column < columns_end(table); column++) {
        const mc_value *value = mc_value_get(after, column->name);
        const char *comma = s->values->len ? ", " : "";
        if (!same_cell(value, mc_value_get(before, column->name)))
            g_string_append_printf(s->sql, "%s%s = $%u", comma, column->quoted,
                                   add_value(s, value));
    }
    add_where(s, table, before);
}

/* Fails if the table is gone, or no longer has the columns that the row has. */
static const mc_pg_table *table_for(const mc_pg *pg, const mc_value *row, GError **error)
{
    const mc_pg_table *table = row ? mc_pg_table_named(pg, row->name) : NULL;
    bool fits = table && table->columns->len == row->count;
    for (guint i = 0; fits && i < row->count; i++)
        fits = mc_value_get(row, g_array_index(table->columns, mc_pg_column, i).name);
    if (!fits)
        mc_fail(error, MC_ERROR_CONFLICT, "its table is gone, or has other columns now");
    else if (table->is_view)
        mc_fail(error, MC_ERROR_UNSUPPORTED,
                "%s is a materialised view: repair its source, then REFRESH it", table->name);
    return fits && !table->is_view ? table : NULL;
}

static mc_value *saved_row(const mc_record *record, mc_arena *arena)
{
    mc_value *rows = record ? mc_rows_parse(record->native, arena, NULL) : NULL;
    return rows ? rows->first : NULL;
}

static bool edit_row(mc_pg *pg, const mc_edit *edit, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *before = saved_row(edit->before, arena), *after = saved_row(edit->after, arena);
    const mc_pg_table *table = table_for(pg, edit->after ? after : before, error);
    if (!table)
        return false;
    g_auto(statement) s = statement_new();
    if (before && after) {
        build_update(&s, table, before, after);
    } else if (after) {
        build_insert(&s, table, after);
    } else {
        g_string_printf(s.sql, "DELETE FROM ONLY %s", table->quoted);
        add_where(&s, table, before);
    }
    g_autoptr(PGresult) result = mc_pg_query(pg, s.sql->str, s.values, error);
    return result && (strcmp(PQcmdTuples(result), "1") == 0 ||
                      mc_fail(error, MC_ERROR_CONFLICT, "it has just been changed"));
}

/* A row that refers to another goes before it, and comes back after it. */
static int turn_of(const mc_edit *edit)
{
    bool copy = mc_edit_subject(edit)->state != MC_STATE_LIVE;
    return !edit->after ? !copy : 2 + copy;
}

/* Switches off the freeze, and the triggers of the tables to be edited: those are the database's
 * own code, and could copy the text or rewrite times. Appends what switches them on again. */
static bool lift_triggers(mc_pg *pg, const mc_edit *edits, size_t count, GString *restore,
                          GError **error)
{
    g_autoptr(GHashTable) edited = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < count; i++) {
        const mc_pg_table *table = mc_pg_table_named(pg, mc_edit_subject(&edits[i])->container);
        if (table)
            g_hash_table_add(edited, table->quoted);
    }
    g_autoptr(PGresult) triggers =
        mc_pg_query(pg,
                    "SELECT format('%I.%I', nspname, relname), quote_ident(tgname),"
                    " CASE tgenabled WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' ELSE '' END "
                    "FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid"
                    " JOIN pg_namespace n ON n.oid = relnamespace "
                    "WHERE NOT tgisinternal AND tgenabled <> 'D' AND relkind = 'r' ORDER BY 1, 2",
                    NULL, error);
    for (int i = 0; triggers && i < PQntuples(triggers); i++) {
        const char *table = PQgetvalue(triggers, i, 0), *name = PQgetvalue(triggers, i, 1);
        if (!g_str_has_prefix(name, MC_PG_FREEZE) && !g_hash_table_contains(edited, table))
            continue;
        if (!mc_pg_exec(pg, error, "ALTER TABLE %s DISABLE TRIGGER %s", table, name))
            return mc_fail_in(error, "cannot switch off trigger %s for the repair", name);
        g_string_append_printf(restore, "; ALTER TABLE %s ENABLE %s TRIGGER %s", table,
                               PQgetvalue(triggers, i, 2), name);
    }
    return triggers;
}

static int64_t rows_written(mc_pg *pg, GError **error)
{
    return mc_pg_number(pg,
                        "SET search_path = pg_catalog; SELECT sum(n_tup_ins + n_tup_upd + "
                        "n_tup_del) FROM pg_stat_xact_user_tables",
                        error);
}

/* Those counts are how we see a cascade. */
static bool check_counting(mc_pg *pg, GError **error)
{
    int64_t on = mc_pg_number(pg, "SELECT current_setting('track_counts')::bool::int", error);
    return on > 0 || (on == 0 && mc_fail(error, MC_ERROR_UNSUPPORTED,
                                         "track_counts is off, so a foreign key could remove rows "
                                         "unseen; turn it on for this role"));
}

bool mc_pg_can_apply(const mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    g_autoptr(mc_pg) pg = mc_pg_open(store, NULL, error);
    g_autoptr(mc_arena) arena = mc_arena_new();
    for (size_t i = 0; pg && i < count; i++, mc_arena_reset(arena)) {
        const mc_record *record = edits[i].after ? edits[i].after : edits[i].before;
        if (!table_for(pg, saved_row(record, arena), error))
            return mc_fail_in(error, "record %s", MC_RECORD_REF(record));
    }
    return pg && check_counting(pg, error);
}

bool mc_pg_apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    enum { TURNS = 4 };
    g_autoptr(mc_pg) pg = mc_pg_open(store, "BEGIN READ WRITE", error);
    g_autoptr(GString) restore = g_string_new("SET CONSTRAINTS ALL IMMEDIATE");
    if (!pg || !lift_triggers(pg, edits, count, restore, error) ||
        !mc_pg_exec(pg, error, OWN_SEARCH_PATH))
        return false;
    for (int turn = 0; turn < TURNS; turn++) {
        for (const mc_edit *edit = edits; edit < edits + count; edit++) {
            if (turn_of(edit) == turn && !edit_row(pg, edit, error))
                return mc_fail_in(error, "record %s", MC_RECORD_REF(mc_edit_subject(edit)));
        }
    }
    int64_t written = mc_pg_exec(pg, error, "%s", restore->str) ? rows_written(pg, error) : -1;
    if (written > (int64_t)count)
        return mc_fail(error, MC_ERROR_CONFLICT,
                       "a foreign key would change %" G_GINT64_FORMAT
                       " more rows, which could not be put "
                       "back; name the records that refer to these as well",
                       written - (int64_t)count);
    return written >= 0 && mc_fault_point("commit to the server", error) &&
           mc_pg_exec(pg, error, "COMMIT");
}

/* The server spells JSON and numbers its own way, and the row must read back as it was planned. */
static bool respell(mc_pg *pg, const mc_pg_column *column, mc_value *value, mc_arena *arena,
                    GError **error)
{
    g_auto(statement) s = statement_new();
    g_string_printf(s.sql, "SELECT format('%%s', $%u::%s)", add_value(&s, value), column->type);
    g_autoptr(PGresult) result = mc_pg_query(pg, s.sql->str, s.values, error);
    if (result)
        value->text = mc_arena_copy(arena, mc_str_of(PQgetvalue(result, 0, 0)));
    return result;
}

bool mc_pg_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                  GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GString) reworded = g_string_new(NULL), numbers = g_string_new(NULL);
    if (mc_str_equal(text, record->text))
        mc_str_append(reworded, record->native);
    else if (!mc_layout_reword(record, text, MC_STR_NONE, reworded, error))
        return false;
    const mc_value *before = saved_row(record, arena);
    const mc_value *after = saved_row(&(mc_record){.native = mc_str_of_string(reworded)}, arena);
    g_autoptr(mc_pg) pg = mc_pg_open(record->store, NULL, error);
    const mc_pg_table *table = pg ? table_for(pg, after, error) : NULL;
    if (!table)
        return false;
    mc_vector_append_json(numbers, vector);
    for (const mc_pg_column *column = first_column(table); column < columns_end(table); column++) {
        mc_value *value = (mc_value *)mc_value_get(after, column->name);
        if (value->type != MC_VALUE_STRING)
            continue;
        if (vector.len && record->vector.len &&
            mc_str_equal(mc_fields_vector(value, arena), record->vector))
            value->text = mc_str_of_string(numbers);
        if (!same_cell(value, mc_value_get(before, column->name)) &&
            !respell(pg, column, value, arena, error))
            return false;
    }
    mc_rows_append(native, after->name, after);
    return true;
}

/* A plain VACUUM leaves the bytes of dead rows. The planner's statistics quote values too. */
bool mc_pg_reindex(mc_store *store, GError **error)
{
    g_autoptr(mc_pg) pg = mc_pg_open(store, NULL, error);
    if (!pg || !mc_pg_exec(pg, error, OWN_SEARCH_PATH))
        return false;
    pg->patient = true;
    for (guint i = 0; i < pg->tables->len; i++) {
        const mc_pg_table *table = pg->tables->pdata[i];
        if (!mc_fault_point("rewrite a table", error) ||
            !mc_pg_exec(pg, error, table->partitioned ? "ANALYZE %s" : "VACUUM (FULL, ANALYZE) %s",
                        table->quoted))
            return mc_fail_in(error, "%s", table->name);
        /* For a table that is not ours to rewrite, the server only warns. */
        if (pg->warning)
            return mc_fail(error, MC_ERROR_FAILED, "%s", pg->warning);
    }
    return mc_pg_exec(pg, error,
                      "VACUUM FULL pg_catalog.pg_statistic, pg_catalog.pg_statistic_ext_data");
}
#endif
