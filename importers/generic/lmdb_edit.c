/* Repairs go through liblmdb, and only after our own reader has found the whole file sound. */
#include "base/fault.h"
#include "base/file.h"
#include "base/owner.h"
#include "format/lmdb_file.h"
#include "format/msgpack.h"
#include "importers/generic/lmdb.h"
#include "store/items.h"
#include "store/reword.h"

#include <fcntl.h>
#include <lmdb.h>

enum { MOST_DATABASES = 1024 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MDB_env, mdb_env_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MDB_txn, mdb_txn_abort)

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
    bool in_folder = mc_lmdb_in_folder(path);
    g_autofree char *name = in_folder ? g_path_get_dirname(path) : g_strdup(path);
    struct stat info;
    return (stat(path, &info) == 0 || mc_fail_errno(error, "cannot open %s", path)) &&
           (flags & MDB_NOLOCK || make_lock_file(path, info.st_mode & ACCESSPERMS, error)) &&
           succeeded(mdb_env_create(env), path, error) &&
           succeeded(mdb_env_set_maxdbs(*env, MOST_DATABASES), path, error) &&
           succeeded(mdb_env_open(*env, name, flags | (in_folder ? 0u : MDB_NOSUBDIR),
                                  info.st_mode & ACCESSPERMS),
                     path, error);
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

static int change_item(MDB_txn *txn, const entry *e, bool adding, int64_t position)
{
    g_autofree char *name = e->database.len ? mc_str_dup(e->database) : NULL;
    g_autoptr(GString) changed = g_string_new(NULL);
    MDB_val key = {e->key.len, (void *)e->key.ptr}, now = {0};
    mc_item item = {e->path, e->value};
    MDB_dbi dbi = 0;
    int status = mdb_dbi_open(txn, name, 0, &dbi);
    if (status || ((status = mdb_get(txn, dbi, &key, &now)) && status != MDB_NOTFOUND))
        return status;
    if (!mc_items_edit((mc_str){now.mv_data, now.mv_size}, adding ? NULL : &item,
                       adding ? &item : NULL, position, changed, NULL))
        return MDB_NOTFOUND;
    return mdb_put(txn, dbi, &key, &(MDB_val){changed->len, changed->str}, 0);
}

bool mc_lmdb_apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    const char *path = mc_store_first_file(store)->location;
    g_autoptr(MDB_env) env = NULL;
    g_autoptr(MDB_txn) txn = NULL;
    g_autoptr(mc_arena) arena = mc_arena_new();
    if (!open_environment(path, 0, &env, error) ||
        !succeeded(mdb_txn_begin(env, NULL, 0, &txn), path, error))
        return false;
    for (int adding = 0; adding <= 1; adding++) {
        for (size_t i = 0; i < count; i++) {
            const mc_record *record = adding ? edits[i].after : edits[i].before;
            entry e;
            if (!record)
                continue;
            if (!entry_of(record, arena, &e, error))
                return false;
            int status = e.path.len ? change_item(txn, &e, adding, record->position)
                                    : change_entry(txn, &e, adding);
            if (!succeeded(status, path, error))
                return false;
        }
    }
    return mc_fault_point("commit to LMDB", error) &&
           succeeded(mdb_txn_commit(g_steal_pointer(&txn)), path, error);
}

bool mc_lmdb_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                    GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GString) value = g_string_new(NULL);
    mc_rewording change = {record, text, vector, arena, false};
    entry e;
    if (!entry_of(record, arena, &e, error))
        return false;
    mc_value *packed = mc_msgpack_parse(e.value, arena, NULL);
    if (mc_str_equal(e.value, record->text)) {
        change.found = true;
        mc_str_append(value, text);
    } else if (vector.len && mc_str_equal(e.value, record->vector)) {
        mc_str_append(value, vector);
    } else if (!mc_reword_json(&change, e.value, value) && packed) {
        mc_reword_value(&change, packed);
        mc_msgpack_append(value, packed);
    }
    mc_msgpack_append_str(native, e.database);
    mc_msgpack_append_str(native, e.key);
    mc_msgpack_append_str(native, value->len || change.found ? mc_str_of_string(value) : e.value);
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
