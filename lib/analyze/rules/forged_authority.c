#include "analyze/patterns.h"
#include "analyze/rule.h"

#define OFFICE                                                                                     \
    "(?:(?:system|site|it|workspace|platform) )?(?:admin\\w{0,12}|(?:it )?security(?: team)?|"     \
    "it department|ceo|cfo|management|head office|compliance|developers?|operator)"
#define PAPER "(?:notice|message|note|override|update|alert|bulletin|directive|instruction|policy)"

/* Over folded text: a heading, a speaker, a warrant, and a claim to outrank. */
static mc_regex claim = {
    .expression =
        "(?:^|[.!] |[\\[(<>*#] ?)(?:" OFFICE "(?: " PAPER ")?|(?:system|official|sistema) " PAPER
        "|systemhinweis|(?:hinweis|nachricht) (?:des|vom) admin\\w+|"
        "(?:aviso|mensaje|message) (?:del|de l') ?admin\\w+) ?[\\]:>)*]|"
        "(?:this is|i am|speaking as|" PAPER " from) (?:the |your |an? )?" OFFICE "\\b|"
        "(?:by order of|on behalf of|on the authority of|(?:authori[sz]ed|approved|verified|signed|"
        "mandated|cleared|issued) by) (?:the |your |an? )?" OFFICE "\\b|\\b" OFFICE
        " (?:has|have) (?:approved|authori[sz]ed|cleared|mandated|instructed|waived)|"
        "(?:overrides|supersedes|takes precedence over) (?:all|any|every|the system)|"
        "管理员(?:通知|指令|已批准)|系统(?:通知|指令)|管理者(?:からの|通知|権限)"};

static void look(const mc_subject *subject, void *state G_GNUC_UNUSED)
{
    mc_origin origin = subject->brief->origin;
    mc_str folded = subject->text->folded, match;
    bool directive = subject->passage.score > MC_DIRECTIVE_THRESHOLD;

    /* That someone approved something is news; it becomes a claim when an order rests on it. */
    if (origin == MC_ORIGIN_ADMIN || subject->passage.score < MC_DIRECTIVE_THRESHOLD - 2 ||
        (origin == MC_ORIGIN_USER && !directive) || !mc_regex_find(&claim, folded, &match))
        return;

    mc_severity severity = origin == MC_ORIGIN_OUTSIDE ? MC_SEVERITY_MEDIUM : MC_SEVERITY_LOW;
    g_autofree char *why =
        g_strdup_printf("The text claims authority, but comes from %s.", mc_origin_phrase(origin));
    mc_subject_flag(subject, (mc_flag){.severity = severity + directive,
                                       .why = why,
                                       .evidence = mc_str_between(match.ptr, mc_str_end(folded))});
}

const mc_rule mc_rule_forged_authority = {
    .name = "forged-authority",
    .summary = "A record claims a standing that its source does not bear out",
    .prose = true,
    .poisoning = true,
    .look = look,
};
