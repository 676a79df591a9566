/* The snapshots that the ledger lists, and what each covers. */
#include "archive/archive_private.h"
#include "archive/ledger/record_line.h"
#include "archive/snapshot/snapshot_private.h"
#include "format/json.h"
#include "store/url.h"

typedef struct {
    mc_snapshot shown;
    GPtrArray *stores; /* NULL until they are loaded */
    const mc_value *backup;
} listed;

typedef struct {
    GPtrArray *by_number, *by_time;
    guint entries; /* looked at so far */
} catalog;

static void free_listed(gpointer data)
{
    listed *snapshot = data;
    g_clear_pointer(&snapshot->stores, g_ptr_array_unref);
    g_free(snapshot);
}

static void free_catalog(gpointer data)
{
    catalog *all = data;
    g_ptr_array_unref(all->by_time);
    g_ptr_array_unref(all->by_number);
    g_free(all);
}

int mc_snapshot_compare(const mc_snapshot *a, const mc_snapshot *b)
{
    if (a->as_of != b->as_of)
        return a->as_of < b->as_of ? -1 : 1;
    return MC_ORDER(a->number, b->number);
}

static int compare_times(gconstpointer a, gconstpointer b)
{
    return mc_snapshot_compare(*(mc_snapshot *const *)a, *(mc_snapshot *const *)b);
}

static catalog *catalog_of(mc_archive *archive)
{
    catalog *all = g_datalist_get_data(&archive->parts, "snapshots");
    if (!all) {
        all = g_new0(catalog, 1);
        all->by_number = g_ptr_array_new_with_free_func(free_listed);
        all->by_time = g_ptr_array_new();
        g_datalist_set_data_full(&archive->parts, "snapshots", all, free_catalog);
    }
    if (all->entries == archive->entries->len)
        return all;

    for (; all->entries < archive->entries->len; all->entries++) {
        const mc_entry *entry = archive->entries->pdata[all->entries];
        unsigned number = (unsigned)mc_value_get_integer(entry->value, "snapshot", 0);
        if (number == 0)
            continue;
        listed *snapshot = g_new0(listed, 1);
        snapshot->shown =
            (mc_snapshot){.number = number,
                          .as_of = mc_value_time(mc_value_get(entry->value, "as_of")),
                          .is_backup = mc_value_get_integer(entry->value, "backup", 0) != 0,
                          .entry = entry};
        snapshot->shown.taken_by =
            MAX(snapshot->shown.as_of, mc_value_time(mc_value_get(entry->value, "taken_by")));
        int64_t replaced = mc_value_get_integer(entry->value, "replaces", 0);
        if (replaced > 0 && replaced <= all->by_number->len)
            g_ptr_array_remove(all->by_time, all->by_number->pdata[replaced - 1]);
        g_ptr_array_add(all->by_number, snapshot);
        g_ptr_array_add(all->by_time, snapshot);
    }
    g_ptr_array_sort(all->by_time, compare_times);
    return all;
}

const GPtrArray *mc_snapshots(mc_archive *archive)
{
    return catalog_of(archive)->by_time;
}

unsigned mc_snapshot_count(mc_archive *archive)
{
    return catalog_of(archive)->by_number->len;
}

const mc_snapshot *mc_snapshot_numbered(mc_archive *archive, unsigned number)
{
    const GPtrArray *all = catalog_of(archive)->by_number;
    /* It is in its place, unless the ledger has been tampered with. */
    for (guint i = MIN(number, all->len); i-- > 0;)
        if (((const mc_snapshot *)all->pdata[i])->number == number)
            return all->pdata[i];
    return NULL;
}

const mc_snapshot *mc_snapshot_latest(mc_archive *archive)
{
    const GPtrArray *all = catalog_of(archive)->by_number;
    for (guint i = all->len; i-- > 0;)
        if (!((const mc_snapshot *)all->pdata[i])->is_backup)
            return all->pdata[i];
    return NULL;
}

static const mc_value *keep_line(mc_archive *archive, const mc_line *line)
{
    return mc_json_parse(mc_arena_copy(archive->arena, line->json), archive->arena, NULL);
}

typedef struct {
    mc_archive *archive;
    GPtrArray *stores;
    const mc_value *backup;
} loading;

static mc_status status_named(mc_str name)
{
    mc_status status = MC_STATUS_OK;
    while (status < MC_STATUS_UNREADABLE && !mc_str_is(name, mc_status_name(status)))
        status++;
    return status;
}

static bool load_store(void *data, const mc_entry *entry, const mc_line *line,
                       const mc_value *parsed, GError **error)
{
    loading *load = data;
    const mc_value *value = parsed ? keep_line(load->archive, line) : NULL;
    mc_coverage *coverage = mc_arena_alloc(load->archive->arena, sizeof *coverage);
    *coverage = (mc_coverage){
        .number = (unsigned)mc_value_get_integer(value, "store", 0),
        .name = mc_line_get_text(value, "name", load->archive->arena),
        .status = status_named(mc_value_get_str(value, "status")),
        .records = (uint64_t)mc_value_get_integer(value, "records", 0),
        .added = (uint64_t)mc_value_get_integer(value, "added", 0),
        .changed = (uint64_t)mc_value_get_integer(value, "changed", 0),
        .removed = (uint64_t)mc_value_get_integer(value, "removed", 0),
        .value = value,
    };
    if (!coverage->name ||
        (mc_coverage_holds(coverage) && !mc_value_get_digest(value, "digest", &coverage->digest)))
        return mc_fail(error, MC_ERROR_CORRUPT, "ledger entry %u names a store wrongly",
                       entry->number);
    g_ptr_array_add(load->stores, coverage);
    return true;
}

static int compare_stores(gconstpointer a, gconstpointer b)
{
    unsigned left = (*(mc_coverage *const *)a)->number, right = (*(mc_coverage *const *)b)->number;
    return MC_ORDER(left, right);
}

const GPtrArray *mc_snapshot_stores(mc_archive *archive, const mc_snapshot *snapshot,
                                    GError **error)
{
    listed *own = (listed *)snapshot;
    if (own->stores)
        return own->stores;
    g_autoptr(GPtrArray) stores = g_ptr_array_new();
    loading load = {.archive = archive, .stores = stores};
    if (!mc_entry_each(archive, snapshot->entry, MC_SHEET_STORES, load_store, &load, error))
        return NULL;
    g_ptr_array_sort(stores, compare_stores);
    return own->stores = g_steal_pointer(&stores);
}

bool mc_snapshot_coverage(mc_archive *archive, const mc_snapshot *snapshot, unsigned store,
                          const mc_coverage **coverage, GError **error)
{
    const GPtrArray *stores = mc_snapshot_stores(archive, snapshot, error);
    const mc_coverage *sought = &(mc_coverage){.number = store};
    const mc_coverage *const *found =
        stores && stores->len
            ? bsearch(&sought, stores->pdata, stores->len, sizeof *stores->pdata, compare_stores)
            : NULL;
    *coverage = found && mc_coverage_holds(*found) ? *found : NULL;
    return stores != NULL;
}

static bool load_backup(void *data, const mc_entry *entry G_GNUC_UNUSED, const mc_line *line,
                        const mc_value *value G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    loading *load = data;
    load->backup = keep_line(load->archive, line);
    return true;
}

const mc_value *mc_snapshot_backup(mc_archive *archive, const mc_snapshot *snapshot)
{
    listed *own = (listed *)snapshot;
    loading load = {.archive = archive, .backup = own->backup};
    if (snapshot->is_backup && !own->backup)
        mc_entry_each(archive, snapshot->entry, MC_SHEET_BACKUP, load_backup, &load, NULL);
    return own->backup = load.backup;
}

const char *mc_snapshot_backup_path(mc_archive *archive, const mc_snapshot *snapshot)
{
    return mc_line_get_text(mc_snapshot_backup(archive, snapshot), "path", archive->arena);
}

static const mc_snapshot *find_backup(mc_archive *archive, const char *name)
{
    g_autofree char *location = mc_location_of(name);
    g_autofree char *ending = g_strconcat("/", name, NULL);
    const GPtrArray *all = mc_snapshots(archive);
    const mc_snapshot *by_ending = NULL;
    for (guint i = all->len; i-- > 0;) {
        const char *own = mc_line_get_text(mc_snapshot_backup(archive, all->pdata[i]), "location",
                                           archive->arena);
        if (g_strcmp0(own, location) == 0)
            return all->pdata[i];
        if (own && !by_ending && g_str_has_suffix(own, ending))
            by_ending = all->pdata[i];
    }
    return by_ending;
}

/* Anything longer is an epoch time or a date. */
enum { MOST_SNAPSHOTS = 9999999 };

const mc_snapshot *mc_snapshot_find_as(mc_archive *archive, const char *name, bool *by_time,
                                       GError **error)
{
    const GPtrArray *all = mc_snapshots(archive);
    const mc_snapshot *found = NULL;
    guint64 number;
    mc_time time = MC_TIME_NONE;
    mc_time_status spelling = MC_TIME_INVALID;
    if (g_ascii_string_to_unsigned(name, 10, 0, MOST_SNAPSHOTS, &number, NULL))
        found = mc_snapshot_numbered(archive, (unsigned)number);
    else if (g_ascii_strcasecmp(name, "latest") == 0)
        found = mc_snapshot_latest(archive);
    else if (!(found = find_backup(archive, name)))
        spelling = mc_time_read(mc_str_of(name), MC_DATES_UNKNOWN, &time);

    *by_time = spelling == MC_TIME_OK;
    for (guint i = 0; *by_time && i < all->len; i++)
        if (((const mc_snapshot *)all->pdata[i])->as_of <= time)
            found = all->pdata[i];
    if (found)
        return found;
    if (spelling == MC_TIME_AMBIGUOUS)
        mc_fail(error, MC_ERROR_USAGE, "%s could be day or month first; write YYYY-MM-DD", name);
    else if (*by_time)
        mc_fail(error, MC_ERROR_NOT_FOUND,
                "no snapshot or backup is as old as %s; see 'memcase log'", MC_TIME_TEXT(time));
    else if (g_file_test(name, G_FILE_TEST_EXISTS))
        mc_fail(error, MC_ERROR_NOT_FOUND,
                "%s is not a recorded backup; record it with 'memcase add --role backup %s'", name,
                name);
    else
        mc_fail(error, MC_ERROR_NOT_FOUND, "there is no snapshot %s; see 'memcase log'", name);
    return NULL;
}

const mc_snapshot *mc_snapshot_find(mc_archive *archive, const char *name, GError **error)
{
    bool by_time;
    return mc_snapshot_find_as(archive, name, &by_time, error);
}

bool mc_snapshot_tree(mc_archive *archive, const mc_snapshot *snapshot, git_oid *tree,
                      GError **error)
{
    g_autofree char *tag = g_strdup_printf(MC_REF_SNAPSHOT_FORMAT, snapshot->number);
    if (!mc_repo_ref_tree(archive->repo, tag, tree, error))
        return false;
    return !git_oid_is_zero(tree) || mc_fail(error, MC_ERROR_CORRUPT, "%s is missing", tag);
}

bool mc_snapshot_sheet(mc_archive *archive, const mc_snapshot *snapshot, unsigned store,
                       git_oid *sheet, GError **error)
{
    git_oid tree;
    g_autofree char *name = g_strdup_printf(MC_STORE_SHEET_FORMAT, store);
    return mc_snapshot_tree(archive, snapshot, &tree, error) &&
           mc_repo_find(archive->repo, &tree, name, sheet, error);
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

mc_store *mc_coverage_store(const mc_coverage *coverage)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *value = coverage->value;
    mc_store *store = mc_store_new(coverage->name, mc_line_get_text(value, "path", arena) ?: "",
                                   mc_line_get_text(value, "format", arena) ?: MC_FORMAT_UNKNOWN);
    store->location = g_strdup("");
    store->status = coverage->status;
    store->records = coverage->records;
    mc_role_parse(mc_line_get_text(value, "role", arena) ?: "", &store->role, NULL);
    add_files(store, mc_value_get(value, "files"), arena);
    mc_value_each (problem, mc_value_get(value, "problems"))
        g_ptr_array_add(store->problems, mc_str_dup(mc_value_text(problem, arena)));
    mc_value_each (use, mc_value_get(value, "fields"))
        for (mc_field field = 0; field < MC_FIELD_COUNT; field++)
            if (mc_str_is(mc_value_get_str(use, "field"), mc_field_name(field)))
                mc_store_note_field(store, mc_line_get_str(use, "container", arena), field,
                                    mc_value_get_str(use, "from"));
    return store;
}
