/* The mode in a tar member's header, which libarchive since 3.7.5 ignores if the member has an ACL.
 * An access ACL stands in for it, but a member with only a default or NFSv4 ACL gets mode 0. */
#pragma once
#include "base/str.h"

#include <archive.h>

enum { MC_TAR_HEADER_SIZE = 512 };

/* The part of a stream in which the header that was just read must lie. It starts as zeros. */
typedef struct {
    mc_str block;
    uint64_t end;
    char before[MC_TAR_HEADER_SIZE], last[MC_TAR_HEADER_SIZE];
} mc_tar_window;

/* Takes each block that goes to libarchive, and borrows it until the next. */
void mc_tar_window_add(mc_tar_window *window, mc_str block);

/* Call it straight after archive_read_next_header. Does nothing for other formats. */
void mc_tar_mode_restore(const mc_tar_window *window, struct archive *reader,
                         struct archive_entry *entry);
