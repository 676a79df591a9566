#include "case/watch.h"
#include "analyze/novelty.h"
#include "archive/registry.h"
#include "base/path.h"
#include "base/progress.h"
#include "case/discover.h"
#include "case/followed.h"

#include <malloc.h>

enum {
    QUIET = 100000,        /* a writer has finished when its files are left alone this long, */
    LONGEST_WAIT = 600000, /* or has had its time */
    RETRY = 500000,
    AUDIT_BATCH = 1000, /* stores at a time, which bounds memory */
    MOST_ROUNDS = 100,  /* before the archive is opened anew, which frees what it has loaded */
};

typedef struct {
    const mc_watch_options *options;
    mc_changes *changes;
    GHashTable *troubles; /* by store name or "": what was last told */

    /* These three are NULL until the next look opens them. */
    mc_archive *archive;
    mc_followed *followed;
    mc_meaning *meaning;
    unsigned rounds;

    unsigned seen; /* the snapshot up to which changes have been told; 0 before the first look */
    mc_time next_poll;
    bool is_ready;
    GHashTable *changed; /* the identities of this round's new and changed records */
} watcher;

static void close_archive(watcher *w)
{
    g_clear_pointer(&w->followed, mc_followed_free);
    g_clear_pointer(&w->meaning, mc_meaning_free);
    g_clear_pointer(&w->archive, mc_archive_free);
    w->rounds = 0;
}

/* `text` is NULL once the trouble is over. */
static void tell_trouble(watcher *w, const char *subject, const mc_store *store, const char *text)
{
    if (!text) {
        g_hash_table_remove(w->troubles, subject);
    } else if (g_strcmp0(g_hash_table_lookup(w->troubles, subject), text) != 0) {
        g_hash_table_insert(w->troubles, g_strdup(subject), g_strdup(text));
        w->options->trouble(store, text, w->options->data);
    }
}

static mc_watch_round round_of(const watcher *w)
{
    return (mc_watch_round){.archive = w->archive,
                            .snapshot = mc_snapshot_latest(w->archive),
                            .stores = mc_followed_stores(w->followed)};
}

static bool follow(watcher *w, GError **error)
{
    g_clear_pointer(&w->followed, mc_followed_free);
    w->followed = mc_followed_new(w->archive, w->options->importers, w->changes, error);
    return w->followed != NULL;
}

/* Sets `*any` if it has registered something. */
static bool discover(watcher *w, bool *any, GError **error)
{
    g_autoptr(mc_discovery) found =
        mc_case_discover(w->archive, w->options->places, w->options->importers,
                         mc_followed_stores(w->followed), NULL, error);
    if (!found || !found->paths->len)
        return found != NULL;
    *any = true;
    if (!mc_archive_lock_briefly(w->archive, error))
        return false;
    bool added = mc_case_register_found(w->archive, w->options->importers, found,
                                        "discovered by watch", error);
    mc_archive_unlock(w->archive);
    return added && follow(w, error);
}

static bool record(watcher *w, const GPtrArray *due, bool carries, GError **error)
{
    const GPtrArray *stores = carries ? due : mc_followed_stores(w->followed);
    mc_snapshot_request request = {.reason = "watch", .carries = carries, .only_if_changed = true};
    if (!stores->len)
        return true;
    if (!mc_archive_lock_briefly(w->archive, error))
        return false;
    bool done = mc_snapshot_take(w->archive, stores, &request, error);
    mc_archive_unlock(w->archive);
    for (guint i = 0; done && i < stores->len; i++) {
        const mc_store *store = stores->pdata[i];
        bool is_whole = store->status == MC_STATUS_OK || mc_store_is_placeholder(store);
        tell_trouble(w, store->name, store,
                     is_whole || !store->problems->len ? NULL : store->problems->pdata[0]);
    }
    return done;
}

static bool tell_change(const mc_record *before, const mc_record *after, void *data, GError **error)
{
    watcher *w = data;
    mc_watch_round round = round_of(w);
    if (after && after->state != MC_STATE_FRAME)
        g_hash_table_add(w->changed, mc_identity_key(mc_record_identity(after)));
    return w->options->changed(&round, before, after, w->options->data, error);
}

/* What the last snapshot that has been told of holds of the store, or NULL. */
static const mc_coverage *as_seen(const watcher *w, const mc_store *store)
{
    for (unsigned number = w->seen; number > 0; number--) {
        const mc_snapshot *snapshot = mc_snapshot_numbered(w->archive, number);
        const mc_coverage *coverage = snapshot && !snapshot->is_backup
                                          ? mc_snapshot_store(w->archive, snapshot, store->name)
                                          : NULL;
        if (coverage && coverage->status != MC_STATUS_UNREADABLE)
            return coverage;
    }
    return NULL;
}

/* Adds those of `stores` that have changed to `altered`. */
static bool tell_changes(watcher *w, const GPtrArray *stores, GPtrArray *altered, GError **error)
{
    const mc_snapshot *latest = mc_snapshot_latest(w->archive);
    g_auto(mc_diff_gaps) gaps = mc_diff_gaps_new();
    for (guint i = 0; i < stores->len; i++) {
        mc_store *store = stores->pdata[i];
        const mc_coverage *now = mc_snapshot_store(w->archive, latest, store->name);
        if (store->role == MC_ROLE_LOG || !now || now->status == MC_STATUS_UNREADABLE)
            continue;
        const mc_coverage *then = as_seen(w, store);
        bool differs = !then || !mc_digest_equal(&then->digest, &now->digest);
        if (differs || !w->is_ready)
            g_ptr_array_add(altered, store);
        /* In the first snapshot of all, nothing is news. */
        if (differs && (w->seen || w->is_ready) &&
            !mc_diff_store(w->archive, store->name, then ? then->read_by : NULL, now->read_by,
                           &(mc_query_filter){0}, tell_change, w, &gaps, error))
            return false;
    }
    return true;
}

/* A finding that was told before is new again if its record has been written again. */
static void renew_findings(const watcher *w, mc_audit *audit)
{
    for (guint i = audit->known->len; i-- > 0;) {
        const mc_finding *finding = audit->known->pdata[i];
        bool is_written = false;
        for (guint k = 0; !is_written && k < finding->records->len; k++) {
            mc_identity identity = mc_record_identity(finding->records->pdata[k]);
            is_written = g_hash_table_contains(w->changed, &identity);
        }
        if (is_written)
            g_ptr_array_add(audit->findings, g_ptr_array_steal_index(audit->known, i));
    }
    g_ptr_array_sort(audit->findings, mc_compare_findings);
}

static bool audit_stores(watcher *w, GPtrArray *stores, GError **error)
{
    mc_audit_options request = {
        .now = g_get_real_time(), .archive = w->archive, .meaning = w->meaning, .registered = true};
    g_autoptr(mc_feed) feed = mc_feed_of_stores(stores);
    g_autoptr(mc_audit) audit = mc_audit_run(feed, &request, error);
    if (!audit ||
        (audit->findings->len && !mc_audit_set_known_aside(audit, w->archive, NULL, error)))
        return false;
    renew_findings(w, audit);
    mc_watch_round round = round_of(w);
    return !w->options->found(&round, audit, w->options->data) || !audit->findings->len ||
           mc_audit_remember(audit, w->archive, NULL, error);
}

static bool tell(watcher *w, const GPtrArray *stores, GError **error)
{
    g_autoptr(GPtrArray) altered = g_ptr_array_new();
    if (!tell_changes(w, stores, altered, error))
        return false;
    for (guint i = 0; i < altered->len; i += AUDIT_BATCH) {
        g_autoptr(GPtrArray) batch = g_ptr_array_new();
        for (guint k = i; k < MIN(altered->len, i + AUDIT_BATCH); k++)
            g_ptr_array_add(batch, altered->pdata[k]);
        if (!audit_stores(w, batch, error))
            return false;
    }
    g_hash_table_remove_all(w->changed);
    w->seen = mc_snapshot_count(w->archive);
    return true;
}

static bool open_archive(watcher *w, GError **error)
{
    w->archive = mc_archive_open(w->options->archive, MC_ARCHIVE_READ, error);
    if (!w->archive || !mc_case_open_meaning(w->archive, w->options->meaning, &w->meaning, error))
        return false;
    g_autofree char *repository = g_build_filename(mc_archive_path(w->archive), "repo.git", NULL);
    mc_changes_follow(w->changes, repository);
    mc_changes_follow(w->changes, mc_archive_path(w->archive));
    if (!w->is_ready && !w->seen)
        w->seen = mc_snapshot_count(w->archive);
    return follow(w, error);
}

static bool look(watcher *w, GError **error)
{
    g_autoptr(GPtrArray) due = mc_stores_new();
    bool all = true, polls = g_get_monotonic_time() >= w->next_poll;
    if (w->archive && (++w->rounds > MOST_ROUNDS || mc_archive_has_moved_on(w->archive)))
        close_archive(w);
    if (!(w->archive ? mc_followed_refresh(w->followed, due, &all, error) : open_archive(w, error)))
        return false;
    if (polls && mc_archive_discovers(w->archive) && !discover(w, &all, error))
        return false;
    if (all)
        g_ptr_array_set_size(due, 0);
    const GPtrArray *stores = mc_followed_stores(w->followed);
    bool carries = !all || mc_snapshot_find_due(w->archive, stores, due);
    for (guint i = 0; polls && !all && i < stores->len; i++)
        if (mc_store_is_server(stores->pdata[i]))
            g_ptr_array_add(due, mc_store_ref(stores->pdata[i]));
    if (!record(w, due, carries, error) || !tell(w, all ? stores : due, error))
        return false;
    if (polls)
        w->next_poll = g_get_monotonic_time() + w->options->interval;
    if (all)
        malloc_trim(0);
    return true;
}

static bool calls_for_look(watcher *w, const char *path)
{
    const char *archive = mc_archive_path(w->archive);
    if (!mc_path_is_within(path, archive))
        return mc_followed_note(w->followed, path);
    if (strcmp(path + strlen(archive), "/config") == 0)
        w->rounds = MOST_ROUNDS;
    return w->rounds == MOST_ROUNDS ||
           (g_str_has_suffix(path, "/packed-refs") && mc_archive_has_moved_on(w->archive));
}

/* Until something has changed and its writer has paused, or servers are due. */
static void wait_for_change(watcher *w)
{
    g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    mc_time latest = w->next_poll, end = latest;
    for (mc_time now; (now = g_get_monotonic_time()) < end && !mc_progress_cancelled();) {
        bool matters = false;
        GHashTableIter each;
        mc_changes_wait(w->changes, end - now, paths);
        g_hash_table_iter_init(&each, paths);
        for (gpointer path; g_hash_table_iter_next(&each, &path, NULL);)
            matters |= calls_for_look(w, path);
        g_hash_table_remove_all(paths);
        if (matters) {
            now = g_get_monotonic_time();
            latest = MIN(latest, now + LONGEST_WAIT);
            end = MIN(latest, now + QUIET);
        }
    }
}

/* Another writer's turn is no trouble. Any other failure is told, and tried again less often. */
static bool recover(watcher *w, GError *failure, GError **error)
{
    bool is_turn = g_error_matches(failure, MC_ERROR, MC_ERROR_LOCKED) ||
                   g_error_matches(failure, MC_ERROR, MC_ERROR_CONFLICT);
    close_archive(w);
    if (mc_progress_cancelled())
        return true;
    if (!is_turn && (!w->is_ready || g_error_matches(failure, MC_ERROR, MC_ERROR_NOT_FOUND))) {
        g_propagate_error(error, g_error_copy(failure));
        return false;
    }
    if (!is_turn)
        tell_trouble(w, "", NULL, failure->message);
    for (int i = 0; i < (is_turn ? 1 : 20) && !mc_progress_cancelled(); i++)
        g_usleep(RETRY);
    return true;
}

static bool run(watcher *w, GError **error)
{
    while (!mc_progress_cancelled()) {
        g_autoptr(GError) failure = NULL;
        if (!look(w, &failure)) {
            if (!recover(w, failure, error))
                return false;
            continue;
        }
        tell_trouble(w, "", NULL, NULL);
        if (mc_changes_trouble(w->changes)) {
            g_autofree char *text =
                g_strconcat("polling every second, since ", mc_changes_trouble(w->changes), NULL);
            tell_trouble(w, "/", NULL, text);
        }
        mc_progress_end();
        mc_watch_round round = round_of(w);
        if (!w->is_ready)
            w->options->ready(&round, w->options->data);
        w->is_ready = true;
        wait_for_change(w);
    }
    return true;
}

bool mc_watch(const mc_watch_options *options, GError **error)
{
    watcher w = {.options = options,
                 .changes = mc_changes_new(options->poll),
                 .troubles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                 .changed = mc_identity_table_new(NULL)};
    bool done = run(&w, error);
    close_archive(&w);
    mc_changes_free(w.changes);
    g_hash_table_unref(w.troubles);
    g_hash_table_unref(w.changed);
    return done;
}
