#include "store/discovery.h"
#include "base/limits.h"
#include "base/order.h"
#include "base/path.h"
#include "os/file.h"
#include "store/agent_files.h"
#include "store/project.h"

#include <glob.h>

enum { LEVELS_BELOW = 4, MOST_BELOW = 5000, MOST_NAMES = 64 };

typedef struct {
    const mc_discovery_options *options;
    mc_discovery *found;
    char *here;                  /* the working folder */
    GPtrArray *projects, *above; /* absolute folders */
    GHashTable *folders, *files; /* those that have been met */
} search;

static GPtrArray *new_paths(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

static GBytes *read_start(const char *location)
{
    enum { START = 16 * 1024 };
    g_auto(mc_fd) fd = mc_file_open(location, NULL, NULL);
    g_autofree char *start = g_malloc(START);
    ssize_t got = fd < 0 ? -1 : mc_read_at(fd, start, START, 0);
    return got < 0 ? NULL : g_bytes_new_take(g_steal_pointer(&start), (size_t)got);
}

static void add_globbed(const char *folder, const char *below, GPtrArray *paths)
{
    g_autoptr(GString) literal = g_string_new(NULL);
    for (const char *c = folder; *c; c++)
        g_string_append_c(strchr("*?[]{}\\", *c) ? g_string_append_c(literal, '\\') : literal, *c);
    g_autofree char *pattern = g_build_filename(literal->str, below, NULL);
    glob_t matches = {0};
    glob(pattern, GLOB_BRACE, NULL, &matches);
    for (size_t i = 0; i < matches.gl_pathc; i++)
        g_ptr_array_add(paths, g_canonicalize_filename(matches.gl_pathv[i], NULL));
    globfree(&matches);
}

/* Settings may have come with a clone, so a name leads only down, and to no credentials. */
static void add_listed_in(const mc_usual_place *place, const char *list, const char *folder,
                          GPtrArray *paths)
{
    g_auto(GStrv) parts = g_strsplit_set(list, "\"'", 2 * MOST_NAMES + 1);
    g_autoptr(GPtrArray) found = new_paths();
    for (guint i = 1, count = g_strv_length(parts); i + 1 < count; i += 2) {
        g_autofree char *pattern = g_strconcat(place->names_in, parts[i], NULL);
        if (!strstr(parts[i], "..") && !strpbrk(parts[i], "{\\") && !strchr("/~", *parts[i]))
            add_globbed(folder, pattern, found);
    }
    for (guint i = 0; i < found->len; i++) {
        g_autofree char *real = realpath(found->pdata[i], NULL);
        if (real && g_file_test(real, G_FILE_TEST_IS_REGULAR) && !mc_is_credential_file(real) &&
            !strstr((char *)found->pdata[i] + strlen(folder), "/.ssh/") &&
            (g_str_has_suffix(real, ".md") ||
             !g_file_test(found->pdata[i], G_FILE_TEST_IS_SYMLINK)))
            g_ptr_array_add(paths, g_strdup(found->pdata[i]));
    }
}

/* A project's settings hold for it and below it, and the user's hold everywhere. */
static void add_listed(const search *s, const mc_usual_place *place, const char *list,
                       const char *base, GPtrArray *paths)
{
    bool is_users = *place->base != '.';
    if (is_users)
        add_listed_in(place, list, base, paths);
    for (guint i = 0; i < s->projects->len + s->above->len; i++) {
        const char *folder =
            i < s->projects->len ? s->projects->pdata[i] : s->above->pdata[i - s->projects->len];
        if (is_users || mc_path_is_within(folder, base))
            add_listed_in(place, list, folder, paths);
    }
}

/* Settings come as JSON with comments, TOML and YAML, and all spell a path alike. */
static void add_named(const search *s, const mc_usual_place *place, const char *settings,
                      const char *base, GPtrArray *paths)
{
    g_autoptr(GBytes) bytes =
        place->is_log ? read_start(settings) : mc_file_read(settings, MC_MAX_DOCUMENT_SIZE, NULL);
    g_autoptr(GRegex) regex = g_regex_new(place->setting, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    mc_str text = bytes ? mc_str_of_bytes(bytes) : MC_STR("");
    g_regex_match_full(regex, text.ptr, (gssize)text.len, 0, 0, &match, NULL);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *named = g_strstrip(g_match_info_fetch(match, 1));
        const char *variable_end = g_str_has_prefix(named, "${") ? strchr(named, '}') : NULL;
        bool at_home = g_regex_match_simple("^(~|\\$HOME|\\$\\{(env:)?(HOME|userHome)\\})/", named,
                                            G_REGEX_RAW, 0);
        if (place->names_in)
            add_listed(s, place, named, base, paths);
        else if (g_str_has_prefix(named, "file://"))
            g_ptr_array_add(paths, g_filename_from_uri(named, NULL, NULL) ?: g_strdup(settings));
        else if (at_home)
            g_ptr_array_add(paths, g_build_filename(g_get_home_dir(), strchr(named, '/'), NULL));
        else if (variable_end) /* such as ${workspaceFolder} */
            g_ptr_array_add(paths, g_build_filename(base, variable_end + 1, NULL));
        else
            g_ptr_array_add(paths, g_canonicalize_filename(named, base));
        if (place->is_log || place->names_in)
            break;
    }
}

static void add_matches(const search *s, const mc_usual_place *place, const char *base,
                        GPtrArray *paths)
{
    if (!base || !*base)
        return;
    g_autofree char *folder = g_canonicalize_filename(base, NULL);
    g_autoptr(GPtrArray) settings = new_paths();
    add_globbed(folder, place->pattern, place->setting ? settings : paths);
    for (guint i = 0; i < settings->len; i++)
        add_named(s, place, settings->pdata[i], folder, paths);
}

static GPtrArray *paths_of(const search *s, const mc_usual_place *place)
{
    GPtrArray *paths = new_paths();
    const char *base = place->base;
    if (*base != '.')
        add_matches(s, place,
                    *base == '$'   ? g_getenv(base + 1)
                    : *base == '~' ? g_get_home_dir()
                                   : base,
                    paths);
    for (guint i = 0; *base == '.' && i < s->projects->len; i++)
        add_matches(s, place, s->projects->pdata[i], paths);
    for (guint i = 0; strcmp(base, "..") == 0 && i < s->above->len; i++)
        add_matches(s, place, s->above->pdata[i], paths);
    return paths;
}

static void add_folder(search *s, GPtrArray *list, const char *folder)
{
    if (g_file_test(folder, G_FILE_TEST_IS_DIR) && g_hash_table_add(s->folders, g_strdup(folder)))
        g_ptr_array_add(list, g_strdup(folder));
}

/* Level by level, so that the limit cuts off the deepest. */
static void add_with_below(search *s, const char *top)
{
    struct stat own;
    guint i = s->projects->len;
    if (stat(top, &own) < 0)
        return;
    add_folder(s, s->projects, top);
    for (guint level = 0; level < LEVELS_BELOW; level++) {
        for (guint end = s->projects->len; i < end; i++) {
            g_autoptr(GDir) listing = g_dir_open(s->projects->pdata[i], 0, NULL);
            g_autoptr(GPtrArray) folders = new_paths();
            for (const char *name; listing && (name = g_dir_read_name(listing));) {
                struct stat info;
                g_autofree char *path = g_build_filename(s->projects->pdata[i], name, NULL);
                if (*name != '.' && !mc_project_is_code_file(name) && lstat(path, &info) == 0 &&
                    S_ISDIR(info.st_mode) && info.st_dev == own.st_dev &&
                    !mc_project_is_code_folder(path))
                    g_ptr_array_add(folders, g_steal_pointer(&path));
            }
            g_ptr_array_sort(folders, mc_compare_strings);
            for (guint k = 0; k < folders->len && s->projects->len < MOST_BELOW; k++)
                add_folder(s, s->projects, folders->pdata[k]);
        }
    }
}

static void find_projects(search *s)
{
    g_autofree char *start = g_canonicalize_filename(s->options->folder ?: ".", NULL);
    add_with_below(s, start);
    for (const mc_usual_place *place = s->options->places->projects; place->product; place++) {
        g_autoptr(GPtrArray) folders = paths_of(s, place);
        for (guint i = 0; i < folders->len; i++) {
            /* What a project leads to is another checkout of it, with the same folders below. */
            if (*place->base == '.')
                add_with_below(s, folders->pdata[i]);
            else
                add_folder(s, s->projects, folders->pdata[i]);
        }
    }
    for (guint i = 0; i < s->projects->len; i++) {
        g_autofree char *folder = g_strdup(s->projects->pdata[i]);
        while (strcmp(folder, "/") != 0) {
            g_autofree char *below = folder;
            add_folder(s, s->above, folder = g_path_get_dirname(below));
        }
    }
}

static bool is_expected(const mc_usual_place *place, const mc_store *store)
{
    g_auto(GStrv) formats = place->formats ? g_strsplit(place->formats, " ", -1) : NULL;
    return formats ? g_strv_contains((const char *const *)formats, store->format)
                   : store->importer != NULL;
}

/* Notes the store's files as seen, and says whether any was not. */
static bool is_new(const mc_store *store, GHashTable *seen)
{
    bool any = false;
    for (guint i = 0; i < store->files->len; i++) {
        const struct stat *info = &((const mc_file *)store->files->pdata[i])->info;
        any |= g_hash_table_add(
            seen, g_strdup_printf("%ju:%ju", (uintmax_t)info->st_dev, (uintmax_t)info->st_ino));
    }
    return any;
}

static bool look_at(search *s, const mc_usual_place *place, const char *location, GError **error)
{
    mc_discovery *found = s->found;
    if (s->options->is_known && s->options->is_known(location, s->options->data))
        return true;
    /* Settings may have come with a clone, so they cannot send the search through a folder. */
    if (place->setting && place->formats && !g_file_test(location, G_FILE_TEST_IS_REGULAR))
        return true;
    bool is_below = mc_path_is_within(location, s->here) && strlen(s->here) > 1 &&
                    strcmp(location, s->here) != 0;
    const char *path = is_below ? location + strlen(s->here) + 1 : location;
    mc_estate_options options = {
        .importers = s->options->importers, .set_backups_aside = true, .names_in_full = true};
    g_autoptr(mc_estate) estate = mc_estate_scan((const char *[]){path, NULL}, &options, error);
    guint before = found->stores->len;
    for (guint i = 0; estate && i < estate->stores->len; i++) {
        mc_store *store = estate->stores->pdata[i];
        if (!is_expected(place, store) || !is_new(store, s->files))
            continue;
        g_ptr_array_add(found->stores, mc_store_ref(store));
        g_ptr_array_add(found->products, (char *)place->product);
    }
    if (found->stores->len > before)
        g_ptr_array_add(found->paths, g_strdup(path));
    return estate;
}

mc_discovery *mc_discovery_new(void)
{
    mc_discovery *found = g_new(mc_discovery, 1);
    *found = (mc_discovery){.stores = mc_stores_new(),
                            .products = g_ptr_array_new(),
                            .paths = new_paths(),
                            .projects = new_paths()};
    return found;
}

mc_discovery *mc_discover(const mc_discovery_options *options, GError **error)
{
    g_autoptr(mc_discovery) found = mc_discovery_new();
    g_autofree char *here = g_get_current_dir();
    g_autoptr(GPtrArray) above = new_paths();
    g_autoptr(GHashTable) folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    search s = {.options = options,
                .found = found,
                .here = here,
                .projects = found->projects,
                .above = above,
                .folders = folders,
                .files = files};
    for (guint i = 0; options->known && i < options->known->len; i++)
        is_new(options->known->pdata[i], files);
    find_projects(&s);
    for (const mc_usual_place *place = options->places->stores; place->product; place++) {
        g_autoptr(GPtrArray) paths = paths_of(&s, place);
        for (guint i = 0; i < paths->len; i++)
            if (!look_at(&s, place, paths->pdata[i], error))
                return NULL;
    }
    return g_steal_pointer(&found);
}

void mc_discovery_free(mc_discovery *discovery)
{
    if (!discovery)
        return;
    g_ptr_array_unref(discovery->stores);
    g_ptr_array_unref(discovery->products);
    g_ptr_array_unref(discovery->paths);
    g_ptr_array_unref(discovery->projects);
    g_free(discovery);
}
