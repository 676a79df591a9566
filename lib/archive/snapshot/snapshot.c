/* The snapshots that the ledger lists. */
#include "archive/archive_private.h"
#include "archive/ledger/record_line.h"
#include "archive/snapshot/snapshot_private.h"
#include "format/json.h"
#include "store/url.h"

typedef struct mc_listed_snapshot listed;

typedef struct {
    GPtrArray *by_number, *by_time;
    guint entries; /* looked at so far */
} catalog;

static void free_listed(gpointer data)
{
    listed *snapshot = data;
    g_clear_pointer(&snapshot->own, g_ptr_array_unref);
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

typedef struct {
    mc_archive *archive;
    const mc_value *backup;
} loading;

static bool load_backup(void *data, const mc_entry *entry G_GNUC_UNUSED, const mc_line *line,
                        const mc_value *value G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    loading *load = data;
    mc_arena *arena = load->archive->arena;
    load->backup = mc_json_parse(mc_arena_copy(arena, line->json), arena, NULL);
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
        spelling = mc_time_read_typed(name, g_get_real_time(), &time);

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
