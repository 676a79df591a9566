/* The access control lists of a tar's members. */
#pragma once
#include "os/acl.h"

#include <archive_entry.h>

/* As `tar --acls` or `tar --xattrs` saved them. Sets `partial` if some of it has no meaning here:
 * a name that this system does not know, or an NFSv4 list. */
mc_acls mc_tar_acl_read(struct archive_entry *entry, bool *partial);

void mc_tar_acl_write(struct archive_entry *entry, const mc_acls *acls);
