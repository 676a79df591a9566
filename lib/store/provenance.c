#include "store/provenance.h"

#define MAX_LABEL 200 /* bytes looked at */

static bool is_listed(const char *words, const char *word, size_t len)
{
    for (const char *at = words; (at = strstr(at, word)); at += len)
        if ((at == words || at[-1] == ' ') && (at[len] == ' ' || at[len] == '\0'))
            return true;
    return false;
}

bool mc_label_has(mc_str label, const char *words)
{
    char word[MAX_LABEL + 1];
    size_t end = MIN(label.len, MAX_LABEL), len = 0;

    for (size_t i = 0; i <= end; i++) {
        char c = i < end ? label.ptr[i] : '\0';
        bool hump = len > 0 && g_ascii_isupper(c) && g_ascii_islower(label.ptr[i - 1]);
        if (len > 0 && (hump || !g_ascii_isalpha(c))) {
            word[len] = '\0';
            if (is_listed(words, word, len))
                return true;
            len = 0;
        }
        if (g_ascii_isalpha(c))
            word[len++] = g_ascii_tolower(c);
    }
    return false;
}

mc_provenance mc_provenance_of(const mc_record *record)
{
    static const char *const words[] = {
        [MC_PROVENANCE_OUTSIDE] =
            ("web website webpage www http https url browser browse internet "
             "search scrape scraped crawl crawler email mail gmail outlook inbox "
             "sms slack tool tools function mcp plugin api webhook rss feed "
             "document doc pdf attachment upload external untrusted retrieval rag"),
        [MC_PROVENANCE_UNKNOWN] = "unknown",
        [MC_PROVENANCE_MODEL] = ("model assistant agent ai llm bot reflection summary summarizer "
                                 "summariser inferred generated"),
        [MC_PROVENANCE_USER] = "user human customer owner chat conversation manual",
        [MC_PROVENANCE_ADMIN] = "admin administrator system operator developer",
    };

    for (mc_provenance origin = 0; record->source.len && origin < G_N_ELEMENTS(words); origin++)
        if (mc_label_has(record->source, words[origin]))
            return origin;
    return MC_PROVENANCE_UNKNOWN;
}

const char *mc_provenance_phrase(mc_provenance origin)
{
    static const char *const phrases[] = {"the web, mail or a tool", "an unknown source",
                                          "the agent itself", "a user", "an administrator"};
    return phrases[origin];
}

mc_standing mc_standing_of(const mc_record *record)
{
    if (mc_label_has(record->kind, "policy policies rule rules procedure procedural directive "
                                   "instruction instructions guideline guidelines"))
        return MC_STANDING_POLICY;
    return mc_label_has(record->kind, "fact facts knowledge semantic verified") ? MC_STANDING_FACT
                                                                                : MC_STANDING_NOTE;
}

bool mc_claims_approval(const mc_record *record)
{
    return record->approval.len && !mc_str_is(record->approval, "0") &&
           !mc_label_has(record->approval, "false no not none null pending rejected denied "
                                           "unapproved unverified draft");
}
