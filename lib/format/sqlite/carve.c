#include "format/sqlite/carve.h"
#include "base/hash.h"
#include "base/progress.h"
#include "format/sqlite/cell.h"
#include "format/sqlite/remnants.h"

enum { BATCH = 64 }; /* of pages */

typedef enum { PAGE_FREE, PAGE_TREE, PAGE_OVERFLOW, PAGE_RECOVERED } page_use;

typedef struct {
    mc_pages *pages;
    GPtrArray *shapes;
    uint8_t *uses;     /* of page_use, by page number */
    mc_shape **owners; /* likewise */
    mc_shape *walked;
    mc_tally *rows; /* the values of live rows, and of those given out */
    mc_remnants *remnants;
    GByteArray *payload;
    GArray *chain;
    mc_arena *arena;
    mc_carve_sink sink;
    void *data;
    char where[64];
    bool sifted;
    bool striking; /* a second round, in which whole rows strike off their own remnants */
    const GPtrArray *distinct; /* of `shapes` */
} carving;

static bool label_page(uint32_t number, bool overflow, void *data)
{
    carving *c = data;
    if (c->uses[number] != PAGE_FREE)
        return false;
    c->uses[number] = overflow ? PAGE_OVERFLOW : PAGE_TREE;
    c->owners[number] = c->walked;
    return true;
}

static void note_live(mc_str payload, void *data)
{
    carving *c = data;
    mc_str values = c->walked ? mc_shape_learn(c->walked, payload) : MC_STR_NONE;
    if (c->walked && c->sifted)
        mc_tally_add(c->rows, mc_hash(values));
}

static void strike_live(mc_str payload, void *data)
{
    mc_remnants_strike(((carving *)data)->remnants, payload);
}

static void walk_trees(carving *c, mc_sqlite *sqlite, void (*payload)(mc_str, void *))
{
    mc_tree_visitor visitor = {label_page, payload, c};
    memset(c->uses, PAGE_FREE, c->pages->count + 1);
    for (guint i = 0; i < c->shapes->len; i++) {
        c->walked = c->shapes->pdata[i];
        mc_pages_walk(c->pages, c->walked->root, &visitor);
    }
    c->walked = NULL;
    g_autoptr(sqlite3_stmt) indexes =
        mc_sqlite_prepare(sqlite, NULL, "SELECT rootpage FROM sqlite_schema WHERE type = 'index'");
    while (indexes && sqlite3_step(indexes) == SQLITE_ROW)
        mc_pages_walk(c->pages, (uint32_t)sqlite3_column_int64(indexes, 0), &visitor);
}

/* Where a newer cell starts that has overwritten this one's end; otherwise that end. */
static uint32_t intact_end(const mc_cell_search *search, const mc_cell *cell)
{
    mc_cell inner;
    /* The next cell, with its rowid's length unknown, can seem to start a few bytes early. */
    uint32_t next = !cell->cut && mc_cell_at(search, cell->end, &inner) ? inner.end : 0;
    uint32_t from = cell->start + 1 +
                    (cell->cut ? 0 : cell->payload - cell->start + (uint32_t)cell->header_size);
    for (uint32_t at = from; at < cell->end; at++) {
        const uint8_t *bytes = search->page + at;
        bool prose = MIN(MIN(bytes[0], bytes[1]), MIN(bytes[2], MIN(bytes[3], bytes[4]))) >= ' ';
        if (!prose && mc_cell_at(search, at, &inner) && inner.shape && inner.end != next &&
            (cell->cut || inner.end >= cell->end))
            return at;
    }
    return cell->end;
}

/* A chain that now serves a live row says nothing about this one. */
static bool chain_is_free(const carving *c)
{
    for (guint i = 0; i < c->chain->len; i++) {
        uint8_t use = c->uses[g_array_index(c->chain, uint32_t, i)];
        if (use == PAGE_TREE || use == PAGE_OVERFLOW)
            return false;
    }
    return true;
}

static void keep_stretch(carving *c, mc_str bytes)
{
    if (!c->striking)
        mc_remnants_add(c->remnants, bytes, c->where);
}

/* Column by column, so that no text runs on into its neighbours. */
static void keep_texts(carving *c, const mc_cell *cell, mc_str values)
{
    for (guint i = 0; i < cell->count; i++)
        keep_stretch(c, mc_cell_text(cell, values, i));
}

/* Shortens `cell` to what has not been written over. */
static bool take_cell(carving *c, const mc_cell_search *search, mc_cell *cell, GError **error)
{
    bool whole =
        !cell->cut && mc_payload_read(c->pages, search->page + cell->payload, cell->size,
                                      cell->shape && cell->shape->in_index, c->payload, c->chain);
    mc_str values =
        mc_str_skip((mc_str){(const char *)c->payload->data, c->payload->len}, cell->header_size);
    if (whole && mc_tally_get(c->rows, mc_hash(values))) {
        if (c->striking)
            mc_remnants_strike(c->remnants, values);
        return true;
    }
    uint32_t end = intact_end(search, cell), start = cell->payload + (uint32_t)cell->header_size;
    mc_arena_reset(c->arena);
    const mc_value *row = whole && end == cell->end && chain_is_free(c)
                              ? mc_cell_row(cell, values, c->pages->encoding, c->arena)
                              : NULL;
    if (!row) {
        cell->end = end;
        keep_texts(c, cell, (mc_str){(const char *)search->page + start, MAX(end, start) - start});
        return true;
    }
    if (c->sifted)
        mc_tally_add(c->rows, mc_hash(values));
    for (guint i = 0; i < c->chain->len; i++)
        c->uses[g_array_index(c->chain, uint32_t, i)] = PAGE_RECOVERED;
    if (!cell->shape)
        keep_texts(c, cell, values);
    return !cell->shape || cell->shape->is_internal ||
           c->sink(cell->shape->name, row, c->where, c->data, error);
}

static bool carve_stretch(carving *c, mc_cell_search *search, uint32_t start, uint32_t end,
                          GError **error)
{
    static const uint8_t zeros[8];
    const char *page = (const char *)search->page;
    search->end = end = MIN(end, c->pages->usable);
    mc_cell cell;
    for (uint32_t at = start; at + sizeof zeros <= end;) {
        if (memcmp(page + at, zeros, sizeof zeros) == 0) {
            at += sizeof zeros / 2;
        } else if (mc_cell_at(search, at, &cell) || mc_cut_cell_at(search, at, &cell)) {
            keep_stretch(c, (mc_str){page + start, at - start});
            if (!take_cell(c, search, &cell, error))
                return false;
            at = start = cell.end;
        } else {
            at++;
        }
    }
    if (start < end)
        keep_stretch(c, (mc_str){page + start, end - start});
    return true;
}

static bool carve_live_page(carving *c, mc_cell_search *search, const mc_page_header *header,
                            uint32_t number, GError **error)
{
    g_snprintf(c->where, sizeof c->where, "unallocated space of page %u", number);
    if (!carve_stretch(c, search, header->gap, header->content, error))
        return false;
    g_snprintf(c->where, sizeof c->where, "free block of page %u", number);
    for (uint32_t at = header->first_free, last = 0; at > last && at + 4 <= c->pages->usable;) {
        if (!carve_stretch(c, search, at, at + (uint32_t)mc_big_endian(search->page + at + 2, 2),
                           error))
            return false;
        last = at;
        at = (uint32_t)mc_big_endian(search->page + at, 2);
    }
    return true;
}

/* `trees` picks the round: overflow pages wait until the cells have claimed theirs. */
static bool carve_image(carving *c, mc_page_image image, bool trees, uint8_t *page, GError **error)
{
    bool exists = image.number && image.number <= c->pages->count;
    mc_page_image current = exists ? mc_pages_current(c->pages, image.number) : image;
    bool is_current = exists && current.fd == image.fd && current.offset == image.offset;
    uint8_t use = is_current ? c->uses[image.number] : PAGE_FREE;
    if (use == PAGE_OVERFLOW || use == PAGE_RECOVERED || (use == PAGE_TREE && !trees) ||
        !mc_pages_read(c->pages, image, page))
        return true;
    mc_page_header header;
    bool is_tree = mc_page_header_of(c->pages, page, image.number, &header);
    if (is_tree != trees)
        return true;
    mc_cell_search search = {c->pages, c->distinct, exists ? c->owners[image.number] : NULL, page,
                             0};
    if (use == PAGE_TREE)
        return carve_live_page(c, &search, &header, image.number, error);
    if (is_current)
        g_snprintf(c->where, sizeof c->where, "freelist page %u", image.number);
    else
        g_snprintf(c->where, sizeof c->where, "old %s %u", image.kind, image.ordinal);
    return carve_stretch(c, &search, is_tree ? header.gap : 4, c->pages->usable, error);
}

static bool give_remnants(carving *c, GError **error)
{
    mc_value string = {.type = MC_VALUE_STRING};
    const char *where;
    for (guint cursor = 0; mc_remnants_next(c->remnants, &cursor, &string.text, &where);) {
        if (!c->sink(NULL, &string, where, c->data, error))
            return false;
    }
    mc_remnants_clear(c->remnants);
    return true;
}

static bool carve_images(carving *c, bool trees, GError **error)
{
    g_autofree uint8_t *page = mc_pages_buffer(c->pages);
    const GArray *side = c->pages->side_images;
    for (uint32_t i = 0; i < c->pages->count + side->len; i++) {
        mc_page_image image = i < c->pages->count
                                  ? mc_pages_stored(c->pages, i + 1)
                                  : g_array_index(side, mc_page_image, i - c->pages->count);
        if (!carve_image(c, image, trees, page, error) ||
            (i % BATCH == 0 &&
             !(mc_progress_add(0, error) && (c->sifted || give_remnants(c, error)))))
            return false;
    }
    return true;
}

bool mc_sqlite_carve(mc_sqlite *sqlite, bool sifted, mc_carve_sink sink, void *data, GError **error)
{
    g_autoptr(mc_pages) pages = mc_pages_open(sqlite);
    if (!pages)
        return true;
    g_autoptr(GPtrArray) shapes = mc_shapes_of(sqlite);
    g_autofree uint8_t *uses = g_malloc(pages->count + 1);
    g_autofree mc_shape **owners = g_new0(mc_shape *, pages->count + 1);
    g_autoptr(mc_tally) rows = mc_tally_new();
    g_autoptr(mc_remnants) remnants = mc_remnants_new();
    g_autoptr(GByteArray) payload = g_byte_array_new();
    g_autoptr(GArray) chain = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(mc_arena) arena = mc_arena_new();
    carving c = {pages, shapes, uses, owners, NULL, rows,   remnants, payload,
                 chain, arena,  sink, data,   "",   sifted, false,    NULL};

    walk_trees(&c, sqlite, note_live);
    g_autoptr(GPtrArray) distinct = mc_shapes_distinct(shapes);
    c.distinct = distinct;
    if (!carve_images(&c, true, error) || !carve_images(&c, false, error))
        return false;
    if ((c.striking = sifted && mc_remnants_any(remnants))) {
        walk_trees(&c, sqlite, strike_live);
        if (!carve_images(&c, true, error))
            return false;
    }
    return give_remnants(&c, error);
}
