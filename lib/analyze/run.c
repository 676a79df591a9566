#include "analyze/run.h"

uint32_t mc_name_hash(mc_str name)
{
    name = mc_str_trim(name);
    return name.len ? (uint32_t)mc_hash(name) | 1 : 0;
}

static uint64_t identity_of(const mc_store *store, mc_str container, mc_str key)
{
    return mc_hash_chain(mc_hash_chain((uintptr_t)store, mc_hash(container)), mc_hash(key));
}

uint64_t mc_quick_identity(const mc_record *record)
{
    return identity_of(record->store, record->container, record->key);
}

const mc_audit_options *mc_run_options(const mc_run *run)
{
    return &run->options;
}

void *mc_run_state(const mc_run *run)
{
    return run->current->state;
}

const GPtrArray *mc_run_stores(const mc_run *run)
{
    return run->feed->stores;
}

const mc_list *mc_run_list(const mc_run *run)
{
    return run->list;
}

const mc_list_matcher *mc_run_matcher(const mc_run *run)
{
    return run->matcher;
}

const mc_events *mc_run_events(const mc_run *run)
{
    return run->events;
}

uint32_t mc_run_size(const mc_run *run)
{
    return run->size;
}

const mc_record_summary *mc_run_summary(const mc_run *run, uint32_t ordinal)
{
    return mc_run_summary_at(run, ordinal);
}

const mc_place *mc_run_place(const mc_run *run, const mc_record_summary *summary)
{
    return &g_array_index(run->places, mc_place, summary->place);
}

uint32_t mc_run_frequency(const mc_run *run, uint64_t hash)
{
    return run->frequency[hash % MC_FREQUENCY_SLOTS];
}

static int compare_notes(const void *a, const void *b)
{
    const mc_note *x = a, *y = b;
    if (x->key != y->key)
        return x->key < y->key ? -1 : 1;
    if (x->ordinal != y->ordinal)
        return x->ordinal < y->ordinal ? -1 : 1;
    return (x->value > y->value) - (x->value < y->value);
}

static void sort_bucket(mc_note *notes, size_t count)
{
    if (count > 16) {
        qsort(notes, count, sizeof *notes, compare_notes);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        mc_note note = notes[i];
        size_t at = i;
        for (; at > 0 && compare_notes(&notes[at - 1], &note) > 0; at--)
            notes[at] = notes[at - 1];
        notes[at] = note;
    }
}

/* Keys are hashes, so their top bits deal the notes into buckets of a few each. */
void mc_notes_sort(GArray *notes)
{
    if (notes->len < 2)
        return;
    unsigned bits = MAX(g_bit_storage(notes->len), 3) - 2, shift = 64 - bits;
    size_t buckets = (size_t)1 << bits;
    mc_note *sorted = (mc_note *)(void *)notes->data;
    g_autofree mc_note *given = g_memdup2(sorted, notes->len * sizeof *sorted);
    g_autofree uint32_t *ends = g_new0(uint32_t, buckets + 1);

    for (guint i = 0; i < notes->len; i++)
        ends[(given[i].key >> shift) + 1]++;
    for (size_t i = 0; i < buckets; i++)
        ends[i + 1] += ends[i];
    for (guint i = 0; i < notes->len; i++)
        sorted[ends[given[i].key >> shift]++] = given[i];
    for (size_t i = 0, start = 0; i < buckets; start = ends[i++])
        sort_bucket(sorted + start, ends[i] - start);
}

const mc_note *mc_run_notes(const mc_run *run, size_t *count)
{
    *count = run->current->notes->len;
    return (const mc_note *)(void *)run->current->notes->data;
}

size_t mc_notes_end(const mc_note *notes, size_t count, size_t first)
{
    size_t end = first + 1;
    while (end < count && notes[end].key == notes[first].key)
        end++;
    return end;
}

void mc_run_want(mc_run *run, uint32_t ordinal)
{
    mc_run_summary_at(run, ordinal)->traits |= MC_TRAIT_WANTED;
}

const mc_record *mc_run_record(const mc_run *run, uint32_t ordinal)
{
    return g_hash_table_lookup(run->records, GUINT_TO_POINTER(ordinal));
}

void mc_run_adopt(mc_run *run, uint32_t ordinal, mc_record *record)
{
    g_ptr_array_add(run->audit->owned, record);
    g_hash_table_insert(run->records, GUINT_TO_POINTER(ordinal), record);
}

const mc_record *mc_run_keep(mc_run *run, const mc_record *record)
{
    mc_record *copy = mc_record_copy(record);
    g_ptr_array_add(run->audit->owned, copy);
    return copy;
}

typedef struct {
    mc_run *run;
    mc_store *store;
    mc_intmap wanted; /* identity -> ordinal + 1 */
    size_t fetched;
} fetcher;

static bool fetch_record(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    fetcher *f = data;
    uint64_t found = mc_intmap_get(&f->wanted, mc_quick_identity(record));

    if (found && !mc_run_record(f->run, (uint32_t)found - 1)) {
        mc_run_adopt(f->run, (uint32_t)found - 1, mc_record_copy(record));
        f->fetched++;
    }
    return true;
}

static bool is_wanted(mc_str container, mc_str key, void *data)
{
    const fetcher *f = data;
    return mc_intmap_get(&f->wanted, identity_of(f->store, container, key));
}

static bool fetch_from_store(fetcher *f, GError **error)
{
    mc_feed *feed = f->run->feed;
    if (!mc_store_skim(f->store, is_wanted, fetch_record, f, error) ||
        (f->fetched < f->wanted.count &&
         !feed->play_store(feed, f->store, MC_WANT_LIVE, fetch_record, f, error)))
        return false;
    if (f->fetched < f->wanted.count)
        mc_store_warn(f->store, "%zu records left it during the audit",
                      f->wanted.count - f->fetched);
    return true;
}

bool mc_run_fetch(mc_run *run, GError **error)
{
    /* The ordinals of one store lie together. */
    for (uint32_t ordinal = 0; ordinal < run->size;) {
        const mc_store *store = mc_run_place(run, mc_run_summary_at(run, ordinal))->store;
        fetcher f = {.run = run, .store = (mc_store *)store};

        for (; ordinal < run->size; ordinal++) {
            const mc_record_summary *summary = mc_run_summary_at(run, ordinal);
            if (mc_run_place(run, summary)->store != store)
                break;
            if ((summary->traits & MC_TRAIT_WANTED) && !mc_run_record(run, ordinal))
                mc_intmap_set(&f.wanted, summary->identity, (uint64_t)ordinal + 1);
        }
        bool read = f.wanted.count == 0 || fetch_from_store(&f, error);
        mc_intmap_clear(&f.wanted);
        if (!read)
            return false;
    }
    return true;
}

mc_finding *mc_run_report(mc_run *run, const char *subject, mc_severity severity, const char *why,
                          ...)
{
    mc_finding *finding = mc_finding_new(run->current->rule->name, mc_str_of(subject));
    mc_finding *earlier = g_hash_table_lookup(run->findings, finding->id);

    if (earlier) {
        mc_finding_free(finding);
        finding = earlier;
        if (severity <= finding->severity)
            return finding;
        g_free(finding->why);
    } else {
        g_hash_table_insert(run->findings, finding->id, finding);
        g_ptr_array_add(run->audit->findings, finding);
    }
    va_list args;
    va_start(args, why);
    finding->why = g_strdup_vprintf(why, args);
    va_end(args);
    finding->severity = severity;
    return finding;
}

void mc_finding_add(mc_finding *finding, const mc_record *record)
{
    g_ptr_array_add(finding->records, (gpointer)record);
}

void mc_run_gap(mc_run *run, const mc_store *store, const char *why)
{
    mc_gap gap = {run->current->rule->name, store, g_strdup(why)};
    g_array_append_val(run->audit->gaps, gap);
}

void mc_run_incomplete(mc_run *run, const char *why)
{
    mc_run_gap(run, NULL, why);
    run->audit->complete = false;
}

void mc_run_also_read(mc_run *run, mc_want want)
{
    run->want |= want;
}
