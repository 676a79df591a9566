#include "format/sqlite/delta.h"
#include "format/sqlite/pages.h"

enum { DEEPEST_TREE = 32 };

typedef struct {
    const mc_pages *pages[2];
    uint8_t *page, *twin; /* buffers */
    GByteArray *payload[2];
    GArray *chain;
    uint64_t budget; /* of pages, which a tree that leads in a circle uses up */
} comparing;

typedef struct {
    uint32_t page;
    mc_rowid_range range;
} branch;

/* NULL if it lies outside the page. */
static const uint8_t *cell_at(const mc_pages *pages, const uint8_t *page,
                              const mc_page_header *header, uint32_t index)
{
    uint64_t at = mc_big_endian(page + header->pointers + (size_t)2 * index, 2);
    return at < pages->usable ? page + at : NULL;
}

/* Adds the branches of the leaves below `at`, in order. They all lie at one depth, so only the
 * first below each parent is read. False unless it is a sound tree of a table with rowids. */
// NOLINTNEXTLINE(misc-no-recursion): DEEPEST_TREE bounds it
static bool find_leaves(comparing *c, const mc_pages *pages, branch at, int depth, GArray *leaves,
                        bool *is_leaf)
{
    g_autofree uint8_t *page = mc_pages_buffer(pages);
    mc_page_header header;
    if (depth > DEEPEST_TREE || !mc_pages_read_current(pages, at.page, page) ||
        !mc_page_header_of(pages, page, at.page, &header))
        return false;
    if ((*is_leaf = header.type == MC_PAGE_TABLE_LEAF)) {
        g_array_append_val(leaves, at);
        return true;
    }
    bool above_leaves = false;
    branch child = {.range.first = at.range.first};
    for (uint32_t i = 0; header.type == MC_PAGE_TABLE_INTERIOR && i <= header.cells; i++) {
        const uint8_t *cell = i < header.cells ? cell_at(pages, page, &header, i) : NULL;
        uint64_t key = (uint64_t)at.range.last;
        if (cell)
            mc_varint(cell + 4, &key);
        child.page = cell ? (uint32_t)mc_big_endian(cell, 4) : header.right_child;
        child.range.last = (int64_t)key;
        if ((!cell && i < header.cells) || !c->budget-- || child.range.last < child.range.first)
            return false;
        if (above_leaves)
            g_array_append_val(leaves, child);
        else if (!find_leaves(c, pages, child, depth + 1, leaves, &above_leaves))
            return false;
        child.range.first = child.range.last + (child.range.last < INT64_MAX);
    }
    return header.type == MC_PAGE_TABLE_INTERIOR;
}

/* A long row goes on in other pages, which can be rewritten by themselves. */
static bool overflows_alike(const comparing *c, const uint8_t *cell)
{
    uint64_t size, rowid;
    cell += mc_varint(cell, &size);
    cell += mc_varint(cell, &rowid);
    size_t extent = mc_payload_extent(c->pages[0], size, false);
    if (extent == size)
        return true;
    for (int i = 0; i < 2; i++) {
        if (cell + extent > c->page + c->pages[0]->usable ||
            !mc_payload_read(c->pages[i], cell, size, false, c->payload[i], c->chain))
            return false;
    }
    return memcmp(c->payload[0]->data, c->payload[1]->data, size) == 0;
}

static bool is_untouched(const comparing *c, uint32_t number)
{
    mc_page_header header;
    if (!mc_pages_read_current(c->pages[0], number, c->page) ||
        !mc_pages_read_current(c->pages[1], number, c->twin) ||
        memcmp(c->page, c->twin, c->pages[0]->size) != 0 ||
        !mc_page_header_of(c->pages[0], c->page, number, &header) ||
        header.type != MC_PAGE_TABLE_LEAF)
        return false;
    for (uint32_t i = 0; i < header.cells; i++) {
        const uint8_t *cell = cell_at(c->pages[0], c->page, &header, i);
        if (!cell || !overflows_alike(c, cell))
            return false;
    }
    return true;
}

static void add_range(GArray *ranges, mc_rowid_range range)
{
    mc_rowid_range *last =
        ranges->len ? &g_array_index(ranges, mc_rowid_range, ranges->len - 1) : NULL;
    if (last && last->last == range.first - 1)
        last->last = range.last;
    else
        g_array_append_val(ranges, range);
}

/* The leaves of either tree cover all rowids, so those of the first that the second has just so
 * leave the rest to be read. */
static GArray *compare_table(comparing *c, const uint32_t roots[2])
{
    g_autoptr(GArray) ours = g_array_new(FALSE, FALSE, sizeof(branch));
    g_autoptr(GArray) theirs = g_array_new(FALSE, FALSE, sizeof(branch));
    for (int i = 0; i < 2; i++) {
        c->budget = c->pages[i]->count;
        if (!find_leaves(c, c->pages[i], (branch){roots[i], {INT64_MIN, INT64_MAX}}, 0,
                         i ? theirs : ours, &(bool){false}))
            return NULL;
    }
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(mc_rowid_range));
    for (guint i = 0, k = 0; i < ours->len; i++) {
        const branch *leaf = &g_array_index(ours, branch, i),
                     *twin = &g_array_index(theirs, branch, k);
        while (twin->range.first < leaf->range.first && k + 1 < theirs->len)
            twin = &g_array_index(theirs, branch, ++k);
        if (twin->page != leaf->page || twin->range.first != leaf->range.first ||
            twin->range.last != leaf->range.last || !is_untouched(c, leaf->page))
            add_range(ranges, leaf->range);
    }
    return ranges;
}

/* 0 unless the table is declared in just those words. */
static uint32_t root_of(mc_sqlite *sqlite, sqlite3_stmt *declared)
{
    return (uint32_t)mc_sqlite_integer(
        sqlite, 0, "SELECT rootpage FROM sqlite_schema WHERE name = %Q AND sql = %Q",
        sqlite3_column_text(declared, 0), sqlite3_column_text(declared, 1));
}

GHashTable *mc_sqlite_delta(const char *one, const char *other)
{
    GHashTable *delta =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    g_autoptr(mc_sqlite) ours = mc_sqlite_open(one, NULL),
                         theirs = ours ? mc_sqlite_open(other, NULL) : NULL;
    g_autoptr(mc_pages) our_pages = theirs ? mc_pages_open(ours) : NULL,
                        their_pages = theirs ? mc_pages_open(theirs) : NULL;
    if (!our_pages || !their_pages || our_pages->size != their_pages->size ||
        our_pages->usable != their_pages->usable)
        return delta;
    g_autofree uint8_t *page = mc_pages_buffer(our_pages), *twin = mc_pages_buffer(our_pages);
    g_autoptr(GByteArray) our_payload = g_byte_array_new(), their_payload = g_byte_array_new();
    g_autoptr(GArray) chain = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    comparing c = {.pages = {our_pages, their_pages},
                   .page = page,
                   .twin = twin,
                   .payload = {our_payload, their_payload},
                   .chain = chain};
    g_autoptr(sqlite3_stmt) tables = mc_sqlite_prepare(
        ours, NULL,
        "SELECT name, sql, rootpage FROM sqlite_schema WHERE type = 'table' AND rootpage");
    while (tables && sqlite3_step(tables) == SQLITE_ROW) {
        GArray *ranges = compare_table(
            &c, (uint32_t[]){(uint32_t)sqlite3_column_int64(tables, 2), root_of(theirs, tables)});
        if (ranges)
            g_hash_table_insert(delta, mc_str_dup(mc_sqlite_str(tables, 0)), ranges);
    }
    return delta;
}
