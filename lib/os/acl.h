/* POSIX access control lists, in the form in which Linux keeps them as extended attributes. */
#pragma once
#include "base/str.h"

#include <stdint.h>

typedef enum {
    MC_ACL_ACCESS,
    MC_ACL_DEFAULT, /* of a folder: what new files in it inherit */
    MC_ACL_KINDS,
} mc_acl_kind;

/* The attribute that holds each kind. */
extern const char *const mc_acl_attributes[MC_ACL_KINDS];

typedef struct {
    GBytes *of[MC_ACL_KINDS]; /* NULL where there is none */
} mc_acls;

/* Follows a symlink. */
mc_acls mc_acls_read(const char *path);
mc_acls mc_acls_copy(const mc_acls *acls);
void mc_acls_clear(mc_acls *acls);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mc_acls, mc_acls_clear)

bool mc_acls_any(const mc_acls *acls);

/* Gives the file these and no others, so that what it has inherited goes. An access list sets the
 * mode too, and a later chmod() sets the list's mask. Sets errno on failure. */
bool mc_acls_write(int fd, const mc_acls *acls);

typedef struct {
    uint16_t tag, rights; /* as in <linux/posix_acl.h> */
    uint32_t id;
} mc_acl_entry;

/* From and to an array of mc_acl_entry, which is sorted as the kernel wants it. */
GBytes *mc_acl_encode(GArray *entries);
GArray *mc_acl_decode(GBytes *acl);

/* An access list less the rights that the mode holds too, so that chmod() does not change it. */
GBytes *mc_acl_without_mode(GBytes *acl);
