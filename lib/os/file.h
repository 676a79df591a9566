/* Reading and durably replacing files. Files are opened, written and removed with the rights of
 * their owner: see os/owner.h. */
#pragma once
#include "base/error.h"
#include "base/hash.h"

#include <sys/stat.h>

/* A descriptor that closes with its scope: `g_auto(mc_fd) fd = open(...)`. */
typedef int mc_fd;
void mc_fd_close(mc_fd fd);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(mc_fd, mc_fd_close, -1)

/* Opens a regular file for reading, sparing its access time where we may. Anything else is
 * refused without blocking. Returns -1 on failure; `info` may be NULL.
 * Closing the descriptor drops every SQLite and LMDB lock that this process has on the file. */
int mc_file_open(const char *path, struct stat *info, GError **error);

/* The folder in which an open file lies. */
char *mc_file_folder(int fd, GError **error);

/* The whole file, followed by a NUL. It is read rather than mapped, since another program may
 * cut it short. Fails with MC_ERROR_LIMIT if it is larger than `limit`. */
GBytes *mc_file_read(const char *path, size_t limit, GError **error);

/* Reads until `len` bytes or the end of the file. Returns the count, or -1 with errno set. */
ssize_t mc_read_at(int fd, void *buffer, size_t len, uint64_t offset);
/* Sets errno on failure. */
bool mc_write_all(int fd, mc_str bytes);

bool mc_file_digest(const char *path, mc_digest *digest, GError **error);

/* Whether two readings of stat() show the same file with the same content. */
bool mc_file_unchanged(const struct stat *before, const struct stat *after);

/* Tries it, and leaves no trace. For a folder: whether a file can be made in it. */
bool mc_file_is_writable(const char *path);

/* Copies all of an open file to a new one, of mode 0600. */
bool mc_file_copy(int from, const char *to, GError **error);

/* Has the disk set aside room for the whole file and at least `least` bytes, leaving its length. A
 * write through a mapping to a page that has no room is a SIGBUS. `flags` are added to open()'s.
 * Returns ENOSPC or EDQUOT if there is no room, and otherwise 0. Drops locks as mc_file_open(). */
int mc_file_reserve(const char *path, int flags, off_t least);

/* How many bytes we may still write in `folder`; UINT64_MAX if that is not known. */
uint64_t mc_file_room(const char *folder);

/* Swaps two files or folders in one step. Sets errno on failure: EINVAL or ENOSYS where the file
 * system cannot do it. */
bool mc_file_exchange(const char *one, const char *other);

/* A new version of a file, written beside it and then renamed over it. A symlink is followed;
 * mode, owner, ACL and extended attributes are kept. A file that is new gets mode 0600. */
typedef struct {
    int fd;
    char *named; /* the path as it was given */
    char *target, *temporary;
} mc_draft;

mc_draft *mc_draft_new(const char *path, GError **error);
bool mc_draft_write(mc_draft *draft, mc_str bytes, GError **error);
/* With `expected`, fails with MC_ERROR_CONFLICT if the file is no longer as that stat() saw it. */
bool mc_draft_commit(mc_draft *draft, const struct stat *expected, GError **error);
/* Removes a draft that was not committed. */
void mc_draft_free(mc_draft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_draft, mc_draft_free)

/* The ending of a draft's name. */
#define MC_DRAFT_SUFFIX ".memcase-draft"

/* All three steps of a draft. */
bool mc_file_replace(const char *path, mc_str content, GError **error);

/* Flushes a file or folder. */
bool mc_file_sync(const char *path, GError **error);

/* Removes a file or a whole tree, following no symlink. What is already gone is no error. */
bool mc_file_remove(const char *path, GError **error);

/* The sorted names in a folder. */
GPtrArray *mc_file_list(const char *folder, GError **error);
