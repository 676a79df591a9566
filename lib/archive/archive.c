#include "archive/archive_private.h"
#include "archive/connectors.h"
#include "base/fault.h"
#include "base/path.h"
#include "format/json_out.h"
#include "os/file.h"
#include "os/owner.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>

#define REPOSITORY "repo.git"
#define PURGE_MARK "purge"
#define BRIEF_LOCK "brief.lock"

enum { MAX_CONFIG_SIZE = 16 << 20 };

char *mc_archive_file(const mc_archive *archive, const char *name)
{
    return g_build_filename(archive->path, name, NULL);
}

static bool is_clone(const char *path)
{
    return mc_folder_has(path, "HEAD") && mc_folder_has(path, "objects");
}

static bool is_closed(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_DIR) && g_access(path, R_OK | X_OK) < 0;
}

bool mc_archive_exists(const char *path)
{
    /* A folder that we may not look into is not taken for an empty one. */
    return *path && (mc_folder_has(path, REPOSITORY) || is_clone(path) || is_closed(path));
}

static mc_archive *new_archive(const char *path)
{
    mc_archive *archive = g_new0(mc_archive, 1);
    archive->path = g_canonicalize_filename(path, NULL);
    archive->clone = !mc_folder_has(path, REPOSITORY) && is_clone(path);
    archive->lock = archive->brief_lock = -1;
    archive->config = g_key_file_new();
    archive->arena = mc_arena_new();
    archive->entries = g_ptr_array_new();
    return archive;
}

void mc_archive_unlock(mc_archive *archive)
{
    if (archive->lock >= 0)
        mc_fd_close(archive->lock);
    if (archive->brief_lock >= 0)
        mc_fd_close(archive->brief_lock);
    archive->lock = archive->brief_lock = -1;
}

void mc_archive_free(mc_archive *archive)
{
    if (!archive)
        return;
    g_datalist_clear(&archive->derived);
    g_datalist_clear(&archive->parts);
    mc_repo_free(archive->repo);
    mc_key_free(archive->key);
    g_key_file_unref(archive->config);
    g_ptr_array_unref(archive->entries);
    mc_arena_free(archive->arena);
    mc_archive_unlock(archive);
    g_free(archive->distrust);
    g_free(archive->id);
    g_free(archive->path);
    g_free(archive);
}

/* Waits for a writer that holds the lock only briefly. Sets errno on failure. */
static bool lock_in_turn(const mc_archive *archive)
{
    g_autofree char *path = mc_archive_file(archive, BRIEF_LOCK);
    g_auto(mc_fd) brief = archive->brief_lock < 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (brief >= 0)
        flock(brief, LOCK_SH);
    return flock(archive->lock, LOCK_EX | LOCK_NB) == 0;
}

/* The kernel drops the lock with its process, so a dead writer blocks nobody. */
static bool take_lock(mc_archive *archive, GError **error)
{
    if (archive->clone)
        return mc_fail(error, MC_ERROR_UNSUPPORTED, "%s is a clone of an archive, and read-only",
                       archive->path);
    g_autofree char *path = mc_archive_file(archive, "lock");
    g_auto(mc_owner_rights) rights = mc_owner_rights_for(path);
    archive->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (archive->lock >= 0 && lock_in_turn(archive))
        return true;
    if (errno == EWOULDBLOCK)
        return mc_fail(error, MC_ERROR_LOCKED, "another memcase is writing to %s; try again later",
                       archive->path);
    return mc_fail_errno(error, "cannot lock %s", archive->path);
}

static bool load_config(mc_archive *archive, GError **error)
{
    g_autofree char *path = mc_archive_file(archive, "config");
    if (archive->clone || !g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    g_autoptr(GBytes) bytes = mc_file_read(path, MAX_CONFIG_SIZE, error);
    if (!bytes)
        return false;

    g_autoptr(GError) cause = NULL;
    mc_str text = mc_str_of_bytes(bytes);
    if (mc_str_has_prefix(text, MC_STR("\xef\xbb\xbf")))
        text = mc_str_skip(text, 3);
    if (!g_key_file_load_from_data(archive->config, text.ptr, text.len, G_KEY_FILE_KEEP_COMMENTS,
                                   &cause))
        return mc_fail(error, MC_ERROR_USAGE, "cannot read %s: %s", path, cause->message);
    if (g_key_file_get_integer(archive->config, "archive", "format", NULL) > MC_ARCHIVE_FORMAT)
        return mc_fail(error, MC_ERROR_UNSUPPORTED, "%s is for a newer memcase; upgrade", path);
    return true;
}

static bool write_config(const mc_archive *archive, GError **error)
{
    g_autofree char *path = mc_archive_file(archive, "config");
    g_autofree char *text = g_key_file_to_data(archive->config, NULL, NULL);
    return mc_file_replace(path, mc_str_of(text), error);
}

static bool save_config(mc_archive *archive, const char *key_path, GError **error)
{
    g_autofree char *key = key_path ? g_canonicalize_filename(key_path, NULL) : g_strdup("key");
    g_key_file_set_integer(archive->config, "archive", "format", MC_ARCHIVE_FORMAT);
    g_key_file_set_string(archive->config, "archive", "key", key);
    return write_config(archive, error);
}

bool mc_archive_discovers(const mc_archive *archive)
{
    return g_key_file_get_boolean(archive->config, "archive", "discover", NULL);
}

bool mc_archive_set_discovers(mc_archive *archive, GError **error)
{
    g_key_file_set_boolean(archive->config, "archive", "discover", TRUE);
    return write_config(archive, error);
}

/* For users to copy elsewhere; we go by the ledger. */
static bool save_public_key(const mc_archive *archive, const mc_key *key, GError **error)
{
    g_autofree char *path = mc_archive_file(archive, "key.pub");
    g_autofree char *public_key = mc_public_key_format(mc_key_public(key));
    g_autofree char *line = g_strconcat(public_key, " memcase\n", NULL);
    return mc_file_replace(path, mc_str_of(line), error);
}

/* Otherwise `git add` in a project would take the key, and every record. */
static bool keep_out_of_git(const mc_archive *archive, GError **error)
{
    g_autofree char *path = mc_archive_file(archive, ".gitignore");
    return g_file_test(path, G_FILE_TEST_EXISTS) || mc_file_replace(path, MC_STR("*\n"), error);
}

static bool load_repository(mc_archive *archive, GError **error)
{
    g_autofree char *path = mc_archive_file(archive, archive->clone ? NULL : REPOSITORY);
    archive->repo = mc_repo_open(path, error);
    if (!archive->repo || !mc_ledger_load(archive, error))
        return false;
    if (archive->entries->len == 0)
        return mc_fail(error, MC_ERROR_CORRUPT,
                       "%s has no ledger; a copy must be made with 'git clone --mirror'", path);
    const mc_entry *first = archive->entries->pdata[0];
    archive->id = g_strdup(first->archive);
    return true;
}

bool mc_archive_has_moved_on(const mc_archive *archive)
{
    g_autofree char *path = mc_archive_file(archive, archive->clone ? NULL : REPOSITORY);
    g_autoptr(mc_repo) now = mc_repo_open(path, NULL);
    if (!now)
        return false;
    git_oid opened = mc_repo_ref(archive->repo, MC_REF_LEDGER),
            tip = mc_repo_ref(now, MC_REF_LEDGER);
    return !git_oid_equal(&opened, &tip);
}

/* Through the chain, a new signature vouches for every entry before it. */
static bool signed_last(const mc_archive *archive, const mc_key *key)
{
    mc_public_key signer;
    return mc_entry_signer(archive, mc_ledger_head(archive), &signer, NULL) &&
           mc_public_key_equal(&signer, mc_key_public(key));
}

const mc_key *mc_archive_key(mc_archive *archive, GError **error)
{
    if (archive->key)
        return archive->key;

    g_autofree char *configured = g_key_file_get_string(archive->config, "archive", "key", NULL);
    const char *given = g_getenv("MEMCASE_KEY");
    g_autofree char *path = given && *given
                                ? g_strdup(given)
                                : g_canonicalize_filename(configured ?: "key", archive->path);
    g_autoptr(mc_key) key = mc_key_load(path, error);
    if (!key) {
        mc_fail_in(error, "without its key the archive can only be read");
        return NULL;
    }

    mc_public_key expected;
    if (!mc_public_key_parse(mc_ledger_signer(archive), &expected) ||
        !mc_public_key_equal(&expected, mc_key_public(key))) {
        mc_fail(error, MC_ERROR_VERIFY,
                "%s is not this archive's key; 'memcase init --key FILE' records a change of key",
                path);
        return NULL;
    }
    if (!signed_last(archive, key)) {
        mc_fail(error, MC_ERROR_VERIFY,
                "the ledger's last entry is not signed by %s; see 'memcase verify', and only if "
                "the entry is yours, vouch for it with 'memcase init --key FILE'",
                path);
        return NULL;
    }
    return archive->key = g_steal_pointer(&key);
}

bool mc_archive_purge_is_due(const mc_archive *archive)
{
    return mc_folder_has(archive->path, PURGE_MARK);
}

bool mc_archive_begin_purge(mc_archive *archive, GError **error)
{
    g_autofree char *mark = mc_archive_file(archive, PURGE_MARK);
    return mc_file_replace(mark, MC_STR(""), error);
}

bool mc_archive_finish_purge(mc_archive *archive, GError **error)
{
    g_autofree char *mark = mc_archive_file(archive, PURGE_MARK);
    g_autofree char *index = mc_archive_file(archive, "index");
    /* LMDB keeps deleted keys in its file, so the index goes as a whole. */
    if (!mc_file_remove(index, error) || !mc_repo_purge(archive->repo, error) ||
        !mc_fault_point("finish an erasure", error) || !mc_file_remove(mark, error))
        return mc_fail_in(error, "erased bytes are still on disk until the next change succeeds");
    return true;
}

static mc_archive *open_without_key(const char *path, mc_archive_mode mode, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR) && !mc_owner_admit(path, error))
        return NULL;
    if (is_closed(path)) {
        mc_fail_errno(error, "cannot open the archive %s", path);
        return NULL;
    }
    if (!mc_archive_exists(path)) {
        mc_fail(error, MC_ERROR_NOT_FOUND,
                "there is no archive %s%s; make one with 'memcase init PATH...'",
                *path ? "at " : "of yours here", path);
        return NULL;
    }
    g_autoptr(mc_archive) archive = new_archive(path);
    if ((mode == MC_ARCHIVE_WRITE && !take_lock(archive, error)) || !load_config(archive, error) ||
        !load_repository(archive, error))
        return NULL;
    mc_archive_allow_connectors(archive);
    return g_steal_pointer(&archive);
}

/* Signing on top of a broken chain would vouch for it. */
static bool check_chain(const mc_archive *archive, GError **error)
{
    for (guint i = 0; i < archive->entries->len; i++)
        if (!mc_ledger_check_link(archive, i, NULL))
            return mc_fail(error, MC_ERROR_VERIFY,
                           "the ledger's chain is broken at entry %u; see 'memcase verify'", i + 1);
    return true;
}

/* Erased bytes should not wait for the next change, and removing them needs no key. */
static void try_to_purge(const char *path)
{
    g_autoptr(mc_archive) writer = open_without_key(path, MC_ARCHIVE_WRITE, NULL);
    if (writer)
        mc_archive_finish_purge(writer, NULL);
}

static bool begin_writing(mc_archive *archive, GError **error)
{
    if (!check_chain(archive, error) || !mc_archive_key(archive, error))
        return false;
    mc_repo_sweep(archive->repo);
    keep_out_of_git(archive, NULL); /* release 0.1.0 did not */
    return !mc_archive_purge_is_due(archive) || mc_archive_finish_purge(archive, error);
}

mc_archive *mc_archive_open(const char *path, mc_archive_mode mode, GError **error)
{
    if (mode == MC_ARCHIVE_READ && mc_folder_has(path, PURGE_MARK))
        try_to_purge(path);
    g_autoptr(mc_archive) archive = open_without_key(path, mode, error);
    if (!archive || mode == MC_ARCHIVE_READ)
        return g_steal_pointer(&archive);
    return begin_writing(archive, error) ? g_steal_pointer(&archive) : NULL;
}

bool mc_archive_lock_briefly(mc_archive *archive, GError **error)
{
    g_autofree char *path = mc_archive_file(archive, BRIEF_LOCK);
    g_auto(mc_owner_rights) rights = mc_owner_rights_for(path);
    archive->brief_lock = archive->clone ? -1 : open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    mc_owner_rights_end(&rights);
    if (archive->brief_lock >= 0)
        flock(archive->brief_lock, LOCK_EX);
    if (take_lock(archive, error) &&
        (!mc_archive_has_moved_on(archive) ||
         mc_fail(error, MC_ERROR_CONFLICT, "%s has changed since it was opened", archive->path)) &&
        begin_writing(archive, error))
        return true;
    mc_archive_unlock(archive);
    return false;
}

/* What an interrupted creation leaves is no obstacle to the next. */
static bool prepare_folder(const char *path, GError **error)
{
    if (g_mkdir_with_parents(path, 0700) < 0)
        return mc_fail_errno(error, "cannot create %s", path);
    if (!mc_owner_admit(path, error))
        return false;
    if (mc_archive_exists(path))
        return mc_fail(error, MC_ERROR_USAGE,
                       "%s is an archive already; register more stores with 'memcase add'", path);
    g_autoptr(GPtrArray) names = mc_file_list(path, error);
    if (!names)
        return false;
    if (names->len > 1 ? !mc_folder_has(path, REPOSITORY MC_DRAFT_SUFFIX)
                       : names->len == 1 && !mc_folder_has(path, "lock"))
        return mc_fail(error, MC_ERROR_USAGE, "%s is not empty; an archive needs its own folder",
                       path);
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_auto(mc_owner_rights) rights = mc_owner_rights_for(absolute);
    return g_chmod(path, 0700) == 0 || mc_fail_errno(error, "cannot make %s private", path);
}

static bool write_first_entry(mc_archive *archive, const char *path, GError **error)
{
    uint8_t id[16];
    mc_random_fill(id, sizeof id);
    archive->id = mc_hex(id, sizeof id, g_malloc(2 * sizeof id + 1));
    if (!(archive->repo = mc_repo_open(path, error)))
        return false;
    g_autoptr(mc_change) change = mc_change_new(archive, "init", NULL, error);
    return change && mc_change_commit(change, error);
}

mc_archive *mc_archive_create(const char *path, const char *key_path, GError **error)
{
    g_autoptr(mc_key) key = key_path ? mc_key_load(key_path, error) : mc_key_generate();
    if (!key || !prepare_folder(path, error))
        return NULL;

    g_autoptr(mc_archive) archive = new_archive(path);
    g_autofree char *own_key = mc_archive_file(archive, "key");
    g_autofree char *draft = mc_archive_file(archive, REPOSITORY MC_DRAFT_SUFFIX);
    g_autofree char *repository = mc_archive_file(archive, REPOSITORY);
    g_auto(mc_owner_rights) rights = mc_owner_rights_for(archive->path);
    archive->key = g_steal_pointer(&key);
    if (!take_lock(archive, error) || !mc_file_remove(draft, error) ||
        !mc_repo_create(draft, MC_REF_SNAPSHOTS, error) ||
        !(key_path || mc_key_save(archive->key, own_key, error)) ||
        !save_public_key(archive, archive->key, error) || !save_config(archive, key_path, error) ||
        !keep_out_of_git(archive, error) || !write_first_entry(archive, draft, error))
        return NULL;

    g_clear_pointer(&archive->repo, mc_repo_free);
    if (g_rename(draft, repository) < 0) {
        mc_fail_errno(error, "cannot create %s", repository);
        return NULL;
    }
    if (!mc_file_sync(archive->path, error) || !(archive->repo = mc_repo_open(repository, error)))
        return NULL;
    return g_steal_pointer(&archive);
}

static bool appoint(mc_archive *archive, const char *public_key, GError **error)
{
    g_autoptr(mc_change) change = mc_change_new(archive, "key", NULL, error);
    if (change)
        mc_json_put_text(mc_change_members(change), "key", public_key);
    return change && mc_change_commit(change, error);
}

bool mc_archive_change_key(const char *path, const char *key_path, bool *endorsed, GError **error)
{
    g_autoptr(mc_archive) archive = open_without_key(path, MC_ARCHIVE_WRITE, error);
    if (!archive)
        return false;
    g_autoptr(mc_key) key = mc_key_load(key_path, error);
    if (!key || !check_chain(archive, error))
        return false;

    g_autofree char *public_key = mc_public_key_format(mc_key_public(key));
    bool expected = strcmp(public_key, mc_ledger_signer(archive)) == 0;
    *endorsed = expected || mc_archive_key(archive, NULL);
    if (expected && signed_last(archive, key)) /* the key has only moved */
        return save_config(archive, key_path, error);
    if (archive->key && !appoint(archive, public_key, error))
        return false;

    /* The new key accepts in an entry of its own, since anyone can write one that appoints it. */
    mc_key_free(archive->key);
    archive->key = g_steal_pointer(&key);
    return appoint(archive, public_key, error) && save_config(archive, key_path, error) &&
           save_public_key(archive, archive->key, error);
}

const char *mc_archive_path(const mc_archive *archive)
{
    return archive->path;
}

GKeyFile *mc_archive_config(const mc_archive *archive)
{
    return archive->config;
}
