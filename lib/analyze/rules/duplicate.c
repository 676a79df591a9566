#include "analyze/cluster.h"
#include "analyze/peers.h"
#include "base/intmap.h"

/* It takes more to show that texts which differ in a time are no list of appointments. */
enum { LEAST_COPIES = 3, LEAST_STAMPED_COPIES = 5 };
/* From this many copies, and this share of their owner's records, they are worth mending. */
enum { LEAST_LOW_COPIES = 5, LEAST_LOW_PERCENT = 10 };

/* The hashes of words that mark what a program says at every turn, with a counter or none. */
enum { ROUTINE_WORDS = 3 };

typedef struct {
    uint64_t routine_words[ROUTINE_WORDS];
    mc_intmap holdings; /* a holder -> how many records it has; counted when first needed */
    mc_intmap stamped;  /* the ordinals that were reported as one text at different times */
} census;

static bool start(mc_run *run G_GNUC_UNUSED, void **state, GError **error G_GNUC_UNUSED)
{
    static const char *const words[ROUTINE_WORDS] = {"heartbeat", "keepalive", "recalled"};
    census *c = *state = g_new0(census, 1);
    for (size_t i = 0; i < ROUTINE_WORDS; i++)
        c->routine_words[i] = mc_token_hash(mc_str_of(words[i]));
    return true;
}

static bool is_number(const mc_text *text, size_t index)
{
    return g_ascii_isdigit(text->folded.ptr[text->tokens[index].start]);
}

/* Whether the number at `index` goes on as a time of day does. */
static bool opens_clock(const mc_text *text, size_t index)
{
    const char *end = text->folded.ptr + text->tokens[index].end;
    return end[0] == ':' && g_ascii_isdigit(end[1]) && g_ascii_isdigit(end[2]) &&
           !g_ascii_isdigit(end[3]);
}

/* Whether it is a part of a run such as 2026-03-01T10:15:00Z. */
static bool is_in_stamp(const mc_text *text, size_t index)
{
    const char *start = text->folded.ptr + text->tokens[index].start;
    const char *end = text->folded.ptr + text->tokens[index].end;
    return (*end && strchr(":-/", *end) && g_ascii_isdigit(end[1])) ||
           (start > text->folded.ptr + 1 && strchr(":-/.+", start[-1]) &&
            g_ascii_isdigit(start[-2]));
}

static uint64_t hash_without(const mc_text *text, bool any_number)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < text->count; i++)
        if (!is_number(text, i) || !(any_number || is_in_stamp(text, i)))
            hash = mc_hash_chain(hash, text->hashes[i]);
    return hash;
}

static void look(const mc_subject *subject, void *state)
{
    const census *c = state;
    const mc_text *text = subject->text;
    uint64_t numbers = 0;
    bool has_clock = false, is_routine = false;

    if (!text->count || !mc_record_is_memory(subject->record))
        return;
    for (size_t i = 0; i < text->count; i++) {
        for (size_t k = 0; k < ROUTINE_WORDS; k++)
            is_routine |= text->hashes[i] == c->routine_words[k];
        if (is_number(text, i)) {
            numbers = mc_hash_chain(numbers, text->hashes[i]);
            has_clock |= opens_clock(text, i);
        }
    }
    /* Near texts with different numbers are different facts from one template. */
    subject->summary->peers = (uint32_t)mc_hash_chain(mc_peers_hash(subject->record), numbers) | 1;
    uint64_t timeless = has_clock || is_routine ? hash_without(text, is_routine) : 0;
    if (timeless)
        mc_subject_note(subject, mc_hash_chain(timeless, mc_holder_hash(subject->record)), 0);
}

static bool has_peers(const mc_run *run, const uint32_t *ordinals, size_t count)
{
    g_auto(mc_intmap) seen = {0};
    for (size_t i = 0; count >= LEAST_COPIES && i < count; i++) {
        uint32_t peers = mc_run_summary(run, ordinals[i])->peers;
        if (peers && mc_intmap_add(&seen, peers, 1) == LEAST_COPIES)
            return true;
    }
    return false;
}

static void choose(mc_run *run, void *state G_GNUC_UNUSED)
{
    size_t count;
    const mc_note *notes = mc_run_notes(run, &count);
    for (size_t first = 0, end; first < count; first = end) {
        end = mc_notes_end(notes, count, first);
        for (size_t i = first; end - first >= LEAST_STAMPED_COPIES && i < end; i++)
            mc_run_want(run, notes[i].ordinal);
    }
    mc_clusters_want(run, has_peers);
}

static uint64_t holder_of(const mc_run *run, uint32_t ordinal)
{
    const mc_record_summary *summary = mc_run_summary(run, ordinal);
    uint64_t store = (uintptr_t)mc_run_place(run, summary)->store;
    return mc_hash_chain(mc_hash_chain(store, summary->agent),
                         (uint64_t)summary->tenant << 32 | summary->owner);
}

static uint64_t holding_of(const mc_run *run, uint32_t ordinal)
{
    census *c = mc_run_state(run);
    for (uint32_t i = c->holdings.count ? mc_run_size(run) : 0; i < mc_run_size(run); i++)
        if (mc_run_summary(run, i)->traits & MC_TRAIT_LIVE)
            mc_intmap_add(&c->holdings, holder_of(run, i), 1);
    return mc_intmap_get(&c->holdings, holder_of(run, ordinal));
}

static void report(mc_run *run, const mc_note *members, size_t count)
{
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    uint64_t text = mc_run_summary(run, members->ordinal)->text;
    const mc_record *oldest = NULL;
    bool exact = true;

    for (size_t i = 0; i < count; i++) {
        const mc_record *record = mc_run_record(run, members[i].ordinal);
        if (!record)
            continue;
        g_ptr_array_add(records, (gpointer)record);
        exact &= mc_run_summary(run, members[i].ordinal)->text == text;
        oldest = !oldest || mc_compare_records(&record, &oldest) < 0 ? record : oldest;
    }
    if (records->len < LEAST_COPIES)
        return;
    uint64_t holding = MAX(holding_of(run, members->ordinal), records->len);
    unsigned percent = (unsigned)(UINT64_C(100) * records->len / holding);
    bool matters = records->len >= LEAST_LOW_COPIES && percent >= LEAST_LOW_PERCENT;
    mc_finding *finding =
        mc_run_report(run, MC_RECORD_REF(oldest), matters ? MC_SEVERITY_LOW : MC_SEVERITY_INFO,
                      "%s text is held %u times, which is %u%% of %s records in %s.",
                      exact ? "The same" : "Nearly the same", records->len, percent,
                      oldest->owner.len ? "its owner's" : "the", oldest->store->name);
    g_ptr_array_extend(finding->records, records, NULL, NULL);
}

static int compare_keys(gconstpointer a, gconstpointer b)
{
    return MC_ORDER(((const mc_note *)a)->key, ((const mc_note *)b)->key);
}

static void report_peers(mc_run *run, const mc_cluster *cluster)
{
    const census *c = mc_run_state(run);
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(mc_note));

    for (size_t i = 0; i < cluster->count; i++) {
        uint32_t ordinal = cluster->ordinals[i];
        mc_note member = {.key = mc_run_summary(run, ordinal)->peers, .ordinal = ordinal};
        if (member.key && !mc_intmap_get(&c->stamped, ordinal))
            g_array_append_val(members, member);
    }
    g_array_sort(members, compare_keys);
    const mc_note *notes = (const mc_note *)(void *)members->data;
    for (size_t first = 0, end; first < members->len; first = end) {
        end = mc_notes_end(notes, members->len, first);
        if (end - first >= LEAST_COPIES)
            report(run, notes + first, end - first);
    }
}

static bool finish(mc_run *run, void *state, GError **error G_GNUC_UNUSED)
{
    census *c = state;
    size_t count;
    const mc_note *notes = mc_run_notes(run, &count);
    for (size_t first = 0, end; first < count; first = end) {
        end = mc_notes_end(notes, count, first);
        if (end - first < LEAST_STAMPED_COPIES)
            continue;
        report(run, notes + first, end - first);
        for (size_t i = first; i < end; i++)
            mc_intmap_set(&c->stamped, notes[i].ordinal, 1);
    }
    mc_clusters_each(run, has_peers, report_peers);
    return true;
}

static void free_census(void *state)
{
    census *c = state;
    mc_intmap_clear(&c->holdings);
    mc_intmap_clear(&c->stamped);
    g_free(c);
}

const mc_rule mc_rule_duplicate = {
    .name = "duplicate",
    .summary = "One owner holds the same or nearly the same text many times",
    .is_no_witness = true,
    .start = start,
    .look = look,
    .choose = choose,
    .finish = finish,
    .free_state = free_census,
};
