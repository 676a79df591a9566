#include "format/tar_acl.h"

#include <archive.h>
#include <grp.h>
#include <linux/posix_acl.h>
#include <pwd.h>

static const int types[MC_ACL_KINDS] = {ARCHIVE_ENTRY_ACL_TYPE_ACCESS,
                                        ARCHIVE_ENTRY_ACL_TYPE_DEFAULT};

static const struct {
    int in_tar;
    uint16_t in_kernel;
} tags[] = {{ARCHIVE_ENTRY_ACL_USER_OBJ, ACL_USER_OBJ},   {ARCHIVE_ENTRY_ACL_USER, ACL_USER},
            {ARCHIVE_ENTRY_ACL_GROUP_OBJ, ACL_GROUP_OBJ}, {ARCHIVE_ENTRY_ACL_GROUP, ACL_GROUP},
            {ARCHIVE_ENTRY_ACL_MASK, ACL_MASK},           {ARCHIVE_ENTRY_ACL_OTHER, ACL_OTHER}};

/* GNU tar saves a name without its number. Returns -1 for one that is unknown. */
static int id_named(const char *name, bool is_user)
{
    char buffer[16 * 1024];
    struct passwd user, *found_user = NULL;
    struct group group, *found_group = NULL;
    if (name && is_user)
        getpwnam_r(name, &user, buffer, sizeof buffer, &found_user);
    else if (name)
        getgrnam_r(name, &group, buffer, sizeof buffer, &found_group);
    return found_user ? (int)user.pw_uid : found_group ? (int)group.gr_gid : -1;
}

static GBytes *read_list(struct archive_entry *entry, int wanted, bool *partial)
{
    if (archive_entry_acl_reset(entry, wanted) <= 0)
        return NULL;
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(mc_acl_entry));
    int type, rights, tag, id;
    const char *name;
    while (archive_entry_acl_next(entry, wanted, &type, &rights, &tag, &id, &name) == ARCHIVE_OK) {
        bool is_named = tag == ARCHIVE_ENTRY_ACL_USER || tag == ARCHIVE_ENTRY_ACL_GROUP;
        if (is_named && id == -1)
            id = id_named(name, tag == ARCHIVE_ENTRY_ACL_USER);
        if (is_named && id == -1) {
            *partial = true;
            continue;
        }
        for (size_t i = 0; i < G_N_ELEMENTS(tags); i++) {
            mc_acl_entry found = {tags[i].in_kernel, (uint16_t)rights, (uint32_t)id};
            if (tags[i].in_tar == tag)
                g_array_append_val(entries, found);
        }
    }
    return mc_acl_encode(entries);
}

static GBytes *read_attribute(struct archive_entry *entry, const char *wanted)
{
    const char *name;
    const void *value;
    size_t size;
    archive_entry_xattr_reset(entry);
    while (archive_entry_xattr_next(entry, &name, &value, &size) == ARCHIVE_OK) {
        if (g_strcmp0(name, wanted) == 0)
            return g_bytes_new(value, size);
    }
    return NULL;
}

mc_acls mc_tar_acl_read(struct archive_entry *entry, bool *partial)
{
    mc_acls acls;
    *partial = archive_entry_acl_types(entry) & ARCHIVE_ENTRY_ACL_TYPE_NFS4;
    for (int kind = 0; kind < MC_ACL_KINDS; kind++)
        acls.of[kind] = read_list(entry, types[kind], partial)
                            ?: read_attribute(entry, mc_acl_attributes[kind]);
    return acls;
}

void mc_tar_acl_write(struct archive_entry *entry, const mc_acls *acls)
{
    for (int kind = 0; kind < MC_ACL_KINDS; kind++) {
        g_autoptr(GArray) entries = acls->of[kind] ? mc_acl_decode(acls->of[kind]) : NULL;
        for (guint i = 0; entries && i < entries->len; i++) {
            const mc_acl_entry *own = &g_array_index(entries, mc_acl_entry, i);
            for (size_t j = 0; j < G_N_ELEMENTS(tags); j++) {
                if (tags[j].in_kernel == own->tag)
                    archive_entry_acl_add_entry(entry, types[kind], own->rights, tags[j].in_tar,
                                                (int)own->id, NULL);
            }
        }
    }
}
