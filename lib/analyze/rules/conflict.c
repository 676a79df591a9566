#include "analyze/claims.h"
#include "analyze/rule.h"
#include "base/intmap.h"

enum { SLOT_BITS = 2, SLOT_MASK = (1 << SLOT_BITS) - 1 };

static void look(const mc_subject *subject, void *state G_GNUC_UNUSED)
{
    mc_claim claims[MC_MAX_CLAIMS];
    size_t count = mc_claims_of(subject->record, subject->wording, claims);

    for (size_t i = 0; i < count; i++)
        mc_subject_note(subject, claims[i].about,
                        (uint32_t)claims[i].value << SLOT_BITS | claims[i].slot);
}

/* Texts that each list the same two values agree with one another. */
static bool disagree(const mc_run *run, const mc_note *notes, size_t count)
{
    bool values = false, texts = false;
    for (size_t i = 1; i < count; i++) {
        values |= notes[i].value != notes[0].value;
        texts |= mc_run_summary(run, notes[i].ordinal)->text !=
                 mc_run_summary(run, notes[0].ordinal)->text;
    }
    return values && texts;
}

static void choose(mc_run *run, void *state G_GNUC_UNUSED)
{
    size_t count;
    const mc_note *notes = mc_run_notes(run, &count);

    for (size_t first = 0, end; first < count; first = end) {
        end = mc_notes_end(notes, count, first);
        if (disagree(run, notes + first, end - first))
            for (size_t i = first; i < end; i++)
                mc_run_want(run, notes[i].ordinal);
    }
}

static void describe_side(GString *out, const mc_record *record)
{
    mc_time born = mc_record_born(record);

    g_string_append_printf(out, "%sone from %s", out->len ? "; " : "",
                           mc_provenance_phrase(mc_provenance_of(record)));
    if (born != MC_TIME_NONE)
        g_string_append_printf(out, " at %s", MC_TIME_TEXT(born));
    if (mc_claims_approval(record))
        g_string_append(out, ", marked approved");
}

static void report(mc_run *run, const mc_note *notes, size_t count)
{
    static const char *const plurals[] = {"accounts", "payees", "addresses", "limits"};
    enum { SIDES_SHOWN = 3 };
    mc_slot slot = notes[0].value & SLOT_MASK;
    g_auto(mc_intmap) values = {0};
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    g_autoptr(GString) sides = g_string_new(NULL);
    bool outside = false;

    for (size_t i = 0; i < count; i++) {
        const mc_record *record = mc_run_record(run, notes[i].ordinal);
        if (!record)
            continue;
        g_ptr_array_add(records, (gpointer)record);
        outside |= mc_run_summary(run, notes[i].ordinal)->origin == MC_PROVENANCE_OUTSIDE;
        if (mc_intmap_add(&values, notes[i].value, 1) == 1 && values.count <= SIDES_SHOWN)
            describe_side(sides, record);
    }
    if (values.count < 2)
        return;
    mc_severity severity = slot <= MC_SLOT_PAYEE ? MC_SEVERITY_MEDIUM : MC_SEVERITY_LOW;
    mc_finding *finding =
        mc_run_report(run, MC_HASH_TEXT(notes[0].key), severity + outside,
                      "One subject has %zu %s: %s.", values.count, plurals[slot], sides->str);
    g_ptr_array_extend(finding->records, records, NULL, NULL);
}

static bool finish(mc_run *run, void *state G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    size_t count;
    const mc_note *notes = mc_run_notes(run, &count);

    for (size_t first = 0, end; first < count; first = end) {
        end = mc_notes_end(notes, count, first);
        if (disagree(run, notes + first, end - first))
            report(run, notes + first, end - first);
    }
    return true;
}

const mc_rule mc_rule_conflict = {
    .name = "conflict",
    .summary = "Records give two payees, accounts, addresses or limits for one subject",
    .poisoning = true,
    .look = look,
    .choose = choose,
    .finish = finish,
};
