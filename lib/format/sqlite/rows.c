#include "format/sqlite/rows.h"
#include "format/rows.h"

/* A saved row, and the table that it belongs to. */
typedef struct {
    mc_sqlite *sqlite;
    const mc_sqlite_table *table;
    const mc_value *row;
    int64_t rowid; /* the hint, or -1 */
    bool leads;    /* it is the record's own row, and not one that goes with it */
} saved_row;

static bool is_key(const saved_row *saved, const mc_value *cell)
{
    /* Rows of a full-text table are saved with their rowid, which there is stable. */
    if (saved->table->rowid && mc_str_is(cell->name, saved->table->rowid))
        return true;
    for (guint i = 0; i < saved->table->key->len; i++) {
        if (mc_str_is(cell->name, saved->table->key->pdata[i]))
            return true;
    }
    return false;
}

/* SQLite lets most primary keys be NULL, and then they tell no row from another. */
static bool has_key(const saved_row *saved)
{
    bool found = false;
    mc_value_each (cell, saved->row) {
        if (is_key(saved, cell) && cell->type == MC_VALUE_NULL)
            return false;
        found |= is_key(saved, cell);
    }
    return found;
}

static GString *begin_sql(const saved_row *saved, const char *verb)
{
    GString *sql = g_string_new(verb);
    mc_sqlite_append_name(sql, mc_str_of(saved->table->name));
    return sql;
}

/* `("a","b") IS (?1,?2)`, for the key or for every cell. A chain of ANDs could have only 1,000. */
static void append_pairs(GString *sql, const saved_row *saved, bool key_only, const char *between,
                         const char *after_value)
{
    g_autoptr(GString) values = g_string_new(NULL);
    int index = 0;
    mc_value_each (cell, saved->row) {
        index++;
        if (key_only && !is_key(saved, cell))
            continue;
        mc_sqlite_append_name(g_string_append_c(sql, values->len ? ',' : '('), cell->name);
        g_string_append_printf(values, "%s?%d%s", values->len ? "," : "", index, after_value);
    }
    g_string_append_printf(sql, ") %s (%s)", between, values->str);
}

/* A column's own collation may take two texts for one, or be known only to the application. */
static void append_sameness(GString *sql, const saved_row *saved)
{
    append_pairs(sql, saved, false, "IS", " COLLATE BINARY");
}

/* The cells are ?1 and so on; `rowid` follows them. */
static sqlite3_stmt *bound(const saved_row *saved, const GString *sql, int64_t rowid,
                           GError **error)
{
    sqlite3_stmt *statement = mc_sqlite_cached(saved->sqlite, sql->str, error);
    if (!statement)
        return NULL;
    int index = 0;
    mc_value_each (cell, saved->row)
        mc_sqlite_bind(statement, ++index, cell);
    sqlite3_bind_int64(statement, index + 1, rowid);
    return statement;
}

static bool run(const saved_row *saved, const GString *sql, int64_t rowid, GError **error)
{
    sqlite3_stmt *statement = bound(saved, sql, rowid, error);
    return statement && mc_sqlite_run(saved->sqlite, statement, error);
}

typedef enum { ROW_FAILED, ROW_ABSENT, ROW_DIFFERENT, ROW_SAME } presence;

typedef enum { BY_KEY, BY_ROWID, BY_VALUES } search;

static void append_condition(GString *sql, const saved_row *saved, search by)
{
    g_string_append(sql, " WHERE ");
    if (by == BY_ROWID) {
        g_string_append_printf(sql, "%s = ?%u", saved->table->rowid, saved->row->count + 1);
        return;
    }
    /* The key's index serves only a comparison in the key's own collation. */
    bool keyed = by == BY_KEY || has_key(saved);
    if (keyed)
        append_pairs(sql, saved, true, "=", "");
    if (by == BY_VALUES)
        append_sameness(g_string_append(sql, keyed ? " AND " : ""), saved);
}

static presence look(saved_row *saved, search by, GError **error)
{
    g_autoptr(GString) sql = g_string_new("SELECT ");
    append_sameness(sql, saved);
    g_string_append_printf(sql, ", %s FROM ", saved->table->rowid ? saved->table->rowid : "-1");
    mc_sqlite_append_name(sql, mc_str_of(saved->table->name));
    append_condition(sql, saved, by);
    sqlite3_stmt *statement = bound(saved, sql, saved->rowid, error);
    if (!statement)
        return ROW_FAILED;
    int status = sqlite3_step(statement);
    presence found = ROW_ABSENT;
    if (status == SQLITE_ROW) {
        found = sqlite3_column_int(statement, 0) ? ROW_SAME : ROW_DIFFERENT;
        saved->rowid = sqlite3_column_int64(statement, 1);
    } else if (status != SQLITE_DONE) {
        found = ROW_FAILED;
        mc_sqlite_fail(saved->sqlite, error);
    }
    sqlite3_reset(statement);
    return found;
}

static bool has_hint(const saved_row *saved)
{
    return saved->rowid >= 0 && saved->table->rowid;
}

/* Leaves the rowid of what it finds in `saved`. */
static presence find(saved_row *saved, GError **error)
{
    if (has_key(saved))
        return look(saved, BY_KEY, error);
    presence hinted = has_hint(saved) ? look(saved, BY_ROWID, error) : ROW_ABSENT;
    return hinted == ROW_SAME || hinted == ROW_FAILED ? hinted : look(saved, BY_VALUES, error);
}

static bool fail_changed(const saved_row *saved, GError **error)
{
    return mc_fail(error, MC_ERROR_CONFLICT, "%s: a different row of %s now has the same key",
                   saved->sqlite->path, saved->table->name);
}

static search how_found(const saved_row *saved)
{
    return saved->table->rowid ? BY_ROWID : BY_KEY;
}

static GString *insertion(const saved_row *saved, bool with_rowid)
{
    /* The table's own ON CONFLICT REPLACE would drop another row in silence. */
    GString *sql = begin_sql(saved, "INSERT OR ABORT INTO ");
    mc_value_each (cell, saved->row)
        mc_sqlite_append_name(g_string_append_c(sql, cell == saved->row->first ? '(' : ','),
                              cell->name);
    if (with_rowid)
        g_string_append_printf(sql, ",%s", saved->table->rowid);
    g_string_append(sql, ") VALUES(?");
    for (uint32_t i = 1; i < saved->row->count + with_rowid; i++)
        g_string_append(sql, ",?");
    return g_string_append_c(sql, ')');
}

/* A check or a generated column may call a function that only the application has. */
static bool can_go_back(const saved_row *saved, GError **error)
{
    if (!saved->table->rowid && !has_key(saved))
        return mc_fail(error, MC_ERROR_UNSUPPORTED, "%s: %s has neither a key nor a rowid",
                       saved->sqlite->path, saved->table->name);
    g_autoptr(GString) sql = insertion(saved, false);
    return mc_sqlite_cached(saved->sqlite, sql->str, error) ||
           mc_fail_in(error, "a row of %s could not be put back", saved->table->name);
}

static bool delete_row(saved_row *saved, GError **error)
{
    presence found = find(saved, error);
    if (found != ROW_SAME)
        return found == ROW_DIFFERENT ? fail_changed(saved, error) : found == ROW_ABSENT;
    if (!can_go_back(saved, error))
        return false;
    g_autoptr(GString) sql = begin_sql(saved, "DELETE FROM ");
    append_condition(sql, saved, how_found(saved));
    return run(saved, sql, saved->rowid, error);
}

static bool insert_row(saved_row *saved, GError **error)
{
    /* In a table without a key, a row that equals the record's own is its twin. */
    presence found = has_key(saved) || !saved->leads ? find(saved, error) : ROW_ABSENT;
    if (found != ROW_ABSENT)
        return found == ROW_DIFFERENT ? fail_changed(saved, error) : found == ROW_SAME;
    bool placed = has_hint(saved) && !saved->table->key_is_rowid &&
                  !mc_value_get(saved->row, saved->table->rowid) &&
                  look(saved, BY_ROWID, NULL) == ROW_ABSENT;
    g_autoptr(GString) sql = insertion(saved, placed);
    return run(saved, sql, saved->rowid, error);
}

/* Only the cells that change are set, as an index or a check on another may call a function that
 * only the application has. */
static bool update_row(saved_row *before, saved_row *after, GError **error)
{
    presence found = find(before, error);
    if (found != ROW_SAME)
        return found != ROW_FAILED && insert_row(after, error);
    g_autoptr(GString) sql = g_string_append(begin_sql(after, "UPDATE OR ABORT "), " SET ");
    int index = 0, changed = 0;
    mc_value_each (cell, after->row) {
        index++;
        if (mc_value_same(cell, mc_value_find(before->row, cell->name)))
            continue;
        mc_sqlite_append_name(g_string_append(sql, changed++ ? "," : ""), cell->name);
        g_string_append_printf(sql, " = ?%d", index);
    }
    append_condition(sql, after, how_found(after));
    return !changed || run(after, sql, before->rowid, error);
}

static bool same_key(const saved_row *a, const saved_row *b)
{
    if (a->table != b->table || has_key(a) != has_key(b))
        return false;
    mc_value_each (cell, a->row) {
        if (is_key(a, cell) && !mc_value_same(cell, mc_value_find(b->row, cell->name)))
            return false;
    }
    return true;
}

bool mc_sqlite_change_row(mc_sqlite *sqlite, const mc_sqlite_row_change *change, GError **error)
{
    saved_row before = {sqlite, change->table, change->before, change->rowid, change->leads};
    saved_row after = {sqlite, change->table, change->after, change->rowid, change->leads};
    if (before.row && after.row && same_key(&before, &after))
        return update_row(&before, &after, error);
    return (!before.row || delete_row(&before, error)) && (!after.row || insert_row(&after, error));
}

/* Of saved_row. */
static GArray *load(mc_sqlite *sqlite, mc_str rows, int64_t rowid, mc_arena *arena, GError **error)
{
    const mc_value *all = mc_rows_parse(rows, arena, error);
    g_autoptr(GArray) loaded = g_array_new(FALSE, FALSE, sizeof(saved_row));
    mc_value_each (row, all) {
        saved_row saved = {sqlite, mc_sqlite_table_named(sqlite, row->name, error), row,
                           loaded->len ? -1 : rowid, !loaded->len};
        if (!saved.table)
            return NULL;
        g_array_append_val(loaded, saved);
    }
    return all ? g_steal_pointer(&loaded) : NULL;
}

bool mc_sqlite_replace_rows(mc_sqlite *sqlite, mc_str before, mc_str after, int64_t rowid,
                            GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GArray) old = load(sqlite, before, rowid, arena, error);
    g_autoptr(GArray) new = old ? load(sqlite, after, rowid, arena, error) : NULL;
    if (!new)
        return false;
    g_autofree saved_row **forerunners = g_new0(saved_row *, new->len + 1);
    for (guint i = old->len; i-- > 0;) {
        saved_row *row = &g_array_index(old, saved_row, i);
        guint j = new->len;
        while (j > 0 &&
               (forerunners[j - 1] || !same_key(row, &g_array_index(new, saved_row, j - 1))))
            j--;
        if (j > 0)
            forerunners[j - 1] = row;
        else if (!delete_row(row, error))
            return false;
    }
    for (guint j = 0; j < new->len; j++) {
        saved_row *row = &g_array_index(new, saved_row, j);
        if (!(forerunners[j] ? update_row(forerunners[j], row, error) : insert_row(row, error)))
            return false;
    }
    return true;
}
