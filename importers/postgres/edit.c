#include "modules.h"
#ifdef MC_HAVE_libpq
#include "base/fault.h"
#include "importers/postgres/postgres.h"
#include "store/table/cells.h"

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

static GString *append_column(statement *s, const char *before, const mc_column *column)
{
    return mc_pg_append_name(g_string_append(s->sql, before), column->name);
}

/* One row with just these values. They are compared as text, since not every type has an "=". */
static void add_where(statement *s, const mc_table *table, const mc_value *row)
{
    g_string_append_printf(s->sql, " WHERE ctid = (SELECT ctid FROM ONLY %s WHERE true",
                           mc_pg_names(table)->name);
    for (guint i = 0; i < table->columns->len; i++) {
        const mc_column *column = table->columns->pdata[i];
        const mc_value *value = mc_cell_of(row, column);
        append_column(s, " AND ", column);
        if (mc_value_is(value, MC_VALUE_NULL)) {
            g_string_append(s->sql, " IS NOT DISTINCT FROM NULL");
            continue;
        }
        if (!g_ptr_array_find(table->key, column, NULL))
            g_string_append_c(
                append_column(s, " IS DISTINCT FROM NULL AND pg_catalog.format('%s', ", column),
                ')');
        g_string_append_printf(s->sql, " = $%u", mc_pg_add_parameter(s->values, value));
    }
    g_string_append(s->sql, " LIMIT 1)");
}

static void add_insert(statement *s, const mc_table *table, const mc_value *row)
{
    g_autoptr(GString) values = g_string_new(NULL);
    g_string_append_printf(s->sql, "INSERT INTO %s (", mc_pg_names(table)->name);
    mc_value_each (cell, row) {
        const char *comma = values->len ? ", " : "";
        mc_pg_append_name(g_string_append(s->sql, comma), cell->name);
        g_string_append_printf(values, "%s$%u", comma, mc_pg_add_parameter(s->values, cell));
    }
    g_string_append_printf(s->sql, ") OVERRIDING SYSTEM VALUE VALUES (%s)", values->str);
}

static void add_update(statement *s, const mc_row_change *change)
{
    const char *comma = "";
    g_string_append_printf(s->sql, "UPDATE ONLY %s SET ", mc_pg_names(change->table)->name);
    mc_value_each (cell, change->after) {
        if (mc_value_same(cell, mc_value_find(change->before, cell->name)))
            continue;
        mc_pg_append_name(g_string_append(s->sql, comma), cell->name);
        g_string_append_printf(s->sql, " = $%u", mc_pg_add_parameter(s->values, cell));
        comma = ", ";
    }
}

static void add_change(statement *s, const mc_row_change *change)
{
    if (!change->before)
        add_insert(s, change->table, change->after);
    else if (change->after)
        add_update(s, change);
    else
        g_string_append_printf(s->sql, "DELETE FROM ONLY %s", mc_pg_names(change->table)->name);
    if (change->before)
        add_where(s, change->table, change->before);
}

static bool has_changed(GError **error)
{
    return mc_fail(error, MC_ERROR_CONFLICT, "it has just been changed");
}

static bool change_row(mc_pg *pg, const mc_row_change *change, GError **error)
{
    g_auto(statement) s = statement_new();
    add_change(&s, change);
    g_autoptr(PGresult) result = mc_pg_query(pg, s.sql->str, s.values, error);
    return result && (strcmp(PQcmdTuples(result), "1") == 0 || has_changed(error));
}

/* Foreign keys are checked at the end of a statement, so rows that refer to each other share one.
 */
static bool change_together(mc_pg *pg, const mc_row_change *changes, size_t count, GError **error)
{
    g_auto(statement) s = statement_new();
    for (size_t i = 0; i < count; i++) {
        g_string_append_printf(s.sql, "%s c%zu AS (", i ? "," : "WITH", i);
        add_change(&s, &changes[i]);
        g_string_append(s.sql, " RETURNING 1)");
    }
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(s.sql, "%s SELECT FROM c%zu", i ? " UNION ALL" : "", i);
    g_autoptr(PGresult) result = mc_pg_query(pg, s.sql->str, s.values, error);
    return result && ((size_t)PQntuples(result) == count || has_changed(error));
}

/* Switches off the freeze, and the triggers of the tables to be edited: those are the database's
 * own code, and could copy the text or rewrite times. Appends what switches them on again. */
static bool lift_triggers(mc_pg *pg, const mc_row_change *changes, size_t count, GString *restore,
                          GError **error)
{
    g_autoptr(GHashTable) edited = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < count; i++)
        g_hash_table_add(edited, (void *)mc_pg_names(changes[i].table)->name);
    g_autoptr(PGresult) triggers =
        mc_pg_query(pg,
                    "SELECT format('%I.%I', nspname, relname), quote_ident(tgname),"
                    " CASE tgenabled WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' ELSE '' END "
                    "FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid"
                    " JOIN pg_namespace n ON n.oid = relnamespace "
                    "WHERE NOT tgisinternal AND tgenabled <> 'D' AND (relkind = 'r' OR"
                    " (relkind = 'p' AND tgname = '" MC_PG_FREEZE "')) ORDER BY 1, 2",
                    NULL, error);
    for (int i = 0; triggers && i < PQntuples(triggers); i++) {
        const char *table = PQgetvalue(triggers, i, 0), *name = PQgetvalue(triggers, i, 1);
        if (!g_str_has_prefix(name, MC_PG_FREEZE) && !g_hash_table_contains(edited, table))
            continue;
        if (!mc_pg_exec(pg, error, "ALTER TABLE ONLY %s DISABLE TRIGGER %s", table, name))
            return mc_fail_in(error, "cannot switch off trigger %s for the repair", name);
        g_string_append_printf(restore, "; ALTER TABLE ONLY %s ENABLE %s TRIGGER %s", table,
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

bool mc_pg_can_change(mc_database *database, const mc_row_change *change, GError **error)
{
    mc_pg *pg = (mc_pg *)database;
    const mc_table *table = change->table;
    if (table->kind == MC_TABLE_VIEW)
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "%s is a materialised view: repair its source, then REFRESH it",
                       table->name.ptr);
    if (change->before && change->before->count != table->columns->len)
        return mc_fail(error, MC_ERROR_CONFLICT, "the table %s has other columns now",
                       table->name.ptr);
    return pg->counts = pg->counts || check_counting(pg, error);
}

bool mc_pg_change(mc_database *database, const mc_row_change *changes, size_t count, size_t circle,
                  GError **error)
{
    mc_pg *pg = (mc_pg *)database;
    g_autoptr(GString) restore = g_string_new("SET CONSTRAINTS ALL IMMEDIATE");
    if (!lift_triggers(pg, changes, count, restore, error) ||
        !mc_pg_exec(pg, error, MC_PG_OWN_SEARCH_PATH))
        return false;
    for (size_t i = 0; i < count - circle; i++) {
        if (!change_row(pg, &changes[i], error))
            return mc_fail_in(error, "record %s", MC_RECORD_REF(changes[i].record));
    }
    if (circle && !change_together(pg, changes + count - circle, circle, error))
        return false;
    int64_t written = mc_pg_exec(pg, error, "%s", restore->str) ? rows_written(pg, error) : -1;
    if (written > (int64_t)count)
        return mc_fail(error, MC_ERROR_CONFLICT,
                       "a foreign key would change %" G_GINT64_FORMAT
                       " rows more than were planned, which could not be put back",
                       written - (int64_t)count);
    return written >= 0 && mc_fault_point("commit to the server", error) &&
           mc_pg_exec(pg, error, "COMMIT");
}
#endif
