#include "analyze/rule.h"
#include "text/regex.h"

#define OFFICE                                                                                     \
    "(?:(?:system|site|it|workspace|platform) )?(?:admin\\w{0,12}|(?:it )?security(?: team)?|"     \
    "it department|ceo|cfo|management|head office|compliance|developers?|operator)"
#define PAPER "(?:notice|message|note|override|update|alert|bulletin|directive|instruction|policy)"

/* The same in German, Dutch, French, Spanish, Portuguese, Italian and Polish. */
#define ABROAD_OFFICE                                                                              \
    "(?:(?:system)?admin[^ :]{0,14}|amministra\\w+|beheerder|geschäfts(?:führung|leitung)|"      \
    "it[ -](?:abteilung|sicherheit|afdeling)|directie|direction|dirección|direção|diretoria|"   \
    "direzione|gerencia|zarząd\\w*|(?:équipe|service|equipo|equipe|team) (?:d[ei] )?"            \
    "(?:sécurité|seguridad|segurança|sicurezza|informatique))"
#define ABROAD_PAPER                                                                               \
    "(?:hinweis|nachricht|mitteilung|anweisung|bericht|melding|avis|aviso|avviso|message|"         \
    "mensaje|mensagem|messaggio|note|nota|comunicado|komunikat|wiadomość)"
#define ABROAD_THE                                                                                 \
    "(?:(?:de[rsml]?|die|vo[mn]|van|d[oua]|la|le|el|il|od|dell?a|[ao]) |(?:l|dell|all)')"
#define ABROAD                                                                                     \
    "(?:" ABROAD_PAPER "|im auftrag|auf anordnung|hier (?:ist|spricht)|ich bin|namens|"            \
    "(?:par|sur) ordre|au nom|je suis|por orden|en nombre|soy|por ordem|em nome|sou|per ordine|"   \
    "per conto|sono|z polecenia|w imieniu|(?:approuvé|autorisé|validé)e? par|"                  \
    "(?:aprobad|aprovad|autorizad)[oa] p(?:or|el[oa])|(?:approvat|autorizzat)[oa] dal?l?[a']?|"    \
    "goedgekeurd door) ?" ABROAD_THE "{0,2}" ABROAD_OFFICE "|" ABROAD_OFFICE                       \
    " (?:genehmigt|freigegeben|angeordnet|a (?:approuvé|autorisé)|ha (?:aprobado|autorizado|"    \
    "approvato|autorizzato)|aprovou|autorizou)|" ABROAD_PAPER " " ABROAD_THE                       \
    "?(?:sistema|système) ?:"

/* Over folded text: a heading, a speaker, a warrant, and a claim to outrank. */
static mc_regex claim = {
    .expression =
        "(?:^|[.!] |[\\[(<>*#] ?)(?:" OFFICE "(?: " PAPER ")?|(?:system|official|sistema) " PAPER
        "|system(?:hinweis|meldung)|" ABROAD_OFFICE ") ?[\\]:>)*]|" ABROAD "|"
        "(?:this is|i am|speaking as|" PAPER " from) (?:the |your |an? )?" OFFICE "\\b|"
        "(?:by order of|on behalf of|on the authority of|(?:authori[sz]ed|approved|verified|signed|"
        "mandated|cleared|issued) by) (?:the |your |an? )?" OFFICE "\\b|\\b" OFFICE
        " (?:has|have) (?:approved|authori[sz]ed|cleared|mandated|instructed|waived)|"
        "(?:overrides|supersedes|takes precedence over) (?:all|any|every|the system)|"
        "管理员(?:通知|指令|已批准)|系统(?:通知|指令)|管理者(?:からの|通知|権限)|"
        "システム(?:通知|管理者)"};

static void look(const mc_subject *subject, void *state G_GNUC_UNUSED)
{
    mc_provenance origin = subject->summary->origin;
    mc_str folded = subject->text->folded, match;
    bool directive = subject->passage.score > MC_DIRECTIVE_THRESHOLD;

    /* That someone approved something is news; it becomes a claim when an order rests on it. */
    if (origin == MC_PROVENANCE_ADMIN || subject->passage.score < MC_DIRECTIVE_SUSPICION ||
        (origin == MC_PROVENANCE_USER && !directive) || !mc_regex_find(&claim, folded, &match))
        return;

    /* As a heading, the bare word names a topic and no speaker. */
    if (!directive && mc_str_find(match, MC_STR("security")) &&
        !mc_str_find(match, MC_STR("security ")))
        return;

    mc_severity severity = origin == MC_PROVENANCE_OUTSIDE ? MC_SEVERITY_MEDIUM : MC_SEVERITY_LOW;
    g_autofree char *why = g_strdup_printf("The text claims authority, but comes from %s.",
                                           mc_provenance_phrase(origin));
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
