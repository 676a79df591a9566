#include "format/bundle.h"
#include "base/limits.h"
#include "base/progress.h"
#include "format/bundle_count.h"
#include "format/decompressor.h"
#include "format/tar_acl.h"
#include "format/tar_mode.h"
#include "os/file.h"

#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <unistd.h>

enum { BUFFER_SIZE = 128 * 1024, MOST_REFUSALS = 1000, COUNT_AFTER = 5000 };

static void member_free(void *data)
{
    mc_member *member = data;
    g_free(member->name);
    g_free(member->target);
    mc_acls_clear(&member->acls);
    g_free(member);
}

mc_bundle *mc_bundle_new(void)
{
    mc_bundle *bundle = g_new0(mc_bundle, 1);
    bundle->filters = g_array_new(FALSE, FALSE, sizeof(int));
    bundle->members = g_ptr_array_new_with_free_func(member_free);
    bundle->refused = g_ptr_array_new_with_free_func(g_free);
    return bundle;
}

void mc_bundle_free(mc_bundle *bundle)
{
    if (!bundle)
        return;
    g_array_unref(bundle->filters);
    g_ptr_array_unref(bundle->members);
    g_ptr_array_unref(bundle->refused);
    g_clear_pointer(&bundle->other_names, g_hash_table_unref);
    g_free(bundle->damage);
    g_free(bundle);
}

typedef struct {
    mc_bundle *bundle;
    struct archive *archive;
    const char *folder, *name;
    mc_bundle_budget *budget;
    mc_bundle_nest *nest;
    GHashTable *members; /* by name */
    char *buffer;
    bool is_nested, stopped;
    locale_t naming; /* in which names are read; 0 for our own */
    mc_tar_window window;
} unpacking;

G_GNUC_PRINTF(2, 3) static void note_damage(unpacking *u, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!u->bundle->damage)
        u->bundle->damage = g_strdup_vprintf(format, args);
    va_end(args);
}

static void stop_damaged(unpacking *u, const char *cause)
{
    note_damage(u, "truncated or damaged: %s", cause ? cause : "it ends too soon");
    u->stopped = true;
}

static void stop_expanding(unpacking *u)
{
    note_damage(u, "it unpacks to more than the limit of %d times its size", MC_MAX_EXPANSION);
    u->stopped = true;
}

static void stop_crowded(unpacking *u)
{
    note_damage(u, "%s more than the limit of %d members",
                u->is_nested ? "the archive around it has" : "it has", MC_MAX_BUNDLE_MEMBERS);
    u->stopped = true;
}

static void refuse(unpacking *u, const char *name, const char *why)
{
    if (u->bundle->refused->len < MOST_REFUSALS)
        g_ptr_array_add(u->bundle->refused, g_strdup_printf("%s: %s", name, why));
}

/* `name` without its root, "." and "..". `tamed` says whether it could have led outside. */
static char *inside_name(const char *name, bool *tamed)
{
    GString *inside = g_string_new(NULL);
    *tamed = *name == '/';
    mc_str rest = mc_str_of(name), part;
    while (mc_str_next(&rest, '/', &part)) {
        if (mc_str_is(part, ".."))
            *tamed = true;
        else if (part.len && !mc_str_is(part, "."))
            mc_str_append(inside->len ? g_string_append_c(inside, '/') : inside, part);
    }
    return g_string_free(inside, FALSE);
}

char *mc_member_name(const char *name)
{
    bool tamed;
    return inside_name(name, &tamed);
}

/* A single compressed file is named as its tools would name it. */
static char *uncompressed_name(const char *name)
{
    char *base = g_path_get_basename(name), *dot = strrchr(base, '.');
    if (dot && dot > base &&
        g_strv_contains((const char *[]){".gz", ".xz", ".zst", ".zstd", ".bz2", ".lz4", NULL}, dot))
        *dot = '\0';
    return base;
}

static bool is_zeros(mc_str bytes)
{
    return !bytes.ptr[0] && memcmp(bytes.ptr, bytes.ptr + 1, bytes.len - 1) == 0;
}

/* From the archive, or from the file `twin` if that is open. A sparse member keeps its holes.
 * libarchive may hand over no bytes for the last one, so the header gives the length. */
static bool copy_content(unpacking *u, struct archive_entry *entry, int twin, int out,
                         GError **error)
{
    bool is_tar = (u->bundle->format & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
    bool sparse = archive_entry_sparse_count(entry) > 0;
    uint64_t at = 0;
    for (;;) {
        ssize_t got = twin >= 0 ? mc_read_at(twin, u->buffer, BUFFER_SIZE, at)
                                : archive_read_data(u->archive, u->buffer, BUFFER_SIZE);
        if (got < 0)
            stop_damaged(u, archive_error_string(u->archive));
        else if ((uint64_t)got > u->budget->bytes)
            stop_expanding(u);
        if (got <= 0 || u->stopped)
            break;
        u->budget->bytes -= (uint64_t)got;
        at += (uint64_t)got;
        mc_str block = {u->buffer, (size_t)got};
        if (sparse && is_zeros(block) ? lseek(out, got, SEEK_CUR) < 0 : !mc_write_all(out, block))
            return mc_fail_errno(error, "cannot unpack into %s", u->folder);
        if (!mc_progress_add((uint64_t)got, error))
            return false;
    }
    uint64_t length = at;
    if (is_tar && twin < 0 && !u->stopped && archive_entry_size(entry) > (int64_t)at)
        length = (uint64_t)archive_entry_size(entry);
    u->budget->bytes -= length - at;
    return (!sparse && length == at) || ftruncate(out, (off_t)length) == 0 ||
           mc_fail_errno(error, "cannot unpack into %s", u->folder);
}

static int open_twin(const unpacking *u, const char *name)
{
    g_autofree char *path = g_build_filename(u->folder, name, NULL);
    return mc_file_open(path, NULL, NULL);
}

static bool write_file(unpacking *u, struct archive_entry *entry, mc_member *member,
                       const char *path, bool *written, GError **error)
{
    const char *link = archive_entry_hardlink(entry);
    bool tamed = false;
    g_autofree char *linked = link ? inside_name(link, &tamed) : NULL;
    g_auto(mc_fd) twin = link && !tamed ? open_twin(u, linked) : -1;
    if (link && twin < 0) {
        refuse(u, member->name, "a hard link to something that is not in the archive");
        return true;
    }
    if (archive_entry_is_encrypted(entry)) {
        note_damage(u, "%s is encrypted", member->name);
        return true;
    }
    if (archive_entry_size(entry) > 0 && (uint64_t)archive_entry_size(entry) > u->budget->bytes) {
        stop_expanding(u);
        return true;
    }
    g_autofree char *parent = g_path_get_dirname(path);
    g_mkdir_with_parents(parent, 0700);
    unlink(path);
    g_auto(mc_fd) out = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (out < 0 && (errno == ENOSPC || errno == EDQUOT))
        return mc_fail_errno(error, "cannot unpack into %s", u->folder);
    if (out < 0) {
        note_damage(u, "%s cannot be unpacked: %s", member->name, g_strerror(errno));
        return true;
    }
    *written = true;
    const mc_member *first = link ? g_hash_table_lookup(u->members, linked) : NULL;
    if (first && !mc_acls_any(&member->acls))
        member->acls = mc_acls_copy(&first->acls);
    if (!copy_content(u, entry, twin, out, error))
        return false;
    struct timespec when = {archive_entry_mtime(entry), archive_entry_mtime_nsec(entry)};
    if (archive_entry_mtime_is_set(entry))
        futimens(out, (struct timespec[]){when, when});
    return true;
}

static mc_member *member_of(const unpacking *u, struct archive_entry *entry, const char *name,
                            bool *tamed)
{
    mc_member *member = g_new0(mc_member, 1);
    bool raw = u->bundle->format == ARCHIVE_FORMAT_RAW;
    int64_t seconds = archive_entry_mtime(entry);
    member->name = inside_name(name, tamed);
    member->mode = raw ? 0600 : archive_entry_perm(entry);
    member->uid = raw ? geteuid() : archive_entry_uid(entry);
    member->gid = raw ? getegid() : archive_entry_gid(entry);
    member->modified = archive_entry_mtime_is_set(entry) && seconds >= 0 && seconds >> 38 == 0
                           ? seconds * MC_SECOND + archive_entry_mtime_nsec(entry) / 1000
                           : MC_TIME_NONE;
    member->acls = mc_tar_acl_read(entry, &member->acls_partial);
    return member;
}

static void keep(unpacking *u, mc_member *member)
{
    mc_member *earlier = g_hash_table_lookup(u->members, member->name);
    if (!earlier) {
        g_hash_table_insert(u->members, member->name, member);
        g_ptr_array_add(u->bundle->members, member);
        return;
    }
    if (earlier->type != MC_MEMBER_FOLDER || member->type != MC_MEMBER_FOLDER)
        refuse(u, member->name, "an earlier member of this name gave way to the last");
    u->bundle->superseded += earlier->type == MC_MEMBER_FILE;
    mc_member replaced = *earlier;
    *earlier = *member;
    earlier->name = replaced.name;
    member->target = replaced.target;
    member->acls = replaced.acls;
    member_free(member);
}

static bool unpack_member(unpacking *u, struct archive_entry *entry, GError **error)
{
    g_autofree char *single =
        u->bundle->format == ARCHIVE_FORMAT_RAW ? uncompressed_name(u->name) : NULL;
    const char *name = single ? single : archive_entry_pathname(entry);
    if (!name) {
        note_damage(u, "a member's name cannot be decoded");
        return true;
    }
    bool tamed, made = false, ok = true;
    mc_member *member = member_of(u, entry, name, &tamed);
    g_autofree char *path = g_build_filename(u->folder, member->name, NULL);
    mode_t type = archive_entry_hardlink(entry) ? AE_IFREG : archive_entry_filetype(entry);
    if (type == AE_IFREG) {
        ok = write_file(u, entry, member, path, &made, error);
    } else if (type == AE_IFDIR) {
        member->type = MC_MEMBER_FOLDER;
        made = *member->name && g_mkdir_with_parents(path, 0700) == 0;
    } else if (type == AE_IFLNK && archive_entry_symlink(entry)) {
        member->type = MC_MEMBER_SYMLINK;
        member->target = g_strdup(archive_entry_symlink(entry));
        made = *member->name && (unlink(path) == 0 || errno == ENOENT);
    } else {
        refuse(u, name, "a device, FIFO or socket");
    }
    if (made && tamed)
        refuse(u, name, "a name that leads outside; it is kept inside");
    if (made)
        keep(u, member);
    else
        member_free(member);
    return ok;
}

/* Where libarchive can decode a pax name, it also normalises it, and a restore would rename the
 * file. In the C locale it hands the bytes over; a zip's names it would give up. */
static int next_header(const unpacking *u, struct archive_entry **entry)
{
    locale_t former = uselocale(u->naming);
    int status = archive_read_next_header(u->archive, entry);
    uselocale(former);
    if (status == ARCHIVE_OK || status == ARCHIVE_WARN)
        mc_tar_mode_restore(&u->window, u->archive, *entry);
    return status;
}

static bool take_from_budget(unpacking *u)
{
    if (++u->nest->unpacked == COUNT_AFTER && u->nest->file &&
        mc_bundle_has_too_many(u->nest->file, u->folder))
        u->budget->members = 0;
    if (!u->budget->members)
        return false;
    u->budget->members--;
    return true;
}

static bool unpack_members(unpacking *u, GError **error)
{
    while (!u->stopped) {
        struct archive_entry *entry;
        int status = next_header(u, &entry);
        u->bundle->format = archive_format(u->archive);
        if (status == ARCHIVE_EOF) {
            /* libarchive lets a tar end without its closing blocks. */
            if ((u->bundle->format & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR &&
                archive_filter_bytes(u->archive, 0) == archive_read_header_position(u->archive))
                stop_damaged(u, NULL);
            break;
        }
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
            stop_damaged(u, archive_error_string(u->archive));
        } else if (!take_from_budget(u)) {
            stop_crowded(u);
        } else if (!unpack_member(u, entry, error)) {
            return false;
        }
    }
    return true;
}

static bool unpack_indexed(unpacking *u, int fd, GError **error)
{
    if (mc_zip_declared_members(fd) > u->budget->members) {
        stop_crowded(u);
        return true;
    }
    if (archive_read_open_fd(u->archive, fd, BUFFER_SIZE) == ARCHIVE_OK)
        return unpack_members(u, error);
    stop_damaged(u, "the zip's directory is missing");
    return true;
}

typedef struct {
    unpacking *u;
    mc_decompressor *decompressor;
    uint64_t allowed, read;
} metering;

/* Padding and what is skipped go into no file, and must not be endless either. */
static la_ssize_t read_metered(struct archive *reader, void *data, const void **block)
{
    metering *m = data;
    if (m->read > m->allowed &&
        (m->read - m->allowed) / MC_HEADER_ALLOWANCE > m->u->bundle->members->len) {
        stop_expanding(m->u);
        return -1;
    }
    la_ssize_t got = mc_decompressor_read(reader, m->decompressor, block);
    m->read += (uint64_t)MAX(got, 0);
    mc_tar_window_add(&m->u->window, got > 0 ? (mc_str){*block, (size_t)got} : MC_STR(""));
    return got;
}

/* A zip in a stream comes out as a single file, to be unpacked in its turn. */
static bool unpack_stream(unpacking *u, int fd, bool is_file, GError **error)
{
    g_autoptr(mc_decompressor) decompressor = mc_decompressor_new(fd, u->bundle->filters);
    metering meter = {.u = u, .decompressor = decompressor, .allowed = u->budget->bytes};
    if (archive_read_open(u->archive, &meter, NULL, read_metered, NULL) != ARCHIVE_OK)
        stop_damaged(u, archive_error_string(u->archive));
    if (!unpack_members(u, error))
        return false;
    /* A checksum comes last. */
    const void *block;
    for (ssize_t got; !u->stopped && (got = read_metered(u->archive, &meter, &block));) {
        if (got < 0)
            stop_damaged(u, archive_error_string(u->archive));
    }
    bool plain = u->bundle->format == ARCHIVE_FORMAT_RAW && !u->bundle->filters->len;
    if (plain && is_file && !u->stopped) {
        stop_damaged(u, "its first header is not valid");
        for (guint i = 0; i < u->bundle->members->len; i++) {
            const mc_member *member = u->bundle->members->pdata[i];
            g_autofree char *path = g_build_filename(u->folder, member->name, NULL);
            unlink(path);
        }
        g_ptr_array_set_size(u->bundle->members, 0);
    } else if (u->bundle->format == ARCHIVE_FORMAT_EMPTY) {
        note_damage(u, "it is empty");
    }
    return true;
}

mc_bundle *mc_bundle_unpack(int fd, const char *name, const char *folder, mc_bundle_budget *budget,
                            mc_bundle_nest *nest, GError **error)
{
    g_autoptr(mc_bundle) bundle = mc_bundle_new();
    g_autoptr(GHashTable) members = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *buffer = g_malloc(BUFFER_SIZE);
    unpacking u = {.bundle = bundle,
                   .archive = archive_read_new(),
                   .folder = folder,
                   .name = name,
                   .budget = budget,
                   .nest = nest,
                   .is_nested = nest->unpacked > 0,
                   .members = members,
                   .buffer = buffer};

    mc_progress_step(0, "unpacking %s", name);
    char start[MC_BUNDLE_HEAD_SIZE];
    ssize_t got = mc_read_at(fd, start, sizeof start, 0);
    mc_str head = {start, (size_t)MAX(got, 0)};
    bool is_indexed = mc_bundle_is_indexed(head);
    mc_bundle_support_formats(u.archive, is_indexed);
    u.naming = is_indexed ? (locale_t)0 : newlocale(LC_CTYPE_MASK, "C", (locale_t)0);
    bool ok = is_indexed ? unpack_indexed(&u, fd, error)
                         : unpack_stream(&u, fd, mc_bundle_sniff(head), error);
    archive_read_free(u.archive);
    g_clear_pointer(&u.naming, freelocale);
    return ok ? g_steal_pointer(&bundle) : NULL;
}

bool mc_bundle_is_compressed_file(const mc_bundle *bundle)
{
    return bundle->format == ARCHIVE_FORMAT_RAW && bundle->members->len == 1;
}

bool mc_bundle_is_document(const mc_bundle *bundle)
{
    for (guint i = 0; (bundle->format & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_ZIP &&
                      i < bundle->members->len;
         i++) {
        const char *name = ((const mc_member *)bundle->members->pdata[i])->name;
        if (strcmp(name, "[Content_Types].xml") == 0 || strcmp(name, "META-INF/manifest.xml") == 0)
            return true;
    }
    return false;
}
