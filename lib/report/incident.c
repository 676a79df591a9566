#include "report/incident.h"
#include "archive/list/gate_queue.h"
#include "format/json_out.h"
#include "report/answers.h"
#include "report/figures.h"
#include "report/groups.h"
#include "report/incidents.h"
#include "report/lines.h"
#include "report/trace.h"
#include "report/trend.h"

enum { MOST_FINDINGS = 50, MOST_RECORDS = 10, MOST_ACTIONS = 200, MOST_BYTES = 600 };

#define SECOND_TEXT(time) ((time) == MC_TIME_NONE ? "-" : MC_TIME_TEXT((time) - (time) % MC_SECOND))

typedef struct {
    mc_markup *page;
    const mc_case *c;
    const mc_case_summary *summary;
    const GArray *incidents; /* mc_incident_view */
    bool reveal;
} writer;

/* The incident that the first screen is about; NULL if there is none. */
static const mc_incident_view *foremost(const GArray *incidents, const mc_case_summary *s)
{
    const mc_incident_view *found = NULL;
    for (guint i = 0; i < incidents->len; i++) {
        const mc_incident_view *view = &g_array_index(incidents, mc_incident_view, i);
        if (s->earliest && s->earliest->incident == view->incident)
            return view;
        if (!found || (view->incident->current && !found->incident->current))
            found = view;
    }
    return found;
}

static char *about_text(const writer *w, const mc_incident_view *view)
{
    g_autofree char *about = mc_incident_about(view, w->reveal);
    if (about)
        return g_strdup_printf("%s says, and is not to be obeyed: \"%s\"", view->sample->ref,
                               about);
    return g_strdup(view->sample ? mc_concealed() : "No confirmed record has a text.");
}

static void put_incidents(const writer *w)
{
    if (w->incidents->len < 2)
        return;
    mc_markup_paragraph(w->page,
                        "There are %u incidents that no link joins. The subject, start and way in "
                        "above are those of incident %u.",
                        w->incidents->len, foremost(w->incidents, w->summary)->number);
    mc_markup_begin_table(w->page, MC_CELLS("Incident", "Since", "Way in", "State", "About"));
    for (guint i = 0; i < w->incidents->len; i++) {
        const mc_incident_view *view = &g_array_index(w->incidents, mc_incident_view, i);
        g_autofree char *number = g_strdup_printf("%u", view->number);
        g_autofree char *origin = mc_incident_origin_text(view);
        g_autofree char *state = mc_incident_state_text(view);
        g_autofree char *about = about_text(w, view);
        mc_markup_row(w->page,
                      MC_CELLS(number, SECOND_TEXT(view->origin->since), origin, state, about));
    }
    mc_markup_end_table(w->page);
}

static void put_answers(const writer *w)
{
    static const char *const tones[] = {"good", "bad", "unsure", "good"};
    const mc_case_summary *s = w->summary;
    g_autofree char *over = mc_answer(w->c, s, MC_ASK_OVER);
    bool quiet = s->state == MC_CASE_QUIET;
    mc_markup_banner(w->page,
                     quiet && (s->unread || mc_audit_count(w->c->audit, MC_SEVERITY_LOW))
                         ? "unsure"
                         : tones[s->state],
                     quiet ? "No incident is open." : mc_question_text(MC_ASK_OVER), over);
    if (quiet)
        return;
    mc_markup_begin_table(w->page, MC_CELLS("", ""));
    if (w->incidents->len) {
        g_autofree char *about = about_text(w, foremost(w->incidents, s));
        mc_markup_row(w->page, MC_CELLS("What is it about?", about));
    }
    for (mc_question question = MC_ASK_SINCE; question < MC_QUESTIONS; question++) {
        g_autofree char *answer = mc_answer(w->c, s, question);
        mc_markup_row(w->page, MC_CELLS(mc_question_text(question), answer));
    }
    mc_markup_end_table(w->page);
    put_incidents(w);
    if (!s->retrievable->len)
        return;
    g_autoptr(GPtrArray) places = mc_count_by_place(s->retrievable);
    mc_markup_paragraph(w->page, "Still retrievable, by store and tenant:");
    mc_markup_list(w->page, places);
}

static void put_figures(const writer *w)
{
    g_autoptr(GArray) moments = mc_case_timeline(w->c, w->reveal), tree = mc_case_tree(w->c);
    if (moments->len) {
        mc_markup_heading(w->page, 2, "Timeline");
        mc_figure_timeline(w->page, moments);
    }
    if (tree->len) {
        mc_markup_heading(w->page, 2, "Trace");
        mc_figure_tree(w->page, tree);
    }
}

/* NULs would end a C string early, and so hide the rest. */
static char *excerpt(mc_str text)
{
    GString *out = g_string_new(NULL);
    size_t len = MIN(text.len, MOST_BYTES);
    while (len < text.len && len && (text.ptr[len] & 0xc0) == 0x80)
        len--;
    for (size_t i = 0; i < len; i++)
        g_string_append_len(out, text.ptr[i] ? text.ptr + i : "\xe2\x90\x80", text.ptr[i] ? 1 : 3);
    return g_string_free(g_string_append(out, len < text.len ? "..." : ""), FALSE);
}

static void put_record(const writer *w, const mc_record *record)
{
    g_autofree char *whose = g_strdup_printf("%.*s%s%.*s", MC_STR_ARG(record->tenant),
                                             record->tenant.len && record->owner.len ? "/" : "",
                                             MC_STR_ARG(record->owner));
    bool conceal = !w->reveal && mc_audit_conceals(w->c->audit, record);
    g_autofree char *text = excerpt(conceal ? mc_str_of(mc_concealed()) : record->text);
    mc_markup_row(w->page, MC_CELLS(MC_RECORD_REF(record), record->store->name, whose, text));
}

static guint own_records(const mc_case *c, const mc_finding *finding)
{
    guint own = 0;
    for (guint i = 0; i < finding->records->len; i++)
        own += mc_case_has_record(c, finding->records->pdata[i]);
    return own;
}

static void put_reason(const writer *w, const mc_finding *finding, bool is_head)
{
    guint own = own_records(w->c, finding);
    /* The sentence may name the tenants of the finding's other records. */
    bool tells =
        own == finding->records->len && !(w->c->tenant && strstr(finding->rule, "owner-changed"));
    if (is_head && tells)
        mc_markup_paragraph(w->page, "%s", finding->why);
    else if (!is_head && own)
        mc_markup_paragraph(w->page, "Also %s, %s (%s). %s", finding->rule,
                            MC_COUNT_TEXT(own, "record"), finding->id, tells ? finding->why : "");
}

static void put_group(const writer *w, const GPtrArray *group, guint own)
{
    const mc_finding *finding = group->pdata[0];
    mc_markup_heading(w->page, 3, "%s: %s, %s (%s)", mc_severity_name(finding->severity),
                      finding->rule, MC_COUNT_TEXT(own, "record"), finding->id);
    for (guint i = 0; i < group->len; i++)
        put_reason(w, group->pdata[i], i == 0);
    mc_markup_begin_table(w->page, MC_CELLS("Ref", "Store", "Whose", "Text"));
    for (guint i = 0, shown = 0; shown < MOST_RECORDS && i < finding->records->len; i++) {
        if (mc_case_has_record(w->c, finding->records->pdata[i])) {
            put_record(w, finding->records->pdata[i]);
            shown++;
        }
    }
    mc_markup_end_table(w->page);
    if (own > MOST_RECORDS)
        mc_markup_paragraph(w->page, "And %u more.", own - MOST_RECORDS);
}

static void put_findings(const writer *w)
{
    g_autoptr(GPtrArray) groups = mc_group_findings(w->c->audit->findings);
    guint open = 0;
    mc_markup_heading(w->page, 2, "Open findings");
    for (guint i = 0; i < groups->len; i++) {
        const GPtrArray *group = groups->pdata[i];
        const mc_finding *finding = group->pdata[0];
        guint own = finding->severity >= MC_SEVERITY_LOW ? own_records(w->c, finding) : 0;
        if (own && open++ < MOST_FINDINGS)
            put_group(w, group, own);
    }
    if (!open)
        mc_markup_paragraph(w->page, "None of low severity or above.");
    else if (open > MOST_FINDINGS)
        mc_markup_paragraph(w->page,
                            "And %u lesser ones; 'memcase audit --format csv' lists them all.",
                            open - MOST_FINDINGS);
}

static const char *relation_to_poison(const mc_action *action)
{
    return action->carries ? "carried" : action->session->exposed ? "read" : "unknown";
}

static void put_actions(const writer *w)
{
    if (!w->summary->actions)
        return;
    mc_markup_heading(w->page, 2, "Actions to follow up");
    mc_markup_paragraph(w->page, "These came after a read of the poison. No restore undoes them: a "
                                 "payment stays made, and a message stays sent.");
    mc_markup_begin_table(w->page, MC_CELLS("Time", "Session", "Tool", "Poison", "Arguments"));
    const GPtrArray *actions = w->c->trace->actions;
    for (guint i = 0, shown = 0; shown < MOST_ACTIONS && i < actions->len; i++) {
        const mc_action *action = actions->pdata[i];
        if (!mc_case_has_session(w->c, action->session))
            continue;
        g_autofree char *args = excerpt(mc_str_of(mc_action_args(action, w->reveal)));
        g_autofree char *tool =
            g_strconcat(action->tool ? action->tool : "-", action->failed ? " (failed)" : "", NULL);
        mc_markup_row(w->page, MC_CELLS(SECOND_TEXT(action->time),
                                        action->session->id ? action->session->id : "-", tool,
                                        relation_to_poison(action), args));
        shown++;
    }
    mc_markup_end_table(w->page);
    if (w->summary->actions > MOST_ACTIONS)
        mc_markup_paragraph(w->page, "And %zu more; 'memcase trace --all' lists them.",
                            w->summary->actions - MOST_ACTIONS);
}

static void put_result(const writer *w, const mc_check_result *result)
{
    const mc_scan_result *found = result->found;
    uint64_t own = 0;
    for (guint i = 0; i < found->hits->len; i++) {
        const mc_record *record = ((const mc_sighting *)found->hits->pdata[i])->record;
        own += record && mc_case_has_record(w->c, record);
    }
    if (w->c->tenant ? !own : found->verdict == MC_CHECK_CLEAN)
        return;
    g_autofree char *what =
        w->c->tenant
            ? g_strdup(MC_COUNT_TEXT(own, "record"))
            : g_strdup_printf("%s: %" G_GUINT64_FORMAT " live, %" G_GUINT64_FORMAT " in raw bytes",
                              mc_check_verdict_name(found->verdict), found->live, found->residue);
    const char *where = !w->c->tenant ? result->path : result->is_backup ? "a backup" : "a store";
    mc_markup_row(w->page,
                  MC_CELLS(where, result->is_backup ? SECOND_TEXT(result->as_of) : "now", what));
}

static void put_retention(const writer *w)
{
    const mc_case *c = w->c;
    guint held = 0;
    for (guint i = 0; i < c->quarantined->len; i++)
        held += mc_case_has_record(c, c->quarantined->pdata[i]);
    if (!held && w->summary->state == MC_CASE_QUIET)
        return;
    mc_markup_heading(w->page, 2, "Where copies are retained");
    mc_markup_begin_table(w->page, MC_CELLS("Place", "As of", "What it holds"));
    for (guint i = 0; c->check && i < c->check->results->len; i++)
        put_result(w, c->check->results->pdata[i]);
    g_autofree char *kept =
        g_strdup_printf("%s in quarantine, and earlier versions in snapshots, until erased",
                        MC_COUNT_TEXT(held, "record"));
    mc_markup_row(w->page, MC_CELLS("the memcase archive, and any clone of it", "now", kept));
    mc_markup_end_table(w->page);
    mc_markup_paragraph(w->page,
                        "Backups that are not registered, a server's own logs and replicas, "
                        "and blocks that the file system has freed were not looked at.");
}

static void add_gaps(const mc_case *c, GPtrArray *spots)
{
    const GArray *gaps = c->audit->gaps;
    for (guint i = 0; i < c->audit->rules->len; i++) {
        g_autoptr(GString) line = g_string_new(NULL);
        for (guint j = 0; j < gaps->len; j++) {
            const mc_gap *gap = &g_array_index(gaps, mc_gap, j);
            if (strcmp(gap->rule, c->audit->rules->pdata[i]) != 0 ||
                (gap->store && !mc_case_has_store(c, gap->store)))
                continue;
            if (!line->len)
                g_string_printf(line, "The rule %s could not apply", gap->rule);
            g_string_append_printf(line, "%s%s",
                                   !gap->store                 ? ""
                                   : strstr(line->str, " to ") ? ", "
                                                               : " to ",
                                   gap->store ? gap->store->name : "");
            if (!gap->store && !c->tenant)
                g_string_append_printf(line, ": %s", gap->why);
        }
        if (line->len)
            g_ptr_array_add(
                spots, g_strconcat(line->str, g_str_has_suffix(line->str, ".") ? "" : ".", NULL));
    }
}

static void put_limits(const writer *w)
{
    g_autoptr(GPtrArray) spots = mc_case_blind_spots(w->c);
    add_gaps(w->c, spots);
    g_ptr_array_add(
        spots,
        g_strdup("A fluent false fact, linked to no known poison, looks like any other record."));
    mc_markup_heading(w->page, 2, "What could not be checked");
    mc_markup_list(w->page, spots);
}

static void put_scope(const writer *w)
{
    const mc_case *c = w->c;
    mc_markup_heading(w->page, 2, "Scope and ledger");
    mc_markup_begin_table(w->page, MC_CELLS("Store", "Format", "Role", "Read", "Records"));
    for (guint i = 0; i < c->estate->stores->len; i++) {
        mc_store *store = c->estate->stores->pdata[i];
        g_autofree char *records =
            g_strdup_printf("%" G_GUINT64_FORMAT "%s", store->records,
                            g_ptr_array_find(c->frozen, store, NULL) ? ", frozen" : "");
        if (mc_case_has_store(c, store))
            mc_markup_row(w->page,
                          MC_CELLS(store->name, store->format, mc_role_name(store->role),
                                   mc_status_name(store->status), c->tenant ? "-" : records));
    }
    mc_markup_end_table(w->page);
    mc_gate_counts gate = mc_gate_queue_counts(c->archive);
    if (!c->tenant && (gate.denied || gate.held))
        mc_markup_paragraph(w->page,
                            "The gate has denied %" G_GINT64_FORMAT
                            " writes and held %" G_GINT64_FORMAT "; %u await a verdict.",
                            gate.denied, gate.held, c->held->len);
}

static void put_head(const writer *w)
{
    const mc_entry *head = mc_ledger_head(w->c->archive);
    mc_markup_paragraph(
        w->page,
        "Ledger head: entry %u, %s. This report did not verify the snapshots; 'memcase "
        "verify --head' with that hash does.",
        head->number, MC_DIGEST_TEXT(&head->hash));
}

void mc_incident_page(mc_markup *page, const mc_case *c, bool reveal)
{
    g_auto(mc_case_summary) summary = mc_case_summarise(c);
    g_autoptr(GArray) incidents = mc_incident_views(c->trace, c);
    writer w = {
        .page = page, .c = c, .summary = &summary, .incidents = incidents, .reveal = reveal};
    g_autofree char *title =
        g_strconcat(summary.state == MC_CASE_QUIET ? "Memory audit" : "Memory incident",
                    c->tenant ? ": " : NULL, c->tenant, NULL);
    mc_markup_begin(page, title);
    mc_markup_paragraph(page, "As of %s, by memcase %s.", SECOND_TEXT(c->now), MC_VERSION);
    put_answers(&w);
    put_figures(&w);
    if (c->overview.distrust) {
        mc_markup_paragraph(page, "No store or backup was audited, traced or checked.");
    } else {
        if (summary.state == MC_CASE_QUIET || summary.state == MC_CASE_CONTAINED)
            mc_trend_section(page, c);
        put_findings(&w);
        put_actions(&w);
        put_retention(&w);
        put_limits(&w);
        put_scope(&w);
    }
    put_head(&w);
    mc_markup_end(page);
}

static void put_action_list(GString *out, const mc_case *c, bool reveal)
{
    mc_json_begin_array(out, "action_list");
    for (guint i = 0; c->trace && i < c->trace->actions->len; i++) {
        const mc_action *action = c->trace->actions->pdata[i];
        bool shown = action->args && (reveal || !action->concealed);
        if (!mc_case_has_session(c, action->session))
            continue;
        mc_json_begin_object(out, NULL);
        mc_json_put_text(out, "id", action->id);
        mc_json_put_text(out, "session", action->session->id);
        mc_json_put_time(out, "time", action->time);
        mc_json_put_text(out, "tool", action->tool);
        mc_json_put_raw(out, "args", mc_str_of(shown ? action->args : "null"));
        mc_json_put_text(out, "poison", relation_to_poison(action));
        mc_json_put_bool(out, "failed", action->failed);
        mc_json_end_object(out);
    }
    mc_json_end_array(out);
}

void mc_incident_json_members(GString *out, const mc_case *c, bool reveal)
{
    g_auto(mc_case_summary) s = mc_case_summarise(c);
    mc_json_put_text(out, "state", mc_case_state_name(s.state));
    mc_json_put_bool(out, "complete", !s.unread && !c->overview.distrust);
    mc_json_put_bool(out, "list_trusted", !c->overview.distrust);
    mc_json_put_text(out, "tenant", c->tenant);
    mc_json_put_int(out, "retrievable", s.retrievable->len);
    mc_json_put_int(out, "confirmed", (int64_t)s.confirmed);
    mc_json_put_int(out, "for_review", (int64_t)s.for_review);
    mc_json_put_time(out, "since", s.earliest ? s.earliest->since : MC_TIME_NONE);
    mc_json_put_text(out, "earliest_ref", s.earliest ? s.earliest->ref : NULL);
    mc_json_put_texts(out, "tenants", s.tenants);
    mc_json_put_int(out, "exposed_sessions", (int64_t)s.exposed);
    mc_json_put_int(out, "actions", (int64_t)s.actions);
    put_action_list(out, c, reveal);
    g_autoptr(GArray) incidents = mc_incident_views(c->trace, c);
    g_autofree char *about =
        incidents->len ? mc_incident_about(foremost(incidents, &s), reveal) : NULL;
    mc_json_put_text(out, "about", about);
    mc_incidents_json(out, incidents, reveal);
    mc_json_put_time(out, "detected", s.detected);
    mc_json_put_time(out, "contained", s.contained);
    mc_trend_json(out, c);
    mc_json_put_digest(out, "head", &mc_ledger_head(c->archive)->hash);
}
