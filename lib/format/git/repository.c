#include "format/git/repository.h"
#include "base/limits.h"
#include "base/order.h"
#include "base/path.h"
#include "base/progress.h"
#include "os/file.h"

#include <git2/sys/odb_backend.h>
#include <git2/sys/repository.h>

enum { CHUNK = 256 * 1024, LARGEST_REFS = 64 * MC_MIB };

bool mc_git_is_repository(const char *folder)
{
    return mc_folder_has(folder, "HEAD") && mc_folder_has(folder, "objects") &&
           (mc_folder_has(folder, "refs") || mc_folder_has(folder, "packed-refs"));
}

bool mc_git_sniff_bundle(mc_str head)
{
    return mc_str_has_prefix(head, MC_STR("# v2 git bundle\n")) ||
           mc_str_has_prefix(head, MC_STR("# v3 git bundle\n"));
}

bool mc_git_is_at(const char *location)
{
    char head[32];
    g_auto(mc_fd) fd = mc_file_open(location, NULL, NULL);
    ssize_t got = fd >= 0 ? mc_read_at(fd, head, sizeof head, 0) : -1;
    return got > 0 ? mc_git_sniff_bundle((mc_str){head, (size_t)got})
                   : mc_git_is_repository(location);
}

static guint hash_id(gconstpointer id)
{
    return (guint)mc_hash((mc_str){id, sizeof(git_oid)});
}

static gboolean equal_ids(gconstpointer a, gconstpointer b)
{
    return git_oid_equal(a, b);
}

GHashTable *mc_git_set_new(void)
{
    return g_hash_table_new_full(hash_id, equal_ids, g_free, NULL);
}

bool mc_git_set_add(GHashTable *set, const git_oid *id)
{
    return g_hash_table_add(set, g_memdup2(id, sizeof *id));
}

void mc_git_note_damage(mc_git *git, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    git->damage = git->damage ?: g_strdup_vprintf(format, args);
    va_end(args);
}

static bool fail_git(GError **error)
{
    return mc_fail(error, MC_ERROR_CORRUPT, "its git objects cannot be read: %s",
                   mc_libgit2_reason());
}

/* In lines of an id, a space and a name, as packed-refs and a bundle's header have them. */
static bool find_ref(mc_str lines, mc_str name, git_oid *id)
{
    for (mc_str line; mc_str_next(&lines, '\n', &line);) {
        if (line.len > GIT_OID_HEXSZ && mc_str_equal(mc_str_skip(line, GIT_OID_HEXSZ + 1), name))
            return git_oid_fromstrn(id, line.ptr, GIT_OID_HEXSZ) == 0;
    }
    return false;
}

/* From such lines, or from one like "ref: NAME". */
static void add_refs(const mc_git *git, mc_str lines)
{
    for (mc_str line, id; mc_str_next(&lines, '\n', &line);) {
        if (mc_str_next(&line, ' ', &id) && mc_str_has_prefix(line, MC_STR("refs/")))
            g_ptr_array_add(git->refs, mc_str_dup(line));
    }
}

static GBytes *read_member(const mc_git *git, mc_str name)
{
    g_autofree char *path = g_strdup_printf("%s/%.*s", git->location, MC_STR_ARG(name));
    return mc_str_find(name, MC_STR("..")) ? NULL : mc_file_read(path, LARGEST_REFS, NULL);
}

static bool read_head(const mc_git *git, git_oid *id)
{
    g_autoptr(GBytes) head = read_member(git, MC_STR("HEAD")), loose = NULL;
    mc_str named = head ? mc_str_trim(mc_str_of_bytes(head)) : MC_STR("");
    if (mc_str_has_prefix(named, MC_STR("ref: "))) {
        named = mc_str_skip(named, strlen("ref: "));
        if (!(loose = read_member(git, named))) {
            g_autoptr(GBytes) packed = read_member(git, MC_STR("packed-refs"));
            return packed && find_ref(mc_str_of_bytes(packed), named, id);
        }
        named = mc_str_trim(mc_str_of_bytes(loose));
    }
    return named.len == GIT_OID_HEXSZ && git_oid_fromstrn(id, named.ptr, named.len) == 0;
}

static bool add_backends(mc_git *git, const char *objects, GError **error)
{
    git_odb_backend *packed, *loose;
    if (git_odb_backend_pack(&packed, objects) < 0 ||
        git_odb_add_backend(git->odb, packed, 2) < 0 ||
        git_odb_backend_loose(&loose, objects, -1, 0, 0, 0) < 0 ||
        git_odb_add_backend(git->odb, loose, 1) < 0)
        return fail_git(error);
    return true;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_indexer, git_indexer_free)

static bool index_pack(int fd, uint64_t at, const char *folder, GError **error)
{
    g_autoptr(git_indexer) indexer = NULL;
    git_indexer_progress progress = {0};
    g_autofree char *chunk = g_malloc(CHUNK);
    if (g_mkdir_with_parents(folder, 0700) < 0)
        return mc_fail_errno(error, "cannot create %s", folder);
    if (git_indexer_new(&indexer, folder, 0600, NULL, NULL) < 0)
        return fail_git(error);
    for (ssize_t got; (got = mc_read_at(fd, chunk, CHUNK, at)) != 0; at += (uint64_t)got) {
        if (got < 0)
            return mc_fail_errno(error, "cannot read the bundle");
        if (git_indexer_append(indexer, chunk, (size_t)got, &progress) < 0)
            return fail_git(error);
        if (!mc_progress_add((uint64_t)got, error))
            return false;
    }
    return git_indexer_commit(indexer, &progress) == 0 || fail_git(error);
}

/* Its header ends with an empty line, and a pack follows. */
static bool open_bundle(mc_git *git, const char *scratch, git_oid *head, bool *has_head,
                        GError **error)
{
    struct stat info;
    g_auto(mc_fd) fd = mc_file_open(git->location, &info, error);
    if (fd < 0)
        return false;
    git->size = (uint64_t)info.st_size;
    size_t size = MIN(git->size, LARGEST_REFS);
    g_autofree char *start = g_malloc(size);
    mc_str header = {start, (size_t)MAX(mc_read_at(fd, start, size, 0), 0)};
    const char *end = mc_str_find(header, MC_STR("\n\n"));
    if (!end)
        return mc_fail(error, MC_ERROR_CORRUPT, "the git bundle is cut off within its header");
    header = mc_str_between(start, end + 2);
    if (mc_str_find(header, MC_STR("\n@object-format=sha256")))
        return mc_fail(error, MC_ERROR_UNSUPPORTED, "git's SHA-256 format is not read");
    if (mc_str_find(header, MC_STR("\n-")))
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "an incremental git bundle, which needs earlier commits; fetch it into a "
                       "clone that has them, and check that");
    add_refs(git, header);
    *has_head = find_ref(header, MC_STR("HEAD"), head);
    g_autofree char *packs = g_build_filename(scratch, "pack", NULL);
    return index_pack(fd, header.len, packs, error) && add_backends(git, scratch, error);
}

static bool open_folder(mc_git *git, git_oid *head, bool *has_head, GError **error)
{
    g_autoptr(GBytes) config = read_member(git, MC_STR("config"));
    if (config &&
        g_regex_match_simple("objectformat\\s*=\\s*sha256", g_bytes_get_data(config, NULL),
                             G_REGEX_RAW | G_REGEX_CASELESS, 0))
        return mc_fail(error, MC_ERROR_UNSUPPORTED, "git's SHA-256 format is not read");
    g_autofree char *objects = g_build_filename(git->location, "objects", NULL);
    for (const char *const *name = (const char *[]){"HEAD", "packed-refs", NULL}; *name; name++) {
        g_autoptr(GBytes) lines = read_member(git, mc_str_of(*name));
        if (lines)
            add_refs(git, mc_str_of_bytes(lines));
    }
    *has_head = read_head(git, head);
    return add_backends(git, objects, error);
}

typedef struct {
    mc_git *git;
    GHashTable *seen;
} listing;

static int list_object(const git_oid *id, void *data)
{
    listing *job = data;
    mc_git *git = job->git;
    git_object_t type;
    size_t size;
    git_commit *commit = NULL;
    if (!mc_git_set_add(job->seen, id))
        return 0;
    if (git_odb_read_header(&size, &type, git->odb, id) < 0 ||
        (type == GIT_OBJECT_COMMIT && git_commit_lookup(&commit, git->objects, id) < 0)) {
        mc_git_note_damage(git, "the git object %s is damaged", git_oid_tostr_s(id));
    } else if (commit) {
        mc_time seconds = CLAMP(git_commit_time(commit), 0, G_MAXINT64 / MC_SECOND);
        mc_git_commit listed = {*id, *git_commit_tree_id(commit), seconds * MC_SECOND};
        g_array_append_val(git->commits, listed);
        git_commit_free(commit);
    } else if (type != GIT_OBJECT_TREE) {
        g_array_append_vals(git->others, id, 1);
    }
    return mc_progress_cancelled();
}

static int compare_commits(gconstpointer a, gconstpointer b)
{
    const mc_git_commit *left = a, *right = b;
    return MC_ORDER(left->time, right->time) ?: git_oid_cmp(&left->id, &right->id);
}

static bool list_objects(mc_git *git, GError **error)
{
    g_autoptr(GHashTable) seen = mc_git_set_new();
    int status = git_odb_foreach(git->odb, list_object, &(listing){git, seen});
    g_array_sort(git->commits, compare_commits);
    return mc_progress_add(0, error) && (status == 0 || fail_git(error));
}

const mc_git_commit *mc_git_find(const mc_git *git, const char *prefix)
{
    const mc_git_commit *found = NULL;
    for (guint i = 0; i < git->commits->len; i++) {
        const mc_git_commit *commit = &g_array_index(git->commits, mc_git_commit, i);
        if (!g_str_has_prefix(git_oid_tostr_s(&commit->id), prefix))
            continue;
        if (found)
            return NULL;
        found = commit;
    }
    return found;
}

mc_git *mc_git_open(const char *location, const char *scratch, GError **error)
{
    mc_libgit2_start();
    g_autoptr(mc_git) git = g_new(mc_git, 1);
    *git = (mc_git){.location = g_strdup(location),
                    .is_bundle = !g_file_test(location, G_FILE_TEST_IS_DIR),
                    .commits = g_array_new(FALSE, FALSE, sizeof(mc_git_commit)),
                    .refs = g_ptr_array_new_with_free_func(g_free),
                    .others = g_array_new(FALSE, FALSE, sizeof(git_oid))};
    if (git_odb_new(&git->odb) < 0 || git_repository_wrap_odb(&git->objects, git->odb) < 0) {
        fail_git(error);
        return NULL;
    }
    git_oid head;
    bool has_head = false;
    if (!(git->is_bundle ? open_bundle(git, scratch, &head, &has_head, error)
                         : open_folder(git, &head, &has_head, error)) ||
        !list_objects(git, error))
        return NULL;
    g_autofree char *name = has_head ? g_strdup(git_oid_tostr_s(&head)) : NULL;
    git->tip = name ? mc_git_find(git, name) : NULL;
    if (name && !git->tip)
        mc_git_note_damage(git, "the commit of its HEAD is missing");
    if (!git->tip && git->commits->len)
        git->tip = &g_array_index(git->commits, mc_git_commit, git->commits->len - 1);
    return g_steal_pointer(&git);
}

void mc_git_free(mc_git *git)
{
    if (!git)
        return;
    git_repository_free(git->objects);
    git_odb_free(git->odb);
    g_array_unref(git->commits);
    g_array_unref(git->others);
    g_ptr_array_unref(git->refs);
    g_free(git->damage);
    g_free(git->location);
    g_free(git);
}

GPtrArray *mc_git_main_line(const mc_git *git)
{
    g_autoptr(GHashTable) left = g_hash_table_new(hash_id, equal_ids);
    for (guint i = 0; i < git->commits->len; i++)
        g_hash_table_add(left, &g_array_index(git->commits, mc_git_commit, i));
    g_autoptr(GPtrArray) back = g_ptr_array_new();
    git_commit *commit = NULL;
    for (const mc_git_commit *at = git->tip;
         at && g_hash_table_remove(left, at) &&
         git_commit_lookup(&commit, git->objects, &at->id) == 0;) {
        g_ptr_array_add(back, (void *)at);
        at = git_commit_parentcount(commit)
                 ? g_hash_table_lookup(left, git_commit_parent_id(commit, 0))
                 : NULL;
        git_commit_free(commit);
    }
    GPtrArray *line = g_ptr_array_new();
    for (guint i = back->len; i-- > 0;)
        g_ptr_array_add(line, back->pdata[i]);
    return line;
}
