/* A database as pages, for finding what SQLite itself no longer shows. Private to sqlite_*.c. */
#pragma once
#include "format/sqlite/sqlite.h"

enum {
    MC_PAGE_INDEX_INTERIOR = 2,
    MC_PAGE_TABLE_INTERIOR = 5,
    MC_PAGE_INDEX_LEAF = 10,
    MC_PAGE_TABLE_LEAF = 13,
};

/* One image of a page, in the database, its WAL or its journal. */
typedef struct {
    int fd;
    uint32_t number;
    uint64_t offset;
    const char *kind; /* "page", "WAL frame" or "journal page" */
    uint32_t ordinal; /* among those of its kind */
} mc_page_image;

typedef struct {
    int fd, wal, journal;
    uint32_t size, usable; /* of a page */
    uint32_t count;        /* of pages */
    const char *encoding;  /* of text; NULL for UTF-8 */
    GArray *side_images;   /* of mc_page_image: all in the WAL and the journal */
    GHashTable *overlay;   /* page number to 1 + the index of the one of those that is current */
} mc_pages;

/* NULL if the header makes no sense. */
mc_pages *mc_pages_open(const mc_sqlite *sqlite);
void mc_pages_free(mc_pages *pages);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_pages, mc_pages_free)

/* Where a page lies in the database file, and where its current image does. */
mc_page_image mc_pages_stored(const mc_pages *pages, uint32_t number);
mc_page_image mc_pages_current(const mc_pages *pages, uint32_t number);

/* A page's buffer has zeros after it, so that a varint can be read anywhere in the page. */
uint8_t *mc_pages_buffer(const mc_pages *pages);
bool mc_pages_read(const mc_pages *pages, mc_page_image image, uint8_t *buffer);
bool mc_pages_read_current(const mc_pages *pages, uint32_t number, uint8_t *buffer);

/* Reads a varint and returns its length. */
unsigned mc_varint(const uint8_t *bytes, uint64_t *value);
uint64_t mc_big_endian(const uint8_t *bytes, size_t len);

typedef struct {
    uint8_t type;
    uint32_t cells;
    uint32_t pointers, gap, content; /* offsets: of the cell pointers, their end, and the cells */
    uint32_t first_free, right_child;
} mc_page_header;

/* False unless it is a b-tree page. */
bool mc_page_header_of(const mc_pages *pages, const uint8_t *page, uint32_t number,
                       mc_page_header *header);

/* How many bytes a payload of `size` takes in its cell, with the number of any overflow page. */
size_t mc_payload_extent(const mc_pages *pages, uint64_t size, bool in_index);

/* Puts together the payload that starts at `local`. Each overflow page's number is added to the
 * array of uint32_t `chain`. False if the chain is broken. */
bool mc_payload_read(const mc_pages *pages, const uint8_t *local, uint64_t size, bool in_index,
                     GByteArray *payload, GArray *chain);

typedef struct {
    /* Called for each page of the tree and of its overflow chains; false passes it over. */
    bool (*page)(uint32_t number, bool overflow, void *data);
    void (*payload)(mc_str payload, void *data);
    void *data;
} mc_tree_visitor;

void mc_pages_walk(const mc_pages *pages, uint32_t root, const mc_tree_visitor *visitor);
