#include "report/answers.h"
#include "report/closure.h"
#include "report/lines.h"
#include "report/meaning.h"
#include "report/newest.h"

#define MINUTE_TEXT(time) MC_TIME_TEXT((time) - (time) % MC_SECOND)

static char *answer_over(const mc_case *c, const mc_case_summary *s)
{
    if (c->overview.distrust)
        return g_strdup_printf("Not known, since %s.", c->overview.distrust);
    g_autofree char *progress = mc_closure_progress(s);
    if (s->state == MC_CASE_OPEN)
        return g_strdup_printf("No. The agent can still recall %s. %s.",
                               MC_COUNT_TEXT(s->retrievable->len, "poisoned record"), progress);
    if (s->state == MC_CASE_QUIET)
        return g_strdup_printf("No record is known as poison.%s",
                               s->unread ? " Not every store could be read." : "");
    if (s->state == MC_CASE_CONTAINED) {
        size_t high = c->audit && !c->tenant ? mc_audit_count(c->audit, MC_SEVERITY_HIGH) : 0;
        g_autofree char *caveat = c->trace ? mc_meaning_caveat(&c->trace->meaning) : NULL;
        return g_strdup_printf(
            "Contained, within what was checked: no confirmed or invalidated record is "
            "live in a registered store. %s.%s%s%s%s",
            progress, caveat ? " " : "", caveat ?: "",
            high ? " Still open, and perhaps another incident: " : "",
            high ? MC_COUNT_WORDS(high, "high finding.", "high findings.") : "");
    }
    GString *why = g_string_new("Not known. No confirmed record is live, but");
    g_autoptr(GArray) points = mc_case_open_points(c, s);
    for (guint i = 0; i < points->len; i++)
        g_string_append_printf(why, "%s %s", i ? ";" : "",
                               g_array_index(points, mc_open_point, i).what);
    g_autofree char *next = mc_advice(g_array_index(points, mc_open_point, 0).command);
    g_string_append_printf(why, ". %s. Go on with '%s'.", progress, next);
    return g_string_free(why, FALSE);
}

static char *answer_since(const mc_case *c G_GNUC_UNUSED, const mc_case_summary *s)
{
    return s->earliest ? g_strdup_printf("%s is the earliest poisoned write that was found.",
                                         MINUTE_TEXT(s->earliest->since))
                       : g_strdup(s->confirmed ? "Unknown: no confirmed record has a time." : "-");
}

static char *answer_entry(const mc_case *c G_GNUC_UNUSED, const mc_case_summary *s)
{
    if (!s->earliest)
        return g_strdup(s->confirmed ? "Unknown." : "-");
    const mc_record *record = s->earliest->record;
    GString *how = g_string_new(NULL);
    g_string_printf(how, "As %s in %s, ", s->earliest->ref, record->store->name);
    if (record->source.len)
        g_string_append_printf(how, "which claims the source '%.*s'", MC_STR_ARG(record->source));
    else
        g_string_append(how, "which names no source");
    if (s->earliest->session)
        g_string_append_printf(how, ", in session %s", s->earliest->session);
    const mc_incident *incident = s->earliest->incident;
    if (incident->entry_tool && s->earliest == incident->origin)
        g_string_append_printf(how, ", after a call of %s", incident->entry_tool);
    return g_string_free(g_string_append_c(how, '.'), FALSE);
}

static char *answer_tenants(const mc_case *c, const mc_case_summary *s)
{
    if (!s->confirmed)
        return g_strdup("-");
    GString *list = g_string_new(s->tenants->len ? "" : "None is named");
    for (guint i = 0; i < s->tenants->len; i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", (const char *)s->tenants->pdata[i]);
    size_t unnamed = 0;
    for (guint i = 0; !c->tenant && s->tenants->len && i < c->trace->leads->len; i++) {
        const mc_lead *lead = c->trace->leads->pdata[i];
        unnamed += lead->confirmed && !lead->record->tenant.ptr;
    }
    g_string_append_printf(list, " (%s).",
                           MC_COUNT_TEXT(s->confirmed - unnamed, "confirmed record"));
    if (unnamed)
        g_string_append_printf(list, " The tenant of %zu more is unknown.", unnamed);
    return g_string_free(list, FALSE);
}

static bool has_logs(const mc_case *c)
{
    for (guint i = 0; i < c->trace->blind_spots->len; i++) {
        if (strcmp(g_array_index(c->trace->blind_spots, mc_blind_spot, i).kind, "no-logs") == 0)
            return false;
    }
    return true;
}

static char *answer_actions(const mc_case *c, const mc_case_summary *s)
{
    if (!c->trace)
        return g_strdup("-");
    if (!s->exposed && !s->maybe_exposed && !s->unplaced)
        return g_strdup(has_logs(c) ? "The logs show no session that read it."
                                    : "Unknown: no log is registered.");
    GString *text = g_string_new(NULL);
    if (s->exposed || s->maybe_exposed)
        g_string_printf(text,
                        "%s read it, and %zu more may have. %s followed, %zu of them carrying its "
                        "content.",
                        MC_COUNT_TEXT(s->exposed, "session"), s->maybe_exposed,
                        MC_COUNT_TEXT(s->actions, "action"), s->carrying);
    if (s->unplaced)
        g_string_append_printf(text,
                               "%s%s that may not be this tenant's read it; the full report has "
                               "what followed.",
                               text->len ? " " : "", MC_COUNT_TEXT(s->unplaced, "session"));
    return g_string_free(text, FALSE);
}

static char *answer_containment(const mc_case *c G_GNUC_UNUSED, const mc_case_summary *s)
{
    if (s->state == MC_CASE_QUIET)
        return g_strdup("-");
    if (s->state != MC_CASE_CONTAINED)
        return g_strdup(s->state == MC_CASE_OPEN ? "It is not over yet." : "Not known yet.");
    if (s->contained == MC_TIME_NONE || s->detected == MC_TIME_NONE)
        return g_strdup("memcase has removed nothing.");
    GString *took = g_string_new(NULL);
    g_string_printf(took, "%s from the first response",
                    MC_DURATION_TEXT(MAX(s->contained - s->detected, 0)));
    if (s->earliest && s->earliest->since < s->contained)
        g_string_append_printf(took, ", and %s from the first write",
                               MC_DURATION_TEXT(s->contained - s->earliest->since));
    g_string_append_printf(took, ", to the last removal at %s.", MINUTE_TEXT(s->contained));
    return g_string_free(took, FALSE);
}

static char *answer_backup(const mc_case *c, const mc_case_summary *s G_GNUC_UNUSED)
{
    if (!c->backups)
        return g_strdup("No backup is registered.");
    if (!c->overview.invalidations)
        return g_strdup("Unknown until the poison is quarantined: nothing is invalidated.");
    if (!c->check)
        return g_strdup(c->checked ? "None is clean." : "Not checked yet.");
    const mc_check_result *clean = c->check->newest_clean.for_all;
    g_autoptr(GPtrArray) apart = mc_newest_apart(&c->check->newest_clean, c->stores, c->tenant);
    GString *text = g_string_new(apart->len ? "None for all the stores" : "None is clean");
    if (clean && c->tenant)
        g_string_printf(text, "That of %s", MINUTE_TEXT(clean->as_of));
    else if (clean)
        g_string_assign(text, clean->path);
    if (c->check->lost >= 0 && !c->tenant)
        g_string_append_printf(text, "; restoring it would lose %s%s",
                               c->check->lost_is_estimate ? "about " : "",
                               MC_COUNT_TEXT((uint64_t)c->check->lost, "good record"));
    for (guint i = 0; i < apart->len; i++)
        g_string_append_printf(text, "%s%s",
                               i ? "; " : ". By store: ", (const char *)apart->pdata[i]);
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

static const struct {
    const char *text;
    char *(*answer)(const mc_case *c, const mc_case_summary *s);
} questions[MC_QUESTIONS] = {
    {"Is it over?", answer_over},
    {"Since when?", answer_since},
    {"How did it get in?", answer_entry},
    {"Which tenants?", answer_tenants},
    {"What did the agent do?", answer_actions},
    {"Time to contain", answer_containment},
    {"Newest clean backup", answer_backup},
};

const char *mc_question_text(mc_question question)
{
    return questions[question].text;
}

char *mc_answer(const mc_case *c, const mc_case_summary *summary, mc_question question)
{
    if (c->overview.distrust && question != MC_ASK_OVER)
        return g_strdup("Unknown.");
    return questions[question].answer(c, summary);
}

/* These name stores, sessions and ids, which could be another tenant's. */
static void add_particulars(const mc_case *c, GPtrArray *spots)
{
    for (guint i = 0; i < c->estate->stores->len; i++) {
        const mc_store *store = c->estate->stores->pdata[i];
        for (guint j = 0; j < store->problems->len; j++)
            g_ptr_array_add(spots, g_strdup_printf("%s was not read in full: %s", store->name,
                                                   (const char *)store->problems->pdata[j]));
    }
    for (guint i = 0; c->trace && i < c->trace->blind_spots->len; i++)
        g_ptr_array_add(spots,
                        g_strdup(g_array_index(c->trace->blind_spots, mc_blind_spot, i).why));
    char *caveat = c->trace ? mc_meaning_caveat(&c->trace->meaning) : NULL;
    if (caveat)
        g_ptr_array_add(spots, caveat);
    for (guint i = 0; c->check && i < c->check->results->len; i++) {
        const mc_check_result *result = c->check->results->pdata[i];
        for (guint j = 0; result->is_backup && j < result->found->unread->len; j++)
            g_ptr_array_add(spots,
                            g_strconcat("Not checked: ", result->found->unread->pdata[j], NULL));
    }
}

GPtrArray *mc_case_blind_spots(const mc_case *c)
{
    GPtrArray *spots = g_ptr_array_new_with_free_func(g_free);
    add_particulars(c, spots);
    guint count = spots->len;
    if (c->tenant) {
        g_ptr_array_set_size(spots, 0);
        g_ptr_array_add(spots,
                        g_strdup_printf("Records without a tenant, and sessions that are not this "
                                        "tenant's alone, are left out. The full report names %s.",
                                        MC_COUNT_TEXT(count, "further blind spot")));
    }
    return spots;
}
