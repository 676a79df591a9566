#include "archive/archive_private.h"
#include "archive/ledger/record_line.h"
#include "archive/registry.h"
#include "archive/snapshot/snapshot_private.h"
#include "base/progress.h"
#include "format/json_out.h"
#include "os/file.h"
#include "store/gone.h"
#include "store/importer.h"
#include "store/stores.h"

/* How often to read a store that a writer tears. */
enum { ATTEMPTS = 3 };

typedef struct {
    mc_archive *archive;
    const mc_snapshot_request *request;
    mc_change *change;
    mc_index *index;
    mc_time as_of;
    GArray *sheets;          /* mc_node: those of the stores that were read */
    const mc_snapshot *base; /* whose other stores it carries; or NULL */
    bool differs;            /* from that */
    mc_recorder *recorder;
    mc_framer *framer; /* or NULL */
    int64_t records;
    bool after_partial; /* the recorder's second base is earlier */
} taking;

static bool take_record(const mc_record *record, void *data, GError **error)
{
    taking *take = data;
    uint32_t line = 0;
    if (take->recorder && !mc_recorder_add(take->recorder, record, &line, error))
        return false;
    if (take->framer)
        mc_framer_add(take->framer, record, line);
    return !take->request->tee || take->request->tee(record, take->request->tee_data, error);
}

/* The first base is the last whole reading before this one. The second is the next after it, for
 * a backup, or else a partial reading in between. */
static bool find_bases(taking *take, unsigned store, git_oid bases[MC_RECORDER_BASES],
                       GError **error)
{
    const GPtrArray *all = mc_snapshots(take->archive);
    const mc_coverage *found[MC_RECORDER_BASES] = {0};
    take->after_partial = false;
    for (guint i = all->len; !found[0] && i-- > 0;) {
        const mc_snapshot *snapshot = all->pdata[i];
        const mc_coverage *coverage;
        bool is_earlier = snapshot->as_of <= take->as_of;
        if (!mc_snapshot_coverage(take->archive, snapshot, store, &coverage, error))
            return false;
        if (coverage && is_earlier && coverage->status == MC_STATUS_OK) {
            found[0] = coverage;
        } else if (coverage && (!is_earlier || !found[1])) {
            found[1] = coverage;
            take->after_partial = is_earlier;
        }
    }
    for (size_t i = 0; i < MC_RECORDER_BASES; i++) {
        bases[i] = (git_oid){0};
        if (found[i] && !mc_snapshot_sheet(take->archive, found[i], &bases[i], error))
            return false;
    }
    return true;
}

static GArray *stat_files(const mc_store *store)
{
    GArray *infos = g_array_new(FALSE, TRUE, sizeof(struct stat));
    g_array_set_size(infos, store->files->len);
    for (guint i = 0; i < store->files->len; i++)
        stat(((const mc_file *)store->files->pdata[i])->location,
             &g_array_index(infos, struct stat, i));
    return infos;
}

static bool is_unchanged(const mc_file *file, const struct stat *before)
{
    struct stat now;
    return stat(file->location, &now) == 0 && mc_file_unchanged(before, &now);
}

static bool was_written(const mc_store *store, const GArray *infos)
{
    for (guint i = 0; i < infos->len; i++)
        if (!is_unchanged(store->files->pdata[i], &g_array_index(infos, struct stat, i)))
            return true;
    return false;
}

/* Hashing opens the files, so it comes after the read, whose locks it would drop. */
static void put_files(GString *json, const mc_store *store, const GArray *infos, mc_framer *framer)
{
    mc_json_begin_array(json, "files");
    for (guint i = 0; i < infos->len; i++) {
        const mc_file *file = store->files->pdata[i];
        const struct stat *info = &g_array_index(infos, struct stat, i);
        mc_digest digest;
        mc_json_begin_object(json, NULL);
        mc_line_put_str(json, "name", mc_str_of(file->name));
        mc_line_put_str(json, "path", mc_str_of(file->path));
        mc_json_put_int(json, "size", info->st_size);
        mc_json_put_time(json, "modified", mc_stat_time(info->st_mtim));
        if (!store->bundle) {
            mc_json_put_time(json, "accessed", mc_stat_time(info->st_atim));
            mc_json_put_time(json, "changed", mc_stat_time(info->st_ctim));
            mc_json_put_int(json, "inode", (int64_t)(info->st_ino & INT64_MAX));
            mc_json_put_int(json, "mode", info->st_mode & 07777);
            mc_json_put_int(json, "uid", info->st_uid);
            mc_json_put_int(json, "gid", info->st_gid);
        }
        if (mc_file_digest(file->location, &digest, NULL))
            mc_json_put_digest(json, "sha256", &digest);
        if (!is_unchanged(file, info))
            mc_json_put_bool(json, "written_meanwhile", true);
        if (framer)
            mc_framer_put(framer, file, json);
        mc_json_end_object(json);
    }
    mc_json_end_array(json);
}

static void put_fields(GString *json, const mc_store *store)
{
    mc_json_begin_array(json, "fields");
    for (guint i = 0; i < store->fields->len; i++) {
        const mc_field_use *use = store->fields->pdata[i];
        mc_json_begin_object(json, NULL);
        mc_line_put_str(json, "container", mc_str_of(use->container));
        mc_json_put_text(json, "field", mc_field_name(use->field));
        mc_json_put_text(json, "from", use->where);
        mc_json_end_object(json);
    }
    mc_json_end_array(json);
}

static bool put_store(taking *take, const mc_store *store, const mc_coverage *coverage,
                      const GArray *infos, GError **error)
{
    GString *json = mc_change_begin_line(take->change, MC_SHEET_STORES);
    mc_json_put_int(json, "store", coverage->number);
    mc_line_put_str(json, "name", mc_str_of(store->name));
    mc_line_put_str(json, "path", mc_str_of(store->path));
    mc_json_put_text(json, "format", store->format);
    mc_json_put_text(json, "role", mc_role_name(store->role));
    mc_json_put_int(json, "reading", mc_store_reading(store));
    mc_json_put_text(json, "status", mc_status_name(coverage->status));
    mc_json_put_texts(json, "problems", store->problems);
    if (store->warnings->len || take->request->with_deleted)
        mc_json_put_bool(json, "rereads", true);
    if (mc_coverage_holds(coverage)) {
        mc_json_put_digest(json, "digest", &coverage->digest);
        mc_json_put_int(json, "records", (int64_t)store->records);
        mc_json_put_int(json, "added", (int64_t)coverage->added);
        mc_json_put_int(json, "changed", (int64_t)coverage->changed);
        mc_json_put_int(json, "removed", (int64_t)coverage->removed);
        put_fields(json, store);
        mc_known_owners_put(mc_recorder_known_owners(take->recorder), store, json);
        take->records += (int64_t)store->records;
    }
    put_files(json, store, infos, take->framer);
    return mc_change_end_line(take->change, MC_STR_NONE, error);
}

static bool read_store(taking *take, mc_store *store, unsigned number, GError **error)
{
    git_oid bases[MC_RECORDER_BASES];
    mc_want want = MC_WANT_COPIES | MC_WANT_VECTOR | MC_WANT_NATIVE |
                   (take->request->tee ? 0 : MC_WANT_NO_PARTICULARS) |
                   (take->request->with_deleted ? MC_WANT_DELETED : 0);
    g_clear_pointer(&take->recorder, mc_recorder_free);
    g_clear_pointer(&take->framer, mc_framer_free);
    mc_index_forget(take->index, number);
    if (number && (store->importer || mc_store_is_gone(store)) &&
        !(find_bases(take, number, bases, error) &&
          (take->recorder = mc_recorder_new(take->archive, take->index, number, bases, error))))
        return false;
    take->framer = take->recorder ? mc_framer_new(store, take->recorder) : NULL;
    return mc_store_read(store, want, take_record, take, error);
}

/* A frame fits its records only if nobody has written to the text since they were read. */
static bool frame_store(taking *take, const mc_store *store, const GArray *infos, GError **error)
{
    for (guint i = 0; take->framer && i < infos->len; i++) {
        const mc_file *file = store->files->pdata[i];
        if (!is_unchanged(file, &g_array_index(infos, struct stat, i)) &&
            mc_store_holds_as_text(store, file))
            return true;
    }
    return !take->framer || mc_framer_finish(take->framer, error);
}

static bool take_store(taking *take, mc_store *store, unsigned number, GError **error)
{
    g_autoptr(GArray) infos = NULL;
    /* A tee cannot take back what it was given. */
    int attempts = take->request->tee ? 1 : ATTEMPTS;
    do {
        g_clear_pointer(&infos, g_array_unref);
        infos = stat_files(store);
        if (!read_store(take, store, number, error))
            return false;
    } while (--attempts > 0 && store->status != MC_STATUS_OK && was_written(store, infos));

    mc_coverage coverage = {.number = number,
                            .status = take->recorder ? store->status : MC_STATUS_UNREADABLE};
    if (mc_coverage_holds(&coverage)) {
        git_oid sheet;
        g_autofree char *name = g_strdup_printf(MC_STORE_SHEET_FORMAT, number);
        if (!frame_store(take, store, infos, error) ||
            !mc_recorder_finish(take->recorder, take->after_partial, &sheet, &coverage, error))
            return false;
        mc_nodes_note(take->sheets, name, &sheet, true);
        if (mc_store_is_gone(store) && coverage.removed)
            mc_store_warn(
                store, "it was deleted, and is recorded as empty; it is read again if it returns");
        if (mc_recorder_skipped(take->recorder) > 0)
            mc_store_warn(
                store, "it still holds erased records (%" G_GUINT64_FORMAT "), which were left out",
                mc_recorder_skipped(take->recorder));
    } else {
        mc_index_forget(take->index, number);
    }
    const mc_coverage *was = mc_snapshot_store(take->archive, take->base, store->name);
    take->records -= was ? (int64_t)was->records : 0;
    take->differs |=
        was ? was->status != coverage.status || !mc_digest_equal(&was->digest, &coverage.digest)
            : number != 0;
    return put_store(take, store, &coverage, infos, error);
}

static bool put_origin(mc_change *change, const struct mc_backup_file *backup, GError **error)
{
    mc_json_put_bool(mc_change_members(change), "backup", true);
    if (backup->taken_by > backup->as_of)
        mc_json_put_time(mc_change_members(change), "taken_by", backup->taken_by);
    if (backup->replaces)
        mc_json_put_int(mc_change_members(change), "replaces", backup->replaces);
    GString *json = mc_change_begin_line(change, MC_SHEET_BACKUP);
    mc_line_put_str(json, "path", mc_str_of(backup->path));
    mc_line_put_str(json, "location", mc_str_of(backup->location));
    mc_json_put_int(json, "size", backup->size);
    mc_json_put_time(json, "modified", backup->modified);
    if (backup->sha256)
        mc_json_put_digest(json, "sha256", backup->sha256);
    if (backup->identity)
        mc_json_put_text(json, "identity", backup->identity);
    mc_json_put_text(json, "time_from", backup->time_from);
    return mc_change_end_line(change, MC_STR_NONE, error);
}

static bool commit(taking *take, const char *branch, unsigned number, GError **error)
{
    mc_repo *repo = take->archive->repo;
    const struct mc_backup_file *backup = take->request->backup;
    g_autofree char *tag = g_strdup_printf(MC_REF_SNAPSHOT_FORMAT, number);
    g_autofree char *message = g_strdup_printf(
        "Snapshot %u%s, as of %s", number, backup ? " of a backup" : "", MC_TIME_TEXT(take->as_of));
    git_oid tree, id;
    if (!mc_repo_ref_tree(repo, branch, &tree, error))
        return false;
    /* A store that this snapshot does not read keeps its sheet, so that git shows no change. */
    g_autoptr(GArray) sheets = mc_repo_list(repo, &tree, error);
    if (!sheets)
        return false;
    mc_nodes_merge(sheets, take->sheets);
    if (!mc_repo_put_tree(repo, sheets, &tree, error) ||
        !mc_repo_put_commit(repo, branch, &tree, message, take->as_of / MC_SECOND, &id, error))
        return false;
    mc_repo_put_ref(repo, tag, &id);
    mc_json_put_int(mc_change_members(take->change), "snapshot", number);
    mc_json_put_time(mc_change_members(take->change), "as_of", take->as_of);
    if (take->base) {
        const GPtrArray *carried = mc_snapshot_stores(take->archive, take->base, error);
        if (!carried)
            return false;
        for (guint i = 0; i < carried->len; i++)
            take->records += (int64_t)((const mc_coverage *)carried->pdata[i])->records;
        mc_json_put_int(mc_change_members(take->change), "carries", take->base->number);
    }
    mc_change_set_count(take->change, take->records);
    return (!backup || put_origin(take->change, backup, error)) &&
           mc_change_commit(take->change, error);
}

/* If the clock was set back, the newest snapshot must still come last. */
static mc_time time_now(mc_archive *archive)
{
    const mc_snapshot *latest = mc_snapshot_latest(archive);
    mc_time now = g_get_real_time();
    return latest ? MAX(now, latest->as_of) : now;
}

const mc_snapshot *mc_snapshot_take(mc_archive *archive, const GPtrArray *stores,
                                    const mc_snapshot_request *request, GError **error)
{
    static const mc_snapshot_request plain;
    request = request ?: &plain;
    const char *branch = request->backup ? MC_REF_BACKUPS : MC_REF_SNAPSHOTS;
    unsigned number = mc_snapshot_count(archive) + 1;
    g_autoptr(GArray) sheets = mc_nodes_new();
    g_autoptr(mc_index) index = mc_index_open(archive, error);
    if (!index)
        return NULL;
    g_autoptr(mc_change) change =
        mc_change_new(archive, request->action ?: "snapshot", request->reason, error);
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(unsigned));
    if (!change || !mc_registry_number(change, stores, numbers, error))
        return NULL;

    taking take = {.archive = archive,
                   .request = request,
                   .change = change,
                   .index = index,
                   .as_of = request->backup ? request->backup->as_of : time_now(archive),
                   .base = request->carries ? mc_snapshot_latest(archive) : NULL,
                   .sheets = sheets};
    bool done = true;
    for (guint i = 0; done && i < stores->len; i++)
        done = take_store(&take, stores->pdata[i], g_array_index(numbers, unsigned, i), error);
    mc_framer_free(take.framer);
    mc_recorder_free(take.recorder);
    if (done && request->only_if_changed && take.base && !take.differs)
        return take.base;
    if (!done || (request->approve && !request->approve(request->tee_data, error)) ||
        !commit(&take, branch, number, error))
        return NULL;

    /* The snapshot stands without the index, which the next command brings up to date. */
    const mc_snapshot *snapshot = mc_snapshot_numbered(archive, number);
    mc_index_save(index, snapshot, NULL);
    return snapshot;
}

const mc_snapshot *mc_snapshot_update(mc_archive *archive, const GPtrArray *stores,
                                      const char *reason, GError **error)
{
    g_autoptr(GPtrArray) due = mc_stores_new();
    bool carries = mc_snapshot_sift(archive, stores, true, due) && due->len < stores->len;
    mc_snapshot_request request = {.reason = reason, .carries = carries};
    return mc_snapshot_take(archive, carries ? due : stores, &request, error);
}
