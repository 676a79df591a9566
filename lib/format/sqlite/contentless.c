#include "format/sqlite/contentless.h"

#define TRIAL "memcase_trial"

bool mc_contentless_is_fed_by(mc_sqlite *sqlite, const mc_sqlite_table *index,
                              const mc_sqlite_table *table)
{
    return mc_sqlite_integer(
        sqlite, 0,
        "SELECT 1 FROM sqlite_schema WHERE type = 'trigger' AND instr(sql, %Q) "
        "AND tbl_name = %Q COLLATE NOCASE "
        "AND name NOT GLOB '" MC_FREEZE_TRIGGER "*'",
        index->name, table->name);
}

static bool has_sizes(mc_sqlite *sqlite, const mc_sqlite_table *index)
{
    g_autofree char *sizes = g_strconcat(index->name, "_docsize", NULL);
    return mc_sqlite_has_table(sqlite, sizes);
}

/* How many rows the index has that the table has not. */
static int64_t strays(mc_sqlite *sqlite, const mc_sqlite_table *index, const mc_sqlite_table *table)
{
    return mc_sqlite_integer(
        sqlite, 0, "SELECT count(*) FROM \"%w_docsize\" WHERE id NOT IN (SELECT rowid FROM \"%w\")",
        index->name, table->name);
}

static bool same_rows(sqlite3_stmt *left, sqlite3_stmt *right)
{
    int status;
    while ((status = sqlite3_step(left)) == sqlite3_step(right)) {
        if (status != SQLITE_ROW)
            return status == SQLITE_DONE;
        for (int i = 0; i < sqlite3_column_count(left); i++) {
            if (!mc_str_equal(mc_sqlite_str(left, i), mc_sqlite_str(right, i)))
                return false;
        }
    }
    return false;
}

/* Rows that are gone may linger in an index that lists its rows, since none is then added twice. */
static bool same_words(mc_sqlite *sqlite, const mc_sqlite_table *index,
                       const mc_sqlite_table *table)
{
    g_autoptr(sqlite3_stmt) made = mc_sqlite_prepare(sqlite, NULL, "SELECT * FROM " TRIAL "_made");
    g_autoptr(sqlite3_stmt) found = mc_sqlite_prepare(
        sqlite, NULL,
        "SELECT * FROM " TRIAL "_found v WHERE %d OR EXISTS (SELECT 1 FROM main.\"%w\" t "
        "WHERE t.rowid = v.doc)",
        !has_sizes(sqlite, index), table->name);
    return made && found && same_rows(made, found);
}

static bool gives_its_words(mc_sqlite *sqlite, const mc_sqlite_table *index,
                            const mc_sqlite_table *table)
{
    g_autoptr(GString) columns = g_string_new(NULL);
    mc_sqlite_append_names(columns, index->columns, "\"%w\"", ",");
    /* Rows from before a trigger was made are not in its index. */
    bool may_lack_rows = has_sizes(sqlite, index) && mc_contentless_is_fed_by(sqlite, index, table);
    char *listed = may_lack_rows ? sqlite3_mprintf("WHERE rowid IN (SELECT id FROM \"%w_docsize\")",
                                                   index->name)
                                 : NULL;
    bool same =
        mc_sqlite_exec(
            sqlite, NULL,
            "CREATE VIRTUAL TABLE temp." TRIAL
            " USING fts5(%s, content='', tokenize=%Q, detail=%Q);"
            "CREATE VIRTUAL TABLE temp." TRIAL "_made USING fts5vocab(temp, " TRIAL ", instance);"
            "CREATE VIRTUAL TABLE temp." TRIAL "_found USING fts5vocab(main, %Q, instance);"
            "INSERT INTO " TRIAL "(rowid,%s) SELECT rowid,%s FROM main.\"%w\" %z",
            columns->str, index->fts_tokenizer ?: "unicode61", index->fts_detail ?: "full",
            index->name, columns->str, columns->str, table->name, listed) &&
        same_words(sqlite, index, table);
    mc_sqlite_exec(sqlite, NULL,
                   "DROP TABLE IF EXISTS temp." TRIAL "_found; DROP TABLE IF EXISTS temp." TRIAL
                   "_made; DROP TABLE IF EXISTS temp." TRIAL);
    return same;
}

static bool could_be_source(mc_sqlite *sqlite, const mc_sqlite_table *index,
                            const mc_sqlite_table *table)
{
    bool could = !table->is_virtual && !table->is_shadow && g_strcmp0(table->rowid, "rowid") == 0;
    for (guint i = 0; could && i < index->columns->len; i++)
        could = mc_sqlite_has_column(sqlite, table->name, index->columns->pdata[i]);
    return could;
}

const mc_sqlite_table *mc_contentless_source(mc_sqlite *sqlite, const mc_sqlite_table *index)
{
    /* With contentless_delete, which adds this column, SQLite refuses to be given the words. */
    g_autofree char *sizes = g_strconcat(index->name, "_docsize", NULL);
    if (strcmp(index->module, "fts5") != 0 || !index->columns->len ||
        mc_sqlite_has_column(sqlite, sizes, "origin"))
        return NULL;
    const GPtrArray *tables = mc_sqlite_tables(sqlite, NULL);
    const mc_sqlite_table *found = NULL;
    for (guint i = 0; tables && i < tables->len; i++) {
        const mc_sqlite_table *table = tables->pdata[i];
        if (!could_be_source(sqlite, index, table))
            continue;
        /* An empty table agrees with any index. */
        bool shows_nothing = !mc_sqlite_integer(sqlite, 0, "SELECT 1 FROM \"%w\"", table->name) &&
                             strays(sqlite, index, table);
        bool is_fed = mc_contentless_is_fed_by(sqlite, index, table);
        if ((shows_nothing && !is_fed) || !gives_its_words(sqlite, index, table))
            continue;
        if (found)
            return NULL;
        found = table;
    }
    return found;
}

void mc_contentless_note(mc_sqlite *sqlite, GPtrArray *notes)
{
    const GPtrArray *tables = mc_sqlite_tables(sqlite, NULL);
    for (guint i = 0; tables && i < tables->len; i++) {
        const mc_sqlite_table *index = tables->pdata[i];
        if (!mc_fts_is_contentless(index))
            continue;
        const mc_sqlite_table *table = mc_contentless_source(sqlite, index);
        g_autofree char *fault = NULL;
        if (!table)
            fault = g_strdup("keeps the words of removed records: it stores no content, and no "
                             "table is shown to be its source");
        else if (strays(sqlite, index, table) && !mc_contentless_is_fed_by(sqlite, index, table))
            fault = g_strdup_printf("keeps the words of rows that %s no longer has", table->name);
        if (fault)
            g_ptr_array_add(notes,
                            g_strdup_printf("The full-text index %s %s. Have the application "
                                            "empty it and index its records again.",
                                            index->name, fault));
    }
}
