#include "case/recent.h"
#include "archive/snapshot/diff.h"
#include "base/order.h"
#include "recover/plan/plan.h"

enum { MOST_CHANGES = 300, MOST_SNAPSHOTS = 60, MOST_WORDS = 200 };

void mc_recent_change_free(mc_recent_change *change)
{
    if (!change)
        return;
    g_clear_pointer(&change->before, mc_record_free);
    g_clear_pointer(&change->after, mc_record_free);
    g_free(change);
}

static GPtrArray *new_changes(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)mc_recent_change_free);
}

/* The changes of one store from one snapshot to the next, or to the present. */
typedef struct {
    mc_recent_change common;
    const mc_record *sought; /* is kept however many there are; may be NULL */
    guint room;
    GPtrArray *changes;
    uint64_t added, changed, removed;
} step;

static bool is_same_record(const mc_record *a, const mc_record *b)
{
    return a && b && mc_str_equal(a->container, b->container) && mc_str_equal(a->key, b->key);
}

static bool keep(const mc_record *before, const mc_record *after, void *data,
                 GError **error G_GNUC_UNUSED)
{
    step *s = data;
    ++*(!before ? &s->added : after ? &s->changed : &s->removed);
    bool wanted = s->changes->len < s->room && !(s->sought && before && after);
    if (!s->common.from || !(wanted || is_same_record(after, s->sought)))
        return true;
    mc_recent_change *change = g_memdup2(&s->common, sizeof s->common);
    change->before = before ? mc_record_copy(before) : NULL;
    change->after = after ? mc_record_copy(after) : NULL;
    g_ptr_array_add(s->changes, change);
    return true;
}

static int compare_hashes(gconstpointer a, gconstpointer b)
{
    return MC_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* The sorted hashes of its first words; none for a change that cannot be half of an edit. */
static GArray *words_of(const mc_recent_change *change)
{
    const mc_record *record = change->after ?: change->before;
    GArray *words = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    if ((change->before && change->after) || !mc_record_is_keyless(record))
        return words;
    mc_str text = record->text;
    for (size_t start = 0, at = 0; at <= text.len && words->len < MOST_WORDS; at++) {
        if (at < text.len && (g_ascii_isalnum(text.ptr[at]) || text.ptr[at] & 0x80))
            continue;
        if (at > start)
            g_array_append_vals(words, &(uint64_t){mc_hash((mc_str){text.ptr + start, at - start})},
                                1);
        start = at + 1;
    }
    g_array_sort(words, compare_hashes);
    return words;
}

/* From 0 to 1. A text that was only added to counts as half alike, however much that was. */
static double likeness(const GArray *old, const GArray *new)
{
    enum { TELLING_WORDS = 3 };
    guint shared = 0;
    for (guint i = 0, k = 0; i < old->len && k < new->len;) {
        int order = MC_ORDER(g_array_index(old, uint64_t, i), g_array_index(new, uint64_t, k));
        shared += order == 0;
        i += order <= 0;
        k += order >= 0;
    }
    double alike = shared ? 2.0 * shared / (old->len + new->len) : 0;
    return shared == old->len && shared >= TELLING_WORDS ? MAX(alike, 0.5) : alike;
}

/* Which of the changes on the other side is most like the one at `index`; -1 if none is enough. */
static int closest(const GPtrArray *changes, const GPtrArray *words, guint index)
{
    const mc_recent_change *own = changes->pdata[index];
    double most = 0;
    int best = -1;
    for (guint i = 0; i < changes->len; i++) {
        const mc_recent_change *other = changes->pdata[i];
        const mc_record *old = own->before ?: other->before, *new = own->after ?: other->after;
        if (!old || !new || !mc_str_equal(old->container, new->container))
            continue;
        double alike =
            likeness(words->pdata[own->before ? index : i], words->pdata[own->before ? i : index]);
        if (alike >= 0.5 && alike > most) {
            most = alike;
            best = (int)i;
        }
    }
    return best;
}

static void join_edits(GPtrArray *changes)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < changes->len; i++)
        g_ptr_array_add(words, words_of(changes->pdata[i]));
    for (guint i = changes->len; i-- > 0;) {
        mc_recent_change *removal = changes->pdata[i];
        int match = removal->after ? -1 : closest(changes, words, i);
        if (match < 0 || closest(changes, words, (guint)match) != (int)i)
            continue;
        ((mc_recent_change *)changes->pdata[match])->before = g_steal_pointer(&removal->before);
        g_array_set_size(words->pdata[match], 0);
        g_ptr_array_remove_index(changes, i);
        g_ptr_array_remove_index(words, i);
    }
}

static bool take_step(mc_archive *archive, mc_store *store, step *s, GError **error)
{
    const mc_query_filter all = {0};
    g_autoptr(GPtrArray) one = g_ptr_array_new();
    g_auto(mc_diff_gaps) gaps = s->common.to ? mc_diff_gaps_new() : (mc_diff_gaps){0};
    g_ptr_array_add(one, store);
    if (s->common.to ? !mc_diff_store(archive, store->name, s->common.from, s->common.to, &all,
                                      keep, s, &gaps, error)
                     : !mc_diff_live(archive, one, NULL, &all, keep, s, &gaps, error))
        return false;
    guint apart = s->changes->len;
    join_edits(s->changes);
    guint joined = apart - s->changes->len;
    s->added -= joined;
    s->removed -= joined;
    s->changed += joined;
    return true;
}

static bool holds(mc_archive *archive, const mc_snapshot *snapshot, const mc_store *store)
{
    const mc_coverage *coverage = mc_snapshot_store(archive, snapshot, store->name);
    return coverage && coverage->status != MC_STATUS_UNREADABLE;
}

/* As mc_diff_live() chooses it. */
static const mc_snapshot *last_holding(mc_archive *archive, const mc_store *store)
{
    const GPtrArray *all = mc_snapshots(archive);
    for (guint i = all->len; i-- > 0;) {
        const mc_snapshot *snapshot = all->pdata[i];
        if (!snapshot->is_backup && holds(archive, snapshot, store))
            return snapshot;
    }
    return NULL;
}

static mc_time last_write(const mc_store *store)
{
    mc_time last = MC_TIME_NONE;
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        if (!mc_file_is_lock(file))
            last = MAX(last, mc_stat_time(file->info.st_mtim));
    }
    return last;
}

static int compare_stores(gconstpointer a, gconstpointer b)
{
    return MC_ORDER(((const mc_recent_store *)b)->written, ((const mc_recent_store *)a)->written);
}

static bool add_step(mc_recent *recent, mc_archive *archive, mc_store *store, step *s,
                     GError **error)
{
    g_autoptr(GPtrArray) changes = s->changes = new_changes();
    s->room = recent->has_more ? 0 : MOST_CHANGES - recent->changes->len;
    if (!take_step(archive, store, s, error))
        return false;
    recent->has_more |= s->common.from && s->added + s->changed + s->removed > changes->len;
    g_ptr_array_extend_and_steal(recent->changes, g_steal_pointer(&changes));
    return true;
}

static bool add_live(mc_recent *recent, mc_archive *archive, mc_recent_store *own, GError **error)
{
    mc_store *store = own->store;
    own->snapshot = last_holding(archive, store);
    step s = {.common = {.from = own->snapshot, .time = own->written}};
    if (!add_step(recent, archive, store, &s, error))
        return false;
    const mc_coverage *then =
        own->snapshot ? mc_snapshot_store(archive, own->snapshot, store->name) : NULL;
    bool is_current = mc_coverage_is_current(then, store);
    own->records = is_current ? then->records : store->records;
    own->status = is_current ? then->status : store->status;
    own->added = s.added;
    own->changed = s.changed;
    own->removed = s.removed;
    return true;
}

static bool add_recorded(mc_recent *recent, mc_archive *archive, GError **error)
{
    const GPtrArray *all = mc_snapshots(archive);
    for (guint later = all->len; later-- > 1 && !recent->has_more;) {
        const mc_snapshot *to = all->pdata[later];
        recent->has_more = all->len - later > MOST_SNAPSHOTS;
        for (guint i = 0; i < recent->stores->len && !recent->has_more; i++) {
            mc_store *store = g_array_index(recent->stores, mc_recent_store, i).store;
            step s = {.common = {.to = to, .time = to->as_of}};
            for (guint k = holds(archive, to, store) ? later : 0; k-- > 0 && !s.common.from;)
                s.common.from = holds(archive, all->pdata[k], store) ? all->pdata[k] : NULL;
            if (s.common.from && !add_step(recent, archive, store, &s, error))
                return false;
        }
    }
    return true;
}

static void note_outdated(const GPtrArray *changes)
{
    g_autoptr(GHashTable) later = mc_identity_table_new(NULL);
    for (guint i = 0; i < changes->len; i++) {
        mc_recent_change *change = changes->pdata[i];
        const mc_record *sides[] = {
            change->after, is_same_record(change->before, change->after) ? NULL : change->before};
        for (size_t k = 0; k < G_N_ELEMENTS(sides); k++)
            change->outdated |=
                sides[k] && sides[k]->state != MC_STATE_FRAME &&
                !g_hash_table_add(later, mc_identity_key(mc_record_identity(sides[k])));
    }
}

mc_recent *mc_recent_load(mc_archive *archive, const GPtrArray *stores, GError **error)
{
    g_autoptr(mc_recent) recent = g_new(mc_recent, 1);
    *recent = (mc_recent){.stores = g_array_new(FALSE, FALSE, sizeof(mc_recent_store)),
                          .changes = new_changes()};
    for (guint i = 0; i < stores->len; i++) {
        mc_recent_store own = {.store = stores->pdata[i], .written = last_write(stores->pdata[i])};
        if (own.store->role != MC_ROLE_LOG)
            g_array_append_val(recent->stores, own);
    }
    g_array_sort(recent->stores, compare_stores);
    for (guint i = 0; i < recent->stores->len; i++)
        if (!add_live(recent, archive, &g_array_index(recent->stores, mc_recent_store, i), error))
            return NULL;
    if (!add_recorded(recent, archive, error))
        return NULL;
    note_outdated(recent->changes);
    return g_steal_pointer(&recent);
}

void mc_recent_free(mc_recent *recent)
{
    if (!recent)
        return;
    g_array_unref(recent->stores);
    g_ptr_array_unref(recent->changes);
    g_free(recent);
}

static bool has_text(const mc_version *version, const mc_record *record)
{
    return is_same_record(version->record, record) &&
           strcmp(version->record->store->name, record->store->name) == 0 &&
           mc_str_equal(version->record->text, record->text) &&
           mc_str_equal(version->record->other_text, record->other_text);
}

/* If `common.from` holds the text, moves the step back to where that began. */
static bool find_first(const mc_version *versions, size_t count, void *data,
                       GError **error G_GNUC_UNUSED)
{
    step *s = data;
    for (size_t i = 0; i < count && !s->common.to; i++) {
        if (!has_text(&versions[i], s->sought) || !mc_version_spans(&versions[i], s->common.from))
            continue;
        while (i > 0 && !versions[i - 1].gone && has_text(&versions[i - 1], s->sought))
            i--;
        s->common = (mc_recent_change){
            .from = versions[i].before, .to = versions[i].first, .time = versions[i].first->as_of};
    }
    return true;
}

bool mc_recent_origin(mc_archive *archive, const mc_record *record, const mc_snapshot *at,
                      mc_recent_change **change, GError **error)
{
    g_autoptr(GPtrArray) changes = new_changes();
    step s = {.common = {.from = at ?: last_holding(archive, record->store),
                         .time = last_write(record->store)},
              .sought = record,
              .room = MOST_CHANGES,
              .changes = changes};
    *change = NULL;
    if (s.common.from && !mc_history_of(archive, (const char *[]){MC_RECORD_REF(record), NULL},
                                        find_first, &s, error))
        return false;
    if (!s.common.from || (!s.common.to && (at || !record->store->importer)))
        return true;
    if (!take_step(archive, record->store, &s, error))
        return false;
    for (guint i = 0; i < changes->len && !*change; i++)
        if (is_same_record(((mc_recent_change *)changes->pdata[i])->after, record))
            *change = g_ptr_array_steal_index(changes, i);
    return true;
}
