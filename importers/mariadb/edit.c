/* The server checks a foreign key row by row, and would cascade unseen. So its checks are off for
 * the transaction, and ours come at the end of it, with locks that hold until the commit. */
#include "modules.h"
#ifdef MC_HAVE_libmariadb
#include "base/fault.h"
#include "importers/mariadb/mariadb.h"
#include "store/table/cells.h"

/* A statement and the mc_value of each parameter. */
typedef struct {
    GString *sql;
    GPtrArray *cells;
} statement;

static void statement_clear(statement *s)
{
    g_string_free(s->sql, TRUE);
    g_ptr_array_unref(s->cells);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(statement, statement_clear)

static statement statement_on(const char *verb, const mc_table *table)
{
    return (statement){mc_maria_append_name(g_string_new(verb), table->name), g_ptr_array_new()};
}

static void add_parameter(statement *s, const char *sql, const mc_value *cell)
{
    g_string_append(s->sql, sql);
    g_ptr_array_add(s->cells, (void *)cell);
}

/* One row with just these values. A collation would take other texts for the same. */
static void add_where(statement *s, const mc_table *table, const mc_value *row)
{
    g_string_append(s->sql, " WHERE TRUE");
    for (guint i = 0; i < table->columns->len; i++) {
        const mc_column *column = table->columns->pdata[i];
        const mc_value *cell = mc_cell_of(row, column);
        bool is_text = mc_value_is(cell, MC_VALUE_STRING);
        bool is_bytes = mc_value_is(cell, MC_VALUE_BYTES);
        if (g_ptr_array_find(table->key, column, NULL) || (!is_text && !is_bytes)) {
            mc_maria_append_column(g_string_append(s->sql, " AND "), column);
            add_parameter(s, " <=> ?", cell);
        }
        if (is_text || is_bytes) {
            mc_maria_append_name(
                g_string_append(s->sql, is_text ? " AND CAST(CONVERT(" : " AND CAST(("),
                column->name);
            g_string_append(s->sql, is_text ? " USING utf8mb4)" : ")");
            add_parameter(s, " AS BINARY) = CAST(? AS BINARY)", cell);
        }
    }
    g_string_append(s->sql, " LIMIT 1");
}

static bool change_row(mc_maria *db, const mc_row_change *change, GError **error)
{
    g_auto(statement) s = statement_on(!change->before ? "INSERT INTO "
                                       : change->after ? "UPDATE "
                                                       : "DELETE FROM ",
                                       change->table);
    /* A column that is not set may take the time of the update. */
    mc_value_each (cell, change->after) {
        mc_maria_append_name(g_string_append(s.sql, s.cells->len ? ", " : " SET "), cell->name);
        add_parameter(&s, " = ?", cell);
    }
    if (change->before)
        add_where(&s, change->table, change->before);
    int64_t count = mc_maria_run(db, s.sql->str, s.cells, error);
    return count == 1 ||
           (count >= 0 && mc_fail(error, MC_ERROR_CONFLICT, "it has just been changed"));
}

/* Whether a row of `table` has in `columns` what `cells` has in `of_columns`; -1 on failure. */
static int64_t has_row(mc_maria *db, const mc_table *table, const GPtrArray *columns,
                       const mc_value *cells, const GPtrArray *of_columns, GError **error)
{
    g_auto(statement) s = statement_on("SELECT 1 FROM ", table);
    for (guint i = 0; i < columns->len; i++) {
        mc_maria_append_name(g_string_append(s.sql, i ? " AND " : " WHERE "),
                             ((const mc_column *)columns->pdata[i])->name);
        add_parameter(&s, " = ?", mc_cell_of(cells, of_columns->pdata[i]));
    }
    return mc_maria_run(db, g_string_append(s.sql, " LIMIT 1 LOCK IN SHARE MODE")->str, s.cells,
                        error);
}

/* No row may refer to the value that `cells` has in `columns`, unless another has it. */
static bool check_key(mc_maria *db, const mc_foreign_key *key, const mc_value *cells,
                      const GPtrArray *columns, GError **error)
{
    int64_t children = has_row(db, key->child, key->columns, cells, columns, error);
    if (children <= 0)
        return children == 0;
    int64_t parents = has_row(db, key->parent, key->parent_columns, cells, columns, error);
    return parents > 0 ||
           (parents == 0 && mc_fail(error, MC_ERROR_CONFLICT,
                                    "a row of %s would break its foreign key to %s; try again",
                                    key->child->name.ptr, key->parent->name.ptr));
}

static bool check_keys(mc_maria *db, const mc_row_change *change, GError **error)
{
    const mc_table *table = change->table;
    for (guint i = 0; change->before && i < table->referrers->len; i++) {
        const mc_foreign_key *key = table->referrers->pdata[i];
        if (!check_key(db, key, change->before, key->parent_columns, error))
            return false;
    }
    for (guint i = 0; change->after && i < table->references->len; i++) {
        const mc_foreign_key *key = table->references->pdata[i];
        if (!check_key(db, key, change->after, key->columns, error))
            return false;
    }
    return true;
}

bool mc_maria_can_change(mc_database *database, const mc_row_change *change, GError **error)
{
    const mc_maria_table *facts = mc_maria_facts((mc_maria *)database, change->table);
    const char *name = change->table->name.ptr;
    mc_row_event event = !change->before ? MC_ROW_INSERT
                         : change->after ? MC_ROW_UPDATE
                                         : MC_ROW_DELETE;
    if (!facts->has_transactions)
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "%s has no transactions; give it ENGINE=InnoDB first", name);
    if (facts->keeps_history)
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "%s would keep the row in its history; DROP SYSTEM VERSIONING first", name);
    if (facts->triggers[event])
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "the trigger %s on %s cannot be switched off; drop it for the repair",
                       facts->triggers[event], name);
    if (facts->outside_referrer && !change->after)
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "%s, in another database, has a foreign key to %s", facts->outside_referrer,
                       name);
    return !change->before || change->before->count == change->table->columns->len ||
           mc_fail(error, MC_ERROR_CONFLICT, "the table %s has other columns now", name);
}

bool mc_maria_change(mc_database *database, const mc_row_change *changes, size_t count,
                     size_t circle G_GNUC_UNUSED, GError **error)
{
    mc_maria *db = (mc_maria *)database;
    if (!mc_maria_exec(db, "SET foreign_key_checks = 0", error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!mc_maria_can_change(database, &changes[i], error) ||
            !change_row(db, &changes[i], error))
            return mc_fail_in(error, "record %s", MC_RECORD_REF(changes[i].record));
    }
    for (size_t i = 0; i < count; i++) {
        if (!check_keys(db, &changes[i], error))
            return false;
    }
    return mc_fault_point("commit to the server", error) && mc_maria_exec(db, "COMMIT", error);
}
#endif
