#include "format/git/export.h"
#include "base/limits.h"
#include "base/progress.h"
#include "format/folder.h"
#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { SHORT_ID = 12, DEEPEST = 100, DELTA_FACTOR = 20 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_tree, git_tree_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_blob, git_blob_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_odb_object, git_odb_object_free)

typedef enum {
    TAKE_ALL,
    TAKE_NONE, /* only note them as seen */
    TAKE_UNSEEN,
    TAKE_BINARY, /* those that a changed database may need beside it */
} selection;

typedef struct {
    mc_git *git;
    mc_bundle *bundle;
    const char *folder;
    mc_bundle_budget *budget;
    GHashTable *seen, *texts; /* sets of ids; the latter of blobs that proved no binary */
    GHashTable *made;         /* the set of the members' names */
    selection takes;
    mc_time time;
    bool took_binary, is_spent;
} exporting;

static void exporting_clear(exporting *job)
{
    g_hash_table_unref(job->seen);
    g_hash_table_unref(job->texts);
    g_hash_table_unref(job->made);
    mc_bundle_free(job->bundle);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(exporting, exporting_clear)

static exporting begin(mc_git *git, const char *folder, mc_bundle_budget *budget)
{
    return (exporting){.git = git,
                       .bundle = mc_bundle_new(),
                       .folder = folder,
                       .budget = budget,
                       .seen = mc_git_set_new(),
                       .texts = mc_git_set_new(),
                       .made = g_hash_table_new(g_str_hash, g_str_equal)};
}

static bool spend(exporting *job, uint64_t bytes)
{
    job->is_spent |= job->budget->members == 0 || job->budget->bytes < bytes;
    if (job->is_spent) {
        mc_git_note_damage(job->git, "its history is past the limit on what a backup unpacks to");
        return false;
    }
    job->budget->members--;
    job->budget->bytes -= bytes;
    return true;
}

static mc_member *add_member(exporting *job, const char *name, mc_member_type type, mode_t mode)
{
    mc_member *member = g_new(mc_member, 1);
    *member = (mc_member){.name = g_strdup(name),
                          .type = type,
                          .mode = mode,
                          .uid = geteuid(),
                          .gid = getegid(),
                          .modified = job->time};
    g_ptr_array_add(job->bundle->members, member);
    g_hash_table_add(job->made, member->name);
    return member;
}

/* Only the past keeps them. */
static void add_name(const exporting *job, mc_str name, const char *kind)
{
    if (job->bundle->other_names && name.len)
        g_hash_table_insert(job->bundle->other_names, mc_str_dup(name), (void *)kind);
}

static void add_folders(exporting *job, const char *name)
{
    for (const char *slash = name; (slash = strchr(slash + 1, '/'));) {
        g_autofree char *above = g_strndup(name, (size_t)(slash - name));
        if (!g_hash_table_contains(job->made, above))
            add_member(job, above, MC_MEMBER_FOLDER, 0755);
    }
}

/* Only our own lack of room is a failure. */
static bool write_file(exporting *job, const char *name, mc_str content, mode_t mode,
                       GError **error)
{
    g_autofree char *path = g_build_filename(job->folder, name, NULL);
    g_autofree char *above = g_path_get_dirname(path);
    g_mkdir_with_parents(above, 0700);
    g_auto(mc_fd) fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 && errno != ENOSPC && errno != EDQUOT) {
        mc_git_note_damage(job->git, "%s cannot be unpacked: %s", name, g_strerror(errno));
        return true;
    }
    if (fd < 0 || !mc_write_all(fd, content))
        return mc_fail_errno(error, "cannot write %s", path);
    struct timespec time = {.tv_sec = job->time / MC_SECOND};
    futimens(fd, (struct timespec[]){time, time});
    add_folders(job, name);
    add_member(job, name, MC_MEMBER_FILE, mode);
    return mc_progress_add(content.len, error);
}

static bool is_media(const char *name)
{
    return g_regex_match_simple("\\.(png|jpe?g|gif|webp|ico|pdf|mp[34]|wav|ogg|mov|webm)$", name,
                                G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

static git_blob *read_blob(exporting *job, const git_oid *id, const char *name)
{
    size_t size = 0;
    git_object_t type;
    git_blob *blob = NULL;
    bool exists = git_odb_read_header(&size, &type, job->git->odb, id) == 0;
    if (size > MC_MAX_DOCUMENT_SIZE)
        mc_git_note_damage(job->git, "%s is past the limit of 1 GiB for a file in git", name);
    else if (!exists || (spend(job, size) && git_blob_lookup(&blob, job->git->objects, id) < 0))
        mc_git_note_damage(job->git, "the content of %s is missing or damaged", name);
    return blob;
}

static bool export_blob(exporting *job, const git_oid *id, const char *name, git_filemode_t mode,
                        GError **error)
{
    bool is_new = mc_git_set_add(job->seen, id);
    if (job->takes == TAKE_NONE || (job->takes == TAKE_UNSEEN && !is_new) ||
        (job->takes == TAKE_BINARY && (g_hash_table_contains(job->texts, id) ||
                                       g_hash_table_contains(job->made, name) || is_media(name))))
        return true;
    g_autoptr(git_blob) blob = read_blob(job, id, name);
    if (!blob)
        return true;
    mc_str content = {git_blob_rawcontent(blob), (size_t)git_blob_rawsize(blob)};
    bool is_binary = git_blob_is_binary(blob);
    if (!is_binary)
        mc_git_set_add(job->texts, id);
    job->took_binary |= is_binary && !is_media(name);
    if (job->takes != TAKE_ALL && (!content.len || (job->takes == TAKE_BINARY && !is_binary)))
        return true;
    if (mode != GIT_FILEMODE_LINK || job->takes != TAKE_ALL)
        return write_file(job, name, content, mode == GIT_FILEMODE_BLOB_EXECUTABLE ? 0755 : 0644,
                          error);
    add_folders(job, name);
    add_member(job, name, MC_MEMBER_SYMLINK, 0777)->target = mc_str_dup(content);
    return true;
}

/* git itself checks out none of these. */
static bool is_safe_name(const char *name)
{
    return *name && !strchr(name, '/') && strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
           g_ascii_strcasecmp(name, ".git") != 0;
}

static bool is_wanted(GHashTable *only, const char *name, GHashTable **below)
{
    g_autofree char *passage = g_strconcat(name, "/", NULL);
    *below = only && !g_hash_table_contains(only, name) ? only : NULL;
    return !*below || g_hash_table_contains(only, passage);
}

// NOLINTNEXTLINE(misc-no-recursion): to DEEPEST
static bool export_tree(exporting *job, const git_oid *id, const char *prefix, GHashTable *only,
                        int depth, GError **error)
{
    bool is_new = mc_git_set_add(job->seen, id);
    g_autoptr(git_tree) tree = NULL;
    if ((!is_new && job->takes != TAKE_ALL && job->takes != TAKE_BINARY) || !spend(job, 0))
        return true;
    if (depth > DEEPEST || git_tree_lookup(&tree, job->git->objects, id) < 0) {
        mc_git_note_damage(job->git, "the folder '%s' is missing, damaged or too deep", prefix);
        return true;
    }
    for (size_t i = 0; i < git_tree_entrycount(tree) && !job->is_spent; i++) {
        const git_tree_entry *entry = git_tree_entry_byindex(tree, i);
        g_autofree char *name = g_build_filename(prefix, git_tree_entry_name(entry), NULL);
        git_object_t type = git_tree_entry_type(entry);
        GHashTable *below;
        bool done = true;
        if (!is_wanted(only, name, &below))
            continue;
        if (job->takes == TAKE_UNSEEN)
            add_name(job, mc_str_of(strchr(name, '/') + 1), "a path");
        if (!is_safe_name(git_tree_entry_name(entry)))
            mc_git_note_damage(job->git, "it has a file with the unsafe name '%s'", name);
        else if (type == GIT_OBJECT_TREE)
            done = export_tree(job, git_tree_entry_id(entry), name, below, depth + 1, error);
        else if (type == GIT_OBJECT_COMMIT && job->takes == TAKE_ALL)
            g_ptr_array_add(
                job->bundle->refused,
                g_strconcat(name, ": a submodule, whose files are in another repository", NULL));
        else if (type == GIT_OBJECT_BLOB)
            done = export_blob(job, git_tree_entry_id(entry), name, git_tree_entry_filemode(entry),
                               error);
        if (!done)
            return false;
    }
    return true;
}

mc_bundle *mc_git_export(mc_git *git, const mc_git_commit *commit, GHashTable *only,
                         const char *folder, mc_bundle_budget *budget, GError **error)
{
    g_auto(exporting) job = begin(git, folder, budget);
    job.time = commit ? commit->time : 0;
    if (commit && !export_tree(&job, &commit->tree, "", only, 0, error))
        return NULL;
    return g_steal_pointer(&job.bundle);
}

static void add_people(const exporting *job, mc_str header)
{
    for (mc_str line, field; mc_str_next(&header, '\n', &line);) {
        if (!mc_str_next(&line, ' ', &field) || !line.len)
            continue;
        const char *end = memrchr(line.ptr, '>', line.len);
        if (mc_str_is(field, "tag"))
            add_name(job, line, "a ref");
        else if (mc_str_is(field, "author") || mc_str_is(field, "committer") ||
                 mc_str_is(field, "tagger"))
            add_name(job, end ? mc_str_between(line.ptr, end + 1) : line, "an author");
    }
}

/* A message follows the first empty line. */
static void add_message(exporting *job, const git_oid *id, GString *messages)
{
    g_autoptr(git_odb_object) object = NULL;
    if (git_odb_read(&object, job->git->odb, id) < 0) {
        mc_git_note_damage(job->git, "the git object %s is damaged", git_oid_tostr_s(id));
        return;
    }
    mc_str whole = {git_odb_object_data(object), git_odb_object_size(object)};
    const char *start = mc_str_find(whole, MC_STR("\n\n"));
    add_people(job, start ? mc_str_between(whole.ptr, start) : whole);
    if (start && spend(job, whole.len))
        mc_str_append(messages, mc_str_between(start, mc_str_end(whole)));
}

static bool export_commits(exporting *job, GString *messages, GError **error)
{
    const mc_git *git = job->git;
    job->takes = TAKE_NONE;
    if (git->tip && !export_tree(job, &git->tip->tree, "", NULL, 0, error))
        return false;
    for (guint i = git->commits->len; i-- > 0 && !job->is_spent;) {
        const mc_git_commit *commit = &g_array_index(git->commits, mc_git_commit, i);
        g_autofree char *name = g_strndup(git_oid_tostr_s(&commit->id), SHORT_ID);
        add_message(job, &commit->id, messages);
        job->time = commit->time;
        job->takes = TAKE_UNSEEN;
        job->took_binary = false;
        if (!export_tree(job, &commit->tree, name, NULL, 0, error))
            return false;
        job->takes = TAKE_BINARY;
        if (job->took_binary && !export_tree(job, &commit->tree, name, NULL, 0, error))
            return false;
    }
    return true;
}

static bool export_others(exporting *job, GString *messages, GError **error)
{
    job->takes = TAKE_UNSEEN;
    for (guint i = 0; i < job->git->others->len && !job->is_spent; i++) {
        const git_oid *id = &g_array_index(job->git->others, git_oid, i);
        git_object_t type;
        size_t size;
        if (g_hash_table_contains(job->seen, id))
            continue;
        g_autofree char *name = g_strconcat("unnamed/", git_oid_tostr_s(id), NULL);
        if (git_odb_read_header(&size, &type, job->git->odb, id) == 0 && type == GIT_OBJECT_TAG)
            add_message(job, id, messages);
        else if (!export_blob(job, id, name, GIT_FILEMODE_BLOB, error))
            return false;
    }
    return true;
}

/* Objects, and what only points at them. */
static bool is_plumbing(const mc_git *git, const char *name)
{
    static const char pattern[] =
        "^(objects/([0-9a-f]{2}/[0-9a-f]{38}|info/(packs|commit-graphs?(/.*)?)|"
        "pack/(multi-pack-index.*|[^/]*\\.(idx|rev|bitmap|keep|mtimes|promisor)))|"
        "(worktrees/[^/]*/)?(index|[A-Z_]*HEAD)|sharedindex\\.[0-9a-f]*|packed-refs|refs/.*|"
        "reftable/.*|hooks/[^/]*\\.sample)$";
    if (g_str_has_prefix(name, "objects/pack/") && g_str_has_suffix(name, ".pack")) {
        g_autofree char *index = g_strdup_printf("%s/%.*sidx", git->location,
                                                 (int)(strlen(name) - strlen("pack")), name);
        return g_file_test(index, G_FILE_TEST_EXISTS);
    }
    static GRegex *plumbing;
    if (g_once_init_enter(&plumbing))
        g_once_init_leave(&plumbing, g_regex_new(pattern, G_REGEX_RAW, 0, NULL));
    return g_regex_match(plumbing, name, 0, NULL);
}

static bool export_files(exporting *job, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(mc_bundle) all = mc_folder_list(job->git->location, &failure);
    for (guint i = 0; all && !failure && i < all->members->len; i++) {
        const mc_member *member = all->members->pdata[i];
        if (member->type == MC_MEMBER_FILE && !g_str_has_prefix(member->name, "objects/"))
            add_name(job, mc_str_of(member->name),
                     g_str_has_prefix(member->name, "refs/") ? "a ref" : "a path");
        /* A submodule's repository is one of its own, which needs its plumbing. */
        if (member->type != MC_MEMBER_FILE || is_plumbing(job->git, member->name))
            continue;
        g_autofree char *path = g_build_filename(job->git->location, member->name, NULL);
        g_autofree char *name = g_strconcat("files/", member->name, NULL);
        g_autoptr(GBytes) content = mc_file_read(path, MC_MAX_DOCUMENT_SIZE, &failure);
        if (content && g_bytes_get_size(content) && spend(job, g_bytes_get_size(content)) &&
            !write_file(job, name, mc_str_of_bytes(content), 0644, error))
            return false;
    }
    if (failure)
        mc_git_note_damage(job->git, "%s", failure->message);
    return true;
}

mc_bundle *mc_git_export_past(mc_git *git, const char *folder, mc_bundle_budget *budget,
                              GError **error)
{
    g_auto(exporting) job = begin(git, folder, budget);
    g_autoptr(GString) messages = g_string_new(NULL);
    job.bundle->other_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < git->refs->len; i++)
        add_name(&job, mc_str_of(git->refs->pdata[i]), "a ref");
    if (!export_commits(&job, messages, error) || !export_others(&job, messages, error) ||
        (!git->is_bundle && !export_files(&job, error)))
        return NULL;
    g_autofree char *text = g_utf8_make_valid(messages->str, (gssize)messages->len);
    if (mc_str_trim(mc_str_of(text)).len &&
        !write_file(&job, "messages.md", mc_str_of(text), 0644, error))
        return NULL;
    return g_steal_pointer(&job.bundle);
}

/* Deltas make a history far smaller than a tar of its versions would be. */
mc_bundle_budget mc_git_budget(const mc_git *git)
{
    g_autoptr(mc_bundle) all = git->is_bundle ? NULL : mc_folder_list(git->location, NULL);
    uint64_t size = git->size;
    for (guint i = 0; all && i < all->members->len; i++) {
        g_autofree char *path = g_build_filename(
            git->location, ((const mc_member *)all->members->pdata[i])->name, NULL);
        struct stat info;
        size += lstat(path, &info) == 0 && S_ISREG(info.st_mode) ? (uint64_t)info.st_size : 0;
    }
    return mc_bundle_budget_for(size * DELTA_FACTOR);
}
