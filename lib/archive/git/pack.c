/* The layouts are those of gitformat-pack(5): pack version 2 and index version 2. */
#include "archive/git/pack.h"

#include "base/fault.h"
#include "format/bulk_deflate.h"
#include "os/file.h"
#include "os/owner.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <libdeflate.h>
#include <openssl/evp.h>
#include <string.h>
#include <unistd.h>

#define INDEX_MAGIC "\377tOc\0\0\0\2"

enum {
    ID_SIZE = 20,
    HEADER_SIZE = 12,
    INDEX_MAGIC_SIZE = 8,
    FAN_OUT = 256,
    BUFFER_SIZE = 1 << 20,
    /* After an object that shrank by less than an eighth, this many like it are only stored. */
    STORE_RUN = 32,
    /* Past this much, speed matters more than size. */
    BULK_SIZE = 4 << 20,
};

typedef struct {
    git_oid id; /* first, so that a member is its own key */
    uint32_t crc;
    uint64_t offset;
} member;

struct mc_pack {
    char *folder;
    char *temporary;
    char *name;
    int fd;
    uint64_t written;
    GString *buffer;
    GHashTable *members;
    struct libdeflate_compressor *fast, *store;
    mc_bulk_deflate *bulk[2]; /* for text and for binary blobs; NULL until needed */
    unsigned store_run;
    EVP_MD *sha1;
    EVP_MD_CTX *hash;
};

guint mc_oid_hash(gconstpointer id)
{
    guint hash;
    memcpy(&hash, id, sizeof hash);
    return hash;
}

gboolean mc_oid_equal(gconstpointer a, gconstpointer b)
{
    return git_oid_equal(a, b);
}

static void put32(GString *out, uint32_t number)
{
    number = GUINT32_TO_BE(number);
    g_string_append_len(out, (const char *)&number, sizeof number);
}

mc_pack *mc_pack_new(const char *folder, GError **error)
{
    g_auto(mc_owner_rights) rights = mc_owner_rights_for(folder);
    g_autofree char *path = g_build_filename(folder, MC_PACK_TEMPORARY "XXXXXX", NULL);
    int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0) {
        mc_fail_errno(error, "cannot write in %s", folder);
        return NULL;
    }

    mc_pack *pack = g_new0(mc_pack, 1);
    pack->folder = g_strdup(folder);
    pack->temporary = g_steal_pointer(&path);
    pack->fd = fd;
    pack->buffer = g_string_new_len("PACK\0\0\0\2\0\0\0\0", HEADER_SIZE);
    pack->members = g_hash_table_new_full(mc_oid_hash, mc_oid_equal, g_free, NULL);
    pack->fast = libdeflate_alloc_compressor(1);
    pack->store = libdeflate_alloc_compressor(0);
    pack->sha1 = EVP_MD_fetch(NULL, "SHA1", NULL);
    pack->hash = EVP_MD_CTX_new();
    if (!pack->fast || !pack->store || !pack->sha1 || !pack->hash)
        g_error("cannot set up SHA-1 and deflate");
    return pack;
}

void mc_pack_free(mc_pack *pack)
{
    if (!pack)
        return;
    close(pack->fd);
    mc_file_remove(pack->temporary, NULL);
    libdeflate_free_compressor(pack->fast);
    libdeflate_free_compressor(pack->store);
    g_free(pack->bulk[0]);
    g_free(pack->bulk[1]);
    EVP_MD_CTX_free(pack->hash);
    EVP_MD_free(pack->sha1);
    g_hash_table_unref(pack->members);
    g_string_free(pack->buffer, TRUE);
    g_free(pack->temporary);
    g_free(pack->folder);
    g_free(pack->name);
    g_free(pack);
}

static bool flush(mc_pack *pack, GError **error)
{
    if (!mc_fault_point("write a pack", error))
        return false;
    if (!mc_write_all(pack->fd, mc_str_of_string(pack->buffer)))
        return mc_fail_errno(error, "cannot write %s", pack->temporary);
    pack->written += pack->buffer->len;
    g_string_truncate(pack->buffer, 0);
    return true;
}

static void hash_object(mc_pack *pack, git_object_t type, const void *bytes, size_t size,
                        git_oid *id)
{
    char header[48];
    int length = g_snprintf(header, sizeof header, "%s %zu", git_object_type2string(type), size);
    EVP_DigestInit_ex2(pack->hash, pack->sha1, NULL);
    EVP_DigestUpdate(pack->hash, header, (size_t)length + 1);
    EVP_DigestUpdate(pack->hash, bytes, size);
    EVP_DigestFinal_ex(pack->hash, id->id, NULL);
}

static void put_object_header(GString *out, git_object_t type, size_t size)
{
    unsigned byte = (unsigned)type << 4 | (size & 15);
    for (size >>= 4; size > 0; size >>= 7) {
        g_string_append_c(out, (char)(byte | 0x80));
        byte = size & 0x7f;
    }
    g_string_append_c(out, (char)byte);
}

/* Returns 0 if it is not to be had. */
static size_t compress_in_bulk(mc_pack *pack, mc_str bytes, bool binary, char *out, size_t room)
{
    if (!pack->bulk[binary])
        pack->bulk[binary] = mc_bulk_deflate_new();
    return mc_bulk_deflate_compress(pack->bulk[binary], bytes, out, room);
}

/* Vectors hardly shrink, and trying costs more than all the rest of a snapshot. */
static void put_compressed(mc_pack *pack, git_object_t type, const void *bytes, size_t size)
{
    bool binary = type == GIT_OBJECT_BLOB && size > 4096 && memchr(bytes, '\0', 4096);
    bool skip = binary && pack->store_run > 0;
    struct libdeflate_compressor *compressor = skip ? pack->store : pack->fast;
    size_t start = pack->buffer->len;
    size_t room = libdeflate_zlib_compress_bound(compressor, size);

    g_string_set_size(pack->buffer, start + room);
    char *out = pack->buffer->str + start;
    size_t used = !skip && type == GIT_OBJECT_BLOB && pack->written > BULK_SIZE
                      ? compress_in_bulk(pack, (mc_str){bytes, size}, binary, out, room)
                      : 0;
    used = used ?: libdeflate_zlib_compress(compressor, bytes, size, out, room);
    g_string_truncate(pack->buffer, start + used);
    if (skip)
        pack->store_run--;
    else if (binary && used > size - size / 8)
        pack->store_run = STORE_RUN;
}

bool mc_pack_holds(const mc_pack *pack, const git_oid *id)
{
    return g_hash_table_contains(pack->members, id);
}

bool mc_pack_add(mc_pack *pack, git_object_t type, const void *bytes, size_t size, git_oid *id,
                 GError **error)
{
    hash_object(pack, type, bytes, size, id);
    if (mc_pack_holds(pack, id))
        return true;

    size_t start = pack->buffer->len;
    put_object_header(pack->buffer, type, size);
    put_compressed(pack, type, bytes, size);

    member *added = g_new(member, 1);
    added->id = *id;
    added->offset = pack->written + start;
    added->crc = libdeflate_crc32(0, pack->buffer->str + start, pack->buffer->len - start);
    g_hash_table_add(pack->members, added);
    return pack->buffer->len < BUFFER_SIZE || flush(pack, error);
}

/* The header holds the count and the checksum covers the header, so the file is read once more. */
static bool seal(mc_pack *pack, git_oid *checksum, GError **error)
{
    uint32_t count = GUINT32_TO_BE(g_hash_table_size(pack->members));
    if (pwrite(pack->fd, &count, sizeof count, HEADER_SIZE - sizeof count) != sizeof count)
        return mc_fail_errno(error, "cannot write %s", pack->temporary);

    g_autofree char *block = g_malloc(BUFFER_SIZE);
    EVP_DigestInit_ex2(pack->hash, pack->sha1, NULL);
    for (uint64_t at = 0; at < pack->written;) {
        ssize_t got = pread(pack->fd, block, BUFFER_SIZE, (off_t)at);
        if (got <= 0)
            return mc_fail_errno(error, "cannot read %s", pack->temporary);
        EVP_DigestUpdate(pack->hash, block, (size_t)got);
        at += (uint64_t)got;
    }
    EVP_DigestFinal_ex(pack->hash, checksum->id, NULL);
    if (!mc_write_all(pack->fd, (mc_str){(const char *)checksum->id, ID_SIZE}) ||
        fsync(pack->fd) < 0)
        return mc_fail_errno(error, "cannot write %s", pack->temporary);
    return mc_fault_point("rename a pack", error);
}

static int compare_members(const void *a, const void *b)
{
    return git_oid_cmp(*(const git_oid *const *)a, *(const git_oid *const *)b);
}

static void put_offsets(GString *index, member *const *members, guint count)
{
    g_autoptr(GString) large = g_string_new(NULL);
    for (guint i = 0; i < count; i++) {
        uint64_t offset = members[i]->offset;
        if (offset <= INT32_MAX) {
            put32(index, (uint32_t)offset);
            continue;
        }
        put32(index, 0x80000000u | (uint32_t)(large->len / sizeof offset));
        put32(large, (uint32_t)(offset >> 32));
        put32(large, (uint32_t)offset);
    }
    g_string_append_len(index, large->str, (gssize)large->len);
}

static GString *build_index(mc_pack *pack, const git_oid *checksum)
{
    guint count;
    g_autofree member **members = (member **)g_hash_table_get_keys_as_array(pack->members, &count);
    qsort(members, count, sizeof *members, compare_members);

    GString *index = g_string_new_len(INDEX_MAGIC, INDEX_MAGIC_SIZE);
    for (guint byte = 0, below = 0; byte < FAN_OUT; byte++) {
        while (below < count && members[below]->id.id[0] <= byte)
            below++;
        put32(index, below);
    }
    for (guint i = 0; i < count; i++)
        g_string_append_len(index, (const char *)members[i]->id.id, ID_SIZE);
    for (guint i = 0; i < count; i++)
        put32(index, members[i]->crc);
    put_offsets(index, members, count);
    g_string_append_len(index, (const char *)checksum->id, ID_SIZE);

    uint8_t own[ID_SIZE];
    EVP_Digest(index->str, index->len, own, NULL, pack->sha1, NULL);
    return g_string_append_len(index, (const char *)own, ID_SIZE);
}

bool mc_pack_finish(mc_pack *pack, GError **error)
{
    git_oid checksum;
    if (!flush(pack, error) || !seal(pack, &checksum, error))
        return false;

    /* Git sees a pack once its index exists, so the index comes last. */
    pack->name = g_strconcat("pack-", git_oid_tostr_s(&checksum), NULL);
    g_autofree char *pack_path = g_strdup_printf("%s/%s.pack", pack->folder, pack->name);
    g_autofree char *index_path = g_strdup_printf("%s/%s.idx", pack->folder, pack->name);
    g_autoptr(GString) index = build_index(pack, &checksum);
    g_auto(mc_owner_rights) rights = mc_owner_rights_for(pack->folder);
    if (g_rename(pack->temporary, pack_path) < 0)
        return mc_fail_errno(error, "cannot rename %s", pack->temporary);
    return mc_file_replace(index_path, mc_str_of_string(index), error);
}

const char *mc_pack_name(const mc_pack *pack)
{
    return pack->name;
}

GArray *mc_pack_list(const char *path, GError **error)
{
    const size_t first_id = INDEX_MAGIC_SIZE + FAN_OUT * sizeof(uint32_t);
    g_autoptr(GBytes) file = mc_file_read(path, SIZE_MAX, error);
    if (!file)
        return NULL;

    mc_str index = mc_str_of_bytes(file);
    uint32_t count = UINT32_MAX;
    if (index.len >= first_id && memcmp(index.ptr, INDEX_MAGIC, INDEX_MAGIC_SIZE) == 0)
        memcpy(&count, index.ptr + first_id - sizeof count, sizeof count);
    count = GUINT32_FROM_BE(count);
    if (index.len < first_id + (uint64_t)count * ID_SIZE) {
        mc_fail(error, MC_ERROR_CORRUPT, "%s is not a version 2 pack index", path);
        return NULL;
    }

    GArray *ids = g_array_sized_new(FALSE, FALSE, sizeof(git_oid), count);
    for (size_t i = 0; i < count; i++) {
        git_oid id;
        git_oid_fromraw(&id, (const uint8_t *)index.ptr + first_id + i * ID_SIZE);
        g_array_append_val(ids, id);
    }
    return ids;
}
