#include "store/backup/counterpart.h"
#include "base/hash.h"
#include "store/backup/name.h"
#include "store/backup/origin.h"
#include "store/importer.h"

/* The first three only break ties. */
enum {
    IS_DECIDED = 1,
    BY_WHOLE_MEMBER = 2,
    BY_FOLDER = 4,
    BY_FORMAT = 8,
    BY_STEM = 16,
    BY_COMPONENT = 32
};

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

static const char *last_name(const char *location)
{
    const char *slash = strrchr(location, '/');
    return slash ? slash + 1 : location;
}

static bool is_folder(const mc_store *store)
{
    const mc_file *first = mc_store_first_file(store);
    return first ? strcmp(first->location, store->location) != 0
                 : g_file_test(store->location, G_FILE_TEST_IS_DIR);
}

/* What a name such as 2026-03-01-memory.db keeps of its original's; NULL if it is no such name. */
static char *stem_of_copy(const mc_store *store)
{
    mc_name_reading reading = mc_name_read(last_name(store->location), false);
    bool is_copy = reading.hint >= MC_HINT_DATE && !reading.is_prose && store->role != MC_ROLE_LOG;
    return is_copy ? mc_name_stem(last_name(store->location)) : NULL;
}

/* For memory.db.bak and 2026-03-01-memory.db, for a product's folder under another name, and for a
 * name such as nightly.backup that could be any store's. */
static int score_names(const mc_store *store, const char *stem, const mc_store *live)
{
    const char *usual = last_name(live->location), *name = last_name(store->location);
    size_t start = *usual ? 1 + strcspn(usual + 1, ".") : 0;
    if ((strncmp(name, usual, start) == 0 && !g_ascii_isalpha(name[start])) || is_folder(live))
        return BY_STEM;
    if (!stem)
        return 0;
    g_autofree char *usual_stem = *stem ? mc_name_stem(usual) : g_strdup("");
    if (strcmp(stem, usual_stem) != 0 || mc_name_read(usual, false).hint >= MC_HINT_DATE)
        return 0;
    return *stem ? BY_STEM : BY_FORMAT;
}

/* Whether `name` is a word of `path`, as in backups/alice/1.tgz or alice-1.tgz. */
static bool has_word(mc_str path, mc_str name)
{
    mc_str rest = path;
    for (const char *at; name.len && (at = mc_str_find(rest, name));) {
        rest = mc_str_between(at + name.len, mc_str_end(path));
        if ((at == path.ptr || !g_ascii_isalnum(at[-1])) &&
            (!rest.len || !g_ascii_isalnum(*rest.ptr)))
            return true;
    }
    return false;
}

/* By how many of their last components the paths agree. */
static mc_pairing pair_by_path(mc_store *store, const mc_store *live)
{
    mc_pairing pair = {.store = store, .live = live, .prefix = strlen(store->path)};
    const char *end = live->location + strlen(live->location);
    for (const char *at = end; at-- > live->location;) {
        if (*at != '/')
            continue;
        if (!mc_path_ends_in(store->path, mc_str_between(at + 1, end))) {
            mc_str folder = {at + 1, strcspn(at + 1, "/")};
            if (pair.score > 0 && has_word((mc_str){store->path, pair.prefix}, folder))
                pair.score += BY_FOLDER;
            break;
        }
        pair.score += BY_COMPONENT;
        pair.prefix = strlen(store->path) - (size_t)(end - at - 1);
    }
    if (pair.score > 0 && live->member && mc_path_ends_in(store->path, mc_str_of(live->member)))
        pair.score += BY_WHOLE_MEMBER;
    return pair;
}

/* A store that is damaged beyond recognition is just when its backups are needed. */
static bool may_be_copy(const mc_store *store, const mc_store *live)
{
    return mc_store_was_format(store, live->format) || mc_store_extends(store, live->format) ||
           mc_store_extends(live, store->format) || strcmp(live->format, MC_FORMAT_UNKNOWN) == 0;
}

static void keep_better(mc_pairing *best, mc_pairing pair)
{
    pair.score += pair.score > 0 && !pair.live->undecided ? IS_DECIDED : 0;
    if (pair.score > best->score)
        *best = pair;
    else if (pair.score == best->score)
        best->live = NULL;
}

static void pair_among(mc_pairing *best, const GPtrArray *live)
{
    for (guint i = 0; i < live->len; i++)
        if (may_be_copy(best->store, live->pdata[i]))
            keep_better(best, pair_by_path(best->store, live->pdata[i]));
}

static GHashTable *index_endings(const GPtrArray *stores)
{
    GHashTable *by_ending = mc_str_lists_new();
    for (guint i = 0; i < stores->len; i++) {
        const mc_store *live = stores->pdata[i];
        for (const char *at = live->location; (at = strchr(at, '/'));)
            mc_str_lists_add(by_ending, mc_str_of(++at), live);
    }
    return by_ending;
}

/* One more component outweighs all that breaks ties, so the longest ending with a fit decides. */
static void pair_by_ending(mc_pairing *best, GHashTable *by_ending)
{
    for (const char *ending = best->store->path; ending && !best->score;) {
        pair_among(best, mc_str_lists_get(by_ending, mc_str_of(ending)));
        const char *separator = strpbrk(ending, "/!");
        ending = separator ? separator + 1 : NULL;
    }
}

void mc_counterparts_clear(mc_counterparts *among)
{
    g_clear_pointer(&among->by_ending, g_hash_table_unref);
}

mc_pairing mc_pairing_closest(mc_store *store, mc_counterparts *among)
{
    enum { INDEX_AFTER = 16 };
    mc_pairing best = {.store = store, .prefix = strlen(store->path)};
    if (!store->importer || !among->registered)
        return best;
    const GPtrArray *all = among->registered->stores;
    if (!among->by_ending && ++among->asked > INDEX_AFTER)
        among->by_ending = index_endings(all);
    if (among->by_ending)
        pair_by_ending(&best, among->by_ending);
    else
        pair_among(&best, all);
    if (best.score > 0)
        return best;

    if ((best.live = mc_dump_origin(store, all))) {
        best.score = BY_STEM;
        return best;
    }

    g_autofree char *stem = stem_of_copy(store);
    for (guint i = 0; i < all->len; i++) {
        mc_pairing pair = {.store = store, .live = all->pdata[i], .prefix = best.prefix};
        pair.score = may_be_copy(store, pair.live) ? score_names(store, stem, pair.live) : 0;
        keep_better(&best, pair);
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
    mc_store_keep_format(store, pair->live->importer);
    mc_map_unref(store->map);
    store->map = pair->live->map ? mc_map_ref(pair->live->map) : NULL;
    if ((store->is_narrowed = mc_store_is_server(pair->live))) {
        g_free(store->server);
        store->server = g_strdup(pair->live->location);
    }
    if (usual && strcmp(usual->location, pair->live->location) == 0) {
        mc_file *file = store->files->pdata[0];
        g_free(file->name);
        file->name = g_strdup(usual->name);
    }
}

void mc_store_adopt(mc_store *store, mc_counterparts *among, const mc_map *map)
{
    mc_pairing pair = mc_pairing_closest(store, among);
    if (pair.live) {
        mc_pairing_adopt(&pair);
        store->is_narrowed = false;
    } else if (map) {
        mc_map_unref(store->map);
        store->map = mc_map_ref((mc_map *)map);
    }
}
