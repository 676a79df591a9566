/* What a vec0 table's declaration says of its storage. */
#include "format/sqlite/vec0.h"

enum { DEFAULT_CHUNK = 1024, LARGEST_CHUNK = 4096, MOST_DIMENSIONS = 8192 };

#define NAME "([a-z]\\w*)"

/* The groups of `pattern`, from 1 on; NULL unless it matches all of `argument`. */
static char **parts_of(const char *argument, const char *pattern)
{
    g_autofree char *whole = g_strconcat("^\\s*", pattern, "\\s*$", NULL);
    g_autoptr(GRegex) regex = g_regex_new(whole, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, argument, 0, &match) ? g_match_info_fetch_all(match) : NULL;
}

static mc_vec0_column *add_column(mc_vec0 *table, const char *name, mc_vec0_kind kind,
                                  const char *type, size_t bits)
{
    if (table->count == MC_VEC0_MOST_COLUMNS)
        return NULL;
    int number = 0;
    for (int i = 1; i < table->count; i++)
        number += MIN(table->columns[i].kind, MC_VEC0_BOOL) == MIN(kind, MC_VEC0_BOOL);
    mc_vec0_column *column = &table->columns[table->count++];
    *column = (mc_vec0_column){g_strdup(name), type, kind, number, {.bits = bits}};
    bool is_vector = kind == MC_VEC0_VECTOR;
    if (bits) {
        column->lane.column = is_vector ? "vectors" : "data";
        column->lane.table = g_strdup_printf("%s_%schunks%02d", table->name,
                                             is_vector ? "vector_" : "metadata", number);
    }
    return column;
}

static bool add_vector(mc_vec0 *table, const char *name, const char *type, const char *dimensions)
{
    char letter = g_ascii_tolower(*type);
    uint64_t count = g_ascii_strtoull(dimensions, NULL, 10);
    size_t bits = count * (letter == 'f' ? 32 : letter == 'i' ? 8 : 1);
    return count && count <= MOST_DIMENSIONS && bits % 8 == 0 &&
           add_column(table, name, MC_VEC0_VECTOR,
                      letter == 'f' ? MC_SQLITE_FLOATS : MC_SQLITE_QUANTISED, bits);
}

static bool add_metadata(mc_vec0 *table, const char *name, const char *type)
{
    switch (g_ascii_tolower(*type)) {
    case 'b':
        return add_column(table, name, MC_VEC0_BOOL, "BOOLEAN", 1);
    case 'i':
        return add_column(table, name, MC_VEC0_INTEGER, "INTEGER", 64);
    case 't':
        return add_column(table, name, MC_VEC0_TEXT, "TEXT", 128);
    default:
        return add_column(table, name, MC_VEC0_REAL, "REAL", 64);
    }
}

/* In sqlite-vec's own order. Like it, this passes over what follows a key's or a column's type. */
static bool take_argument(mc_vec0 *table, const char *argument)
{
    g_auto(GStrv) parts = NULL;
    if ((parts = parts_of(argument, NAME "\\s+(float\\w*|f32|int8|i8|bit)\\s*\\[\\s*(\\d+)\\s*]"
                                         "(?:\\s*distance_metric\\s*=\\s*\\w+)*")))
        return add_vector(table, parts[1], parts[2], parts[3]);
    if (strchr(argument, '['))
        return false;
    if ((parts = parts_of(argument, NAME "\\s+(?:text|int|integer)\\s+partition\\s+key\\b(?s:.*)")))
        return add_column(table, parts[1], MC_VEC0_PARTITION, "", 0);
    if ((parts = parts_of(argument, NAME "\\s+(text|int|integer)\\s+primary\\s+key\\b(?s:.*)"))) {
        table->key_is_text = g_ascii_tolower(*parts[2]) == 't';
        table->columns[0].type = table->key_is_text ? "TEXT" : "INTEGER";
        g_free(table->columns[0].name);
        return (table->columns[0].name = g_strdup(parts[1]));
    }
    if ((parts = parts_of(argument, "\\+\\s*" NAME "\\s+\\w(?s:.*)")))
        return add_column(table, parts[1], MC_VEC0_AUXILIARY, "", 0);
    if ((parts = parts_of(argument, NAME "\\s+(bool(?:ean)?|int(?:eger)?(?:64)?|float(?:64)?|f64|"
                                         "double|text)\\b(?s:.*)")))
        return add_metadata(table, parts[1], parts[2]);
    if (!(parts = parts_of(argument, "chunk_size\\s*=\\s*(\\d{1,4})")))
        return false;
    table->chunk_size = (int)g_ascii_strtoull(parts[1], NULL, 10);
    return table->chunk_size && table->chunk_size <= LARGEST_CHUNK && table->chunk_size % 8 == 0;
}

static bool exists(const mc_vec0 *table, const mc_vec0_lane *lane)
{
    return !lane->table ||
           sqlite3_table_column_metadata(table->sqlite->db, "main", lane->table, lane->column, NULL,
                                         NULL, NULL, NULL, NULL) == SQLITE_OK;
}

mc_vec0 *mc_vec0_new(mc_sqlite *sqlite, const char *name, const char *const *arguments, int count)
{
    mc_vec0 *table = g_new(mc_vec0, 1);
    *table = (mc_vec0){
        .sqlite = sqlite,
        .name = g_strdup(name),
        .chunk_size = DEFAULT_CHUNK,
        .validity = {.table = g_strconcat(name, "_chunks", NULL), .column = "validity", .bits = 1},
        .rowids = {.table = g_strconcat(name, "_chunks", NULL), .column = "rowids", .bits = 64}};
    add_column(table, "rowid", MC_VEC0_KEY, "INTEGER", 0);
    bool known = exists(table, &table->validity) && exists(table, &table->rowids);
    for (int i = 0; known && i < count; i++)
        known = take_argument(table, arguments[i]) &&
                exists(table, &table->columns[table->count - 1].lane);
    if (known)
        return table;
    mc_vec0_free(table);
    return NULL;
}

static void close_lane(mc_vec0_lane *lane)
{
    for (int i = 0; i < MC_VEC0_OPEN_BLOBS; i++)
        g_clear_pointer(&lane->open[i].blob, sqlite3_blob_close);
}

void mc_vec0_rest(mc_vec0 *table)
{
    close_lane(&table->validity);
    close_lane(&table->rowids);
    for (int i = 0; i < table->count; i++)
        close_lane(&table->columns[i].lane);
}

void mc_vec0_free(mc_vec0 *table)
{
    mc_vec0_rest(table);
    for (int i = 0; i < table->count; i++) {
        g_free(table->columns[i].name);
        g_free(table->columns[i].lane.table);
    }
    g_free(table->validity.table);
    g_free(table->rowids.table);
    g_free(table->name);
    g_free(table);
}
