/* A record's key is the digest of the whole file, its position the offset of its native bytes, its
 * kind the file's mode, and its source the store's format. */
#include "store/whole_file.h"
#include "base/fault.h"
#include "base/limits.h"
#include "base/path.h"
#include "os/file.h"
#include "os/owner.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

bool mc_edits_have_whole_file(const mc_edit *edits, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (mc_edit_is_whole_file(&edits[i]))
            return true;
    return false;
}

char *mc_whole_file_locate(const mc_store *store, mc_str name)
{
    char *known = mc_store_locate(store, name);
    if (known || store->files->len || g_file_test(store->location, G_FILE_TEST_EXISTS))
        return known;
    g_autofree char *base = g_path_get_basename(store->location), *relative = mc_str_dup(name);
    if (mc_str_is(name, base))
        return g_strdup(store->location);
    g_autofree char *location = g_canonicalize_filename(relative ?: "", store->location);
    return mc_path_is_within(location, store->location) ? g_steal_pointer(&location) : NULL;
}

/* How many bytes of whole lines the two have in common at their start, and then at their end. */
static void find_common(mc_str a, mc_str b, size_t *head, size_t *tail)
{
    size_t most = MIN(a.len, b.len);
    for (size_t i = 0; i < most && a.ptr[i] == b.ptr[i]; i++)
        *head = a.ptr[i] == '\n' ? i + 1 : *head;
    for (size_t i = 1; i <= most - *head && a.ptr[a.len - i] == b.ptr[b.len - i]; i++)
        *tail = a.ptr[a.len - i] == '\n' ? i - 1 : *tail;
}

static char *digest_text(mc_str bytes, char out[65])
{
    mc_digest digest = mc_sha256_of(bytes);
    return mc_hex(digest.bytes, sizeof digest.bytes, out);
}

void mc_whole_file_edit(mc_store *store, const char *name, mc_str before, mc_str after, mode_t mode,
                        mc_record *sides[2])
{
    size_t head = 0, tail = 0;
    if (store->importer->salvage_line)
        find_common(before, after, &head, &tail);
    g_autofree char *container = g_strconcat("@file/", name, NULL);
    g_autofree char *octal = g_strdup_printf("%04o", (unsigned)mode);
    const mc_file *file = mc_store_file(store, mc_str_of(name));
    g_autofree char *path = file ? g_strdup(file->path) : g_build_filename(store->path, name, NULL);
    for (int i = 0; i < 2; i++) {
        mc_str bytes = i ? after : before;
        mc_record record = mc_record_blank(store);
        char digest[65];
        sides[i] = NULL;
        if (!bytes.ptr)
            continue;
        record.state = MC_STATE_FRAME;
        record.container = mc_str_of(container);
        record.key = mc_str_of(digest_text(bytes, digest));
        record.id = record.file = mc_str_of(name);
        record.path = mc_str_of(path);
        record.text = MC_STR("");
        record.kind = mc_str_of(octal);
        record.source = mc_str_of(store->format);
        record.position = (int64_t)head;
        record.native = (mc_str){bytes.ptr + head, bytes.len - head - tail};
        sides[i] = mc_record_copy(&record);
    }
}

static bool is_missing(const char *location)
{
    struct stat info;
    return stat(location, &info) < 0 && errno == ENOENT;
}

bool mc_whole_file_is(const mc_store *store, mc_str name, const mc_record *record)
{
    g_autofree char *location = mc_whole_file_locate(store, name);
    mc_digest digest;
    if (!location || !record)
        return location && is_missing(location);
    return mc_file_digest(location, &digest, NULL) &&
           mc_str_is(record->key, mc_hex(digest.bytes, sizeof digest.bytes, (char[65]){0}));
}

/* Whoever may read the file may enter the folder. */
// NOLINTNEXTLINE(misc-no-recursion): the path gets shorter
static bool make_folder(const char *folder, mode_t file_mode, GError **error)
{
    if (!is_missing(folder))
        return true;
    g_autofree char *parent = g_path_get_dirname(folder);
    if (!make_folder(parent, file_mode, error))
        return false;
    g_auto(mc_owner_rights) rights = mc_owner_rights_for(folder);
    mode_t readers = file_mode & 0044;
    g_auto(mc_fd) fd = mkdir(folder, 0700 | readers | readers >> 2) < 0
                           ? -1
                           : open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return fd < 0 ? mc_fail_errno(error, "cannot make %s", folder)
                  : mc_owner_hand_over(fd, parent, error) && mc_file_sync(parent, error);
}

static bool make_file(const char *location, const mc_record *record, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(location), *octal = mc_str_dup(record->kind);
    mode_t mode = ((mode_t)g_ascii_strtoull(octal ?: "", NULL, 8) & 0777) | S_IRUSR | S_IWUSR;
    g_autoptr(mc_draft) draft =
        make_folder(folder, mode, error) ? mc_draft_new(location, error) : NULL;
    if (draft && fchmod(draft->fd, mode) < 0)
        return mc_fail_errno(error, "cannot make %s", location);
    return draft && mc_owner_hand_over(draft->fd, folder, error) &&
           mc_draft_write(draft, record->native, error) && mc_draft_commit(draft, NULL, error);
}

static bool change_file(const char *location, const mc_edit *edit, GError **error)
{
    struct stat seen;
    g_auto(mc_fd) fd = mc_file_open(location, &seen, error);
    g_autoptr(GBytes) content = fd < 0 ? NULL : mc_file_read(location, MC_MAX_DOCUMENT_SIZE, error);
    if (!content)
        return false;
    mc_str now = mc_str_of_bytes(content);
    if (!mc_str_is(edit->before->key, digest_text(now, (char[65]){0})))
        return mc_fail(error, MC_ERROR_CONFLICT, "%s has changed", location);
    size_t head = MIN((size_t)edit->before->position, now.len);
    g_autoptr(mc_draft) draft = mc_draft_new(location, error);
    return draft && mc_draft_write(draft, (mc_str){now.ptr, head}, error) &&
           mc_draft_write(draft, edit->after->native, error) &&
           mc_draft_write(draft, mc_str_skip(now, head + edit->before->native.len), error) &&
           mc_draft_commit(draft, &seen, error);
}

static bool apply_one(const mc_store *store, const mc_edit *edit, GError **error)
{
    mc_str name = mc_edit_subject(edit)->file;
    g_autofree char *location = mc_whole_file_locate(store, name);
    if (!location)
        return mc_fail(error, MC_ERROR_CORRUPT, "%.*s lies outside %s", MC_STR_ARG(name),
                       store->path);
    if (mc_whole_file_is(store, name, edit->after))
        return true;
    if (edit->before && edit->after)
        return change_file(location, edit, error);
    if (!mc_whole_file_is(store, name, edit->before))
        return mc_fail(error, MC_ERROR_CONFLICT, "%s has changed", location);
    g_autofree char *folder = g_path_get_dirname(location);
    return edit->after ? make_file(location, edit->after, error)
                       : mc_fault_point("remove a file", error) &&
                             mc_file_remove(location, error) && mc_file_sync(folder, error);
}

bool mc_whole_files_apply(const mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    for (size_t i = 0; i < count; i++)
        if (mc_edit_is_whole_file(&edits[i]) && !apply_one(store, &edits[i], error))
            return false;
    return true;
}
