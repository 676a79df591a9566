/* What each snapshot holds of each store. */
#include "archive/archive_private.h"
#include "archive/ledger/record_line.h"
#include "archive/registry.h"
#include "archive/snapshot/snapshot_private.h"
#include "format/json.h"

typedef struct mc_listed_snapshot listed;

typedef struct {
    mc_arena *arena;
    const mc_snapshot *snapshot;
    GPtrArray *stores;
} loading;

static mc_status status_named(mc_str name)
{
    mc_status status = MC_STATUS_OK;
    while (status < MC_STATUS_UNREADABLE && !mc_str_is(name, mc_status_name(status)))
        status++;
    return status;
}

static bool load_store(void *data, const mc_entry *entry, const mc_line *line,
                       const mc_value *value, GError **error)
{
    loading *load = data;
    mc_coverage *coverage = mc_arena_alloc(load->arena, sizeof *coverage);
    *coverage = (mc_coverage){
        .number = (unsigned)mc_value_get_integer(value, "store", 0),
        .name = mc_line_get_text(value, "name", load->arena),
        .status = status_named(mc_value_get_str(value, "status")),
        .records = (uint64_t)mc_value_get_integer(value, "records", 0),
        .added = (uint64_t)mc_value_get_integer(value, "added", 0),
        .changed = (uint64_t)mc_value_get_integer(value, "changed", 0),
        .removed = (uint64_t)mc_value_get_integer(value, "removed", 0),
        .line = mc_arena_copy(load->arena, line->json),
        .read_by = load->snapshot,
    };
    if (!coverage->name ||
        (mc_coverage_holds(coverage) && !mc_value_get_digest(value, "digest", &coverage->digest)))
        return mc_fail(error, MC_ERROR_CORRUPT, "ledger entry %u names a store wrongly",
                       entry->number);
    g_ptr_array_add(load->stores, coverage);
    return true;
}

/* Files of no known format all have the number 0. */
static int compare_stores(gconstpointer a, gconstpointer b)
{
    const mc_coverage *left = *(mc_coverage *const *)a, *right = *(mc_coverage *const *)b;
    return left->number || right->number ? MC_ORDER(left->number, right->number)
                                         : strcmp(left->name, right->name);
}

static bool load_own(mc_archive *archive, listed *snapshot, GError **error)
{
    if (snapshot->own)
        return true;
    g_autoptr(GPtrArray) stores = g_ptr_array_new();
    loading load = {.arena = archive->arena, .snapshot = &snapshot->shown, .stores = stores};
    if (!mc_entry_each(archive, snapshot->shown.entry, MC_SHEET_STORES, load_store, &load, error))
        return false;
    g_ptr_array_sort(stores, compare_stores);
    snapshot->own = g_steal_pointer(&stores);
    return true;
}

/* The snapshot whose other stores it carries, or NULL. */
static listed *base_of(mc_archive *archive, const listed *snapshot)
{
    int64_t base = mc_value_get_integer(snapshot->shown.entry->value, "carries", 0);
    return base > 0 && base < snapshot->shown.number
               ? (listed *)mc_snapshot_numbered(archive, (unsigned)base)
               : NULL;
}

static mc_coverage *as_unchanged(mc_archive *archive, mc_coverage *coverage)
{
    if (!coverage->added && !coverage->changed && !coverage->removed)
        return coverage;
    mc_coverage *copy = mc_arena_alloc(archive->arena, sizeof *copy);
    *copy = *coverage;
    copy->added = copy->changed = copy->removed = 0;
    return copy;
}

/* Both are sorted, and so is the result. */
static GPtrArray *merge(mc_archive *archive, const GPtrArray *newer, const GPtrArray *older)
{
    GPtrArray *all = g_ptr_array_sized_new(newer->len + older->len);
    for (guint i = 0, k = 0; i < newer->len || k < older->len;) {
        int order = i == newer->len   ? 1
                    : k == older->len ? -1
                                      : compare_stores(&newer->pdata[i], &older->pdata[k]);
        g_ptr_array_add(all, order > 0 ? as_unchanged(archive, older->pdata[k]) : newer->pdata[i]);
        i += order <= 0;
        k += order >= 0;
    }
    return all;
}

const GPtrArray *mc_snapshot_stores(mc_archive *archive, const mc_snapshot *snapshot,
                                    GError **error)
{
    listed *first = (listed *)snapshot;
    if (first->stores)
        return first->stores;
    if (!load_own(archive, first, error))
        return NULL;
    g_autoptr(GPtrArray) all = g_ptr_array_ref(first->own);
    for (listed *base = base_of(archive, first); base;
         base = base->stores ? NULL : base_of(archive, base)) {
        if (!load_own(archive, base, error))
            return NULL;
        g_autoptr(GPtrArray) newer = all;
        all = merge(archive, newer, base->stores ?: base->own);
    }
    return first->stores = g_steal_pointer(&all);
}

static const mc_coverage *find_store(const GPtrArray *stores, unsigned number)
{
    const mc_coverage *sought = &(mc_coverage){.number = number, .name = ""};
    const mc_coverage *const *found =
        stores && stores->len
            ? bsearch(&sought, stores->pdata, stores->len, sizeof *stores->pdata, compare_stores)
            : NULL;
    return found ? *found : NULL;
}

const mc_coverage *mc_snapshot_store(mc_archive *archive, const mc_snapshot *snapshot,
                                     const char *name)
{
    const mc_registration *known = snapshot ? mc_registry_find(archive, name) : NULL;
    return known ? find_store(mc_snapshot_stores(archive, snapshot, NULL), known->number) : NULL;
}

bool mc_snapshot_coverage(mc_archive *archive, const mc_snapshot *snapshot, unsigned store,
                          const mc_coverage **coverage, GError **error)
{
    const GPtrArray *stores = mc_snapshot_stores(archive, snapshot, error);
    const mc_coverage *found = find_store(stores, store);
    *coverage = found && mc_coverage_holds(found) ? found : NULL;
    return stores != NULL;
}

/* A snapshot's tree has a member for each store, so it is listed once for all of them. An erasure
 * gives it another. */
static bool find_sheets(mc_archive *archive, listed *snapshot, GError **error)
{
    git_oid tree;
    if (!mc_snapshot_tree(archive, &snapshot->shown, &tree, error))
        return false;
    if (git_oid_equal(&tree, &snapshot->listed_tree))
        return true;
    g_autoptr(GArray) nodes = mc_repo_list(archive->repo, &tree, error);
    if (!nodes)
        return false;
    for (guint i = 0; i < snapshot->own->len; i++) {
        mc_coverage *coverage = snapshot->own->pdata[i];
        g_autofree char *name = g_strdup_printf(MC_STORE_SHEET_FORMAT, coverage->number);
        coverage->sheet = mc_nodes_search(nodes, name);
    }
    snapshot->listed_tree = tree;
    return true;
}

bool mc_snapshot_sheet(mc_archive *archive, const mc_coverage *coverage, git_oid *sheet,
                       GError **error)
{
    listed *reader = (listed *)coverage->read_by;
    if (!find_sheets(archive, reader, error))
        return false;
    *sheet = find_store(reader->own, coverage->number)->sheet;
    return true;
}

const mc_value *mc_coverage_value(const mc_coverage *coverage, mc_arena *arena)
{
    return mc_json_parse(coverage->line, arena, NULL);
}

static void add_files(mc_store *store, const mc_value *files, mc_arena *arena)
{
    mc_value_each (value, files) {
        mc_file file = {
            .name = (char *)(mc_line_get_text(value, "name", arena) ?: ""),
            .path = (char *)(mc_line_get_text(value, "path", arena) ?: ""),
            .location = "",
            .info.st_size = mc_value_get_integer(value, "size", 0),
        };
        mc_time modified = mc_value_time(mc_value_get(value, "modified"));
        if (modified != MC_TIME_NONE)
            file.info.st_mtim =
                (struct timespec){modified / MC_SECOND, modified % MC_SECOND * 1000};
        mc_store_add_file(store, &file);
    }
}

void mc_coverage_describe(const mc_coverage *coverage, const mc_value *value, mc_store *store,
                          mc_arena *arena)
{
    store->status = coverage->status;
    store->records = coverage->records;
    mc_value_each (problem, mc_value_get(value, "problems"))
        g_ptr_array_add(store->problems, mc_str_dup(mc_value_text(problem, arena)));
    mc_value_each (use, mc_value_get(value, "fields"))
        for (mc_field field = 0; field < MC_FIELD_COUNT; field++)
            if (mc_str_is(mc_value_get_str(use, "field"), mc_field_name(field)))
                mc_store_note_field(store, mc_line_get_str(use, "container", arena), field,
                                    mc_value_get_str(use, "from"));
}

mc_store *mc_coverage_store(const mc_coverage *coverage)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *value = mc_coverage_value(coverage, arena);
    mc_store *store = mc_store_new(coverage->name, mc_line_get_text(value, "path", arena) ?: "",
                                   mc_line_get_text(value, "format", arena) ?: MC_FORMAT_UNKNOWN);
    store->location = g_strdup("");
    mc_role_parse(mc_line_get_text(value, "role", arena) ?: "", &store->role, NULL);
    add_files(store, mc_value_get(value, "files"), arena);
    mc_coverage_describe(coverage, value, store, arena);
    return store;
}
