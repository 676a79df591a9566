/* The archive is read twice: for what was asked, and then for its copies and for who quotes it. */
#include "archive/archive_private.h"
#include "archive/erase/erase_private.h"
#include "archive/ledger/operation.h"
#include "archive/ledger/record_line.h"
#include "archive/list/list_private.h"
#include "archive/snapshot/frame.h"
#include "base/limits.h"
#include "base/progress.h"
#include "format/json.h"
#include "store/message.h"
#include "store/relation.h"
#include "text/matcher.h"

/* Texts too short to be distinctive are sought in reasons one by one, so only so many are. */
enum { MOST_SHORT_TEXTS = 1000, LEAST_SHORT_TEXT = 8 };

/* Where a line lies. */
typedef struct {
    const mc_chunk *chunk;
    const mc_line *line;
    const char *sheet; /* of the ledger; NULL in a snapshot */
    unsigned store;
    mc_time seen; /* no earlier than its last snapshot */
} place;

typedef struct {
    mc_archive *archive;
    const mc_erasure_request *request;
    mc_erasure *plan;
    bool retention, met_frames;
    mc_family *chosen;
    GHashTable *named, *quoting; /* sets of identities */
    GHashTable *unread;          /* names of stores that could not be read in full */
    mc_tally *kept;              /* hashes of what retention spares */
    /* By file_hash(): the stores and the files that had an erased record, and the files that had
     * another. */
    mc_tally *touched, *shared;
    GHashTable *current; /* name of a store that is still there -> the time of its last snapshot */
    mc_tally *ids;       /* hashes of erased records' ids, with their texts */
    GHashTable *exact;   /* digests of erased texts */
    GPtrArray *short_texts;
    mc_matcher *matcher;
    GArray *matches;
    mc_text text;
    GString *content;
    mc_arena *arena;
    mc_list *list;
} planning;

typedef void (*record_step)(planning *job, const place *at, const mc_record *record);

static void list_record(mc_erasure_list *list, const mc_record *record)
{
    if (list->count++ < MC_ERASURE_LISTED)
        g_ptr_array_add(list->records, mc_record_copy(record));
}

static bool add_identity(GHashTable *set, const mc_record *record)
{
    return g_hash_table_add(set, mc_identity_key(mc_record_identity(record)));
}

static bool has_identity(GHashTable *set, const mc_record *record)
{
    mc_identity identity = mc_record_identity(record);
    return g_hash_table_contains(set, &identity);
}

/* Returns the line's entry if it is new. */
static mc_erased *doom(planning *job, const place *at)
{
    struct mc_erasure_work *work = job->plan->work;
    mc_erased erased = {
        .digest = mc_line_digest(at->line), .store = at->store, .line = at->line->number};
    if (!g_hash_table_contains(work->chunks, &at->chunk->id.json))
        g_hash_table_add(work->chunks, g_memdup2(&at->chunk->id, sizeof at->chunk->id));
    if (g_hash_table_contains(work->lines, &erased.digest))
        return NULL;
    mc_erased *added = g_memdup2(&erased, sizeof erased);
    g_hash_table_insert(work->lines, &added->digest, added);
    return added;
}

static uint64_t hash_pair(mc_str id, mc_str text)
{
    return mc_hash_chain(mc_hash(id), mc_hash(text));
}

static void remember_text(planning *job, const mc_record *record)
{
    mc_digest exact;
    mc_containment part;
    mc_text_set(&job->text, record->text);
    mc_fingerprint_exact(&job->text, exact.bytes);
    if (job->text.folded.len == 0 || !mc_digest_set_add(job->exact, &exact))
        return;
    if (mc_text_is_distinctive(&job->text) && mc_fingerprint_containment(&job->text, &part))
        mc_matcher_add(job->matcher, &part, 0);
    else if (job->text.folded.len >= LEAST_SHORT_TEXT && job->short_texts->len < MOST_SHORT_TEXTS)
        g_ptr_array_add(job->short_texts, mc_str_dup(job->text.folded));
}

/* With an unknown `file`, that of the store. */
static uint64_t file_hash(const mc_record *record, mc_str file)
{
    return hash_pair(mc_str_of(record->store->name), file);
}

static void doom_record(planning *job, const place *at, const mc_record *record)
{
    mc_erased *erased = doom(job, at);
    if (!erased)
        return;
    mc_tally_add(job->touched, file_hash(record, MC_STR_NONE));
    mc_tally_add(job->touched, file_hash(record, record->file));
    job->plan->versions++;
    job->plan->saved += g_strcmp0(at->sheet, MC_SHEET_EDITS) == 0;
    /* What retention erases, no store holds; if it comes back, it is new. */
    if (job->retention)
        return;
    mc_identity identity = mc_record_identity(record);
    erased->mark = mc_erased_mark(job->archive, &identity, record->text);
    remember_text(job, record);
}

/* A verdict has no native bytes to compare, so it goes by the text. */
static uint64_t hash_version(planning *job, const mc_record *record, bool whole)
{
    mc_identity identity = mc_record_identity(record);
    if (whole)
        mc_record_content(job->content, record);
    return hash_pair((mc_str){(const char *)identity.bytes, sizeof identity.bytes},
                     whole ? mc_str_of_string(job->content) : record->text);
}

static void keep(planning *job, const mc_record *record)
{
    mc_tally_add(job->kept, hash_version(job, record, true));
    mc_tally_add(job->kept, hash_version(job, record, false));
}

static bool is_asked_for(const planning *job, const mc_record *record)
{
    const mc_erasure_request *request = job->request;
    if (request->picks)
        return request->picks(record, request->data);
    return (!request->tenant || mc_str_is(record->tenant, request->tenant)) &&
           (!request->owner || mc_str_is(record->owner, request->owner)) &&
           (!request->records || has_identity(job->named, record));
}

/* Snapshots come newest first, so a version that is recent enough is kept before an older line
 * with the same content is met. */
static bool is_past_retention(planning *job, const place *at, const mc_record *record)
{
    bool due = (job->request->expired && mc_record_end(record) < job->plan->work->start) ||
               at->seen < job->request->before;
    if (!due)
        keep(job, record);
    return due && !g_hash_table_contains(job->unread, record->store->name) &&
           !mc_tally_get(job->kept, hash_version(job, record, record->native.ptr != NULL));
}

static bool is_tainted(const planning *job, const mc_record *record)
{
    return job->request->taints && job->request->taints(record, job->request->data);
}

/* The record lives on with a mask, so it gets no mark that would keep it out of snapshots. */
static void doom_tainted(planning *job, const place *at, const mc_record *record)
{
    job->plan->versions += doom(job, at) != NULL;
    mc_tally_add(job->touched, file_hash(record, MC_STR_NONE));
}

static void note_tenant(planning *job, mc_str tenant)
{
    const mc_erasure_request *request = job->request;
    if (request->owner && !request->picks && !request->records && !job->retention)
        g_hash_table_add(job->plan->tenants, mc_str_dup(tenant) ?: g_strdup(""));
}

static void choose(planning *job, const place *at, const mc_record *record)
{
    bool asked = is_asked_for(job, record);
    job->met_frames |=
        record->state == MC_STATE_FRAME && !mc_str_is(record->container, MC_FRAME_LAYOUT);
    if (record->state == MC_STATE_FRAME &&
        (job->retention || !asked || !mc_str_is(record->container, MC_FRAME_TEXT)))
        return;
    if (!asked)
        mc_tally_add(job->shared, file_hash(record, record->file));
    if (!asked || (job->retention && !is_past_retention(job, at, record)))
        return;
    doom_record(job, at, record);
    note_tenant(job, record->tenant);
    mc_tally_add(job->ids, hash_pair(record->id, record->text));
    if (!mc_family_own(job->chosen, record) &&
        (record->state == MC_STATE_LIVE || job->request->records || job->retention))
        list_record(&job->plan->erased, record);
    mc_family_add(job->chosen, record, job);
}

static bool is_copy_of_chosen(planning *job, const mc_record *record)
{
    if (record->state == MC_STATE_LIVE)
        return false;
    return mc_family_original(job->chosen, record) ||
           mc_tally_get(job->ids, hash_pair(record->id, record->text));
}

static bool quotes(planning *job, mc_str bytes, mc_match_mode mode)
{
    mc_digest exact;
    if (bytes.len == 0 || bytes.len > MC_MAX_RECORD_SIZE)
        return false;
    mc_text_set(&job->text, bytes);
    mc_fingerprint_exact(&job->text, exact.bytes);
    return g_hash_table_contains(job->exact, &exact) ||
           mc_matcher_scan(job->matcher, &job->text, mode, job->matches);
}

static bool betrays(planning *job, mc_str reason)
{
    if (quotes(job, reason, MC_MATCH_TEXT) || is_tainted(job, &(mc_record){.text = reason}))
        return true;
    for (guint i = 0; reason.len && i < job->short_texts->len; i++)
        if (mc_str_find(job->text.folded, mc_str_of(job->short_texts->pdata[i])))
            return true;
    return false;
}

/* Whether it is the text of a file that is all one person's, or that names the person. */
static bool is_theirs(const planning *job, const mc_record *frame)
{
    const char *names[] = {job->request->tenant, job->request->owner};
    uint64_t file = file_hash(frame, frame->file);
    bool theirs = false;
    for (size_t i = 0; !job->retention && i < G_N_ELEMENTS(names); i++)
        theirs |=
            names[i] && mc_tally_get(job->touched, file) &&
            (!mc_tally_get(job->shared, file) || mc_str_find(frame->text, mc_str_of(names[i])));
    return theirs;
}

/* Snapshots come newest first, and a store is taken to hold the frame of its last one still. */
static bool frame_is_past_retention(planning *job, const place *at, const mc_record *frame)
{
    const mc_time *last = g_hash_table_lookup(job->current, frame->store->name);
    if (at->seen >= job->request->before || (!at->sheet && last && at->seen >= *last))
        keep(job, frame);
    return !job->request->records && !job->request->tenant && !job->request->owner &&
           !g_hash_table_contains(job->unread, frame->store->name) &&
           !mc_tally_get(job->kept, hash_version(job, frame, true));
}

/* A file that an operation saved whole, like an unparted frame, may hold a record in any spelling.
 * So it goes with any record of its store. A layout holds no text. */
static void judge_frame(planning *job, const place *at, const mc_record *frame)
{
    if (frame->state != MC_STATE_FRAME || mc_str_is(frame->container, MC_FRAME_LAYOUT))
        return;
    bool holds_records = at->sheet || frame->flags & MC_RECORD_UNPARTED;
    bool quoting =
        !job->retention && (betrays(job, frame->text) || quotes(job, frame->native, MC_MATCH_RAW));
    bool due = quoting || is_tainted(job, frame) || is_theirs(job, frame) ||
               (holds_records && mc_tally_get(job->touched, file_hash(frame, MC_STR_NONE))) ||
               (job->retention && frame_is_past_retention(job, at, frame));
    mc_erased *erased = due ? doom(job, at) : NULL;
    job->plan->frames += erased != NULL;
    mc_identity identity = mc_record_identity(frame);
    if (erased && quoting && !holds_records)
        erased->mark = mc_erased_mark(job->archive, &identity, frame->text);
}

static void widen(planning *job, const place *at, const mc_record *record)
{
    if (record->state == MC_STATE_FRAME)
        return;
    /* A restore saves what it withholds under the name that it had in the backup. */
    if (is_copy_of_chosen(job, record) ||
        (at->sheet && mc_tally_get(job->ids, hash_pair(record->id, record->text))))
        doom_record(job, at, record);
    else if (is_tainted(job, record) ||
             (job->request->picks && record->state != MC_STATE_LIVE && !record->owner.len &&
              !record->of_key.len && quotes(job, record->text, MC_MATCH_TEXT)))
        doom_tainted(job, at, record);
    else if (!is_asked_for(job, record) &&
             (quotes(job, record->text, MC_MATCH_TEXT) ||
              quotes(job, record->native, MC_MATCH_RAW)) &&
             add_identity(job->quoting, record))
        list_record(&job->plan->quoting, record);
}

static bool walk_store(planning *job, const mc_snapshot *snapshot, const mc_coverage *coverage,
                       GHashTable *seen, record_step step, GError **error)
{
    git_oid sheet;
    if (!mc_snapshot_sheet(job->archive, coverage, &sheet, error))
        return false;
    g_autoptr(GArray) chunks = mc_sheet_unseen_chunks(job->archive->repo, &sheet, seen, error);
    g_autoptr(mc_store) store = chunks && chunks->len ? mc_coverage_store(coverage) : NULL;
    g_auto(mc_chunk) chunk = {0};
    for (guint i = 0; chunks && i < chunks->len; i++) {
        if (!mc_chunk_load(&chunk, job->archive->repo, &g_array_index(chunks, mc_chunk_id, i),
                           error) ||
            !mc_progress_add(chunk.count, error))
            return false;
        for (const mc_line *line = chunk.lines; line < chunk.lines + chunk.count; line++) {
            mc_record record;
            mc_arena_reset(job->arena);
            if (line->erased)
                continue;
            if (!mc_record_line_get(line, store, MC_WANT_VECTOR | MC_WANT_NATIVE, job->arena,
                                    &record, error))
                return false;
            step(job, &(place){&chunk, line, NULL, coverage->number, snapshot->as_of}, &record);
        }
    }
    return chunks != NULL;
}

static int compare_newest_first(gconstpointer a, gconstpointer b)
{
    return mc_snapshot_compare(*(mc_snapshot *const *)b, *(mc_snapshot *const *)a);
}

static bool walk_snapshots(planning *job, record_step step, GError **error)
{
    g_autoptr(GHashTable) seen = mc_sheet_seen_new();
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (unsigned number = 1; number <= mc_snapshot_count(job->archive); number++)
        if (mc_snapshot_numbered(job->archive, number))
            g_ptr_array_add(all, (gpointer)mc_snapshot_numbered(job->archive, number));
    g_ptr_array_sort(all, compare_newest_first);

    mc_progress_step(0, "searching the archive");
    for (guint i = 0; i < all->len; i++) {
        const GPtrArray *stores = mc_snapshot_stores(job->archive, all->pdata[i], error);
        if (!stores)
            return false;
        for (guint k = 0; k < stores->len; k++)
            if (mc_coverage_holds(stores->pdata[k]) &&
                !walk_store(job, all->pdata[i], stores->pdata[k], seen, step, error))
                return false;
    }
    return true;
}

static void judge_note(planning *job, const place *at, const mc_value *value)
{
    mc_part part = MC_PARTS;
    const mc_invalidation *entry = mc_list_find_part(job->list, value, &part);
    bool due =
        entry && (part == MC_PART_SIMILARITY || part == MC_PART_CLUES || part == MC_PART_MEANING)
            ? g_hash_table_contains(job->exact, &entry->exact)
            : betrays(job, entry && part == MC_PART_REASON ? mc_str_of(entry->reason)
                                                           : mc_value_get_str(value, "reason"));
    if (due && doom(job, at))
        job->plan->notes++;
}

/* Without `step`, the sheet's lines are notes rather than records. */
static bool walk_sheet(planning *job, const mc_entry *entry, const char *name, record_step step,
                       GError **error)
{
    git_oid sheet;
    if (!mc_repo_find(job->archive->repo, &entry->sheets, name, &sheet, error))
        return false;
    g_autoptr(GArray) chunks = mc_sheet_chunks(job->archive->repo, &sheet, error);
    g_auto(mc_saved_stores) stores = {0};
    g_auto(mc_chunk) chunk = {0};
    for (guint i = 0; chunks && i < chunks->len; i++) {
        if (!mc_chunk_load(&chunk, job->archive->repo, &g_array_index(chunks, mc_chunk_id, i),
                           error))
            return false;
        for (const mc_line *line = chunk.lines; line < chunk.lines + chunk.count; line++) {
            place at = {&chunk, line, name, 0, entry->time};
            mc_arena_reset(job->arena);
            const mc_value *value = mc_json_parse(line->json, job->arena, NULL);
            if (!step)
                judge_note(job, &at, value);
            if (!step || !mc_value_get(value, "store"))
                continue;
            g_autoptr(mc_record) record = mc_saved_record(line, &stores, error);
            if (!record)
                return false;
            step(job, &at, record);
        }
    }
    return chunks != NULL;
}

static bool walk_ledger(planning *job, const char *first, const char *second, record_step step,
                        GError **error)
{
    for (guint i = job->archive->entries->len; i-- > 0;)
        if (!walk_sheet(job, job->archive->entries->pdata[i], first, step, error) ||
            (second && !walk_sheet(job, job->archive->entries->pdata[i], second, step, error)))
            return false;
    return true;
}

static bool walk_records(planning *job, record_step step, GError **error)
{
    return walk_snapshots(job, step, error) &&
           walk_ledger(job, MC_SHEET_EDITS, MC_SHEET_VERDICTS, step, error) &&
           walk_ledger(job, MC_SHEET_HELD, NULL, step, error);
}

static bool see_live(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    planning *job = data;
    if (job->retention)
        keep(job, record);
    else if (is_asked_for(job, record) || is_copy_of_chosen(job, record))
        list_record(&job->plan->held, record);
    if (record->state == MC_STATE_LIVE && !mc_is_notice(record->text) && is_asked_for(job, record))
        g_hash_table_remove_all(job->plan->tenants);
    return true;
}

static mc_time *last_seen(mc_archive *archive, const mc_store *store)
{
    const GPtrArray *all = mc_snapshots(archive);
    for (guint i = all->len; i-- > 0;) {
        const mc_snapshot *snapshot = all->pdata[i];
        if (!snapshot->is_backup && mc_snapshot_store(archive, snapshot, store->name))
            return (mc_time *)&snapshot->as_of;
    }
    return NULL;
}

static bool read_stores(planning *job, mc_feed *stores, GError **error)
{
    mc_want want = MC_WANT_COPIES | (job->retention ? MC_WANT_VECTOR | MC_WANT_NATIVE : 0);
    if (!mc_feed_play(stores, want, see_live, job, error))
        return false;
    for (guint i = 0; i < stores->stores->len; i++) {
        const mc_store *store = stores->stores->pdata[i];
        if (store->status != MC_STATUS_OK)
            g_hash_table_add(job->unread, store->name);
        g_hash_table_insert(job->current, store->name, last_seen(job->archive, store));
    }
    return true;
}

/* Its saved records are all that could finish it. */
static bool check_pending(mc_archive *archive, GError **error)
{
    const GPtrArray *operations = mc_operations(archive, error);
    for (guint i = 0; operations && i < operations->len; i++)
        if (((const mc_operation *)operations->pdata[i])->state == MC_OPERATION_PENDING)
            return mc_fail(error, MC_ERROR_CONFLICT,
                           "operation %u was interrupted; see 'memcase status' before erasing",
                           i + 1);
    return operations != NULL;
}

static void clear_planning(planning *job)
{
    GHashTable *tables[] = {job->named, job->quoting, job->unread, job->exact, job->current};
    mc_family_free(job->chosen);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    mc_tally_free(job->kept);
    mc_tally_free(job->touched);
    mc_tally_free(job->shared);
    mc_tally_free(job->ids);
    g_ptr_array_unref(job->short_texts);
    mc_matcher_free(job->matcher);
    g_array_unref(job->matches);
    mc_text_clear(&job->text);
    g_string_free(job->content, TRUE);
    mc_arena_free(job->arena);
    mc_list_free(job->list);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(planning, clear_planning)

static mc_erasure *new_erasure(mc_archive *archive)
{
    mc_erasure *plan = g_new0(mc_erasure, 1);
    plan->erased.records = mc_record_array_new();
    plan->held.records = mc_record_array_new();
    plan->quoting.records = mc_record_array_new();
    plan->tenants = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    plan->work = g_new(struct mc_erasure_work, 1);
    *plan->work = (struct mc_erasure_work){
        archive, g_get_real_time(),
        g_hash_table_new_full(mc_digest_hash, mc_digest_equal, NULL, g_free),
        g_hash_table_new_full(mc_oid_hash, mc_oid_equal, g_free, NULL), NULL};
    return plan;
}

void mc_erasure_free(mc_erasure *erasure)
{
    if (!erasure)
        return;
    g_ptr_array_unref(erasure->erased.records);
    g_ptr_array_unref(erasure->held.records);
    g_ptr_array_unref(erasure->quoting.records);
    g_hash_table_unref(erasure->work->lines);
    g_hash_table_unref(erasure->work->chunks);
    g_hash_table_unref(erasure->tenants);
    g_free(erasure->work->owner);
    g_free(erasure->work);
    g_free(erasure);
}

mc_erasure *mc_erasure_plan(mc_archive *archive, const mc_erasure_request *request, mc_feed *stores,
                            GError **error)
{
    g_autoptr(mc_erasure) plan = new_erasure(archive);
    g_auto(planning) job = {
        .archive = archive,
        .request = request,
        .plan = plan,
        .retention = request->expired || request->before != MC_TIME_NONE,
        .named = mc_identity_table_new(NULL),
        .chosen = mc_family_new(),
        .quoting = mc_identity_table_new(NULL),
        .unread = g_hash_table_new(g_str_hash, g_str_equal),
        .kept = mc_tally_new(),
        .touched = mc_tally_new(),
        .shared = mc_tally_new(),
        .current = g_hash_table_new(g_str_hash, g_str_equal),
        .ids = mc_tally_new(),
        .exact = mc_digest_set_new(),
        .short_texts = g_ptr_array_new_with_free_func(g_free),
        .matcher = mc_matcher_new(),
        .matches = g_array_new(FALSE, FALSE, sizeof(mc_match)),
        .content = g_string_new(NULL),
        .arena = mc_arena_new(),
    };
    for (guint i = 0; request->records && i < request->records->len; i++)
        add_identity(job.named, request->records->pdata[i]);
    if (!check_pending(archive, error) || !(job.list = mc_list_load(archive, error)))
        return NULL;

    plan->work->owner = g_strdup(request->owner);
    note_tenant(&job, mc_str_of(request->tenant));

    /* Under retention a copy is a version like any other, and goes when its own time is up. */
    bool planned = job.retention
                       ? read_stores(&job, stores, error) && walk_records(&job, choose, error)
                       : walk_records(&job, choose, error) && walk_records(&job, widen, error) &&
                             walk_ledger(&job, "reason", MC_SHEET_LIST, NULL, error) &&
                             read_stores(&job, stores, error);
    planned = planned && (!job.met_frames || walk_records(&job, judge_frame, error));
    return planned ? g_steal_pointer(&plan) : NULL;
}
