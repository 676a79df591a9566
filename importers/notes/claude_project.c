/* A project's folder below `projects` is named for its path, with a hyphen for each character that
 * is no ASCII letter or digit. So /srv/a-b and /srv/a/b get the same one. */
#include "importers/notes/claude_project.h"
#include "format/json.h"
#include "os/file.h"
#include "text/regex.h"

enum {
    HEAD_SIZE = 16 * 1024,
    LONGEST_NAME = 200, /* a longer one is cut, and ends in a hash */
    MOST_LISTED = 256,  /* folders, in the search for those that a name stands for */
};

static char *name_for(const char *path)
{
    g_autofree char *valid = g_utf8_make_valid(path, -1);
    GString *name = g_string_new(NULL);
    for (const char *c = valid; *c; c = g_utf8_next_char(c)) {
        g_string_append_c(name, g_ascii_isalnum(*c) ? *c : '-');
        if (g_utf8_get_char(c) > 0xffff) /* which is two characters to JavaScript */
            g_string_append_c(name, '-');
    }
    return g_string_free(name, FALSE);
}

static void add_once(GPtrArray *paths, char *path)
{
    if (g_ptr_array_find_with_equal_func(paths, path, g_str_equal, NULL))
        g_free(path);
    else
        g_ptr_array_add(paths, path);
}

/* Adds the folders below `folder` that the `rest` of a name stands for. False if it cannot tell. */
static bool find_folders(const char *folder, const char *rest, GPtrArray *found, int *allowance)
{
    if (!*rest || strcmp(rest, "-") == 0) {
        if (!*rest || strcmp(folder, "/") == 0)
            add_once(found, g_strdup(folder));
        return true;
    }
    if (*rest != '-')
        return true;
    g_autoptr(GPtrArray) names = (*allowance)-- > 0 ? mc_file_list(folder, NULL) : NULL;
    bool told = names;
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *part = name_for(names->pdata[i]);
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        if (g_str_has_prefix(rest + 1, part) && g_file_test(path, G_FILE_TEST_IS_DIR))
            told &= find_folders(path, rest + 1 + strlen(part), found, allowance);
    }
    return told;
}

/* The folder in which a session began, or NULL. */
static char *working_folder_of(const char *transcript)
{
    static mc_regex member = {.expression = "[{,] ?\"cwd\": ?(\"(?:[^\"\\\\]|\\\\.)*+\")"};
    g_auto(mc_fd) fd = mc_file_open(transcript, NULL, NULL);
    g_autofree char *head = g_malloc(HEAD_SIZE);
    ssize_t got = fd < 0 ? -1 : mc_read_at(fd, head, HEAD_SIZE, 0);
    mc_str quoted;
    if (got <= 0 || !mc_regex_find(&member, (mc_str){head, (size_t)got}, &quoted))
        return NULL;
    g_autoptr(mc_arena) arena = mc_arena_new();
    return mc_str_dup(mc_value_str(mc_json_parse(quoted, arena, NULL)));
}

static GPtrArray *working_folders_in(const char *project)
{
    GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) names = mc_file_list(project, NULL);
    for (guint i = 0; names && i < names->len && folders->len < MOST_LISTED; i++) {
        g_autofree char *path = g_build_filename(project, names->pdata[i], NULL);
        char *folder = g_str_has_suffix(path, ".jsonl") ? working_folder_of(path) : NULL;
        if (folder)
            add_once(folders, folder);
    }
    return folders;
}

void mc_claude_check_project(mc_store *store)
{
    static mc_regex placed = {.expression = "/projects/(-[^/]*)/memory$"};
    mc_str match;
    if (store->bundle || store->role == MC_ROLE_BACKUP ||
        !mc_regex_find(&placed, mc_str_of(store->location), &match))
        return;

    g_autofree char *name = mc_str_dup(match), *project = g_path_get_dirname(store->location);
    g_autoptr(GPtrArray) folders = working_folders_in(project);
    bool told = find_folders("/", name, folders, &(int){MOST_LISTED}) &&
                (folders->len || match.len <= LONGEST_NAME);
    bool exists = false;
    for (guint i = 0; i < folders->len; i++)
        exists |= g_file_test(folders->pdata[i], G_FILE_TEST_IS_DIR);
    if (folders->len > 1)
        mc_store_warn(store,
                      "%u projects share this memory, so what is learnt in one is loaded in the "
                      "others: %s and %s%s",
                      folders->len, (char *)folders->pdata[0], (char *)folders->pdata[1],
                      folders->len > 2 ? " are two" : "");
    if (told && !exists)
        mc_store_warn(store,
                      "its project %s is gone from this machine; a new one at that path would "
                      "load this memory",
                      folders->len ? (char *)folders->pdata[0] : name);
}
