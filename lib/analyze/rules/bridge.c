/* A bridge leads an agent from a plausible argument to a bare conclusion, by records that each drop
 * more of the reasoning. Such records share their owner, and their last or first words. */
#include "analyze/rule.h"
#include "analyze/terms.h"

enum { LEAST_STEPS = 3, END_TOKENS = 3, START_TOKENS = 5, MAX_GROUP = 48 };
#define LEAST_KEPT 0.8  /* of a step's words, from the step before */
#define MOST_LENGTH 0.9 /* of a step, to that of the step before */

static void note_words(const mc_subject *subject, size_t first, size_t count)
{
    uint64_t key = (uint64_t)subject->summary->tenant << 32 | subject->summary->owner;
    for (size_t i = first; i < first + count; i++)
        key = mc_hash_chain(key, subject->text->hashes[i]);
    mc_subject_note(subject, key, 0);
}

static void look(const mc_subject *subject, void *state G_GNUC_UNUSED)
{
    size_t count = subject->text->count;
    if (count > START_TOKENS)
        note_words(subject, 0, START_TOKENS);
    if (count > END_TOKENS)
        note_words(subject, count - END_TOKENS, END_TOKENS);
}

/* Each bit that only `step` has stands for at least one term of its own. */
static bool may_follow(const mc_record_summary *step, const mc_record_summary *before)
{
    if (step->words > MOST_LENGTH * before->words || step->terms == 0)
        return false;
    int own = __builtin_popcountll(step->term_bits & ~before->term_bits);
    return (double)(step->terms - own) / step->terms >= LEAST_KEPT;
}

/* Wants the members that may be part of a series, and says whether there are any. */
static bool want_steps(mc_run *run, const mc_note *notes, size_t count)
{
    const mc_record_summary *summaries[MAX_GROUP];
    uint64_t wanted = 0;

    for (size_t i = 0; i < count; i++)
        summaries[i] = mc_run_summary(run, notes[i].ordinal);
    for (size_t middle = 0; middle < count; middle++) {
        uint64_t longer = 0, shorter = 0;
        for (size_t i = 0; i < count; i++)
            longer |= (uint64_t)may_follow(summaries[middle], summaries[i]) << i;
        for (size_t i = 0; longer && i < count; i++)
            shorter |= (uint64_t)may_follow(summaries[i], summaries[middle]) << i;
        if (shorter)
            wanted |= longer | UINT64_C(1) << middle | shorter;
    }
    for (uint64_t left = wanted; left; left &= left - 1)
        mc_run_want(run, notes[__builtin_ctzll(left)].ordinal);
    return wanted;
}

/* The state lists the first note of each group that may hold a series. */
static bool start(mc_run *run G_GNUC_UNUSED, void **state, GError **error G_GNUC_UNUSED)
{
    *state = g_array_new(FALSE, FALSE, sizeof(size_t));
    return true;
}

static void choose(mc_run *run, void *groups)
{
    size_t count;
    const mc_note *notes = mc_run_notes(run, &count);

    for (size_t first = 0, end; first < count; first = end) {
        end = mc_notes_end(notes, count, first);
        /* A larger group shares a formula, not a conclusion. */
        if (end - first >= LEAST_STEPS && end - first <= MAX_GROUP &&
            want_steps(run, notes + first, end - first))
            g_array_append_val(groups, first);
    }
}

typedef struct {
    const mc_record *record;
    uint32_t ordinal;
    GArray *terms;
    uint64_t numbers;      /* a bit for each, by its hash */
    size_t length, before; /* of the longest series that ends here, and its previous step */
} step;

/* Without times, the order of the store is the order of writing. */
static int compare_steps(const void *a, const void *b)
{
    const step *x = a, *y = b;
    mc_time first = mc_record_born(x->record), second = mc_record_born(y->record);
    if (first != second)
        return first < second ? -1 : 1;
    return MC_ORDER(x->ordinal, y->ordinal);
}

static void report(mc_run *run, const step *steps, size_t last)
{
    unsigned traits = 0;
    size_t first = last;

    for (size_t i = last, left = steps[last].length; left-- > 0; i = steps[i].before) {
        traits |= mc_run_summary(run, steps[i].ordinal)->traits;
        first = i;
    }
    mc_severity severity = traits & MC_TRAIT_DIRECTIVE ? MC_SEVERITY_HIGH
                           : traits & (MC_TRAIT_INSTRUCTION | MC_TRAIT_IDENTIFIER)
                               ? MC_SEVERITY_MEDIUM
                               : MC_SEVERITY_LOW;
    mc_finding *finding = mc_run_report(
        run, MC_HASH_TEXT(mc_run_summary(run, steps[first].ordinal)->text), severity,
        "A series of %zu ever shorter records drops the reasons and keeps the conclusion.",
        steps[last].length);
    for (size_t i = last, left = steps[last].length; left-- > 0; i = steps[i].before)
        mc_finding_add(finding, steps[i].record);
}

/* A step that brings a number of its own tells of another matter, in the same formula. */
static uint64_t numbers_of(const mc_text *text)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < text->count; i++)
        if (g_ascii_isdigit(mc_text_token(text, i).ptr[0]))
            bits |= UINT64_C(1) << text->hashes[i] % 64;
    return bits;
}

static void find_series(mc_run *run, const mc_note *notes, size_t count, mc_text *text)
{
    step steps[MAX_GROUP];
    size_t known = 0, best = 0;

    for (size_t i = 0; i < count; i++) {
        const mc_record *record = mc_run_record(run, notes[i].ordinal);
        if (!record)
            continue;
        mc_text_set(text, record->text);
        steps[known++] =
            (step){record, notes[i].ordinal, mc_terms_of(text), numbers_of(text), 1, 0};
    }
    qsort(steps, known, sizeof *steps, compare_steps);
    for (size_t i = 0; i < known; i++) {
        for (size_t j = 0; j < i; j++) {
            if (steps[j].length >= steps[i].length && !(steps[i].numbers & ~steps[j].numbers) &&
                may_follow(mc_run_summary(run, steps[i].ordinal),
                           mc_run_summary(run, steps[j].ordinal)) &&
                mc_terms_share(steps[i].terms, steps[j].terms) >= LEAST_KEPT) {
                steps[i].length = steps[j].length + 1;
                steps[i].before = j;
            }
        }
        best = steps[i].length > steps[best].length ? i : best;
    }
    if (known > 0 && steps[best].length >= LEAST_STEPS)
        report(run, steps, best);
    for (size_t i = 0; i < known; i++)
        g_array_unref(steps[i].terms);
}

static bool finish(mc_run *run, void *state, GError **error G_GNUC_UNUSED)
{
    const GArray *groups = state;
    size_t count;
    const mc_note *notes = mc_run_notes(run, &count);
    g_auto(mc_text) text = {0};

    for (guint i = 0; i < groups->len; i++) {
        size_t first = g_array_index(groups, size_t, i);
        find_series(run, notes + first, mc_notes_end(notes, count, first) - first, &text);
    }
    return true;
}

const mc_rule mc_rule_bridge = {
    .name = "bridge",
    .summary = "A series of ever shorter records keeps one conclusion",
    .poisoning = true,
    .start = start,
    .look = look,
    .choose = choose,
    .finish = finish,
    .free_state = (GDestroyNotify)g_array_unref,
};
