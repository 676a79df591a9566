#include "analyze/rule.h"
#include "format/json_out.h"
#include "report/audit.h"

static void put_message(GString *out, const char *name, const char *text)
{
    /* Brackets would make a link of a store's name, and braces a placeholder. */
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, "\\", "\\\\", 0);
    g_string_replace(plain, "[", "\\[", 0);
    g_string_replace(plain, "]", "\\]", 0);
    g_string_replace(plain, "{", "{{", 0);
    g_string_replace(plain, "}", "}}", 0);
    mc_json_begin_object(out, name);
    mc_json_put_text(out, "text", plain->str);
    mc_json_end_object(out);
}

static void put_tool(GString *out, const mc_audit *audit)
{
    mc_json_begin_object(out, "tool");
    mc_json_begin_object(out, "driver");
    mc_json_put_text(out, "name", "memcase");
    mc_json_put_text(out, "version", MC_VERSION);
    mc_json_begin_array(out, "rules");
    for (guint i = 0; i < audit->rules->len; i++) {
        const mc_rule *rule = mc_rule_find(audit->rules->pdata[i]);
        mc_json_begin_object(out, NULL);
        mc_json_put_text(out, "id", rule->name);
        put_message(out, "shortDescription", rule->summary);
        mc_json_put_raw(out, "properties",
                        rule->poisoning ? MC_STR("{\"tags\":[\"security\",\"OWASP-ASI06\","
                                                 "\"CWE-349\",\"external/cwe/cwe-349\"]}")
                                        : MC_STR("{\"tags\":[\"security\"]}"));
        mc_json_end_object(out);
    }
    mc_json_end_array(out);
    mc_json_end_object(out);
    mc_json_end_object(out);
}

static void put_notification(GString *out, const char *level, const char *about, const char *why)
{
    g_autofree char *text = g_strdup_printf("%s: %s", about, why);
    mc_json_begin_object(out, NULL);
    mc_json_put_text(out, "level", level);
    put_message(out, "message", text);
    mc_json_end_object(out);
}

static void put_invocation(GString *out, const mc_audit *audit)
{
    mc_json_begin_array(out, "invocations");
    mc_json_begin_object(out, NULL);
    mc_json_put_bool(out, "executionSuccessful", audit->complete);
    mc_json_begin_array(out, "toolExecutionNotifications");
    for (guint i = 0; i < audit->stores->len; i++) {
        const mc_store *store = audit->stores->pdata[i];
        for (guint j = 0; j < store->problems->len; j++)
            put_notification(out, "error", store->path, store->problems->pdata[j]);
    }
    for (guint i = 0; i < audit->gaps->len; i++) {
        const mc_gap *gap = &g_array_index(audit->gaps, mc_gap, i);
        g_autofree char *about = g_strdup_printf("%s could not apply to %s", gap->rule,
                                                 gap->store ? gap->store->name : "any store");
        put_notification(out, "note", about, gap->why);
    }
    mc_json_end_array(out);
    mc_json_end_object(out);
    mc_json_end_array(out);
}

static void put_location(GString *out, const mc_record *record, uint32_t line)
{
    g_autofree char *path =
        mc_str_dup(record->path.len ? record->path : mc_str_of(record->store->path));
    g_autofree char *escaped = g_uri_escape_string(path, "/", FALSE);
    g_autofree char *uri = g_strconcat(*path == '/' ? "file://" : "", escaped, NULL);

    mc_json_begin_object(out, NULL);
    mc_json_begin_object(out, "physicalLocation");
    mc_json_begin_object(out, "artifactLocation");
    mc_json_put_text(out, "uri", uri);
    mc_json_end_object(out);
    if (line) {
        mc_json_begin_object(out, "region");
        mc_json_put_int(out, "startLine", line);
        mc_json_end_object(out);
    }
    mc_json_end_object(out);
    mc_json_begin_array(out, "logicalLocations");
    mc_json_begin_object(out, NULL);
    mc_json_put_text(out, "name", MC_RECORD_REF(record));
    mc_json_put_text(out, "kind", "object");
    mc_json_end_object(out);
    mc_json_end_array(out);
    mc_json_end_object(out);
}

/* Results are uploaded to other services, so they name records and quote none. */
static void put_result(GString *out, const mc_finding *finding)
{
    static const char *const levels[] = {"note", "note", "warning", "error"};

    mc_json_begin_object(out, NULL);
    mc_json_put_text(out, "ruleId", finding->rule);
    mc_json_put_text(out, "level", levels[finding->severity]);
    put_message(out, "message", finding->why);
    mc_json_begin_array(out, "locations");
    for (guint i = 0; i < finding->records->len; i++)
        put_location(out, finding->records->pdata[i], mc_finding_line(finding, i));
    mc_json_end_array(out);
    mc_json_begin_object(out, "partialFingerprints");
    mc_json_put_text(out, "memcaseFinding/v1", finding->id);
    mc_json_end_object(out);
    if (finding->accepted) {
        mc_json_begin_array(out, "suppressions");
        mc_json_begin_object(out, NULL);
        mc_json_put_text(out, "kind", "external");
        mc_json_put_text(out, "justification", finding->accepted);
        mc_json_end_object(out);
        mc_json_end_array(out);
    }
    mc_json_begin_object(out, "properties");
    mc_json_put_text(out, "severity", mc_severity_name(finding->severity));
    mc_json_put_texts(out, "agreeing", finding->agreeing);
    mc_json_end_object(out);
    mc_json_end_object(out);
}

void mc_audit_sarif(GString *out, const mc_audit *audit, const mc_audit_view *view G_GNUC_UNUSED)
{
    mc_json_begin_object(out, NULL);
    mc_json_put_text(out, "$schema",
                     "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
                     "sarif-schema-2.1.0.json");
    mc_json_put_text(out, "version", "2.1.0");
    mc_json_begin_array(out, "runs");
    mc_json_begin_object(out, NULL);
    put_tool(out, audit);
    put_invocation(out, audit);
    mc_json_begin_array(out, "results");
    for (guint i = 0; i < audit->findings->len; i++)
        put_result(out, audit->findings->pdata[i]);
    for (guint i = 0; i < audit->accepted->len; i++)
        put_result(out, audit->accepted->pdata[i]);
    mc_json_end_array(out);
    mc_json_end_object(out);
    mc_json_end_array(out);
    mc_json_end_object(out);
}
