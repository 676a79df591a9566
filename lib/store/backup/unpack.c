#include "store/backup/unpack.h"
#include "base/limits.h"
#include "base/progress.h"
#include "format/folder.h"
#include "format/git/export.h"
#include "os/file.h"
#include "store/backup/chain/carry.h"
#include "store/backup/counterpart.h"
#include "store/backup/gaps.h"
#include "store/backup/git_layers.h"
#include "store/backup/name.h"
#include "store/backup/stage.h"
#include "store/backup/vault/vault.h"
#include "store/connector/claims.h"
#include "store/url.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#define ARCHIVE_SIGN "/repo.git/HEAD"

enum { SNIFF_SIZE = 512 };

static bool fetch_stdin(const void *data G_GNUC_UNUSED, const char *location, GError **error)
{
    mc_progress_step(0, "reading standard input");
    return mc_folder_copy_content(STDIN_FILENO, location, error);
}

mc_input mc_input_at(const char *path)
{
    if (strcmp(path, "-") == 0)
        return (mc_input){.path = path, .fetch = fetch_stdin, .name = "stdin"};
    g_autofree char *repository = mc_vault_folder(path);
    if (repository || mc_vault_is_address(path))
        return (mc_input){.path = path, .fetch = mc_vault_fetch, .name = path, .data = path};
    return (mc_input){.path = path};
}

static mc_layer *outermost(mc_layer *layer)
{
    while (layer->parent)
        layer = layer->parent;
    return layer;
}

static mc_bundle_nest *nest_of(const mc_stage *stage, mc_layer *layer)
{
    for (mc_layer *around = layer->parent; around; around = around->parent)
        if (around->nest.unpacked)
            return &around->nest;
    /* What is left out is not unpacked, and may be the very archive that has too many members. */
    const char *const *leave_out = stage->state->options.leave_out;
    layer->nest.file = leave_out && *leave_out ? NULL : layer->file;
    return &layer->nest;
}

/* The path of the archive that was unpacked into it, or NULL for a copy. */
static char *archive_path(const mc_layer *layer)
{
    return layer->file ? g_strndup(layer->label, strlen(layer->label) - 1) : NULL;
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
                                    ": a memcase archive, which is left out", NULL));
    }
    return true;
}

/* A compressed file has no time but that of its container. */
static void date_like(mc_layer *layer, const struct stat *info)
{
    mc_member *only = layer->bundle->members->pdata[0];
    g_autofree char *path = g_build_filename(layer->folder, only->name, NULL);
    only->modified = info->st_mtime * MC_SECOND;
    utimensat(AT_FDCWD, path, (struct timespec[]){info->st_mtim, info->st_mtim}, 0);
}

static bool add_unpacked(mc_stage *stage, const char *file, const char *path, mc_layer *parent,
                         GError **error)
{
    struct stat info;
    g_auto(mc_fd) fd = mc_file_open(file, &info, error);
    if (fd < 0)
        return false;
    mc_layer *layer = mc_stage_add_layer(stage, path, "!", error);
    if (!layer)
        return false;
    layer->parent = parent;
    layer->file = g_strdup(file);
    layer->budget = mc_bundle_budget_for((uint64_t)info.st_size);
    g_hash_table_add(stage->state->unpacked, layer->file);
    g_autofree char *name = g_path_get_basename(file);
    layer->bundle = mc_bundle_unpack(fd, name, layer->folder, &outermost(layer)->budget,
                                     nest_of(stage, layer), error);
    if (layer->bundle && mc_bundle_is_compressed_file(layer->bundle))
        date_like(layer, &info);
    return layer->bundle != NULL;
}

static bool unpack(mc_stage *stage, const char *file, const char *path, mc_layer *parent,
                   GError **error)
{
    if (mc_git_is_at(file)) {
        bool tip_only = !parent && stage->state->options.no_history;
        const mc_layer *tip = mc_stage_add_git(stage, file, path, parent, tip_only, error);
        if (tip)
            g_hash_table_add(stage->state->unpacked, tip->file);
        return tip != NULL;
    }
    if (!add_unpacked(stage, file, path, parent, error))
        return false;
    mc_layer *layer = stage->layers->pdata[stage->layers->len - 1];
    if (!parent || !parent->file)
        layer->link = mc_increment_alone(file);
    return leave_out_archives(layer, error);
}

/* The first layer becomes the whole tree. Those of the earlier tars stay only to be checked. */
static bool unpack_chain(mc_stage *stage, const char *file, mc_increment *last, GError **error)
{
    GPtrArray *layers = stage->layers;
    bool moves = stage->state->options.to_restore;
    g_autofree mc_unpacked_tar *tars = g_new(mc_unpacked_tar, last->length);
    for (mc_increment *link = last; link; link = link->base) {
        if (!add_unpacked(stage, link == last ? file : link->path,
                          link == last ? stage->state->path : link->path, NULL, error))
            return false;
        mc_layer *layer = layers->pdata[layers->len - 1];
        layer->link = g_rc_box_acquire(link);
        tars[layers->len - 1] = (mc_unpacked_tar){link, layer->folder, layer->bundle};
    }
    mc_chain_carry(tars, moves);
    for (guint i = layers->len; --i > 0;) {
        mc_layer *from = layers->pdata[i];
        from->passed_on = mc_increment_taken(tars[i - 1].link);
        if (!(moves ? mc_file_remove(from->folder, error) : leave_out_archives(from, error)))
            return false;
        if (moves) {
            g_hash_table_remove(stage->state->unpacked, from->file);
            g_ptr_array_remove_index(layers, i);
        }
    }
    return leave_out_archives(layers->pdata[0], error);
}

static bool is_passed_on(const mc_layer *layer, const mc_store *store)
{
    for (guint i = 0; i < store->files->len; i++) {
        const char *location = ((const mc_file *)store->files->pdata[i])->location;
        if (!g_hash_table_contains(layer->passed_on, location + strlen(layer->folder) + 1))
            return false;
    }
    return store->files->len > 0;
}

/* `layer` may be NULL for the backup as a whole. */
static void add_damage(mc_stage *stage, mc_layer *layer, const char *why)
{
    g_autofree char *own = layer ? archive_path(layer) : NULL;
    const char *path = own ?: stage->state->path;
    mc_store *store = mc_store_new(path, path, MC_FORMAT_BUNDLE);
    store->location = layer ? g_strdup(layer->folder) : mc_location_of(path);
    store->bundle = layer ? archive_path(outermost(layer)) : NULL;
    store->role = MC_ROLE_BACKUP;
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

/* `layer` is NULL for a store that is read where it lies. */
static bool take_store(mc_stage *stage, mc_layer *layer, mc_store *store, GError **error)
{
    const mc_stage_options *options = &stage->state->options;
    if (layer && layer->passed_on && is_passed_on(layer, store))
        return true;
    if (store->role != MC_ROLE_LOG)
        store->role = MC_ROLE_BACKUP;
    mc_layer_mark_store(layer, store);
    store->is_past |= layer && outermost(layer)->passed_on;
    if (!mc_store_is_bundle(store) && !mc_store_is_git_folder(store))
        mc_store_adopt(store, &stage->state->counterparts, options->map);
    else if (depth_of(layer) < MC_MAX_BUNDLE_DEPTH)
        return g_hash_table_contains(stage->state->unpacked, store->location) ||
               unpack(stage, store->location, store->path, layer, error);
    else
        mc_store_problem(store, MC_STATUS_UNREADABLE,
                         "archives are nested deeper than the limit of %d", MC_MAX_BUNDLE_DEPTH);
    g_ptr_array_add(stage->stores, mc_store_ref(store));
    return true;
}

static int compare_paths(gconstpointer a, gconstpointer b)
{
    return strcmp((*(mc_store *const *)a)->path, (*(mc_store *const *)b)->path);
}

/* Takes the stores in `layer`, or else those at `paths`. */
static bool take_stores(mc_stage *stage, mc_layer *layer, const char *const *paths, GError **error)
{
    g_autoptr(GPtrArray) found = mc_stores_new(), unsaid = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *bundle = layer ? archive_path(outermost(layer)) : NULL;
    mc_recognition job = {.importers = stage->state->options.importers,
                          .exhaustive = true,
                          .bundle = bundle,
                          .stores = found,
                          .skipped = layer && layer->passed_on ? unsaid : stage->skipped};
    if (!(layer ? mc_recognise_folder(&job, layer->folder, layer->label, error)
                : mc_recognise_paths(&job, paths, error)))
        return false;
    if (!mc_connectors_claim(found, job.importers, layer ? layer->folder : NULL, error))
        return false;
    g_ptr_array_sort(found, compare_paths);
    g_autofree char *document =
        layer && mc_bundle_is_document(layer->bundle) ? archive_path(layer) : NULL;
    for (guint i = 0; i < found->len; i++) {
        mc_store *store = found->pdata[i];
        if (document && !store->read_only)
            store->read_only = g_strdup_printf(
                "%s is a workbook or document, which only its own program can edit safely",
                document);
        if (!take_store(stage, layer, store, error))
            return false;
    }
    return true;
}

static bool holds_files(const mc_bundle *bundle)
{
    for (guint i = 0; i < bundle->members->len; i++)
        if (((const mc_member *)bundle->members->pdata[i])->type == MC_MEMBER_FILE)
            return true;
    return false;
}

static bool is_left_out(const mc_stage *stage, const mc_layer *layer, const char *name)
{
    g_autofree char *shown = g_strconcat(layer->label, name, NULL);
    const mc_stage_options *options = &stage->state->options;
    if (options->no_history && mc_path_ends_in(name, MC_STR(".git")))
        return true;
    for (const char *const *pattern = options->leave_out; pattern && *pattern; pattern++) {
        if (g_pattern_match_simple(*pattern, name) || g_pattern_match_simple(*pattern, shown))
            return true;
    }
    return false;
}

static void note_left_out(mc_layer *layer, const char *name)
{
    g_ptr_array_add(layer->bundle->refused, g_strconcat(name, ": left out, as asked", NULL));
    for (mc_layer *around = layer; around; around = around->parent)
        around->changed = true;
}

/* Links are only listed. One goes with its folder, too. */
static void leave_out_links(const mc_stage *stage, mc_layer *layer)
{
    for (guint i = layer->bundle->members->len; i-- > 0;) {
        const mc_member *member = layer->bundle->members->pdata[i];
        if (member->type != MC_MEMBER_SYMLINK)
            continue;
        g_autofree char *name = g_strdup(member->name);
        bool goes = is_left_out(stage, layer, name);
        for (char *slash; !goes && (slash = strrchr(name, '/'));) {
            *slash = '\0';
            goes = is_left_out(stage, layer, name);
        }
        if (goes) {
            note_left_out(layer, member->name);
            g_ptr_array_remove_index(layer->bundle->members, i);
        }
    }
}

static bool leave_out_named(const mc_stage *stage, mc_layer *layer, GError **error)
{
    const mc_stage_options *options = &stage->state->options;
    /* Nothing can be left out of a commit. */
    if (!options->to_restore || mc_stage_is_in_git(stage, layer->label) ||
        (!options->no_history && !(options->leave_out && *options->leave_out)))
        return true;
    /* An archive need not list its folders. */
    g_autoptr(mc_bundle) now = mc_folder_list(layer->folder, error);
    if (!now)
        return false;
    for (guint i = 0; i < now->members->len; i++) {
        const char *name = ((const mc_member *)now->members->pdata[i])->name;
        g_autofree char *path = g_build_filename(layer->folder, name, NULL);
        if (!is_left_out(stage, layer, name) || !g_file_test(path, G_FILE_TEST_EXISTS))
            continue;
        if (!mc_file_remove(path, error))
            return false;
        note_left_out(layer, name);
    }
    leave_out_links(stage, layer);
    return true;
}

static void note_chain(mc_stage *stage, mc_layer *layer)
{
    const mc_increment *link = layer->link;
    if (link->excluded->len > 0)
        g_ptr_array_add(stage->skipped,
                        g_strdup_printf("%s%s: listed, and taken to have been excluded (%u in all)",
                                        layer->label, (const char *)link->excluded->pdata[0],
                                        link->excluded->len));
    if (!link->lack)
        return;
    stage->is_increment = true;
    g_autofree char *why = g_strconcat("it is incremental, and not whole: ", link->lack, NULL);
    if (stage->state->wants_whole && !layer->parent)
        add_damage(stage, layer, why);
    else
        g_ptr_array_add(
            stage->skipped,
            g_strconcat(layer->label,
                        " is incremental, and lacks the files that only earlier archives hold",
                        NULL));
}

static bool scan_layer(mc_stage *stage, mc_layer *layer, GError **error)
{
    if (layer->passed_on)
        return !holds_files(layer->bundle) || take_stores(stage, layer, NULL, error);
    if (!leave_out_named(stage, layer, error))
        return false;
    for (guint i = 0; i < layer->bundle->refused->len; i++)
        g_ptr_array_add(stage->skipped,
                        g_strconcat(layer->label, layer->bundle->refused->pdata[i], NULL));
    if (layer->link)
        note_chain(stage, layer);
    if (!stage->state->options.to_restore)
        mc_layer_note_links(layer, stage);
    g_autofree char *apart = mc_layer_log_apart(layer);
    if (apart)
        add_damage(stage, layer, apart);
    if (layer->bundle->damage)
        add_damage(stage, layer, layer->bundle->damage);
    if (layer->bundle->superseded && !stage->state->options.to_restore)
        add_damage(stage, layer, "it has several members of one name, and only the last was read");
    return !holds_files(layer->bundle) || take_stores(stage, layer, NULL, error);
}

/* Scanning a layer adds those within it. */
static bool scan_layers(mc_stage *stage, GError **error)
{
    for (guint i = 0; i < stage->layers->len; i++)
        if (!scan_layer(stage, stage->layers->pdata[i], error))
            return false;
    if (stage->stores->len == 0)
        add_damage(stage, stage->layers->len ? stage->layers->pdata[0] : NULL, "it holds no data");
    return true;
}

bool mc_stage_rescan(mc_stage *stage, GError **error)
{
    g_ptr_array_set_size(stage->stores, 0);
    g_ptr_array_set_size(stage->skipped, 0);
    return scan_layers(stage, error);
}

void mc_stage_touch(mc_stage *stage, const mc_store *store)
{
    const char *location = mc_connector_place(store->location) ?: store->location;
    unsigned number = (unsigned)strtoul(location + strlen(stage->scratch->path) + 1, NULL, 10);
    for (mc_layer *layer = stage->layers->pdata[number]; layer; layer = layer->parent)
        layer->changed = true;
}

const char *mc_stage_file(const mc_stage *stage, const char *path)
{
    if (stage->state->fetched && strcmp(path, stage->state->path) == 0)
        return stage->state->fetched;
    for (guint i = 0; i < stage->layers->len; i++) {
        const mc_layer *layer = stage->layers->pdata[i];
        g_autofree char *own = archive_path(layer);
        if (g_strcmp0(own, path) == 0)
            return layer->file;
    }
    return NULL;
}

/* SQLite and zip need to seek, and the limit on expansion needs a size. */
static bool fetch(mc_stage *stage, const mc_input *input, GError **error)
{
    g_autofree char *folder = mc_stage_make_folder(stage, "input", error);
    if (!folder)
        return false;
    g_autofree char *base = g_path_get_basename(input->name), *name = mc_name_tame(base);
    stage->state->fetched = g_build_filename(folder, name, NULL);
    g_autoptr(GError) failure = NULL;
    if (input->fetch(input->data, stage->state->fetched, &failure))
        return true;
    bool is_ours = failure->code == MC_ERROR_USAGE || failure->code == MC_ERROR_CANCELLED ||
                   failure->code == MC_ERROR_NO_SPACE;
    return mc_fail(error, is_ours ? (mc_error_code)failure->code : MC_ERROR_CORRUPT, "%s",
                   failure->message);
}

static bool is_bundle(const char *path)
{
    char head[SNIFF_SIZE];
    g_auto(mc_fd) fd = mc_file_open(path, NULL, NULL);
    ssize_t got = fd >= 0 ? mc_read_at(fd, head, sizeof head, 0) : -1;
    return got > 0 && mc_bundle_sniff((mc_str){head, (size_t)got});
}

static bool copy_in(mc_stage *stage, const char *source, bool folder, GError **error)
{
    const char *path = stage->state->path;
    g_autofree char *above = g_path_get_dirname(path);
    const char *root = folder ? path : strchr(path, '/') ? above : "";
    mc_layer *layer =
        mc_stage_add_layer(stage, root, *root && !g_str_has_suffix(root, "/") ? "/" : "", error);
    uint64_t bytes = 0;
    if (!layer || !(layer->bundle = mc_folder_copy(source, layer->folder, &bytes, error)))
        return false;
    layer->bundle->is_one_file = !folder;
    layer->budget = mc_bundle_budget_for(bytes);
    return leave_out_archives(layer, error);
}

/* `link` may be NULL. */
static bool fill(mc_stage *stage, const mc_input *input, mc_increment *link, GError **error)
{
    struct stat info;
    if (input->fetch && !fetch(stage, input, error))
        return false;
    const char *source = stage->state->fetched ?: input->path;
    if (stat(source, &info) < 0)
        return mc_fail_errno(error, "cannot read %s", input->path);
    stage->state->wants_whole = !stage->state->options.as_it_is;
    if (link)
        return unpack_chain(stage, source, link, error) && scan_layers(stage, error);
    const mc_stage_options *options = &stage->state->options;
    bool is_opened =
        mc_git_is_at(source) ? !options->to_restore || options->no_history : is_bundle(source);
    bool opened = is_opened ? unpack(stage, source, input->path, NULL, error)
                            : copy_in(stage, source, S_ISDIR(info.st_mode), error);
    return opened && scan_layers(stage, error);
}

mc_stage *mc_stage_open(const mc_input *input, const mc_stage_options *options, GError **error)
{
    g_autoptr(mc_stage) stage = mc_stage_new(input->path, options);
    g_autoptr(mc_chains) chains = mc_chains_new();
    g_autoptr(mc_increment) link = input->fetch ? NULL : mc_chains_find(chains, input->path);
    return fill(stage, input, link, error) ? g_steal_pointer(&stage) : NULL;
}

static bool read_backup(mc_stage *stage, const mc_backup *backup, GError **error)
{
    if (backup->trouble)
        return mc_fail(error, MC_ERROR_CORRUPT, "%s", backup->trouble);
    mc_input input = {.path = backup->path,
                      .fetch = backup->source.fetch,
                      .name = backup->path,
                      .data = backup->source.data};
    if (strcmp(backup->path, "-") == 0)
        input = mc_input_at(backup->path);
    if (input.fetch || backup->form == MC_BACKUP_PACKED)
        return fill(stage, &input, backup->link, error);
    return take_stores(stage, NULL, (const char *const *)backup->parts, error) &&
           scan_layers(stage, error);
}

mc_stage *mc_stage_read_commit(mc_git *git, const mc_git_commit *commit, GHashTable *only,
                               const char *path, const mc_stage_options *options, GError **error)
{
    g_autoptr(mc_stage) stage = mc_stage_new(path, options);
    mc_layer *layer = mc_stage_add_layer(stage, path, "!", error);
    if (!layer)
        return NULL;
    layer->file = g_strdup(git->location);
    layer->budget = mc_git_budget(git);
    g_clear_pointer(&git->damage, g_free);
    if (!(layer->bundle = mc_git_export(git, commit, only, layer->folder, &layer->budget, error)))
        return NULL;
    layer->bundle->damage = g_strdup(git->damage);
    return scan_layers(stage, error) ? g_steal_pointer(&stage) : NULL;
}

mc_stage *mc_stage_read(const mc_backup *backup, const mc_stage_options *options, GError **error)
{
    g_autoptr(mc_stage) stage = mc_stage_new(backup->path, options);
    g_autoptr(GError) failure = NULL;
    bool done = read_backup(stage, backup, &failure);
    if (!mc_progress_add(0, error))
        return NULL;
    /* Our own lack of room says nothing about the backup. */
    if (g_error_matches(failure, MC_ERROR, MC_ERROR_NO_SPACE)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    if (!done) {
        g_clear_pointer(&stage, mc_stage_free);
        stage = mc_stage_new(backup->path, options);
        add_damage(stage, NULL, failure->message);
    }
    return g_steal_pointer(&stage);
}
