#include "analyze/finding.h"

static const char *const severity_names[MC_SEVERITY_COUNT] = {"info", "low", "medium", "high"};

const char *mc_severity_name(mc_severity severity)
{
    return severity_names[severity];
}

bool mc_severity_parse(const char *name, mc_severity *severity, GError **error)
{
    for (mc_severity each = 0; each < MC_SEVERITY_COUNT; each++) {
        if (g_ascii_strcasecmp(name, severity_names[each]) == 0) {
            *severity = each;
            return true;
        }
    }
    return mc_fail(error, MC_ERROR_USAGE, "'%s' is no severity; try high, medium, low or info",
                   name);
}

mc_finding *mc_finding_new(const char *rule, mc_str subject)
{
    mc_finding *finding = g_new(mc_finding, 1);
    *finding = (mc_finding){
        .id = "f", .rule = rule, .records = g_ptr_array_new(), .agreeing = g_ptr_array_new()};

    mc_sha256 sha;
    mc_sha256_init(&sha);
    mc_sha256_add_part(&sha, mc_str_of(rule));
    mc_sha256_add_part(&sha, subject);
    mc_hex(mc_sha256_finish(&sha).bytes, (MC_FINDING_ID_SIZE - 2) / 2, finding->id + 1);
    return finding;
}

void mc_finding_free(mc_finding *finding)
{
    if (!finding)
        return;
    g_ptr_array_unref(finding->records);
    g_ptr_array_unref(finding->agreeing);
    g_clear_pointer(&finding->lines, g_array_unref);
    g_free(finding->why);
    g_free(finding->evidence);
    g_free(finding->accepted);
    g_free(finding);
}

int mc_compare_records(gconstpointer a, gconstpointer b)
{
    const mc_record *x = *(const mc_record *const *)a, *y = *(const mc_record *const *)b;
    mc_time first = mc_record_born(x), second = mc_record_born(y);

    if (first != second)
        return first == MC_TIME_NONE || (second != MC_TIME_NONE && first > second) ? 1 : -1;
    int order = strcmp(x->store->name, y->store->name);
    if (order == 0)
        order = mc_str_compare(x->container, y->container);
    return order ? order : mc_str_compare(x->key, y->key);
}

int mc_compare_findings(gconstpointer a, gconstpointer b)
{
    const mc_finding *x = *(const mc_finding *const *)a, *y = *(const mc_finding *const *)b;

    if (x->severity != y->severity)
        return x->severity > y->severity ? -1 : 1;
    if (x->agreeing->len != y->agreeing->len)
        return x->agreeing->len > y->agreeing->len ? -1 : 1;
    if (x->records->len != y->records->len)
        return x->records->len > y->records->len ? -1 : 1;
    if (x->strength != y->strength)
        return x->strength > y->strength ? -1 : 1;
    return strcmp(x->id, y->id);
}
