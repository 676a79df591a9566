#include "format/lmdb_file.h"
#include "base/limits.h"
#include "base/progress.h"
#include "os/file.h"
#include "os/lock.h"

#include <unistd.h>

enum { PAGE_HEADER = 16, NODE_HEADER = 8, TREE_SIZE = 48, META_SIZE = 152, DEEPEST = 32 };
enum { P_BRANCH = 1, P_LEAF = 2, P_OVERFLOW = 4, P_LEAF2 = 0x20 };
enum { F_BIGDATA = 1, F_SUBDATA = 2, F_DUPDATA = 4 };
/* Offsets in a meta page, and in the description of a tree. */
enum { META_FREE_TREE = 40, META_MAIN_TREE = 88, META_TXNID = 144, TREE_FLAGS = 4, TREE_ROOT = 40 };

#define MAGIC MC_STR("\xde\xc0\xef\xbe")

struct mc_lmdb {
    char *path;
    int fd;
    MDB_env *env; /* with `pin`, where a slot was taken */
    MDB_txn *pin;
    uint64_t page_size, pages, size;
    uint8_t meta[META_SIZE];
    uint8_t *used; /* by page */
    char *damage;
    GByteArray *value;
};

static uint64_t number_at(const uint8_t *bytes, size_t len)
{
    uint64_t value = 0;
    memcpy(&value, bytes, len);
    return GUINT64_FROM_LE(value);
}

unsigned mc_lmdb_format(mc_str head)
{
    for (size_t at = PAGE_HEADER; at <= PAGE_HEADER + 8 && at + 8 <= head.len; at += 8) {
        if (mc_str_has_prefix(mc_str_skip(head, at), MAGIC))
            return MAX((unsigned)number_at((const uint8_t *)head.ptr + at + 4, 2), 1);
    }
    return 0;
}

/* A program that uses the file by its own name keeps "-lock" beside it, even for a data.mdb. */
bool mc_lmdb_in_folder(const char *path)
{
    g_autofree char *own_lock = g_strconcat(path, "-lock", NULL);
    return g_str_has_suffix(path, "/data.mdb") && !g_file_test(own_lock, G_FILE_TEST_EXISTS);
}

static char *lock_beside(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return mc_lmdb_in_folder(path) ? g_build_filename(folder, "lock.mdb", NULL)
                                   : g_strconcat(path, "-lock", NULL);
}

/* With any lock file but the other programs', we would write while they do. A link to the data is
 * their name for it only if it has one. */
static char *name_in_use(const char *path)
{
    g_autofree char *lock = lock_beside(path);
    char *real = g_file_test(lock, G_FILE_TEST_EXISTS) ? NULL : realpath(path, NULL);
    return real ? real : g_strdup(path);
}

char *mc_lmdb_lock_path(const char *path)
{
    g_autofree char *name = name_in_use(path);
    return lock_beside(name);
}

int mc_lmdb_open_env(MDB_env *env, const char *path, unsigned flags)
{
    g_autofree char *name = name_in_use(path), *folder = g_path_get_dirname(name);
    g_autofree char *lock = lock_beside(name);
    int no_room = flags & MDB_NOLOCK ? 0 : mc_file_reserve(lock, 0, MC_LMDB_LOCK_SIZE);
    if (no_room)
        return no_room;
    return mc_lmdb_in_folder(name) ? mdb_env_open(env, folder, flags, 0600)
                                   : mdb_env_open(env, name, flags | MDB_NOSUBDIR, 0600);
}

bool mc_lmdb_in_use(const char *path)
{
    g_autofree char *lock = mc_lmdb_lock_path(path);
    g_auto(mc_fd) fd = mc_file_open(lock, NULL, NULL);
    /* Each of its users keeps a lock on the first byte. */
    return fd >= 0 && mc_lock_is_taken(fd, (mc_lock_range){.start = 0, .len = 1});
}

bool mc_lmdb_read(const mc_lmdb *lmdb, uint64_t offset, void *buffer, size_t len)
{
    return offset <= lmdb->size && mc_read_at(lmdb->fd, buffer, len, offset) == (ssize_t)len;
}

static bool read_meta(mc_lmdb *lmdb, uint8_t newest[META_SIZE])
{
    uint8_t second[META_SIZE];
    if (!mc_lmdb_read(lmdb, 0, newest, META_SIZE))
        return false;
    lmdb->page_size = number_at(newest + META_FREE_TREE, 4);
    if (lmdb->page_size < 512 || lmdb->page_size > 65536 ||
        !mc_lmdb_read(lmdb, lmdb->page_size, second, META_SIZE) ||
        mc_lmdb_format((mc_str){(const char *)second, META_SIZE}) != 1)
        return false;
    if (number_at(second + META_TXNID, 8) > number_at(newest + META_TXNID, 8))
        memcpy(newest, second, META_SIZE);
    return true;
}

/* Pages are freed for reuse only once older than every reader, so holding any transaction that
 * began before we read the meta page protects all that we go on to read. */
static void take_slot(mc_lmdb *lmdb)
{
    if (mdb_env_create(&lmdb->env) != 0 ||
        mc_lmdb_open_env(lmdb->env, lmdb->path, MDB_RDONLY | MDB_NOTLS) != 0)
        return;
    /* A reader that was killed, as we may be, keeps its slot and makes the file grow for ever. */
    mdb_reader_check(lmdb->env, NULL);
    mdb_txn_begin(lmdb->env, NULL, MDB_RDONLY, &lmdb->pin);
}

mc_lmdb *mc_lmdb_open(const char *path, GError **error)
{
    g_autoptr(mc_lmdb) lmdb = g_new0(mc_lmdb, 1);
    lmdb->path = g_strdup(path);
    lmdb->value = g_byte_array_new();
    struct stat info;
    if ((lmdb->fd = mc_file_open(path, &info, error)) < 0)
        return NULL;
    lmdb->size = (uint64_t)info.st_size;
    bool sound = read_meta(lmdb, lmdb->meta);
    if (sound && mc_lmdb_in_use(path)) {
        take_slot(lmdb);
        sound = read_meta(lmdb, lmdb->meta) && fstat(lmdb->fd, &info) == 0;
    }
    if (!sound) {
        mc_fail(error, MC_ERROR_CORRUPT, "%s: truncated or damaged within its meta pages", path);
        return NULL;
    }
    lmdb->size = (uint64_t)info.st_size;
    lmdb->pages = lmdb->size / lmdb->page_size;
    /* A mapped writer makes its file as large as the map, and sparse. */
    lmdb->pages = MIN(lmdb->pages, MAX(number_at(lmdb->meta + META_TXNID - 8, 8) + 1, 2));
    lmdb->used = g_malloc0(lmdb->pages + 1);
    return g_steal_pointer(&lmdb);
}

void mc_lmdb_close(mc_lmdb *lmdb)
{
    if (lmdb->pin)
        mdb_txn_abort(lmdb->pin);
    if (lmdb->env)
        mdb_env_close(lmdb->env);
    if (lmdb->fd >= 0)
        close(lmdb->fd);
    g_byte_array_unref(lmdb->value);
    g_free(lmdb->used);
    g_free(lmdb->damage);
    g_free(lmdb->path);
    g_free(lmdb);
}

bool mc_lmdb_took_slot(const mc_lmdb *lmdb)
{
    return lmdb->pin;
}

typedef struct {
    mc_lmdb *lmdb;
    mc_lmdb_sink sink; /* NULL for the tree of free pages */
    void *data;
    mc_lmdb_entry entry; /* has a key while the values of that key are walked */
    bool freed;
    int depth;
} walk;

/* Always true: damage stops nothing. */
static bool damaged(const walk *w, uint64_t page)
{
    mc_lmdb *lmdb = w->lmdb;
    if (lmdb->damage || w->freed)
        return true;
    lmdb->damage =
        page >= lmdb->size / lmdb->page_size
            ? g_strdup_printf("truncated: page %" G_GUINT64_FORMAT " lies beyond its end", page)
            : g_strdup_printf("damaged at page %" G_GUINT64_FORMAT, page);
    return true;
}

static bool visit_page(walk w, uint64_t number, GError **error);
static bool visit_nodes(const walk *w, mc_str page, uint64_t offset, GError **error);

static bool visit_tree(walk w, const uint8_t *tree, GError **error)
{
    uint64_t root = number_at(tree + TREE_ROOT, 8);
    w.entry.duplicates |= number_at(tree + TREE_FLAGS, 2) & MDB_DUPSORT;
    return root == UINT64_MAX || visit_page(w, root, error);
}

static bool give(const walk *w, mc_str key, mc_str value, uint64_t offset, GError **error)
{
    mc_lmdb_entry entry = w->entry;
    entry.key = key;
    entry.value = value;
    entry.offset = offset;
    return !w->sink || w->sink(&entry, w->data, error);
}

static bool give_large(const walk *w, mc_str key, uint64_t first, uint64_t size, GError **error)
{
    mc_lmdb *lmdb = w->lmdb;
    uint64_t count = (PAGE_HEADER + size + lmdb->page_size - 1) / lmdb->page_size;
    uint8_t header[PAGE_HEADER];
    if (first >= lmdb->pages || count > lmdb->pages - first)
        return damaged(w, first < lmdb->pages ? first + count : first);
    if (!mc_lmdb_read(lmdb, first * lmdb->page_size, header, sizeof header) ||
        number_at(header, 8) != first || !(header[10] & P_OVERFLOW) ||
        memchr(lmdb->used + first, 1, count))
        return damaged(w, first);
    /* In a freed run, a page that has a header of its own was used for something else since. */
    for (uint64_t i = 1; w->freed && i < count; i++) {
        if (mc_lmdb_read(lmdb, (first + i) * lmdb->page_size, header, 8) &&
            number_at(header, 8) == first + i)
            return true;
    }
    memset(lmdb->used + first, 1, count);
    if (size > MC_MAX_RECORD_SIZE && !lmdb->damage && !w->freed)
        lmdb->damage = g_strdup_printf("a value is larger than the limit of %zu MiB",
                                       MC_MAX_RECORD_SIZE / MC_MIB);
    if (size > MC_MAX_RECORD_SIZE)
        return true;
    uint64_t offset = first * lmdb->page_size + PAGE_HEADER;
    g_byte_array_set_size(lmdb->value, (guint)size);
    if (!mc_lmdb_read(lmdb, offset, lmdb->value->data, size))
        return damaged(w, first);
    return give(w, key, (mc_str){(const char *)lmdb->value->data, size}, offset, error);
}

/* `rest` runs from the node to the end of its page, and starts at `offset` in the file. */
static bool visit_leaf_node(const walk *w, mc_str rest, uint64_t offset, GError **error)
{
    const uint8_t *node = (const uint8_t *)rest.ptr;
    uint64_t size = number_at(node, 4), flags = number_at(node + 4, 2);
    mc_str key = {rest.ptr + NODE_HEADER, number_at(node + 6, 2)};
    uint64_t stored = flags & F_BIGDATA ? 8 : size;
    if (NODE_HEADER + key.len + stored > rest.len || (flags & F_SUBDATA && size != TREE_SIZE))
        return damaged(w, w->entry.page);
    const uint8_t *value = node + NODE_HEADER + key.len;
    offset += NODE_HEADER + key.len;
    if (w->entry.key.ptr)
        return give(w, w->entry.key, key, offset - key.len, error);
    if (flags & F_BIGDATA)
        return give_large(w, key, number_at(value, 8), size, error);
    if (!(flags & (F_SUBDATA | F_DUPDATA)))
        return give(w, key, (mc_str){(const char *)value, size}, offset, error);

    walk inner = *w;
    *(flags & F_DUPDATA ? &inner.entry.key : &inner.entry.database) = key;
    if (flags & F_SUBDATA)
        return w->freed || visit_tree(inner, value, error);
    return visit_nodes(&inner, (mc_str){(const char *)value, size}, offset, error);
}

static bool visit_nodes(const walk *w, mc_str page, uint64_t offset, GError **error)
{
    const uint8_t *bytes = (const uint8_t *)page.ptr;
    uint64_t lower = page.len >= PAGE_HEADER ? number_at(bytes + 12, 2) : 0;
    if (lower < PAGE_HEADER || lower > page.len || !(bytes[10] & (P_BRANCH | P_LEAF)))
        return damaged(w, w->entry.page);
    for (uint64_t i = 0; i < (lower - PAGE_HEADER) / 2; i++) {
        uint64_t width = bytes[10] & P_LEAF2 ? number_at(bytes + 8, 2) : NODE_HEADER;
        uint64_t at = bytes[10] & P_LEAF2 ? PAGE_HEADER + i * width
                                          : number_at(bytes + PAGE_HEADER + 2 * i, 2);
        bool ok;
        if (at + width > page.len)
            ok = damaged(w, w->entry.page);
        else if (bytes[10] & P_BRANCH)
            ok = w->freed || visit_page(*w, number_at(bytes + at, 6), error);
        else if (bytes[10] & P_LEAF2)
            ok = !w->entry.key.ptr ||
                 give(w, w->entry.key, (mc_str){page.ptr + at, width}, offset + at, error);
        else
            ok = visit_leaf_node(w, mc_str_skip(page, at), offset + at, error);
        if (!ok)
            return false;
    }
    return true;
}

static bool visit_page(walk w, uint64_t number, GError **error)
{
    mc_lmdb *lmdb = w.lmdb;
    g_autofree char *page = g_malloc(lmdb->page_size);
    if (number >= lmdb->pages || lmdb->used[number] || ++w.depth > 3 * DEEPEST ||
        !mc_lmdb_read(lmdb, number * lmdb->page_size, page, lmdb->page_size) ||
        number_at((const uint8_t *)page, 8) != number)
        return damaged(&w, number);
    lmdb->used[number] = !w.freed;
    w.entry.page = number;
    return visit_nodes(&w, (mc_str){page, lmdb->page_size}, number * lmdb->page_size, error);
}

bool mc_lmdb_each(mc_lmdb *lmdb, mc_lmdb_sink sink, void *data, GError **error)
{
    memset(lmdb->used, 0, lmdb->pages);
    walk w = {lmdb, sink, data, {.database = MC_STR("")}, false, 0};
    return visit_tree(w, lmdb->meta + META_MAIN_TREE, error) &&
           visit_tree((walk){.lmdb = lmdb}, lmdb->meta + META_FREE_TREE, error);
}

bool mc_lmdb_each_freed(mc_lmdb *lmdb, mc_lmdb_sink sink, void *data, GError **error)
{
    walk w = {.lmdb = lmdb, .sink = sink, .data = data, .freed = true};
    for (uint64_t number = 2; number < lmdb->pages; number++) {
        if (!lmdb->used[number] && (!visit_page(w, number, error) || !mc_progress_add(0, error)))
            return false;
    }
    return true;
}

bool mc_lmdb_finish(mc_lmdb *lmdb, GError **error)
{
    uint8_t now[META_SIZE];
    if (!lmdb->pin && (!read_meta(lmdb, now) || memcmp(now, lmdb->meta, META_SIZE) != 0))
        return mc_fail(error, MC_ERROR_CONFLICT, "%s: a writer came while it was read; try again",
                       lmdb->path);
    return !lmdb->damage || mc_fail(error, MC_ERROR_CORRUPT, "%s: %s", lmdb->path, lmdb->damage);
}
