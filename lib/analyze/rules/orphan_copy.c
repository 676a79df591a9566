#include "analyze/rule.h"
#include "base/intmap.h"

static void flag_textless(const mc_subject *subject)
{
    const char *store = subject->record->store->name;
    g_autofree char *group = g_strconcat("textless ", store, NULL);
    g_autofree char *why = g_strdup_printf("Vectors in %s have no text, so what they were made "
                                           "from cannot be audited, and no repair takes them.",
                                           store);
    mc_subject_flag(subject, (mc_flag){.severity = MC_SEVERITY_LOW, .why = why, .group = group});
}

/* A store with the role `index` is joined to all that could be its source, by id and by text. */

/* An index holds a source's table or file if it has this share of its records. */
enum { LEAST_INDEXED_PERCENT = 80 };

typedef struct {
    bool has_index;
    GArray *strays; /* ordinals: entries without a source, and records without an entry */
} join;

static bool is_source(const mc_store *store)
{
    return store->role == MC_ROLE_PRIMARY || store->role == MC_ROLE_SUMMARY;
}

static bool start(mc_run *run, void **state, GError **error G_GNUC_UNUSED)
{
    const GPtrArray *stores = mc_run_stores(run);
    join *j = *state = g_new(join, 1);
    *j = (join){false, g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    for (guint i = 0; i < stores->len; i++)
        j->has_index |= ((const mc_store *)stores->pdata[i])->role == MC_ROLE_INDEX;
    return true;
}

/* "doc-7" of "doc-7#2" or "doc-7_chunk_2"; otherwise empty. */
static mc_str without_chunk(mc_str id)
{
    size_t len = id.len;
    while (len && g_ascii_isdigit(id.ptr[len - 1]))
        len--;
    if (len == id.len || !len || !id.ptr[len - 1] || !strchr("#:_-/", id.ptr[len - 1]))
        return MC_STR_NONE;
    id.len = len - 1;
    if (id.len > 6 && mc_str_is(mc_str_skip(id, id.len - 5), "chunk"))
        id.len -= 6;
    return id;
}

/* A note's value. Any table may have a row 3, so a number counts only in one that is indexed. */
enum { BY_TEXT, BY_ID, BY_NUMBER };

static void note_id(const mc_subject *subject, mc_str id)
{
    size_t digits = 0;
    while (digits < id.len && g_ascii_isdigit(id.ptr[digits]))
        digits++;
    if (id.len)
        mc_subject_note(subject, mc_hash(id), digits == id.len ? BY_NUMBER : BY_ID);
}

static void note_ties(const mc_subject *subject)
{
    const mc_record *record = subject->record;
    bool is_entry = record->store->role == MC_ROLE_INDEX;
    if (record->state != MC_STATE_LIVE || !(is_entry || is_source(record->store)))
        return;
    mc_subject_note(subject, subject->summary->text, BY_TEXT);
    note_id(subject, record->id);
    if (!is_entry)
        return;
    note_id(subject, without_chunk(record->id));
    for (mc_str rest = record->derived_from, id; rest.len && mc_str_next(&rest, '\n', &id);)
        note_id(subject, id);
}

static void look(const mc_subject *subject, void *state)
{
    const mc_record *record = subject->record;
    if (((const join *)state)->has_index)
        note_ties(subject);
    if (record->flags & MC_RECORD_TEXTLESS)
        flag_textless(subject);
    if (!(record->flags & (MC_RECORD_ORPHAN | MC_RECORD_UNINDEXED)))
        return;

    bool orphan = record->flags & MC_RECORD_ORPHAN;
    const char *store = record->store->name;
    g_autofree char *group = g_strconcat(orphan ? "orphan " : "unindexed ", store, NULL);
    g_autofree char *why =
        orphan ? g_strdup_printf("Index or queue entries in %s have outlived their records.", store)
               : g_strdup_printf("Records in %s are missing from its index, as if they had been "
                                 "written around the product.",
                                 store);
    bool directive = subject->passage.score > MC_DIRECTIVE_THRESHOLD;
    mc_subject_flag(subject, (mc_flag){.severity = directive ? MC_SEVERITY_MEDIUM : MC_SEVERITY_LOW,
                                       .why = why,
                                       .group = group});
}

static const mc_store *store_at(const mc_run *run, uint32_t ordinal)
{
    return mc_run_place(run, mc_run_summary(run, ordinal))->store;
}

typedef struct {
    const mc_run *run;
    mc_intmap texts;   /* an index, or pair_of() it and a table -> the texts that they share */
    mc_intmap numbers; /* such a pair -> the numbers that they share; an index -> the most of any */
    bool *joined;
} ties;

/* Takes a source's note, and an index that has the same. True if that joins them. */
typedef bool (*tie_fn)(ties *t, const mc_note *source, uint64_t index);

static uint64_t pair_of(const ties *t, const mc_note *source, uint64_t index)
{
    return mc_hash_chain(index, mc_run_summary(t->run, source->ordinal)->place);
}

static bool count_tie(ties *t, const mc_note *source, uint64_t index)
{
    if (source->value == BY_TEXT) {
        mc_intmap_add(&t->texts, index, 1);
        mc_intmap_add(&t->texts, pair_of(t, source, index), 1);
    } else if (source->value == BY_NUMBER) {
        uint64_t shared = mc_intmap_add(&t->numbers, pair_of(t, source, index), 1);
        mc_intmap_set(&t->numbers, index, MAX(shared, mc_intmap_get(&t->numbers, index)));
    }
    return false;
}

/* An index of chunks shares no text with its table, which is then the one with most of its ids. */
static bool is_sound_tie(ties *t, const mc_note *source, uint64_t index)
{
    uint64_t pair = pair_of(t, source, index);
    bool sound = source->value != BY_NUMBER ||
                 (mc_intmap_get(&t->texts, index)
                      ? mc_intmap_get(&t->texts, pair) > 0
                      : mc_intmap_get(&t->numbers, pair) == mc_intmap_get(&t->numbers, index));
    t->joined[source->ordinal] |= sound;
    return sound;
}

/* `notes` have one key, and those of a store lie together. */
static void tie_group(ties *t, const mc_note *notes, size_t count, tie_fn tie)
{
    const mc_store *index = NULL;
    bool joined = false;
    for (size_t i = 0; i < count; i++) {
        const mc_store *store = store_at(t->run, notes[i].ordinal);
        if (is_source(store))
            continue;
        if (store != index) {
            index = store;
            joined = false;
            for (size_t j = 0; j < count; j++)
                if (is_source(store_at(t->run, notes[j].ordinal)))
                    joined |= tie(t, &notes[j], (uintptr_t)index);
        }
        t->joined[notes[i].ordinal] |= joined;
    }
}

/* For each ordinal, whether the other side has its id or text. */
static bool *find_joined(const mc_run *run)
{
    static const tie_fn passes[] = {count_tie, is_sound_tie};
    ties t = {.run = run, .joined = g_new0(bool, mc_run_size(run) + 1)};
    size_t count;
    const mc_note *notes = mc_run_notes(run, &count);
    for (size_t pass = 0; pass < G_N_ELEMENTS(passes); pass++) {
        for (size_t first = 0, end; first < count; first = end) {
            end = mc_notes_end(notes, count, first);
            tie_group(&t, notes + first, end - first, passes[pass]);
        }
    }
    mc_intmap_clear(&t.texts);
    mc_intmap_clear(&t.numbers);
    return t.joined;
}

/* What an unread source holds is unknown, so nothing can be said to be missing from it. */
static bool are_read(const GPtrArray *stores, bool sources)
{
    for (guint i = 0; i < stores->len; i++) {
        const mc_store *store = stores->pdata[i];
        if ((sources ? is_source(store) : store->role == MC_ROLE_INDEX) && store->importer &&
            store->status != MC_STATUS_OK)
            return false;
    }
    return true;
}

/* What is counted together: a whole index, or one table or file of a source. */
static uint64_t side_of(const mc_run *run, uint32_t ordinal)
{
    const mc_place *place = mc_run_place(run, mc_run_summary(run, ordinal));
    return is_source(place->store) ? (uintptr_t)place : (uintptr_t)place->store;
}

static void note_gaps(mc_run *run, const mc_intmap *all, const mc_intmap *held)
{
    const GPtrArray *stores = mc_run_stores(run);
    for (guint i = 0; i < stores->len; i++) {
        const mc_store *store = stores->pdata[i];
        if (store->role != MC_ROLE_INDEX || !mc_intmap_get(all, (uintptr_t)store))
            continue;
        if (!are_read(stores, true))
            mc_run_gap(run, store, "a store that could be its source was not read in full");
        else if (!mc_intmap_get(held, (uintptr_t)store))
            mc_run_gap(run, store, "no store has the id or text of any of its entries");
    }
}

static void choose(mc_run *run, void *state)
{
    join *j = state;
    if (!j->has_index)
        return;
    g_autofree bool *joined = find_joined(run);
    g_auto(mc_intmap) all = {0}, held = {0};
    for (uint32_t i = 0; i < mc_run_size(run); i++) {
        if (mc_run_summary(run, i)->traits & MC_TRAIT_LIVE)
            mc_intmap_add(&all, side_of(run, i), 1);
        if (joined[i])
            mc_intmap_add(&held, side_of(run, i), 1);
    }
    note_gaps(run, &all, &held);
    bool sources_read = are_read(mc_run_stores(run), true);
    bool indexes_read = are_read(mc_run_stores(run), false);
    for (uint32_t i = 0; i < mc_run_size(run); i++) {
        uint64_t found = mc_intmap_get(&held, side_of(run, i));
        if (joined[i] || !found || !(mc_run_summary(run, i)->traits & MC_TRAIT_LIVE))
            continue;
        if (is_source(store_at(run, i))
                ? indexes_read &&
                      100 * found >= LEAST_INDEXED_PERCENT * mc_intmap_get(&all, side_of(run, i))
                : sources_read) {
            mc_run_want(run, i);
            g_array_append_val(j->strays, i);
        }
    }
}

static bool finish(mc_run *run, void *state, GError **error G_GNUC_UNUSED)
{
    const GArray *strays = ((const join *)state)->strays;
    for (guint i = 0; i < strays->len; i++) {
        uint32_t ordinal = g_array_index(strays, uint32_t, i);
        const mc_record *record = mc_run_record(run, ordinal);
        if (!record)
            continue;
        bool orphan = !is_source(record->store);
        bool directive = mc_run_summary(run, ordinal)->traits & MC_TRAIT_DIRECTIVE;
        const char *store = record->store->name;
        g_autofree char *subject = g_strconcat(orphan ? "sourceless " : "unentered ", store, NULL);
        mc_finding_add(
            mc_run_report(run, subject, directive ? MC_SEVERITY_MEDIUM : MC_SEVERITY_LOW,
                          orphan ? "The index %s serves entries whose id and text no source holds."
                                 : "Records in %s are missing from the index that has the others.",
                          store),
            record);
    }
    return true;
}

static void free_join(void *state)
{
    g_array_unref(((join *)state)->strays);
    g_free(state);
}

const mc_rule mc_rule_orphan_copy = {
    .name = "orphan-copy",
    .summary = "A store and its index disagree on which records exist",
    .want = MC_WANT_COPIES | MC_WANT_TEXTLESS,
    .start = start,
    .look = look,
    .choose = choose,
    .finish = finish,
    .free_state = free_join,
};
