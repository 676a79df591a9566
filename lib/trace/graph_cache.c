/* The file is a row of sealed blocks, each after its length. The first has the store's counts,
 * warnings and fields, and the others its nodes. Only the program that wrote it has the key, so
 * structures are written as they lie in memory. */
#include "trace/graph_cache.h"

#include "archive/ledger/digest.h"
#include "archive/registry.h"
#include "archive/snapshot/snapshot.h"
#include "base/limits.h"
#include "base/path.h"
#include "os/file.h"
#include "os/owner.h"
#include "os/seal.h"
#include "os/stamp.h"

#include <fcntl.h>
#include <glib/gstdio.h>

enum {
    LEAST_NODES = 10000, /* fewer are read in no time */
    BLOCK = 64 << 10,
    LARGEST_BLOCK = 1024 * MC_MIB,
    AMPLE_ROOM = 1024 * MC_MIB,
};

struct mc_graph_cache {
    mc_archive *archive;
    mc_store *store;
    char *folder, *file;
    mc_digest key;
};

typedef struct {
    uint64_t records, nodes, warnings, fields;
} summary;

/* It is followed by its base if that is new, its terms, vector, strings and life. */
typedef struct {
    mc_vertex node;
    uint32_t number, packed_size, terms_size; /* the last with its vector */
    bool has_new_base;
} saved_node;

static bool make_key(mc_graph_cache *cache)
{
    const mc_store *store = cache->store;
    const GPtrArray *snapshots = mc_snapshots(cache->archive);
    g_autoptr(GPtrArray) locations = g_ptr_array_new();
    mc_sha256 sha = mc_digest_start("memcase trace key");
    int64_t reading = mc_store_reading(store);

    mc_sha256_add(&sha, (mc_str){(const char *)&reading, sizeof reading});
    mc_sha256_add_part(&sha, mc_str_of(store->name));
    for (guint i = 0; i < snapshots->len; i++) {
        const mc_snapshot *snapshot = snapshots->pdata[i];
        mc_sha256_add(&sha, mc_digest_bytes(&snapshot->entry->hash));
    }
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        mc_sha256_add_part(&sha, mc_str_of(file->path));
        if (!mc_file_is_lock(file))
            g_ptr_array_add(locations, file->location);
    }
    bool made = locations->len && mc_stamp_program(&sha) && mc_stamp_paths(&sha, locations);
    cache->key = mc_sha256_finish(&sha);
    return made;
}

mc_graph_cache *mc_graph_cache_for(mc_archive *archive, mc_store *store)
{
    g_autoptr(mc_graph_cache) cache = g_new(mc_graph_cache, 1);
    char *folder = g_build_filename(mc_archive_path(archive), "index", NULL);
    unsigned number = mc_registry_find(archive, store->name)->number;

    *cache = (mc_graph_cache){.archive = archive,
                              .store = store,
                              .folder = folder,
                              .file = g_strdup_printf("%s/trace-%u", folder, number)};
    return store->importer && !store->bundle && make_key(cache) ? g_steal_pointer(&cache) : NULL;
}

void mc_graph_cache_free(mc_graph_cache *cache)
{
    if (!cache)
        return;
    g_free(cache->folder);
    g_free(cache->file);
    g_free(cache);
}

static void put(GString *block, const void *bytes, size_t size)
{
    mc_str_append(block, (mc_str){bytes, size});
}

static void *get(mc_str *block, void *to, size_t size)
{
    memcpy(to, block->ptr, size);
    *block = mc_str_skip(*block, size);
    return to;
}

/* Unknown stays apart from empty. */
static void put_str(GString *block, mc_str s)
{
    put(block, &s, sizeof s);
    put(block, s.ptr, s.len);
    g_string_append_c(block, 0);
}

/* It is lent by the block, and followed by a NUL. */
static mc_str get_str(mc_str *block)
{
    mc_str s;
    get(block, &s, sizeof s);
    s.ptr = s.ptr ? block->ptr : NULL;
    *block = mc_str_skip(*block, s.len + 1);
    return s;
}

/* A version from a snapshot has the store as that described it. */
static void put_base(GString *block, const mc_record *base, const mc_store *live)
{
    put_str(block, base->store == live ? MC_STR_NONE : mc_str_of(base->store->format));
    put_str(block, mc_str_of(base->store->path));
    put(block, &base->store->role, sizeof base->store->role);
    put_str(block, base->file);
    put_str(block, base->path);
    put_str(block, base->container);
}

static const mc_record *get_base(mc_str *block, mc_graph *graph, mc_store *live)
{
    mc_str format = get_str(block), path = get_str(block);
    g_autoptr(mc_store) past = format.ptr ? mc_store_new(live->name, path.ptr, format.ptr) : NULL;
    mc_record base = mc_record_blank(past ?: live);
    mc_role role;

    get(block, &role, sizeof role);
    if (past) {
        past->role = role;
        past->location = g_strdup("");
    }
    base.file = get_str(block);
    base.path = get_str(block);
    base.container = get_str(block);
    return mc_graph_base(graph, &base);
}

static mc_life moved(mc_life life, uint32_t by)
{
    life.previous += life.previous == MC_NO_NODE ? 0 : by;
    life.next += life.next == MC_NO_NODE ? 0 : by;
    return life;
}

static void put_node(GString *block, const mc_graph *graph, uint32_t first, uint32_t index,
                     const mc_store *store)
{
    const mc_vertex *node = mc_graph_next(graph, index);
    const mc_vector *vector = mc_vertex_vector(node);
    saved_node saved = {
        .node = *node,
        .number = index - first,
        .packed_size = (uint32_t)mc_vertex_packed_size(node),
        .terms_size = (uint32_t)(node->term_count * sizeof *node->terms +
                                 (vector ? sizeof *vector + vector->size : 0)),
        .has_new_base = index == first || node->base != mc_graph_node(graph, index - 1)->base,
    };

    put(block, &saved, sizeof saved);
    if (saved.has_new_base)
        put_base(block, node->base, store);
    put(block, node->terms, saved.terms_size);
    put(block, node->packed, saved.packed_size);
    if (node->life) {
        mc_life life = moved(*node->life, -first);
        put(block, &life, sizeof life);
    }
}

static void *get_into(mc_str *block, mc_big_arena *arena, size_t size)
{
    return get(block, mc_big_arena_take(arena, size), size);
}

static bool get_node(mc_str *block, mc_graph *graph, uint32_t first, mc_store *store)
{
    saved_node saved;
    get(block, &saved, sizeof saved);
    if (saved.number != graph->size - first)
        return false;

    mc_vertex *node = &saved.node;
    node->base = saved.has_new_base ? get_base(block, graph, store)
                                    : mc_graph_node(graph, graph->size - 1)->base;
    node->terms = get_into(block, graph->terms, saved.terms_size);
    node->packed = get_into(block, graph->strings, saved.packed_size);
    if (node->life) {
        node->life = get_into(block, graph->big_arena, sizeof *node->life);
        *node->life = moved(*node->life, first);
    }
    mc_record record = mc_vertex_record(node);
    mc_graph_hash_names(graph, node, &record);
    *mc_graph_append(graph) = *node;
    return true;
}

static void put_summary(GString *block, const mc_store *store, uint32_t nodes)
{
    summary counts = {store->records, nodes, store->warnings->len, store->fields->len};

    put(block, &counts, sizeof counts);
    for (guint i = 0; i < store->warnings->len; i++)
        put_str(block, mc_str_of(store->warnings->pdata[i]));
    for (guint i = 0; i < store->fields->len; i++) {
        const mc_field_use *use = store->fields->pdata[i];
        put(block, &use->field, sizeof use->field);
        put_str(block, mc_str_of(use->container));
        put_str(block, mc_str_of(use->where));
    }
}

static void get_findings(mc_str block, const summary *counts, mc_store *store)
{
    store->records = counts->records;
    mc_store_forget_fields(store);
    for (uint64_t i = 0; i < counts->warnings; i++)
        mc_store_warn(store, "%s", get_str(&block).ptr);
    for (uint64_t i = 0; i < counts->fields; i++) {
        mc_field field;
        get(&block, &field, sizeof field);
        mc_str container = get_str(&block);
        mc_store_note_field(store, container, field, get_str(&block));
    }
}

/* The summary and the nodes have keys of their own, so that neither is taken for the other. */
static mc_digest summary_key(const mc_graph_cache *cache)
{
    return mc_digest_one("memcase trace summary", mc_digest_bytes(&cache->key));
}

static GBytes *read_block(int fd, uint64_t *at, const mc_digest *key)
{
    uint32_t size = 0;
    if (mc_read_at(fd, &size, sizeof size, *at) != sizeof size || size > LARGEST_BLOCK)
        return NULL;
    g_autofree char *sealed = g_malloc(size);
    *at += sizeof size + size;
    return mc_read_at(fd, sealed, size, *at - size) == size ? mc_unseal(key, (mc_str){sealed, size})
                                                            : NULL;
}

static bool write_block(int fd, GString *block, const mc_digest *key)
{
    g_autoptr(GBytes) sealed = mc_seal(key, mc_str_of_string(block));
    mc_str bytes = sealed ? mc_str_of_bytes(sealed) : MC_STR_NONE;
    uint32_t size = (uint32_t)bytes.len;

    g_string_truncate(block, 0);
    return sealed && mc_write_all(fd, (mc_str){(const char *)&size, sizeof size}) &&
           mc_write_all(fd, bytes);
}

static bool read_nodes(const mc_graph_cache *cache, int fd, uint64_t at, mc_graph *graph,
                       uint64_t count)
{
    for (uint32_t first = graph->size; graph->size - first < count;) {
        g_autoptr(GBytes) nodes = read_block(fd, &at, &cache->key);
        if (!nodes)
            return false;
        for (mc_str block = mc_str_of_bytes(nodes); block.len;)
            if (!get_node(&block, graph, first, cache->store))
                return false;
    }
    return true;
}

bool mc_graph_cache_load(const mc_graph_cache *cache, mc_graph *graph)
{
    g_auto(mc_fd) fd = mc_file_open(cache->file, NULL, NULL);
    mc_digest key = summary_key(cache);
    uint64_t at = 0;
    g_autoptr(GBytes) head = fd >= 0 ? read_block(fd, &at, &key) : NULL;
    if (!head)
        return false;

    mc_str block = mc_str_of_bytes(head);
    uint32_t first = graph->size;
    summary counts;
    get(&block, &counts, sizeof counts);
    if (!read_nodes(cache, fd, at, graph, counts.nodes)) {
        graph->size = first;
        return false;
    }
    get_findings(block, &counts, cache->store);
    return true;
}

static bool write_nodes(const mc_graph_cache *cache, int fd, const mc_graph *graph, uint32_t first)
{
    g_autoptr(GString) block = g_string_new(NULL);
    mc_digest key = summary_key(cache);

    put_summary(block, cache->store, graph->size - first);
    if (!write_block(fd, block, &key))
        return false;
    for (uint32_t i = first; i < graph->size; i++) {
        put_node(block, graph, first, i, cache->store);
        if ((block->len >= BLOCK || i + 1 == graph->size) &&
            (mc_file_room(cache->folder) < AMPLE_ROOM || !write_block(fd, block, &cache->key)))
            return false;
    }
    return true;
}

/* It is not flushed: a file that a crash has torn fails its seals. */
void mc_graph_cache_save(const mc_graph_cache *cache, const mc_graph *graph, uint32_t first)
{
    g_auto(mc_owner_rights) rights = mc_owner_rights_for(cache->file);

    g_unlink(cache->file);
    if (graph->size - first < LEAST_NODES)
        return;
    if (mc_folder_has(mc_archive_path(cache->archive), "repo.git"))
        g_mkdir(cache->folder, 0700);
    g_auto(mc_fd) fd = open(cache->file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    /* An erasure writes its entry before it removes the index. */
    if (fd >= 0 &&
        (mc_archive_has_moved_on(cache->archive) || !write_nodes(cache, fd, graph, first)))
        g_unlink(cache->file);
}
