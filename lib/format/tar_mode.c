#include "format/tar_mode.h"

#include <archive_entry.h>

enum { SIZE = MC_TAR_HEADER_SIZE, MODE_AT = 100, MODE_SIZE = 8, MAGIC_AT = 257 };

/* The SIZE bytes that end with the first `taken` of the block. */
static void copy_ending(const mc_tar_window *window, size_t taken, char *out)
{
    size_t own = MIN(taken, SIZE);
    memcpy(out, window->before + own, SIZE - own);
    if (own)
        memcpy(out + SIZE - own, window->block.ptr + taken - own, own);
}

void mc_tar_window_add(mc_tar_window *window, mc_str block)
{
    memcpy(window->before, window->last, SIZE);
    window->block = block;
    window->end += block.len;
    copy_ending(window, block.len, window->last);
}

void mc_tar_mode_restore(const mc_tar_window *window, struct archive *reader,
                         struct archive_entry *entry)
{
    uint64_t unread = window->end - (uint64_t)archive_filter_bytes(reader, 0);
    int acl_types = archive_entry_acl_types(entry);
    if (!acl_types || (acl_types & ARCHIVE_ENTRY_ACL_TYPE_ACCESS) || unread > window->block.len ||
        (archive_format(reader) & ARCHIVE_FORMAT_BASE_MASK) != ARCHIVE_FORMAT_TAR)
        return;
    char header[SIZE];
    copy_ending(window, window->block.len - unread, header);
    /* Of a sparse file, libarchive has read the map too. */
    if (memcmp(header + MAGIC_AT, "ustar", strlen("ustar")) != 0)
        return;
    header[MODE_AT + MODE_SIZE] = '\0';
    archive_entry_set_perm(entry, (mode_t)g_ascii_strtoull(header + MODE_AT, NULL, 8) & 07777);
}
