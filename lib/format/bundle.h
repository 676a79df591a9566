/* tar, zip and 7z files, compressed or not, and single compressed files. */
#pragma once
#include "base/error.h"
#include "base/time.h"
#include "os/acl.h"

#include <sys/types.h>

struct archive;

enum {
    MC_BUNDLE_HEAD_SIZE = 265, /* as much of a file as tells whether it is one */
    MC_HEADER_ALLOWANCE = 2048 /* bytes of a stream for each member, beyond the budget */
};

/* Whether a file that starts with `head` is one. */
bool mc_bundle_sniff(mc_str head);
/* Whether it has a directory at its end, and so is not read as a stream. */
bool mc_bundle_is_indexed(mc_str head);
/* Has libarchive's `reader` take the formats of the one kind or the other. */
void mc_bundle_support_formats(struct archive *reader, bool is_indexed);

/* What may still be unpacked. One budget is shared by a bundle and all those nested in it. */
typedef struct {
    uint64_t bytes, members;
} mc_bundle_budget;

/* For a bundle of `size` bytes, by base/limits.h. */
mc_bundle_budget mc_bundle_budget_for(uint64_t size);

/* Unpacking a member costs many times more than counting it. So once a bundle and those nested in
 * it have given more members than most backups have, all are counted, and if there are too many
 * the rest is not unpacked. */
typedef struct {
    const char *file; /* the outermost bundle; NULL for no count */
    uint64_t unpacked;
} mc_bundle_nest;

typedef enum { MC_MEMBER_FILE, MC_MEMBER_FOLDER, MC_MEMBER_SYMLINK } mc_member_type;

typedef struct {
    char *name; /* relative, with no "." or ".." in it */
    mc_member_type type;
    char *target; /* of a symlink, which is listed but never made */
    mode_t mode;
    int64_t uid, gid;
    mc_time modified;
    mc_acls acls;
    bool acls_partial; /* the backup has more of them than has a meaning here */
} mc_member;

/* The name that a member gets which its archive calls `name`. */
char *mc_member_name(const char *name);

typedef struct {
    int format;         /* libarchive's code; ARCHIVE_FORMAT_RAW for a single compressed file */
    bool is_one_file;   /* a copy of a file, with those that its product keeps beside it */
    GArray *filters;    /* of int: libarchive's codes, innermost first */
    GPtrArray *members; /* of mc_member, in order */
    GPtrArray *refused; /* text: each member that was not unpacked, or not as named, and why */
    /* Names that are no member's, each with a constant text that says what it is; or NULL. */
    GHashTable *other_names;
    unsigned superseded; /* files that gave way to a later member of the same name */
    char *damage; /* why unpacking stopped early: cut short, encrypted, past a limit; or NULL */
} mc_bundle;

/* Unpacks from `fd`, which may be a pipe, into the empty private `folder`: files with mode 0600
 * and their own times, folders with 0700, and nothing else, so that nothing can lead outside. A
 * hard link becomes a copy. Of members with one name the last wins, as with tar. `name` is the
 * bundle's file name, after which a single compressed file is named.
 * Damage is not a failure: it is in the result. Fails if `folder` cannot be written. */
mc_bundle *mc_bundle_unpack(int fd, const char *name, const char *folder, mc_bundle_budget *budget,
                            mc_bundle_nest *nest, GError **error);
/* Whether it is a workbook or other document of an office program, whose parts belong together. */
bool mc_bundle_is_document(const mc_bundle *bundle);
/* Whether it is one compressed file, and no archive. */
bool mc_bundle_is_compressed_file(const mc_bundle *bundle);
/* One to fill by hand. */
mc_bundle *mc_bundle_new(void);
void mc_bundle_free(mc_bundle *bundle);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_bundle, mc_bundle_free)
