#include "recover/backup/unpack.h"
#include "archive/snapshot/backup.h"
#include "base/limits.h"
#include "base/progress.h"
#include "os/file.h"
#include "recover/backup/pack.h"

#include <fcntl.h>
#include <glib/gstdio.h>

#define ARCHIVE_SIGN "/repo.git/HEAD"

enum { SNIFF_SIZE = 512 };

struct mc_stage_state {
    const mc_stage_options *options;
    char *path; /* as the user gave it */
    mc_bundle_budget budget;
    GHashTable *unpacked; /* the files that have become layers */
};

static void free_layer(gpointer data)
{
    mc_layer *layer = data;
    mc_bundle_free(layer->bundle);
    g_free(layer->folder);
    g_free(layer->label);
    g_free(layer->file);
    g_free(layer);
}

void mc_stage_free(mc_stage *stage)
{
    if (!stage)
        return;
    g_hash_table_unref(stage->state->unpacked);
    g_ptr_array_unref(stage->stores);
    g_ptr_array_unref(stage->skipped);
    g_ptr_array_unref(stage->layers);
    g_clear_pointer(&stage->scratch, mc_scratch_free);
    g_free(stage->source);
    g_free(stage->state->path);
    g_free(stage->state);
    g_free(stage);
}

static mc_layer *add_layer(mc_stage *stage, const char *path, const char *ending, GError **error)
{
    mc_layer *layer = g_new0(mc_layer, 1);
    layer->folder = g_strdup_printf("%s/%u", stage->scratch->path, stage->layers->len);
    layer->label = g_strconcat(path, ending, NULL);
    g_ptr_array_add(stage->layers, layer);
    if (g_mkdir(layer->folder, 0700) == 0)
        return layer;
    mc_fail_errno(error, "cannot create %s", layer->folder);
    return NULL;
}

/* It holds what was invalidated as evidence, and perhaps what has since been erased. Restored, its
 * older list would stand in for the present one. */
static bool leave_out_archives(mc_layer *layer, GError **error)
{
    for (guint i = 0; i < layer->bundle->members->len; i++) {
        const char *name = ((const mc_member *)layer->bundle->members->pdata[i])->name;
        g_autofree char *path = g_build_filename(layer->folder, name, NULL);
        if (!g_str_has_suffix(path, "/.memcase" ARCHIVE_SIGN))
            continue;
        path[strlen(path) - strlen(ARCHIVE_SIGN)] = '\0';
        if (!mc_file_remove(path, error))
            return false;
        g_ptr_array_add(layer->bundle->refused,
                        g_strconcat(path + strlen(layer->folder) + 1,
                                    ": a memcase archive, which a restore leaves out", NULL));
    }
    return true;
}

static bool unpack(mc_stage *stage, const char *file, const char *path, mc_layer *parent,
                   GError **error)
{
    g_auto(mc_fd) fd = mc_file_open(file, NULL, error);
    mc_layer *layer = fd >= 0 ? add_layer(stage, path, "!", error) : NULL;
    if (!layer)
        return false;
    layer->parent = parent;
    layer->file = g_strdup(file);
    g_hash_table_add(stage->state->unpacked, layer->file);
    g_autofree char *name = g_path_get_basename(file);
    layer->bundle = mc_bundle_unpack(fd, name, layer->folder, &stage->state->budget, error);
    return layer->bundle && leave_out_archives(layer, error);
}

static void relabel(char **text, const mc_layer *layer)
{
    GString *changed = g_string_new(*text);
    g_autofree char *inside = g_strconcat(layer->folder, "/", NULL);
    g_string_replace(changed, inside, layer->label, 0);
    g_string_replace(changed, layer->folder, layer->label, 0);
    g_free(*text);
    *text = g_string_free(changed, FALSE);
}

static void relabel_store(mc_store *store, const mc_layer *layer)
{
    relabel(&store->path, layer);
    for (guint i = 0; i < store->files->len; i++)
        relabel(&((mc_file *)store->files->pdata[i])->path, layer);
    for (guint i = 0; i < store->problems->len; i++)
        relabel((char **)&store->problems->pdata[i], layer);
}

static void add_damage(mc_stage *stage, const mc_layer *layer, const char *why)
{
    g_autofree char *path = g_strdup(*layer->label ? layer->label : stage->state->path);
    if (g_str_has_suffix(path, "!"))
        path[strlen(path) - 1] = '\0';
    mc_store *store = mc_store_new(path, path, MC_FORMAT_BUNDLE);
    store->location = g_strdup(layer->folder);
    mc_store_problem(store, MC_STATUS_UNREADABLE, "%s", why);
    g_ptr_array_add(stage->stores, store);
}

static int depth_of(const mc_layer *layer)
{
    int depth = 0;
    for (; layer; layer = layer->parent)
        depth++;
    return depth;
}

/* Lock files and blank notes are common and hold nothing, but no database, dump or archive is ever
 * empty: that is a backup that failed. */
static bool is_placeholder(const mc_store *store)
{
    return !store->importer && store->files->len == 1 &&
           mc_store_first_file(store)->info.st_size == 0 &&
           !g_regex_match_simple("\\.(db3?|sqlite3?|mdb|rdb|sql|dump|tar|tgz|zip|gz|xz|zst|bz2)$",
                                 store->location, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

static bool take_store(mc_stage *stage, mc_layer *layer, mc_store *store, GError **error)
{
    relabel_store(store, layer);
    if (is_placeholder(store)) {
        g_ptr_array_add(stage->skipped, g_strconcat(store->path, ": the file is empty", NULL));
        return true;
    }
    if (strcmp(store->format, MC_FORMAT_BUNDLE) != 0)
        mc_backup_adopt(store, stage->state->options->registered, stage->state->options->map);
    else if (depth_of(layer) < MC_MAX_BUNDLE_DEPTH)
        return g_hash_table_contains(stage->state->unpacked, store->location) ||
               unpack(stage, store->location, store->path, layer, error);
    else
        mc_store_problem(store, MC_STATUS_UNREADABLE,
                         "archives are nested deeper than the limit of %d", MC_MAX_BUNDLE_DEPTH);
    g_ptr_array_add(stage->stores, mc_store_ref(store));
    return true;
}

static bool holds_files(const mc_bundle *bundle)
{
    for (guint i = 0; i < bundle->members->len; i++)
        if (((const mc_member *)bundle->members->pdata[i])->type == MC_MEMBER_FILE)
            return true;
    return false;
}

static bool scan_layer(mc_stage *stage, mc_layer *layer, GError **error)
{
    for (guint i = 0; i < layer->bundle->refused->len; i++)
        g_ptr_array_add(stage->skipped,
                        g_strconcat(layer->label, layer->bundle->refused->pdata[i], NULL));
    if (layer->bundle->damage)
        add_damage(stage, layer, layer->bundle->damage);
    if (layer->bundle->superseded && stage->state->options->as_packed)
        add_damage(stage, layer, "it has several members of one name, and only the last was read");
    if (!holds_files(layer->bundle))
        return true;

    mc_estate_options options = {.importers = stage->state->options->importers,
                                 .keep_packed = true,
                                 .confined = true,
                                 .exhaustive = true};
    g_autoptr(mc_estate) estate =
        mc_estate_scan((const char *[]){layer->folder, NULL}, &options, error);
    for (guint i = 0; estate && i < estate->skipped->len; i++) {
        relabel((char **)&estate->skipped->pdata[i], layer);
        g_ptr_array_add(stage->skipped, g_strdup(estate->skipped->pdata[i]));
    }
    for (guint i = 0; estate && i < estate->stores->len; i++)
        if (!take_store(stage, layer, estate->stores->pdata[i], error))
            return false;
    return estate != NULL;
}

bool mc_stage_rescan(mc_stage *stage, GError **error)
{
    g_ptr_array_set_size(stage->stores, 0);
    g_ptr_array_set_size(stage->skipped, 0);
    for (guint i = 0; i < stage->layers->len; i++)
        if (!scan_layer(stage, stage->layers->pdata[i], error))
            return false;
    if (stage->stores->len == 0)
        add_damage(stage, stage->layers->pdata[0], "it holds no data");
    return true;
}

void mc_stage_touch(mc_stage *stage, const mc_store *store)
{
    unsigned number =
        (unsigned)strtoul(store->location + strlen(stage->scratch->path) + 1, NULL, 10);
    for (mc_layer *layer = stage->layers->pdata[number]; layer; layer = layer->parent)
        layer->changed = true;
}

/* SQLite and zip need to seek, and the limit on expansion needs a size. */
static char *spool_input(const mc_stage *stage, GError **error)
{
    g_autofree char *path = g_build_filename(stage->scratch->path, "stdin", NULL);
    mc_progress_step(0, "reading standard input");
    return mc_folder_copy_content(STDIN_FILENO, path, error) ? g_steal_pointer(&path) : NULL;
}

static bool is_bundle(const char *path)
{
    char head[SNIFF_SIZE];
    g_auto(mc_fd) fd = mc_file_open(path, NULL, NULL);
    ssize_t got = fd >= 0 ? mc_read_at(fd, head, sizeof head, 0) : -1;
    return got > 0 && mc_bundle_sniff((mc_str){head, (size_t)got});
}

static bool copy_in(mc_stage *stage, const char *path, bool folder, GError **error)
{
    g_autofree char *above = g_path_get_dirname(path);
    const char *root = folder ? path : strchr(path, '/') ? above : "";
    mc_layer *layer =
        add_layer(stage, root, *root && !g_str_has_suffix(root, "/") ? "/" : "", error);
    if (!layer || !(layer->bundle = mc_folder_copy(stage->source, layer->folder,
                                                   &stage->state->budget.bytes, error)))
        return false;
    stage->state->budget = mc_bundle_budget_for(stage->state->budget.bytes);
    return leave_out_archives(layer, error);
}

mc_stage *mc_stage_open(const char *path, const mc_stage_options *options, GError **error)
{
    g_autoptr(mc_stage) stage = g_new0(mc_stage, 1);
    stage->layers = g_ptr_array_new_with_free_func(free_layer);
    stage->stores = mc_stores_new();
    stage->skipped = g_ptr_array_new_with_free_func(g_free);
    stage->state = g_new0(struct mc_stage_state, 1);
    stage->state->options = options;
    stage->state->path = g_strdup(path);
    stage->state->unpacked = g_hash_table_new(g_str_hash, g_str_equal);
    if (!(stage->scratch = mc_scratch_new(options->parent, error)) ||
        !(stage->source = strcmp(path, "-") == 0 ? spool_input(stage, error) : g_strdup(path)))
        return NULL;

    struct stat info;
    if (stat(stage->source, &info) < 0) {
        mc_fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    bool packed = is_bundle(stage->source);
    if (packed)
        stage->state->budget = mc_bundle_budget_for((uint64_t)info.st_size);
    bool opened = packed ? unpack(stage, stage->source, path, NULL, error)
                         : copy_in(stage, path, S_ISDIR(info.st_mode), error);
    return opened && mc_stage_rescan(stage, error) ? g_steal_pointer(&stage) : NULL;
}
