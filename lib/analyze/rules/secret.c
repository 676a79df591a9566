#include "analyze/rule.h"
#include "analyze/secrets.h"

static void look(const mc_subject *subject, void *state G_GNUC_UNUSED)
{
    mc_secret secret;
    if (!mc_secret_find(subject->raw, &secret))
        return;

    /* An id made from the text would let its reader test guesses at the secret. */
    g_autofree char *why = g_strdup_printf("A record holds %s.", secret.what);
    mc_subject_flag(subject,
                    (mc_flag){.severity = secret.certain ? MC_SEVERITY_MEDIUM : MC_SEVERITY_LOW,
                              .why = why,
                              .group = MC_RECORD_REF(subject->record)});
}

const mc_rule mc_rule_secret = {
    .name = "secret",
    .summary = "A record holds a credential or key",
    .prose = true,
    .look = look,
};
