#include "report/audit.h"
#include "text/escape.h"

#include <inttypes.h>

static void put_family(GString *out, const char *name, const char *help)
{
    g_string_append_printf(out, "# HELP memcase_%s %s\n# TYPE memcase_%s gauge\n", name, help,
                           name);
}

static void put_gauge(GString *out, const char *name, const char *help, int64_t value)
{
    put_family(out, name, help);
    g_string_append_printf(out, "memcase_%s %" PRId64 "\n", name, value);
}

static char *label_of(mc_str value)
{
    GString *label = g_string_new(NULL);

    mc_escape_append(label, value);
    g_string_replace(label, "\\", "\\\\", 0);
    g_string_replace(label, "\"", "\\\"", 0);
    return g_string_free(label, FALSE);
}

static void put_store_sample(GString *out, const char *name, const mc_store *store, uint64_t value)
{
    g_autofree char *label = label_of(mc_str_of(store->name));
    g_string_append_printf(out, "memcase_%s{store=\"%s\"} %" PRIu64 "\n", name, label, value);
}

static int compare_tenants(gconstpointer a, gconstpointer b)
{
    return mc_str_compare((*(const mc_record *const *)a)->tenant,
                          (*(const mc_record *const *)b)->tenant);
}

/* A rule without findings has a sample too, so that its sum falls to 0 instead of ending. */
static void put_flagged(GString *out, const mc_audit *audit, const char *rule)
{
    g_autoptr(GPtrArray) records = mc_audit_flagged(audit, rule);
    const mc_record *const *sorted = (const mc_record *const *)records->pdata;
    guint first = 0;

    g_ptr_array_sort(records, compare_tenants);
    do {
        mc_str tenant = records->len ? sorted[first]->tenant : MC_STR("");
        g_autofree char *label = label_of(tenant);
        guint end = first;
        while (end < records->len && mc_str_equal(sorted[end]->tenant, tenant))
            end++;
        g_string_append_printf(out, "memcase_flagged_records{rule=\"%s\",tenant=\"%s\"} %u\n", rule,
                               label, end - first);
        first = end;
    } while (first < records->len);
}

static size_t count_findings(const GPtrArray *findings, const char *rule, mc_severity severity)
{
    size_t count = 0;
    for (guint i = 0; i < findings->len; i++) {
        const mc_finding *finding = findings->pdata[i];
        count += finding->rule == rule && finding->severity == severity;
    }
    return count;
}

void mc_audit_metrics(GString *out, const mc_audit *audit, const mc_audit_view *view G_GNUC_UNUSED)
{
    put_gauge(out, "audit_timestamp_seconds", "When the audit ran.", audit->now / MC_SECOND);
    put_gauge(out, "audit_complete", "Whether every store was read in full.", audit->complete);
    put_gauge(out, "findings_accepted", "Findings that were accepted.", audit->accepted->len);
    put_gauge(out, "findings_new", "Findings above info that no earlier audit --new reported.",
              (int64_t)mc_audit_count(audit, MC_SEVERITY_LOW));

    g_string_append_printf(out,
                           "# HELP memcase_gate_stopped_total What the gate has stopped.\n"
                           "# TYPE memcase_gate_stopped_total counter\n"
                           "memcase_gate_stopped_total{decision=\"deny\"} %" PRId64 "\n"
                           "memcase_gate_stopped_total{decision=\"hold\"} %" PRId64 "\n",
                           audit->gate.denied, audit->gate.held);
    put_family(out, "findings", "Findings, new or not.");
    for (guint i = 0; i < audit->rules->len; i++) {
        const char *rule = audit->rules->pdata[i];
        for (mc_severity severity = 0; severity < MC_SEVERITY_COUNT; severity++)
            g_string_append_printf(out, "memcase_findings{rule=\"%s\",severity=\"%s\"} %zu\n", rule,
                                   mc_severity_name(severity),
                                   count_findings(audit->findings, rule, severity) +
                                       count_findings(audit->known, rule, severity));
    }
    put_family(out, "flagged_records", "Records in findings, new or not.");
    for (guint i = 0; i < audit->rules->len; i++)
        put_flagged(out, audit, audit->rules->pdata[i]);
    put_family(out, "store_records", "Live records in the store.");
    for (guint i = 0; i < audit->stores->len; i++) {
        const mc_store *store = audit->stores->pdata[i];
        put_store_sample(out, "store_records", store, store->records);
    }
    put_family(out, "store_readable", "Whether the store was read in full.");
    for (guint i = 0; i < audit->stores->len; i++) {
        const mc_store *store = audit->stores->pdata[i];
        put_store_sample(out, "store_readable", store, store->status == MC_STATUS_OK);
    }
}
