/* The rows of Findings, Review and Trace. */
#include "recover/tidy/tidy.h"
#include "report/archive.h"
#include "report/change.h"
#include "report/groups.h"
#include "report/lines.h"
#include "report/review.h"
#include "report/timeline.h"
#include "report/trace.h"
#include "text/escape.h"
#include "tui/model/texts.h"

enum { LINE_CELLS = 200, SAMPLE_CELLS = 600, WHOLE_CELLS = 20000, MOST_SAMPLES = 20, DEEPEST = 8 };

static void put_samples(mc_lister *l, const mc_audit *audit, const mc_finding *finding, bool reveal)
{
    for (guint i = 0; i < MIN(finding->records->len, MOST_SAMPLES); i++) {
        const mc_record *record = finding->records->pdata[i];
        mc_put_provenance(g_string_append_c(l->detail, '\n'), record);
        mc_put_text(g_string_append(l->detail, "\n  "), record,
                    !reveal && mc_audit_conceals(audit, record), SAMPLE_CELLS);
    }
    if (finding->records->len > MOST_SAMPLES)
        g_string_append_printf(l->detail, "\n\nAnd %u more; Enter lists them all.",
                               finding->records->len - MOST_SAMPLES);
}

/* The verdict that all of its records have, if they have the same. */
static mc_verdict common_verdict(const mc_verdicts *verdicts, const mc_finding *finding)
{
    mc_verdict common = finding->records->len ? mc_verdicts_on(verdicts, finding->records->pdata[0])
                                              : MC_VERDICT_NONE;
    for (guint i = 1; common && i < finding->records->len; i++)
        common = mc_verdicts_on(verdicts, finding->records->pdata[i]) == common ? common
                                                                                : MC_VERDICT_NONE;
    return common;
}

static void put_reason(GString *out, const mc_audit *audit, const mc_finding *finding, bool reveal)
{
    mc_put_line(out, "%s: %s (%s)", finding->rule, finding->why, finding->id);
    if (finding->evidence && (reveal || !mc_audit_conceals_evidence(audit, finding)))
        mc_put_line(out, "Evidence:  %.*s", SAMPLE_CELLS, finding->evidence);
}

/* From where the passage starts in the record's own text, unless it had to be decoded. */
static void put_passage(GString *out, const mc_finding *finding, const mc_record *record)
{
    enum { LEAD_BYTES = 24, SHORT_TEXT = 60 };
    g_autofree char *text = mc_str_dup(record->text);
    g_autofree char *lead = g_strndup(finding->evidence, LEAD_BYTES);
    const char *at = strcasestr(text, finding->evidence) ?: strcasestr(text, lead);
    if (at) {
        g_string_append(out, at > text ? "..." : "");
        mc_escape_append_clipped(out, mc_str_skip(record->text, (size_t)(at - text)), LINE_CELLS);
    } else {
        bool is_short = !finding->is_partial && record->text.len && record->text.len <= SHORT_TEXT;
        mc_escape_append_clipped(out, is_short ? record->text : mc_str_of(finding->evidence),
                                 LINE_CELLS);
    }
}

static char *rules_of(const GPtrArray *row)
{
    const char *rule = ((const mc_finding *)row->pdata[0])->rule;
    return row->len > 1 ? g_strdup_printf("%s +%u", rule, row->len - 1) : g_strdup(rule);
}

/* The row's findings are worst first, and the first has all the records of the others. */
static void add_findings(mc_lister *l, const mc_audit *audit, const mc_verdicts *verdicts,
                         const GPtrArray *row, int rule_cells, bool reveal)
{
    static const mc_tone tones[] = {MC_TONE_DIM, MC_TONE_PLAIN, MC_TONE_WARN, MC_TONE_BAD};
    const mc_finding *finding = row->pdata[0];
    const mc_record *first = finding->records->len ? finding->records->pdata[0] : NULL;
    mc_verdict verdict = common_verdict(verdicts, finding);
    g_autofree char *rules = rules_of(row);
    mc_put(l->line, "%-6s %-*s %4u  ", mc_severity_name(finding->severity), rule_cells, rules,
           finding->records->len);
    if (verdict)
        mc_put(l->line, "[%s] ", mc_verdict_name(verdict));
    if (first && finding->evidence && (reveal || !mc_audit_conceals_evidence(audit, finding)))
        put_passage(l->line, finding, first);
    else if (first)
        mc_put_text(l->line, first, !reveal && mc_audit_conceals(audit, first), LINE_CELLS);
    put_reason(l->detail, audit, finding, reveal);
    for (guint i = 1; i < row->len; i++)
        mc_put(l->detail, "%s%s",
               i > 1 ? ", " : "Also:      ", ((const mc_finding *)row->pdata[i])->rule);
    g_string_append(l->detail, row->len > 1 ? "\n" : "");
    bool is_junk = mc_tidy_mends(finding->rule);
    if (is_junk)
        g_string_append(l->detail,
                        "Press H to tidy this. It makes no incident, and can be undone.\n");
    put_samples(l, audit, finding, reveal);
    for (guint i = 1; i < row->len; i++)
        put_reason(g_string_append(l->detail, i > 1 ? "\n" : "\n\n"), audit, row->pdata[i], reveal);
    for (guint i = 0; i < finding->records->len; i++)
        g_string_append(g_string_append(l->refs, i ? " " : ""),
                        MC_RECORD_REF(finding->records->pdata[i]));
    g_autoptr(GString) ids = g_string_new(NULL);
    for (guint i = 0; i < row->len; i++)
        mc_append_word(ids, ((const mc_finding *)row->pdata[i])->id);
    l->traits = mc_finding_has_sides(finding) ? MC_ROW_SIDES : is_junk ? MC_ROW_JUNK : 0;
    mc_lister_add(l, tones[finding->severity], finding->id, ids->str);
}

void mc_send_findings(mc_job_process *worker, const mc_case *c, bool reveal)
{
    g_autoptr(mc_verdicts) verdicts = mc_verdicts_load(c->archive, NULL);
    g_autoptr(GPtrArray) groups = mc_group_findings(c->audit->findings);
    mc_lister l = mc_lister_begin(worker);
    int rule_cells = 0;
    for (guint i = 0; i < groups->len; i++) {
        g_autofree char *rules = rules_of(groups->pdata[i]);
        rule_cells = MAX(rule_cells, (int)strlen(rules));
    }
    g_string_printf(l.heading, "LEVEL  %-*s RECS  PASSAGE", rule_cells, "RULE");
    for (guint i = 0; i < groups->len; i++)
        add_findings(&l, c->audit, verdicts, groups->pdata[i], rule_cells, reveal);
    mc_lister_end(&l, MC_VIEW_FINDINGS,
                  c->audit->complete
                      ? "No findings. Press 1 for the overview."
                      : "No findings in what could be read. Press 1 for the blind spots.");
}

static void put_lead(GString *out, const mc_lead *lead, bool reveal)
{
    g_autofree char *why = mc_lead_reason(lead, reveal);
    mc_put_provenance(out, lead->record);
    if (lead->twins)
        mc_put(out, "  +%s", MC_COUNT_TEXT(lead->twins->len, "twin"));
    g_string_append(out, lead->present ? "\n" : "  (gone)\n");
    /* The pane wraps the lines. */
    if (lead->record->text.len <= WHOLE_CELLS) {
        mc_review_lines(out, lead,
                        &(mc_trace_view){.reveal = reveal, .all = true, .width = WHOLE_CELLS});
    } else {
        mc_put_text(out, lead->record, lead->concealed && !reveal, WHOLE_CELLS);
        g_string_append_c(out, '\n');
    }
    mc_put_line(g_string_append_c(out, '\n'), "%s", why);
    const mc_lead *from = lead->from;
    if (!from || lead->link == MC_LINK_EXACT || lead->link == MC_LINK_SWEEP)
        return;
    if (!reveal && (from->concealed || lead->concealed)) {
        g_string_append(out, "That text is invalidated; v shows the comparison.\n");
        return;
    }
    mc_str before = from->record->text, after = lead->record->text;
    mc_word_diff(g_string_append(out, "[-only there-] {+only here+}:\n"),
                 (mc_str){before.ptr, MIN(before.len, WHOLE_CELLS)},
                 (mc_str){after.ptr, MIN(after.len, WHOLE_CELLS)}, false);
}

void mc_send_review(mc_job_process *worker, const mc_case *c, bool reveal)
{
    mc_lister l = mc_lister_begin(worker);
    g_string_append(l.heading, "LINK        PASSAGE");
    for (guint i = 0; c->trace && i < c->trace->leads->len; i++) {
        const mc_lead *lead = c->trace->leads->pdata[i];
        if (lead->confirmed)
            continue;
        mc_put(l.line, "%-11s ", mc_link_name(lead->link));
        if (lead->passage.len && (reveal || !lead->concealed))
            mc_escape_append_clipped(l.line, lead->passage, LINE_CELLS);
        else
            mc_put_text(l.line, lead->record, lead->concealed && !reveal, LINE_CELLS);
        put_lead(l.detail, lead, reveal);
        g_string_append(l.refs, lead->ref);
        mc_lister_add(&l, MC_TONE_PLAIN, lead->ref, NULL);
    }
    for (guint i = 0; i < c->held->len; i++) {
        g_string_append(l.line, "held by the ");
        mc_lister_add_record(&l, c->held->pdata[i], NULL,
                             !reveal && mc_list_matcher_conceals(c->matcher, c->held->pdata[i]));
    }
    mc_lister_end(&l, MC_VIEW_REVIEW,
                  c->trace ? "Nothing awaits a verdict. Press 4 for the trace, or X to quarantine "
                             "all that is confirmed."
                           : "Nothing awaits a verdict. Mark a record as poison in Findings (2), "
                             "and what resembles it comes here.");
}

static void add_session(mc_lister *l, const mc_session *session, GHashTable *actions,
                        unsigned depth, bool reveal)
{
    const char *id = session->id ? session->id : "(no session)";
    mc_put(l->line, "%*s%s %s  %s", (int)(2 * MIN(depth, DEEPEST)), "",
           session->exposed ? "read by" : "perhaps read by", id, MC_MINUTE_TEXT(session->time));
    mc_put_line(l->detail, "%s", session->why ? session->why : "");
    mc_lister_add(l, MC_TONE_DIM, id, NULL);
    const GPtrArray *own = g_hash_table_lookup(actions, session);
    for (guint i = 0; own && i < own->len; i++) {
        const mc_action *action = own->pdata[i];
        mc_put(l->line, "%*s%s %s %.200s", (int)(2 * MIN(depth, DEEPEST) + 2), "",
               action->carries ? "! then" : "then", action->tool ? action->tool : "",
               mc_action_args(action, reveal));
        mc_put_line(l->detail, "%s  %s%s", MC_TIME_TEXT(action->time),
                    action->tool ? action->tool : "", action->failed ? " (failed)" : "");
        if (action->carries && (reveal || !action->concealed))
            mc_put_line(l->detail, "It carries the poison's %s", action->carries);
        mc_put_line(l->detail, "%.*s", WHOLE_CELLS, mc_action_args(action, reveal));
        mc_lister_add(l, action->carries ? MC_TONE_WARN : MC_TONE_DIM, NULL, NULL);
    }
}

static void file_under(GHashTable *table, const void *key, const void *item)
{
    if (!g_hash_table_contains(table, key))
        g_hash_table_insert(table, (void *)key, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(table, key), (void *)item);
}

void mc_send_trace(mc_job_process *worker, const mc_case *c, bool reveal)
{
    /* Sessions by the lead that they read, and actions by their session. */
    g_autoptr(GHashTable) below =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; c->trace && i < c->trace->sessions->len; i++) {
        const mc_session *session = c->trace->sessions->pdata[i];
        file_under(below, session->lead && session->lead->confirmed ? session->lead : NULL,
                   session);
    }
    for (guint i = 0; c->trace && i < c->trace->actions->len; i++)
        file_under(below, ((const mc_action *)c->trace->actions->pdata[i])->session,
                   c->trace->actions->pdata[i]);
    g_autoptr(GArray) tree = mc_case_tree(c);
    mc_lister l = mc_lister_begin(worker);
    g_string_append(l.heading, "RECORDS, THE SESSIONS THAT READ THEM, AND WHAT THOSE DID");
    for (guint i = 0; i <= tree->len; i++) {
        mc_branch branch = i < tree->len ? g_array_index(tree, mc_branch, i) : (mc_branch){0};
        const mc_lead *lead = branch.lead;
        if (lead) {
            mc_put(l.line, "%*s%s%s %s%s: ", (int)(2 * MIN(branch.depth, DEEPEST)), "",
                   branch.depth ? "+ " : "", branch.depth ? mc_link_name(lead->link) : "start",
                   lead->record->store->name, lead->present ? "" : " (gone)");
            mc_put_text(l.line, lead->record, lead->concealed && !reveal, LINE_CELLS);
            put_lead(l.detail, lead, reveal);
            g_string_append(l.refs, lead->ref);
            mc_lister_add(&l, lead->present ? MC_TONE_BAD : MC_TONE_PLAIN, lead->ref, NULL);
        }
        const GPtrArray *sessions = g_hash_table_lookup(below, lead);
        for (guint j = 0; sessions && j < sessions->len; j++)
            add_session(&l, sessions->pdata[j], below, lead ? branch.depth + 1 : 0, reveal);
    }
    mc_lister_end(&l, MC_VIEW_TRACE, "Nothing is marked as poison. Press 2, and p on a finding.");
}
