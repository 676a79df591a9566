/* Waits for the stores or the archive to change. It holds no lock. */
#include "base/path.h"
#include "base/progress.h"
#include "case/followed.h"
#include "tui/model/request.h"

#include <signal.h>
#include <sys/prctl.h>

enum {
    QUIET = MC_SECOND / 10, /* after which a writer is taken to have paused */
    LONGEST_WAIT = MC_SECOND,
    CLOCK_SLACK = MC_SECOND / 50, /* by which a file's time may lag */
    ASK_SERVERS_EVERY = MC_MINUTE,
};

typedef struct {
    const mc_tui_options *options;
    mc_changes *changes;
    mc_archive *archive;
    mc_followed *followed;
} follower;

static void close_archive(follower *f)
{
    g_clear_pointer(&f->followed, mc_followed_free);
    g_clear_pointer(&f->archive, mc_archive_free);
}

static bool catch_up(follower *f, GError **error)
{
    g_autoptr(GPtrArray) touched = g_ptr_array_new_with_free_func((GDestroyNotify)mc_store_unref);
    if (f->archive && !mc_archive_has_moved_on(f->archive))
        return mc_followed_refresh(f->followed, touched, &(bool){false}, error);
    close_archive(f);
    if (!(f->archive = mc_archive_open(f->options->archive, MC_ARCHIVE_READ, error)))
        return false;
    g_autofree char *repository = g_build_filename(mc_archive_path(f->archive), "repo.git", NULL);
    mc_changes_follow(f->changes, mc_archive_path(f->archive));
    mc_changes_follow(f->changes, repository);
    f->followed = mc_followed_new(f->archive, f->options->importers, f->changes, error);
    return f->followed != NULL;
}

static bool was_written_since(const GPtrArray *stores, mc_time since)
{
    for (guint i = 0; i < stores->len; i++) {
        const mc_store *store = stores->pdata[i];
        for (guint k = 0; store->role != MC_ROLE_LOG && k < store->files->len; k++) {
            const mc_file *file = store->files->pdata[k];
            if (mc_stat_time(file->info.st_ctim) >= since)
                return true;
        }
    }
    return false;
}

static bool has_server(const GPtrArray *stores)
{
    for (guint i = 0; i < stores->len; i++)
        if (mc_store_is_server(stores->pdata[i]))
            return true;
    return false;
}

static bool matters(follower *f, const char *path)
{
    const char *archive = mc_archive_path(f->archive);
    if (!mc_path_is_within(path, archive))
        return mc_followed_note(f->followed, path);
    return strcmp(path + strlen(archive), "/config") == 0 ||
           (g_str_has_suffix(path, "/packed-refs") && mc_archive_has_moved_on(f->archive));
}

/* Returns the monotonic time of the last change, once its writer has paused or servers are due. */
static gint64 wait_for_change(follower *f)
{
    g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    gint64 now = g_get_monotonic_time();
    gint64 latest =
        has_server(mc_followed_stores(f->followed)) ? now + ASK_SERVERS_EVERY : G_MAXINT64;
    gint64 end = latest, last = latest;
    while (now < end && !mc_progress_cancelled()) {
        mc_changes_wait(f->changes, MIN(end - now, LONGEST_WAIT), paths);
        now = g_get_monotonic_time();
        GHashTableIter each;
        g_hash_table_iter_init(&each, paths);
        for (gpointer path; g_hash_table_iter_next(&each, &path, NULL);) {
            if (!matters(f, path))
                continue;
            last = now;
            latest = MIN(latest, now + LONGEST_WAIT);
            end = MIN(latest, now + QUIET);
        }
        g_hash_table_remove_all(paths);
    }
    return last;
}

char *mc_work_follow(mc_job_process *worker, const void *data, GError **error)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    mc_progress_watch(NULL, NULL);
    mc_time began = g_get_real_time() - CLOCK_SLACK;
    follower f = {.options = ((const mc_request *)data)->options, .changes = mc_changes_new(false)};
    bool follows = catch_up(&f, error);
    /* The views were being loaded meanwhile. */
    if (follows && was_written_since(mc_followed_stores(f.followed), began))
        mc_worker_changed(worker, g_get_monotonic_time());
    while (follows) {
        gint64 when = wait_for_change(&f);
        follows = mc_progress_add(0, error) && catch_up(&f, error);
        mc_worker_changed(worker, when);
    }
    close_archive(&f);
    mc_changes_free(f.changes);
    mc_fail_in(error, "changes are not being followed");
    return NULL;
}
