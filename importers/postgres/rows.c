/* The rows of a table: all of them by COPY, or a few by a query. */
#include "modules.h"
#ifdef MC_HAVE_libpq
#include "base/error.h"
#include "base/limits.h"
#include "format/sqldump/token.h"
#include "importers/postgres/postgres.h"
#include "os/big_arena.h"

enum { MOST_IN_MEMORY = 64 * MC_MIB };

/* A connection runs one statement at a time. So for a query from within a COPY, the rest of its
 * lines are taken in first. */
typedef struct mc_pg_copy {
    mc_big_arena *taken_in;
    GArray *lines; /* of mc_str, there */
    GError *failure;
} copy;

static void copy_clear(copy *c)
{
    g_clear_pointer(&c->taken_in, mc_big_arena_free);
    g_clear_pointer(&c->lines, g_array_unref);
    g_clear_error(&c->failure);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(copy, copy_clear)

static void take_in_rest(mc_pg *pg)
{
    copy *c = g_steal_pointer(&pg->copy);
    c->taken_in = mc_big_arena_new(MOST_IN_MEMORY);
    c->lines = g_array_new(FALSE, FALSE, sizeof(mc_str));
    size_t len;
    for (char *line; (line = mc_pg_copy_line(pg, &len, &c->failure)); PQfreemem(line))
        g_array_append_vals(
            c->lines, &(mc_str){memcpy(mc_big_arena_take(c->taken_in, len), line, len), len}, 1);
}

typedef struct {
    mc_pg *pg;
    const mc_table *table;
    const mc_row_query *query;
    const GPtrArray *columns;
    GString *scratch;
    bool stopped; /* by the query's own `take` */
} scanning;

/* `escaped` as in a COPY. */
static mc_value *take_cell(const scanning *s, const mc_column *column, mc_str text, bool escaped)
{
    mc_arena *arena = s->query->arena;
    bool is_bytes = column->kind == MC_COLUMN_BYTES && !column->is_array;
    if (!is_bytes && (!escaped || !memchr(text.ptr, '\\', text.len)))
        return mc_value_new_string(arena, text);
    if (!text.ptr || mc_str_is(text, "\\N"))
        return mc_value_new(arena, MC_VALUE_NULL);
    g_string_truncate(s->scratch, 0);
    if (is_bytes)
        mc_sql_unhex(s->scratch, mc_str_skip(text, strlen("\\x") + escaped));
    else
        mc_sql_unescape(s->scratch, text);
    mc_value *value =
        mc_value_new_string(arena, mc_arena_copy(arena, mc_str_of_string(s->scratch)));
    value->type = is_bytes ? MC_VALUE_BYTES : MC_VALUE_STRING;
    return value;
}

static mc_row blank_row(const scanning *s)
{
    mc_arena_reset(s->query->arena);
    return (mc_row){s->table, mc_value_new(s->query->arena, MC_VALUE_OBJECT), -1, 0};
}

static bool give(scanning *s, const mc_row *row, GError **error)
{
    s->stopped = !s->query->take(row, s->query->data, error);
    return !s->stopped;
}

static bool take_line(scanning *s, mc_str line, GError **error)
{
    mc_row row = blank_row(s);
    line.len--;
    for (guint i = 0; i < s->columns->len; i++) {
        const mc_column *column = s->columns->pdata[i];
        const char *tab = memchr(line.ptr, '\t', line.len);
        mc_str text = tab ? mc_str_between(line.ptr, tab) : line;
        mc_value_add(row.cells, column->name, take_cell(s, column, text, true));
        line = mc_str_skip(line, text.len + 1);
    }
    return give(s, &row, error);
}

static GString *selection(const scanning *s)
{
    GString *sql = g_string_new("SELECT ");
    for (guint i = 0; i < s->columns->len; i++)
        mc_pg_append_name(g_string_append(sql, i ? ", " : ""),
                          ((const mc_column *)s->columns->pdata[i])->name);
    g_string_append_printf(sql, " FROM ONLY %s", mc_pg_names(s->table)->name);
    return sql;
}

/* TRUNCATE, REFRESH and some forms of ALTER TABLE give a table a new file, which looks empty to a
 * transaction that began before them. The catalogue, as we see it, still names the old file. */
static bool check_same_file(const scanning *s, GError **error)
{
    g_autoptr(GPtrArray) name = g_ptr_array_new();
    g_ptr_array_add(name, (void *)mc_pg_names(s->table)->name);
    g_autoptr(PGresult) same = mc_pg_query(
        s->pg,
        "SELECT FROM pg_class WHERE oid = $1::regclass AND relfilenode = pg_relation_filenode(oid)",
        name, error);
    return same && (PQntuples(same) || mc_fail(error, MC_ERROR_CONFLICT,
                                               "it was rewritten while it was read; try again"));
}

static bool copy_rows(scanning *s, GError **error)
{
    g_autoptr(GString) sql = selection(s);
    if (!mc_pg_exec(s->pg, error, "COPY (%s) TO STDOUT", sql->str))
        return false;
    g_auto(copy) c = {0};
    s->pg->copy = &c;
    size_t len;
    for (char *line; !s->stopped && !c.lines && (line = mc_pg_copy_line(s->pg, &len, &c.failure));
         PQfreemem(line))
        take_line(s, (mc_str){line, len}, error);
    /* Nothing can follow a COPY that is left unfinished. */
    s->pg->base.lost |= s->stopped && !c.lines;
    s->pg->copy = NULL;
    for (guint i = 0; !s->stopped && c.lines && i < c.lines->len; i++)
        take_line(s, g_array_index(c.lines, mc_str, i), error);
    if (s->stopped || !c.failure)
        return !s->stopped && check_same_file(s, error);
    g_propagate_error(error, g_steal_pointer(&c.failure));
    return false;
}

static bool find_rows(scanning *s, GError **error)
{
    g_autoptr(GString) sql = selection(s);
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
    mc_value_each (cell, s->query->equal) {
        mc_pg_append_name(g_string_append(sql, values->len ? " AND " : " WHERE "), cell->name);
        g_string_append_printf(sql, " = $%u", mc_pg_add_parameter(values, cell));
    }
    g_autoptr(PGresult) found = mc_pg_query(s->pg, sql->str, values, error);
    for (int i = 0; found && i < PQntuples(found); i++) {
        mc_row row = blank_row(s);
        for (int k = 0; k < (int)s->columns->len; k++) {
            const mc_column *column = s->columns->pdata[k];
            mc_str text =
                PQgetisnull(found, i, k) ? MC_STR_NONE : mc_str_of(PQgetvalue(found, i, k));
            mc_value_add(row.cells, column->name, take_cell(s, column, text, false));
        }
        if (!give(s, &row, error))
            return false;
    }
    return found;
}

bool mc_pg_rows(mc_database *database, const mc_table *table, const mc_row_query *query,
                GError **error)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    scanning s = {.pg = (mc_pg *)database,
                  .table = table,
                  .query = query,
                  .columns = query->columns ?: table->columns,
                  .scratch = scratch};
    if (s.pg->copy)
        take_in_rest(s.pg);
    GError *failure = NULL;
    if (query->equal ? find_rows(&s, &failure) : copy_rows(&s, &failure))
        return true;
    if (!s.stopped) {
        /* A table that is barred to us costs that table; a lost connection costs the store. */
        mc_fail_in(&failure, "%s", table->name.ptr);
        database->lost |= failure->code == MC_ERROR_IO ||
                          (database->reader && !mc_pg_exec(s.pg, NULL, "ROLLBACK TO before"));
    }
    if (failure)
        g_propagate_error(error, failure);
    return false;
}

#endif
