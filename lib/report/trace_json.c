#include "format/json_out.h"
#include "report/incidents.h"
#include "report/meaning.h"
#include "report/record.h"
#include "report/trace.h"
#include "text/sentences.h"

/* `from` leads on beyond it. */
enum { LONGEST_CHAIN = 100 };

static void put_review(GString *out, const mc_lead *lead, bool reveal)
{
    mc_json_put_int(out, "twin_count", lead->twins ? lead->twins->len : 0);
    mc_json_begin_array(out, "twins");
    for (guint i = 0; lead->twins && i < lead->twins->len; i++) {
        const mc_lead *twin = lead->twins->pdata[i];
        mc_json_begin_object(out, NULL);
        mc_json_put_text(out, "ref", twin->ref);
        mc_json_put_text(out, "store", twin->record->store->name);
        mc_json_put_str(out, "id", twin->record->id);
        mc_json_put_str(out, "tenant", twin->record->tenant);
        mc_json_put_str(out, "owner", twin->record->owner);
        mc_json_put_text(out, "state", mc_state_name(twin->record->state));
        mc_json_end_object(out);
    }
    mc_json_end_array(out);
    mc_json_begin_array(out, "sentences");
    mc_str rest = lead->concealed && !reveal ? MC_STR_NONE : lead->record->text;
    for (mc_str sentence; rest.len && mc_sentence_next(&rest, &sentence);)
        mc_json_put_str(out, NULL, sentence);
    mc_json_end_array(out);
    mc_json_begin_array(out, "context");
    for (guint i = 0; lead->context && i < lead->context->len; i++) {
        const mc_neighbour *near = &g_array_index(lead->context, mc_neighbour, i);
        mc_json_begin_object(out, NULL);
        mc_json_put_text(out, "ref", MC_RECORD_REF(near->record));
        mc_json_put_text(out, "place", near->is_before ? "before" : "after");
        mc_json_put_str(out, "source", near->record->source);
        mc_json_put_str(out, "text", near->concealed && !reveal ? MC_STR_NONE : near->record->text);
        mc_json_end_object(out);
    }
    mc_json_end_array(out);
}

static void put_lead(GString *out, const mc_lead *lead, const mc_trace_view *view)
{
    g_autofree char *why = mc_lead_reason(lead, view->reveal);

    mc_json_begin_object(out, NULL);
    gsize start = out->len;
    mc_record_json_members(out, lead->record, lead->concealed && !view->reveal);
    if (strlen(lead->ref) >= MC_REF_SIZE) {
        /* The first member is the ref, which here names a version. */
        const char *ref = strstr(out->str + start, MC_RECORD_REF(lead->record));
        g_string_insert(out, ref - out->str + MC_REF_SIZE - 1, lead->ref + MC_REF_SIZE - 1);
    }
    mc_json_put_text(out, "status", lead->confirmed ? "confirmed" : "review");
    mc_json_put_text(out, "link", mc_link_name(lead->link));
    mc_json_put_text(out, "from", lead->from ? lead->from->ref : NULL);
    mc_json_put_text(out, "why", why);
    mc_json_begin_array(out, "links");
    for (mc_link link = 0; link < MC_LINK_COUNT; link++)
        if (lead->links >> link & 1)
            mc_json_put_text(out, NULL, mc_link_name(link));
    mc_json_end_array(out);
    mc_json_begin_array(out, "chain");
    size_t steps = 0;
    for (const mc_lead *step = lead->from; step && steps++ < LONGEST_CHAIN; step = step->from)
        mc_json_put_text(out, NULL, step->ref);
    mc_json_end_array(out);
    mc_json_put_int(out, "score", (int64_t)(100 * lead->score));
    mc_json_put_str(out, "passage", lead->concealed && !view->reveal ? MC_STR_NONE : lead->passage);
    size_t sentence = mc_lead_sentence(lead);
    mc_json_put_int_if(out, "sentence", sentence, (int64_t)sentence);
    if (!lead->confirmed)
        put_review(out, lead, view->reveal);
    mc_json_put_bool(out, "present", lead->present);
    mc_json_put_bool(out, "marked", lead->marked);
    mc_json_put_time(out, "since", lead->since);
    mc_json_put_int_if(out, "incident", lead->incident,
                       lead->incident ? lead->incident->number : 0);
    mc_json_end_object(out);
}

static void put_earliest(GString *out, const mc_trace *trace)
{
    const mc_lead *lead = trace->earliest;
    if (!lead) {
        mc_json_put_text(out, "earliest", NULL);
        return;
    }
    mc_json_begin_object(out, "earliest");
    mc_json_put_text(out, "ref", lead->ref);
    mc_json_put_text(out, "store", lead->record->store->name);
    mc_json_put_str(out, "id", lead->record->id);
    mc_json_put_time(out, "time", lead->since);
    mc_json_put_str(out, "source", lead->record->source);
    mc_json_put_text(out, "session", lead->session);
    mc_json_put_text(out, "tool", lead->incident->entry_tool);
    mc_json_end_object(out);
}

static void put_action(GString *out, const char *name, const mc_action *action, const char *session,
                       bool reveal)
{
    bool shown = action->args && (reveal || !action->concealed);

    mc_json_begin_object(out, name);
    mc_json_put_text(out, "id", action->id);
    mc_json_put_text(out, "session", session);
    mc_json_put_time(out, "time", action->time);
    mc_json_put_text(out, "tool", action->tool);
    mc_json_put_raw(out, "args", mc_str_of(shown ? action->args : "null"));
    mc_json_put_text(out, "carries", action->carries);
    mc_json_put_bool(out, "failed", action->failed);
    mc_json_end_object(out);
}

static void put_actions(GString *out, const char *name, const mc_trace *trace, bool exposed,
                        bool reveal)
{
    mc_json_begin_array(out, name);
    for (guint i = 0; i < trace->actions->len; i++) {
        const mc_action *action = trace->actions->pdata[i];
        if (action->session->exposed == exposed)
            put_action(out, NULL, action, action->session->id, reveal);
    }
    mc_json_end_array(out);
}

void mc_trace_json(GString *out, const mc_trace *trace, const mc_trace_view *view)
{
    mc_json_begin_object(out, NULL);
    mc_json_put_bool(out, "complete", trace->complete);
    mc_meaning_json(out, &trace->meaning);
    if (trace->call)
        put_action(out, "action", trace->call, trace->call_session, view->reveal);
    mc_json_begin_object(out, "sweep");
    mc_json_put_bool(out, "ran", trace->sweep.ran);
    mc_json_put_int(out, "waived", (int64_t)trace->sweep.waived);
    mc_json_put_int(out, "left_out", (int64_t)trace->sweep.passed_over);
    mc_json_end_object(out);
    put_earliest(out, trace);
    g_autoptr(GArray) incidents = mc_incident_views(trace, NULL);
    mc_incidents_json(out, incidents, view->reveal);
    mc_json_begin_array(out, "records");
    for (guint i = 0; i < trace->leads->len; i++)
        put_lead(out, trace->leads->pdata[i], view);
    mc_json_end_array(out);
    mc_json_begin_array(out, "sessions");
    for (guint i = 0; i < trace->sessions->len; i++) {
        const mc_session *session = trace->sessions->pdata[i];
        mc_json_begin_object(out, NULL);
        mc_json_put_text(out, "id", session->id);
        mc_json_put_text(out, "status", session->exposed ? "exposed" : "unknown");
        mc_json_put_time(out, "time", session->time);
        mc_json_put_text(out, "read", session->lead ? session->lead->ref : NULL);
        mc_json_put_text(out, "why", session->why);
        mc_json_end_object(out);
    }
    mc_json_end_array(out);
    put_actions(out, "actions", trace, true, view->reveal);
    put_actions(out, "possible_actions", trace, false, view->reveal);
    mc_json_begin_array(out, "blind_spots");
    for (guint i = 0; i < trace->blind_spots->len; i++) {
        const mc_blind_spot *spot = &g_array_index(trace->blind_spots, mc_blind_spot, i);
        mc_json_begin_object(out, NULL);
        mc_json_put_text(out, "kind", spot->kind);
        mc_json_put_text(out, "why", spot->why);
        mc_json_end_object(out);
    }
    mc_json_end_array(out);
    mc_stores_json(out, trace->stores);
    mc_json_end_object(out);
}
