#include "format/tar_listing.h"
#include "base/limits.h"
#include "base/progress.h"
#include "format/bundle.h"
#include "format/decompressor.h"
#include "text/text.h"

#include <sys/stat.h>
#include <zlib.h>

enum { BLOCK = 512, MOST_RENAMES = 10000, MOST_NAME_BYTES = 256 * MC_MIB, MOST_PRELUDES = 8 };
enum { MOST_LEADING_FILES = 64 };

/* Places in a header, in GNU's format. */
enum {
    NAME_SIZE = 100,
    SIZE_AT = 124,
    MODIFIED_AT = 136,
    NUMBER_SIZE = 12,
    TYPE_AT = 156,
    MAGIC_AT = 257,
    CHANGED_AT = 357,
    IS_EXTENDED_AT = 482,
    EXTENSION_GOES_ON_AT = 504,
};

typedef struct {
    mc_tar_listing *listing;
    mc_decompressor *decompressor;
    struct archive *complaints;
    mc_str in_hand;
    mc_bundle_budget budget;
    size_t name_bytes;
} reading;

/* A member's header, with those before it that belong to it. */
typedef struct {
    char type;
    GString *name, *list;
    bool has_list, is_gnu;
    uint64_t size;
    mc_time modified, changed;
} header;

/* Takes `count` bytes. `out` and `crc` may be NULL. */
static bool take(reading *job, uint64_t count, GString *out, uLong *crc)
{
    if (count > job->budget.bytes || (out && count > MC_MAX_RECORD_SIZE))
        return false;
    job->budget.bytes -= count;
    while (count > 0) {
        if (!job->in_hand.len) {
            const void *block = NULL;
            la_ssize_t got = mc_decompressor_read(job->complaints, job->decompressor, &block);
            if (got <= 0 || mc_progress_cancelled())
                return false;
            job->in_hand = (mc_str){block, (size_t)got};
        }
        mc_str part = {job->in_hand.ptr, MIN(job->in_hand.len, count)};
        if (out)
            mc_str_append(out, part);
        if (crc)
            *crc = crc32_z(*crc, (const Bytef *)part.ptr, part.len);
        job->in_hand = mc_str_skip(job->in_hand, part.len);
        count -= part.len;
    }
    return true;
}

static bool take_body(reading *job, uint64_t size, GString *out, uLong *crc)
{
    return take(job, size, out ? g_string_truncate(out, 0) : NULL, crc) &&
           take(job, -size % BLOCK, NULL, NULL);
}

/* In octal, or in base 256 after a set bit. */
static uint64_t number_at(const char *field)
{
    uint64_t number = 0;
    for (int i = NUMBER_SIZE - 8; *field & 0x80 && i < NUMBER_SIZE; i++)
        number = number << 8 | (uint8_t)field[i];
    char digits[NUMBER_SIZE + 1] = "";
    return *field & 0x80 ? number : g_ascii_strtoull(memcpy(digits, field, NUMBER_SIZE), NULL, 8);
}

static mc_time time_of(double seconds)
{
    return seconds > 0 && seconds < 1e11 ? (mc_time)(seconds * 1e6) : MC_TIME_NONE;
}

/* Each record is "LENGTH KEY=VALUE\n". `text` ends with a NUL. */
static bool read_extended(mc_str text, header *next)
{
    while (text.len) {
        char *space;
        uint64_t len = g_ascii_strtoull(text.ptr, &space, 10);
        if (*space != ' ' || len > text.len || space + 2 > text.ptr + len)
            return false;
        mc_str value = mc_str_between(space + 1, text.ptr + len - 1), key = MC_STR_NONE;
        mc_str_next(&value, '=', &key);
        if (mc_str_is(key, "GNU.sparse.name") || (mc_str_is(key, "path") && !next->name->len))
            mc_str_append(g_string_truncate(next->name, 0), value);
        else if (mc_str_is(key, "GNU.dumpdir"))
            next->has_list = mc_str_append(next->list, value) != NULL;
        else if (value.len && mc_str_is(key, "size"))
            next->size = g_ascii_strtoull(value.ptr, NULL, 10);
        else if (value.len && mc_str_is(key, "mtime"))
            next->modified = time_of(g_ascii_strtod(value.ptr, NULL));
        else if (value.len && mc_str_is(key, "ctime"))
            next->changed = time_of(g_ascii_strtod(value.ptr, NULL));
        text = mc_str_skip(text, len);
    }
    return true;
}

static void complete(header *next, const char *block)
{
    next->is_gnu = block[MAGIC_AT + strlen("ustar")] == ' ';
    if (!next->name->len)
        g_string_append_len(next->name, block, (gssize)strnlen(block, NAME_SIZE));
    next->size = next->size ?: number_at(block + SIZE_AT);
    if (next->modified == MC_TIME_NONE)
        next->modified = time_of((double)number_at(block + MODIFIED_AT));
    if (next->is_gnu)
        next->changed = time_of((double)number_at(block + CHANGED_AT));
}

/* At the end of the tar, `type` stays 0. */
static bool read_header(reading *job, header *next)
{
    g_autoptr(GString) block = g_string_new(NULL), body = g_string_new(NULL);
    for (int i = 0; i < MOST_PRELUDES && take_body(job, BLOCK, block, NULL); i++) {
        char type = block->str[TYPE_AT] ?: '0';
        if (!block->str[0] && !block->str[MAGIC_AT])
            return true;
        if (type != 'V' && strncmp(block->str + MAGIC_AT, "ustar", strlen("ustar")) != 0)
            return false;
        if (!strchr("xgLKV", type)) {
            next->type = type;
            complete(next, block->str);
            for (int at = IS_EXTENDED_AT; type == 'S' && block->str[at]; at = EXTENSION_GOES_ON_AT)
                if (!take_body(job, BLOCK, block, NULL))
                    return false;
            return true;
        }
        if (!take_body(job, number_at(block->str + SIZE_AT), body, NULL) ||
            (type == 'x' && !read_extended(mc_str_of_string(body), next)))
            return false;
        if (type == 'L')
            g_string_assign(next->name, body->str);
    }
    return false;
}

static char *keep_name(reading *job, const char *folder, const char *name)
{
    g_autofree char *whole = g_strconcat(folder, "/", name, NULL);
    job->name_bytes += strlen(whole);
    return mc_member_name(whole);
}

static bool is_within_limits(const reading *job)
{
    const mc_tar_listing *listing = job->listing;
    return job->name_bytes <= MOST_NAME_BYTES && listing->renames->len <= MOST_RENAMES &&
           listing->absent->len + g_hash_table_size(listing->held) +
                   g_hash_table_size(listing->folders) <=
               MC_MAX_BUNDLE_MEMBERS;
}

static char *keep_renamed(reading *job, const char *name)
{
    return *name ? keep_name(job, "", name) : g_strdup(MC_TAR_TEMPORARY);
}

/* Each name follows a letter and ends with a NUL: N for a file that is left out, and R and then T
 * for the two names of a folder that was renamed. */
static void read_list(reading *job, const char *folder, const GString *list)
{
    const char *from = NULL;
    for (const char *at = list->str; at < list->str + list->len && is_within_limits(job);
         at += strlen(at) + 1) {
        if (*at == 'N')
            g_ptr_array_add(job->listing->absent, keep_name(job, folder, at + 1));
        if (*at == 'T' && from)
            g_array_append_vals(
                job->listing->renames,
                &(mc_tar_rename){keep_renamed(job, from), keep_renamed(job, at + 1)}, 1);
        from = *at == 'R' ? at + 1 : NULL;
    }
}

static bool read_member(reading *job, header *next)
{
    mc_tar_listing *listing = job->listing;
    uLong crc = 0;
    bool has_bytes = strchr("07S", next->type);
    if (!take_body(job, next->size, next->type == 'D' ? next->list : NULL, &crc))
        return false;
    listing->modified = MAX(listing->modified, next->modified);
    listing->changed = MAX(listing->changed, next->changed);
    char *name = keep_name(job, "", next->name->str);
    if (next->type == 'D' || next->type == '5') {
        read_list(job, name, next->list);
        g_hash_table_add(listing->folders, name);
        return true;
    }
    uint64_t times = mc_hash_chain((uint64_t)next->modified, (uint64_t)next->changed);
    gsize stamp = (gsize)mc_hash_chain(mc_hash_chain(times, next->size), crc) | 1;
    g_hash_table_insert(listing->held, name, has_bytes ? GSIZE_TO_POINTER(stamp) : NULL);
    return true;
}

/* False if it is no incremental tar. Files that were named by themselves may come before the first
 * folder. In GNU's format only such a tar has their times of change, and in posix every one has. */
static bool read_members(reading *job)
{
    g_autoptr(GString) name = g_string_new(NULL), list = g_string_new(NULL);
    bool is_incremental = false;
    for (int count = 0;; count++) {
        header next = {.name = g_string_truncate(name, 0),
                       .list = g_string_truncate(list, 0),
                       .modified = MC_TIME_NONE,
                       .changed = MC_TIME_NONE};
        bool is_read = read_header(job, &next), is_timed = next.changed != MC_TIME_NONE;
        is_incremental |= next.type == 'D' || next.has_list || (next.is_gnu && is_timed);
        if (!is_incremental && (!is_timed || next.type == '5' || count >= MOST_LEADING_FILES))
            return false;
        job->listing->is_cut =
            !is_read || (next.type && !read_member(job, &next)) || !is_within_limits(job);
        if (job->listing->is_cut || !next.type)
            return is_incremental;
    }
}

static void clear_rename(void *data)
{
    g_free(((mc_tar_rename *)data)->from);
    g_free(((mc_tar_rename *)data)->to);
}

mc_tar_listing *mc_tar_listing_read(int fd)
{
    struct stat info;
    if (fstat(fd, &info) < 0)
        return NULL;
    g_autoptr(mc_tar_listing) listing = g_new(mc_tar_listing, 1);
    *listing =
        (mc_tar_listing){.folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                         .absent = g_ptr_array_new_with_free_func(g_free),
                         .held = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                         .renames = g_array_new(FALSE, FALSE, sizeof(mc_tar_rename)),
                         .modified = MC_TIME_NONE,
                         .changed = MC_TIME_NONE};
    g_array_set_clear_func(listing->renames, clear_rename);
    g_autoptr(GArray) filters = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(mc_decompressor) decompressor = mc_decompressor_new(fd, filters);
    reading job = {.listing = listing,
                   .decompressor = decompressor,
                   .complaints = archive_read_new(),
                   .budget = mc_bundle_budget_for((uint64_t)info.st_size)};
    bool is_incremental = read_members(&job);
    archive_read_free(job.complaints);
    return is_incremental ? g_steal_pointer(&listing) : NULL;
}

void mc_tar_listing_free(mc_tar_listing *listing)
{
    if (!listing)
        return;
    g_hash_table_unref(listing->folders);
    g_ptr_array_unref(listing->absent);
    g_hash_table_unref(listing->held);
    g_array_unref(listing->renames);
    g_free(listing);
}
