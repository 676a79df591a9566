#include "importers/kit/dump.h"

#include <unistd.h>

struct mc_unwanted {
    GHashTable *counts;
};

FILE *mc_dump_open(const mc_store *store, struct stat *info, GError **error)
{
    const char *location = mc_store_first_file(store)->location;
    int fd = mc_file_open(location, info, error);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "rb");
    if (fd >= 0 && !file) {
        mc_fail_errno(error, "cannot read %s", location);
        close(fd);
    }
    return file;
}

void mc_dump_claim(mc_store *store, const mc_source *source G_GNUC_UNUSED)
{
    store->role = MC_ROLE_BACKUP;
}

bool mc_unwanted_take(mc_unwanted *unwanted, mc_str native)
{
    size_t *left = g_hash_table_lookup(unwanted->counts, &native);
    bool taken = left && *left;
    if (taken)
        --*left;
    return taken;
}

bool mc_dump_apply(mc_store *store, const mc_edit *edits, size_t count, mc_dump_copy_fn copy,
                   GError **error)
{
    g_autoptr(GHashTable) counts = mc_str_table_new(g_free);
    for (size_t i = 0; i < count; i++) {
        if (edits[i].after)
            return mc_fail(error, MC_ERROR_UNSUPPORTED,
                           "%s is a dump, which can lose records but not gain or change them",
                           store->path);
        size_t *left = g_hash_table_lookup(counts, &edits[i].before->native);
        if (!left)
            g_hash_table_insert(counts, mc_str_key(edits[i].before->native),
                                left = g_new0(size_t, 1));
        ++*left;
    }
    struct stat info;
    g_autoptr(FILE) in = mc_dump_open(store, &info, error);
    g_autoptr(mc_draft) out = in ? mc_draft_new(mc_store_first_file(store)->location, error) : NULL;
    return out && copy(in, out, &(mc_unwanted){counts}, error) &&
           mc_draft_commit(out, &info, error);
}
