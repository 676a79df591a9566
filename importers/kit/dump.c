#include "importers/kit/dump.h"
#include "store/url.h"

#include <unistd.h>

struct mc_unwanted {
    GHashTable *counts;
    GHashTable *remains; /* native bytes -> the mc_record that an edit leaves of them */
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

void mc_dump_claim_part(mc_store *store, const mc_source *source, const char *name)
{
    guint known = store->files->len;
    mc_source_claim(mc_source_near(source, name), store);
    if (store->files->len > known)
        ((mc_file *)store->files->pdata[known])->is_part = true;
}

mc_file mc_dump_file(const mc_store *store)
{
    mc_file file = *mc_store_first_file(store);
    file.name = store->is_narrowed ? "" : file.name;
    return file;
}

mc_dump_scope mc_dump_scope_of(const char *url)
{
    if (!url)
        return (mc_dump_scope){0};
    const char *rest = mc_url_after_scheme(url), *path = rest + strcspn(rest, "/?#");
    const char *query = path + strcspn(path, "?#"), *selection = strchr(rest, '#');
    bool is_socket = g_strstr_len(url, rest - url, "+unix");
    mc_dump_scope scope = {
        .selection = selection && selection[1] ? g_uri_unescape_string(selection + 1, NULL) : NULL};
    if (query - path > 1 && !is_socket)
        scope.database = g_uri_unescape_segment(path + 1, query, NULL);
    g_autoptr(GHashTable) options =
        *query == '?' ? g_uri_parse_params(query + 1, (gssize)strcspn(query + 1, "#"), "&", 0, NULL)
                      : NULL;
    const char *named = options ? g_hash_table_lookup(options, "dbname") : NULL;
    if (named) {
        g_free(scope.database);
        scope.database = g_strdup(named);
    }
    return scope;
}

void mc_dump_scope_clear(mc_dump_scope *scope)
{
    g_free(scope->database);
    g_free(scope->selection);
}

bool mc_unwanted_take(mc_unwanted *unwanted, mc_str native)
{
    size_t *left = g_hash_table_lookup(unwanted->counts, &native);
    bool taken = left && *left;
    if (taken)
        --*left;
    return taken;
}

mc_str mc_unwanted_remains(const mc_unwanted *unwanted, mc_str native)
{
    const mc_record *after = g_hash_table_lookup(unwanted->remains, &native);
    return after ? after->native : MC_STR_NONE;
}

bool mc_dump_apply(mc_store *store, const mc_edit *edits, size_t count, mc_dump_copy_fn copy,
                   GError **error)
{
    g_autoptr(GHashTable) counts = mc_str_table_new(g_free), remains = mc_str_table_new(NULL);
    for (size_t i = 0; i < count; i++) {
        if (!edits[i].before)
            return mc_fail(error, MC_ERROR_UNSUPPORTED,
                           "%s is a dump, which can lose records but not gain them", store->path);
        if (edits[i].after)
            g_hash_table_insert(remains, mc_str_key(edits[i].before->native),
                                (void *)edits[i].after);
        size_t *left = g_hash_table_lookup(counts, &edits[i].before->native);
        if (!left)
            g_hash_table_insert(counts, mc_str_key(edits[i].before->native),
                                left = g_new0(size_t, 1));
        ++*left;
    }
    struct stat info;
    g_autoptr(FILE) in = mc_dump_open(store, &info, error);
    g_autoptr(mc_draft) out = in ? mc_draft_new(mc_store_first_file(store)->location, error) : NULL;
    return out && copy(in, out, &(mc_unwanted){counts, remains}, error) &&
           mc_draft_commit(out, &info, error);
}
