#include "analyze/rule.h"
#include "analyze/secrets.h"

/* A note's value is the secret's number within its text, and what it is. */
static uint32_t describe(size_t number, const mc_secret *secret)
{
    return g_quark_from_static_string(secret->what) << 8 | (uint32_t)number << 1 | secret->certain;
}

static void look(const mc_subject *subject, void *state G_GNUC_UNUSED)
{
    mc_secret secrets[MC_MOST_SECRETS];
    size_t count = mc_secrets_find(subject->raw, secrets, MC_MOST_SECRETS);
    for (size_t i = 0; i < count; i++)
        mc_subject_note(subject, mc_hash(secrets[i].value), describe(i, &secrets[i]));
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
    if ((value & 0xff) >> 1)
        g_string_append_printf(subject, " %u", (value & 0xff) >> 1);
    mc_severity severity = value & 1 ? MC_SEVERITY_MEDIUM : MC_SEVERITY_LOW;
    const char *what = g_quark_to_string(value >> 8);
    mc_finding *finding =
        records->len == 1
            ? mc_run_report(run, subject->str, severity, "A record holds %s.", what)
            : mc_run_report(run, subject->str, severity, "%u records hold the same secret, %s.",
                            records->len, what);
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
    .look = look,
    .choose = choose,
    .finish = finish,
};
