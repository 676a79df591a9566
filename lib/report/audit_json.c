#include "format/json_out.h"
#include "report/audit.h"
#include "report/meaning.h"
#include "report/record.h"

void mc_finding_json_members(GString *out, const mc_audit *audit, const mc_finding *finding,
                             const mc_audit_view *view)
{
    bool conceal = !view->reveal && mc_audit_conceals_evidence(audit, finding);

    mc_json_put_text(out, "id", finding->id);
    mc_json_put_text(out, "rule", finding->rule);
    mc_json_put_text(out, "severity", mc_severity_name(finding->severity));
    mc_json_put_text(out, "why", finding->why);
    mc_json_put_text(out, "evidence", conceal ? NULL : finding->evidence);
    mc_json_put_texts(out, "agreeing", finding->agreeing);
    if (finding->accepted)
        mc_json_put_text(out, "reason", finding->accepted);
    if (finding->spared)
        mc_json_put_int(out, "accepted_records", finding->spared);
    mc_json_begin_array(out, "records");
    for (guint i = 0; i < finding->records->len; i++) {
        const mc_record *record = finding->records->pdata[i];
        mc_json_begin_object(out, NULL);
        mc_record_json_members(out, record, conceal && mc_audit_conceals(audit, record));
        if (mc_finding_line(finding, i))
            mc_json_put_int(out, "line", mc_finding_line(finding, i));
        if (record->expires != MC_TIME_NONE && record->expires < audit->now)
            mc_json_put_int(out, "overdue_seconds", (audit->now - record->expires) / MC_SECOND);
        mc_json_end_object(out);
    }
    mc_json_end_array(out);
}

void mc_finding_json(GString *out, const mc_audit *audit, const mc_finding *finding,
                     const mc_audit_view *view)
{
    mc_json_begin_object(out, NULL);
    mc_finding_json_members(out, audit, finding, view);
    mc_json_end_object(out);
}

static void put_findings(GString *out, const char *name, const GPtrArray *findings,
                         const mc_audit *audit, const mc_audit_view *view)
{
    mc_json_begin_array(out, name);
    for (guint i = 0; i < findings->len; i++)
        mc_finding_json(out, audit, findings->pdata[i], view);
    mc_json_end_array(out);
}

void mc_audit_json(GString *out, const mc_audit *audit, const mc_audit_view *view)
{
    mc_json_begin_object(out, NULL);
    mc_json_put_bool(out, "complete", audit->complete);
    mc_json_put_time(out, "now", audit->now);
    mc_json_put_int(out, "checked", (int64_t)audit->records);
    mc_json_begin_object(out, "coverage");
    mc_json_put_int(out, "read", (int64_t)audit->coverage.read);
    mc_json_put_int(out, "textless", (int64_t)audit->coverage.textless);
    mc_json_put_int(out, "opaque", (int64_t)audit->coverage.opaque);
    mc_json_end_object(out);
    mc_meaning_json(out, &audit->meaning);
    mc_stores_json(out, audit->stores);
    mc_json_put_texts(out, "rules", audit->rules);
    mc_json_begin_array(out, "not_applied");
    for (guint i = 0; i < audit->gaps->len; i++) {
        const mc_gap *gap = &g_array_index(audit->gaps, mc_gap, i);
        mc_json_begin_object(out, NULL);
        mc_json_put_text(out, "rule", gap->rule);
        mc_json_put_text(out, "store", gap->store ? gap->store->name : NULL);
        mc_json_put_text(out, "why", gap->why);
        mc_json_end_object(out);
    }
    mc_json_end_array(out);
    put_findings(out, "findings", audit->findings, audit, view);
    put_findings(out, "accepted", audit->accepted, audit, view);
    mc_json_end_object(out);
}
