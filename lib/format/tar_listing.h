/* What a tar that GNU tar wrote with --listed-incremental says of the tree at that time. Each of
 * its folders has a list of names. libarchive drops those lists in the posix format. */
#pragma once
#include "base/time.h"

/* Folders are renamed in order. A swap goes by way of this name, which no member has. */
#define MC_TAR_TEMPORARY "/"

typedef struct {
    char *from, *to;
} mc_tar_rename;

/* Names are as in mc_member. */
typedef struct {
    GHashTable *folders; /* the set of those that have a list */
    GPtrArray *absent;   /* listed, and not in this tar: unchanged, or else excluded */
    /* Its members but for folders, each with a hash of its times and bytes, or with NULL if it has
     * no bytes of its own. */
    GHashTable *held;
    GArray *renames;  /* of mc_tar_rename */
    mc_time modified; /* the latest of any member */
    mc_time changed;  /* the same for the status of a member; MC_TIME_NONE if that is not given */
    bool is_cut;      /* it is damaged or past a limit, so these are not complete */
} mc_tar_listing;

/* From a file that may be compressed. NULL if it is no such tar, which its start tells. */
mc_tar_listing *mc_tar_listing_read(int fd);
void mc_tar_listing_free(mc_tar_listing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_tar_listing, mc_tar_listing_free)
