/* Recognises and opens a dump. */
#include "base/error.h"
#include "base/hash.h"
#include "format/sqldump/mysql.h"
#include "format/sqldump/parser.h"

bool mc_sql_dump_sniff(mc_str head)
{
    static const char *const banners[] = {"-- PostgreSQL database ", "-- MySQL dump",
                                          "-- MariaDB dump"};
    static const char *const openings[] = {
        "PRAGMA ",     "BEGIN TRANSACTION;",   "BEGIN;", "CREATE TABLE ", "INSERT INTO ",
        "DROP TABLE ", "SET statement_timeout"};
    if (mc_pg_archive_sniff(head))
        return true;
    if (mc_str_has_prefix(head, MC_STR("\xef\xbb\xbf")))
        head = mc_str_skip(head, 3);
    /* Only comments may come first, so that notes which quote some SQL are not taken for a dump. */
    for (mc_str line; mc_str_next(&head, '\n', &line);) {
        line = mc_str_trim(line);
        for (size_t i = 0; i < G_N_ELEMENTS(banners); i++) {
            if (mc_str_has_prefix(line, mc_str_of(banners[i])))
                return true;
        }
        if (!line.len || mc_str_has_prefix(line, MC_STR("--")) ||
            mc_str_has_prefix(line, MC_STR("/*")))
            continue;
        for (size_t i = 0; i < G_N_ELEMENTS(openings); i++) {
            if (mc_str_has_prefix(line, mc_str_of(openings[i])))
                return true;
        }
        break;
    }
    return false;
}

static void free_table(void *data)
{
    g_array_unref(((mc_sql_table *)data)->runs);
    g_free(data);
}

/* A dump of one database does not name it. */
static bool holds_accounts(const mc_sql_dump *dump, const mc_table *table)
{
    const char *database = mc_sql_dump_database(table);
    if (dump->schema->dialect != MC_DIALECT_MYSQL)
        return false;
    return database ? mc_mysql_is_servers_own(database)
                    : mc_schema_table(dump->schema, MC_STR("tables_priv")) ||
                          mc_str_is(table->name, "global_priv") ||
                          mc_table_has_columns(table, "Host User authentication_string");
}

mc_sql_dump *mc_sql_dump_open(int fd)
{
    return mc_sql_dump_open_in(fd, NULL);
}

mc_sql_dump *mc_sql_dump_open_in(int fd, const char *database)
{
    mc_sql_dump *dump = g_new(mc_sql_dump, 1);
    *dump = (mc_sql_dump){.fd = fd,
                          .schema = mc_schema_new(MC_DIALECT_SQLITE),
                          .apart = mc_schema_new(MC_DIALECT_POSTGRES),
                          .routines = g_ptr_array_new_with_free_func(g_free),
                          .tables = g_ptr_array_new_with_free_func(free_table),
                          .domains = mc_str_table_new(NULL)};
    dump->unprefixed = mc_arena_copy(dump->schema->arena, mc_str_of(database)).ptr;
    char head[8];
    ssize_t got = mc_read_at(fd, head, sizeof head, 0);
    if (got > 0 && mc_pg_archive_sniff((mc_str){head, (size_t)got})) {
        dump->archive = mc_pg_archive_open(fd, &dump->damage);
        dump->fd = mc_pg_archive_script(dump->archive);
    }
    mc_sql_dump_learn(dump);
    /* With --load-via-partition-root, the rows of all partitions lie in the whole. */
    for (guint i = 0; i < dump->schema->tables->len; i++) {
        mc_table *table = dump->schema->tables->pdata[i];
        table->is_partitioned &= !((const mc_sql_table *)table->own)->runs->len;
        if (holds_accounts(dump, table))
            table->kind = MC_TABLE_INTERNAL;
    }
    mc_schema_finish(dump->schema);
    return dump;
}

void mc_sql_dump_free(mc_sql_dump *dump)
{
    if (!dump)
        return;
    mc_pg_archive_free(dump->archive);
    mc_schema_free(dump->schema);
    mc_schema_free(dump->apart);
    g_ptr_array_unref(dump->routines);
    g_ptr_array_unref(dump->tables);
    g_hash_table_unref(dump->domains);
    g_clear_error(&dump->damage);
    g_free(dump);
}

mc_schema *mc_sql_dump_schema(const mc_sql_dump *dump)
{
    return dump->schema;
}

const char *mc_sql_dump_database(const mc_table *table)
{
    return ((const mc_sql_table *)table->own)->database;
}

const GPtrArray *mc_sql_dump_routines(const mc_sql_dump *dump)
{
    return dump->routines;
}

bool mc_sql_dump_has_statistics(const mc_sql_dump *dump)
{
    return dump->has_statistics;
}

bool mc_sql_dump_is_whole(const mc_sql_dump *dump, GError **error)
{
    if (dump->damage)
        g_propagate_error(error, g_error_copy(dump->damage));
    return !dump->damage;
}
