/* Keys: "m" for the state, "s" and a serial number for a chunk's summary, "e" and a store for its
 * end, and "k", "i" or "c", a store and a level for a sorted run of identities, ids or chunks. Runs
 * are merged like the digits of a counter, since random inserts would rewrite most of a B-tree. */
#include "archive/snapshot/index.h"
#include "archive/archive_private.h"
#include "archive/ledger/record_line.h"
#include "archive/snapshot/snapshot_private.h"
#include "base/fault.h"
#include "base/limits.h"
#include "base/progress.h"
#include "format/lmdb_file.h"
#include "os/file.h"
#include "os/owner.h"
#include "os/scratch.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <lmdb.h>
#include <unistd.h>
#include <xxhash.h>

enum { LAYOUT = 2, KEY_BYTES = 12, MOST_RUNS = 40, SORT_BITS = 16, TIDY_AFTER = 1 << 22 };
enum { BY_IDENTITY, BY_ID, BY_CHUNK, KINDS };

typedef struct {
    uint32_t layout, erasures;
    uint32_t summaries; /* how many it holds */
    uint32_t snapshots; /* how many it covers */
    mc_digest entry;    /* the hash of the last one's ledger entry, or of the first entry */
    uint8_t secret[XXH3_SECRET_SIZE_MIN + 56];
} state;

typedef struct __attribute__((packed)) {
    uint8_t key[KEY_BYTES];
    uint32_t line;
} item;

typedef struct {
    const item *items;
    size_t count;
} run;

typedef struct {
    GArray *items[KINDS];
    GArray *chunks; /* noted_chunk */
    size_t tidy;    /* how many items there were when repeats were last dropped */
} notes;

typedef struct {
    mc_chunk_id id;
    mc_chunk_summary summary;
} noted_chunk;

typedef struct __attribute__((packed)) {
    char kind;
    uint32_t store;
    uint8_t level;
} store_key;

struct mc_index {
    mc_archive *archive;
    mc_scratch *scratch;
    char *folder;
    MDB_env *env;
    MDB_txn *txn;
    MDB_dbi db;
    state state;
    GHashTable *notes; /* by store */
    GString *content;
    unsigned runs_store; /* whose identities `runs` are; 0 for none */
    run runs[MOST_RUNS];
};

#define VALUE_OF(object) (&(MDB_val){sizeof(object), (void *)&(object)})

static bool fail_lmdb(const mc_index *index, int rc, GError **error)
{
    return mc_fail(error, rc > 0 ? MC_ERROR_IO : MC_ERROR_CORRUPT, "the index in %s: %s",
                   index->folder, mdb_strerror(rc));
}

static void end_txn(mc_index *index)
{
    g_clear_pointer(&index->txn, mdb_txn_abort);
    index->runs_store = 0;
}

static int begin_txn(mc_index *index, unsigned flags)
{
    end_txn(index);
    int rc = mdb_txn_begin(index->env, NULL, flags, &index->txn);
    if (rc == MDB_MAP_RESIZED && (rc = mdb_env_set_mapsize(index->env, 0)) == 0)
        rc = mdb_txn_begin(index->env, NULL, flags, &index->txn);
    return rc ? rc : mdb_dbi_open(index->txn, NULL, 0, &index->db);
}

static bool get_exactly(mc_index *index, MDB_val *key, void *value, size_t size)
{
    MDB_val found;
    if (mdb_get(index->txn, index->db, key, &found) != 0 || found.mv_size != size)
        return false;
    memcpy(value, found.mv_data, size);
    return true;
}

static store_key key_of_run(int kind, unsigned store, size_t level)
{
    return (store_key){"kic"[kind], store, (uint8_t)level};
}

/* Largest first, and ended by an empty one. Returns their number. */
static size_t get_runs(mc_index *index, int kind, unsigned store, run runs[MOST_RUNS])
{
    size_t level = 0;
    for (MDB_val found; level < MOST_RUNS - 1; level++) {
        store_key key = key_of_run(kind, store, level);
        if (mdb_get(index->txn, index->db, VALUE_OF(key), &found) != 0)
            break;
        runs[level] = (run){found.mv_data, found.mv_size / sizeof(item)};
    }
    runs[level] = (run){0};
    return level;
}

/* The items of `sorted` whose keys start with `size` bytes of `key`. */
static run find_items(run sorted, const void *key, size_t size)
{
    size_t low = 0, high = sorted.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (memcmp(sorted.items[middle].key, key, size) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    while (high < sorted.count && memcmp(sorted.items[high].key, key, size) == 0)
        high++;
    return (run){sorted.items + low, high - low};
}

bool mc_index_line(mc_index *index, unsigned store, const mc_identity *identity, uint32_t *line)
{
    if (index->runs_store != store)
        get_runs(index, BY_IDENTITY, index->runs_store = store, index->runs);
    for (const run *sorted = index->runs; sorted->items; sorted++) {
        run found = find_items(*sorted, identity->bytes, KEY_BYTES);
        if (found.count > 0) {
            *line = found.items->line;
            return true;
        }
    }
    return false;
}

/* The shorter of two runs is sought in the longer, so many names cost a small store little. */
static void append_lines(mc_index *index, int kind, unsigned store, const GArray *keys, size_t size,
                         GArray *lines)
{
    run runs[MOST_RUNS], sought = {(const item *)keys->data, keys->len};
    for (size_t level = get_runs(index, kind, store, runs); level-- > 0;) {
        run held = runs[level];
        for (size_t i = 0; held.count < sought.count && i < held.count; i++)
            if (find_items(sought, held.items[i].key, size).count)
                g_array_append_vals(lines, &(uint32_t){held.items[i].line}, 1);
        for (size_t i = 0; held.count >= sought.count && i < sought.count; i++) {
            run found = find_items(held, sought.items[i].key, size);
            for (size_t k = 0; k < found.count; k++)
                g_array_append_vals(lines, &(uint32_t){found.items[k].line}, 1);
        }
    }
}

static XXH128_hash_t hash_id(const mc_index *index, mc_str id)
{
    return XXH3_128bits_withSecret(id.ptr, id.len, index->state.secret, sizeof index->state.secret);
}

static int compare_keys(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, KEY_BYTES);
}

mc_index_names mc_index_names_of(mc_index *index, const char *const *names)
{
    mc_index_names keys = {g_array_new(FALSE, FALSE, sizeof(item)),
                           g_array_new(FALSE, FALSE, sizeof(item))};
    for (; *names; names++) {
        item key = {0};
        if (mc_ref_parse(mc_str_of(*names), key.key))
            g_array_append_val(keys.refs, key);
        XXH128_hash_t hash = hash_id(index, mc_str_of(*names));
        memcpy(key.key, &hash, KEY_BYTES);
        g_array_append_val(keys.ids, key);
    }
    g_array_sort(keys.refs, compare_keys);
    g_array_sort(keys.ids, compare_keys);
    return keys;
}

void mc_index_names_clear(mc_index_names *names)
{
    g_array_unref(names->refs);
    g_array_unref(names->ids);
}

void mc_index_lines_named(mc_index *index, unsigned store, const mc_index_names *names,
                          GArray *lines)
{
    append_lines(index, BY_IDENTITY, store, names->refs, MC_REF_BYTES, lines);
    append_lines(index, BY_ID, store, names->ids, KEY_BYTES, lines);
}

mc_stamp mc_index_stamp(mc_index *index, const mc_record *record)
{
    mc_record_content(index->content, record);
    mc_stamp hash = XXH3_64bits_withSecret(index->content->str, index->content->len,
                                           index->state.secret, sizeof index->state.secret);
    return (hash & ~(mc_stamp)7) | MC_STAMP_RECORD |
           (record->state == MC_STATE_LIVE ? MC_STAMP_LIVE : 0);
}

uint32_t mc_index_end(mc_index *index, unsigned store)
{
    store_key key = {'e', store, 0};
    uint32_t end = 0;
    get_exactly(index, VALUE_OF(key), &end, sizeof end);
    return end;
}

static store_key key_of_summary(uint32_t serial)
{
    return (store_key){'s', GUINT32_TO_BE(serial), 0};
}

static XXH128_hash_t hash_chunk(const mc_index *index, const mc_chunk_id *id)
{
    return hash_id(index, (mc_str){(const char *)id, sizeof *id});
}

static bool get_chunk(mc_index *index, unsigned store, const mc_chunk_id *id,
                      mc_chunk_summary *summary)
{
    run runs[MOST_RUNS];
    XXH128_hash_t hash = hash_chunk(index, id);
    for (size_t level = 0, count = get_runs(index, BY_CHUNK, store, runs); level < count; level++) {
        run found = find_items(runs[level], &hash, KEY_BYTES);
        store_key key = key_of_summary(found.count ? found.items->line : 0);
        if (found.count)
            return get_exactly(index, VALUE_OF(key), summary, sizeof *summary);
    }
    return false;
}

bool mc_index_chunk(mc_index *index, unsigned store, const mc_chunk_id *id,
                    mc_chunk_summary *summary, GError **error)
{
    return get_chunk(index, store, id, summary) ||
           mc_fail(error, MC_ERROR_VERIFY,
                   "a snapshot has changed since it was recorded; see 'memcase verify'");
}

static void free_notes(gpointer data)
{
    notes *noted = data;
    for (int kind = 0; kind < KINDS; kind++)
        g_array_unref(noted->items[kind]);
    g_array_unref(noted->chunks);
    g_free(noted);
}

static notes *notes_of(mc_index *index, unsigned store)
{
    notes *noted = g_hash_table_lookup(index->notes, GUINT_TO_POINTER(store));
    if (noted)
        return noted;
    g_hash_table_insert(index->notes, GUINT_TO_POINTER(store), noted = g_new0(notes, 1));
    for (int kind = 0; kind < KINDS; kind++)
        noted->items[kind] = g_array_new(FALSE, FALSE, sizeof(item));
    noted->chunks = g_array_new(FALSE, FALSE, sizeof(noted_chunk));
    return noted;
}

static void note_item(GArray *items, const void *key, uint32_t line)
{
    item added = {.line = line};
    memcpy(added.key, key, KEY_BYTES);
    g_array_append_val(items, added);
}

void mc_index_note_record(mc_index *index, unsigned store, uint32_t line, const mc_record *record,
                          const mc_identity *identity)
{
    notes *noted = notes_of(index, store);
    XXH128_hash_t hash = hash_id(index, record->id);
    note_item(noted->items[BY_IDENTITY], identity->bytes, line);
    note_item(noted->items[BY_ID], &hash, line);
}

void mc_index_note_chunk(mc_index *index, unsigned store, const mc_chunk_id *id,
                         const mc_chunk_summary *summary)
{
    g_array_append_vals(notes_of(index, store)->chunks, &(noted_chunk){*id, *summary}, 1);
}

void mc_index_forget(mc_index *index, unsigned store)
{
    g_hash_table_remove(index->notes, GUINT_TO_POINTER(store));
}

static int compare_items(const void *a, const void *b)
{
    uint64_t left, right;
    memcpy(&left, a, sizeof left);
    memcpy(&right, b, sizeof right);
    if (left == right)
        return memcmp(a, b, sizeof(item));
    return GUINT64_FROM_BE(left) < GUINT64_FROM_BE(right) ? -1 : 1;
}

static size_t bucket_of(const item *one)
{
    return (size_t)one->key[0] << 8 | one->key[1];
}

/* Sorts, and drops repeats. Keys are hashes, so dealing them out first leaves little to compare. */
static void tidy_items(GArray *items)
{
    item *all = (item *)items->data;
    if (items->len < 1u << SORT_BITS) {
        g_array_sort(items, compare_items);
    } else {
        g_autofree item *copy = g_memdup2(all, items->len * sizeof *all);
        g_autofree guint *ends = g_new0(guint, (1u << SORT_BITS) + 1);
        for (guint i = 0; i < items->len; i++)
            ends[bucket_of(&copy[i]) + 1]++;
        for (size_t bucket = 0; bucket < 1u << SORT_BITS; bucket++)
            ends[bucket + 1] += ends[bucket];
        for (guint i = 0; i < items->len; i++)
            all[ends[bucket_of(&copy[i])]++] = copy[i];
        for (size_t bucket = 0, start = 0; bucket < 1u << SORT_BITS; start = ends[bucket++])
            qsort(all + start, ends[bucket] - start, sizeof *all, compare_items);
    }
    guint kept = 0;
    for (guint i = 0; i < items->len; i++)
        if (kept == 0 || compare_items(&all[kept - 1], &all[i]) != 0)
            all[kept++] = all[i];
    g_array_set_size(items, kept);
}

/* `items` takes in the runs that it replaces, which does no harm if the write is tried again. */
static int put_run(mc_index *index, int kind, unsigned store, GArray *items)
{
    run runs[MOST_RUNS];
    size_t count = get_runs(index, kind, store, runs), level = count;
    if (items->len == 0)
        return 0;
    for (; level > 0 && runs[level - 1].count < 2 * (size_t)items->len; level--)
        g_array_append_vals(items, runs[level - 1].items, (guint)runs[level - 1].count);
    tidy_items(items);

    int rc = 0;
    for (; rc == 0 && count > level; count--) {
        store_key old = key_of_run(kind, store, count - 1);
        rc = mdb_del(index->txn, index->db, VALUE_OF(old), NULL);
    }
    store_key key = key_of_run(kind, store, level);
    MDB_val value = {items->len * sizeof(item), items->data};
    return rc ? rc : mdb_put(index->txn, index->db, VALUE_OF(key), &value, 0);
}

static int put_notes(mc_index *index, unsigned store, notes *noted, uint32_t *serial)
{
    uint32_t end = mc_index_end(index, store);
    int rc = 0;
    g_array_set_size(noted->items[BY_CHUNK], 0);
    for (guint i = 0; rc == 0 && i < noted->chunks->len; i++) {
        const noted_chunk *chunk = &g_array_index(noted->chunks, noted_chunk, i);
        XXH128_hash_t hash = hash_chunk(index, &chunk->id);
        store_key key = key_of_summary(*serial);
        note_item(noted->items[BY_CHUNK], &hash, (*serial)++);
        for (uint32_t slot = 0; slot < MC_CHUNK_LINES; slot++)
            if (chunk->summary.stamps[slot] != MC_STAMP_ABSENT)
                end = MAX(end, chunk->id.index * MC_CHUNK_LINES + slot + 1);
        rc = mdb_put(index->txn, index->db, VALUE_OF(key), VALUE_OF(chunk->summary), MDB_APPEND);
    }
    for (int kind = 0; rc == 0 && kind < KINDS; kind++)
        rc = put_run(index, kind, store, noted->items[kind]);
    store_key key = {'e', store, 0};
    return rc ? rc : mdb_put(index->txn, index->db, VALUE_OF(key), VALUE_OF(end), 0);
}

static int put_all(mc_index *index, state *reached)
{
    state saved;
    reached->summaries = 0;
    int rc = begin_txn(index, 0);
    if (rc == 0 && get_exactly(index, VALUE_OF("m"), &saved, sizeof saved)) {
        /* Another process got here first. */
        if (memcmp(saved.secret, reached->secret, sizeof saved.secret) != 0)
            rc = mdb_drop(index->txn, index->db, 0);
        else if (saved.snapshots >= reached->snapshots)
            return 0;
        else
            reached->summaries = saved.summaries;
    }
    GHashTableIter stores;
    g_hash_table_iter_init(&stores, index->notes);
    for (gpointer store, noted; rc == 0 && g_hash_table_iter_next(&stores, &store, &noted);)
        rc = put_notes(index, GPOINTER_TO_UINT(store), noted, &reached->summaries);
    if (rc == 0)
        rc = mdb_put(index->txn, index->db, VALUE_OF("m"), VALUE_OF(*reached), 0);
    return rc ? rc : mdb_txn_commit(g_steal_pointer(&index->txn));
}

/* The index keeps the page size with which it was made, which need not be this kernel's. */
static size_t used_size(const mc_index *index)
{
    MDB_envinfo info;
    MDB_stat pages;
    mdb_env_info(index->env, &info);
    mdb_env_stat(index->env, &pages);
    return (info.me_last_pgno + 1) * pages.ms_psize;
}

static int grow(mc_index *index, size_t more)
{
    end_txn(index);
    return mdb_env_set_mapsize(index->env, (used_size(index) + more) / MC_MIB * MC_MIB + MC_MIB);
}

bool mc_index_save(mc_index *index, const mc_snapshot *snapshot, GError **error)
{
    if (!mc_fault_point("write the index", error))
        return false;
    index->state.snapshots = snapshot->number;
    index->state.entry = snapshot->entry->hash;
    int rc = MDB_MAP_FULL;
    for (size_t room = 96 * MC_MIB; rc == MDB_MAP_FULL; room *= 4)
        rc = grow(index, room) ?: put_all(index, &index->state);
    g_hash_table_remove_all(index->notes);
    return (rc == 0 && (rc = begin_txn(index, MDB_RDONLY)) == 0) || fail_lmdb(index, rc, error);
}

static bool read_chunk(mc_index *index, unsigned number, mc_store *store, const mc_chunk_id *id,
                       GError **error)
{
    g_auto(mc_chunk) chunk = {0};
    g_autoptr(mc_arena) arena = mc_arena_new();
    if (!mc_chunk_load(&chunk, index->archive->repo, id, error))
        return false;

    mc_chunk_summary summary = {.digest = mc_chunk_digest(&chunk)};
    for (const mc_line *line = chunk.lines; line < chunk.lines + chunk.count; line++) {
        mc_stamp *stamp = &summary.stamps[line->number % MC_CHUNK_LINES];
        mc_record record;
        *stamp = MC_STAMP_ERASED;
        if (line->erased)
            continue;
        mc_arena_reset(arena);
        if (!mc_record_line_get(line, store, MC_WANT_VECTOR | MC_WANT_NATIVE, arena, &record,
                                error))
            return false;
        mc_identity identity = mc_record_identity(&record);
        *stamp = mc_index_stamp(index, &record);
        mc_index_note_record(index, number, line->number, &record, &identity);
    }
    mc_index_note_chunk(index, number, id, &summary);

    notes *noted = notes_of(index, number);
    if (noted->items[BY_ID]->len > 2 * noted->tidy + TIDY_AFTER) {
        for (int kind = 0; kind < KINDS; kind++)
            tidy_items(noted->items[kind]);
        noted->tidy = noted->items[BY_ID]->len;
    }
    return mc_progress_add(chunk.count, error);
}

static bool read_store(mc_index *index, const mc_coverage *coverage, GHashTable *seen,
                       GError **error)
{
    git_oid sheet;
    mc_chunk_summary known;
    if (!mc_snapshot_sheet(index->archive, coverage, &sheet, error))
        return false;
    g_autoptr(mc_store) store = mc_store_new(coverage->name, "", "");
    g_autoptr(GArray) chunks = mc_sheet_unseen_chunks(index->archive->repo, &sheet, seen, error);
    for (guint i = 0; chunks && i < chunks->len; i++) {
        const mc_chunk_id *id = &g_array_index(chunks, mc_chunk_id, i);
        if (!get_chunk(index, coverage->number, id, &known) &&
            !read_chunk(index, coverage->number, store, id, error))
            return false;
    }
    return chunks != NULL;
}

static bool catch_up(mc_index *index, GError **error)
{
    g_autoptr(GHashTable) seen = mc_sheet_seen_new();
    const mc_snapshot *last = NULL, *snapshot;
    for (unsigned number = index->state.snapshots + 1;
         (snapshot = mc_snapshot_numbered(index->archive, number)); number++) {
        const GPtrArray *stores = mc_snapshot_stores(index->archive, last = snapshot, error);
        if (!stores)
            return false;
        mc_progress_step(0, "indexing snapshot %u", number);
        for (guint i = 0; i < stores->len; i++)
            if (mc_coverage_holds(stores->pdata[i]) &&
                !read_store(index, stores->pdata[i], seen, error))
                return false;
    }
    return !last || mc_index_save(index, last, error);
}

static uint32_t count_erasures(const mc_archive *archive)
{
    uint32_t count = 0;
    for (guint i = 0; i < archive->entries->len; i++)
        count += strcmp(((const mc_entry *)archive->entries->pdata[i])->action, "erase") == 0;
    return count;
}

/* A reader may find it ahead of its own view of the archive, and then has all that it needs. */
static bool is_ours(mc_index *index)
{
    const mc_snapshot *last = mc_snapshot_numbered(index->archive, index->state.snapshots);
    return index->state.layout == LAYOUT &&
           index->state.erasures == count_erasures(index->archive) &&
           (last ? mc_digest_equal(&last->entry->hash, &index->state.entry)
                 : index->archive->lock < 0 && mc_archive_has_moved_on(index->archive));
}

/* LMDB would read past the end of a file that was cut short. */
static int check_size(mc_index *index)
{
    struct stat file;
    int fd;
    if (mdb_env_get_fd(index->env, &fd) != 0 || fstat(fd, &file) < 0)
        return MDB_INVALID;
    return used_size(index) <= (size_t)file.st_size ? 0 : MDB_CORRUPTED;
}

static void close_env(mc_index *index)
{
    end_txn(index);
    g_clear_pointer(&index->env, mdb_env_close);
    g_hash_table_remove_all(index->notes);
}

static bool open_in(mc_index *index, const char *parent, bool afresh, GError **error)
{
    g_auto(mc_owner_rights) rights = mc_owner_rights_for(parent);
    close_env(index);
    g_free(index->folder);
    index->folder = g_build_filename(parent, "index", NULL);
    if (afresh && !mc_file_remove(index->folder, error))
        return false;
    g_mkdir(index->folder, 0700);
    g_autofree char *lock = g_build_filename(index->folder, "lock.mdb", NULL);
    int rc = mc_file_reserve(lock, O_CREAT, MC_LMDB_LOCK_SIZE) ?: mdb_env_create(&index->env)
                 ?: mdb_env_open(index->env, index->folder, MDB_NOTLS, 0600)
                 ?: check_size(index) ?: mdb_reader_check(index->env, NULL)
                 ?: begin_txn(index, MDB_RDONLY);
    if (rc != 0)
        return fail_lmdb(index, rc, error);

    if (!get_exactly(index, VALUE_OF("m"), &index->state, sizeof index->state)) {
        index->state = (state){.layout = LAYOUT, .erasures = count_erasures(index->archive)};
        mc_random_fill(index->state.secret, sizeof index->state.secret);
    } else if (!is_ours(index)) {
        return fail_lmdb(index, MDB_VERSION_MISMATCH, error);
    }
    return catch_up(index, error);
}

mc_index *mc_index_open(mc_archive *archive, GError **error)
{
    g_autoptr(mc_index) index = g_new0(mc_index, 1);
    index->archive = archive;
    index->notes = g_hash_table_new_full(NULL, NULL, NULL, free_notes);
    index->content = g_string_new(NULL);

    bool own = !archive->clone && access(archive->path, W_OK) == 0;
    if (!own && !(index->scratch = mc_scratch_new(NULL, error)))
        return NULL;
    const char *parent = own ? archive->path : index->scratch->path;
    if (!(own && open_in(index, parent, false, NULL)) && !open_in(index, parent, true, error))
        return NULL;
    return g_steal_pointer(&index);
}

void mc_index_free(mc_index *index)
{
    if (!index)
        return;
    close_env(index);
    g_hash_table_unref(index->notes);
    g_string_free(index->content, TRUE);
    g_clear_pointer(&index->scratch, mc_scratch_free);
    g_free(index->folder);
    g_free(index);
}
