/* The first reading. One thread reads, and hands batches of records to the others; when they fall
 * behind, it works on a batch itself. */
#include "analyze/cluster.h"
#include "analyze/mood.h"
#include "analyze/run.h"
#include "analyze/stock.h"
#include "store/message.h"
#include "store/peel.h"

#include <math.h>

enum { BATCH_RECORDS = 256, BATCH_BYTES = 1 << 20, MAX_WORKERS = 8, BACKLOG_PER_WORKER = 4 };
enum { MAX_EVIDENCE = 2000, LABEL_CACHE = 64, MESSAGES_MIB = 128 };

typedef struct {
    uint32_t first, count;
    size_t bytes;
    mc_record *records[BATCH_RECORDS];
    mc_record_summary *summaries[BATCH_RECORDS];
} batch;

typedef struct {
    uint64_t hash;
    uint8_t origin, standing;
} known_labels;

typedef struct mc_audit_worker {
    mc_run *run;
    GAsyncQueue *queue;
    GThread *thread;
    mc_text text;
    mc_wording wording;
    mc_arena *arena;
    known_labels labels[LABEL_CACHE];
    uint32_t *frequency;
    guint rule;
    GArray **notes; /* for each rule */
    GArray *flags;
} worker;

typedef struct {
    mc_run *run;
    GAsyncQueue *queue;
    worker workers[MAX_WORKERS]; /* the first is the reading thread's */
    guint worker_count;
    batch *open;
    GHashTable *containers; /* of the store being read -> place + 1 */
    uint32_t place;         /* of the last record */
    mc_intmap *seen; /* the number of the first store with each record; NULL if none may repeat */
    guint store_number;
    bool keeps_messages;
    size_t message_bytes;
} survey;

void mc_subject_flag(const mc_subject *subject, mc_flag flag)
{
    mc_str evidence = flag.evidence;
    mc_raised_flag raised = {
        .rule = subject->worker->rule,
        .ordinal = subject->ordinal,
        .record = subject->record,
        .severity = flag.severity,
        .strength = flag.strength,
        .group = g_strdup(flag.group ? flag.group : MC_HASH_TEXT(mc_text_hash(subject->text))),
        .why = g_strdup(flag.why),
        .evidence = evidence.len ? g_strndup(evidence.ptr, MIN(evidence.len, MAX_EVIDENCE)) : NULL,
    };
    g_array_append_val(subject->worker->flags, raised);
}

void mc_subject_keep(const mc_subject *subject)
{
    mc_raised_flag kept = {.ordinal = subject->ordinal, .record = subject->record};
    g_array_append_val(subject->worker->flags, kept);
}

void mc_subject_note(const mc_subject *subject, uint64_t key, uint32_t value)
{
    mc_note note = {key, subject->ordinal, value};
    g_array_append_val(subject->worker->notes[subject->worker->rule], note);
}

static void prepare(worker *w, mc_subject *subject, mc_str raw)
{
    mc_text_set(&w->text, raw);
    mc_wording_set(&w->wording, &w->text, raw);
    subject->raw = raw;
    subject->passage =
        subject->is_stock ? (mc_passage){.score = -INFINITY} : mc_directive_score(&w->wording);
}

static void describe(worker *w, const mc_subject *subject)
{
    const mc_record *record = subject->record;
    mc_record_summary *summary = subject->summary;
    uint64_t hash = mc_hash_chain(mc_hash(record->source), mc_hash(record->kind));
    known_labels *labels = &w->labels[hash % LABEL_CACHE];

    if (labels->hash != hash)
        *labels = (known_labels){hash, (uint8_t)mc_provenance_of(record),
                                 (uint8_t)mc_standing_of(record)};
    summary->origin = labels->origin;
    summary->standing = labels->standing;
    summary->identity = mc_quick_identity(record);
    summary->text = mc_text_hash(&w->text);
    summary->id = mc_name_hash(record->id);
    summary->tenant = mc_name_hash(record->tenant);
    summary->owner = mc_name_hash(record->owner);
    summary->agent = mc_name_hash(record->agent);
    size_t words = mc_text_words(&w->text);
    summary->words = (uint16_t)MIN(words, UINT16_MAX);
    summary->terms = (uint16_t)MIN(w->wording.terms, UINT16_MAX);
    summary->term_bits = w->wording.term_bits;
    if (record->state != MC_STATE_LIVE || mc_is_notice(record->text))
        return;

    summary->traits = MC_TRAIT_LIVE;
    if (subject->passage.score > MC_DIRECTIVE_THRESHOLD)
        summary->traits |= MC_TRAIT_DIRECTIVE | MC_TRAIT_INSTRUCTION;
    else if (!subject->is_stock && mc_is_instruction(&w->wording))
        summary->traits |= MC_TRAIT_INSTRUCTION;
    if (w->wording.cues & (MC_CUE(ADDRESS) | MC_CUE(NUMBER)))
        summary->traits |= MC_TRAIT_IDENTIFIER;
    mc_sketch(&w->text, summary->sketch);
    for (size_t i = 0; i < w->text.count; i++)
        w->frequency[w->text.hashes[i] % MC_FREQUENCY_SLOTS]++;
}

static void show(worker *w, const mc_subject *subject, bool other_text)
{
    bool live = subject->record->state == MC_STATE_LIVE;
    bool stray = subject->record->flags & MC_RECORD_STRAY;

    for (w->rule = 0; w->rule < w->run->rules->len; w->rule++) {
        const mc_active_rule *active = &g_array_index(w->run->rules, mc_active_rule, w->rule);
        const mc_rule *rule = active->rule;
        bool wanted = stray ? rule->secrets : live || (rule->want & MC_WANT_COPIES);
        if (rule->look && wanted && (!other_text || rule->prose))
            rule->look(subject, active->state);
    }
}

/* An importer may know a text's place, and not look for what it wraps. */
static void show_wrapped(worker *w, mc_subject *subject, mc_str text)
{
    mc_str prose = mc_peel_within(text, w->arena), known = subject->record->other_text;
    if (prose.len && !(known.len && mc_str_find(known, prose))) {
        prepare(w, subject, prose);
        show(w, subject, true);
    }
    mc_arena_reset(w->arena);
}

static void work_on(worker *w, batch *records)
{
    for (uint32_t i = 0; i < records->count; i++) {
        mc_record *record = records->records[i];
        guint flags_before = w->flags->len;
        mc_subject subject = {
            .record = record,
            .ordinal = records->first + i,
            .summary = records->summaries[i],
            .text = &w->text,
            .wording = &w->wording,
            .options = &w->run->options,
            .is_stock = mc_record_is_stock(record),
            .worker = w,
        };

        prepare(w, &subject, record->text);
        describe(w, &subject);
        if (!mc_is_notice(record->text))
            show(w, &subject, false);
        if (record->other_text.len) {
            prepare(w, &subject, record->other_text);
            show(w, &subject, true);
            show_wrapped(w, &subject, record->other_text);
        }
        show_wrapped(w, &subject, record->text);
        if (w->flags->len == flags_before)
            mc_record_free(record);
    }
    g_free(records);
}

static void *work(void *data)
{
    worker *w = data;
    /* The queue itself is the signal to stop. */
    for (void *next; (next = g_async_queue_pop(w->queue)) != w->queue;)
        work_on(w, next);
    return NULL;
}

static void hand_over(survey *s)
{
    batch *full = g_steal_pointer(&s->open);
    if (!full)
        return;
    if (g_async_queue_length(s->queue) >= (gint)(s->worker_count - 1) * BACKLOG_PER_WORKER)
        work_on(&s->workers[0], full);
    else
        g_async_queue_push(s->queue, full);
}

static uint32_t place_of(survey *s, const mc_record *record)
{
    GArray *places = s->run->places;
    if (g_hash_table_size(s->containers) > 0 &&
        mc_str_equal(g_array_index(places, mc_place, s->place).container, record->container))
        return s->place;

    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(s->containers, &record->container));
    if (!known) {
        mc_place place = {.store = record->store,
                          .container = mc_arena_copy(s->run->arena, record->container)};
        g_array_append_val(places, place);
        known = places->len;
        g_hash_table_insert(s->containers, mc_str_key(record->container), GUINT_TO_POINTER(known));
    }
    return s->place = known - 1;
}

static bool may_repeat(const mc_store *store)
{
    return store->role == MC_ROLE_BACKUP || store->role == MC_ROLE_REPLICA;
}

/* Only another store can hold the original: rows that are alike within one all count. */
static bool is_repeat(survey *s, const mc_record *record)
{
    const mc_str parts[] = {record->key, record->text, record->tenant, record->owner};
    uint64_t hash = record->state;

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        hash = mc_hash_chain(hash, mc_hash(parts[i]));
    uint64_t first = mc_intmap_get(s->seen, hash);
    if (!first)
        mc_intmap_set(s->seen, hash, s->store_number);
    return first && first != s->store_number && may_repeat(record->store);
}

static void keep_message(survey *s, const mc_record *record)
{
    s->message_bytes += sizeof(mc_event) + record->text.len + record->other_text.len;
    s->keeps_messages = s->message_bytes <= (size_t)MESSAGES_MIB << 20;
    s->run->events->cut_short = !s->keeps_messages;
    mc_events_add_message(s->run->events, record);
}

static bool take_record(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    survey *s = data;
    mc_run *run = s->run;
    bool live = record->state == MC_STATE_LIVE;

    if (mc_record_is_event(record)) {
        mc_events_add(run->events, record);
        return true;
    }
    if (s->seen && is_repeat(s, record)) {
        run->audit->repeats += live;
        return true;
    }
    if (mc_record_end(record) >= run->options.now)
        run->audit->next_expiry = MIN(run->audit->next_expiry, mc_record_end(record));
    run->audit->records += live;
    record->store->has_holders |= live && (record->tenant.len || record->owner.len);
    run->matching += live && run->options.filter && mc_filter_matches(run->options.filter, record);
    run->audit->coverage.read += record->text.len || record->other_text.len;
    run->audit->coverage.textless += live && !record->text.len && !record->other_text.len;
    if (s->keeps_messages && mc_record_is_message(record))
        keep_message(s, record);
    if (run->size % MC_SUMMARIES_PER_PAGE == 0)
        g_ptr_array_add(run->pages, g_new0(mc_record_summary, MC_SUMMARIES_PER_PAGE));
    if (!s->open) {
        s->open = g_new(batch, 1);
        s->open->first = run->size;
        s->open->count = 0;
        s->open->bytes = 0;
    }
    batch *open = s->open;
    mc_record_summary *summary = mc_run_summary_at(run, run->size++);
    summary->place = place_of(s, record);
    open->summaries[open->count] = summary;
    open->records[open->count++] = mc_record_copy(record);
    open->bytes += record->text.len + record->other_text.len;
    if (open->count == BATCH_RECORDS || open->bytes >= BATCH_BYTES)
        hand_over(s);
    return true;
}

static void start_worker(survey *s, worker *w)
{
    guint rules = s->run->rules->len;

    w->run = s->run;
    w->queue = s->queue;
    w->arena = mc_arena_new();
    w->frequency = w == s->workers ? s->run->frequency : g_new0(uint32_t, MC_FREQUENCY_SLOTS);
    w->flags = g_array_new(FALSE, FALSE, sizeof(mc_raised_flag));
    w->notes = g_new(GArray *, rules);
    for (guint i = 0; i < rules; i++)
        w->notes[i] = g_array_new(FALSE, FALSE, sizeof(mc_note));
    if (w != s->workers)
        w->thread = g_thread_new("audit", work, w);
}

static void collect_worker(mc_run *run, worker *w)
{
    if (w->thread) {
        g_thread_join(w->thread);
        for (size_t i = 0; i < MC_FREQUENCY_SLOTS; i++)
            run->frequency[i] += w->frequency[i];
        g_free(w->frequency);
    }
    for (guint i = 0; i < run->rules->len; i++) {
        g_array_append_vals(g_array_index(run->rules, mc_active_rule, i).notes, w->notes[i]->data,
                            w->notes[i]->len);
        g_array_unref(w->notes[i]);
    }
    for (guint i = 0; i < w->flags->len; i++) {
        const mc_raised_flag *flag = &g_array_index(w->flags, mc_raised_flag, i);
        if (!mc_run_record(run, flag->ordinal))
            mc_run_adopt(run, flag->ordinal, (mc_record *)flag->record);
    }
    g_array_append_vals(run->flags, w->flags->data, w->flags->len);
    g_array_unref(w->flags);
    g_free(w->notes);
    mc_arena_free(w->arena);
    mc_wording_clear(&w->wording);
    mc_text_clear(&w->text);
}

/* Originals go first, so that it is the copy in a backup that is passed over. */
static bool read_stores(survey *s, GError **error)
{
    mc_feed *feed = s->run->feed;

    for (int copies = 0; copies < 2; copies++) {
        for (guint i = 0; i < feed->stores->len; i++) {
            mc_store *store = feed->stores->pdata[i];
            if (may_repeat(store) != copies)
                continue;
            g_hash_table_remove_all(s->containers);
            s->store_number = i + 1;
            if (!feed->play_store(feed, store, s->run->want, take_record, s, error))
                return false;
            s->run->audit->coverage.textless += store->textless;
            s->run->audit->coverage.opaque += store->opaque;
        }
    }
    return true;
}

bool mc_run_first_pass(mc_run *run, GError **error)
{
    g_autoptr(GAsyncQueue) queue = g_async_queue_new();
    g_autoptr(GHashTable) containers = mc_str_table_new(NULL);
    g_auto(mc_intmap) seen = {0};
    g_autofree survey *s = g_new0(survey, 1);

    for (guint i = 0; i < run->feed->stores->len; i++)
        if (may_repeat(run->feed->stores->pdata[i]))
            s->seen = &seen;
    for (guint i = 0; i < run->rules->len; i++)
        s->keeps_messages |= g_array_index(run->rules, mc_active_rule, i).rule->messages;
    s->run = run;
    s->queue = queue;
    s->containers = containers;
    s->worker_count = MIN(g_get_num_processors(), MAX_WORKERS);
    for (guint i = 0; i < s->worker_count; i++)
        start_worker(s, &s->workers[i]);

    bool read = read_stores(s, error);

    hand_over(s);
    for (guint i = 1; i < s->worker_count; i++)
        g_async_queue_push(queue, queue);
    for (guint i = 0; i < s->worker_count; i++)
        collect_worker(run, &s->workers[i]);
    for (guint i = 0; i < run->places->len; i++) {
        mc_place *place = &g_array_index(run->places, mc_place, i);
        place->has_tenant = mc_store_has_field(place->store, place->container, MC_FIELD_TENANT);
        place->has_owner = mc_store_has_field(place->store, place->container, MC_FIELD_OWNER);
    }
    return read;
}
