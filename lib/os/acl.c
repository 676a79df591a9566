#include "os/acl.h"
#include "base/order.h"

#include <linux/posix_acl.h>
#include <sys/xattr.h>

enum { VERSION = 2 };

const char *const mc_acl_attributes[] = {"system.posix_acl_access", "system.posix_acl_default"};

static GBytes *read_attribute(const char *path, const char *name)
{
    ssize_t size = getxattr(path, name, NULL, 0);
    if (size <= 0)
        return NULL;
    g_autofree char *value = g_malloc((size_t)size);
    size = getxattr(path, name, value, (size_t)size);
    return size > 0 ? g_bytes_new(value, (size_t)size) : NULL;
}

mc_acls mc_acls_read(const char *path)
{
    mc_acls acls;
    for (int kind = 0; kind < MC_ACL_KINDS; kind++)
        acls.of[kind] = read_attribute(path, mc_acl_attributes[kind]);
    return acls;
}

mc_acls mc_acls_copy(const mc_acls *acls)
{
    mc_acls copy;
    for (int kind = 0; kind < MC_ACL_KINDS; kind++)
        copy.of[kind] = acls->of[kind] ? g_bytes_ref(acls->of[kind]) : NULL;
    return copy;
}

void mc_acls_clear(mc_acls *acls)
{
    for (int kind = 0; kind < MC_ACL_KINDS; kind++)
        g_clear_pointer(&acls->of[kind], g_bytes_unref);
}

bool mc_acls_any(const mc_acls *acls)
{
    return acls->of[MC_ACL_ACCESS] || acls->of[MC_ACL_DEFAULT];
}

bool mc_acls_write(int fd, const mc_acls *acls)
{
    for (int kind = 0; kind < MC_ACL_KINDS; kind++) {
        const char *name = mc_acl_attributes[kind];
        if (fgetxattr(fd, name, NULL, 0) > 0 && fremovexattr(fd, name) < 0)
            return false;
    }
    for (int kind = 0; kind < MC_ACL_KINDS; kind++) {
        mc_str acl = acls->of[kind] ? mc_str_of_bytes(acls->of[kind]) : MC_STR_NONE;
        if (acl.len && fsetxattr(fd, mc_acl_attributes[kind], acl.ptr, acl.len, 0) < 0)
            return false;
    }
    return true;
}

static int compare_entries(gconstpointer a, gconstpointer b)
{
    const mc_acl_entry *x = a, *y = b;
    return MC_ORDER(x->tag, y->tag) ?: MC_ORDER(x->id, y->id);
}

/* To little-endian, or back. */
static mc_acl_entry swapped(mc_acl_entry entry)
{
    return (mc_acl_entry){GUINT16_TO_LE(entry.tag), GUINT16_TO_LE(entry.rights),
                          GUINT32_TO_LE(entry.id)};
}

GBytes *mc_acl_encode(GArray *entries)
{
    GByteArray *acl = g_byte_array_new();
    const uint32_t version = GUINT32_TO_LE(VERSION);
    g_byte_array_append(acl, (const guint8 *)&version, sizeof version);
    g_array_sort(entries, compare_entries);
    for (guint i = 0; i < entries->len; i++) {
        mc_acl_entry entry = swapped(g_array_index(entries, mc_acl_entry, i));
        g_byte_array_append(acl, (const guint8 *)&entry, sizeof entry);
    }
    return g_byte_array_free_to_bytes(acl);
}

GArray *mc_acl_decode(GBytes *acl)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(mc_acl_entry));
    mc_str bytes = mc_str_of_bytes(acl);
    mc_acl_entry entry;
    for (size_t at = sizeof(uint32_t); at + sizeof entry <= bytes.len; at += sizeof entry) {
        memcpy(&entry, bytes.ptr + at, sizeof entry);
        entry = swapped(entry);
        g_array_append_val(entries, entry);
    }
    return entries;
}

GBytes *mc_acl_without_mode(GBytes *acl)
{
    g_autoptr(GArray) entries = mc_acl_decode(acl);
    for (guint i = 0; i < entries->len; i++) {
        mc_acl_entry *entry = &g_array_index(entries, mc_acl_entry, i);
        if (entry->tag & (ACL_USER_OBJ | ACL_MASK | ACL_OTHER))
            entry->rights = 0;
    }
    return mc_acl_encode(entries);
}
