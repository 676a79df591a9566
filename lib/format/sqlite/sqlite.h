/* SQLite databases, opened as evidence or for a repair. */
#pragma once
#include "base/error.h"
#include "format/schema.h"

#include <sqlite3.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

#define MC_SQLITE_MAGIC MC_STR("SQLite format 3\0")
/* How the names of a freeze's triggers start. */
#define MC_FREEZE_TRIGGER "memcase_freeze_"
/* The types of a vec0 table's columns of vectors. */
#define MC_SQLITE_FLOATS "FLOAT32_VECTOR_BLOB"
#define MC_SQLITE_QUANTISED "QUANTISED_VECTOR_BLOB"

typedef struct {
    sqlite3 *db;
    char *path;
    struct mc_sqlite_state *state;
} mc_sqlite;

/* Opens a hostile file in one read transaction, with the rows in its WAL, and changes no byte of
 * it or beside it. Fails with MC_ERROR_LOCKED or MC_ERROR_CORRUPT, naming the cause. */
mc_sqlite *mc_sqlite_open(const char *path, GError **error);

/* Ends a read. A database that nobody had open is read without locks; if a writer came meanwhile,
 * this fails with MC_ERROR_CONFLICT and what was read cannot be trusted. For a file that is cut
 * short, whose first rows may have been readable, it fails with MC_ERROR_CORRUPT. */
bool mc_sqlite_finish(mc_sqlite *sqlite, GError **error);

/* Opens for writing, in a transaction, with secure_delete on. Closing without mc_sqlite_commit()
 * changes nothing. None of the store's triggers run, a freeze's included: they are its code, and
 * could copy the text or rewrite times. Full-text indexes over another table's content are kept in
 * step all the same, as are those without content whose source is proved (contentless.h); one that
 * has its own content is edited like any table. */
mc_sqlite *mc_sqlite_edit(const char *path, GError **error);
bool mc_sqlite_commit(mc_sqlite *sqlite, GError **error);

void mc_sqlite_close(mc_sqlite *sqlite);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_sqlite, mc_sqlite_close)

/* Opens for writing as a client does: in no transaction, and with triggers on. */
mc_sqlite *mc_sqlite_connect(const char *path, GError **error);

/* The file of a database opened as evidence. Closing another descriptor would drop its locks. */
int mc_sqlite_fd(const mc_sqlite *sqlite);

/* Rebuilds every full-text index that can be, clears the free slots of vec0 tables, vacuums, and
 * empties the WAL. */
bool mc_sqlite_scrub(const char *path, GError **error);

/* Sets `error` from the connection's last one, and returns false. */
bool mc_sqlite_fail(const mc_sqlite *sqlite, GError **error);

/* `format` is that of sqlite3_mprintf(): names go in as "%w", and text as %Q. */
sqlite3_stmt *mc_sqlite_prepare(mc_sqlite *sqlite, GError **error, const char *format, ...);
/* A statement that `sqlite` keeps and lends, for SQL that is run again and again. */
sqlite3_stmt *mc_sqlite_cached(mc_sqlite *sqlite, const char *sql, GError **error);
bool mc_sqlite_exec(mc_sqlite *sqlite, GError **error, const char *format, ...);
/* The first column of the first row, or `otherwise` if there is none or the query fails. */
int64_t mc_sqlite_integer(mc_sqlite *sqlite, int64_t otherwise, const char *format, ...);

/* while (mc_sqlite_step(...)) ...; then `*error` tells a failure from the end, so `error` must
 * not be NULL. The statement is reset after its last row. */
bool mc_sqlite_step(mc_sqlite *sqlite, sqlite3_stmt *statement, GError **error);
/* Runs a statement to its end, and resets it. */
bool mc_sqlite_run(mc_sqlite *sqlite, sqlite3_stmt *statement, GError **error);

bool mc_sqlite_has_table(mc_sqlite *sqlite, const char *table);
bool mc_sqlite_has_column(mc_sqlite *sqlite, const char *table, const char *column);

/* A column's bytes, until the next step; unknown for NULL. */
mc_str mc_sqlite_str(sqlite3_stmt *statement, int column);
/* The same as a value. */
mc_value *mc_sqlite_value(sqlite3_stmt *statement, int column, mc_arena *arena);
/* The current row from column `first` on, as an object; its strings last until the next step. */
mc_value *mc_sqlite_row(sqlite3_stmt *statement, int first, mc_arena *arena);

/* These copy nothing: the bytes must last until the statement has run. Unknown binds NULL. */
void mc_sqlite_bind_text(sqlite3_stmt *statement, int index, mc_str text);
void mc_sqlite_bind_blob(sqlite3_stmt *statement, int index, mc_str bytes);
void mc_sqlite_bind(sqlite3_stmt *statement, int index, const mc_value *value);

typedef struct mc_sqlite_table {
    char *name;
    GPtrArray *columns; /* the names of those that can be inserted, in order */
    GPtrArray *key;     /* the names of the primary key's columns; may be empty */
    const char *rowid;  /* how to select the rowid; NULL where there is none */
    bool key_is_rowid;  /* its key is an INTEGER PRIMARY KEY */
    bool is_virtual;
    char *module;      /* of a virtual table, in lower case; no columns are known if we lack it */
    bool is_fts;       /* FTS3, 4 or 5 */
    char *fts_content; /* of an FTS table: NULL if it has its own, else the table, or "" for none */
    char *fts_rowid;   /* the column of that table which holds the index's rowid */
    char *fts_tokenizer, *fts_detail; /* as declared, or NULL */
    bool is_shadow; /* belongs to a virtual table, or to a vector index of libSQL */
    bool is_vec0;   /* of sqlite-vec, in a layout that is known: see format/sqlite/vec0.h */
    /* The vec0 table whose texts it holds, by rowid. Unless that `is_vec0`, it is no shadow. */
    const struct mc_sqlite_table *texts_of;
} mc_sqlite_table;

/* All tables but SQLite's own, by name; lent by `sqlite`. */
const GPtrArray *mc_sqlite_tables(mc_sqlite *sqlite, GError **error);
/* In any letter case. Fails with MC_ERROR_NOT_FOUND. */
const mc_sqlite_table *mc_sqlite_table_named(mc_sqlite *sqlite, mc_str name, GError **error);

/* The same tables in the terms of every engine; each one's `own` is its mc_sqlite_table. */
mc_schema *mc_sqlite_schema(mc_sqlite *sqlite, GError **error);
/* How many references of the table's rows lead to no row. */
size_t mc_sqlite_dangling(mc_sqlite *sqlite, const char *table);

/* Selects the rowid, or -1, and then `columns`. `clause` is "" or such as "WHERE id = ?". */
sqlite3_stmt *mc_sqlite_select(mc_sqlite *sqlite, const char *table, const char *clause,
                               GError **error);

/* Appends a name, quoted. */
GString *mc_sqlite_append_name(GString *sql, mc_str name);
/* Appends each of `names` as `format` says, which is that of sqlite3_mprintf() with one "%w". */
GString *mc_sqlite_append_names(GString *sql, const GPtrArray *names, const char *format,
                                const char *separator);
