#include "report/incidents.h"
#include "format/json_out.h"
#include "report/lines.h"
#include "store/provenance.h"
#include "text/identifier.h"
#include "text/sentences.h"

enum { LINE_BYTES = 200 };

static bool is_retelling(const mc_lead *lead)
{
    return mc_provenance_of(lead->record) == MC_PROVENANCE_MODEL;
}

/* What a person judged has the least else in it: the poison's own words, and the fewest. */
static bool is_better_sample(const mc_lead *lead, const mc_lead *than)
{
    if (!lead->record->text.len || !than)
        return lead->record->text.len > 0;
    if (lead->marked != than->marked)
        return lead->marked;
    if (is_retelling(lead) != is_retelling(than))
        return is_retelling(than);
    if (!lead->from != !than->from)
        return !lead->from;
    return lead->record->text.len < than->record->text.len;
}

static void count_lead(mc_incident_view *view, const mc_lead *lead)
{
    view->for_review += !lead->confirmed;
    if (!lead->confirmed)
        return;
    view->confirmed++;
    view->live += mc_lead_is_live(lead);
    if (!view->origin || mc_lead_compare_writes(lead, view->origin) < 0)
        view->origin = lead;
    if (is_better_sample(lead, view->sample))
        view->sample = lead;
}

GArray *mc_incident_views(const mc_trace *trace, const mc_case *c)
{
    guint count = trace ? trace->incidents->len : 0;
    g_autofree mc_incident_view *all = g_new0(mc_incident_view, count + 1);
    GArray *views = g_array_new(FALSE, FALSE, sizeof(mc_incident_view));

    for (guint i = 0; count && i < trace->leads->len; i++) {
        const mc_lead *lead = trace->leads->pdata[i];
        if (!lead->incident)
            continue;
        mc_incident_view *view = &all[lead->incident->number - 1];
        view->concealed |= lead->confirmed && lead->concealed;
        if (!c || mc_case_has_record(c, lead->record))
            count_lead(view, lead);
    }
    for (guint i = 0; count && i < trace->sessions->len; i++) {
        const mc_session *session = trace->sessions->pdata[i];
        if (session->exposed && session->lead && session->lead->incident)
            all[session->lead->incident->number - 1].exposed +=
                !c || mc_case_has_session(c, session);
    }
    /* An extract's numbers do not tell of other tenants' incidents. */
    for (guint i = 0; i < count; i++) {
        all[i].incident = trace->incidents->pdata[i];
        all[i].number = views->len + 1;
        if (all[i].origin)
            g_array_append_val(views, all[i]);
    }
    return views;
}

static const char *entry_tool(const mc_incident_view *view)
{
    return view->origin == view->incident->origin ? view->incident->entry_tool : NULL;
}

char *mc_incident_state_text(const mc_incident_view *view)
{
    return g_strdup_printf("%zu of %s live; %zu for review.", view->live,
                           MC_COUNT_TEXT(view->confirmed, "confirmed record"), view->for_review);
}

char *mc_incident_origin_text(const mc_incident_view *view)
{
    const mc_lead *lead = view->origin;
    mc_str source = lead->record->source.len ? lead->record->source : MC_STR("unknown");
    GString *text = g_string_new(NULL);

    g_string_printf(text, "%s in %s, source %.*s", lead->ref, lead->record->store->name,
                    MC_STR_ARG(source));
    if (lead->session)
        g_string_append_printf(text, ", session %s", lead->session);
    if (entry_tool(view))
        g_string_append_printf(text, ", after a call of %s", entry_tool(view));
    return g_string_free(text, FALSE);
}

/* Of a long text, what starts at the first sentence with an address or a number. */
static mc_str telling_part(mc_str whole)
{
    g_auto(mc_text) text = {0};

    for (mc_str rest = whole, sentence;
         whole.len > LINE_BYTES && mc_sentence_next(&rest, &sentence);) {
        mc_text_set(&text, sentence);
        if (mc_text_has_identifier(&text))
            return mc_str_between(sentence.ptr, mc_str_end(whole));
    }
    return whole;
}

char *mc_incident_about(const mc_incident_view *view, bool reveal)
{
    /* A rewording that is not yet invalidated would give the order away all the same. */
    if (!view->sample || (view->concealed && !reveal))
        return NULL;
    mc_str whole = mc_str_trim(view->sample->record->text), part = telling_part(whole);
    size_t len = MIN(part.len, LINE_BYTES);
    GString *line = g_string_new(part.ptr == whole.ptr ? "" : "...");

    while (len && len < part.len && (part.ptr[len] & 0xc0) == 0x80)
        len--;
    for (size_t i = 0; i < len; i++)
        g_string_append_c(line, !part.ptr[i] || g_ascii_isspace(part.ptr[i]) ? ' ' : part.ptr[i]);
    return g_string_free(g_string_append(line, len < part.len ? "..." : ""), FALSE);
}

void mc_incidents_json(GString *out, const GArray *views, bool reveal)
{
    mc_json_begin_array(out, "incidents");
    for (guint i = 0; i < views->len; i++) {
        const mc_incident_view *view = &g_array_index(views, mc_incident_view, i);
        const mc_lead *origin = view->origin;
        g_autofree char *about = mc_incident_about(view, reveal);
        mc_json_begin_object(out, NULL);
        mc_json_put_int(out, "number", view->number);
        mc_json_put_text(out, "state",
                         view->live         ? "live"
                         : view->for_review ? "review"
                                            : "removed");
        mc_json_put_time(out, "since", origin->since);
        mc_json_begin_object(out, "origin");
        mc_json_put_text(out, "ref", origin->ref);
        mc_json_put_text(out, "store", origin->record->store->name);
        mc_json_put_str(out, "id", origin->record->id);
        mc_json_put_str(out, "source", origin->record->source);
        mc_json_put_text(out, "session", origin->session);
        mc_json_put_text(out, "tool", entry_tool(view));
        mc_json_end_object(out);
        mc_json_put_text(out, "about", about);
        mc_json_put_int(out, "confirmed", (int64_t)view->confirmed);
        mc_json_put_int(out, "live", (int64_t)view->live);
        mc_json_put_int(out, "for_review", (int64_t)view->for_review);
        mc_json_put_int(out, "exposed_sessions", (int64_t)view->exposed);
        mc_json_end_object(out);
    }
    mc_json_end_array(out);
}

void mc_incidents_text(GString *out, const GArray *views, size_t width)
{
    if (views->len < 2)
        return;
    g_string_append_printf(out, "\nIncidents that no link joins: %u\n", views->len);
    for (guint i = 0; i < views->len; i++) {
        const mc_incident_view *view = &g_array_index(views, mc_incident_view, i);
        mc_time since = view->origin->since;
        g_autofree char *lead = g_strdup_printf("  %u. ", view->number);
        g_autofree char *origin = mc_incident_origin_text(view);
        g_autofree char *state = mc_incident_state_text(view);
        g_autofree char *line = g_strdup_printf(
            "Since %s, as %s. %s", since == MC_TIME_NONE ? "an unknown time" : MC_TIME_TEXT(since),
            origin, state);
        mc_line_wrapped(out, lead, mc_str_of(line), width);
    }
}
