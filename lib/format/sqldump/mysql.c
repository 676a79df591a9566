#include "format/sqldump/mysql.h"

bool mc_mysql_is_servers_own(const char *database)
{
    g_autofree char *lower = g_ascii_strdown(database ?: "", -1);
    return g_strv_contains(
        (const char *[]){"mysql", "sys", "information_schema", "performance_schema", NULL}, lower);
}

static bool is_one_of(const char *type, const char *const *types)
{
    while (*types && g_ascii_strcasecmp(type, *types) != 0)
        types++;
    return *types;
}

void mc_mysql_give_type(mc_value *cell, const mc_column *column)
{
    static const char *const bytes[] = {"blob",
                                        "tinyblob",
                                        "mediumblob",
                                        "longblob",
                                        "binary",
                                        "varbinary",
                                        "bit",
                                        "vector",
                                        "geometry",
                                        "point",
                                        "linestring",
                                        "polygon",
                                        "multipoint",
                                        "multilinestring",
                                        "multipolygon",
                                        "geomcollection",
                                        "geometrycollection",
                                        NULL};
    static const char *const integers[] = {"int",       "bigint",  "tinyint", "smallint",
                                           "mediumint", "integer", "year",    NULL};
    static const char *const reals[] = {"float", "double", "real", NULL};
    if (cell->type != MC_VALUE_STRING && cell->type != MC_VALUE_NUMBER)
        return;
    const char *type = column->type ?: "";
    mc_value typed = {.type = MC_VALUE_INTEGER};
    cell->type = MC_VALUE_STRING;
    if (column->kind == MC_COLUMN_TEXT)
        return;
    if (is_one_of(type, integers)) {
        if (g_ascii_string_to_signed(cell->text.ptr, 10, INT64_MIN, INT64_MAX, &typed.integer,
                                     NULL))
            *cell = typed;
    } else if (is_one_of(type, reals) && mc_value_real(cell, &typed.real)) {
        *cell = (mc_value){.type = MC_VALUE_REAL, .real = typed.real};
    } else if (is_one_of(type, bytes)) {
        cell->type = MC_VALUE_BYTES;
    }
}
