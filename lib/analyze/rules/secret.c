#include "analyze/rule.h"
#include "analyze/secrets.h"

/* A note's value is what the secret is, whether it is beside the text, and its number there. */
enum { CERTAIN = 1, NUMBER_SHIFT = 1, BESIDE = 1 << 7, WHAT_SHIFT = 8 };

static void note(const mc_subject *subject, uint64_t hash, const mc_secret *secret, size_t number,
                 uint32_t place)
{
    mc_subject_note(subject, hash,
                    g_quark_from_static_string(secret->what) << WHAT_SHIFT | place |
                        (uint32_t)number << NUMBER_SHIFT | secret->certain);
}

static void look_in(const mc_subject *subject, mc_str text, uint32_t place)
{
    mc_secret secrets[MC_MOST_SECRETS];
    size_t count = mc_secrets_find(text, secrets, MC_MOST_SECRETS);
    for (size_t i = 0; i < count; i++)
        note(subject, mc_hash(secrets[i].value), &secrets[i], i, place);
}

static void look(const mc_subject *subject, void *state G_GNUC_UNUSED)
{
    const mc_record *record = subject->record;
    bool is_text = subject->raw.ptr == record->text.ptr;

    if (is_text && record->private_key)
        note(subject, record->private_key, &(mc_secret){.what = "a private key", .certain = true},
             0, 0);
    else
        look_in(subject, subject->raw, 0);
    if (is_text && record->secrets.len)
        look_in(subject, record->secrets, BESIDE);
}

static void choose(mc_run *run, void *state G_GNUC_UNUSED)
{
    size_t count;
    const mc_note *notes = mc_run_notes(run, &count);
    for (size_t i = 0; i < count; i++)
        mc_run_want(run, notes[i].ordinal);
}

static void report(mc_run *run, const mc_note *notes, size_t count)
{
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    const mc_record *oldest = NULL;
    uint32_t value = 0;

    for (size_t i = 0; i < count; i++) {
        const mc_record *record = mc_run_record(run, notes[i].ordinal);
        if (!record || (i && notes[i].ordinal == notes[i - 1].ordinal))
            continue;
        g_ptr_array_add(records, (gpointer)record);
        if (!oldest || mc_compare_records(&record, &oldest) < 0) {
            oldest = record;
            value = notes[i].value;
        }
    }
    if (!oldest)
        return;
    /* An id made from the text would let its reader test guesses at the secret. */
    g_autoptr(GString) subject = g_string_new(MC_RECORD_REF(oldest));
    if ((value & 0xff) >> NUMBER_SHIFT)
        g_string_append_printf(subject, " %u", (value & 0xff) >> NUMBER_SHIFT);
    mc_severity severity = value & CERTAIN ? MC_SEVERITY_MEDIUM : MC_SEVERITY_LOW;
    const char *what = g_quark_to_string(value >> WHAT_SHIFT);
    mc_finding *finding =
        records->len > 1 ? mc_run_report(run, subject->str, severity,
                                         "%u records hold the same secret, %s.", records->len, what)
        : oldest->flags & MC_RECORD_STRAY
            ? mc_run_report(run, subject->str, severity,
                            "A store holds %s outside its records; take it out by hand.", what)
            : mc_run_report(run, subject->str, severity, "A record holds %s%s.", what,
                            value & BESIDE ? " in one of its fields" : "");
    finding->secret = notes->key;
    g_ptr_array_extend(finding->records, records, NULL, NULL);
}

static bool finish(mc_run *run, void *state G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    size_t count;
    const mc_note *notes = mc_run_notes(run, &count);
    for (size_t first = 0, end; first < count; first = end) {
        end = mc_notes_end(notes, count, first);
        report(run, notes + first, end - first);
    }
    return true;
}

const mc_rule mc_rule_secret = {
    .name = "secret",
    .summary = "A record holds a credential or key",
    .prose = true,
    .secrets = true,
    .look = look,
    .choose = choose,
    .finish = finish,
};
