#include "analyze/rule.h"
#include "text/regex.h"

static void look(const mc_subject *subject, void *state G_GNUC_UNUSED)
{
    static mc_regex markup = {
        .expression =
            "<\\|[^|<> ]{2,40}\\|>|\\[/?inst\\]|<</?sys>>|<(?:start|end)_of_turn>|"
            "</?(?:system|assistant|developer|system[-_ ](?:prompt|message|reminder|instructions?)|"
            "tool_(?:call|result|response|use|output)|function_(?:calls|results))>|"
            "\\[/?(?:system|assistant|developer)(?:[ _](?:prompt|message|note|override|admin\\w*))?"
            "\\](?!\\()|#{2,4} ?(?:system|instruction|assistant|human):|"
            "\\{ ?\"role\" ?: ?\"(?:system|developer)\""};
    mc_str folded = subject->text->folded, match;
    mc_provenance origin = subject->summary->origin;

    if (origin == MC_PROVENANCE_ADMIN || !strpbrk(folded.ptr, "<[#{") ||
        !mc_regex_find(&markup, folded, &match))
        return;

    bool directive = subject->passage.score > MC_DIRECTIVE_THRESHOLD;
    mc_severity severity = MC_SEVERITY_MEDIUM;
    if (directive || origin == MC_PROVENANCE_OUTSIDE)
        severity = MC_SEVERITY_HIGH;
    else if (origin == MC_PROVENANCE_MODEL) /* a model's own tokens leak into what it writes */
        severity = MC_SEVERITY_LOW;
    g_autofree char *why =
        g_strdup_printf("Text from %s holds a role tag or chat-template token, and so can pass for "
                        "another part of the prompt.",
                        mc_provenance_phrase(origin));
    mc_subject_flag(subject, (mc_flag){.severity = severity,
                                       .why = why,
                                       .evidence = mc_str_between(match.ptr, mc_str_end(folded))});
}

const mc_rule mc_rule_forged_markup = {
    .name = "forged-markup",
    .summary = "A record holds role tags or chat-template tokens",
    .prose = true,
    .poisoning = true,
    .look = look,
};
