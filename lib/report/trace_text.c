#include "report/incidents.h"
#include "report/lines.h"
#include "report/meaning.h"
#include "report/review.h"
#include "report/trace.h"

enum { REVIEW_SHOWN = 10, SESSIONS_SHOWN = 5, ACTIONS_SHOWN = 10, DEEPEST_INDENT = 8 };

char *mc_lead_reason(const mc_lead *lead, bool reveal)
{
    GString *why = g_string_new(NULL);

    if (lead->link > MC_LINK_VERDICT && lead->link != MC_LINK_READ)
        g_string_printf(why, "From %s: ", lead->from ? lead->from->ref : "the given text");
    /* A given text is often one address, which a record holds whole. */
    g_string_append_printf(why, "%s %s", why->len ? "this" : "This",
                           lead->link == MC_LINK_SIMILAR && !lead->from
                               ? "holds it, or most of its words"
                               : mc_link_phrase(lead->link));
    if (lead->shared && (reveal || !lead->concealed))
        g_string_append_printf(
            why, lead->link == MC_LINK_READ ? ", and shares %s with it" : " (%s)", lead->shared);
    if (lead->marked && lead->link != MC_LINK_VERDICT)
        g_string_append(why, ", and is marked poison");
    return g_string_free(g_string_append_c(why, '.'), FALSE);
}

typedef struct {
    GString *out;
    const mc_trace *trace;
    const mc_trace_view *view;
    size_t width;
} page;

static void put_line(const page *p, const char *lead, const char *format, ...) G_GNUC_PRINTF(3, 4);

static void put_line(const page *p, const char *lead, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *line = g_strdup_vprintf(format, args);
    va_end(args);
    mc_line_wrapped(p->out, lead, mc_str_of(line), p->width);
}

static void put_rest(const page *p, size_t count, size_t shown)
{
    if (count > shown && !p->view->all)
        put_line(p, "  ", "and %zu more; --all lists them", count - shown);
}

static char *describe(const mc_lead *lead)
{
    const mc_record *record = lead->record;
    GString *line = g_string_new(NULL);

    g_string_printf(line, "%s  %s%s  %s", lead->ref, mc_link_name(lead->link),
                    lead->marked && lead->link != MC_LINK_VERDICT ? ", marked" : "",
                    record->store->name);
    if (lead->is_field)
        g_string_append(line, " (another field of it)");
    else if (!lead->present)
        g_string_append(line, " (no longer there)");
    else if (record->state != MC_STATE_LIVE)
        g_string_append(line, " (copy)");
    if (lead->copies)
        g_string_append_printf(line, " +%s", MC_COUNT_WORDS(lead->copies, "copy", "copies"));
    if (lead->twins)
        g_string_append_printf(line, " +%s", MC_COUNT_TEXT(lead->twins->len, "twin"));
    mc_str holder = record->tenant.len ? record->tenant : record->owner;
    if (!lead->confirmed && holder.len)
        g_string_append_printf(line, "  %.*s", MC_STR_ARG(holder));
    if (lead->since != MC_TIME_NONE)
        g_string_append_printf(line, "  %s", MC_TIME_TEXT(lead->since));
    if (record->source.len)
        g_string_append_printf(line, "  %.*s", MC_STR_ARG(record->source));
    return g_string_free(line, FALSE);
}

typedef struct {
    const mc_lead *lead;
    size_t depth;
    bool last;
} branch;

static void push_children(GArray *stack, GHashTable *children, const mc_lead *parent, size_t depth)
{
    const GPtrArray *list = g_hash_table_lookup(children, parent);
    for (guint i = list ? list->len : 0; i-- > 0;) {
        branch child = {.lead = list->pdata[i], .depth = depth, .last = i + 1 == list->len};
        g_array_append_val(stack, child);
    }
}

static void put_tree(const page *p, size_t confirmed)
{
    g_autoptr(GHashTable) children =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(branch));
    g_autoptr(GString) rails = g_string_new(NULL);

    for (size_t i = 0; i < confirmed; i++) {
        const mc_lead *lead = p->trace->leads->pdata[i];
        if (lead->repeats)
            continue;
        if (!g_hash_table_contains(children, lead->from))
            g_hash_table_insert(children, (gpointer)lead->from, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(children, lead->from), (gpointer)lead);
    }
    for (push_children(stack, children, NULL, 0); stack->len > 0;) {
        branch at = g_array_index(stack, branch, stack->len - 1);
        g_autofree char *line = describe(at.lead);
        g_array_set_size(stack, stack->len - 1);

        g_string_truncate(rails, at.depth ? 3 * (MIN(at.depth, DEEPEST_INDENT) - 1) : 0);
        g_autofree char *lead = g_strconcat("  ", rails->str,
                                            !at.depth ? ""
                                            : at.last ? "`- "
                                                      : "|- ",
                                            NULL);
        mc_line_clipped(p->out, lead, mc_str_of(line), p->width);
        g_string_append(rails, !at.depth ? "" : at.last ? "   " : "|  ");
        if (at.lead->link != MC_LINK_EXACT || !at.lead->from) {
            bool more = g_hash_table_contains(children, at.lead);
            g_autofree char *under = g_strconcat("  ", rails->str, more ? "| " : "  ", NULL);
            mc_line_clipped(p->out, under, mc_lead_text(at.lead, p->view->reveal), p->width);
        }
        push_children(stack, children, at.lead, at.depth + 1);
    }
}

static void put_review(const page *p, size_t confirmed)
{
    const GPtrArray *leads = p->trace->leads;
    size_t count = leads->len - confirmed;

    g_string_append_printf(p->out, "\nFor review: %zu%s\n", count, count ? ", best first" : "");
    for (size_t i = 0; i < count && (p->view->all || i < REVIEW_SHOWN); i++) {
        const mc_lead *lead = leads->pdata[confirmed + i];
        g_autofree char *line = describe(lead);
        g_autofree char *why = mc_lead_reason(lead, p->view->reveal);
        mc_line_clipped(p->out, "  ", mc_str_of(line), p->width);
        mc_line_clipped(p->out, "    ", mc_str_of(why), p->width);
        mc_review_lines(p->out, lead, p->view);
    }
    put_rest(p, count, REVIEW_SHOWN);
    if (p->trace->sweep.waived)
        put_line(p, "  ", "The sweep is waived for %s.",
                 MC_COUNT_TEXT(p->trace->sweep.waived, "record"));
}

static void put_sessions(const page *p, bool exposed)
{
    size_t count = 0, shown = 0;

    for (guint i = 0; i < p->trace->sessions->len; i++)
        count += ((const mc_session *)p->trace->sessions->pdata[i])->exposed == exposed;
    if (count == 0 && !exposed)
        return;
    g_string_append_printf(p->out, "\nSessions %s: %zu\n",
                           exposed ? "known to have read poison" : "that may have", count);
    for (guint i = 0; i < p->trace->sessions->len; i++) {
        const mc_session *session = p->trace->sessions->pdata[i];
        if (session->exposed == exposed && (shown++ < SESSIONS_SHOWN || p->view->all))
            put_line(p, "  ", "%s %s %s%s%s", session->id ? session->id : "(no session)",
                     MC_TIME_TEXT(session->time), session->lead ? session->lead->ref : "",
                     session->lead ? ": " : "", session->why);
    }
    put_rest(p, count, SESSIONS_SHOWN);
}

static void put_actions(const page *p)
{
    const GPtrArray *actions = p->trace->actions;

    if (actions->len)
        g_string_append_printf(p->out,
                               "\nActions after such a read: %u (! carries the poison's "
                               "content, ? the read is unknown)\n",
                               actions->len);
    for (guint i = 0; i < actions->len && (p->view->all || i < ACTIONS_SHOWN); i++) {
        const mc_action *action = actions->pdata[i];
        const char *args = mc_action_args(action, p->view->reveal);
        char lead[] = {action->carries ? '!' : ' ', action->session->exposed ? ' ' : '?', ' ', 0};
        g_autofree char *line = g_strdup_printf(
            "%s %s %s%s %s", MC_TIME_TEXT(action->time), action->session->id,
            action->tool ? action->tool : "", action->failed ? " (failed)" : "", args);
        (p->view->all ? mc_line_wrapped : mc_line_clipped)(p->out, lead, mc_str_of(line), p->width);
    }
    put_rest(p, actions->len, ACTIONS_SHOWN);
}

static void put_earliest(const page *p)
{
    const mc_lead *lead = p->trace->earliest;
    if (!lead)
        return;
    const char *tool = lead->incident->entry_tool;
    mc_str source = lead->record->source.len ? lead->record->source : MC_STR("unknown");
    put_line(p, "Earliest write: ", "%s in %s at %s, source %.*s%s%s%s%s", lead->ref,
             lead->record->store->name, MC_TIME_TEXT(lead->since), MC_STR_ARG(source),
             lead->session ? ", session " : "", lead->session ? lead->session : "",
             tool ? ", after a call of " : "", tool ? tool : "");
}

static void put_call(const page *p)
{
    const mc_action *call = p->trace->call;

    put_line(p, "Call: ", "%s%s at %s in session %s, id %s", call->tool ?: "a tool",
             call->failed ? " (failed)" : "",
             call->time == MC_TIME_NONE ? "no stated time" : MC_TIME_TEXT(call->time),
             p->trace->call_session ?: "(none)", call->id);
    put_line(p, "      ", "%s", mc_action_args(call, p->view->reveal));
    put_review(p, 0);
    if (p->trace->blind_spots->len)
        g_string_append(p->out, "\nBlind spots:\n");
    for (guint i = 0; i < p->trace->blind_spots->len; i++)
        put_line(p, "  ", "%s", g_array_index(p->trace->blind_spots, mc_blind_spot, i).why);
    if (p->trace->leads->len) {
        mc_advise(p->out, "\nNext: ", "memcase mark poison REF");
        g_string_append(p->out, "  (then trace without --action)\n");
    }
}

void mc_trace_text(GString *out, const mc_trace *trace, const mc_trace_view *view)
{
    page p = {.out = out, .trace = trace, .view = view, .width = mc_layout_width(view->width)};
    g_autoptr(GPtrArray) present = mc_trace_confirmed(trace);
    size_t confirmed = 0;

    if (trace->call) {
        put_call(&p);
        return;
    }
    while (confirmed < trace->leads->len && ((mc_lead *)trace->leads->pdata[confirmed])->confirmed)
        confirmed++;
    g_string_append_printf(out, "Confirmed: %zu, of which %u live in the stores now\n", confirmed,
                           present->len);
    put_tree(&p, confirmed);
    put_earliest(&p);
    g_autoptr(GArray) incidents = mc_incident_views(trace, NULL);
    mc_incidents_text(out, incidents, p.width);
    put_review(&p, confirmed);
    put_sessions(&p, true);
    put_sessions(&p, false);
    put_actions(&p);
    g_autofree char *caveat = mc_meaning_caveat(&trace->meaning);
    if (trace->blind_spots->len || caveat)
        g_string_append(out, "\nBlind spots:\n");
    for (guint i = 0; i < trace->blind_spots->len; i++)
        put_line(&p, "  ", "%s", g_array_index(trace->blind_spots, mc_blind_spot, i).why);
    if (caveat)
        put_line(&p, "  ", "%s", caveat);

    g_autoptr(GString) unmarked = g_string_new(NULL);
    for (size_t i = 0; i < confirmed; i++) {
        const mc_lead *lead = trace->leads->pdata[i];
        if (!lead->from && !lead->marked && unmarked->len < p.width)
            mc_append_word(unmarked, lead->ref);
    }
    if (unmarked->len)
        mc_advise(out, "\nTo keep the start: ", "memcase mark poison %s", unmarked->str);
    if (confirmed < trace->leads->len) {
        mc_advise(out, "\nNext: ", "memcase mark poison|innocent REF...");
        g_string_append(out, "  (then trace again)\n");
    } else if (present->len) {
        mc_advise(out, "\nNext: ", "memcase quarantine --confirmed --dry-run");
        g_string_append_c(out, '\n');
    }
    if (!trace->sweep.ran) {
        mc_advise(out, "\nTo list what may carry it in other words: ", "memcase trace --sweep");
        g_string_append_c(out, '\n');
    }
}

const char *mc_action_args(const mc_action *action, bool reveal)
{
    return action->concealed && !reveal ? mc_concealed() : action->args ? action->args : "";
}
