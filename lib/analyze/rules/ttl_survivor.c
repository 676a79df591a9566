#include "analyze/rule.h"

static void look(const mc_subject *subject, void *state G_GNUC_UNUSED)
{
    const mc_record *record = subject->record;
    if (mc_record_end(record) >= subject->options->now)
        return;

    int64_t overdue = subject->options->now - record->expires;
    bool hidden = record->flags & MC_RECORD_HIDES;
    g_autofree char *group = g_strconcat(hidden ? "hidden " : "served ", record->store->name, NULL);
    g_autofree char *why = g_strdup_printf(
        "Records in %s have outlived their expiry by up to %s%s.", record->store->name,
        MC_DURATION_TEXT(overdue), hidden ? "; the product hides them, but they are stored" : "");
    mc_subject_flag(subject, (mc_flag){.severity = MC_SEVERITY_LOW,
                                       .why = why,
                                       .group = group,
                                       .strength = (float)overdue / (float)MC_DAY});
}

static const char *gap(const mc_store *store, void *state G_GNUC_UNUSED)
{
    bool applies = mc_store_maps(store, MC_FIELD_EXPIRES) || mc_store_maps(store, MC_FIELD_TTL);
    return applies ? NULL : "it has no expiry field";
}

const mc_rule mc_rule_ttl_survivor = {
    .name = "ttl-survivor",
    .summary = "A record is still present after its expiry",
    .look = look,
    .gap = gap,
};
