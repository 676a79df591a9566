#include "store/nearby.h"
#include "base/limits.h"
#include "base/path.h"
#include "os/file.h"
#include "store/agent_files.h"
#include "store/project.h"
#include "store/store.h"
#include "text/regex.h"

enum { MOST_LEVELS = 8, MOST_NAMES = 200000, MOST_MIB_IN_FILE = 1, MOST_MIB = 128, HEAD = 512 };

typedef struct {
    const mc_nearby_options *options;
    GHashTable *met; /* files and folders, by inode */
    GPtrArray *next; /* the folders of the level below */
    size_t names, bytes;
    size_t large, unreadable;
} walk;

static bool is_passed_folder(const char *location)
{
    static mc_regex private = {
        .expression =
            "/(\\.(?:git|hg|svn|ssh|gnupg|aws|azure|kube|docker|password-store|npm|nvm|bun|cargo|"
            "rustup|gradle|m2|pyenv|conda|mozilla)|keyrings|gcloud|Trash|share/opencode)$"};
    static mc_regex past = {
        .expression = "/(\\.?(?:[^/]*[-_ ])?[Cc]aches?|\\.[^/]+/(?:[^/]+/)*"
                      "(?:logs?|debug|chats|transcripts|(?:archived_)?sessions|session-state|"
                      "(?:file-)?[Hh]istory|shell[-_]snapshots))$"};
    /* Below one of these, "logs" is a topic. */
    static mc_regex loaded = {
        .expression = "/(\\.[^/]*rules|\\.[^/]+/(?:[^/]+/"
                      ")*(?:rules|skills|prompts|instructions|commands|memor(?:y|ies)))/"};
    mc_str path = mc_str_of(location), group;
    return mc_regex_find(&private, path, &group) || mc_project_is_code_folder(location) ||
           (mc_regex_find(&past, path, &group) && !mc_regex_find(&loaded, path, &group));
}

static bool is_passed_file(const char *location)
{
    static mc_regex log = {.expression =
                               "(\\.(?:jsonl|log(?:\\.\\d+)?)|/\\.[^/]*history[^/]*|/\\.viminfo)$"};
    mc_str group;
    return mc_project_is_code_file(strrchr(location, '/') + 1) || mc_is_credential_file(location) ||
           mc_regex_find(&log, mc_str_of(location), &group);
}

static bool is_first_meeting(walk *w, const struct stat *info)
{
    return g_hash_table_add(
        w->met, g_strdup_printf("%ju:%ju", (uintmax_t)info->st_dev, (uintmax_t)info->st_ino));
}

static bool is_spent(const walk *w)
{
    return w->names > MOST_NAMES || w->bytes > MOST_MIB * MC_MIB;
}

static void read_file(walk *w, const char *location, const struct stat *info)
{
    char head[HEAD];
    g_auto(mc_fd) fd = mc_file_open(location, NULL, NULL);
    ssize_t got = fd < 0 ? -1 : mc_read_at(fd, head, sizeof head, 0);
    w->unreadable += got < 0;
    if (got <= 0 || memchr(head, '\0', (size_t)got))
        return;
    if ((size_t)info->st_size > MOST_MIB_IN_FILE * MC_MIB) {
        w->large++;
        return;
    }
    g_autoptr(GBytes) bytes = mc_file_read(location, MOST_MIB_IN_FILE * MC_MIB, NULL);
    w->unreadable += !bytes;
    if (!bytes)
        return;
    w->bytes += g_bytes_get_size(bytes);
    w->options->visit(location, mc_str_of_bytes(bytes), w->options->data);
}

/* A link may have come with a clone, so it leads to no folder outside the home folder. */
static void meet(walk *w, const char *location, bool takes_folder)
{
    struct stat info;
    if (lstat(location, &info) < 0)
        return;
    g_autofree char *real = S_ISLNK(info.st_mode) ? realpath(location, NULL) : NULL;
    if (real && stat(real, &info) < 0)
        return;
    bool (*is_passed)(const char *) = S_ISDIR(info.st_mode) ? is_passed_folder : is_passed_file;
    bool is_wanted = S_ISDIR(info.st_mode)
                         ? takes_folder && (!real || mc_path_is_within(real, g_get_home_dir()))
                         : S_ISREG(info.st_mode);
    if (!is_wanted || is_passed(location) || (real && is_passed(real)) ||
        !is_first_meeting(w, &info) || w->options->leaves_out(location, w->options->data))
        return;
    if (S_ISDIR(info.st_mode))
        g_ptr_array_add(w->next, g_strdup(location));
    else
        read_file(w, location, &info);
}

static void list(walk *w, const char *folder, bool only_hidden_folders)
{
    g_autoptr(GPtrArray) names = mc_file_list(folder, NULL);
    w->unreadable += !names;
    for (guint i = 0; names && i < names->len && !is_spent(w); i++, w->names++) {
        const char *name = names->pdata[i];
        g_autofree char *location = g_build_filename(folder, name, NULL);
        meet(w, location, !only_hidden_folders || *name == '.');
    }
}

static void tell_limits(const walk *w, GPtrArray *limits)
{
    if (is_spent(w))
        g_ptr_array_add(limits, g_strdup_printf("it stopped at its limit of %d names or %d MiB",
                                                MOST_NAMES, MOST_MIB));
    else if (w->next->len)
        g_ptr_array_add(limits, g_strdup_printf("folders more than %d levels down: %u, such as %s",
                                                MOST_LEVELS, w->next->len,
                                                (const char *)w->next->pdata[0]));
    if (w->large)
        g_ptr_array_add(limits,
                        g_strdup_printf("text files over %d MiB: %zu", MOST_MIB_IN_FILE, w->large));
    if (w->unreadable)
        g_ptr_array_add(limits, g_strdup_printf("unreadable files or folders: %zu", w->unreadable));
}

void mc_nearby_walk(const mc_nearby_options *options, GPtrArray *limits)
{
    g_autoptr(GHashTable) met = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    walk w = {.options = options, .met = met, .next = g_ptr_array_new_with_free_func(g_free)};
    for (guint i = 0; i < options->known->len; i++) {
        const GPtrArray *files = ((const mc_store *)options->known->pdata[i])->files;
        for (guint k = 0; k < files->len; k++)
            is_first_meeting(&w, &((const mc_file *)files->pdata[k])->info);
    }
    list(&w, g_get_home_dir(), true);
    for (guint i = 0; i < options->projects->len; i++) {
        struct stat info;
        const char *project = options->projects->pdata[i];
        if (stat(project, &info) == 0 && !options->leaves_out(project, options->data) &&
            is_first_meeting(&w, &info))
            g_ptr_array_add(w.next, g_strdup(project));
    }
    /* Level by level, so that a limit cuts off the deepest. */
    for (int level = 0; level <= MOST_LEVELS; level++) {
        g_autoptr(GPtrArray) folders = w.next;
        w.next = g_ptr_array_new_with_free_func(g_free);
        for (guint i = 0; i < folders->len && !is_spent(&w); i++)
            list(&w, folders->pdata[i], false);
    }
    tell_limits(&w, limits);
    g_ptr_array_unref(w.next);
}
