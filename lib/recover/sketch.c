/* Each file lies below the scratch folder under its whole path, which some importers go by. */
#include "recover/sketch.h"
#include "base/limits.h"
#include "os/file.h"
#include "os/scratch.h"
#include "store/whole_file.h"

struct mc_sketch {
    mc_store *real, *own;
    mc_scratch *scratch;
    GTree *names; /* name -> its location in the real store */
};

static int compare_names(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

static char *place_of(const mc_sketch *sketch, const char *location)
{
    return g_build_filename(sketch->scratch->path, location, NULL);
}

mc_sketch *mc_sketch_new(mc_store *store, GError **error)
{
    mc_scratch *scratch = mc_scratch_new(NULL, error);
    if (!scratch)
        return NULL;
    mc_sketch *sketch = g_new(mc_sketch, 1);
    *sketch = (mc_sketch){store, mc_store_new(store->name, store->path, store->format), scratch,
                          g_tree_new_full(compare_names, NULL, g_free, g_free)};
    sketch->own->importer = store->importer;
    sketch->own->location = place_of(sketch, store->location);
    sketch->own->map = store->map ? mc_map_ref(store->map) : NULL;
    return sketch;
}

void mc_sketch_free(mc_sketch *sketch)
{
    if (!sketch)
        return;
    g_tree_unref(sketch->names);
    mc_store_unref(sketch->own);
    mc_scratch_free(sketch->scratch);
    g_free(sketch);
}

bool mc_sketch_put(mc_sketch *sketch, const char *name, mc_str bytes, mode_t mode, GError **error)
{
    char *location = *name == '/' ? NULL : mc_whole_file_locate(sketch->real, mc_str_of(name));
    if (!location)
        return mc_fail(error, MC_ERROR_NOT_FOUND, "%s is no longer a part of it", name);
    g_tree_replace(sketch->names, g_strdup(name), location);
    g_autofree char *place = place_of(sketch, location), *folder = g_path_get_dirname(place);
    struct stat now;
    mode = (stat(location, &now) == 0 ? now.st_mode & 0777 : mode) | S_IRUSR | S_IWUSR;
    if (g_mkdir_with_parents(folder, 0700) < 0)
        return mc_fail_errno(error, "cannot make %s", folder);
    return !bytes.ptr ||
           (mc_file_replace(place, bytes, error) &&
            (chmod(place, mode) == 0 || mc_fail_errno(error, "cannot make %s", place)));
}

/* A file that is missing gives NULL. */
static bool read_file(const char *location, GBytes **bytes, GError **error)
{
    *bytes = NULL;
    return !g_file_test(location, G_FILE_TEST_EXISTS) ||
           (*bytes = mc_file_read(location, MC_MAX_DOCUMENT_SIZE, error));
}

static mc_str str_of(GBytes *bytes)
{
    return bytes ? mc_str_of_bytes(bytes) : MC_STR_NONE;
}

bool mc_sketch_copy(mc_sketch *sketch, GError **error)
{
    for (guint i = 0; i < sketch->real->files->len; i++) {
        const mc_file *file = sketch->real->files->pdata[i];
        g_autoptr(GBytes) bytes = NULL;
        if (mc_store_holds_as_text(sketch->real, file) &&
            !(read_file(file->location, &bytes, error) &&
              mc_sketch_put(sketch, file->name, str_of(bytes), 0, error)))
            return false;
    }
    return true;
}

mc_store *mc_sketch_store(mc_sketch *sketch)
{
    GPtrArray *files = sketch->own->files;
    g_ptr_array_set_size(files, 0);
    for (GTreeNode *node = g_tree_node_first(sketch->names); node; node = g_tree_node_next(node)) {
        g_autofree char *place = place_of(sketch, g_tree_node_value(node));
        mc_file file = {
            .name = g_tree_node_key(node), .path = g_tree_node_value(node), .location = place};
        if (stat(place, &file.info) < 0)
            continue;
        mc_store_add_file(sketch->own, &file);
        if (strcmp(place, sketch->own->location) == 0)
            g_ptr_array_insert(files, 0, g_ptr_array_steal_index(files, files->len - 1));
    }
    return sketch->own;
}

bool mc_sketch_takes(const mc_store *store, const mc_record *record)
{
    return strcmp(record->store->name, store->name) == 0 &&
           !(store->importer->file_engine && mc_file_name_is_outside(record->file));
}

static int compare_positions(gconstpointer a, gconstpointer b)
{
    return MC_ORDER((uint64_t)mc_edit_subject(a)->position, (uint64_t)mc_edit_subject(b)->position);
}

bool mc_sketch_apply(mc_sketch *sketch, const GArray *edits, GError **error)
{
    g_autoptr(GArray) own = g_array_new(FALSE, FALSE, sizeof(mc_edit));
    for (guint i = 0; i < edits->len; i++) {
        const mc_edit *edit = &g_array_index(edits, mc_edit, i);
        if (!mc_sketch_takes(sketch->real, mc_edit_subject(edit)))
            continue;
        g_autofree char *name = mc_str_dup(mc_edit_subject(edit)->file);
        if (!g_tree_lookup(sketch->names, name) &&
            !mc_sketch_put(sketch, name, MC_STR_NONE, 0, error))
            return false;
        g_array_append_vals(own, edit, 1);
    }
    g_array_sort(own, compare_positions);
    return !own->len || sketch->own->importer->apply(mc_sketch_store(sketch),
                                                     (mc_edit *)(void *)own->data, own->len, error);
}

static bool subtract(const mc_record *record, void *sum, GError **error G_GNUC_UNUSED)
{
    *(uint64_t *)sum -= mc_record_version_hash(record);
    return true;
}

bool mc_sketch_reads_as(mc_sketch *sketch, uint64_t sum)
{
    mc_store *store = mc_sketch_store(sketch);
    return store->files->len &&
           mc_store_read(store, MC_WANT_COPIES | MC_WANT_NATIVE | MC_WANT_NO_PARTICULARS, subtract,
                         &sum, NULL) &&
           store->status == MC_STATUS_OK && sum == 0;
}

/* Whether both have the same as each file that `named` has. */
static bool agree(const mc_sketch *named, const mc_sketch *a, const mc_sketch *b)
{
    for (GTreeNode *node = g_tree_node_first(named->names); node; node = g_tree_node_next(node)) {
        const char *location = g_tree_node_value(node);
        g_autofree char *one = place_of(a, location), *other = b ? place_of(b, location) : NULL;
        mc_digest x = {0}, y = {0};
        if (mc_file_digest(one, &x, NULL) != mc_file_digest(other ?: location, &y, NULL) ||
            memcmp(&x, &y, sizeof x) != 0)
            return false;
    }
    return true;
}

bool mc_sketch_equals(const mc_sketch *a, const mc_sketch *b)
{
    return agree(a, a, b) && (!b || agree(b, a, b));
}

bool mc_sketch_plan(const mc_sketch *sketch, mc_plan *plan, GError **error)
{
    for (GTreeNode *node = g_tree_node_first(sketch->names); node; node = g_tree_node_next(node)) {
        const char *location = g_tree_node_value(node);
        g_autofree char *place = place_of(sketch, location);
        g_autoptr(GBytes) before = NULL, after = NULL;
        if (!read_file(location, &before, error) || !read_file(place, &after, error))
            return false;
        if (before && after ? g_bytes_equal(before, after) : before == after)
            continue;
        struct stat info = {0};
        stat(before ? location : place, &info);
        mc_record *sides[2];
        mc_whole_file_edit(sketch->real, g_tree_node_key(node), str_of(before), str_of(after),
                           info.st_mode & 0777, sides);
        for (int i = 0; i < 2; i++)
            if (sides[i])
                g_ptr_array_add(plan->records, sides[i]);
        mc_plan_edit(plan, sides[0], sides[1]);
    }
    return true;
}

bool mc_plan_revive(mc_plan *plan, mc_store *store, const char *format, const char *name)
{
    const mc_importer *importer = mc_store_extends(store, format)
                                      ? store->importer
                                      : mc_importer_named(plan->context.importers, format);
    g_autofree char *location =
        store->location ? mc_whole_file_locate(store, mc_str_of(name)) : NULL;
    if (!importer || !importer->replaces_file || !location)
        return false;
    store->importer = importer;
    g_free(store->format);
    store->format = g_strdup(importer->name);
    store->is_replaced = true;
    bool alone = strcmp(location, store->location) == 0;
    mc_file file = {
        .name = (char *)name, .path = alone ? store->path : location, .location = location};
    if (!mc_store_file(store, mc_str_of(name)) && (stat(location, &file.info) == 0 || alone))
        mc_store_add_file(store, &file);
    return true;
}
