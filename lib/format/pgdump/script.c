/* Writes out the script that an archive stands for. */
#include "base/limits.h"
#include "base/progress.h"
#include "format/bundle.h"
#include "format/pgdump/toc.h"

#include <fcntl.h>

enum { BLOCK_SIZE = 64 * 1024, TAIL_SIZE = 8 };

typedef struct {
    mc_pg_archive *archive;
    GError *damage;
    GError *failure; /* of our own, after which nothing more is read */
    GString *pending;
    uint64_t written;   /* `pending` included */
    uint64_t allowance; /* of bytes that may still be unpacked */
    GHashTable *unused; /* the names of the parts that no entry has led to yet */
    /* Of the stream in hand: */
    bool is_object;
    GString *tail;
} rendering;

static void flush(rendering *r)
{
    if (!r->failure && !mc_write_all(r->archive->script, mc_str_of_string(r->pending)))
        mc_fail_errno(&r->failure, "cannot unpack it in %s", g_get_tmp_dir());
    if (!r->failure)
        mc_progress_add(0, &r->failure);
    g_string_truncate(r->pending, 0);
}

static void put(rendering *r, mc_str text)
{
    mc_str_append(r->pending, text);
    r->written += text.len;
    if (r->pending->len >= BLOCK_SIZE)
        flush(r);
}

/* Takes `error`. */
static void note_damage(rendering *r, GError *error)
{
    if (r->damage)
        g_error_free(error);
    else
        r->damage = error;
}

#define note_corrupt(r, ...) note_damage(r, g_error_new(MC_ERROR, MC_ERROR_CORRUPT, __VA_ARGS__))

static bool spend(rendering *r, size_t len, GError **error)
{
    if (len > r->allowance && !r->failure)
        mc_fail(&r->failure, MC_ERROR_LIMIT,
                "it unpacks to more than the limit of %d times its size", MC_MAX_EXPANSION);
    r->allowance -= MIN(len, r->allowance);
    if (r->failure)
        g_propagate_error(error, g_error_copy(r->failure));
    return !r->failure;
}

static bool put_data(mc_str bytes, void *data, GError **error)
{
    rendering *r = data;
    if (!spend(r, bytes.len, error))
        return false;
    if (r->is_object) {
        g_autofree char *hex = mc_hex(bytes.ptr, bytes.len, g_malloc(2 * bytes.len + 1));
        put(r, MC_STR("SELECT pg_catalog.lowrite(0, E'\\\\x"));
        put(r, (mc_str){hex, 2 * bytes.len});
        put(r, MC_STR("');\n"));
        return true;
    }
    put(r, bytes);
    mc_str_append(r->tail, mc_str_skip(bytes, bytes.len - MIN(bytes.len, TAIL_SIZE)));
    g_string_erase(r->tail, 0, (gssize)(r->tail->len - MIN(r->tail->len, TAIL_SIZE)));
    return true;
}

/* pg_dump ends a table's INSERTs with two empty lines, and its COPY with a mark. */
static bool ends_whole(const mc_pg_entry *entry, GString *tail)
{
    if (!entry->copy.len)
        return g_str_has_suffix(tail->str, "\n\n");
    g_strchomp(tail->str);
    return strcmp(tail->str, "\\.") == 0 || g_str_has_suffix(tail->str, "\n\\.");
}

/* `oid` is 0 for a table's rows. */
static mc_pg_stream *put_stream(rendering *r, const mc_pg_entry *entry, uint32_t oid,
                                mc_pg_method method, mc_pg_pipe pipe)
{
    mc_pg_stream stream = {.is_object = oid, .method = method};
    g_autofree char *opening = g_strdup_printf("SELECT pg_catalog.lo_open('%u', 131072);\n", oid);
    if (!oid)
        put(r, entry->copy);
    stream.script.start = r->written;
    if (oid)
        put(r, mc_str_of(opening));
    r->is_object = oid;
    g_string_truncate(r->tail, 0);
    pipe.push = put_data;
    pipe.to = r;
    GError *error = NULL;
    if (mc_pg_decode(method, &pipe, &error) && !oid && !ends_whole(entry, r->tail))
        mc_fail(&error, MC_ERROR_CORRUPT, "its rows are cut short");
    if (oid)
        put(r, MC_STR("SELECT pg_catalog.lo_close(0);\n\n"));
    stream.script.end = r->written;
    if (error && oid) {
        mc_fail_in(&error, "large object %u", oid);
    } else if (error) {
        mc_fail_in(&error, "table %.*s", MC_STR_ARG(entry->tag));
        put(r, entry->copy.len ? MC_STR("\n\\.\n") : MC_STR("\n;\n"));
    }
    if (error)
        note_damage(r, error);
    GArray *streams = g_array_append_val(r->archive->streams, stream);
    return &g_array_index(streams, mc_pg_stream, streams->len - 1);
}

static bool holds_objects(const mc_pg_entry *entry)
{
    return mc_str_is(entry->kind, "BLOBS");
}

/* The custom format has each stream in chunks, of which the last is empty. */
typedef struct {
    mc_pg_input *in;
    uint64_t left;
    bool ended;
} chunking;

static bool pull_chunk(mc_str *bytes, void *data, GError **error)
{
    chunking *c = data;
    if (!c->left && !c->ended) {
        int64_t len = mc_pg_take_int(c->in);
        if (len < 0)
            mc_pg_stop(c->in, "the archive is damaged");
        c->left = (uint64_t)len;
        c->ended = !len;
    }
    *bytes = c->ended ? MC_STR("") : mc_pg_take_some(c->in, c->left);
    c->left -= bytes->len;
    if (c->in->error)
        g_propagate_error(error, g_error_copy(c->in->error));
    return !c->in->error;
}

static void put_chunks(rendering *r, mc_pg_input *in, const mc_pg_entry *entry, uint32_t oid)
{
    uint64_t start = in->offset;
    chunking c = {.in = in};
    mc_pg_stream *stream =
        put_stream(r, entry, oid, r->archive->method, (mc_pg_pipe){.pull = pull_chunk, .from = &c});
    for (mc_str unread; !r->failure && !c.ended && pull_chunk(&unread, &c, NULL);)
        continue;
    stream->chunks = (mc_pg_span){start, in->offset};
}

static void put_block(rendering *r, mc_pg_input *in, GHashTable *due)
{
    uint64_t start = in->offset, type = mc_pg_take_bytes(in, 1);
    int64_t id = mc_pg_take_int(in);
    mc_pg_entry *entry = g_hash_table_lookup(due, &id);
    if (!entry || entry->block || (entry->stated && entry->stated != start) ||
        type != (holds_objects(entry) ? MC_PG_OBJECTS_BLOCK : MC_PG_TABLE_BLOCK)) {
        mc_pg_stop(in, "the archive has data that its table of contents does not list");
        return;
    }
    entry->block = start;
    if (type == MC_PG_TABLE_BLOCK)
        put_chunks(r, in, entry, 0);
    for (uint32_t oid;
         type == MC_PG_OBJECTS_BLOCK && !r->failure && (oid = (uint32_t)mc_pg_take_int(in));)
        put_chunks(r, in, entry, oid);
}

/* The blocks are read one after another, since an archive that went to a pipe places none. */
static void put_blocks(rendering *r, mc_pg_input *in)
{
    const GArray *entries = r->archive->entries;
    g_autoptr(GHashTable) due = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < entries->len; i++) {
        mc_pg_entry *entry = &g_array_index(entries, mc_pg_entry, i);
        if (entry->has_data)
            g_hash_table_insert(due, &entry->id, entry);
    }
    while (!in->error && !r->failure && in->offset < r->archive->size)
        put_block(r, in, due);
    for (guint i = 0; !in->error && i < entries->len; i++) {
        const mc_pg_entry *entry = &g_array_index(entries, mc_pg_entry, i);
        if (entry->has_data && !entry->block)
            note_corrupt(r, "the archive is cut short, and lacks the data of %.*s",
                         MC_STR_ARG(entry->tag));
    }
}

typedef struct {
    int fd;
    uint64_t offset;
    const char *name;
    mc_pg_method method;
    char buffer[BLOCK_SIZE];
} part;

static bool pull_part(mc_str *bytes, void *data, GError **error)
{
    part *p = data;
    ssize_t got = mc_read_at(p->fd, p->buffer, sizeof p->buffer, p->offset);
    *bytes = (mc_str){p->buffer, (size_t)MAX(got, 0)};
    p->offset += bytes->len;
    return got >= 0 || mc_fail_errno(error, "cannot read %s", p->name);
}

static void part_free(part *p)
{
    mc_fd_close(p->fd);
    g_free(p);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(part, part_free)

/* As with pg_restore, its ending tells its compression. Only a name in the folder is opened. */
static part *open_part(rendering *r, mc_str name)
{
    static const struct {
        const char *ending;
        mc_pg_method method;
    } forms[] = {{"", MC_PG_PLAIN}, {".gz", MC_PG_GZIP}, {".lz4", MC_PG_LZ4}, {".zst", MC_PG_ZSTD}};
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_autofree char *whole = g_strdup_printf("%.*s%s", MC_STR_ARG(name), forms[i].ending);
        if (!g_hash_table_remove(r->unused, whole))
            continue;
        g_autofree char *path = g_build_filename(r->archive->folder, whole, NULL);
        struct stat info;
        g_autoptr(part) p = g_new(part, 1);
        if ((p->fd = mc_file_open(path, &info, NULL)) < 0)
            break;
        p->offset = 0;
        p->name = mc_arena_copy(r->archive->arena, mc_str_of(whole)).ptr;
        /* With lz4 and zstd, pg_dump writes no frame for an empty large object. */
        p->method = forms[i].method != MC_PG_GZIP && !info.st_size ? MC_PG_PLAIN : forms[i].method;
        r->allowance += (uint64_t)info.st_size * MC_MAX_EXPANSION;
        return g_steal_pointer(&p);
    }
    note_corrupt(r, "its file %.*s is missing or cannot be opened", MC_STR_ARG(name));
    return NULL;
}

static void put_part(rendering *r, const mc_pg_entry *entry, uint32_t oid, mc_str name)
{
    g_autoptr(part) p = open_part(r, name);
    if (p)
        put_stream(r, entry, oid, p->method, (mc_pg_pipe){.pull = pull_part, .from = p})->file =
            p->name;
}

static bool collect(mc_str bytes, void *list, GError **error)
{
    return mc_str_append(list, bytes)->len <= MC_MAX_DOCUMENT_SIZE ||
           mc_fail(error, MC_ERROR_LIMIT, "its list of large objects is past the limit of 1 GiB");
}

/* The entry's file has a line for each: its oid, and the name of its file. */
static void put_objects(rendering *r, const mc_pg_entry *entry)
{
    /* The tar format gives the entry a name that its file does not have. */
    g_autofree char *name = r->archive->version < MC_PG_WITH_RELKIND
                                ? g_strdup("blobs.toc")
                                : g_strdup_printf("blobs_%" G_GINT64_FORMAT ".toc", entry->id);
    g_autoptr(part) p = open_part(r, mc_str_of(name));
    g_autoptr(GString) list = g_string_new(NULL);
    GError *error = NULL;
    if (p && !mc_pg_decode(p->method, &(mc_pg_pipe){pull_part, p, collect, list}, &error))
        note_damage(r, error);
    for (mc_str rest = mc_str_of_string(list), line, number;
         !r->failure && mc_str_next(&rest, '\n', &line);) {
        uint32_t oid =
            mc_str_next(&line, ' ', &number) ? (uint32_t)g_ascii_strtoull(number.ptr, NULL, 10) : 0;
        if (oid)
            put_part(r, entry, oid, line);
    }
}

static void put_parts(rendering *r)
{
    g_autoptr(GPtrArray) names = mc_file_list(r->archive->folder, &r->failure);
    g_autoptr(GHashTable) unused = r->unused = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; names && i < names->len; i++) {
        if (mc_pg_archive_names_part(names->pdata[i]))
            g_hash_table_add(unused, names->pdata[i]);
    }
    for (guint i = 0; !r->failure && i < r->archive->entries->len; i++) {
        const mc_pg_entry *entry = &g_array_index(r->archive->entries, mc_pg_entry, i);
        if (entry->has_data && holds_objects(entry))
            put_objects(r, entry);
        else if (entry->has_data)
            put_part(r, entry, 0, entry->file);
    }
    for (guint i = 0; names && i < names->len; i++) {
        if (g_hash_table_contains(unused, names->pdata[i]))
            note_corrupt(r, "its file %s belongs to nothing in " MC_PG_TOC_NAME,
                         (const char *)names->pdata[i]);
    }
}

static void put_archive(rendering *r)
{
    mc_pg_archive *archive = r->archive;
    mc_pg_input in = {.archive = archive};
    mc_pg_read_toc(archive, &in);
    put(r, MC_STR("-- PostgreSQL database dump\n"));
    for (guint i = 0; i < archive->entries->len; i++) {
        mc_pg_entry *entry = &g_array_index(archive->entries, mc_pg_entry, i);
        entry->script = (mc_pg_span){r->written, r->written + entry->definition.len};
        put(r, entry->definition);
        put(r, MC_STR("\n;\n")); /* large objects are defined by a list of numbers */
    }
    if (!archive->folder)
        put_blocks(r, &in);
    else if (in.offset < archive->size)
        mc_pg_stop(&in, "other data follows the table of contents");
    if (in.error)
        note_damage(r, in.error);
    if (archive->folder)
        put_parts(r);
    put(r, MC_STR("-- PostgreSQL database dump complete\n"));
    flush(r);
}

static bool prepare(mc_pg_archive *archive, GError **error)
{
    char head[16];
    struct stat info;
    ssize_t got = mc_read_at(archive->fd, head, sizeof head, 0);
    if (got < 0 || fstat(archive->fd, &info) < 0)
        return mc_fail_errno(error, "cannot read");
    archive->size = (uint64_t)info.st_size;
    if (mc_pg_archive_has_parts((mc_str){head, (size_t)got}) &&
        !(archive->folder = mc_file_folder(archive->fd, error)))
        return false;
    archive->script = open(g_get_tmp_dir(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    return archive->script >= 0 || mc_fail_errno(error, "cannot unpack it in %s", g_get_tmp_dir());
}

mc_pg_archive *mc_pg_archive_open(int fd, GError **damage)
{
    mc_pg_archive *archive = g_new(mc_pg_archive, 1);
    *archive = (mc_pg_archive){.fd = fd,
                               .entries = g_array_new(FALSE, FALSE, sizeof(mc_pg_entry)),
                               .streams = g_array_new(FALSE, FALSE, sizeof(mc_pg_stream)),
                               .arena = mc_arena_new(),
                               .script = -1};
    if (!prepare(archive, damage))
        return archive;
    g_autoptr(GString) pending = g_string_new(NULL), tail = g_string_new(NULL);
    rendering r = {.archive = archive,
                   .pending = pending,
                   .allowance = mc_bundle_budget_for(archive->size).bytes,
                   .tail = tail};
    put_archive(&r);
    if (r.failure)
        g_clear_error(&r.damage);
    if (r.failure || r.damage)
        g_propagate_error(damage, r.failure ?: r.damage);
    return archive;
}

void mc_pg_archive_free(mc_pg_archive *archive)
{
    if (!archive)
        return;
    mc_fd_close(archive->script);
    mc_arena_free(archive->arena);
    g_array_unref(archive->entries);
    g_array_unref(archive->streams);
    g_free(archive->folder);
    g_free(archive);
}

int mc_pg_archive_script(const mc_pg_archive *archive)
{
    return archive->script;
}
