/* What a database says of its tables, in the same terms for every engine and for its dumps. */
#pragma once
#include "format/value.h"

/* For the two things that follow the engine: the letter case of names, and the spelling of keys,
 * which released archives hold. */
typedef enum {
    MC_DIALECT_SQLITE,
    MC_DIALECT_POSTGRES,
    MC_DIALECT_MYSQL,
    MC_DIALECT_DOCUMENTS, /* a row has cells of its own, and a table's columns are only a sample */
} mc_dialect;

/* What a column's values mean, where an engine gives them all as text. */
typedef enum {
    MC_COLUMN_UNKNOWN, /* each value tells its own type, or nothing was declared */
    MC_COLUMN_TEXT,
    MC_COLUMN_NUMBER,
    MC_COLUMN_BOOL,
    MC_COLUMN_TIME,
    MC_COLUMN_BYTES,
} mc_column_kind;

/* What may be written to it, by its declared type: see format/column_type.h. */
typedef enum {
    MC_HOLDS_TEXT,
    MC_HOLDS_JSON,
    MC_HOLDS_ENCODED, /* bytes or markup, with texts in them */
    MC_HOLDS_DATE,
    MC_HOLDS_ADDRESS, /* on a network */
    MC_HOLDS_OTHER,   /* a number, a UUID, a label of an enum, or a type that we do not know */
} mc_column_holds;

typedef struct {
    mc_str name; /* followed by a NUL, as all names here are */
    mc_column_kind kind;
    bool is_array; /* of that kind */
    mc_column_holds holds;
    uint32_t most_chars; /* 0 for any number */
    bool is_padded;      /* to that length, with spaces */
    bool not_null;
    bool caseless;           /* its values are equal in any letter case */
    bool indexed;            /* the engine finds rows by it without a scan */
    bool is_vector;          /* it is declared as one, whatever its name */
    bool is_floats;          /* of float32, and not quantised */
    const char *type;        /* as the engine writes it, or NULL */
    const char *default_sql; /* or NULL */
} mc_column;

typedef enum {
    MC_TABLE_ORDINARY,
    MC_TABLE_FULL_TEXT, /* a full-text table with content of its own */
    MC_TABLE_VIEW,      /* a materialised one, which is read but not changed */
    MC_TABLE_INTERNAL,  /* the engine's own, or an index of another table: it holds no records */
} mc_table_kind;

typedef struct mc_table mc_table;

typedef enum { MC_ROW_INSERT, MC_ROW_UPDATE, MC_ROW_DELETE } mc_row_event;

/* One statement of a trigger that writes to a table. */
typedef struct mc_trigger_write {
    mc_str trigger;
    mc_row_event on, does;
    const mc_column **watched; /* those of UPDATE OF, and then NULL; or NULL for all */
    const mc_table *target;
    mc_column *key_source; /* the column that gives the key of the target's row, or NULL */
    const struct mc_trigger_write *next;
} mc_trigger_write;

struct mc_table {
    mc_str name; /* with its database and schema, unless those are the default ones */
    mc_str base; /* without them */
    guint number;
    mc_table_kind kind;
    GPtrArray *columns, *key;          /* of mc_column; those that can be inserted */
    GPtrArray *references, *referrers; /* of mc_foreign_key: its own, and those that lead to it */
    /* The table that it is a partition of or inherits from, and those that do so from it. */
    mc_table *parent;
    GPtrArray *parts;
    /* What finds a row by its position, where that lasts; or NULL. It may be none of `columns`. */
    mc_column *position;
    /* For an internal table: the one whose texts it holds, by their rows' positions; or NULL. */
    const mc_table *texts_of;
    const mc_trigger_write *trigger_writes; /* of the triggers on it; only SQLite tells them */
    bool is_for_vectors; /* it is of a kind that is made to search them, as sqlite-vec's are */
    bool is_partitioned; /* its rows all lie in `parts`, and its foreign keys hold for them */
    bool unique_key;     /* its key is one column, of which no two values are spelled alike */
    bool left_out;       /* the user named other tables */
    const char *unread;  /* why its rows cannot be read, or NULL */
    void *own;           /* the engine's */
};

typedef enum {
    MC_ON_DELETE_RESTRICT, /* NO ACTION too */
    MC_ON_DELETE_CASCADE,
    MC_ON_DELETE_SET_NULL,
    MC_ON_DELETE_SET_DEFAULT,
} mc_on_delete;

typedef struct {
    const mc_table *child, *parent;
    GPtrArray *columns, *parent_columns; /* of mc_column, in pairs */
    GPtrArray *cleared;                  /* those of `columns` that SET NULL or SET DEFAULT sets */
    mc_on_delete on_delete;
} mc_foreign_key;

typedef struct {
    mc_dialect dialect;
    GPtrArray *tables; /* of mc_table; by name once the schema is finished */
    mc_arena *arena;   /* lives as long as the schema */
    GHashTable *by_name;
    GPtrArray *declared;
} mc_schema;

mc_schema *mc_schema_new(mc_dialect dialect);
void mc_schema_free(mc_schema *schema);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_schema, mc_schema_free)

/* NULL if there is none. */
mc_table *mc_schema_table(const mc_schema *schema, mc_str name);
/* The table named `base` in the same database and schema as `table`, or NULL. */
mc_table *mc_schema_beside(const mc_schema *schema, const mc_table *table, const char *base);
/* In any letter case, unless another has just that name. NULL if there is none. */
mc_column *mc_table_column(const mc_table *table, mc_str name);
/* Whether it has each of `names`, which are parted by spaces. `table` may be NULL. */
bool mc_table_has_columns(const mc_table *table, const char *names);
/* Those of `names` that it has, as mc_column. */
GPtrArray *mc_table_columns(const mc_table *table, const char *names);
/* The table at the top of its partitions or inheritance; mostly itself. */
const mc_table *mc_table_root(const mc_table *table);
/* The tables whose foreign keys hold for its rows are itself and then, one by one, these. */
static inline const mc_table *mc_table_above(const mc_table *table)
{
    return table->parent && table->parent->is_partitioned ? table->parent : NULL;
}

/* The kind of a type as a dump or SQLite declares it. */
mc_column_kind mc_column_kind_of(const char *type, mc_dialect dialect);

/* The value of a column's default as a cell of the `dialect`; NULL if it is not a constant. */
mc_value *mc_column_default(const mc_column *column, mc_dialect dialect, mc_arena *arena);

/* For engines. Both give the one of that name if it is there already. `base` ends `name`. */
mc_table *mc_schema_add_table(mc_schema *schema, mc_str name, mc_str base);
mc_column *mc_table_add_column(mc_schema *schema, mc_table *table, mc_str name);
void mc_table_set_parent(mc_table *table, mc_table *parent);

/* A foreign key by its names, since tables may come in any order. */
typedef struct {
    mc_table *child;
    mc_str parent;
    GArray *columns, *parent_columns, *cleared; /* of mc_str; the last two may stay empty */
    mc_on_delete on_delete;
} mc_declared_key;

/* Returns one to fill in. Its names must live as long as the schema. */
mc_declared_key *mc_schema_declare_key(mc_schema *schema, mc_table *child);
/* Sorts the tables, and makes a foreign key of each declared one whose columns all exist. */
void mc_schema_finish(mc_schema *schema);
