#include "format/sqlite/pages.h"
#include "base/limits.h"
#include "os/file.h"

#include <unistd.h>

enum { FILE_HEADER_SIZE = 100, WAL_HEADER_SIZE = 32, FRAME_HEADER_SIZE = 24, SLACK = 32 };

uint64_t mc_big_endian(const uint8_t *bytes, size_t len)
{
    uint64_t value = 0;
    for (size_t i = 0; i < len; i++)
        value = value << 8 | bytes[i];
    return value;
}

static uint32_t u32(const uint8_t *bytes)
{
    return (uint32_t)mc_big_endian(bytes, 4);
}

static uint32_t u16(const uint8_t *bytes)
{
    return (uint32_t)mc_big_endian(bytes, 2);
}

unsigned mc_varint(const uint8_t *bytes, uint64_t *value)
{
    *value = 0;
    for (unsigned i = 0; i < 8; i++) {
        *value = *value << 7 | (bytes[i] & 0x7fu);
        if (bytes[i] < 0x80)
            return i + 1;
    }
    *value = *value << 8 | bytes[8];
    return 9;
}

static int open_beside(const mc_sqlite *sqlite, const char *suffix)
{
    g_autofree char *real = realpath(sqlite->path, NULL);
    g_autofree char *path = g_strconcat(real ? real : sqlite->path, suffix, NULL);
    return mc_file_open(path, NULL, NULL);
}

static void make_current(mc_pages *pages, guint index)
{
    uint32_t number = g_array_index(pages->side_images, mc_page_image, index).number;
    g_hash_table_insert(pages->overlay, GUINT_TO_POINTER(number), GUINT_TO_POINTER(index + 1));
}

/* Frames with the header's salt count up to the last commit; the rest are left from before. */
static void list_frames(mc_pages *pages)
{
    uint8_t header[WAL_HEADER_SIZE], frame[FRAME_HEADER_SIZE];
    bool valid = mc_read_at(pages->wal, header, sizeof header, 0) == sizeof header;
    guint committed = 0;
    for (uint64_t at = WAL_HEADER_SIZE;
         mc_read_at(pages->wal, frame, sizeof frame, at) == sizeof frame;
         at += sizeof frame + pages->size) {
        mc_page_image image = {pages->wal, u32(frame), at + sizeof frame, "WAL frame",
                               pages->side_images->len + 1};
        g_array_append_val(pages->side_images, image);
        valid = valid && memcmp(frame + 8, header + 16, 8) == 0;
        if (!valid || !u32(frame + 4))
            continue;
        for (; committed < pages->side_images->len; committed++)
            make_current(pages, committed);
        pages->count = MIN(u32(frame + 4), pages->count + committed);
    }
}

/* The pages of a journal that still has its header are those that a rollback would bring back. */
static void list_journal(mc_pages *pages)
{
    static const uint8_t magic[] = {0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7};
    uint8_t header[28] = {0}, number[sizeof magic];
    mc_read_at(pages->journal, header, sizeof header, 0);
    bool hot = memcmp(header, magic, sizeof magic) == 0;
    uint64_t sector = hot && u32(header + 20) >= 512 ? u32(header + 20) : 512;
    uint32_t left = hot ? u32(header + 8) : UINT32_MAX;
    for (uint64_t at = sector; mc_read_at(pages->journal, number, 8, at) == 8;) {
        if (!left || !u32(number)) {
            /* Another segment may follow at the next sector. */
            at = (at + sector - 1) / sector * sector;
            mc_read_at(pages->journal, header, sizeof header, at);
            left = u32(header + 8) ? u32(header + 8) : UINT32_MAX;
            hot = hot && memcmp(header, magic, sizeof magic) == 0;
            at += sector;
            continue;
        }
        mc_page_image image = {pages->journal, u32(number), at + 4, "journal page", u32(number)};
        g_array_append_val(pages->side_images, image);
        if (hot)
            make_current(pages, pages->side_images->len - 1);
        at += pages->size + 8;
        left--;
    }
}

mc_pages *mc_pages_open(const mc_sqlite *sqlite)
{
    uint8_t header[FILE_HEADER_SIZE];
    struct stat info;
    int fd = mc_sqlite_fd(sqlite);
    if (mc_read_at(fd, header, sizeof header, 0) != sizeof header || fstat(fd, &info) < 0)
        return NULL;
    uint32_t size = u16(header + 16) == 1 ? 65536 : u16(header + 16);
    if (size < 512 || size - header[20] < 480)
        return NULL;
    mc_pages *pages = g_new(mc_pages, 1);
    *pages = (mc_pages){fd,
                        open_beside(sqlite, "-wal"),
                        open_beside(sqlite, "-journal"),
                        size,
                        size - header[20],
                        (uint32_t)MIN((uint64_t)info.st_size / size, INT32_MAX),
                        header[59] == 2   ? "UTF-16LE"
                        : header[59] == 3 ? "UTF-16BE"
                                          : NULL,
                        g_array_new(FALSE, FALSE, sizeof(mc_page_image)),
                        g_hash_table_new(NULL, NULL)};
    uint32_t stored = pages->count;
    list_frames(pages);
    list_journal(pages);
    pages->count = MAX(pages->count, stored);
    return pages;
}

void mc_pages_free(mc_pages *pages)
{
    if (pages->wal >= 0)
        close(pages->wal);
    if (pages->journal >= 0)
        close(pages->journal);
    g_array_unref(pages->side_images);
    g_hash_table_unref(pages->overlay);
    g_free(pages);
}

mc_page_image mc_pages_stored(const mc_pages *pages, uint32_t number)
{
    return (mc_page_image){pages->fd, number, (uint64_t)(number - 1) * pages->size, "page", number};
}

mc_page_image mc_pages_current(const mc_pages *pages, uint32_t number)
{
    guint index = GPOINTER_TO_UINT(g_hash_table_lookup(pages->overlay, GUINT_TO_POINTER(number)));
    return index ? g_array_index(pages->side_images, mc_page_image, index - 1)
                 : mc_pages_stored(pages, number);
}

uint8_t *mc_pages_buffer(const mc_pages *pages)
{
    return g_malloc0(pages->size + SLACK);
}

bool mc_pages_read(const mc_pages *pages, mc_page_image image, uint8_t *buffer)
{
    return mc_read_at(image.fd, buffer, pages->size, image.offset) == pages->size;
}

bool mc_pages_read_current(const mc_pages *pages, uint32_t number, uint8_t *buffer)
{
    return number && number <= pages->count &&
           mc_pages_read(pages, mc_pages_current(pages, number), buffer);
}

bool mc_page_header_of(const mc_pages *pages, const uint8_t *page, uint32_t number,
                       mc_page_header *header)
{
    uint32_t start = number == 1 ? FILE_HEADER_SIZE : 0;
    const uint8_t *at = page + start;
    bool interior = *at == MC_PAGE_INDEX_INTERIOR || *at == MC_PAGE_TABLE_INTERIOR;
    *header = (mc_page_header){.type = *at,
                               .cells = u16(at + 3),
                               .pointers = start + (interior ? 12 : 8),
                               .content = u16(at + 5) ? u16(at + 5) : 65536,
                               .first_free = u16(at + 1),
                               .right_child = interior ? u32(at + 8) : 0};
    header->gap = header->pointers + 2 * header->cells;
    return (interior || *at == MC_PAGE_INDEX_LEAF || *at == MC_PAGE_TABLE_LEAF) &&
           header->gap <= header->content && header->content <= pages->usable;
}

size_t mc_payload_extent(const mc_pages *pages, uint64_t size, bool in_index)
{
    uint64_t most = in_index ? (pages->usable - 12) * 64 / 255 - 23 : pages->usable - 35;
    uint64_t least = (pages->usable - 12) * 32 / 255 - 23;
    if (size <= most)
        return size;
    uint64_t local = least + (size - least) % (pages->usable - 4);
    return (local <= most ? local : least) + 4;
}

bool mc_payload_read(const mc_pages *pages, const uint8_t *local, uint64_t size, bool in_index,
                     GByteArray *payload, GArray *chain)
{
    size_t extent = mc_payload_extent(pages, size, in_index);
    g_byte_array_set_size(payload, 0);
    g_array_set_size(chain, 0);
    g_byte_array_append(payload, local, (guint)(extent == size ? size : extent - 4));
    if (extent == size)
        return true;
    g_autofree uint8_t *page = mc_pages_buffer(pages);
    uint32_t next = u32(local + extent - 4);
    while (payload->len < size) {
        if (size > MC_MAX_RECORD_SIZE || chain->len >= pages->count ||
            !mc_pages_read_current(pages, next, page))
            return false;
        g_array_append_val(chain, next);
        g_byte_array_append(payload, page + 4, (guint)MIN(size - payload->len, pages->usable - 4));
        next = u32(page);
    }
    return next == 0;
}

typedef struct {
    const mc_pages *pages;
    const mc_tree_visitor *visitor;
    GArray *pending, *chain;
    GByteArray *payload;
} tree_walk;

static void visit_cell(const tree_walk *w, const uint8_t *page, uint8_t type, uint32_t at)
{
    if (type == MC_PAGE_INDEX_INTERIOR || type == MC_PAGE_TABLE_INTERIOR) {
        g_array_append_vals(w->pending, &(uint32_t){u32(page + at)}, 1);
        at += 4;
    }
    if (type == MC_PAGE_TABLE_INTERIOR)
        return;
    uint64_t size, rowid;
    bool in_index = type != MC_PAGE_TABLE_LEAF;
    at += mc_varint(page + at, &size);
    at += in_index ? 0 : mc_varint(page + at, &rowid);
    size_t extent = mc_payload_extent(w->pages, size, in_index);
    if (at + extent > w->pages->usable)
        return;
    mc_str payload = {(const char *)page + at, size};
    if (extent != size) {
        mc_payload_read(w->pages, page + at, size, in_index, w->payload, w->chain);
        for (guint i = 0; i < w->chain->len; i++)
            w->visitor->page(g_array_index(w->chain, uint32_t, i), true, w->visitor->data);
        payload = (mc_str){(const char *)w->payload->data, w->payload->len};
    }
    w->visitor->payload(payload, w->visitor->data);
}

void mc_pages_walk(const mc_pages *pages, uint32_t root, const mc_tree_visitor *visitor)
{
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof root);
    g_autoptr(GArray) chain = g_array_new(FALSE, FALSE, sizeof root);
    g_autoptr(GByteArray) payload = g_byte_array_new();
    g_autofree uint8_t *page = mc_pages_buffer(pages);
    tree_walk w = {pages, visitor, pending, chain, payload};
    g_array_append_val(pending, root);
    for (guint next = 0; next < pending->len; next++) {
        uint32_t number = g_array_index(pending, uint32_t, next);
        mc_page_header header;
        if (!mc_pages_read_current(pages, number, page) ||
            !mc_page_header_of(pages, page, number, &header) ||
            !visitor->page(number, false, visitor->data))
            continue;
        for (uint32_t i = 0; i < header.cells; i++) {
            uint32_t at = u16(page + header.pointers + (size_t)2 * i);
            if (at < pages->usable)
                visit_cell(&w, page, header.type, at);
        }
        if (header.right_child)
            g_array_append_val(pending, header.right_child);
    }
}
