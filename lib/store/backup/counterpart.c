#include "store/backup/counterpart.h"

enum { BY_STEM = 1, BY_COMPONENT = 2 };

static bool is_separator(char c)
{
    return c == '/' || c == '!';
}

bool mc_path_ends_in(const char *path, mc_str ending)
{
    size_t len = strlen(path);
    return ending.len <= len && memcmp(path + len - ending.len, ending.ptr, ending.len) == 0 &&
           (ending.len == len || is_separator(path[len - ending.len - 1]));
}

/* By how many of their last components the paths agree; else by a name such as memory.db.bak, or
 * by being a product's folder under another name. */
static mc_pairing score_pair(mc_store *store, const mc_store *live)
{
    mc_pairing pair = {.store = store, .live = live, .prefix = strlen(store->path)};
    /* A store that is damaged beyond recognition is just when its backups are needed. */
    if (strcmp(store->format, live->format) != 0 && strcmp(live->format, MC_FORMAT_UNKNOWN) != 0)
        return pair;
    const char *end = live->location + strlen(live->location);
    for (const char *at = end; at-- > live->location;) {
        if (*at != '/')
            continue;
        if (!mc_path_ends_in(store->path, mc_str_between(at + 1, end)))
            break;
        pair.score += BY_COMPONENT;
        pair.prefix = strlen(store->path) - (size_t)(end - at - 1);
    }
    g_autofree char *stem = g_path_get_basename(live->location);
    g_autofree char *name = g_path_get_basename(store->location);
    stem[*stem ? 1 + strcspn(stem + 1, ".") : 0] = '\0';
    if (pair.score == 0 && (g_file_test(live->location, G_FILE_TEST_IS_DIR) ||
                            (g_str_has_prefix(name, stem) && !g_ascii_isalpha(name[strlen(stem)]))))
        pair.score = BY_STEM;
    return pair;
}

mc_pairing mc_pairing_closest(mc_store *store, const mc_estate *registered)
{
    mc_pairing best = {.store = store, .prefix = strlen(store->path)};
    for (guint i = 0; store->importer && registered && i < registered->stores->len; i++) {
        mc_pairing pair = score_pair(store, registered->stores->pdata[i]);
        if (pair.score > best.score)
            best = pair;
        else if (pair.score == best.score)
            best.live = NULL;
    }
    return best;
}

void mc_pairing_adopt(const mc_pairing *pair)
{
    mc_store *store = pair->store;
    const mc_file *usual = mc_store_first_file(pair->live);
    g_free(store->name);
    store->name = g_strdup(pair->live->name);
    store->role = pair->live->role;
    mc_map_unref(store->map);
    store->map = pair->live->map ? mc_map_ref(pair->live->map) : NULL;
    if (usual && strcmp(usual->location, pair->live->location) == 0) {
        mc_file *file = store->files->pdata[0];
        g_free(file->name);
        file->name = g_strdup(usual->name);
    }
}

void mc_store_adopt(mc_store *store, const mc_estate *registered, const mc_map *map)
{
    mc_pairing pair = mc_pairing_closest(store, registered);
    if (pair.live) {
        mc_pairing_adopt(&pair);
    } else if (map) {
        mc_map_unref(store->map);
        store->map = mc_map_ref((mc_map *)map);
    }
}
