/* Repairs go through liblmdb, and only after our own reader has found the whole file sound. */
#include "base/fault.h"
#include "base/limits.h"
#include "format/lmdb_file.h"
#include "format/msgpack.h"
#include "importers/generic/lmdb.h"
#include "importers/kit/reword.h"
#include "os/file.h"
#include "os/owner.h"
#include "store/items.h"

#include <fcntl.h>
#include <lmdb.h>

enum { MOST_DATABASES = 1024 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MDB_env, mdb_env_close)

typedef struct {
    mc_str database, key, value;
    mc_str path; /* if `value` is only an item of the entry's (see store/items.h) */
} entry;

static bool entry_of(const mc_record *record, mc_arena *arena, entry *found, GError **error)
{
    mc_str rest = record->native, *parts[] = {&found->database, &found->key, &found->value};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        const mc_value *part = mc_msgpack_take(&rest, arena, error);
        if (!part)
            return false;
        *parts[i] = part->text;
    }
    found->path = rest.len ? mc_value_str(mc_msgpack_take(&rest, arena, NULL)) : MC_STR_NONE;
    return true;
}

static bool succeeded(int status, const char *path, GError **error)
{
    bool changed = status == MDB_NOTFOUND || status == MDB_KEYEXIST;
    return !status ||
           mc_fail(error, changed ? MC_ERROR_CONFLICT : MC_ERROR_IO, "%s: %s", path,
                   changed ? "an entry has changed since it was read" : mdb_strerror(status));
}

/* liblmdb would make a missing one too, but as root's. */
static bool make_lock_file(const char *path, mode_t mode, GError **error)
{
    g_autofree char *lock = mc_lmdb_lock_path(path);
    g_auto(mc_fd) fd = open(lock, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return fd < 0 || mc_owner_hand_over(fd, path, error);
}

static bool open_environment(const char *path, unsigned flags, MDB_env **env, GError **error)
{
    g_autoptr(mc_lmdb) trial = mc_lmdb_open(path, error);
    if (!trial || !mc_lmdb_each(trial, NULL, NULL, error) || !mc_lmdb_finish(trial, error))
        return false;
    g_clear_pointer(&trial, mc_lmdb_close);
    struct stat info;
    return (stat(path, &info) == 0 || mc_fail_errno(error, "cannot open %s", path)) &&
           (flags & MDB_NOLOCK || make_lock_file(path, info.st_mode & ACCESSPERMS, error)) &&
           succeeded(mdb_env_create(env), path, error) &&
           succeeded(mdb_env_set_maxdbs(*env, MOST_DATABASES), path, error) &&
           succeeded(mc_lmdb_open_env(*env, path, flags), path, error);
}

static int change_entry(MDB_txn *txn, const entry *e, bool adding)
{
    g_autofree char *name = e->database.len ? mc_str_dup(e->database) : NULL;
    MDB_val key = {e->key.len, (void *)e->key.ptr}, value = {e->value.len, (void *)e->value.ptr},
            now;
    MDB_dbi dbi = 0;
    unsigned flags = 0;
    int status = mdb_dbi_open(txn, name, 0, &dbi);
    status = status ? status : mdb_dbi_flags(txn, dbi, &flags);
    if (status)
        return status;
    if (adding)
        return mdb_put(txn, dbi, &key, &value,
                       flags & MDB_DUPSORT ? MDB_NODUPDATA : MDB_NOOVERWRITE);
    if (!(flags & MDB_DUPSORT) && (mdb_get(txn, dbi, &key, &now) != 0 ||
                                   !mc_str_equal((mc_str){now.mv_data, now.mv_size}, e->value)))
        return MDB_NOTFOUND;
    return mdb_del(txn, dbi, &key, &value);
}

/* `from` and `to` are items of one entry; either may be NULL. */
static bool change_item(MDB_txn *txn, const entry *from, const entry *to, int64_t position,
                        const char *path, GError **error)
{
    const entry *e = from ? from : to;
    g_autofree char *name = e->database.len ? mc_str_dup(e->database) : NULL;
    g_autoptr(GString) changed = g_string_new(NULL);
    MDB_val key = {e->key.len, (void *)e->key.ptr}, now = {0};
    MDB_dbi dbi = 0;
    int status = mdb_dbi_open(txn, name, 0, &dbi);
    if (status || ((status = mdb_get(txn, dbi, &key, &now)) && status != MDB_NOTFOUND))
        return succeeded(status, path, error);
    if (!mc_items_edit((mc_str){now.mv_data, now.mv_size},
                       from ? &(mc_item){from->path, from->value} : NULL,
                       to ? &(mc_item){to->path, to->value} : NULL, position, changed, error))
        return mc_fail_in(error, "%s", path);
    return succeeded(mdb_put(txn, dbi, &key, &(MDB_val){changed->len, changed->str}, 0), path,
                     error);
}

/* A program may sort a database by a function of its own, which the file does not record. We would
 * then put an entry where that program never finds it. */
static bool check_order(MDB_txn *txn, const entry *e, GHashTable *checked, const char *path,
                        GError **error)
{
    if (!g_hash_table_add(checked, mc_str_key(e->database)))
        return true;
    g_autofree char *name = e->database.len ? mc_str_dup(e->database) : NULL;
    MDB_dbi dbi;
    MDB_cursor *cursor;
    if (!succeeded(mdb_dbi_open(txn, name, 0, &dbi), path, error) ||
        !succeeded(mdb_cursor_open(txn, dbi, &cursor), path, error))
        return false;
    unsigned flags = 0;
    mdb_dbi_flags(txn, dbi, &flags);
    bool sorted = true;
    MDB_val key, value, last_key = {0}, last_value = {0};
    while (sorted && mdb_cursor_get(cursor, &key, &value, MDB_NEXT) == 0) {
        int order = last_key.mv_data ? mdb_cmp(txn, dbi, &last_key, &key) : -1;
        sorted = order < 0 ||
                 (order == 0 && flags & MDB_DUPSORT && mdb_dcmp(txn, dbi, &last_value, &value) < 0);
        last_key = key;
        last_value = value;
    }
    mdb_cursor_close(cursor);
    return sorted || mc_fail(error, MC_ERROR_UNSUPPORTED,
                             "%s: its program keeps the keys in an order of its own", path);
}

static bool share_a_place(const entry *a, const entry *b)
{
    return a->path.len && mc_str_equal(a->path, b->path) && mc_str_equal(a->key, b->key) &&
           mc_str_equal(a->database, b->database);
}

/* Removals come first, since they may free keys. An item that stays is changed where it is. */
static bool edit_entries(MDB_txn *txn, const char *path, const mc_edit *edits, size_t count,
                         GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GHashTable) checked = mc_str_table_new(NULL);
    for (int adding = 0; adding <= 1; adding++) {
        for (size_t i = 0; i < count; i++) {
            const mc_record *record = adding ? edits[i].after : edits[i].before;
            entry from = {0}, to = {0}, *e = adding ? &to : &from;
            if (!record)
                continue;
            if ((edits[i].before && !entry_of(edits[i].before, arena, &from, error)) ||
                (edits[i].after && !entry_of(edits[i].after, arena, &to, error)) ||
                !check_order(txn, e, checked, path, error))
                return false;
            bool stays = share_a_place(&from, &to);
            if (stays && adding)
                continue;
            if (!(e->path.len
                      ? change_item(txn, adding ? NULL : &from, adding || stays ? &to : NULL,
                                    record->position, path, error)
                      : succeeded(change_entry(txn, e, adding), path, error)))
                return false;
        }
    }
    return true;
}

/* liblmdb waits for the writers' lock without end, and a transaction belongs to the thread that
 * began it. So a thread of its own does the repair, unless we have given up by its turn. */
typedef struct {
    MDB_env *env;
    GAsyncQueue *turn, *answer;
    /* Lent by the caller, and so only for use after GO_ON. */
    const char *path;
    const mc_edit *edits;
    size_t count;
    GError **error;
} repair;

enum { GO_ON = 1, GIVEN_UP };

static void repair_clear(void *data)
{
    repair *r = data;
    g_clear_pointer(&r->env, mdb_env_close);
    g_async_queue_unref(r->turn);
    g_async_queue_unref(r->answer);
}

static void *repair_in_turn(void *data)
{
    repair *r = data;
    MDB_txn *txn = NULL;
    int status = mdb_txn_begin(r->env, NULL, 0, &txn);
    g_async_queue_push(r->turn, r);
    bool done = g_async_queue_pop(r->answer) == GINT_TO_POINTER(GO_ON) &&
                succeeded(status, r->path, r->error) &&
                edit_entries(txn, r->path, r->edits, r->count, r->error) &&
                mc_fault_point("commit to LMDB", r->error) &&
                succeeded(mdb_txn_commit(g_steal_pointer(&txn)), r->path, r->error);
    g_clear_pointer(&txn, mdb_txn_abort);
    g_atomic_rc_box_release_full(r, repair_clear);
    return GINT_TO_POINTER(done);
}

bool mc_lmdb_apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    const char *path = mc_store_first_file(store)->location;
    g_autoptr(MDB_env) env = NULL;
    if (!open_environment(path, 0, &env, error))
        return false;
    repair *r = g_atomic_rc_box_new(repair);
    *r = (repair){
        g_steal_pointer(&env), g_async_queue_new(), g_async_queue_new(), path, edits, count, error};
    g_autoptr(GThread) thread = g_thread_new("lmdb", repair_in_turn, g_atomic_rc_box_acquire(r));
    bool in_time = g_async_queue_timeout_pop(r->turn, MC_LOCK_WAIT_MS * G_TIME_SPAN_MILLISECOND);
    g_async_queue_push(r->answer, GINT_TO_POINTER(in_time ? GO_ON : GIVEN_UP));
    g_atomic_rc_box_release_full(r, repair_clear);
    return in_time ? g_thread_join(g_steal_pointer(&thread)) != NULL
                   : mc_fail(error, MC_ERROR_LOCKED, "%s: locked by another program", path);
}

bool mc_lmdb_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                    GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GString) value = g_string_new(NULL);
    mc_rewording change = {.record = record, .text = text, .vector = vector, .arena = arena};
    entry e;
    if (!entry_of(record, arena, &e, error))
        return false;
    /* A vector or a message is changed in a tree, if writing that back changes nothing else. */
    mc_value whole = {.type = MC_VALUE_BYTES, .text = e.value};
    mc_value *packed = record->rewriter ? NULL : mc_msgpack_parse(e.value, arena, NULL);
    mc_msgpack_append(value, packed);
    bool is_exact = mc_str_equal(e.value, mc_str_of_string(value));
    g_string_truncate(value, 0);
    if (packed && (is_exact || (vector.len && !mc_str_equal(e.value, record->vector)))) {
        mc_reword_value(&change, packed);
        mc_msgpack_append(value, packed);
    } else {
        mc_reword_value(&change, &whole);
        mc_str_append(value, whole.text);
    }
    mc_msgpack_append_str(native, e.database);
    mc_msgpack_append_str(native, e.key);
    mc_msgpack_append_str(native, mc_str_of_string(value));
    if (e.path.len)
        mc_msgpack_append_str(native, e.path);
    return mc_reword_finish(&change, error);
}

static bool is_unused(const char *path, GError **error)
{
    return !mc_lmdb_in_use(path) ||
           mc_fail(error, MC_ERROR_LOCKED,
                   "%s is open in another program, whose writes would be lost; stop it first",
                   path);
}

typedef struct {
    uint64_t sum, count;
} contents;

static bool add_entry(const mc_lmdb_entry *e, void *data, GError **error G_GNUC_UNUSED)
{
    contents *c = data;
    c->sum += (mc_hash(e->database) * 31 + mc_hash(e->key)) * (mc_hash(e->value) | 1);
    c->count++;
    return true;
}

static bool contents_of(const char *path, contents *c, GError **error)
{
    g_autoptr(mc_lmdb) lmdb = mc_lmdb_open(path, error);
    return lmdb && mc_lmdb_each(lmdb, add_entry, c, error) && mc_lmdb_finish(lmdb, error);
}

bool mc_lmdb_reindex(mc_store *store, GError **error)
{
    const char *path = mc_store_first_file(store)->location;
    g_autoptr(MDB_env) env = NULL;
    g_autoptr(mc_draft) draft = NULL;
    struct stat before;
    contents old = {0}, new = {0};
    if (!is_unused(path, error) || stat(path, &before) < 0 ||
        !open_environment(path, MDB_RDONLY | MDB_NOLOCK, &env, error) ||
        !(draft = mc_draft_new(path, error)) ||
        !succeeded(mdb_env_copyfd2(env, draft->fd, MDB_CP_COMPACT), path, error) ||
        !contents_of(path, &old, error) || !contents_of(draft->temporary, &new, error))
        return false;
    if (old.sum != new.sum || old.count != new.count)
        return mc_fail(error, MC_ERROR_VERIFY, "%s: its compacted copy differs from it", path);
    return is_unused(path, error) && mc_draft_commit(draft, &before, error);
}
