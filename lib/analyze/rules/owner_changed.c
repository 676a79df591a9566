#include "analyze/timeline.h"

static bool same_holder(const mc_record *a, const mc_record *b)
{
    return mc_str_equal(a->tenant, b->tenant) && mc_str_equal(a->owner, b->owner);
}

static char *name_holder(const mc_record *record)
{
    if (!record->tenant.len && !record->owner.len)
        return g_strdup("nobody");
    return g_strdup_printf("%.*s%s%.*s", MC_STR_ARG(record->tenant),
                           record->tenant.len && record->owner.len ? "/" : "",
                           MC_STR_ARG(record->owner));
}

/* Filling in a blank is usually a migration. */
static mc_severity severity_of(const mc_record *before, const mc_record *after)
{
    if (before->tenant.len && !mc_str_equal(before->tenant, after->tenant))
        return MC_SEVERITY_HIGH;
    return before->owner.len && !mc_str_equal(before->owner, after->owner) ? MC_SEVERITY_MEDIUM
                                                                           : MC_SEVERITY_LOW;
}

static void visit(const mc_step *step, void *run)
{
    if (!step->before || !step->after || same_holder(step->before, step->after) || !step->latest ||
        !same_holder(step->after, step->latest) || mc_step_remaps(run, step, MC_FIELD_TENANT) ||
        mc_step_remaps(run, step, MC_FIELD_OWNER))
        return;
    const char *store = step->after->store->name;
    g_autofree char *from = name_holder(step->before), *to = name_holder(step->after);
    g_autofree char *subject = g_strjoin("\n", store, from, to, NULL);
    mc_finding *finding = mc_run_report(
        run, subject, severity_of(step->before, step->after),
        "Records in %s have passed from %s to %s, keeping their ids.", store, from, to);
    mc_finding_add(finding, mc_run_keep(run, step->latest));
}

static bool finish(mc_run *run, void *state G_GNUC_UNUSED, GError **error)
{
    const GPtrArray *stores = mc_run_stores(run);
    if (!mc_timeline_applies(run))
        return true;
    for (guint i = 0; i < stores->len; i++)
        if (!mc_timeline_each(run, stores->pdata[i], visit, run, error))
            return false;
    return true;
}

const mc_rule mc_rule_owner_changed = {
    .name = "owner-changed",
    .summary = "A record's tenant or owner is not what it was",
    .finish = finish,
};
