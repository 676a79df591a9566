/* An archive is its magic number and then blocks, each of documents and a terminator. The first has
 * a header and declares the collections. Each other begins with a document that names a collection,
 * and either has some of its documents or says that they have ended. */
#include "format/mongo/dump.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/progress.h"
#include "format/bson.h"
#include "format/bytes.h"

#define MAGIC MC_STR("\x6d\xe2\x99\x81")
#define SUFFIX ".bson"
#define TERMINATOR UINT32_MAX
enum { SIZE = 4, SMALLEST = 5, BUFFER = 1 << 16 };

bool mc_mongo_archive_sniff(mc_str head)
{
    return mc_str_has_prefix(head, MAGIC);
}

bool mc_mongo_dump_sniff(const char *path, mc_str head)
{
    uint64_t size = mc_take_le(&(mc_cursor){.rest = head}, SIZE);
    return mc_mongo_archive_sniff(head) ||
           (g_str_has_suffix(path, SUFFIX) &&
            (!head.len || (size >= SMALLEST && size <= MC_MAX_RECORD_SIZE)));
}

mc_str mc_mongo_dump_collection(const char *path, mc_arena *arena)
{
    g_autofree char *name = g_path_get_basename(path);
    name[strlen(name) - (g_str_has_suffix(name, SUFFIX) ? strlen(SUFFIX) : 0)] = '\0';
    g_autofree char *plain = g_uri_unescape_string(name, NULL);
    return mc_arena_copy(arena, mc_str_of(plain ?: name));
}

/* CRC-64/XZ, which Go calls ECMA. */
static uint64_t add_to_sum(uint64_t sum, mc_str bytes)
{
    static uint64_t table[256];
    static gsize made;
    if (g_once_init_enter(&made)) {
        for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
            table[i] = i;
            for (int bit = 0; bit < 8; bit++)
                table[i] = table[i] >> 1 ^ (table[i] & 1 ? UINT64_C(0xC96C5795D7870F42) : 0);
        }
        g_once_init_leave(&made, 1);
    }
    sum = ~sum;
    for (size_t i = 0; i < bytes.len; i++)
        sum = table[(uint8_t)sum ^ (uint8_t)bytes.ptr[i]] ^ sum >> 8;
    return ~sum;
}

static mc_str full_name(const mc_mongo_piece *piece)
{
    return mc_arena_join(piece->arena, piece->database, '.', piece->collection);
}

static uint64_t *sum_of(GHashTable *sums, const mc_mongo_piece *piece)
{
    mc_str name = full_name(piece);
    uint64_t *sum = g_hash_table_lookup(sums, &name);
    if (!sum)
        g_hash_table_insert(sums, mc_str_key(name), sum = g_new0(uint64_t, 1));
    return sum;
}

typedef struct {
    int fd;
    uint64_t offset, end; /* of the next piece, and of the last */
    GString *buffer;
    size_t used;
    mc_mongo_piece piece;
    mc_mongo_piece_fn take;
    void *data;
} walk;

static bool damaged(const walk *w, const char *how, GError **error)
{
    return mc_fail(error, MC_ERROR_CORRUPT, "the dump %s, at byte %" G_GUINT64_FORMAT, how,
                   w->piece.offset);
}

/* Makes the next `len` bytes the piece in hand. */
static bool load(walk *w, size_t len, GError **error)
{
    w->piece.offset = w->offset;
    if (len > w->end - w->offset)
        return damaged(w, "is cut short", error);
    if (len > w->buffer->len - w->used) {
        size_t wanted = MIN(MAX(len, BUFFER), w->end - w->offset);
        ssize_t got =
            mc_read_at(w->fd, g_string_set_size(w->buffer, wanted)->str, wanted, w->offset);
        if (got < 0)
            return mc_fail_errno(error, "cannot read the dump");
        if ((size_t)got < wanted)
            return damaged(w, "is cut short", error);
        w->used = 0;
    }
    w->piece.bytes = (mc_str){w->buffer->str + w->used, len};
    return mc_progress_add(0, error);
}

/* A document, or in an archive a terminator. */
static bool load_next(walk *w, bool in_archive, GError **error)
{
    if (!load(w, SIZE, error))
        return false;
    uint64_t size = mc_take_le(&(mc_cursor){.rest = w->piece.bytes}, SIZE);
    if (in_archive && size == TERMINATOR)
        return true;
    return size >= SMALLEST && size <= MC_MAX_RECORD_SIZE ? load(w, size, error)
                                                          : damaged(w, "is damaged", error);
}

static bool give(walk *w, mc_mongo_piece_kind kind, GError **error)
{
    w->piece.kind = kind;
    w->offset += w->piece.bytes.len;
    w->used += w->piece.bytes.len;
    bool taken = w->take(&w->piece, w->data, error);
    mc_arena_reset(w->piece.arena);
    return taken;
}

static bool walk_documents(walk *w, GError **error)
{
    while (w->offset < w->end) {
        if (!load_next(w, false, error) || !give(w, MC_MONGO_DOCUMENT, error))
            return false;
    }
    return true;
}

/* The names stay in `names` until the next such document. */
static const mc_value *take_names(walk *w, mc_arena *names, GError **error)
{
    const mc_value *about = mc_bson_parse(w->piece.bytes, w->piece.arena);
    if (!about) {
        damaged(w, "is damaged", error);
        return NULL;
    }
    mc_arena_reset(names);
    w->piece.database = mc_arena_copy(names, mc_value_get_str(about, "db"));
    w->piece.collection = mc_arena_copy(names, mc_value_get_str(about, "collection"));
    w->piece.metadata = mc_value_get_str(about, "metadata");
    return about;
}

/* `sums` has the collections that have not ended. */
static bool walk_prelude(walk *w, GHashTable *sums, mc_arena *names, GError **error)
{
    if (!load(w, MAGIC.len, error) || !give(w, MC_MONGO_FRAME, error))
        return false;
    while (load_next(w, true, error)) {
        if (w->piece.bytes.len == SIZE)
            return give(w, MC_MONGO_FRAME, error);
        const mc_value *about = take_names(w, names, error);
        if (!about)
            return false;
        if (mc_value_get_integer(about, "size", 0) > 0 ||
            mc_str_is(mc_value_get_str(about, "type"), "collection"))
            sum_of(sums, &w->piece);
        if (!give(w, w->piece.collection.len ? MC_MONGO_ABOUT : MC_MONGO_FRAME, error))
            return false;
    }
    return false;
}

static bool walk_block(walk *w, GHashTable *sums, mc_arena *names, GError **error)
{
    const mc_value *header = load_next(w, true, error) ? take_names(w, names, error) : NULL;
    if (!header)
        return false;
    bool ends = mc_value_get_integer(header, "EOF", 0);
    uint64_t *sum = sum_of(sums, &w->piece);
    if (ends && *sum != (uint64_t)mc_value_get_integer(header, "CRC", 0))
        return damaged(w, "fails its checksum", error);
    mc_str name = full_name(&w->piece);
    if (ends)
        g_hash_table_remove(sums, &name);
    if (!give(w, ends ? MC_MONGO_END : MC_MONGO_FRAME, error))
        return false;
    while (load_next(w, true, error)) {
        if (w->piece.bytes.len == SIZE)
            return give(w, MC_MONGO_FRAME, error);
        if (ends)
            return damaged(w, "is damaged", error);
        *sum = add_to_sum(*sum, w->piece.bytes);
        if (!give(w, MC_MONGO_DOCUMENT, error))
            return false;
    }
    return false;
}

static bool walk_archive(walk *w, GError **error)
{
    g_autoptr(GHashTable) sums = mc_str_table_new(g_free);
    g_autoptr(mc_arena) names = mc_arena_new();
    if (!walk_prelude(w, sums, names, error))
        return false;
    while (w->offset < w->end) {
        if (!walk_block(w, sums, names, error))
            return false;
    }
    return !g_hash_table_size(sums) || damaged(w, "is cut short", error);
}

static bool run(walk w, bool (*how)(walk *w, GError **error), GError **error)
{
    g_autoptr(GString) buffer = w.buffer = g_string_new(NULL);
    g_autoptr(mc_arena) arena = w.piece.arena = mc_arena_new();
    return how(&w, error);
}

bool mc_mongo_dump_documents(int fd, uint64_t offset, uint64_t end, mc_mongo_piece_fn take,
                             void *data, GError **error)
{
    return run((walk){.fd = fd, .offset = offset, .end = end, .take = take, .data = data},
               walk_documents, error);
}

bool mc_mongo_dump_walk(int fd, const char *path, mc_mongo_piece_fn take, void *data,
                        GError **error)
{
    struct stat info;
    char head[SIZE] = {0};
    if (fstat(fd, &info) < 0 || mc_read_at(fd, head, sizeof head, 0) < 0)
        return mc_fail_errno(error, "cannot read %s", path);
    g_autoptr(mc_arena) arena = mc_arena_new();
    walk w = {.fd = fd, .end = (uint64_t)info.st_size, .take = take, .data = data};
    if (mc_mongo_archive_sniff((mc_str){head, sizeof head}))
        return run(w, walk_archive, error);
    w.piece.collection = mc_mongo_dump_collection(path, arena);
    return run(w, walk_documents, error);
}

typedef struct {
    mc_draft *out;
    GString *pending;
    GHashTable *sums;
    mc_mongo_filter_fn filter;
    void *data;
} rewriting;

static void put_declaration(const rewriting *r, const mc_mongo_piece *piece)
{
    const mc_value *about = mc_bson_parse(piece->bytes, piece->arena);
    mc_node_edit edit = {.text = r->filter(piece, r->data)};
    g_autoptr(GHashTable) edits = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(edits, (void *)mc_value_get(about, "metadata"), &edit);
    mc_tree_write(r->pending, &mc_bson_format, about, edits);
}

static void put_end(const rewriting *r, const mc_mongo_piece *piece)
{
    const mc_value *old = mc_value_get(mc_bson_parse(piece->bytes, piece->arena), "CRC");
    mc_str raw = old ? old->raw : (mc_str){piece->bytes.ptr, 0};
    mc_str_append(r->pending, mc_str_between(piece->bytes.ptr, raw.ptr));
    mc_append_le(r->pending, *sum_of(r->sums, piece), MIN(raw.len, sizeof(uint64_t)));
    mc_str_append(r->pending, mc_str_between(raw.ptr + MIN(raw.len, sizeof(uint64_t)),
                                             mc_str_end(piece->bytes)));
}

static void put_document(const rewriting *r, const mc_mongo_piece *piece)
{
    mc_str bytes = r->filter(piece, r->data);
    mc_str_append(r->pending, bytes);
    uint64_t *sum = piece->database.ptr ? sum_of(r->sums, piece) : NULL;
    if (sum)
        *sum = add_to_sum(*sum, bytes);
}

static bool put_piece(const mc_mongo_piece *piece, void *data, GError **error)
{
    const rewriting *r = data;
    if (piece->kind == MC_MONGO_DOCUMENT)
        put_document(r, piece);
    else if (piece->kind == MC_MONGO_ABOUT)
        put_declaration(r, piece);
    else if (piece->kind == MC_MONGO_END)
        put_end(r, piece);
    else
        mc_str_append(r->pending, piece->bytes);
    return r->pending->len < BUFFER ||
           (mc_draft_write(r->out, mc_str_of_string(r->pending), error) &&
            g_string_truncate(r->pending, 0));
}

bool mc_mongo_dump_rewrite(int fd, const char *path, mc_draft *out, mc_mongo_filter_fn filter,
                           void *data, GError **error)
{
    g_autoptr(GString) pending = g_string_new(NULL);
    g_autoptr(GHashTable) sums = mc_str_table_new(g_free);
    return mc_mongo_dump_walk(fd, path, put_piece, &(rewriting){out, pending, sums, filter, data},
                              error) &&
           mc_draft_write(out, mc_str_of_string(pending), error);
}
