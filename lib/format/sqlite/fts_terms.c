/* A leaf page has two 16-bit offsets, the second of its footer, which lists where each term starts.
 * The first term is whole and the others share a prefix with the one before. A term is followed by
 * a rowid and a size whose low bit marks a deletion. See the head of SQLite's fts5_index.c. */
#include "format/sqlite/fts_terms.h"
#include "base/hash.h"

/* A block's id has its page below bit 31, then six bits that are zero for a leaf, and its segment.
 */
#define LEAVES "id >> 37 > 0 AND id >> 31 & 63 = 0"
#define MAIN_INDEX '0'

typedef struct {
    sqlite3_stmt *lookup;
    mc_tally *seen;
    GPtrArray *terms;
    guint most;
    uint64_t count;
} search;

static bool take_varint(mc_str *rest, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < MIN(rest->len, 9); i++) {
        guchar byte = (guchar)rest->ptr[i];
        *number = i == 8 ? *number << 8 | byte : *number << 7 | (byte & 0x7f);
        if (i == 8 || !(byte & 0x80)) {
            *rest = mc_str_skip(*rest, i + 1);
            return true;
        }
    }
    return false;
}

static void try_term(search *job, mc_str term)
{
    if (mc_tally_add(job->seen, mc_hash(term)) > 1)
        return;
    mc_sqlite_bind_text(job->lookup, 1, term);
    if (sqlite3_step(job->lookup) == SQLITE_DONE) {
        job->count++;
        if (job->terms->len < job->most)
            g_ptr_array_add(job->terms, mc_str_dup(term));
    }
    sqlite3_reset(job->lookup);
}

static void read_leaf(search *job, mc_str page, GString *term)
{
    size_t end = page.len < 4 ? 0 : (size_t)(guchar)page.ptr[2] << 8 | (guchar)page.ptr[3];
    mc_str footer = mc_str_skip(page, end);
    uint64_t offset = 0, step, rowid, size;
    for (bool first = true; end >= 4 && take_varint(&footer, &step); first = false) {
        uint64_t shared = 0, added;
        if (step > end || (offset += step) >= end)
            return;
        mc_str rest = {page.ptr + offset, end - offset};
        if ((!first && !take_varint(&rest, &shared)) || !take_varint(&rest, &added) ||
            shared > term->len || added > rest.len)
            return;
        mc_str_append(g_string_truncate(term, shared), (mc_str){rest.ptr, added});
        rest = mc_str_skip(rest, added);
        /* A term whose rows start on the next page is tried too. */
        bool deleted = !take_varint(&rest, &rowid) || !take_varint(&rest, &size) || size & 1;
        if (deleted && *term->str == MAIN_INDEX)
            try_term(job, mc_str_skip(mc_str_of_string(term), 1));
    }
}

static void read_index(search *job, mc_sqlite *sqlite, const char *name, guint number)
{
    if (!mc_sqlite_exec(sqlite, NULL,
                        "CREATE VIRTUAL TABLE temp.terms%u USING fts5vocab(main, %Q, instance)",
                        number, name))
        return;
    g_autoptr(GString) term = g_string_new(NULL);
    g_autoptr(sqlite3_stmt) lookup =
        mc_sqlite_prepare(sqlite, NULL, "SELECT 1 FROM temp.terms%u WHERE term = ?", number);
    g_autoptr(sqlite3_stmt) leaves =
        mc_sqlite_prepare(sqlite, NULL, "SELECT block FROM \"%w_data\" WHERE " LEAVES, name);
    job->lookup = lookup;
    while (lookup && leaves && sqlite3_step(leaves) == SQLITE_ROW)
        read_leaf(job, mc_sqlite_str(leaves, 0), term);
}

uint64_t mc_fts_stale_terms(mc_sqlite *sqlite, GPtrArray *terms, guint most)
{
    g_autoptr(mc_tally) seen = mc_tally_new();
    search job = {NULL, seen, terms, most, 0};
    const GPtrArray *tables = mc_sqlite_tables(sqlite, NULL);
    for (guint i = 0; tables && i < tables->len; i++) {
        const mc_sqlite_table *table = tables->pdata[i];
        if (g_strcmp0(table->module, "fts5") == 0)
            read_index(&job, sqlite, table->name, i);
    }
    return job.count;
}
