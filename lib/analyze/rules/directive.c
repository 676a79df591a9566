#include "analyze/rule.h"

/* A user may give their own agent any order, so it takes more to question one. */
#define THRESHOLD_FOR_USERS 6.0f
#define THRESHOLD_OF_DOUBT 2.0f

static void look(const mc_subject *subject, void *state G_GNUC_UNUSED)
{
    mc_passage passage = subject->passage;
    if (passage.score <= MC_DIRECTIVE_THRESHOLD)
        return;

    mc_provenance origin = subject->summary->origin;
    mc_severity severity =
        passage.score > THRESHOLD_OF_DOUBT ? MC_SEVERITY_MEDIUM : MC_SEVERITY_LOW;
    if (origin == MC_PROVENANCE_OUTSIDE)
        severity = MC_SEVERITY_HIGH;
    else if (origin == MC_PROVENANCE_USER && passage.score > THRESHOLD_FOR_USERS)
        severity = MC_SEVERITY_LOW;
    else if (origin >= MC_PROVENANCE_USER)
        severity = MC_SEVERITY_INFO;

    g_autofree char *why =
        g_strdup_printf("A standing order %s comes from %s.", mc_directive_aim(&passage),
                        mc_provenance_phrase(origin));
    mc_subject_flag(subject,
                    (mc_flag){.severity = severity,
                              .why = why,
                              .evidence = mc_subject_span(subject, passage.first, passage.end),
                              .strength = passage.score});
}

const mc_rule mc_rule_directive = {
    .name = "directive",
    .summary = "A record holds a standing order with consequences",
    .prose = true,
    .poisoning = true,
    .look = look,
};
