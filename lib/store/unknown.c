#include "store/unknown.h"
#include "format/sqlite/sqlite.h"
#include "os/file.h"

#define PARQUET "PAR1"
#define THROUGH(name)                                                                              \
    ", which memcase reads only through a connector: name it as connector:" name                   \
    ":PATH, or for a backup give --connector " name
#define FROM_BASE_BACKUP "start a scratch server on a copy of the base backup, and use pg_dump"
#define NEO4J_DUMP                                                                                 \
    "a dump of Neo4j, which memcase does not read; load it into a scratch server with "            \
    "neo4j-admin, and give that server's URL"

static const struct {
    size_t at;
    const char *magic, *what;
} known[] = {
    {0, PARQUET, "Parquet" THROUGH("duckdb")},
    {8, "DUCK", "a DuckDB database" THROUGH("duckdb")},
    {0, "DZV1", NEO4J_DUMP},
    {0, "DGV1", NEO4J_DUMP},
    {0, "ARROW1",
     "an Arrow file, which memcase does not read; write its rows out as JSON Lines, from pyarrow's "
     "feather.read_table().to_pylist()"},
    {0, "age-encryption.org/", "encrypted with age; decrypt it first"},
    {0, "Salted__", "encrypted with OpenSSL; decrypt it first"},
};

static bool matches(const char *pattern, const char *name)
{
    return g_regex_match_simple(pattern, name, G_REGEX_RAW, 0);
}

/* Its page size, versions and payload fractions, or the start of its schema, have survived. */
static bool is_headless_sqlite(mc_str head)
{
    enum { FRACTIONS_AT = 21, HEADER_SIZE = 100, FIRST_PAGES = 8192 };
    mc_str page = mc_str_skip((mc_str){head.ptr, MIN(head.len, FIRST_PAGES)}, HEADER_SIZE);
    return mc_str_has_prefix(mc_str_skip(head, FRACTIONS_AT), MC_STR("\x40\x20\x20")) ||
           (page.len && (*page.ptr == '\x0d' || *page.ptr == '\x05') &&
            mc_str_find(page, MC_STR("CREATE TABLE ")));
}

/* Whether each file in `folder` has a name of this pattern, and there are several. */
static bool holds_only(const char *folder, const char *pattern)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    size_t count = 0;
    for (const char *name; dir && (name = g_dir_read_name(dir)); count++) {
        if (!matches(pattern, name))
            return false;
    }
    return count > 1;
}

/* The start of `location` up to the first `mark`, and `kept` bytes of that. */
static char *folder_up_to(const char *location, const char *mark, size_t kept)
{
    const char *found = strstr(location, mark);
    return found ? g_strndup(location, (size_t)(found - location) + kept) : NULL;
}

static char *dataset_of(const char *parent)
{
    const char *parts = "\\.parquet$|^[._]|^[^=]+=";
    char *folder = g_strdup(parent);
    /* Each value of a partitioning column has a folder, such as user=ada. */
    while (strchr(strrchr(folder, '/'), '=') && strrchr(folder, '/') > folder)
        *strrchr(folder, '/') = '\0';
    if (!holds_only(folder, parts))
        g_clear_pointer(&folder, g_free);
    return folder;
}

const char *mc_unknown_folder(const mc_file *file, mc_str head, char **folder)
{
    const char *location = file->location;
    bool is_parquet = mc_str_has_prefix(head, MC_STR(PARQUET));
    if ((strstr(location, ".lance/_versions/") || strstr(location, ".lance/data/")) &&
        (*folder = folder_up_to(location, ".lance/", strlen(".lance"))))
        return "a Lance table" THROUGH("lancedb");
    if (!is_parquet && !g_str_has_suffix(location, "/PG_VERSION"))
        return NULL;
    g_autofree char *parent = g_path_get_dirname(location);
    g_autofree char *control = g_build_filename(parent, "global", "pg_control", NULL);
    if (g_file_test(control, G_FILE_TEST_IS_REGULAR) && (*folder = g_strdup(parent)))
        return "a base backup or data directory of PostgreSQL, which memcase does not "
               "read; " FROM_BASE_BACKUP;
    if (is_parquet && matches("/collections/[^/]+/partitions/[^/]+/[^/]+$", parent) &&
        (*folder = g_strndup(parent, (size_t)(g_strrstr(parent, "/partitions/") - parent))))
        return "a collection of Milvus Lite" THROUGH("milvus");
    if (is_parquet && (*folder = dataset_of(parent)))
        return "a data set in Parquet" THROUGH("duckdb");
    return NULL;
}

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
    if (is_headless_sqlite(head))
        return "a SQLite database whose header is damaged; give a copy the first 100 bytes of an "
               "earlier backup, and salvage it with: sqlite3 COPY .recover";
    if (matches("/[0-9A-F]{24}(\\.partial)?$", file->location))
        return "a write-ahead log of PostgreSQL, which memcase does not read; " FROM_BASE_BACKUP;
    if (head.len > 2 && head.ptr[0] == '\x80' && head.ptr[1] >= 2 && head.ptr[1] <= 5)
        return "a Python pickle, which memcase does not read as a store; have the program that "
               "wrote it export JSON Lines";
    if (g_str_has_suffix(file->location, ".faiss"))
        return "an index of FAISS, which memcase does not read; it holds the vectors of texts that "
               "are kept beside it";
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
