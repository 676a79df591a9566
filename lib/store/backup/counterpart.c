#include "store/backup/counterpart.h"
#include "store/backup/name.h"

/* The first two only break ties. */
enum { IS_DECIDED = 1, BY_WHOLE_MEMBER = 2, BY_FORMAT = 4, BY_STEM = 8, BY_COMPONENT = 16 };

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

/* For memory.db.bak and 2026-03-01-memory.db, for a product's folder under another name, and for a
 * name such as nightly.backup that could be any store's. */
static int score_names(const mc_store *store, const mc_store *live)
{
    g_autofree char *usual = g_path_get_basename(live->location);
    g_autofree char *name = g_path_get_basename(store->location);
    size_t start = *usual ? 1 + strcspn(usual + 1, ".") : 0;
    if ((strncmp(name, usual, start) == 0 && !g_ascii_isalpha(name[start])) ||
        g_file_test(live->location, G_FILE_TEST_IS_DIR))
        return BY_STEM;
    mc_name_reading reading = mc_name_read(name, false);
    if (reading.hint < MC_HINT_DATE || reading.is_prose || store->role == MC_ROLE_LOG ||
        mc_name_read(usual, false).hint >= MC_HINT_DATE)
        return 0;
    g_autofree char *stem = mc_name_stem(name), *usual_stem = mc_name_stem(usual);
    return !*stem ? BY_FORMAT : strcmp(stem, usual_stem) == 0 ? BY_STEM : 0;
}

/* By how many of their last components the paths agree, or else by their names. */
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
    if (pair.score == 0)
        pair.score = score_names(store, live);
    else if (live->member && mc_path_ends_in(store->path, mc_str_of(live->member)))
        pair.score += BY_WHOLE_MEMBER;
    if (pair.score > 0 && !live->undecided)
        pair.score += IS_DECIDED;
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
