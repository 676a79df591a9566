/* Our own module under the name vec0, so that such a table is read and edited like any other. It
 * has the columns and no search. */
#include "format/sqlite/state.h"
#include "format/sqlite/vec0.h"

typedef struct {
    sqlite3_vtab base;
    mc_vec0 *table;
} virtual_table;

typedef enum { ALL_ROWS, BY_ROWID, BY_TEXT_KEY, SEARCHES } search;

typedef struct {
    sqlite3_vtab_cursor base;
    mc_vec0 *table;
    sqlite3_stmt *rows;
    mc_vec0_slot slot;
    bool at_end;
    int64_t passed_over; /* rows whose slot is damaged */
} cursor;

static int connect_table(sqlite3 *db, void *sqlite, int count, const char *const *arguments,
                         sqlite3_vtab **out, char **message)
{
    enum { TABLE_NAME = 2, DECLARED = 3 };
    mc_vec0 *table =
        mc_vec0_new(sqlite, arguments[TABLE_NAME], arguments + DECLARED, count - DECLARED);
    if (!table) {
        *message = sqlite3_mprintf("an unknown kind of vec0 table");
        return SQLITE_ERROR;
    }
    g_autoptr(GString) sql = g_string_new("CREATE TABLE x");
    for (int i = 0; i < table->count; i++)
        g_string_append_printf(sql, "%c\"%s\" %s", i ? ',' : '(', table->columns[i].name,
                               table->columns[i].type);
    int status = sqlite3_declare_vtab(db, g_string_append_c(sql, ')')->str);
    if (status != SQLITE_OK) {
        mc_vec0_free(table);
        return status;
    }
    table->sqlite->state->vec0 = g_slist_prepend(table->sqlite->state->vec0, table);
    *out = g_memdup2(&(virtual_table){.table = table}, sizeof(virtual_table));
    return SQLITE_OK;
}

/* With xConnect in its place, "vec0" would itself be a table. */
static int refuse_new_table(sqlite3 *db G_GNUC_UNUSED, void *sqlite G_GNUC_UNUSED,
                            int count G_GNUC_UNUSED, const char *const *arguments G_GNUC_UNUSED,
                            sqlite3_vtab **out G_GNUC_UNUSED, char **message G_GNUC_UNUSED)
{
    return SQLITE_ERROR;
}

static int disconnect_table(sqlite3_vtab *vtab)
{
    mc_vec0 *table = ((virtual_table *)vtab)->table;
    table->sqlite->state->vec0 = g_slist_remove(table->sqlite->state->vec0, table);
    mc_vec0_free(table);
    g_free(vtab);
    return SQLITE_OK;
}

static int choose_search(sqlite3_vtab *vtab, sqlite3_index_info *info)
{
    info->estimatedCost = 1e9;
    for (int i = 0; i < info->nConstraint; i++) {
        const struct sqlite3_index_constraint *term = &info->aConstraint[i];
        if (!term->usable || term->op != SQLITE_INDEX_CONSTRAINT_EQ || term->iColumn > 0)
            continue;
        bool by_text = term->iColumn == 0 && ((virtual_table *)vtab)->table->key_is_text;
        info->idxNum = by_text ? BY_TEXT_KEY : BY_ROWID;
        info->aConstraintUsage[i].argvIndex = 1;
        info->estimatedCost = 1;
        break;
    }
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *vtab, sqlite3_vtab_cursor **out)
{
    *out = g_memdup2(&(cursor){.table = ((virtual_table *)vtab)->table}, sizeof(cursor));
    return SQLITE_OK;
}

/* Opening a blob walks all its pages, so they stay open where nothing can change them. */
static int close_cursor(sqlite3_vtab_cursor *base)
{
    cursor *c = (cursor *)base;
    if (!sqlite3_db_readonly(c->table->sqlite->db, "main"))
        mc_vec0_rest(c->table);
    sqlite3_finalize(c->rows);
    g_free(c);
    return SQLITE_OK;
}

/* A damaged slot costs only its row, and is reported after the last. */
static int next_row(sqlite3_vtab_cursor *base)
{
    cursor *c = (cursor *)base;
    int status;
    while ((status = sqlite3_step(c->rows)) == SQLITE_ROW) {
        c->slot = (mc_vec0_slot){sqlite3_column_int64(c->rows, 0), sqlite3_column_int64(c->rows, 1),
                                 sqlite3_column_int64(c->rows, 2)};
        if ((status = mc_vec0_check(c->table, &c->slot)) != SQLITE_CORRUPT)
            return status;
        c->passed_over++;
    }
    c->at_end = true;
    if (status != SQLITE_DONE || !c->passed_over)
        return status == SQLITE_DONE ? SQLITE_OK : status;
    base->pVtab->zErrMsg = sqlite3_mprintf("rows of %s that have lost their slots: %lld",
                                           c->table->name, (long long)c->passed_over);
    return SQLITE_CORRUPT;
}

static int first_row(sqlite3_vtab_cursor *base, int by, const char *unused G_GNUC_UNUSED, int count,
                     sqlite3_value **values)
{
    static const char *const clauses[SEARCHES] = {[ALL_ROWS] = "ORDER BY chunk_id, chunk_offset",
                                                  [BY_ROWID] = "WHERE rowid = ?",
                                                  [BY_TEXT_KEY] = "WHERE id = ?"};
    cursor *c = (cursor *)base;
    sqlite3_finalize(c->rows);
    *c = (cursor){.base = *base, .table = c->table};
    c->rows = mc_sqlite_prepare(
        c->table->sqlite, NULL, "SELECT rowid, chunk_id, chunk_offset, %s FROM \"%w_rowids\" %s",
        c->table->key_is_text ? "id" : "rowid", c->table->name, clauses[by]);
    if (c->rows && count)
        sqlite3_bind_value(c->rows, 1, values[0]);
    return c->rows ? next_row(base) : SQLITE_CORRUPT;
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    return ((cursor *)base)->at_end;
}

static int give_cell(sqlite3_vtab_cursor *base, sqlite3_context *call, int column)
{
    enum { KEY = 3 };
    cursor *c = (cursor *)base;
    if (column)
        return mc_vec0_get(c->table, &c->slot, &c->table->columns[column], call);
    sqlite3_result_value(call, sqlite3_column_value(c->rows, KEY));
    return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    *rowid = ((cursor *)base)->slot.rowid;
    return SQLITE_OK;
}

/* `values` are the old rowid or null, and unless the row goes, the new one and the cells. */
static int change_row(sqlite3_vtab *vtab, int count, sqlite3_value **values, sqlite3_int64 *rowid)
{
    mc_vec0 *table = ((virtual_table *)vtab)->table;
    int status = SQLITE_OK;
    if (sqlite3_value_type(values[0]) != SQLITE_NULL)
        status = mc_vec0_remove(table, sqlite3_value_int64(values[0]));
    if (status == SQLITE_OK && count > 1)
        status = mc_vec0_insert(table, values[1], values + 2);
    *rowid = 0;
    if (status != SQLITE_MISMATCH)
        return status;
    vtab->zErrMsg = sqlite3_mprintf("a value does not suit its column of %s", table->name);
    return SQLITE_CONSTRAINT;
}

void mc_vec0_add_module(mc_sqlite *sqlite)
{
    static const sqlite3_module module = {.xCreate = refuse_new_table,
                                          .xConnect = connect_table,
                                          .xBestIndex = choose_search,
                                          .xDisconnect = disconnect_table,
                                          .xDestroy = disconnect_table,
                                          .xOpen = open_cursor,
                                          .xClose = close_cursor,
                                          .xFilter = first_row,
                                          .xNext = next_row,
                                          .xEof = is_at_end,
                                          .xColumn = give_cell,
                                          .xRowid = give_rowid,
                                          .xUpdate = change_row};
    sqlite3_create_module(sqlite->db, "vec0", &module, sqlite);
}

mc_vec0 *mc_vec0_of(mc_sqlite *sqlite, const char *name)
{
    /* A change of the schema disconnects it, and this connects it again. */
    sqlite3_finalize(mc_sqlite_prepare(sqlite, NULL, "SELECT 1 FROM \"%w\"", name));
    for (const GSList *each = sqlite->state->vec0; each; each = each->next) {
        if (strcmp(((const mc_vec0 *)each->data)->name, name) == 0)
            return each->data;
    }
    return NULL;
}
