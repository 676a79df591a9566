/* A file's bytes also hold its records, among them rightful copies and cleared quotations. So text
 * that is found there is residue only if no record of the store accounts for it. */
#include "recover/backup/scan.h"
#include "archive/list/leaf_match.h"
#include "base/limits.h"
#include "base/progress.h"
#include "os/file.h"
#include "store/importer.h"

enum {
    WINDOW = 256 * 1024,
    LEAST_OVERLAP = 4096,
    TOKEN_BYTES = 64, /* room for a long word with every letter escaped */
    MOST_TERMS = 100,
    MOST_REMEMBERED = 1 << 22, /* texts; any more are matched a second time, as leaves */
    /* Sifting free space takes memory in proportion to it, so past this size it is not done. */
    LARGE_STORE = 64 * MC_MIB,
};

#define LEAST_NEARNESS 0.4f

/* What is known of one entry within one store. */
enum {
    HELD = 1 << 0, /* by the text of a record */
    HELD_IN_PART = 1 << 1,
    IN_FIELD = 1 << 2, /* by another field of one */
    RAW = 1 << 3,
    RAW_IN_PART = 1 << 4,
    IN_LOG = 1 << 5,  /* a leaf at one of mc_importer.log_places holds it */
    IN_LEAF = 1 << 6, /* a leaf elsewhere does */
};

typedef struct {
    const mc_invalidation *entry;
    unsigned flags;
    const mc_file *file; /* where its raw bytes were seen; NULL in a server */
    char *place;         /* of a leaf in that file which holds it; or NULL */
} evidence;

typedef struct {
    const mc_scan_request *options;
    mc_scan_result *result;
    mc_store *store;
    GHashTable *by_entry;
    GPtrArray *evidence; /* in order of discovery */
    GArray *hits;
    /* A database's free space is carved for us, so its live bytes need no search for fragments. */
    bool carved;
    mc_text text;
    mc_tally *matched;    /* the hashes of the records' texts; NULL unless leaves are matched */
    mc_tally *containers; /* the hashes of those met so far; NULL unless in a server */
    mc_ranking *ranking;  /* NULL unless meaning is compared */
    const mc_file *file;  /* whose leaves are being matched */
} scanning;

static bool is_log_place(const mc_store *store, mc_str place)
{
    mc_str rest = mc_str_of(store->importer ? store->importer->log_places : NULL);
    for (mc_str start; rest.len && mc_str_next(&rest, ' ', &start);) {
        if (mc_str_has_prefix(place, start))
            return true;
    }
    return false;
}

/* Takes `sighting`, and returns whether it counts as a hit. */
static bool report(scanning *job, mc_sighting *sighting, bool certain)
{
    mc_scan_result *result = job->result;
    bool served =
        !job->store->is_past &&
        (sighting->record ? sighting->record->state != MC_STATE_DELETED : sighting->place != NULL);
    bool in_log =
        job->store->role == MC_ROLE_LOG || is_log_place(job->store, mc_str_of(sighting->place));
    if (in_log)
        sighting->why = "a log is evidence, and is never edited";
    bool hit = !in_log && (job->options->strict || (certain && !sighting->why));
    ++*(!hit ? &result->for_review : served ? &result->live : &result->residue);
    if (hit)
        result->verdict = MAX(result->verdict, served ? MC_CHECK_LIVE : MC_CHECK_RESIDUE);
    GPtrArray *list = hit ? result->hits : result->review;
    if (job->options->unlimited || list->len < MC_SCAN_LISTED)
        g_ptr_array_add(list, sighting);
    else
        mc_sighting_free(sighting);
    return hit;
}

static evidence *evidence_of(scanning *job, const mc_invalidation *entry)
{
    evidence *known = g_hash_table_lookup(job->by_entry, entry);
    if (!known) {
        known = g_new0(evidence, 1);
        known->entry = entry;
        g_hash_table_insert(job->by_entry, (gpointer)entry, known);
        g_ptr_array_add(job->evidence, known);
    }
    return known;
}

/* Fills `job->hits` from `job->text`. */
static void find_entries(scanning *job, bool raw, bool fragments)
{
    job->hits->len = 0;
    mc_list_match_bytes(job->options->matcher, &job->text, raw, job->hits);
    if (fragments)
        mc_list_match_fragments(job->options->matcher, &job->text, job->hits);
}

static void note_raw(scanning *job, const mc_file *file, bool fragments)
{
    find_entries(job, true, fragments);
    for (guint i = 0; i < job->hits->len; i++) {
        mc_hit hit = g_array_index(job->hits, mc_hit, i);
        evidence *known = evidence_of(job, hit.entry);
        known->file = known->flags & RAW ? known->file : file;
        known->flags |= mc_hit_is_certain(hit) ? RAW : RAW_IN_PART;
    }
}

/* Notes what `job->text` accounts for, and returns an entry of which it holds the whole, if any. */
static const mc_invalidation *account_for(scanning *job)
{
    const mc_invalidation *whole = NULL;
    find_entries(job, false, !job->carved && !job->options->records_only);
    for (guint i = 0; i < job->hits->len; i++) {
        mc_hit hit = g_array_index(job->hits, mc_hit, i);
        evidence_of(job, hit.entry)->flags |= mc_hit_is_certain(hit) ? HELD : HELD_IN_PART;
        whole = whole ?: mc_hit_is_certain(hit) ? hit.entry : NULL;
    }
    return whole;
}

static mc_hit match_text(scanning *job, const mc_record *record, mc_str text,
                         const mc_invalidation **held)
{
    const mc_list_matcher *matcher = job->options->matcher;
    mc_record shown = *record;
    shown.text = text;
    mc_text_set(&job->text, text);
    if (record->state != MC_STATE_DELETED) {
        const mc_invalidation *whole = account_for(job);
        *held = whole ?: *held;
        if (!whole && !mc_list_match_owner(matcher, record).entry &&
            !mc_list_matcher_has_short(matcher) && !record->whole)
            return mc_list_match_similar(matcher, &shown, &job->text);
    }
    mc_hit hit = mc_list_match(matcher, &shown, &job->text);
    if (record->state == MC_STATE_DELETED && mc_hit_is_certain(hit))
        *held = account_for(job) ?: *held;
    else if (record->state == MC_STATE_DELETED && hit.kind == MC_HIT_NONE)
        note_raw(job, mc_store_file(job->store, record->file) ?: mc_store_first_file(job->store),
                 true);
    return hit;
}

static void note_leaf(mc_hit hit, mc_str place, bool is_served, void *data)
{
    scanning *job = data;
    evidence *known = evidence_of(job, hit.entry);
    bool in_log = is_log_place(job->store, place);
    if (in_log && known->flags & (IN_LOG | IN_LEAF))
        return;
    /* A log accounts for raw bytes, but for no other leaf. */
    if (!in_log && (known->flags & (IN_LOG | IN_LEAF)) == IN_LOG) {
        g_clear_pointer(&known->place, g_free);
        known->flags &= ~(unsigned)RAW;
    }
    known->flags |= in_log ? IN_LOG : IN_LEAF;
    is_served |= in_log;
    if (known->place || (!is_served && known->flags & RAW))
        return;
    known->flags |= RAW;
    known->file = job->file;
    known->place = is_served ? g_strndup(place.ptr ?: "", place.len) : NULL;
}

/* A server has no file to read a second time, so its values are searched as they pass. */
static void scan_value(mc_str container, const mc_value *value, void *data)
{
    scanning *job = data;
    job->hits->len = 0;
    mc_list_match_leaves(job->options->matcher, value, MC_STR_NONE, job->hits);
    for (guint i = 0; i < job->hits->len; i++)
        note_leaf(g_array_index(job->hits, mc_hit, i), container, true, job);
}

static void add_hit(mc_hit hit, mc_str place G_GNUC_UNUSED, bool is_served G_GNUC_UNUSED,
                    void *hits)
{
    g_array_append_val(hits, hit);
}

/* A server has no file whose leaves would show a banned value in a label or the name of a field.
 * The record of a key's name has all its values, and stands only for those that are in no other. */
static mc_hit match_fields(scanning *job, const mc_record *record)
{
    const mc_list_matcher *matcher = job->options->matcher;
    job->hits->len = 0;
    if (job->containers)
        mc_cover_record(record,
                        &(mc_cover_request){.matcher = matcher, .hit = add_hit, .data = job->hits});
    for (guint i = 0; i < job->hits->len; i++) {
        mc_hit hit = g_array_index(job->hits, mc_hit, i);
        if (hit.kind != MC_HIT_VALUE) {
            if (record->state != MC_STATE_DELETED)
                note_leaf(hit, record->container, true, job);
            continue;
        }
        evidence *known = evidence_of(job, hit.entry);
        bool is_told = record->is_name && known->flags & HELD;
        known->flags |= HELD;
        if (!is_told && mc_list_matcher_covering(matcher, hit.entry, record))
            return hit;
    }
    return (mc_hit){0};
}

static mc_hit match_name(scanning *job, const mc_record *record, mc_str name)
{
    if (!mc_list_may_match_name(job->options->matcher, name, &job->text, job->hits))
        return (mc_hit){0};
    return mc_list_match_beside(job->options->matcher, record,
                                &(mc_value){.type = MC_VALUE_STRING, .text = name});
}

static void scan_name(scanning *job, const mc_record *record)
{
    mc_hit hit = mc_list_match_owner(job->options->matcher, record);
    hit = hit.entry ? hit : match_name(job, record, record->other_text);
    if (hit.kind == MC_HIT_NONE && (hit = match_fields(job, record)).kind == MC_HIT_NONE)
        return;
    evidence_of(job, hit.entry)->flags |= HELD;
    report(job, mc_sighting_new(record, hit.entry, mc_hit_name(hit.kind)), true);
}

/* A server has no file whose leaves would show the name of a table or collection. */
static void scan_container(scanning *job, const mc_record *record)
{
    if (mc_tally_add(job->containers, mc_hash(record->container)) > 1)
        return;
    mc_hit hit = match_name(job, record, record->container);
    if (hit.kind == MC_HIT_NONE)
        return;
    mc_sighting *sighting = mc_sighting_new(NULL, hit.entry, mc_hit_name(hit.kind));
    sighting->path = g_strdup(job->store->path);
    sighting->place = mc_str_dup(record->container);
    report(job, sighting, true);
}

static bool scan_record(const mc_record *record, void *data, GError **error)
{
    scanning *job = data;
    const mc_invalidation *held = NULL;
    if (job->containers)
        scan_container(job, record);
    if (record->is_name) {
        scan_name(job, record);
        return true;
    }
    /* Loose text has lost its holder, by which it might be cleared, so it counts as raw bytes. */
    if (record->flags & MC_RECORD_FRAGMENT) {
        mc_text_set(&job->text, record->text);
        note_raw(job, mc_store_file(job->store, record->file) ?: mc_store_first_file(job->store),
                 true);
        return true;
    }
    mc_hit hit = match_text(job, record, record->text, &held);
    if (job->matched && record->state != MC_STATE_DELETED &&
        job->matched->map.count < MOST_REMEMBERED)
        mc_tally_add(job->matched, mc_hash(record->text));
    if (record->other_text.len) {
        mc_hit other = match_text(job, record, record->other_text, &held);
        if (other.kind > hit.kind && !mc_list_matcher_clears(job->options->matcher, record))
            hit = other;
    }
    mc_hit in_field = mc_hit_is_certain(hit) ? (mc_hit){0} : match_fields(job, record);
    hit = in_field.entry ? in_field : hit;

    bool counted = false;
    if (hit.kind != MC_HIT_NONE) {
        counted = report(job, mc_sighting_new(record, hit.entry, mc_hit_name(hit.kind)),
                         mc_hit_is_certain(hit));
    } else if (held && held->scope != MC_SCOPE_EVERYWHERE && record->state == MC_STATE_COPY &&
               !record->tenant.ptr && !record->owner.ptr) {
        mc_sighting *sighting = mc_sighting_new(record, held, mc_hit_name(MC_HIT_CONTAINED));
        sighting->why = "the entry covers one tenant or owner, and this copy names none";
        report(job, sighting, false);
    } else if (job->ranking && record->state != MC_STATE_DELETED && !job->store->is_past &&
               job->store->role != MC_ROLE_LOG &&
               !mc_ranking_add(job->ranking, record, NULL, error)) {
        return false;
    }
    return counted || record->state != MC_STATE_LIVE || job->store->is_past ||
           !job->options->good || job->options->good(record, job->options->good_data, error);
}

static bool scan_file(scanning *job, const mc_file *file, GError **error)
{
    size_t overlap = CLAMP(mc_list_matcher_longest(job->options->matcher) * TOKEN_BYTES,
                           LEAST_OVERLAP, 8 * MC_MIB);
    size_t size = MAX(WINDOW, 4 * overlap);
    g_autofree char *window = g_malloc(size);
    g_autoptr(GError) failure = NULL;
    g_auto(mc_fd) fd = mc_file_open(file->location, NULL, &failure);
    mc_progress_step((uint64_t)file->info.st_size, "searching the bytes of %s", file->path);
    ssize_t got = (ssize_t)size;
    for (uint64_t at = 0; fd >= 0 && got == (ssize_t)size; at += size - overlap) {
        if ((got = mc_read_at(fd, window, size, at)) < 0) {
            mc_fail_errno(&failure, "cannot read %s", file->path);
            break;
        }
        mc_text_set(&job->text, (mc_str){window, (size_t)got});
        note_raw(job, file, !job->carved);
        if (!mc_progress_add(size - overlap, error))
            return false;
    }
    if (failure && job->store->status == MC_STATUS_OK)
        mc_store_problem(job->store, MC_STATUS_PARTIAL, "%s", failure->message);
    return true;
}

static bool scan_leaves(scanning *job, const mc_file *file, GError **error)
{
    mc_cover_request request = {job->options->matcher, job->options->set_aside, job->matched,
                                note_leaf, job};
    job->file = file;
    return (file != mc_store_first_file(job->store) && mc_file_is_side(file)) ||
           mc_cover_file(job->store, file, &request, &job->result->leaves, job->result->unread,
                         job->result->set_aside, error);
}

static bool is_unaccounted(const evidence *known)
{
    return (known->flags & (RAW | HELD)) == RAW;
}

/* The text may be in a field that is not taken for prose. */
static bool scan_native(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    scanning *job = data;
    if (record->native.len > MC_MAX_RECORD_SIZE)
        return true;
    mc_text_set(&job->text, record->native);
    find_entries(job, true, false);
    mc_cover_record(
        record,
        &(mc_cover_request){.matcher = job->options->matcher, .hit = add_hit, .data = job->hits});
    bool reported = false;
    for (guint i = 0; i < job->hits->len; i++) {
        mc_hit hit = g_array_index(job->hits, mc_hit, i);
        evidence *known = evidence_of(job, hit.entry);
        if (!is_unaccounted(known))
            continue;
        known->flags |= IN_FIELD;
        if (!reported &&
            (hit.entry = mc_list_matcher_covering(job->options->matcher, hit.entry, record)))
            reported = report(job, mc_sighting_new(record, hit.entry, mc_hit_name(hit.kind)), true);
    }
    return true;
}

static bool judge_bytes(scanning *job, GError **error)
{
    bool open = false;
    for (guint i = 0; i < job->evidence->len; i++)
        open |= is_unaccounted(job->evidence->pdata[i]);
    if (open &&
        !mc_store_read(job->store, MC_WANT_COPIES | MC_WANT_NATIVE, scan_native, job, error))
        return false;

    for (guint i = 0; i < job->evidence->len; i++) {
        const evidence *known = job->evidence->pdata[i];
        bool whole = is_unaccounted(known) && !(known->flags & IN_FIELD);
        if (!whole && known->flags != RAW_IN_PART)
            continue;
        mc_hit_kind kind = mc_invalidation_is_value(known->entry) ? MC_HIT_VALUE : MC_HIT_CONTAINED;
        mc_sighting *sighting =
            mc_sighting_new(NULL, known->entry, mc_hit_name(whole ? kind : MC_HIT_FRAGMENT));
        sighting->place = g_strdup(known->place);
        sighting->path = g_strdup(known->file ? known->file->path : job->store->path);
        report(job, sighting, whole);
    }
    return true;
}

static void scan_terms(scanning *job, const mc_file *file)
{
    g_autoptr(GPtrArray) terms = g_ptr_array_new_with_free_func(g_free);
    const mc_file_engine *engine = mc_store_engine_of(job->store, file);
    uint64_t count = engine ? engine->stale_terms(file, terms, MOST_TERMS) : 0;
    if (count == 0)
        return;
    mc_sighting *sighting = mc_sighting_new(NULL, NULL, "index-terms");
    sighting->path = g_strdup(file->path);
    sighting->terms = g_steal_pointer(&terms);
    sighting->term_count = count;
    report(job, sighting, false);
}

static bool scan_deleted(const mc_record *record, void *job, GError **error)
{
    return record->state != MC_STATE_DELETED || scan_record(record, job, error);
}

/* Deleted records name what raw bytes hold, and tell residue from a rightful holder's text. */
static bool wants_deleted(const scanning *job)
{
    for (guint i = 0; i < job->evidence->len; i++)
        if (((const evidence *)job->evidence->pdata[i])->flags & RAW)
            return true;
    return false;
}

static bool is_large(const mc_store *store)
{
    uint64_t size = 0;
    for (guint i = 0; i < store->files->len; i++)
        size += (uint64_t)((const mc_file *)store->files->pdata[i])->info.st_size;
    return size > LARGE_STORE;
}

static bool scan_store(scanning *job, GError **error)
{
    mc_store *store = job->store;
    bool is_searched =
        store->role != MC_ROLE_LOG && !mc_list_matcher_is_empty(job->options->matcher);
    bool deep = is_searched && !job->options->records_only;
    g_autoptr(mc_tally) matched = job->matched = deep ? mc_tally_new() : NULL;
    g_autoptr(mc_tally) containers = job->containers =
        is_searched && mc_store_is_server(store) ? mc_tally_new() : NULL;
    store->is_covered = is_searched && store->files->len && !mc_store_is_server(store);
    mc_want all = MC_WANT_COPIES | MC_WANT_DELETED | (is_large(store) ? MC_WANT_UNSIFTED : 0);
    job->carved = mc_store_engine_of(store, mc_store_first_file(store));
    g_hash_table_remove_all(job->by_entry);
    g_ptr_array_set_size(job->evidence, 0);
    uint64_t live = job->result->live;
    bool deleted =
        deep && (mc_store_is_server(store) || mc_list_matcher_has_short(job->options->matcher) ||
                 mc_list_matcher_has_shingles(job->options->matcher));
    mc_want want = (deleted ? all : MC_WANT_COPIES) | (is_searched ? MC_WANT_NAMES : 0);
    if ((containers && (deep || mc_list_matcher_has_values(job->options->matcher))) ||
        mc_list_matcher_has_owners(job->options->matcher))
        want |= MC_WANT_NATIVE;
    job->file = NULL;
    store->onlooker.see = containers && deep ? scan_value : NULL;
    store->onlooker.data = job;
    bool is_read = mc_store_read(store, want, scan_record, job, error);
    store->onlooker.see = NULL;
    if (!is_read)
        return false;
    for (guint i = 0; deep && i < store->files->len; i++) {
        if (mc_list_matcher_longest(job->options->matcher) > 0 &&
            !scan_file(job, store->files->pdata[i], error))
            return false;
        if (store->is_covered && !scan_leaves(job, store->files->pdata[i], error))
            return false;
        scan_terms(job, store->files->pdata[i]);
    }
    if (deep && !deleted && job->result->live == live && wants_deleted(job) &&
        !mc_store_read(store, all, scan_deleted, job, error))
        return false;
    if (deep && !judge_bytes(job, error))
        return false;

    job->result->records += store->is_past ? 0 : store->records;
    if (store->status != MC_STATUS_OK || job->result->unread->len)
        job->result->verdict = MAX(job->result->verdict, MC_CHECK_UNREADABLE);
    for (guint i = 0; i < store->problems->len; i++)
        g_ptr_array_add(job->result->unread,
                        g_strconcat(store->path, ": ", store->problems->pdata[i], NULL));
    return true;
}

static bool report_near(scanning *job, const mc_list_gists *gists, GError **error)
{
    const GPtrArray *near = mc_ranking_finish(job->ranking, error);
    for (guint i = 0; near && i < near->len; i++) {
        const mc_ranked *one = near->pdata[i];
        job->result->for_review++;
        if (!job->options->unlimited && job->result->review->len >= MC_SCAN_LISTED)
            continue;
        mc_sighting *sighting =
            mc_sighting_new(one->record, gists->entries->pdata[one->query], MC_MATCH_MEANING);
        sighting->nearness = one->nearness;
        sighting->passage = mc_str_dup(one->passage);
        g_ptr_array_add(job->result->review, sighting);
    }
    return near != NULL;
}

static void free_evidence(void *data)
{
    evidence *known = data;
    g_free(known->place);
    g_free(known);
}

mc_scan_result *mc_scan_stores(const GPtrArray *stores, const mc_scan_request *options,
                               GError **error)
{
    g_autoptr(mc_scan_result) result = mc_scan_result_new();
    g_autoptr(GHashTable) by_entry = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(free_evidence);
    g_autoptr(GArray) hits = g_array_new(FALSE, FALSE, sizeof(mc_hit));
    scanning job = {.options = options,
                    .result = result,
                    .by_entry = by_entry,
                    .evidence = found,
                    .hits = hits};

    g_autoptr(mc_list_gists) gists =
        options->meaning && !options->records_only ? mc_list_gists_new(options->matcher) : NULL;
    g_autoptr(mc_ranking) ranking = job.ranking =
        gists && gists->gists->len ? mc_list_gists_ranking(gists, options->meaning, LEAST_NEARNESS)
                                   : NULL;

    bool done = true;
    for (guint i = 0; done && i < stores->len; i++) {
        job.store = stores->pdata[i];
        done = scan_store(&job, error);
        job.store->is_covered = false;
    }
    done = done && (!ranking || report_near(&job, gists, error));
    mc_text_clear(&job.text);
    size_t unknown = mc_list_matcher_unknown(options->matcher);
    if (unknown > 0) {
        result->verdict = MAX(result->verdict, MC_CHECK_UNREADABLE);
        g_ptr_array_add(
            result->unread,
            g_strdup_printf("the list: %zu of its entries have a fingerprint scheme that "
                            "this memcase does not know; upgrade",
                            unknown));
    }
    return done ? g_steal_pointer(&result) : NULL;
}
