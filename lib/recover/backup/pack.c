#include "recover/backup/pack.h"
#include "base/fault.h"
#include "base/progress.h"
#include "format/pgdump/archive.h"
#include "format/tar_acl.h"
#include "os/file.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

enum { BUFFER_SIZE = 128 * 1024 };

typedef struct archive packer;
typedef struct archive_entry packed_entry;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(packer, archive_write_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(packed_entry, archive_entry_free)

static mode_t usual_mode(mode_t most)
{
    mode_t mask = umask(077);
    umask(mask);
    return most & ~mask;
}

/* What the folder holds now, as `bundle` describes it. A folder that it only implies, or a file
 * that re-indexing has made, takes after its first file. */
static mc_bundle *describe(const char *folder, const mc_bundle *bundle, GError **error)
{
    mc_bundle *now = mc_folder_list(folder, error);
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    const mc_member *model = NULL;
    for (guint i = 0; i < bundle->members->len; i++) {
        mc_member *member = bundle->members->pdata[i];
        g_hash_table_insert(listed, member->name, member);
        model = model ?: member->type == MC_MEMBER_FILE ? member : NULL;
    }
    for (guint i = 0; now && i < now->members->len; i++) {
        mc_member *member = now->members->pdata[i];
        const mc_member *own = g_hash_table_lookup(listed, member->name);
        const mc_member *from = own && own->type == member->type ? own : model;
        bool is_folder = member->type == MC_MEMBER_FOLDER;
        member->mode = is_folder && (!from || from != own) ? usual_mode(0777)
                       : from                              ? from->mode & 0777
                                                           : 0600;
        member->uid = from ? from->uid : member->uid;
        member->gid = from ? from->gid : member->gid;
        mc_acls_clear(&member->acls);
        if (own && own == from)
            member->acls = mc_acls_copy(&own->acls);
        if (own && own->modified != MC_TIME_NONE)
            member->modified = own->modified;
    }
    return now;
}

typedef struct {
    const char *ending;
    int format, filter;
} packing;

static const packing *packing_named(const char *name)
{
    enum { TAR = ARCHIVE_FORMAT_TAR_PAX_RESTRICTED, RAW = ARCHIVE_FORMAT_RAW };
    static const packing known[] = {
        {".zip", ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE},
        {".7z", ARCHIVE_FORMAT_7ZIP, ARCHIVE_FILTER_NONE},
        {".tar", TAR, ARCHIVE_FILTER_NONE},
        {".tar.gz", TAR, ARCHIVE_FILTER_GZIP},
        {".tgz", TAR, ARCHIVE_FILTER_GZIP},
        {".tar.xz", TAR, ARCHIVE_FILTER_XZ},
        {".txz", TAR, ARCHIVE_FILTER_XZ},
        {".tar.zst", TAR, ARCHIVE_FILTER_ZSTD},
        {".tzst", TAR, ARCHIVE_FILTER_ZSTD},
        {".tar.bz2", TAR, ARCHIVE_FILTER_BZIP2},
        {".tbz2", TAR, ARCHIVE_FILTER_BZIP2},
        {".tar.lz4", TAR, ARCHIVE_FILTER_LZ4},
        {".gz", RAW, ARCHIVE_FILTER_GZIP},
        {".xz", RAW, ARCHIVE_FILTER_XZ},
        {".zst", RAW, ARCHIVE_FILTER_ZSTD},
        {".bz2", RAW, ARCHIVE_FILTER_BZIP2},
        {".lz4", RAW, ARCHIVE_FILTER_LZ4},
        {"", RAW, ARCHIVE_FILTER_NONE},
    };
    const packing *found = known;
    while (!g_str_has_suffix(name, found->ending))
        found++;
    return found;
}

/* Returns the format, which is ARCHIVE_FORMAT_RAW for a file by itself. */
static int set_format(packer *out, const mc_bundle *bundle, const char *name)
{
    const packing *named = name ? packing_named(name) : NULL;
    int format =
        bundle->is_one_file ? ARCHIVE_FORMAT_RAW : bundle->format & ARCHIVE_FORMAT_BASE_MASK;
    archive_write_set_bytes_in_last_block(out, 1);
    if (named && (named->format != ARCHIVE_FORMAT_RAW || format == ARCHIVE_FORMAT_RAW)) {
        archive_write_set_format(out, named->format);
        archive_write_add_filter(out, named->filter);
        return named->format;
    }
    if (format != ARCHIVE_FORMAT_ZIP && format != ARCHIVE_FORMAT_7ZIP &&
        format != ARCHIVE_FORMAT_RAW)
        format = ARCHIVE_FORMAT_TAR_PAX_RESTRICTED;
    archive_write_set_format(out, format);
    for (guint i = 0; i < bundle->filters->len; i++)
        archive_write_add_filter(out, g_array_index(bundle->filters, int, i));
    return format;
}

bool mc_folder_pack_keeps_acls(const mc_bundle *bundle, const char *name)
{
    g_autoptr(packer) trial = archive_write_new();
    return (set_format(trial, bundle, name) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
}

static bool fail_packing(packer *out, GError **error)
{
    return mc_fail(error, MC_ERROR_IO, "cannot write an archive: %s",
                   archive_error_string(out) ?: "failed");
}

static bool pack_member(packer *out, const char *folder, const mc_member *member, GError **error)
{
    static const unsigned types[] = {
        [MC_MEMBER_FILE] = AE_IFREG, [MC_MEMBER_FOLDER] = AE_IFDIR, [MC_MEMBER_SYMLINK] = AE_IFLNK};
    struct stat info = {0};
    g_autofree char *path = g_build_filename(folder, member->name, NULL);
    g_auto(mc_fd) fd = member->type == MC_MEMBER_FILE ? mc_file_open(path, &info, error) : -1;
    if (member->type == MC_MEMBER_FILE && fd < 0)
        return false;
    g_autoptr(packed_entry) entry = archive_entry_new();
    archive_entry_copy_pathname(entry, member->name);
    archive_entry_set_filetype(entry, types[member->type]);
    archive_entry_set_perm(entry, member->mode);
    if ((archive_format(out) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR)
        mc_tar_acl_write(entry, &member->acls);
    archive_entry_set_uid(entry, member->uid);
    archive_entry_set_gid(entry, member->gid);
    archive_entry_set_size(entry, info.st_size);
    archive_entry_copy_symlink(entry, member->target);
    if (member->modified != MC_TIME_NONE)
        archive_entry_set_mtime(entry, member->modified / MC_SECOND, 0);
    if (archive_write_header(out, entry) < ARCHIVE_WARN)
        return fail_packing(out, error);

    g_autofree char *buffer = g_malloc(BUFFER_SIZE);
    for (off_t at = 0; at < info.st_size;) {
        ssize_t got = mc_read_at(fd, buffer, BUFFER_SIZE, (uint64_t)at);
        if (got <= 0)
            return mc_fail_errno(error, "cannot read %s", path);
        if (archive_write_data(out, buffer, (size_t)got) != got)
            return fail_packing(out, error);
        if (!mc_progress_add((uint64_t)got, error))
            return false;
        at += got;
    }
    return true;
}

/* Past a link, ".." would climb from wherever that leads, so it is allowed only at the start. */
static bool is_inner_link(const mc_member *member)
{
    int depth = 0;
    bool descending = false;
    if (member->type != MC_MEMBER_SYMLINK || !member->target || *member->target == '/')
        return false;
    for (const char *at = member->name; (at = strchr(at, '/')); at++)
        depth++;
    for (mc_str rest = mc_str_of(member->target), part; mc_str_next(&rest, '/', &part);) {
        if (mc_str_is(part, "..") && (descending || depth-- == 0))
            return false;
        descending |= part.len && !mc_str_is(part, ".") && !mc_str_is(part, "..");
    }
    return true;
}

static int compare_ranks(gconstpointer a, gconstpointer b, void *ranks)
{
    /* A member that is new has no rank, which wraps to the last. */
    guint left = GPOINTER_TO_UINT(g_hash_table_lookup(ranks, (*(mc_member *const *)a)->name)) - 1;
    guint right = GPOINTER_TO_UINT(g_hash_table_lookup(ranks, (*(mc_member *const *)b)->name)) - 1;
    return MC_ORDER(left, right);
}

/* pg_restore reads a tar in one pass, and needs its files in the order that pg_dump gave them. */
static void keep_order(mc_bundle *now, const mc_bundle *bundle)
{
    g_autoptr(GHashTable) ranks = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < bundle->members->len; i++)
        g_hash_table_insert(ranks, ((mc_member *)bundle->members->pdata[i])->name,
                            GUINT_TO_POINTER(i + 1));
    if (g_hash_table_contains(ranks, MC_PG_TOC_NAME))
        g_ptr_array_sort_with_data(now->members, compare_ranks, ranks);
}

bool mc_folder_pack(const char *folder, const mc_bundle *bundle, const char *name, int fd,
                    GError **error)
{
    g_autoptr(mc_bundle) now = describe(folder, bundle, error);
    g_autoptr(packer) out = archive_write_new();
    if (!now)
        return false;
    if (set_format(out, bundle, name) == ARCHIVE_FORMAT_RAW && now->members->len > 1)
        return mc_fail(
            error, MC_ERROR_USAGE,
            "the backup is %u files that belong together; use --into DIR, or an --output "
            "that ends in .tar or .zip",
            now->members->len);
    keep_order(now, bundle);
    mc_progress_step(0, "packing %s", name ?: "an inner archive");
    if (archive_write_open_fd(out, fd) != ARCHIVE_OK)
        return fail_packing(out, error);
    for (guint i = 0; i < now->members->len; i++)
        if (!pack_member(out, folder, now->members->pdata[i], error))
            return false;
    for (guint i = 0; i < bundle->members->len; i++)
        if (is_inner_link(bundle->members->pdata[i]) &&
            !pack_member(out, folder, bundle->members->pdata[i], error))
            return false;
    return archive_write_close(out) == ARCHIVE_OK || fail_packing(out, error);
}

/* Every link's folder is made before any link, so none is made through another. */
static void make_folders_of_links(const char *folder, const mc_bundle *bundle)
{
    for (guint i = 0; i < bundle->members->len; i++) {
        const mc_member *member = bundle->members->pdata[i];
        g_autofree char *path = g_build_filename(folder, member->name, NULL);
        g_autofree char *parent = g_path_get_dirname(path);
        if (is_inner_link(member))
            g_mkdir_with_parents(parent, 0700);
    }
}

static void make_links(const char *folder, const mc_bundle *bundle, GPtrArray *skipped)
{
    for (guint i = 0; i < bundle->members->len; i++) {
        const mc_member *member = bundle->members->pdata[i];
        g_autofree char *path = g_build_filename(folder, member->name, NULL);
        if (member->type != MC_MEMBER_SYMLINK)
            continue;
        if (!is_inner_link(member))
            g_ptr_array_add(skipped,
                            g_strconcat(member->name, ": a link that may lead outside", NULL));
        else if (symlink(member->target, path) < 0)
            g_ptr_array_add(skipped,
                            g_strconcat(member->name, ": a link: ", g_strerror(errno), NULL));
    }
}

static bool finish_member(const char *folder, const mc_member *member, GPtrArray *skipped,
                          GError **error)
{
    g_autofree char *path = g_build_filename(folder, member->name, NULL);
    g_auto(mc_fd) fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    struct timespec time = {member->modified / MC_SECOND, member->modified % MC_SECOND * 1000};
    if (fd >= 0 && member->type == MC_MEMBER_FOLDER)
        futimens(fd, (struct timespec[]){time, time});
    /* As with tar, only root gives files away. */
    bool owned = fd < 0 || geteuid() != 0 ||
                 fchown(fd, (uid_t)member->uid, (gid_t)member->gid) == 0 || errno == EPERM ||
                 errno == EINVAL;
    if (fd < 0 || !owned || !mc_acls_write(fd, &(mc_acls){0}) || fchmod(fd, member->mode) < 0)
        return mc_fail_errno(error, "cannot finish %s", member->name);
    if (mc_acls_any(&member->acls) && !mc_acls_write(fd, &member->acls))
        g_ptr_array_add(skipped, g_strconcat(member->name, ": its ACL: ", g_strerror(errno), NULL));
    return fsync(fd) == 0 || mc_fail_errno(error, "cannot finish %s", member->name);
}

bool mc_folder_finish(const char *folder, const mc_bundle *bundle, GPtrArray *skipped,
                      GError **error)
{
    make_folders_of_links(folder, bundle);
    g_autoptr(mc_bundle) now = describe(folder, bundle, error);
    if (!now || !mc_fault_point("finish restored files", error))
        return false;
    make_links(folder, bundle, skipped);
    for (guint i = now->members->len; i-- > 0;)
        if (!finish_member(folder, now->members->pdata[i], skipped, error))
            return false;
    return (g_chmod(folder, usual_mode(0777)) == 0 ||
            mc_fail_errno(error, "cannot finish %s", folder)) &&
           mc_file_sync(folder, error);
}
