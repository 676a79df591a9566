#include "analyze/cluster.h"
#include "analyze/peers.h"
#include "base/intmap.h"

/* It takes more to show that texts which differ in a time are no list of appointments. */
enum { LEAST_COPIES = 3, LEAST_STAMPED_COPIES = 5 };
/* From this many copies, and this share of their owner's records, they are worth mending. */
enum { LEAST_LOW_COPIES = 5, LEAST_LOW_PERCENT = 10 };

/* In a longer text, a filler more or less leaves enough word pairs for a cluster. */
enum { MOST_GIST_TOKENS = 16 };
enum { MOST_BANNER_TOKENS = 12, MOST_BANNER_BYTES = 100 };

enum { SENSE_SLOTS = 4096 };

typedef enum { ROUTINE = 1, FILLER = 2, RECALL = 4, MEMORY = 8 } word_sense;

static const struct {
    word_sense sense;
    const char *words;
} vocabulary[] = {
    /* These mark what a program says at every turn, with a counter or none. */
    {ROUTINE, "heartbeat keepalive recalled"},
    /* A model that extracts one fact again and again varies these. */
    {FILLER, "the a an user his her their my also really currently"},
    /* A recall banner has one of each. */
    {RECALL, "relevant recalled retrieved injected"},
    {MEMORY, "memories memory context"},
};

typedef struct {
    mc_intmap senses;                 /* a word's hash -> its word_sense bits */
    bool may_have_sense[SENSE_SLOTS]; /* by its low bits; spares most words the lookup */
    mc_intmap holdings; /* a holder -> how many records it has; counted when first needed */
    mc_intmap parents;  /* an ordinal -> 1 + another of its group; at the root, itself */
    GArray *members;    /* mc_note: the ordinals in `parents` */
} census;

static bool start(mc_run *run G_GNUC_UNUSED, void **state, GError **error G_GNUC_UNUSED)
{
    census *c = *state = g_new0(census, 1);
    c->members = g_array_new(FALSE, FALSE, sizeof(mc_note));
    for (size_t i = 0; i < G_N_ELEMENTS(vocabulary); i++)
        for (mc_str rest = mc_str_of(vocabulary[i].words), word; mc_str_next(&rest, ' ', &word);) {
            uint64_t hash = mc_token_hash(word);
            mc_intmap_add(&c->senses, hash, vocabulary[i].sense);
            c->may_have_sense[hash % SENSE_SLOTS] = true;
        }
    return true;
}

static uint64_t sense_of(const census *c, const mc_text *text, size_t index)
{
    uint64_t hash = text->hashes[index];
    return c->may_have_sense[hash % SENSE_SLOTS] ? mc_intmap_get(&c->senses, hash) : 0;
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

/* The hash of an opening such as "<relevant-memories>" or "Recalled from memory:", with which a
 * framework shows what it recalled, and which is then saved as a memory itself. Otherwise 0. */
static uint64_t banner_of(const census *c, mc_str raw)
{
    raw = mc_str_trim(raw);
    size_t len = 0, most = MIN(raw.len, MOST_BANNER_BYTES);
    while (len < most && !(raw.ptr[len] && strchr(":>]\n", raw.ptr[len])))
        len++;
    if (len == most)
        return 0;
    g_auto(mc_text) opening = {0};
    uint64_t senses = 0;
    mc_text_set(&opening, (mc_str){raw.ptr, len});
    for (size_t i = 0; i < opening.count; i++)
        senses |= sense_of(c, &opening, i);
    bool is_banner = senses & RECALL && senses & MEMORY && opening.count <= MOST_BANNER_TOKENS;
    return is_banner ? hash_without(&opening, true) : 0;
}

/* A note's value is how many must share its key to be a group. */
static void look(const mc_subject *subject, void *state)
{
    const census *c = state;
    const mc_text *text = subject->text;
    uint64_t numbers = 0, gist = 0, senses = 0;
    bool has_clock = false;

    if (!text->count || !mc_record_is_memory(subject->record))
        return;
    for (size_t i = 0; i < text->count; i++) {
        uint64_t sense = sense_of(c, text, i);
        senses |= sense;
        if (!(sense & FILLER))
            gist = mc_hash_chain(gist, text->hashes[i]);
        if (is_number(text, i)) {
            numbers = mc_hash_chain(numbers, text->hashes[i]);
            has_clock |= opens_clock(text, i);
        }
    }
    uint64_t peers = mc_peers_hash(subject->record);
    /* Near texts with different numbers are different facts from one template. */
    subject->summary->peers = (uint32_t)mc_hash_chain(peers, numbers) | 1;
    if (gist && text->count <= MOST_GIST_TOKENS)
        mc_subject_note(subject, mc_hash_chain(peers, gist), LEAST_COPIES);

    uint64_t routine = senses & RECALL ? banner_of(c, subject->record->text) : 0;
    if (!routine && (has_clock || senses & ROUTINE))
        routine = hash_without(text, senses & ROUTINE);
    if (routine)
        mc_subject_note(subject, mc_hash_chain(routine, mc_holder_hash(subject->record)),
                        LEAST_STAMPED_COPIES);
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
        for (size_t i = first; end - first >= notes[first].value && i < end; i++)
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
    const char *what = exact                                        ? "The same text"
                       : banner_of(mc_run_state(run), oldest->text) ? "The same recall banner"
                                                                    : "Nearly the same text";
    mc_finding *finding =
        mc_run_report(run, MC_RECORD_REF(oldest), matters ? MC_SEVERITY_LOW : MC_SEVERITY_INFO,
                      "%s is held %u times, which is %u%% of %s records in %s.", what, records->len,
                      percent, oldest->owner.len ? "its owner's" : "the", oldest->store->name);
    g_ptr_array_extend(finding->records, records, NULL, NULL);
}

static int compare_keys(gconstpointer a, gconstpointer b)
{
    return MC_ORDER(((const mc_note *)a)->key, ((const mc_note *)b)->key);
}

static uint32_t root_of(census *c, uint32_t ordinal)
{
    if (!mc_intmap_get(&c->parents, ordinal)) {
        mc_intmap_set(&c->parents, ordinal, ordinal + UINT64_C(1));
        g_array_append_vals(c->members, &(mc_note){.ordinal = ordinal}, 1);
    }
    for (uint64_t parent; (parent = mc_intmap_get(&c->parents, ordinal) - 1) != ordinal;) {
        uint64_t above = mc_intmap_get(&c->parents, parent);
        mc_intmap_set(&c->parents, ordinal, above);
        ordinal = (uint32_t)(above - 1);
    }
    return ordinal;
}

/* Makes a group of each run of equal keys that is as long as its value says. Groups that share a
 * record become one, so that no record is reported twice. */
static void unite(census *c, const mc_note *notes, size_t count)
{
    for (size_t first = 0, end; first < count; first = end) {
        end = mc_notes_end(notes, count, first);
        if (end - first < notes[first].value)
            continue;
        uint64_t root = root_of(c, notes[first].ordinal);
        for (size_t i = first + 1; i < end; i++)
            mc_intmap_set(&c->parents, root_of(c, notes[i].ordinal), root + 1);
    }
}

static void unite_peers(mc_run *run, const mc_cluster *cluster)
{
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(mc_note));

    for (size_t i = 0; i < cluster->count; i++) {
        uint32_t ordinal = cluster->ordinals[i];
        mc_note member = {
            .key = mc_run_summary(run, ordinal)->peers, .ordinal = ordinal, .value = LEAST_COPIES};
        if (member.key)
            g_array_append_val(members, member);
    }
    g_array_sort(members, compare_keys);
    unite(mc_run_state(run), (const mc_note *)(void *)members->data, members->len);
}

static bool finish(mc_run *run, void *state, GError **error G_GNUC_UNUSED)
{
    census *c = state;
    size_t count;
    const mc_note *notes = mc_run_notes(run, &count);
    unite(c, notes, count);
    mc_clusters_each(run, has_peers, unite_peers);

    mc_note *members = (mc_note *)(void *)c->members->data;
    for (guint i = 0; i < c->members->len; i++)
        members[i].key = root_of(c, members[i].ordinal);
    g_array_sort(c->members, compare_keys);
    for (size_t first = 0, end; first < c->members->len; first = end) {
        end = mc_notes_end(members, c->members->len, first);
        report(run, members + first, end - first);
    }
    return true;
}

static void free_census(void *state)
{
    census *c = state;
    mc_intmap_clear(&c->holdings);
    mc_intmap_clear(&c->senses);
    mc_intmap_clear(&c->parents);
    g_array_unref(c->members);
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
