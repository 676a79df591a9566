#include "store/unknown.h"
#include "format/sqlite/sqlite.h"

static const struct {
    size_t at;
    const char *magic, *what;
} known[] = {
    {0, "PAR1",
     "Parquet, which memcase does not read; convert it with: duckdb -c \"COPY (FROM 'FILE') TO "
     "'rows.jsonl'\""},
    {8, "DUCK",
     "a DuckDB database, which memcase does not read; convert it with: duckdb -readonly FILE -c "
     "\"EXPORT DATABASE 'rows' (FORMAT json)\""},
    {0, "PGDMP",
     "an archive of pg_dump, which memcase does not read; convert it with: pg_restore -f dump.sql "
     "FILE"},
    {0, "\x6d\xe2\x99\x81",
     "an archive of mongodump, which memcase does not read; restore it to a scratch server, and "
     "use mongoexport"},
    {0, "age-encryption.org/", "encrypted with age; decrypt it first"},
    {0, "Salted__", "encrypted with OpenSSL; decrypt it first"},
};

const char *mc_unknown_describe(const mc_file *file, mc_str head)
{
    if (!head.len)
        return "the file is empty";
    if (mc_str_has_prefix(MC_SQLITE_MAGIC, head))
        return "a SQLite database truncated within its header";
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (mc_str_has_prefix(mc_str_skip(head, known[i].at), mc_str_of(known[i].magic)))
            return known[i].what;
    }
    if (strstr(file->location, ".lance/"))
        return "part of a Lance table, which memcase does not read; write its rows out as JSON "
               "Lines, from LanceDB's to_arrow().to_pylist()";
    /* Random bytes take about 160 values in 256; tables and code take far fewer. */
    bool seen[256] = {false};
    size_t values = 0, len = MIN(head.len, 256);
    for (size_t i = 0; i < len; i++) {
        values += !seen[(uint8_t)head.ptr[i]];
        seen[(uint8_t)head.ptr[i]] = true;
    }
    return len >= 32 && values * 2 > len
               ? "unknown format: it looks encrypted, or compressed in a way that memcase lacks"
               : "unknown format";
}
