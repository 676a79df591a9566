/* The rows of a table, as they arrive. */
#include "modules.h"
#ifdef MC_HAVE_libmariadb
#include "base/limits.h"
#include "base/progress.h"
#include "format/sqldump/mysql.h"
#include "importers/mariadb/mariadb.h"
#include "os/big_arena.h"

enum { MOST_IN_MEMORY = 64 * MC_MIB };

/* A connection runs one statement at a time. So for a query from within a scan, the rest of its
 * rows are taken in first. */
typedef struct mc_maria_scan {
    mc_maria *db;
    const mc_table *table;
    const mc_row_query *query;
    const GPtrArray *columns;
    MYSQL_RES *result; /* NULL once all its rows have come */
    mc_big_arena *taken_in;
    GArray *cells; /* of mc_str, there */
    GError *failure;
} scan;

static void scan_clear(scan *s)
{
    g_clear_pointer(&s->result, mysql_free_result);
    g_clear_pointer(&s->taken_in, mc_big_arena_free);
    g_clear_pointer(&s->cells, g_array_unref);
    g_clear_error(&s->failure);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(scan, scan_clear)

/* Sets `cells`, which last until the next call. False at the end. */
static bool fetch(scan *s, mc_str *cells)
{
    MYSQL_ROW row = s->result ? mysql_fetch_row(s->result) : NULL;
    const unsigned long *lengths = row ? mysql_fetch_lengths(s->result) : NULL;
    for (guint i = 0; row && i < s->columns->len; i++)
        cells[i] = (mc_str){row[i], row[i] ? lengths[i] : 0};
    if (!row && s->result && mysql_errno(s->db->conn))
        mc_maria_fail(s->db, &s->failure);
    if (!row)
        g_clear_pointer(&s->result, mysql_free_result);
    return row;
}

static void take_in_rest(scan *s)
{
    g_autofree mc_str *cells = g_new(mc_str, s->columns->len);
    s->taken_in = mc_big_arena_new(MOST_IN_MEMORY);
    s->cells = g_array_new(FALSE, FALSE, sizeof(mc_str));
    while (fetch(s, cells)) {
        for (mc_str *cell = cells; cell < cells + s->columns->len; cell++) {
            if (cell->ptr)
                cell->ptr =
                    memcpy(mc_big_arena_take(s->taken_in, cell->len + 1), cell->ptr, cell->len);
        }
        g_array_append_vals(s->cells, cells, s->columns->len);
    }
}

static bool give(const scan *s, const mc_str *cells, GError **error)
{
    mc_arena *arena = s->query->arena;
    mc_arena_reset(arena);
    mc_row row = {s->table, mc_value_new(arena, MC_VALUE_OBJECT), -1, 0};
    for (guint i = 0; i < s->columns->len; i++) {
        const mc_column *column = s->columns->pdata[i];
        mc_value *cell =
            mc_value_new_string(arena, cells[i].ptr ? mc_arena_copy(arena, cells[i]) : MC_STR_NONE);
        mc_mysql_give_type(cell, column);
        mc_value_add(row.cells, column->name, cell);
    }
    return mc_progress_add(0, error) && s->query->take(&row, s->query->data, error);
}

static bool start(scan *s, GError **error)
{
    g_autoptr(GString) sql = g_string_new("SELECT ");
    for (guint i = 0; i < s->columns->len; i++)
        mc_maria_append_column(g_string_append(sql, i ? ", " : ""), s->columns->pdata[i]);
    mc_maria_append_name(g_string_append(sql, s->columns->len ? " FROM " : "1 FROM "),
                         s->table->name);
    for (guint i = 0; i < s->table->key->len; i++)
        mc_maria_append_name(g_string_append(sql, i ? ", " : " ORDER BY "),
                             ((const mc_column *)s->table->key->pdata[i])->name);
    if (s->query->limit && !s->query->equal)
        g_string_append_printf(sql, " LIMIT %" G_GUINT64_FORMAT, s->query->limit);
    if (mysql_query(s->db->conn, sql->str) || !(s->result = mysql_use_result(s->db->conn)))
        return mc_maria_fail(s->db, error);
    return mysql_num_fields(s->result) >= s->columns->len ||
           mc_fail(error, MC_ERROR_CORRUPT, "the server gave other columns than were asked for");
}

bool mc_maria_rows(mc_database *database, const mc_table *table, const mc_row_query *query,
                   GError **error)
{
    mc_maria *db = (mc_maria *)database;
    if (db->scan)
        take_in_rest(g_steal_pointer(&db->scan));
    g_auto(scan) s = {db, table, query, .columns = query->columns ?: table->columns};
    if (!start(&s, error))
        return mc_fail_in(error, "%s", table->name.ptr);
    g_autofree mc_str *cells = g_new(mc_str, s.columns->len + 1);
    bool goes_on = true;
    for (db->scan = &s; goes_on && fetch(&s, cells);)
        goes_on = give(&s, cells, error);
    db->scan = NULL;
    for (guint i = 0; goes_on && s.cells && i < s.cells->len; i += s.columns->len)
        goes_on = give(&s, &g_array_index(s.cells, mc_str, i), error);
    if (!goes_on || !s.failure)
        return goes_on;
    g_propagate_error(error, g_steal_pointer(&s.failure));
    return mc_fail_in(error, "%s", table->name.ptr);
}
#endif
